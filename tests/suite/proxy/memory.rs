//! What a client can make us hold: heads, bodies and responses over HTTP/2, and idle connections.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::fixtures::*;
use crate::support::*;

const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

fn mebibytes(gate: &Robotgate, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gate.pid().as_raw_pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

/// The first requests of a connection. Each repeats a field of 3,000 bytes, at one byte on the wire for each repeat.
fn requests(streams: u32, flags: u8, repeats: usize) -> Vec<u8> {
    let pseudo = &request_frames(if flags & END_STREAM == 0 { "POST" } else { "GET" }, &[], "")[9..];
    let indexing = [&b"\x40\x01x\x7f\xb9\x16"[..], &[b'v'; 3000]].concat();
    let request = |number: u32| {
        let block = [pseudo, if number == 0 { &indexing } else { &[] }, &vec![0x80 | 62; repeats]].concat();
        frame(HEADERS, END_HEADERS | flags, 2 * number + 1, &block)
    };
    (0..streams).flat_map(request).collect()
}

/// Sends `frames` on a new connection, and returns once they have been read.
fn send(gate: &Robotgate, authority: &Authority, frames: &[u8]) -> Wire {
    let mut wire = raw_http2(gate, authority);
    wire.send(frames).send(frame(PING, 0, 0, b"received")).read_through("received");
    wire
}

fn with_one_worker(origin: &Origin, keys: &str) -> (Robotgate, Authority) {
    secured(origin, "workers = 1\n[timeouts]\nconnect = \"2m\"\nheader = \"2m\"", keys)
}

#[test]
fn more_than_300_fields_get_431_over_both_protocols() {
    let origin = Origin::ok();
    let (gate, authority) = secured(&origin, "", "redirect_to_https = false");
    let client = Http2::connect(&authority, gate.tls_addr(), HOST);
    for (count, status) in [(290, 200), (301, 431), (1800, 431), (290, 200)] {
        let fields = vec![("x", "y"); count];
        assert_eq!(
            (client.get("/", &fields).status(), gate.get_with("/", &fields).status()),
            (status, status)
        );
    }
    assert_eq!(origin.requests().len(), 4);
}

#[test]
fn a_browsers_cookies_may_each_be_a_field() {
    let origin = Origin::ok();
    let (gate, authority) = secured(&origin, "", "");
    let client = Http2::connect(&authority, gate.tls_addr(), HOST);
    assert_eq!(client.get("/", &[vec![("cookie", "a=1"); 180], vec![("x", "y"); 30]].concat()).status(), 200);
    assert_eq!(client.get("/", &[("cookie", "a=1"); 500]).status(), 431);
}

#[test]
fn heads_that_wait_are_bounded_and_a_visitor_still_gets_in() {
    let origin = Origin::script(|visit| visit.hold());
    let (gate, authority) = with_one_worker(&origin, "upstream_connections = 4");
    let _held: Vec<_> = (0..15).map(|_| send(&gate, &authority, &requests(200, END_STREAM, 20))).collect();
    let visitor = Http2::connect(&authority, gate.tls_addr(), HOST);
    assert_eq!(visitor.get("/robots.txt", &[("cookie", &"c".repeat(8000))]).text(), RULES);
    assert!(mebibytes(&gate, "VmHWM") < 150, "{} MiB", mebibytes(&gate, "VmHWM"));
}

#[test]
fn a_client_that_asks_for_more_than_there_is_room_for_gets_503() {
    let origin = Origin::script(|visit| visit.hold());
    let (gate, authority) = with_one_worker(&origin, "upstream_connections = 4");
    let early = Http2::connect(&authority, gate.tls_addr(), HOST);
    early.get("/robots.txt", &[]);
    // Each of these bodies could fill its connection's window.
    let mut held: Vec<_> = (0..140).map(|_| send(&gate, &authority, &[])).collect();
    for wire in &mut held {
        wire.send(requests(1, 0, 0));
    }
    wait_for_complaint(&gate, "answered 503");
    let upload = http::Request::post(format!("https://{HOST}/")).body(pattern(1 << 20)).unwrap();
    let response = early.send(upload).unwrap();
    assert_eq!((response.status(), response.header("retry-after")), (503, Some("1")));

    let visitor = Http2::connect(&authority, gate.tls_addr(), HOST);
    assert_eq!(visitor.get("/robots.txt", &[]).text(), RULES);
    assert_eq!(max_streams(&gate, &authority), 16);
    drop(held);
    wait_until("the memory is free again", || max_streams(&gate, &authority) == 200);
}

#[test]
fn responses_that_are_not_taken_are_bounded() {
    static ANSWERED: AtomicUsize = AtomicUsize::new(0);
    let origin = Origin::answering(|_| {
        ANSWERED.fetch_add(1, Relaxed);
        reply(200, &[], vec![b'x'; 100_000])
    });
    let (gate, authority) = with_one_worker(&origin, "upstream_connections = 32");
    let window_of_one_byte = frame(SETTINGS, 0, 0, b"\0\x04\0\0\0\x01");
    let frames = [window_of_one_byte, requests(200, END_STREAM, 0)].concat();
    let _held: Vec<_> = (0..40).map(|_| send(&gate, &authority, &frames)).collect();
    wait_until("the origin is left alone", || {
        let before = ANSWERED.load(Relaxed);
        std::thread::sleep(MOMENT * 3);
        before > 0 && ANSWERED.load(Relaxed) == before
    });
    // All 8,000 responses would be 800 MB.
    assert!(mebibytes(&gate, "VmHWM") < 500, "{} MiB", mebibytes(&gate, "VmHWM"));
}

#[test]
fn an_idle_connection_holds_no_buffers() {
    let origin = Origin::ok();
    let gate = configured(&origin, "workers = 1", "");
    let open = |_| {
        let mut wire = gate.connect();
        wire.send(request("GET", "/", &[("Cookie", &"c".repeat(30_000))])).response();
        wire
    };
    let _warming_up: Vec<_> = (0..50).map(open).collect();
    let before = mebibytes(&gate, "RssAnon");
    let _held: Vec<_> = (0..500).map(open).collect();
    // With hyper's buffers it would be over 15 MiB more.
    wait_until("the buffers are gone", || mebibytes(&gate, "RssAnon") <= before + 4);
}

#[test]
fn an_idle_http2_connection_that_has_done_little_holds_no_buffers() {
    let origin = Origin::ok();
    let (gate, authority) = with_one_worker(&origin, "");
    let open = |_| {
        let mut wire = raw_http2(&gate, &authority);
        wire.send(request_frames("GET", &[], "")).read_through("origin");
        wire
    };
    let open_some = |_| {
        std::thread::sleep(MOMENT);
        (0..100).map(open).collect::<Vec<_>>()
    };
    let _warming_up = open_some(0);
    let before = mebibytes(&gate, "RssAnon");
    let _held: Vec<_> = (0..7).map(open_some).collect();
    // With h2's buffers it would be over 20 MiB more.
    wait_until("the buffers are gone", || mebibytes(&gate, "RssAnon") <= before + 13);
}

#[test]
fn header_compression_holds_none_of_the_origins_responses() {
    static SERVED: AtomicUsize = AtomicUsize::new(0);
    let origin = Origin::answering(|_| {
        reply(200, &[("X-Id", &SERVED.fetch_add(1, Relaxed).to_string())], vec![b'x'; 7000])
    });
    let (gate, authority) = with_one_worker(&origin, "");
    let open = |_| {
        let client = Http2::connect(&authority, gate.tls_addr(), HOST);
        (0..80).for_each(|_| assert_eq!(client.get("/", &[]).status(), 200));
        client
    };
    let _warming_up = open(0);
    let before = mebibytes(&gate, "RssAnon");
    let _held: Vec<_> = (0..20).map(open).collect();
    // With a buffer for each value it would be over 10 MiB more.
    wait_until("the buffers are gone", || mebibytes(&gate, "RssAnon") <= before + 5);
}

#[test]
fn memory_goes_back_to_the_system_after_a_wave() {
    let origin = Origin::ok();
    let gate = configured(&origin, "workers = 1\n[timeouts]\nheader = \"2m\"", "");
    let before = mebibytes(&gate, "RssAnon");
    let mut wave: Vec<_> = (0..800).map(|_| gate.connect()).collect();
    for wire in &mut wave {
        wire.send(format!("GET / HTTP/1.1\r\nCookie: {}", "c".repeat(60_000)));
    }
    wait_until("the wave is in memory", || mebibytes(&gate, "RssAnon") > before + 40);
    drop(wave);
    wait_until("it has gone back", || mebibytes(&gate, "RssAnon") < before + 10);
}

/// The limit on streams in the SETTINGS frame with which the server greets a new connection.
fn max_streams(gate: &Robotgate, authority: &Authority) -> u8 {
    let (mut wire, mut head) = (raw_http2(gate, authority), [0; 9]);
    wire.read_exact(&mut head).unwrap();
    let mut settings = vec![0; head[2].into()];
    wire.read_exact(&mut settings).unwrap();
    settings.chunks(6).find(|setting| setting[1] == 3).unwrap()[5]
}
