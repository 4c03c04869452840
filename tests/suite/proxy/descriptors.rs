//! One client opens connections until the descriptors would run out.

use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};

use super::fixtures::*;
use crate::support::agents::*;
use crate::support::*;

const LIMIT: usize = 256;

fn limited(origin: &Origin, top: &str) -> Robotgate {
    let mut shell = program("sh");
    shell.args(["-c", &format!("ulimit -n {LIMIT} && exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_robotgate")]);
    let config = format!("{top}\n[timeouts]\nheader = \"10m\"\nidle = \"10m\"\n{}", site(origin, ""));
    Launch::by(shell).file("robots.txt", RULES).config(&config)
}

fn connect_from(source: [u8; 4], gate: &Robotgate) -> Wire {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from((source, 0)).into()).unwrap();
    socket.connect(&gate.addr().into()).unwrap();
    Wire::from(socket)
}

/// Twice as many connections as there are descriptors. Each sends `bytes`, if it is open that long.
fn flood(gate: &Robotgate, source: impl Fn(usize) -> [u8; 4], bytes: &str) -> Vec<Wire> {
    let open = |number| {
        let mut wire = connect_from(source(number), gate);
        let _ = wire.try_send(bytes);
        wire
    };
    let held = (0..2 * LIMIT).map(open).collect();
    // The kernel keeps silent connections back for a second.
    wait_for_complaint(gate, "open files");
    held
}

#[track_caller]
fn assert_served(wire: &mut Wire) {
    assert_eq!(wire.send(request("GET", "/", &[])).response().text(), "origin");
}

#[test]
fn the_largest_holder_pays_and_visitors_keep_even_their_idle_connections() {
    let whole = request("GET", "/robots.txt", &[]);
    for bytes in ["", "GET / HT", &whole] {
        let origin = Origin::ok();
        let gate = limited(&origin, "");
        let mut earlier = gate.connect();
        assert_served(&mut earlier);
        let mut held = flood(&gate, |_| [127, 0, 0, 2], bytes);
        assert_eq!(gate.get("/", BROWSER).text(), "origin");
        assert_served(&mut earlier);
        // Silent ones arrive in no order, so any of them may be the oldest.
        if !bytes.is_empty() {
            held[0].wait_for_close();
        }
        assert_contains(&wait_for_complaint(&gate, "open files"), "127.0.0.2");
    }
}

#[test]
fn open_websockets_do_not_shield_their_holder() {
    let (origin, _latch) = busy_origin();
    let gate = limited(&origin, "");
    let mut visitors = open_socket(gate.connect());
    let _held: Vec<_> = (0..LIMIT).map(|_| open_socket(connect_from([127, 0, 0, 2], &gate))).collect();
    assert_eq!(gate.get("/", BROWSER).text(), "origin");
    assert_echoes(&mut visitors);
}

#[test]
fn idle_connections_from_many_addresses_make_way_too() {
    let origin = Origin::ok();
    let gate = limited(&origin, "");
    let _held = flood(&gate, |number| [127, 1, (number >> 8) as u8, number as u8], "");
    assert_eq!(gate.get("/", BROWSER).text(), "origin");
}

#[test]
fn an_office_behind_one_address_is_left_alone_while_there_is_room() {
    let origin = Origin::ok();
    let gate = limited(&origin, "");
    let mut office: Vec<_> = (0..LIMIT * 2 / 3).map(|_| gate.connect()).collect();
    office.iter_mut().rev().for_each(assert_served);
    assert_eq!(complaints(&gate), [""; 0]);
}

#[test]
fn a_trusted_proxy_is_never_closed_as_a_holder() {
    let origin = Origin::ok();
    let gate = limited(&origin, "trusted_proxies = \"127.0.0.1\"");
    let mut proxy: Vec<_> = (0..LIMIT / 2).map(|_| gate.connect()).collect();
    let _held = flood(&gate, |_| [127, 0, 0, 2], "");
    assert_served(&mut connect_from([127, 0, 0, 3], &gate));
    proxy.iter_mut().for_each(assert_served);
}

#[test]
fn behind_a_balancer_shares_go_by_the_client_that_it_names() {
    let origin = Origin::ok();
    let gate = limited(&origin, "proxy_protocol = true\ntrusted_proxies = \"127.0.0.1\"");
    let from = |client: &str| format!("PROXY TCP4 {client} 10.0.0.1 1 80\r\n");
    let mut earlier = gate.connect();
    assert_served(earlier.send(from("192.0.2.1")));
    let _held = flood(&gate, |_| [127, 0, 0, 1], &from("192.0.2.66"));
    assert_served(gate.connect().send(from("192.0.2.2")));
    assert_served(&mut earlier);
}
