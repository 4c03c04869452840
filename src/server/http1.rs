//! HTTP/1 connections, and how each of them ends.

use std::{
    cell::{Cell, RefCell},
    convert::Infallible,
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderValue, Request, Version, header::CONNECTION};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;

use super::{
    connection::{Connection, MAX_FIELDS, MAX_HEAD},
    exchange,
    reply::{Content, Disposition, InFlight},
    rewind::{Lent, Rewind},
    socket::ClientStream,
    state::Phase,
};
use crate::{
    proxy::{Transfer, Upload},
    sync::{Alarm, Throttle, clock},
};

/// hyper's buffers are nine tenths of a connection's memory. So between requests a connection is parked: it leaves
/// hyper, and waits as a bare socket. Only one whose requests follow each other closely keeps its buffers.
pub async fn serve<S: ClientStream>(connection: &Rc<Connection>, mut stream: Rewind<S>) {
    let (mut alarm, mut park_after) = (Alarm::default(), Duration::ZERO);
    loop {
        if connection.state.awaits_socket() {
            let tcp = &stream.stream.socket().tcp;
            let Some(Ok(())) = connection.with_timeouts(&mut alarm, |cx| tcp.poll_read_ready(cx)).await
            else {
                return;
            };
            park_after = match connection.state.timed_phase() {
                Some((Phase::Idle { served: 1.. }, since)) if clock::now() < since + BUSY_PAUSE => BUSY_PAUSE,
                _ => Duration::ZERO,
            };
        }
        match Box::pin(serve_requests(connection, stream, &mut alarm, park_after)).await {
            Some(parked) => stream = parked,
            None => return,
        }
    }
}

/// What the end of a connection depends on.
#[derive(Default)]
struct LastExchange {
    /// None if the request has no body.
    upload: RefCell<Option<Arc<Transfer>>>,
    /// An HTTP/1.0 response may end where the connection does, so only a reset can tell that it was cut short.
    is_http10: Cell<bool>,
    disposition: Cell<Disposition>,
}

impl LastExchange {
    fn request_has_body(&self) -> bool {
        self.upload.borrow().is_some()
    }

    fn is_request_whole(&self) -> bool {
        self.upload.borrow().as_ref().is_none_or(|upload| upload.has_arrived())
    }
}

/// Why hyper is no longer polled.
enum Exit {
    Finished(hyper::Result<()>),
    ClientLeft,
    Parked,
    TimedOut,
}

/// Serves requests until the connection ends, or returns it once it has been idle for `park_after`.
async fn serve_requests<S: ClientStream>(
    connection: &Rc<Connection>,
    mut stream: Rewind<S>,
    alarm: &mut Alarm,
    park_after: Duration,
) -> Option<Rewind<S>> {
    let (state, last) = (&connection.state, &LastExchange::default());
    let plain = &S::IS_PLAIN.then(|| Arc::clone(stream.stream.socket().tcp.shared()));
    let service = service_fn(|request: Request<Incoming>| {
        let mut request = Upload::wrap(request);
        if let Some(client) = plain {
            request.body_mut().splice_from(client);
        }
        last.upload.replace(request.body().transfer());
        last.is_http10.set(request.version() == Version::HTTP_10);
        exchange::respond(connection, request).map(move |(mut response, disposition)| {
            if matches!(disposition, Disposition::Close | Disposition::Linger) {
                response.headers_mut().insert(CONNECTION, const { HeaderValue::from_static("close") });
                state.note_last_response();
            }
            if let (Some(client), Content::Origin(download, _)) = (plain, &mut response.body_mut().content) {
                download.splice_to(client);
            }
            last.disposition.set(disposition);
            Ok::<_, Infallible>(response)
        })
    });
    let stream = RefCell::new(stream);
    let mut http = http1::Builder::new()
        // To notice a client that leaves, hyper would read into a new buffer, since the request still holds the last.
        .half_close(true)
        .header_read_timeout(None)
        .max_header_size(MAX_HEAD)
        .max_headers(MAX_FIELDS)
        // Names have no case, but some small devices know only this spelling.
        .title_case_headers(true)
        .serve_connection(TokioIo::new(Lent(&stream)), service);
    let mut watch_from = None;
    let exit = poll_fn(|cx| {
        if let Poll::Ready(result) = Pin::new(&mut http).poll(cx) {
            return Poll::Ready(Exit::Finished(result));
        }
        if state.is_serving() && last.is_request_whole() {
            let mut stream = stream.borrow_mut();
            let is_watched = stream.stream.socket().tcp.socket().is_registered()
                || alarm.has_passed(*watch_from.get_or_insert_with(|| clock::now() + UNWATCHED), cx);
            if is_watched && stream.poll_closed(cx).is_ready() {
                return Poll::Ready(Exit::ClientLeft);
            }
        }
        let (after, exit) = match state.awaits_socket() && matches!(state.phase(), Phase::Idle { .. }) {
            true if last.request_has_body() => (BODY_PAUSE, Exit::Parked),
            true => (park_after, Exit::Parked),
            false => (Duration::MAX, Exit::TimedOut),
        };
        if connection.has_timed_out(alarm, after, cx) { Poll::Ready(exit) } else { Poll::Pending }
    })
    .await;

    let read_buf = http.into_parts().read_buf;
    let mut stream = stream.into_inner();
    stream.put_back(read_buf);
    match (exit, last.disposition.take()) {
        (Exit::Parked, _) => {
            // Anything but a stray line break is the start of the next request.
            match stream.unread.trim_ascii().is_empty() {
                true => stream.unread = Bytes::new(),
                false => state.note_read(true),
            }
            return Some(stream);
        }
        (Exit::Finished(Ok(())), Disposition::Tunnel(origin)) => {
            let _busy = InFlight::begin(connection);
            stream.stream.socket().become_tunnel();
            Box::pin(origin.carry(stream.stream, stream.unread)).await;
        }
        // hyper also closes of its own accord, when the origin has answered without reading the whole body.
        (Exit::Finished(Ok(())), disposition)
            if matches!(disposition, Disposition::Linger)
                || last.request_has_body()
                || !stream.unread.is_empty() =>
        {
            Box::pin(stream.stream.into_socket().linger()).await;
        }
        (Exit::Finished(Err(error)), _) if error.is_parse() => {
            warn_of_malformed_request(connection, &error);
            Box::pin(stream.stream.into_socket().linger()).await;
        }
        (Exit::Finished(Err(_)) | Exit::ClientLeft, _) if last.is_http10.get() => {
            Box::pin(stream.stream.into_socket().abort()).await
        }
        _ => {}
    }
    None
}

fn warn_of_malformed_request(connection: &Connection, error: &hyper::Error) {
    static WARNINGS: Throttle = Throttle::per_second(1);
    if WARNINGS.admit() {
        let status = if error.is_parse_too_large() { 431 } else { 400 };
        tracing::warn!("answered {status} to a malformed request from {}: {error}", connection.peer.address);
    }
}

/// Watching for a client that leaves would register its socket, which a connection with one quick answer never needs.
const UNWATCHED: Duration = Duration::from_millis(20);
/// A connection whose last pause was shorter than this keeps its buffers through the next one.
const BUSY_PAUSE: Duration = Duration::from_millis(100);
/// A response may end before its request's body. hyper must first find that out and close, or the rest of the body
/// would be taken for a request.
const BODY_PAUSE: Duration = Duration::from_secs(1);
