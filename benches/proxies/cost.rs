//! CPU time per request. The load generator limits throughput on a small machine, so that is not compared.

use std::time::Duration;

use rustls::NamedGroup;

use crate::{
    Bench, clients,
    contestant::{Contestant, Features, Program},
    load::{Load, Served, Style},
    median, print_header,
    traffic::{RuleSet, Rules, Visitors},
};

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    rules: RuleSet,
    /// The file also shuts out a list of AI crawlers, whose names the peers must look for.
    names_ai_crawlers: bool,
    visitors: Visitors,
    style: Style,
    /// Each request makes a full handshake with this key exchange.
    handshake: Option<NamedGroup>,
    features: Features,
}

const BASE: Workload = Workload {
    name: "eight words: browsers, passed on",
    rules: RuleSet::Usual,
    names_ai_crawlers: false,
    visitors: Visitors::Browsers,
    style: Style::KeepAlive,
    handshake: None,
    features: Features::NONE,
};
const NAMED: Workload = Workload { name: "AI crawlers named: browsers", names_ai_crawlers: true, ..BASE };
const HALF: Workload = Workload { visitors: Visitors::HalfRefused, ..BASE };
const NAMED_HALF: Workload = Workload { names_ai_crawlers: true, ..HALF };
const TLS: Workload = Workload { name: "TLS, HTTP/1.1", features: Features::TLS, ..BASE };

const WORKLOADS: [Workload; 21] = [
    NAMED,
    Workload { name: "AI crawlers named: crawlers, allowed", visitors: Visitors::Allowed, ..NAMED },
    Workload { name: "AI crawlers named: crawlers, refused", visitors: Visitors::Refused, ..NAMED },
    Workload { name: "AI crawlers named: wildcards, half refused", rules: RuleSet::Wildcards, ..NAMED_HALF },
    Workload { name: "AI crawlers named: 31,843 rules, half refused", rules: RuleSet::Huge, ..NAMED_HALF },
    BASE,
    Workload { name: "eight words: crawlers, allowed", visitors: Visitors::Allowed, ..BASE },
    Workload { name: "eight words: crawlers, refused", visitors: Visitors::Refused, ..BASE },
    Workload { name: "eight words: wildcards, half refused", rules: RuleSet::Wildcards, ..HALF },
    Workload { name: "eight words: 31,843 rules, half refused", rules: RuleSet::Huge, ..HALF },
    Workload { name: "eight words: a fresh User-Agent each", style: Style::FreshAgent, ..BASE },
    Workload { name: "one request at a time", style: Style::OneAtATime, ..BASE },
    Workload { name: "TLS, HTTP/2", style: Style::Http2, ..TLS },
    Workload { name: "a new connection each", style: Style::ConnectionEach, ..BASE },
    Workload {
        name: "logging on, half refused",
        features: Features { logging: true, ..Features::NONE },
        ..HALF
    },
    Workload {
        name: "rules from the origin, half refused",
        features: Features { origin_rules: true, ..Features::NONE },
        ..HALF
    },
    Workload {
        name: "a full TLS handshake and one refusal, X25519",
        visitors: Visitors::Refused,
        handshake: Some(NamedGroup::X25519),
        ..TLS
    },
    Workload {
        name: "a full TLS handshake and one refusal, X25519MLKEM768",
        visitors: Visitors::Refused,
        handshake: POST_QUANTUM,
        ..TLS
    },
    Workload { name: "1 MiB downloads", style: Style::Download, ..BASE },
    Workload { name: "1 MiB uploads", style: Style::Upload, ..BASE },
    TLS,
];

const POST_QUANTUM: Option<NamedGroup> = Some(NamedGroup::X25519MLKEM768);
const TURN: Duration = Duration::from_millis(25);
const BASELINES: [&str; 2] = ["--bare", "--floor"];

pub fn report(bench: &Bench) {
    let rivals: Vec<_> = Program::proxies().into_iter().filter(|each| *each != Program::Robotgate).collect();
    for (index, workload) in WORKLOADS.iter().filter(|workload| bench.wants(workload.name)).enumerate() {
        if index == 0 {
            let rest = ["Bare hyper", "Floor", "Fastest peer", "Its lowest and highest round"];
            let columns = rivals.iter().map(|program| program.name()).chain(rest);
            print_header("CPU per request ÷ robotgate's", ["robotgate, µs"].into_iter().chain(columns));
        }
        let rounds = workload.measure(bench, &rivals);
        let cell =
            |samples: Option<Vec<f64>>| samples.map_or(String::new(), |all| format!("{:.2}", median(all)));
        let peers = rivals.iter().filter(|program| program.is_peer()).filter_map(|&peer| rounds.of(peer));
        let fastest = peers.min_by(|a, b| median(a.clone()).total_cmp(&median(b.clone())));
        let range = fastest.clone().map_or(String::new(), |mut all| {
            all.sort_by(f64::total_cmp);
            format!("{:.2} to {:.2}", all[0], all[all.len() - 1])
        });
        let mut cells = vec![cell(Some(rounds.ours.clone()))];
        cells.extend(rivals.iter().map(|&program| cell(rounds.of(program))));
        cells.extend(BASELINES.map(|flag| cell(rounds.of_mix(&workload.baseline(flag)))));
        cells.extend([cell(fastest), range]);
        println!("| {} | {} |", workload.name, cells.join(" | "));
    }
}

