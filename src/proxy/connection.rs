//! One HTTP/1.1 connection to an origin, driven by the request that holds it.
//!
//! hyper's usual shape is a task for each connection, which costs every request four trips through the scheduler.
//! Here the client's own task polls the connection, so a request costs two wake-ups in all, and dropping the request
//! cancels it at the origin.

use std::{
    pin::Pin,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll, Waker},
    time::Duration,
};

use http::{Request, Response};
use hyper::{
    body::Incoming,
    client::conn::{
        TrySendError,
        http1::{Builder, Connection, Parts, SendRequest},
    },
};
use hyper_util::rt::TokioIo;
use tokio::{task::unconstrained, time::Instant};

use super::{
    error::ProxyError,
    site::Counted,
    stream::{OriginStream, StreamSignals, read_back},
    transfers::Transfer,
    tunnel::Tunnel,
    upload::Upload,
};
use crate::{
    config::UpstreamSettings,
    sync::{Alarm, WakeFlag, clock},
    tcp::SharedSocket,
};

/// Where a connection leads. It is reused only for the same destination.
#[derive(Clone, PartialEq, Eq)]
pub struct Destination {
    /// The server's place in the site's `upstream` list.
    pub server: usize,
    /// The name that a TLS origin proved, where it depends on the client's host.
    pub server_name: Option<Box<str>>,
}

pub struct OriginConnection {
    sender: SendRequest<Upload>,
    pub destination: Destination,
    /// How long it may rest between requests. Its first response tells.
    pub max_idle: Duration,
    /// How the current request's body is getting on, if it has one.
    pub upload: Option<Arc<Transfer>>,
    /// The socket, if bodies can be spliced to and from it.
    pub plain: Option<Arc<SharedSocket>>,
    signals: Arc<StreamSignals>,
    state: HyperState,
    woken: WakeFlag,
    alarm: Alarm,
    quiet_since: Option<Instant>,
    /// Declared last, so that the socket is closed before another may be opened.
    pub counted: Option<Counted>,
}

#[expect(clippy::large_enum_variant, reason = "a connection is boxed whole, and nearly always open")]
enum HyperState {
    Open(Connection<TokioIo<OriginStream>, Upload>),
    Ended(Option<Parts<TokioIo<OriginStream>>>),
}

impl OriginConnection {
    pub async fn over(
        stream: OriginStream,
        destination: Destination,
        counted: Option<Counted>,
    ) -> Result<Box<Self>, ProxyError> {
        let (plain, signals) = (stream.transport.plain(), Arc::clone(&stream.signals));
        let (sender, connection) = Builder::new()
            .max_headers(MAX_RESPONSE_HEADERS)
            .max_buf_size(MAX_BUFFER)
            // Some small servers know a header only by its usual spelling.
            .title_case_headers(true)
            // Browsers accept all three, so the site worked with them before.
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(ProxyError::OriginBroke)?;
        Ok(Box::new(Self {
            sender,
            destination,
            max_idle: Duration::ZERO,
            upload: None,
            plain,
            signals,
            state: HyperState::Open(connection),
            woken: WakeFlag::raised(),
            alarm: Alarm::default(),
            quiet_since: None,
            counted,
        }))
    }

    /// The answer comes only through [`Self::poll_until`].
    pub fn send(
        &mut self,
        mut request: Request<Upload>,
        may_batch: bool,
    ) -> impl Future<Output = Result<Response<Incoming>, TrySendError<Request<Upload>>>> + use<> {
        self.upload = request.body().transfer();
        request.body_mut().splice_to(self.plain.as_ref());
        self.signals.may_batch.store(may_batch, Ordering::Relaxed);
        self.signals.head_is_next.store(true, Ordering::Relaxed);
        // It is polled with no waker, so nothing would poll it again if the task's budget put it off.
        unconstrained(self.sender.try_send_request(request))
    }

