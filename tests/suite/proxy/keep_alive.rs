//! Between requests a connection leaves hyper. No byte may be lost, or taken for a request, when it does.

use super::fixtures::*;
use crate::support::*;

fn plain_and_secure(origin: &Origin) -> (Robotgate, [Wire; 2]) {
    let (gate, authority) = secured(origin, "", "redirect_to_https = false");
    let wires = [gate.connect(), authority.connect(gate.tls_addr(), HOST)];
    (gate, wires)
}

#[test]
fn a_request_may_be_cut_anywhere_behind_another() {
    let origin = Origin::answering(|request| reply(200, &[], request.target()));
    let (gate, authority) = secured(&origin, "", "redirect_to_https = false");
    let next = "\r\nGET /next HTTP/1.1\r\nHost: a\r\n\r\n";
    for cut in 0..=next.len() {
        for mut wire in [gate.connect(), authority.connect(gate.tls_addr(), HOST)] {
            assert_eq!(wire.send(request("GET", "/first", &[]) + &next[..cut]).response().text(), "/first");
            assert_eq!(wire.send(&next[cut..]).response().text(), "/next", "{cut}");
        }
    }
}

#[test]
fn a_long_pipeline_is_answered_whole_and_in_order() {
    let origin = Origin::answering(|request| reply(200, &[], request.target()));
    let (_gate, wires) = plain_and_secure(&origin);
    // Our own answers are ready at once, which makes hyper yield in the middle of the pipeline.
    let target = |n: usize| if n % 40 == 39 { format!("/{n}") } else { "/robots.txt".into() };
    for mut wire in wires {
        wire.send((0..400).map(|n| request("GET", &target(n), &[])).collect::<String>());
        for n in 0..400 {
            assert_eq!(wire.response().text(), if n % 40 == 39 { target(n) } else { RULES.into() });
        }
    }
}

#[test]
fn small_answers_that_fill_the_socket_all_reach_a_client_that_reads_late() {
    const COUNT: usize = 2000;
    let origin = Origin::answering(|request| reply(200, &[("x-target", request.target())], pattern(6000)));
    let (_gate, wires) = plain_and_secure(&origin);
    for mut wire in wires {
        let ending = |n| [("Connection", if n == COUNT { "close" } else { "keep-alive" })];
        wire.send((1..=COUNT).map(|n| request("GET", &format!("/{n}"), &ending(n))).collect::<String>());
        let mut seen = 0;
        wait_until("the gate stops for want of room", || {
            std::thread::sleep(MOMENT);
            std::mem::replace(&mut seen, origin.requests().len()) == seen
        });
        for n in 1..=COUNT {
            let response = wire.response();
            assert!(response.header("x-target") == Some(&format!("/{n}")) && response.body == pattern(6000));
        }
        assert!(wire.wait_for_close().is_empty());
    }
}

#[test]
fn the_end_of_a_response_is_sent_whatever_its_size() {
    let origin =
        Origin::answering(|request| reply(200, &[], pattern(request.target()[1..].parse().unwrap())));
    let (gate, authority) = secured(&origin, "", "redirect_to_https = false");
    for size in (0..23).map(|power| (1 << power) + power) {
        for mut wire in [gate.connect(), authority.connect(gate.tls_addr(), HOST)] {
            assert!(wire.send(request("GET", &format!("/{size}"), &[])).response().body == pattern(size));
        }
    }
}

#[test]
fn the_late_rest_of_an_answered_upload_is_never_a_request() {
    let origin = Origin::script(|visit| {
        visit.request_head()?;
        visit.try_send(reply(200, &[], "early"))?;
        visit.hold()
    });
    let (_gate, wires) = plain_and_secure(&origin);
    let rest = request("GET", "/robots.txt", &[]);
    for mut wire in wires {
        let head = request("POST", "/", &[("Content-Length", &(200_000 + rest.len()).to_string())]);
        assert_eq!(wire.send(head).send(pattern(200_000)).response().text(), "early");
        wire.is_quiet_for(MOMENT * 5);
        let _ = wire.try_send(&rest);
        assert!(wire.is_quiet_for(MOMENT) || wire.wait_for_close().is_empty());
    }
}

#[test]
fn header_names_reach_the_client_in_title_case() {
    let origin =
        Origin::answering(|_| "HTTP/1.1 200 OK\r\ncontent-length: 0\r\nx-frame-options: deny\r\n\r\n");
    let gate = gate_for(&origin);
    let head = |target| gate.connect().send(request("GET", target, &[])).read_through("\r\n\r\n");
    assert_contains(&head("/"), "\r\nContent-Length: 0\r\n");
    assert_contains(&head("/"), "\r\nX-Frame-Options: deny\r\n");
    assert_contains(&head("/robots.txt"), "\r\nContent-Length: ");
}
