//! A client's request body, which may be read ahead, and may be dropped unread.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Version};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::{runtime::Handle, time::timeout};

use super::{
    buffer::{BodyBuffer, is_small},
    error::ProxyError,
    transfers::{Holding, Transfer},
};
use crate::tcp::{SharedSocket, Splice};

/// A request's body, or the lack of one.
#[derive(Default)]
pub struct Upload(Option<Box<Sending>>);

struct Sending {
    buffer: BodyBuffer,
    /// None once all of it has arrived.
    rest: Option<Incoming>,
    /// What is left of a body whose length is known.
    remaining: Option<u64>,
    transfer: Arc<Transfer>,
    holding: Option<Holding>,
    version: Version,
    /// The client's socket, if the body can be spliced from it.
    plain: Option<Arc<SharedSocket>>,
    splice: Option<Splice>,
}

impl Upload {
    pub fn wrap(request: Request<Incoming>) -> Request<Self> {
        let version = request.version();
        request.map(|body| Self::new(body, version))
    }

    fn new(body: Incoming, version: Version) -> Self {
        Self((!body.is_end_stream()).then(|| {
            let (buffer, remaining, transfer) =
                (BodyBuffer::default(), body.size_hint().exact(), Transfer::new());
            Box::new(Sending {
                buffer,
                rest: Some(body),
                remaining,
                transfer,
                holding: None,
                version,
                plain: None,
                splice: None,
            })
        }))
    }

    /// Tells it that it comes over HTTP/1 from this plain socket.
    pub fn splice_from(&mut self, client: &Arc<SharedSocket>) {
        if let Some(sending) = &mut self.0 {
            sending.plain = Some(Arc::clone(client));
        }
    }

    /// Tells it where it is going, and the socket if that is a plain one.
    pub(super) fn splice_to(&mut self, origin: Option<&Arc<SharedSocket>>) {
        if let Some(sending) = &mut self.0 {
            let splice = |rest: &Incoming| Splice::new(sending.plain.as_ref()?, origin?, rest.size_hint());
            sending.splice = sending.rest.as_ref().and_then(splice);
        }
    }

    pub fn has_body(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the client has yet to send some of it.
    pub(super) fn is_streaming(&self) -> bool {
        self.0.as_ref().is_some_and(|sending| sending.rest.is_some())
    }

    pub(super) fn is_small(&self) -> bool {
        self.size_hint().exact().is_some_and(is_small)
    }

    /// Tells a stall or an error of the client's from one of the origin's, once hyper owns the body.
    pub fn transfer(&self) -> Option<Arc<Transfer>> {
        self.0.as_ref().map(|sending| Arc::clone(&sending.transfer))
    }

    /// Counts what is still to come against the client's network.
    pub(super) fn hold(&mut self, hold: impl FnOnce(&Arc<Transfer>) -> Holding) {
        if let Some(sending) = self.0.as_mut().filter(|sending| sending.rest.is_some()) {
            sending.holding.get_or_insert_with(|| hold(&sending.transfer));
        }
    }

    /// Buffers the body until it is whole or there is no more room. With `unless_fast`, it stops sooner if the body
    /// comes so fast that the origin would not have to wait for it.
    pub(super) async fn read_ahead(
        &mut self,
        patience: Duration,
        unless_fast: bool,
    ) -> Result<(), ProxyError> {
        let Some(sending) = &mut self.0 else { return Ok(()) };
        while let Some(rest) = &mut sending.rest
            && sending.buffer.has_room()
            && !(unless_fast && sending.buffer.len() >= FAST_START && sending.transfer.rate() >= FAST)
        {
            let frame = timeout(patience, rest.frame()).await.map_err(|_| ProxyError::ClientStalled)?;
            let frame = frame.transpose().map_err(|_| ProxyError::ClientBroke)?;
            sending.note(frame.as_ref());
            frame.into_iter().for_each(|frame| sending.buffer.push(frame));
        }
        Ok(())
    }
}

impl Sending {
    /// Notes a frame from the client, or the end.
    fn note(&mut self, frame: Option<&Frame<Bytes>>) {
        self.transfer.note(frame.and_then(Frame::data_ref).map_or(0, Bytes::len), false);
        if frame.is_none() || self.rest.as_ref().is_some_and(Body::is_end_stream) {
            (self.rest, self.holding, self.splice) = (None, None, None);
            self.transfer.note_arrived();
        }
    }

    fn poll_client(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Frame<Bytes>>, ProxyError>> {
        let Some(rest) = &mut self.rest else { return Poll::Ready(Ok(None)) };
        self.transfer.wake_on_eviction(cx.waker());
        if self.transfer.is_evicted() {
            return Poll::Ready(Err(ProxyError::Evicted));
        }
        if let Some(splice) = &mut self.splice {
            ready!(splice.poll_ready(cx));
        }
        match Pin::new(rest).poll_frame(cx).map(Option::transpose) {
            Poll::Pending => {
                self.transfer.note(0, true);
                Poll::Pending
            }
            Poll::Ready(Ok(mut frame)) => {
                if let (Some(splice), Some(frame)) = (&mut self.splice, &mut frame) {
                    splice.note_frame(frame);
                }
                self.note(frame.as_ref());
                Poll::Ready(Ok(frame))
            }
            Poll::Ready(Err(_)) => {
                self.transfer.note_broken();
                Poll::Ready(Err(ProxyError::ClientBroke))
            }
        }
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = ProxyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, ProxyError>>> {
        let Some(sending) = &mut self.0 else { return Poll::Ready(None) };
        let frame = sending
            .buffer
            .pop()
            .map_or_else(|| sending.poll_client(cx), |frame| Poll::Ready(Ok(Some(frame))));
        if let (Some(remaining), Poll::Ready(Ok(Some(frame)))) = (&mut sending.remaining, &frame) {
            *remaining = remaining.saturating_sub(frame.data_ref().map_or(0, |data| data.len() as u64));
        }
        frame.map(Result::transpose)
    }

    /// A chunked body does not end before it is polled, so that it keeps its framing even if it is empty.
    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|sending| {
            sending.remaining == Some(0) && sending.rest.is_none() && sending.buffer.is_empty()
        })
    }

    fn size_hint(&self) -> SizeHint {
        let remaining = self.0.as_ref().map_or(Some(0), |sending| sending.remaining);
        remaining.map_or_else(SizeHint::default, SizeHint::with_exact)
    }
}

/// Dropping an HTTP/2 body resets its stream right behind the response, and curl 7 then reports a framing error in
/// place of the 403 or 413. So the rest is read and discarded for a while, as an HTTP/1 connection lingers.
impl Drop for Sending {
    fn drop(&mut self) {
        if self.version == Version::HTTP_2
            && let Some(mut rest) = self.rest.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(timeout(LINGER, async move { while let Some(Ok(_)) = rest.frame().await {} }));
        }
    }
}

const LINGER: Duration = Duration::from_secs(30);
/// A body that has brought this many bytes, at `FAST` bytes a second, is passed on as it comes.
const FAST_START: usize = 64 << 10;
const FAST: f64 = 4e6;
