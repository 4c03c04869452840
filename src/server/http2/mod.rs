//! HTTP/2 connections. hyper puts no limit on their time or on their memory in total, so both are kept here.

mod body;
mod budget;
mod cork;
mod service;
mod session;
mod streams;
mod transcript;

use std::{future::poll_fn, pin::Pin, rc::Rc, task::Poll, time::Duration};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::TokioIo;
pub use session::Budgets;
use tokio::time::Instant;

use self::{
    cork::Corked,
    session::Session,
    streams::{Spawner, Streams},
    transcript::Transcribed,
};
use super::{
    connection::{Connection, MAX_HEAD, SHUTDOWN_GRACE},
    socket::ClientStream,
    state::Phase,
};
use crate::sync::{Alarm, Throttle, WakeFlag, clock};

/// A connection that has done little is parked while it is idle: it leaves h2, and keeps only its [`transcript`].
pub async fn serve(connection: &Rc<Connection>, stream: impl ClientStream, budgets: &Budgets) {
    let (session, stream) = (Rc::new(Session::new(connection, budgets)), Corked::new(stream));
    let (mut alarm, mut was_parked) = (Alarm::default(), false);
    while let Exit::Parked =
        Box::pin(serve_streams(connection, &session, &stream, &mut alarm, was_parked)).await
    {
        was_parked = true;
        // Closing takes h2 too, for its GOAWAY.
        poll_fn(|cx| {
            let is_over = connection.server.shutdown.has_begun()
                || idle_deadline(connection, false).is_some_and(|deadline| alarm.has_passed(deadline, cx));
            if is_over { Poll::Ready(()) } else { stream.poll_read_ready(cx).map(drop) }
        })
        .await;
    }
}

enum Exit {
    Ended,
    Parked,
}

async fn serve_streams(
    connection: &Rc<Connection>,
    session: &Rc<Session>,
    stream: &Corked<impl ClientStream>,
    alarm: &mut Alarm,
    was_parked: bool,
) -> Exit {
    let (streams, transcript) = (Streams::new(session), &session.transcript);
    let service = service_fn(|request| service::respond(connection, session, request));
    let mut http = http2::Builder::new(Spawner(Rc::downgrade(&streams)))
        .max_header_list_size(MAX_HEAD as u32)
        .max_send_buf_size(MAX_SEND_BUFFER)
        .max_concurrent_streams(session.max_streams)
        .initial_connection_window_size(session.window)
        .initial_stream_window_size(session.window)
        .serve_connection(TokioIo::new(Transcribed { stream: stream.clone(), transcript }), service);
    // Most wake-ups are for a stream, and h2 is costly to poll for nothing.
    let (woken, mut has_output) = (WakeFlag::raised(), false);
    let settle = || {
        while woken.take() {
            if Pin::new(&mut http).poll(&mut woken.context()).is_ready() {
                return false;
            }
            streams.poll(&mut woken.context());
        }
        woken.raise();
        true
    };
    if was_parked && !transcript.replay(settle) {
        static WARNINGS: Throttle = Throttle::per_second(1);
        if WARNINGS.admit() {
            tracing::warn!(
                "closed an idle HTTP/2 connection from {}: it could not be resumed",
                connection.peer.address
            );
        }
        return Exit::Ended;
    }
    let (mut has_sent_goaway, mut quiet_since) = (false, None);
    poll_fn(|cx| {
        woken.stop_waiting();
        loop {
            streams.poll(cx);
            if woken.take() {
                let open = streams.len();
                if Pin::new(&mut http).poll(&mut woken.context()).is_ready() {
                    return Poll::Ready(Exit::Ended);
                }
                (has_output, quiet_since) = (true, None);
                // What new streams can answer at once goes into the same write.
                if streams.len() > open {
                    continue;
                }
            }
            if std::mem::take(&mut has_output)
                && let Poll::Ready(Err(_)) = stream.poll_release(&mut woken.context())
            {
                return Poll::Ready(Exit::Ended);
            }
            let deadline = idle_deadline(connection, has_sent_goaway);
            let has_timed_out = deadline.is_some_and(|deadline| alarm.has_passed(deadline, cx));
            match has_sent_goaway {
                true if has_timed_out => return Poll::Ready(Exit::Ended),
                false if has_timed_out || connection.server.shutdown.has_begun() => {
                    Pin::new(&mut http).graceful_shutdown();
                    woken.raise();
                    connection.state.restart_phase();
                    has_sent_goaway = true;
                }
                _ if !woken.wait(cx) => {}
                _ => {
                    let is_parked = transcript.is_kept()
                        && !has_sent_goaway
                        && streams.len() == 0
                        && !session.has_unsent_bytes()
                        && connection.state.awaits_socket()
                        && alarm.has_passed(*quiet_since.get_or_insert_with(clock::now) + PARK_AFTER, cx);
                    return if is_parked { Poll::Ready(Exit::Parked) } else { Poll::Pending };
                }
            }
        }
    })
    .await
}

/// When the connection has been idle for too long, unless it is busy.
fn idle_deadline(connection: &Connection, has_sent_goaway: bool) -> Option<Instant> {
    // Pings and settings are not requests, and keep no connection open.
    let (Phase::Idle { served } | Phase::Reading { served }) = connection.state.phase() else {
        connection.state.restart_phase();
        return None;
    };
    let timeout = match served {
        0 if has_sent_goaway => SHUTDOWN_GRACE,
        0 => connection.first_byte_timeout(),
        _ if connection.server.shutdown.has_begun() => connection.idle_timeout.min(LAST_FRAMES),
        _ => connection.idle_timeout,
    };
    Some(connection.state.since(Phase::Idle { served }) + timeout)
}

/// Most browsers have asked for a page's assets by then.
const PARK_AFTER: Duration = Duration::from_millis(250);
const MAX_SEND_BUFFER: usize = 256 << 10;
/// At shutdown, how long a client that does not answer GOAWAY may take over the frames that are queued for it.
const LAST_FRAMES: Duration = Duration::from_secs(5);