#[derive(Default)]
struct Rounds {
    /// In µs a request.
    ours: Vec<f64>,
    /// Each rival's cost in each of its rounds, as a multiple of ours in that round.
    ratios: Vec<(Program, Vec<f64>)>,
}

impl Rounds {
    fn of(&self, program: Program) -> Option<Vec<f64>> {
        self.ratios.iter().find(|(measured, _)| *measured == program).map(|(_, ratios)| ratios.clone())
    }

    fn of_mix(&self, parts: &[(Program, f64)]) -> Option<Vec<f64>> {
        let weighted = parts.iter().map(|&(program, weight)| {
            self.of(program).unwrap().into_iter().map(|ratio| ratio * weight).collect::<Vec<_>>()
        });
        weighted.reduce(|sum, part| sum.iter().zip(part).map(|(a, b)| a + b).collect())
    }
}

impl Workload {
    fn share_refused(&self) -> f64 {
        match self.visitors {
            Visitors::Refused => 1.0,
            Visitors::HalfRefused => 0.5,
            Visitors::Browsers | Visitors::Allowed => 0.0,
        }
    }

    /// The programs that stand for a baseline, with their weights: half refused is half of passing and half of
    /// refusing. There are none where a baseline cannot do the job.
    fn baseline(&self, flag: &'static str) -> Vec<(Program, f64)> {
        let applies = self.features == Features::NONE
            && !self.names_ai_crawlers
            && matches!(self.style, Style::KeepAlive | Style::FreshAgent);
        [(true, 1.0 - self.share_refused()), (false, self.share_refused())]
            .into_iter()
            .filter(|(_, weight)| applies && *weight > 0.0)
            .map(|(passes, weight)| (Program::Baseline { flag, passes }, weight))
            .collect()
    }

    fn measure(&self, bench: &Bench, rivals: &[Program]) -> Rounds {
        let rules = Rules::of(self.rules);
        let rules = if self.names_ai_crawlers { rules.naming_ai_crawlers() } else { rules };
        let requests = rules.requests(self.visitors);
        // Debian 12's OpenSSL has no post-quantum key exchange.
        let can_run = |program: &Program| {
            self.handshake != POST_QUANTUM || !matches!(program, Program::Nginx | Program::HaProxy)
        };
        let baselines =
            BASELINES.into_iter().flat_map(|flag| self.baseline(flag)).map(|(program, _)| program);
        let start = |program| Contestant::start(program, bench, &rules, self.features);
        let (ours, mut rounds) = (start(Program::Robotgate), Rounds::default());
        for rival in rivals.iter().copied().filter(can_run).chain(baselines).map(start) {
            // The first round only warms them up.
            self.round([&ours, &rival], &requests, bench.round_time);
            let mut ratios = Vec::new();
            for _ in 0..bench.rounds {
                let [our_cost, their_cost] = self.round([&ours, &rival], &requests, bench.round_time);
                rounds.ours.push(our_cost);
                ratios.push(their_cost / our_cost);
            }
            rounds.ratios.push((rival.program, ratios));
        }
        rounds
    }

    /// What a request costs each of two, in µs. A shared machine changes speed several times a second, so they take
    /// short turns until each has had `time`.
    fn round(&self, pair: [&Contestant; 2], requests: &[(String, String)], time: Duration) -> [f64; 2] {
        let before = pair.map(|each| each.process.cpu());
        let turns = (0..time.div_duration_f64(TURN) as usize).flat_map(|_| [0, 1]);
        let served = match self.handshake {
            Some(group) => turns.fold([Served::default(), Served::default()], |mut served, turn| {
                clients::handshakes(pair[turn], requests, group, TURN, &mut served[turn]);
                served
            }),
            None => {
                let loads = pair
                    .map(|each| Load::start(each.folder.path(), &each.url, requests, self.style, 2 * time));
                turns.for_each(|turn| loads[turn].run_for(TURN));
                loads.map(Load::finish)
            }
        };
        [0, 1].map(|index| {
            self.check(pair[index].program, &served[index]);
            (pair[index].process.cpu() - before[index]).as_secs_f64() * 1e6 / served[index].requests
        })
    }

    fn check(&self, program: Program, Served { requests, refused, errors }: &Served) {
        assert!(*requests > 0.0, "{program:?} served nothing in \"{}\"; raise ROUND_MS", self.name);
        assert_eq!(*errors, 0.0, "{program:?} failed requests in \"{}\"", self.name);
        // Up to 64 requests are under way when a round ends, and another release may sort a few headers otherwise.
        let miscount = (refused - requests * self.share_refused()).abs();
        let tolerance = 64.0 + requests * if program == Program::OtherRobotgate { 0.03 } else { 0.005 };
        assert!(
            matches!(program, Program::Baseline { .. }) || miscount <= tolerance,
            "{program:?} refused {refused} of {requests} in \"{}\"",
            self.name
        );
    }
}
