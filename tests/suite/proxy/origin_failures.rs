//! What the client sees when the origin fails, and the origin when the client leaves.

use super::fixtures::*;
use crate::support::agents::*;
use crate::support::*;

fn dying_after(bytes: String) -> Origin {
    Origin::script(move |visit| {
        visit.request()?;
        visit.try_send(&bytes)
    })
}

#[test]
fn an_origin_that_is_down_gives_502_until_it_is_up() {
    let port = free_port();
    let gate = Robotgate::serve(&format!("http://127.0.0.1:{port}"), RULES, &[]);
    let response = gate.get("/", BROWSER);
    assert_eq!(response.status(), 502);
    assert_lacks(&response.text(), &port.to_string());
    let _origin = Origin::on_port(port, Visit::say_ok);
    assert_eq!(gate.get("/", BROWSER).text(), "origin");
}

#[test]
fn the_log_says_why_the_origin_failed_without_flooding() {
    let address = format!("127.0.0.1:{}", free_port());
    let mut gate = Robotgate::serve(&format!("http://{address}"), RULES, &[]);
    for _ in 0..200 {
        gate.get("/", BROWSER);
    }
    gate.stop();
    assert_contains(&wait_for_complaint(&gate, &address), "refused");
    assert!(complaints(&gate).len() < 50, "{}", complaints(&gate).len());
}

#[test]
fn the_gate_works_while_the_origin_is_down() {
    let gate = Robotgate::serve(&format!("http://127.0.0.1:{}", free_port()), RULES, &[]);
    assert_eq!(gate.get("/private/a", WEBZIP).status(), 403);
    assert_eq!(gate.get("/robots.txt", WEBZIP).text(), RULES);
}

#[test]
fn an_answer_that_is_not_http_gives_502() {
    for bytes in [
        "",
        "SSH-2.0-OpenSSH\r\n",
        "HTTP/1.1 200 OK\r\nContent-",
        "HTTP/1.1 200 OK\r\nContent-Length: x\r\n\r\n",
    ] {
        let origin = dying_after(bytes.to_owned());
        assert_eq!(gate_for(&origin).get("/", BROWSER).status(), 502, "{bytes:?}");
    }
}

#[test]
fn an_origin_that_dies_mid_body_never_gives_a_clean_end() {
    for bytes in
        ["HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf".to_owned(), CHUNKED.to_owned() + &chunk("half")]
    {
        let origin = dying_after(bytes);
        let (gate, authority) = secured(&origin, "", "redirect_to_https = false");
        let over_http1 = gate.connect().send(request("GET", "/", &[])).try_message();
        assert!(!over_http1.is_ok_and(|response| response.status() == 200));
        let get = http::Request::get(format!("https://{HOST}/")).body(Vec::new()).unwrap();
        let over_http2 = Http2::connect(&authority, gate.tls_addr(), HOST).send(get);
        assert!(!over_http2.is_ok_and(|response| response.status() == 200));
    }
}

#[test]
fn an_http_1_0_client_can_tell_that_a_body_was_cut_short() {
    // Its body ends with the connection, so only a reset can tell it.
    let latch = Latch::default();
    let held = latch.clone();
    let origin = Origin::script(move |visit| {
        visit.request()?;
        visit.try_send(CHUNKED.to_owned() + &chunk("half")).map(|()| held.wait())
    });
    let gate = gate_for(&origin);
    let mut wire = gate.connect();
    let mut response = wire.send("GET / HTTP/1.0\r\nHost: a\r\n\r\n").head();
    latch.open();
    assert!(wire.try_body(&mut response).is_err(), "{response:?}");
}

#[test]
fn a_client_that_leaves_cancels_the_origins_request() {
    let sized = request("POST", "/", &[("Content-Length", "300000")]) + &"x".repeat(300_000);
    let chunked = request("POST", "/", &[("Transfer-Encoding", "chunked")]) + "1\r\nx\r\n0\r\n\r\n";
    for answer in ["", CHUNKED] {
        let origin = Origin::script(move |visit| {
            visit.request()?;
            visit.try_send(answer)?;
            visit.hold()
        });
        let (gate, authority) = secured(&origin, "", "redirect_to_https = false");
        for sent in [&request("GET", "/", &[]), &sized, &chunked] {
            for mut wire in [gate.connect(), authority.connect(gate.tls_addr(), HOST)] {
                let before = origin.requests().len();
                wire.send(sent);
                wait_until("the origin has the request", || origin.requests().len() > before);
                drop(wire);
                wait_until("the origin's connection is closed", || origin.open_connections() == 0);
            }
        }
    }
}

#[test]
fn a_client_that_leaves_is_still_counted() {
    let (origin, _latch) = busy_origin();
    let gate = Robotgate::serve(&origin.url(), &disallow("/slow"), &["--mode", "tag"]);
    let mut wire = gate.connect();
    wire.send(request("GET", "/slow", &[("User-Agent", WEBZIP)]));
    origin.last();
    drop(wire);
    gate.stdout.wait_for("tagged");
}