    /// Drives the connection until `output`, which only the connection can advance, is ready or someone stalls.
    pub fn poll_until<T>(
        &mut self,
        cx: &mut Context<'_>,
        settings: &UpstreamSettings,
        mut output: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<Result<T, ProxyError>> {
        loop {
            if self.catch_up() && !self.alarm.has_rung() {
                self.quiet_since = None;
            }
            if let Poll::Ready(output) = output(&mut Context::from_waker(Waker::noop())) {
                self.quiet_since = None;
                return Poll::Ready(Ok(output));
            }
            let (patience, error) = match self.upload.as_ref().is_some_and(|upload| upload.awaits_client()) {
                true => (settings.upload_timeout, ProxyError::ClientStalled),
                false => (settings.response_timeout, ProxyError::OriginStalled),
            };
            let deadline = *self.quiet_since.get_or_insert_with(clock::now) + patience;
            if self.alarm.has_passed(deadline, &mut self.woken.context()) {
                return Poll::Ready(Err(error));
            }
            if self.woken.wait(cx) {
                return Poll::Pending;
            }
        }
    }

    /// Whether the connection is between requests. If it has been closed since, hyper hands the next one back unsent.
    pub fn is_ready(&mut self) -> bool {
        self.sender.is_ready() || (self.catch_up() && self.sender.is_ready())
    }

    /// Asks the kernel whether the origin has closed this idle connection, of which the runtime may not have heard yet.
    pub fn is_still_open(&mut self) -> bool {
        self.signals.peek_next.store(true, Ordering::Relaxed);
        self.woken.raise();
        self.catch_up();
        self.signals.peek_next.store(false, Ordering::Relaxed);
        matches!(self.state, HyperState::Open(_)) && self.sender.is_ready()
    }

    /// The socket, once hyper has let go of it after a 101.
    pub fn into_tunnel(self) -> Option<Tunnel> {
        let parts = self.into_parts()?;
        Some(Tunnel { transport: parts.io.into_inner().transport, unread: parts.read_buf })
    }

    /// The request, if it had no body and got no byte of an answer.
    pub fn into_unanswered(self) -> Option<Request<()>> {
        let was_written = !self.signals.head_is_next.load(Ordering::Relaxed);
        (was_written && self.upload.is_none())
            .then(|| read_back(&self.into_parts()?.io.inner().unanswered))?
    }

    fn into_parts(mut self) -> Option<Parts<TokioIo<OriginStream>>> {
        self.catch_up();
        match self.state {
            HyperState::Open(connection) => Some(connection.into_parts()),
            HyperState::Ended(parts) => parts,
        }
    }

    /// Polls the connection if anything has happened to it, and tells whether that was so.
    fn catch_up(&mut self) -> bool {
        if !self.woken.take() {
            return false;
        }
        // hyper hands any error to the response or to its body.
        if let HyperState::Open(connection) = &mut self.state
            && Pin::new(connection).poll(&mut self.woken.context()).is_ready()
            && let HyperState::Open(connection) = std::mem::replace(&mut self.state, HyperState::Ended(None))
        {
            self.state = HyperState::Ended(Some(connection.into_parts()));
        }
        true
    }
}

/// hyper's default of 100 is too few for sites that set many cookies.
pub const MAX_RESPONSE_HEADERS: usize = 600;
/// The most that one read from an origin gives. It just fits two of the kernel's largest segments, and downloads cost a few
/// percent more with 128 or 255 KiB.
pub const MAX_BUFFER: usize = 127 << 10;

#[cfg(test)]
mod tests {
    use std::{future::poll_fn, pin::pin};

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::UnixStream,
        task::coop,
    };

    use super::*;

    /// The streams of an HTTP/2 connection share one task, and with it tokio's budget of 128 operations.
    #[tokio::test(start_paused = true)]
    async fn an_answer_arrives_however_little_of_the_tasks_budget_is_left() {
        let long = Duration::from_secs(300);
        let settings = UpstreamSettings {
            urls: Vec::new(),
            ca: None,
            error_page: None,
            connections: 1,
            queue_timeout: long,
            connect_timeout: long,
            response_timeout: long,
            upload_timeout: long,
        };
        for spent in 0..128 {
            let (ours, mut origin) = UnixStream::pair().unwrap();
            let (stream, destination) =
                (OriginStream::new(Box::new(ours)), Destination { server: 0, server_name: None });
            let mut connection = OriginConnection::over(stream, destination, None).await.unwrap();
            let mut response = pin!(connection.send(Request::new(Upload::default()), false));
            let _origin = tokio::spawn(async move {
                origin.read_u8().await.unwrap();
                origin.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart").await.unwrap();
                origin
            });
            let mut has_spent = false;
            let answer = poll_fn(|cx| {
                // The first poll sends the request, and the second finds the answer.
                for _ in 0..if std::mem::replace(&mut has_spent, true) { spent } else { 0 } {
                    let _ = coop::poll_proceed(cx).map(|proceeding| proceeding.made_progress());
                }
                connection.poll_until(cx, &settings, |cx| response.as_mut().poll(cx))
            });
            let start = Instant::now();
            assert!(answer.await.unwrap().is_ok());
            assert!(start.elapsed() < long / 2, "with {spent} spent");
        }
    }
}
