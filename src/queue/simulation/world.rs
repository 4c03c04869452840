//! An origin, its clients and the scheduler between them, on a simulated clock. All times are in seconds.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    net::{IpAddr, Ipv4Addr},
    time::{Duration, Instant},
};

use crate::queue::{
    bystanders::QuickPages,
    fair::{Flow, PathClass, Ticket, Tier},
    ramp::Load,
    scheduler::{Scheduler, TICK},
    trend::{MIN_LATENCY, TimedAnswer, Turn},
};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .iter()
            .fold(self.0, |bits, (shift, factor)| (bits ^ bits >> shift).wrapping_mul(*factor));
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// Log-normal, with a mean of 1.
    fn spread(&mut self, sigma: f64) -> f64 {
        let normal = (0..12).map(|_| self.unit()).sum::<f64>() - 6.0;
        (sigma * normal - sigma * sigma / 2.0).exp()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Origin {
    /// How many pages it works on at once. The rest wait in order.
    pub workers: usize,
    /// If set, the pages that it works on share this many cores.
    pub cores: Option<f64>,
    /// From when to when it does nothing.
    pub frozen: Option<(f64, f64)>,
}

#[derive(Debug, Clone, Copy)]
pub enum Page {
    /// Takes a worker for this long on average, with this log-normal sigma.
    Work(f64, f64),
    /// Takes no worker, and a time between these two: a static file or a long poll.
    Wait(f64, f64),
    /// Takes no worker, and a time that grows by this much each second.
    Slowing(f64, f64),
    /// Waits for a request to its own site, which takes a worker for this long.
    CallsItself(f64),
}

#[derive(Debug, Clone, Copy)]
pub enum Arrivals {
    /// So many clients, which join over so long, and each ask again as soon as they are answered.
    Clients(usize, f64),
    PerSecond(f64),
}

#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    pub page: Page,
    pub arrivals: Arrivals,
    pub during: (f64, f64),
    pub class: PathClass,
    pub networks: u32,
    pub weight: u8,
    /// When a client gives up.
    pub patience: f64,
}

impl Traffic {
    pub fn new(page: Page, arrivals: Arrivals) -> Self {
        let class = PathClass { site: 0, rule: None };
        Self { page, arrivals, during: (0.0, f64::MAX), class, networks: 60_000, weight: 1, patience: 600.0 }
    }

    pub fn during(self, from: f64, to: f64) -> Self {
        Self { during: (from, to), ..self }
    }

    pub fn under_rule(self, rule: u64) -> Self {
        Self { class: PathClass { rule: Some(rule), ..self.class }, ..self }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub traffic: usize,
    pub arrived: f64,
    pub sent: Option<f64>,
    pub answered: Option<f64>,
    page: Page,
    class: PathClass,
    ticket: Option<Ticket>,
    ahead: usize,
    turn: Turn,
    caller: Option<usize>,
    is_over: bool,
}

enum Event {
    Arrive(usize),
    Answer(usize),
    QueueTimeout(usize),
    GiveUp(usize),
    Tick,
}

pub struct World {
    pub requests: Vec<Request>,
    /// From when to when the origin was taken to be overloaded.
    pub overloads: Vec<(f64, f64)>,
    /// How much work the origin had done at each tick, in seconds of a worker or a core.
    work_done: Vec<f64>,
    origin: Origin,
    traffic: Vec<Traffic>,
    random: Random,
    scheduler: Scheduler<usize>,
    quick_pages: QuickPages,
    start: Instant,
    now: f64,
    events: BTreeMap<(u64, u64), Event>,
    scheduled: u64,
    in_flight: usize,
    idle_connections: usize,
    /// The requests on new connections that the origin is not yet known to have accepted.
    unaccepted: BTreeSet<usize>,
    backlog: VecDeque<(usize, f64)>,
    /// The pages being worked on, by the `progress` at which each is done.
    working: BTreeMap<(u64, usize), f64>,
    progress: f64,
    worked: f64,
    was_overloaded: bool,
}

impl World {
    pub fn run(origin: Origin, traffic: &[Traffic], seconds: f64, seed: u64) -> Self {
        let start = Instant::now();
        let mut world = Self {
            requests: Vec::new(),
            overloads: Vec::new(),
            work_done: Vec::new(),
            origin,
            traffic: traffic.to_vec(),
            random: Random(seed),
            scheduler: Scheduler::new(start),
            quick_pages: QuickPages::default(),
            start,
            now: 0.0,
            events: BTreeMap::new(),
            scheduled: 0,
            in_flight: 0,
            idle_connections: 0,
            unaccepted: BTreeSet::new(),
            backlog: VecDeque::new(),
            working: BTreeMap::new(),
            progress: 0.0,
            worked: 0.0,
            was_overloaded: false,
        };
        for (index, traffic) in traffic.iter().enumerate() {
            let (count, over) = match traffic.arrivals {
                Arrivals::Clients(count, over) => (count, over),
                Arrivals::PerSecond(_) => (1, 0.0),
            };
            for client in 0..count {
                world.after(traffic.during.0 + over * client as f64 / count as f64, Event::Arrive(index));
            }
        }
        world.after(0.0, Event::Tick);
        while world.now < seconds {
            world.step();
        }
        world
    }

