//! The load generators: wrk, and h2load for HTTP/2 and for a fixed rate.

use std::{
    fs,
    io::Read,
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread::sleep,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

/// How the requests are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    KeepAlive,
    /// As on a quiet site, the proxy sleeps between any two steps.
    OneAtATime,
    Http2,
    ConnectionEach,
    FreshAgent,
    /// Nor is the host ever the same.
    FreshAgentAndHost,
    Download,
    Upload,
}

#[derive(Default)]
pub struct Served {
    pub requests: f64,
    pub refused: f64,
    pub errors: f64,
}

pub fn run(folder: &Path, url: &str, requests: &[(String, String)], style: Style, time: Duration) -> Served {
    let load = Load::start(folder, url, requests, style, time);
    load.run_for(time);
    load.finish()
}

/// A load generator that is stopped between its turns, and keeps its connections meanwhile.
pub struct Load {
    generator: Child,
    style: Style,
}

impl Load {
    /// h2load cannot be told to end, so it needs to know how long it will be until [`Self::finish`].
    pub fn start(
        folder: &Path,
        url: &str,
        requests: &[(String, String)],
        style: Style,
        time: Duration,
    ) -> Self {
        let generator = match style {
            Style::Http2 => h2load(
                folder,
                url,
                requests,
                &["-c", "16", "-m", "4", "-D", &format!("{}ms", time.as_millis())],
            ),
            Style::Download => wrk(folder, url, requests, 8, "download"),
            Style::Upload => wrk(folder, url, requests, 8, "upload"),
            Style::ConnectionEach => wrk(folder, url, requests, 64, "close"),
            Style::FreshAgent => wrk(folder, url, requests, 64, "agent"),
            Style::FreshAgentAndHost => wrk(folder, url, requests, 64, "host"),
            Style::OneAtATime => wrk(folder, url, requests, 1, "plain"),
            Style::KeepAlive => wrk(folder, url, requests, 64, "plain"),
        };
        let load = Self { generator, style };
        load.signal(Signal::STOP);
        load
    }

    pub fn run_for(&self, time: Duration) {
        self.signal(Signal::CONT);
        sleep(time);
        self.signal(Signal::STOP);
        // The requests that are under way end before the next turn begins.
        sleep(Duration::from_millis(1));
    }

    pub fn finish(mut self) -> Served {
        self.signal(Signal::CONT);
        if self.style != Style::Http2 {
            // wrk ends only if the signal reaches its main thread.
            while self.generator.try_wait().unwrap().is_none() {
                self.signal(Signal::INT);
                sleep(Duration::from_millis(5));
            }
            let report = report(self.generator);
            let counts: Vec<f64> =
                report.lines().last().unwrap().split(' ').map(|count| count.parse().unwrap()).collect();
            return Served { requests: counts[0], refused: counts[1], errors: counts[2] };
        }
        let report = report(self.generator);
        let count = |label: &str| {
            let before = report.split_once(label).unwrap_or_else(|| panic!("{report}")).0;
            before.rsplit(' ').next().unwrap().parse::<f64>().unwrap()
        };
        Served {
            requests: count(" done,"),
            refused: count(" 4xx,") + count(" 5xx"),
            errors: count(" errored,"),
        }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.generator), signal).unwrap();
    }
}

/// Returns when the load has begun.
fn wrk(folder: &Path, url: &str, requests: &[(String, String)], connections: usize, style: &str) -> Child {
    let lines: String = requests.iter().map(|(target, agent)| format!("{target}\t{agent}\n")).collect();
    fs::write(folder.join("requests"), lines).unwrap();
    fs::write(folder.join("load.lua"), include_str!("load.lua")).unwrap();
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", &format!("-c{connections}"), "-d600", "-sload.lua", url, "--", style]);
    // Fresh headers must differ from those of earlier runs too.
    static RUNS: AtomicUsize = AtomicUsize::new(1);
    wrk.env("RUN", RUNS.fetch_add(1, Relaxed).to_string());
    let mut wrk = spawn(folder, wrk);
    wrk.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    wrk
}

/// Each request's latency in µs over one second of 16,000 requests, and how many failed.
pub fn at_fixed_rate(folder: &Path, url: &str, requests: &[(String, String)]) -> (Vec<f64>, usize) {
    let log = folder.join("latencies");
    fs::write(&log, "").unwrap();
    let flags = ["--h1", "-c", "16", "--rps", "1000", "-D", "1", "--log-file", log.to_str().unwrap()];
    report(h2load(folder, url, requests, &flags));
    let log = fs::read_to_string(log).unwrap();
    let rows = || log.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    (rows().map(|row| row[2].parse().unwrap()).collect(), rows().filter(|row| row[1] != "200").count())
}

fn h2load(folder: &Path, url: &str, requests: &[(String, String)], flags: &[&str]) -> Child {
    fs::write(
        folder.join("urls"),
        requests.iter().map(|(target, _)| format!("{url}{target}\n")).collect::<String>(),
    )
    .unwrap();
    let mut h2load = Command::new("h2load");
    h2load.args(flags).args(["-i", "urls", "-H", &format!("user-agent: {}", requests[0].1)]);
    spawn(folder, h2load)
}

fn spawn(folder: &Path, mut command: Command) -> Child {
    command.current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))
}

fn report(generator: Child) -> String {
    let output = generator.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
