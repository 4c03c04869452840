//! Long bodies between plain sockets, which the kernel splices.

use std::io::{self, Read};
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::fixtures::*;
use crate::support::agents::*;
use crate::support::*;

/// All connections of a worker share its pipe.
fn one_worker(origin: &Origin) -> Robotgate {
    configured(origin, "workers = 1\naccess_log = \"access.log\"", "")
}

/// No two places in one body look alike, and no two bodies do.
fn content(seed: usize, length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length + 8);
    for word in 0..length.div_ceil(8) {
        bytes.extend_from_slice(&((seed << 32 | word) as u64).to_le_bytes());
    }
    bytes.truncate(length);
    bytes
}

fn post(target: &str, body: &[u8]) -> Vec<u8> {
    [request("POST", target, &[("Content-Length", &body.len().to_string())]).as_bytes(), body].concat()
}

/// How one side of an exchange writes and reads.
#[derive(Debug, Clone, Copy)]
struct Manner {
    /// It pauses after writing this many bytes.
    piece: usize,
    /// It pauses this long before it reads a body. The longest is enough for robotgate to read ahead.
    delay: Duration,
}

impl Manner {
    fn any() -> impl Strategy<Value = Self> {
        let piece = prop_oneof![9000..200_000usize, Just(usize::MAX)];
        let delay = prop_oneof![3 => Just(0), 1 => Just(10), 1 => Just(150)].prop_map(Duration::from_millis);
        (piece, delay).prop_map(|(piece, delay)| Self { piece, delay })
    }

    fn send(self, wire: &mut Wire, bytes: &[u8]) -> io::Result<()> {
        let pause = |()| thread::sleep(Duration::from_micros(100));
        bytes.chunks(self.piece).try_for_each(|piece| wire.try_send(piece).map(pause))
    }

    fn receive(self, wire: &mut Wire, mut head: Message) -> io::Result<Vec<u8>> {
        thread::sleep(self.delay);
        wire.try_body(&mut head).map(|()| head.body)
    }
}

#[test]
fn bodies_of_any_length_and_pace_arrive_whole_on_connections_that_are_kept() {
    const CLIENTS: usize = 6;
    let length = || prop_oneof![0..200_000usize, 0..2_000_000usize, 5_000_000..7_000_000usize];
    let exchanges = prop::collection::vec((length(), length(), Manner::any(), Manner::any()), CLIENTS * 8);
    let exchanges = exchanges.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let script = exchanges.clone();
    let origin = Origin::script(move |visit| {
        loop {
            let head = visit.request_head()?;
            let number: usize = head.target()[1..].parse().unwrap();
            let (up, down, _, manner) = script[number];
            let status = if manner.receive(visit, head)? == content(number, up) { 200 } else { 400 };
            manner.send(visit, &reply(status, &[], content(number + 1000, down)))?;
        }
    });
    let gate = one_worker(&origin);
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let (mut wire, exchanges) = (gate.connect(), &exchanges);
            if client % 2 == 0 {
                wire.socket().set_recv_buffer_size(64 << 10).unwrap();
            }
            scope.spawn(move || {
                for (number, &(up, down, manner, _)) in
                    exchanges.iter().enumerate().skip(client).step_by(CLIENTS)
                {
                    manner.send(&mut wire, &post(&format!("/{number}"), &content(number, up))).unwrap();
                    let head = wire.head();
                    assert_eq!(head.status(), 200, "upload {number}");
                    let body = manner.receive(&mut wire, head).unwrap();
                    assert!(body == content(number + 1000, down), "download {number}");
                }
            });
        }
    });
    for (number, (_, down, ..)) in exchanges.iter().enumerate() {
        let entry = format!("/{number} HTTP/1.1\" 200 {down} ");
        wait_until(&entry, || gate.folder.read("access.log").contains(&entry));
    }
}