    /// The `share` quantile of the time that `traffic`'s requests took, or spent in our queue. A failure counts as 30 s.
    pub fn quantile(&self, traffic: usize, from: f64, share: f64, end: fn(&Request) -> Option<f64>) -> f64 {
        let chosen =
            self.requests.iter().filter(|request| request.traffic == traffic && request.arrived >= from);
        let mut times: Vec<f64> = chosen
            .map(|request| match end(request) {
                Some(end) => end - request.arrived,
                None if request.is_over => 30.0,
                None => self.now - request.arrived,
            })
            .collect();
        times.sort_by(f64::total_cmp);
        times[((times.len() - 1) as f64 * share) as usize]
    }

    /// The share of its capacity that the origin used from then on.
    pub fn utilisation(&self, from: f64) -> f64 {
        let before = self.work_done[(from / TICK.as_secs_f64()) as usize];
        (self.worked - before) / (self.now - from) / self.origin.cores.unwrap_or(self.origin.workers as f64)
    }

    fn step(&mut self) {
        let frozen = self.origin.frozen.is_some_and(|(from, to)| (from..to).contains(&self.now));
        let shared = self.origin.cores.map_or(1.0, |cores| (cores / self.working.len() as f64).min(1.0));
        let speed = if frozen { 0.0 } else { shared };
        let next_event = self.events.first_key_value().map(|((at, _), _)| *at as f64 / 1e9).unwrap();
        let next_page =
            self.working.first_key_value().map(|(_, done)| self.now + (done - self.progress) / speed);
        let next_page = next_page.filter(|at| *at <= next_event);
        let elapsed = (next_page.unwrap_or(next_event) - self.now).max(0.0);
        self.now += elapsed;
        self.progress += elapsed * speed;
        self.worked += elapsed * speed * self.working.len() as f64;
        let event = match next_page {
            Some(_) => Event::Answer(self.working.pop_first().unwrap().0.1),
            None => self.events.pop_first().unwrap().1,
        };
        self.handle(event);
        while let Some(shed) = self.scheduler.shed() {
            self.end(shed, 1.0);
        }
        while let Some((_, id)) = self.scheduler.admit(
            Load { in_flight: self.in_flight, unsent: 0 },
            |_| true,
            self.instant(self.now),
        ) {
            self.send(id);
        }
        while self.working.len() < self.origin.workers
            && let Some((id, work)) = self.backlog.pop_front()
        {
            self.working.insert((((self.progress + work) * 1e9) as u64, id), self.progress + work);
        }
        let is_overloaded = self.scheduler.limit().is_some();
        if is_overloaded && !self.was_overloaded {
            self.overloads.push((self.now, self.now));
        } else if is_overloaded {
            self.overloads.last_mut().unwrap().1 = self.now;
        }
        self.was_overloaded = is_overloaded;
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Arrive(index) if self.now < self.traffic[index].during.1 => {
                if let Arrivals::PerSecond(rate) = self.traffic[index].arrivals {
                    let gap = -(1.0 - self.random.unit()).ln() / rate;
                    self.after(gap, Event::Arrive(index));
                }
                self.arrive(index, None);
            }
            Event::Answer(id) if !self.requests[id].is_over => {
                let Request { sent, ahead, turn, ticket, class, page, traffic, .. } = self.requests[id];
                let latency = Duration::from_secs_f64(self.now - sent.unwrap());
                self.in_flight -= 1;
                self.idle_connections += 1;
                if self.unaccepted.contains(&id) {
                    self.unaccepted = self.unaccepted.split_off(&(id + 1));
                }
                // Each kind of traffic is for one URL.
                let url = (!matches!(page, Page::Wait(..))).then_some(traffic as u64);
                let content = self.quick_pages.record(url, class.rule.is_none(), latency);
                if ticket.is_some() || latency >= MIN_LATENCY {
                    self.scheduler.answered(
                        ticket,
                        class,
                        TimedAnswer { sent: self.instant(sent.unwrap()), latency, ahead, turn, content },
                        &self.quick_pages,
                    );
                }
                self.requests[id].answered = Some(self.now);
                self.end(id, 0.0005);
            }
            Event::QueueTimeout(id) | Event::GiveUp(id) if !self.requests[id].is_over => {
                let Request { sent, ticket, .. } = self.requests[id];
                if sent.is_none() {
                    self.scheduler.leave(ticket.unwrap());
                } else if matches!(event, Event::GiveUp(_)) {
                    self.in_flight -= 1;
                    self.unaccepted.remove(&id);
                    ticket.inspect(|ticket| self.scheduler.abandon(*ticket));
                } else {
                    return;
                }
                self.end(id, 0.0005);
            }
            Event::Tick => {
                self.scheduler.tick(self.in_flight, self.instant(self.now));
                self.work_done.push(self.worked);
                self.after(TICK.as_secs_f64(), Event::Tick);
            }
            _ => {}
        }
    }

