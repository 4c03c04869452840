//! Sizes, and what the process asks of the system.

use std::time::Duration;

use super::fixtures::*;
use crate::support::agents::*;
use crate::support::*;

fn head_of(size: usize) -> String {
    let bare = request("GET", "/", &[("Cookie", "")]);
    request("GET", "/", &[("Cookie", &"c".repeat(size - bare.len()))])
}

#[test]
fn a_head_just_under_64_kib_is_served() {
    let origin = Origin::ok();
    assert_eq!(gate_for(&origin).exchange(head_of(65_000)).text(), "origin");
}

#[test]
fn a_head_over_64_kib_gets_431() {
    let origin = Origin::ok();
    let gate = gate_for(&origin);
    for size in [66_000, 200_000, 2_000_000] {
        assert_eq!(gate.exchange(head_of(size)).status(), 431, "{size}");
    }
    assert!(origin.requests().is_empty());
}

#[test]
fn the_same_head_limit_holds_over_http2() {
    let origin = Origin::ok();
    let (gate, authority) = secured(&origin, "", "");
    let client = Http2::connect(&authority, gate.tls_addr(), HOST);
    assert_eq!(client.get("/", &[("cookie", &"c".repeat(60_000))]).status(), 200);
    assert_eq!(client.get("/", &[("cookie", &"c".repeat(70_000))]).status(), 431);
}

#[test]
fn a_large_response_head_passes() {
    let origin =
        Origin::answering(|_| reply(200, &[("Content-Security-Policy", &"p".repeat(60_000))], "origin"));
    assert_eq!(gate_for(&origin).get("/", BROWSER).text(), "origin");
}

#[test]
fn the_soft_limit_on_open_files_is_raised() {
    let origin = Origin::ok();
    let mut shell = program("sh");
    shell.args(["-c", "ulimit -S -n 64 && exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_robotgate")]);
    let gate = Launch::by(shell).file("robots.txt", RULES).serve(&origin.url(), &["--robots", "robots.txt"]);
    let mut held: Vec<Wire> = (0..100).map(|_| gate.connect()).collect();
    held.iter_mut().for_each(|wire| _ = wire.send("GET"));
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", gate.pid().as_raw_pid())).unwrap();
    let line = limits.lines().find(|line| line.starts_with("Max open files")).unwrap();
    assert!(line.split_whitespace().nth(3).unwrap().parse::<u64>().unwrap() > 64, "{line}");
    assert_eq!(gate.get("/", BROWSER).text(), "origin");
}

#[test]
fn a_burst_of_connections_waits_in_the_backlog() {
    let origin = Origin::ok();
    let gate = gate_for(&origin);
    gate.signal(Signal::STOP);
    // Beyond the backlog the kernel ignores a connection, and the client tries again only after a second.
    let connect = |_| std::net::TcpStream::connect_timeout(&gate.addr(), Duration::from_secs(5)).unwrap();
    let speak = |mut stream: std::net::TcpStream| {
        std::io::Write::write_all(&mut stream, b"GET").map(|()| stream).unwrap()
    };
    let _burst: Vec<_> = (0..400).map(connect).map(speak).collect();
    gate.signal(Signal::CONT);
    assert_eq!(gate.get("/", BROWSER).text(), "origin");
}

#[test]
#[ignore = "needs the right to inspect a child's sockets, which containers withhold"]
fn both_legs_send_small_writes_at_once() {
    use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

    let (origin, _latch) = busy_origin();
    let gate = gate_for(&origin);
    let _download = start_download(&gate);
    let process = pidfd_open(gate.pid(), PidfdFlags::empty()).unwrap();
    let descriptors = (0..256).filter_map(|fd| pidfd_getfd(&process, fd, PidfdGetfdFlags::empty()).ok());
    let connections = descriptors.map(std::net::TcpStream::from).filter(|socket| socket.peer_addr().is_ok());
    assert_eq!(connections.map(|socket| socket.nodelay().unwrap()).collect::<Vec<_>>(), [true, true]);
}
