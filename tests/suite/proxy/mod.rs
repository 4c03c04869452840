//! `robotgate serve`, `check` and `demo`, seen from outside: one promise a test.

pub mod fixtures;
mod load;

// The gate.
mod access_log;
mod exemptions;
mod modes;
mod served_file;
mod sites;
mod tag_headers;
mod verdict_lines;

// A site behind the proxy works as it did before.
mod balancers;
mod balancing;
mod bodies;
mod forwarding;
mod headers;
mod http2;
mod http2_pauses;
mod keep_alive;
mod limits;
mod long_bodies;
mod origin_failures;
mod pool;
mod targets;
mod timeouts;
mod tls;
mod uploads;
mod upstreams;
mod websockets;

// Change while running.
mod origin_rules;
mod reload_certificates;
mod reload_config;
mod reload_process;
mod reload_rules;
mod reload_unusable;
mod shutdown;

// The commands.
mod bad_config;
mod bad_flags;
mod check;
mod demo;

// Hard conditions and real peers.
mod descriptors;
mod faults;
mod memory;
mod real_clients;
mod real_origins;