    fn arrive(&mut self, index: usize, caller: Option<usize>) {
        let (traffic, id) = (self.traffic[index], self.requests.len());
        let network = (index as u32) << 16 | (self.random.unit() * f64::from(traffic.networks)) as u32;
        let network = IpAddr::from(Ipv4Addr::from_bits(network << 8)).into();
        let (page, tier) = match (traffic.page, caller) {
            (Page::CallsItself(work), Some(_)) => (Page::Work(work, 0.0), Tier::Origin),
            (page, _) => (page, Tier::Weight(traffic.weight)),
        };
        let must_ask = self.in_flight >= self.scheduler.free_below();
        let (flow, now) = (Flow { class: traffic.class, tier, network }, self.instant(self.now));
        self.requests.push(Request {
            traffic: if caller.is_some() { usize::MAX } else { index },
            arrived: self.now,
            sent: None,
            answered: None,
            page,
            class: traffic.class,
            ticket: must_ask.then(|| self.scheduler.join(flow, 1000, id, now)),
            ahead: 0,
            turn: Turn::Kept,
            caller,
            is_over: false,
        });
        if traffic.patience < 600.0 {
            self.after(traffic.patience, Event::GiveUp(id));
        }
        match must_ask {
            true => self.after(30.0, Event::QueueTimeout(id)),
            false => self.send(id),
        }
    }

    fn send(&mut self, id: usize) {
        (self.requests[id].sent, self.requests[id].ahead) = (Some(self.now), self.in_flight);
        self.in_flight += 1;
        match self.idle_connections.checked_sub(1) {
            Some(fewer) => {
                self.idle_connections = fewer;
                if !self.unaccepted.is_empty() {
                    self.requests[id].turn = Turn::MayOvertake;
                }
            }
            None => _ = self.unaccepted.insert(id),
        }
        match self.requests[id].page {
            Page::Work(mean, sigma) => {
                self.backlog.push_back((id, mean * self.random.spread(sigma.max(0.01))))
            }
            Page::Wait(low, high) => {
                let wait = self.random.between(low, high);
                self.after(wait, Event::Answer(id));
            }
            Page::Slowing(first, growth) => self.after(first + growth * self.now, Event::Answer(id)),
            Page::CallsItself(_) => self.arrive(self.requests[id].traffic, Some(id)),
        }
    }

    fn end(&mut self, id: usize, pause: f64) {
        self.requests[id].is_over = true;
        let Request { caller, traffic, .. } = self.requests[id];
        match caller {
            Some(caller) => self.after(0.001, Event::Answer(caller)),
            None if matches!(self.traffic[traffic].arrivals, Arrivals::Clients(..)) => {
                self.after(pause, Event::Arrive(traffic));
            }
            None => {}
        }
    }

    fn after(&mut self, delay: f64, event: Event) {
        self.scheduled += 1;
        self.events.insert((((self.now + delay) * 1e9) as u64, self.scheduled), event);
    }

    fn instant(&self, seconds: f64) -> Instant {
        self.start + Duration::from_secs_f64(seconds)
    }
}