#[test]
fn requests_right_behind_an_upload_are_judged_and_answered_in_order() {
    let origin = Origin::answering(|request| reply(200, &[], &request.body));
    let gate = one_worker(&origin);
    let (mut wire, bodies) = (gate.connect(), [content(1, 3 << 20), content(2, 1 << 20)]);
    let refused = request("GET", "/private/", &[("User-Agent", WEBZIP)]);
    let all = bodies.each_ref().map(|body| [&post("/", body), refused.as_bytes()].concat()).concat();
    let mut sender = Wire::from(wire.socket().try_clone().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| sender.try_send(&all).unwrap());
        for body in &bodies {
            assert!(wire.response().body == *body);
            assert_eq!(wire.response().status(), 403);
        }
    });
    assert_eq!((origin.targets().len(), origin.connections()), (2, 1));
}

#[test]
fn tls_on_either_side_carries_the_same_bodies() {
    let (authority, body) = (Authority::new(), content(1, 3 << 20));
    let echo = |visit: &mut Visit| visit.answer_all(|request| reply(200, &[], &request.body));
    for (origin, keys) in [
        (Origin::script(echo), ""),
        (Origin::over_tls(&authority.issue(&[HOST]), echo), "upstream_ca = \"ca.pem\""),
    ] {
        let certificate = authority.issue(&[HOST]);
        let launch = Launch::new().file("chain.pem", certificate.chain).file("key.pem", certificate.key);
        let site = site(&origin, &format!("{TLS}\nredirect_to_https = false\n{keys}"));
        let launch = launch.file("ca.pem", authority.pem()).file("robots.txt", RULES);
        let gate = launch.config(&format!("workers = 1\n{LISTEN_TLS}\n{site}"));
        for mut wire in [gate.connect(), authority.connect(gate.tls_addr(), HOST), gate.connect()] {
            assert!(wire.send(post("/", &body)).response().body == body);
        }
    }
}

#[test]
fn what_an_origin_sends_beyond_its_length_reaches_nobody() {
    let origin =
        Origin::answering(|_| [reply(200, &[], content(1, 1 << 20)), reply(404, &[], "stray")].concat());
    let gate = one_worker(&origin);
    let mut wire = gate.connect();
    assert!(wire.send(request("GET", "/", &[])).response().body == content(1, 1 << 20));
    assert!(wire.is_quiet_for(MOMENT));
}

#[test]
fn a_body_that_the_origin_cuts_short_ends_with_the_connection() {
    let origin = Origin::script(|visit| {
        visit.request()?;
        visit.try_send("HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n")?;
        visit.try_send(content(1, 3 << 20))
    });
    let gate = one_worker(&origin);
    let mut wire = gate.connect();
    wire.send(request("GET", "/", &[])).head();
    assert!(wire.wait_for_close() == content(1, 3 << 20));
}

#[test]
fn clients_that_leave_in_the_middle_leave_nothing_for_the_next() {
    let origin = Origin::answering(|request| reply(200, &[], content(request.target().len(), 8 << 20)));
    let gate = one_worker(&origin);
    for read in [1, 100 << 10, 1 << 20, 3 << 20] {
        let mut downloader = gate.connect();
        downloader.send(request("GET", "/left", &[])).read_exact(&mut vec![0; read]).unwrap();
        drop(downloader);
        let mut uploader = gate.connect();
        uploader.send(&post("/left", &content(9, 4 << 20))[..read + 200]).shut_down(Shutdown::Write);
        uploader.wait_for_close();
        assert!(gate.exchange(post("/", &content(3, 1 << 20))).body == content(1, 8 << 20));
        assert!(origin.last().body == content(3, 1 << 20));
    }
}

#[test]
fn only_a_long_body_opens_a_pipe() {
    let origin =
        Origin::answering(|request| reply(200, &[], pattern(request.target()[1..].parse().unwrap())));
    let pipes = |gate: &Robotgate| {
        let open = std::fs::read_dir(format!("/proc/{}/fd", gate.pid().as_raw_nonzero())).unwrap();
        let targets = open.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
        targets.filter(|target| target.to_string_lossy().starts_with("pipe:")).count()
    };
    for (short, long) in [
        (post("/30000", &[]), post("/4000000", &[])),
        (post("/0", &pattern(30_000)), post("/0", &pattern(4_000_000))),
    ] {
        let gate = one_worker(&origin);
        let before = pipes(&gate);
        gate.exchange(short);
        assert_eq!(pipes(&gate), before);
        gate.exchange(&long);
        gate.exchange(&long);
        assert_eq!(pipes(&gate), before + 2);
    }
}
