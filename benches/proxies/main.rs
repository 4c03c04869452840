//! robotgate, nginx and HAProxy at the same job, in one run.
//!
//! `cargo bench --bench proxies [-- WORD…]` runs the rows whose names hold one of the words; `memory`, `p99 latency`
//! and `save to verdict` name whole tables. It needs two cores, and nginx, haproxy, wrk and h2load on PATH.
//!
//! | Variable | Does |
//! |---|---|
//! | `ROBOTGATE_BINARY` | measures this build |
//! | `ROBOTGATE_OTHER` | adds a second build, such as the last release |
//! | `NEWER_NGINX` | adds a second nginx, 1.25.1 or later with OpenSSL 3.5, such as conda-forge's |
//! | `ROBOTGATE_CORPUS` | replaces the generated rules and headers with real ones |
//! | `ROUNDS`, `ROUND_MS` | set how long it takes: 5 rounds of 500 ms by default |

// A benchmark prints its results, and stops at the first thing that goes wrong.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]

mod bare;
mod clients;
mod contestant;
mod cost;
mod floor;
mod latency;
mod load;
#[path = "../median/mod.rs"]
mod median;
mod memory;
mod origin;
mod peers;
mod process;
mod traffic;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use median::median;
use process::{LOAD_CORE, Process};

/// What all rows share.
pub struct Bench {
    pub folder: PathBuf,
    pub origin: SocketAddr,
    pub rounds: usize,
    pub round_time: Duration,
    words: Vec<String>,
}

impl Bench {
    pub fn wants(&self, row: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| row.contains(word))
    }
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    // The origin, the floors and bare hyper are this program again, so that each has a process to measure.
    let address = |index: usize| words.get(index).map(|word| word.parse().unwrap());
    match words.first().map(String::as_str) {
        Some("--origin") => return origin::serve(address(1).unwrap()),
        Some("--floor") => return floor::serve(address(1).unwrap(), address(2)),
        Some("--bare") => return bare::serve(address(1).unwrap(), address(2)),
        _ => {}
    }
    process::pin_self(LOAD_CORE);
    let folder = tempfile::tempdir().unwrap();
    let origin = process::free_address();
    let _origin =
        Process::start(process::this_program(&["--origin", &origin.to_string()]), LOAD_CORE, origin);
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let bench = Bench {
        folder: folder.path().into(),
        origin,
        rounds: setting("ROUNDS", 5),
        round_time: Duration::from_millis(setting("ROUND_MS", 500) as u64),
        words,
    };
    cost::report(&bench);
    latency::report(&bench);
    memory::report(&bench);
}

/// Begins a Markdown table.
pub fn print_header<'a>(title: &str, columns: impl Iterator<Item = &'a str>) {
    let columns: Vec<_> = columns.collect();
    println!("\n| {title} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}
