//! SIGTERM stops accepting, and drains.

use std::net::TcpStream;

use super::fixtures::*;
use crate::support::agents::*;
use crate::support::*;

const LONG_DRAIN: &str = "[timeouts]\nshutdown = \"10m\"\nheader = \"10m\"";

fn begin_shutdown(gate: &Robotgate) {
    gate.signal(Signal::TERM);
    wait_until("connections are refused", || TcpStream::connect(gate.addr()).is_err());
}

/// On a port that no other test can be given once the proxy lets go of it.
fn draining(timeouts: &str) -> String {
    format!("listen = \"127.0.0.1:{}\"\n{timeouts}", free_port())
}

#[test]
fn sigterm_and_sigint_both_end_it_cleanly() {
    let origin = Origin::ok();
    for signal in [Signal::TERM, Signal::INT] {
        let mut gate = gate_for(&origin);
        gate.signal(signal);
        assert!(gate.wait().success());
    }
}

#[test]
fn requests_under_way_finish() {
    let (origin, latch) = busy_origin();
    let mut gate = configured(&origin, &draining(LONG_DRAIN), "");
    let (mut download, mut waiting, mut upload) = (start_download(&gate), gate.connect(), gate.connect());
    waiting.send(request("GET", "/slow", &[]));
    upload.send(request("POST", "/", &[("Content-Length", "2")]) + "a");
    // The small upload is buffered, and reaches the origin only when it is whole.
    wait_until("the other two have reached the origin", || origin.connections() == 2);
    begin_shutdown(&gate);
    assert!(waiting.is_quiet_for(MOMENT));
    latch.open();
    assert_eq!(download.wait_for_close(), b"second");
    let response = waiting.response();
    assert_eq!((response.text().as_str(), response.header("connection")), ("slow", Some("close")));
    assert_eq!(upload.send("b").response().status(), 200);
    drop((download, waiting, upload));
    assert!(gate.wait().success());
}

#[test]
fn an_http2_stream_under_way_finishes() {
    let (origin, latch) = busy_origin();
    let (mut gate, authority) = secured(&origin, &draining(LONG_DRAIN), "");
    let client = Http2::connect(&authority, gate.tls_addr(), HOST);
    std::thread::scope(|scope| {
        let stream = scope.spawn(|| client.get("/slow", &[]));
        origin.last();
        begin_shutdown(&gate);
        latch.open();
        assert_eq!(stream.join().unwrap().text(), "slow");
    });
    assert!(gate.wait().success());
}

#[test]
fn a_connection_accepted_just_before_the_signal_gets_its_answer() {
    let origin = Origin::ok();
    let gate = configured(&origin, &draining(LONG_DRAIN), "");
    let mut early = gate.connect();
    early.send("GET / HTTP/1.1\r\n");
    // Connections are accepted in order, so this proves that the first one has been.
    gate.get("/", BROWSER);
    begin_shutdown(&gate);
    assert_eq!(early.send("Host: a\r\n\r\n").response().text(), "origin");
}

#[test]
fn idle_connections_do_not_delay_the_exit() {
    let origin = Origin::ok();
    let (mut gate, authority) = secured(&origin, LONG_DRAIN, "");
    let (mut kept, http2) = (gate.connect(), Http2::connect(&authority, gate.tls_addr(), HOST));
    let mut preconnected = (gate.connect(), Wire::connect(gate.tls_addr()));
    // The kernel keeps silent connections back for a second.
    assert!(preconnected.1.is_quiet_for(SETTLE));
    kept.send(request("GET", "/", &[])).response();
    http2.get("/", &[]);
    gate.stop();
}

#[test]
fn a_websocket_is_drained_too() {
    let (origin, _latch) = busy_origin();
    let mut gate = configured(&origin, &draining(LONG_DRAIN), "");
    let mut socket = open_socket(gate.connect());
    begin_shutdown(&gate);
    assert!(socket.is_quiet_for(MOMENT));
    assert_echoes(&mut socket);
    drop(socket);
    assert!(gate.wait().success());
}

#[test]
fn the_drain_ends_at_its_deadline() {
    let (origin, _latch) = busy_origin();
    let mut gate = configured(&origin, "[timeouts]\nshutdown = \"300ms\"", "");
    let _endless = (open_socket(gate.connect()), start_download(&gate));
    gate.stop();
}

#[test]
fn a_second_signal_ends_the_drain() {
    let (origin, _latch) = busy_origin();
    let mut gate = configured(&origin, &draining(LONG_DRAIN), "");
    let _endless = start_download(&gate);
    begin_shutdown(&gate);
    gate.signal(Signal::INT);
    gate.wait();
}

#[test]
fn a_new_instance_can_take_the_port_while_the_old_one_drains() {
    let (origin, latch) = busy_origin();
    let top = draining(LONG_DRAIN);
    let old = configured(&origin, &top, "");
    let mut download = start_download(&old);
    begin_shutdown(&old);
    assert_eq!(configured(&origin, &top, "").get("/", BROWSER).text(), "origin");
    latch.open();
    download.read_through("second");
}

#[test]
fn an_idle_http2_client_that_has_gone_to_sleep_does_not_delay_the_exit() {
    let origin = Origin::ok();
    let (mut gate, authority) = secured(&origin, LONG_DRAIN, "");
    let mut asleep = raw_http2(&gate, &authority);
    asleep.send(request_frames("GET", &[], "")).read_through("origin");
    gate.stop();
}

#[test]
fn a_download_that_is_cut_at_the_deadline_is_logged() {
    let (origin, _latch) = busy_origin();
    let mut gate = configured(&origin, "access_log = \"access.log\"\n[timeouts]\nshutdown = \"300ms\"", "");
    let _endless = start_download(&gate);
    gate.stop();
    assert_contains(&gate.folder.read("access.log"), "/download");
}
