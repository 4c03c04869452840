//! An HTTP/2 connection that has done little leaves h2 during a pause. Its client must not be able to tell.

use std::{io::Read, thread};

use http::Request;
use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};
use rustix::process::Signal;

use super::fixtures::*;
use crate::support::*;

const DATA: u8 = 0;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const ACK: u8 = 1;

fn pause() {
    thread::sleep(MOMENT * 2);
}

/// Answers with as many bytes as `X-Length` asks for, and repeats `X-Word`.
fn origin() -> Origin {
    Origin::answering(|request| {
        let length = request.header("x-length").map_or(0, |length| length.parse().unwrap());
        reply(200, &[("X-Word", request.header("x-word").unwrap_or("none"))], pattern(length))
    })
}

fn ask(wire: &mut Wire, stream: u8, length: usize) {
    let mut frames = request_frames("GET", &[("x-length", &length.to_string())], "");
    frames[8] = stream;
    wire.send(frames);
}

/// The next frame's type, flags and payload.
fn next_frame(wire: &mut Wire) -> (u8, u8, Vec<u8>) {
    let mut head = [0; 9];
    wire.read_exact(&mut head).unwrap();
    let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
    wire.read_exact(&mut payload).unwrap();
    (head[3], head[4], payload)
}

/// Reads this much of any bodies, and then sees that nothing follows. It returns how many other frames came.
fn receive_exactly(wire: &mut Wire, length: usize) -> usize {
    let (mut received, mut others) = (0, 0);
    while received < length {
        match next_frame(wire) {
            (DATA, _, payload) => received += payload.len(),
            _ => others += 1,
        }
    }
    assert_eq!(received, length);
    assert!(wire.is_quiet_for(MOMENT * 2));
    others
}

#[test]
fn random_conversations_with_pauses_keep_their_headers_and_repeat_no_request() {
    let origin = origin();
    let (gate, authority) = secured(&origin, "", "");
    let length = prop_oneof![2 => Just(0), 12 => 0..4000usize, 1 => 30_000..200_000usize];
    let request = (length, 0..4usize, proptest::bool::weighted(0.03));
    let conversations = vec(vec(vec(request, 0..5), 5), 24);
    let conversations = conversations.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let exchange = |client: &Http2, &(length, word, has_body): &(usize, usize, bool)| {
        let word = ["heron", "wren", "kite", "swift"][word].repeat(1 + 20 * word);
        let request =
            Request::post(format!("https://{HOST}/")).header("x-length", length).header("x-word", &word);
        let response = client.send(request.body(vec![0; usize::from(has_body)]).unwrap()).unwrap();
        assert_eq!((response.status(), response.header("x-word")), (200, Some(&*word)));
        assert!(
            response.header("date").is_some_and(|date| date.ends_with("GMT"))
                && response.body == pattern(length)
        );
    };
    thread::scope(|scope| {
        for bursts in &conversations {
            scope.spawn(|| {
                let client = Http2::connect(&authority, gate.tls_addr(), HOST);
                for burst in bursts.iter() {
                    thread::scope(|scope| {
                        burst.iter().for_each(|each| drop(scope.spawn(|| exchange(&client, each))))
                    });
                    pause();
                }
            });
        }
    });
    assert_eq!(origin.requests().len(), conversations.iter().flatten().flatten().count());
}

#[test]
fn the_connections_window_is_kept_to_the_byte_also_after_a_cancelled_response() {
    let origin = origin();
    let (gate, authority) = secured(&origin, "", "");
    let mut wire = raw_http2(&gate, &authority);
    // Each stream may have 30,000 bytes, and the connection 65,535.
    wire.send(frame(SETTINGS, 0, 0, b"\0\x04\0\0\x75\x30"));
    ask(&mut wire, 1, 20_000);
    receive_exactly(&mut wire, 20_000);
    ask(&mut wire, 3, 50_000);
    assert_eq!(receive_exactly(&mut wire, 30_000), 1);
    wire.send(frame(RST_STREAM, 0, 3, &8u32.to_be_bytes()));
    pause();
    ask(&mut wire, 5, 25_000);
    assert_eq!(receive_exactly(&mut wire, 15_535), 1);
    wire.send(frame(WINDOW_UPDATE, 0, 0, &20_000u32.to_be_bytes()));
    assert_eq!(receive_exactly(&mut wire, 25_000 - 15_535), 0);
    assert_eq!(origin.requests().len(), 3);
}

#[test]
fn a_pause_may_fall_before_the_preface_or_within_a_frame() {
    let origin = origin();
    let (gate, authority) = secured(&origin, "", "");
    let mut wire = authority.handshake(gate.tls_addr(), HOST, &["h2"]).unwrap().0;
    let request = request_frames("GET", &[("x-length", "5")], "");
    for part in
        [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &frame(SETTINGS, 0, 0, b"")[..], &request[..20], &request[20..]]
    {
        pause();
        wire.send(part);
    }
    let frames = std::iter::repeat_with(|| next_frame(&mut wire)).take_while(|(kind, ..)| *kind != DATA);
    let settings: Vec<_> = frames.filter(|(kind, ..)| *kind == SETTINGS).map(|(_, flags, _)| flags).collect();
    assert_eq!(settings, [0, ACK]);
}

#[test]
fn a_timeout_or_a_stop_during_a_pause_is_announced() {
    for top in ["[timeouts]\nidle = \"2s\"", ""] {
        let origin = origin();
        let (gate, authority) = secured(&origin, top, "");
        let mut wire = raw_http2(&gate, &authority);
        ask(&mut wire, 1, 100);
        receive_exactly(&mut wire, 100);
        if top.is_empty() {
            gate.signal(Signal::TERM);
        }
        let (kind, _, payload) = next_frame(&mut wire);
        assert_eq!((kind, &payload[4..]), (GOAWAY, &[0; 4][..]));
    }
}

#[test]
#[ignore = "needs curl and Chromium"]
fn curl_and_chromium_keep_one_connection_through_pauses() {
    let origin = Origin::answering(|request| reply(200, &[("X-Word", request.target())], "text"));
    let (gate, authority) = secured(&origin, "", "");
    gate.folder.write("ca.pem", authority.pem());
    let url = format!("https://localhost:{}", gate.tls_addr().port());

    let mut curl = program("curl");
    curl.current_dir(gate.folder.root())
        .args(["-q", "-sS4", "--cacert", "ca.pem", "--http2", "--rate", "100/m"]);
    curl.args(["-w", " %header{x-word} %{num_connects},", &format!("{url}/{{a,b,a,b}}")]);
    assert_eq!(run_command(&mut curl, "").exits(0).stdout, "text /a 1,text /b 0,text /a 0,text /b 0,");

    let mut browser = Chromium::open(&format!("{url}/"));
    browser.wait_for("document.body?.innerText == 'text'");
    browser.eval("words = []");
    for (count, path) in ["/a", "/b", "/a", "/b"].into_iter().enumerate() {
        pause();
        browser.eval(&format!(
            "void fetch('{path}').then(async (it) => words.push(await it.text() + it.headers.get('x-word')))"
        ));
        browser.wait_for(&format!("words[{count}] == 'text{path}'"));
    }
    let reused = "performance.getEntriesByType('resource').filter((it) => it.initiatorType == 'fetch' && it.nextHopProtocol == 'h2' \
        && it.connectEnd == it.connectStart).length == 4";
    browser.wait_for(reused);
}
