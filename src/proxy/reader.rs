//! A response's body, with the connection that it comes over.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame};
use hyper::body::Incoming;

use super::{error::ProxyError, lease::Lease};
use crate::tcp::{SharedSocket, Splice};

pub type PolledFrame = Poll<Option<Result<Frame<Bytes>, ProxyError>>>;

/// Dropped at its end it frees the connection for reuse; dropped earlier it closes it.
pub struct Reader {
    // Declared first, so that nothing is spliced once the client has gone.
    splice: Option<Box<Splice>>,
    // Declared next, so that the lease sees the connection before hyper learns that the body is gone.
    pub lease: Lease,
    pub body: Incoming,
}

impl Reader {
    pub fn new(lease: Lease, body: Incoming) -> Self {
        Self { splice: None, lease, body }
    }

    pub fn splice_to(&mut self, client: &Arc<SharedSocket>) {
        let origin = self.lease.connection.as_ref().and_then(|connection| connection.plain.as_ref());
        self.splice =
            origin.and_then(|origin| Splice::new(origin, client, self.body.size_hint())).map(Box::new);
    }

    /// Waits for the client, if the next frame is to be spliced. Every earlier frame must have been handed on.
    pub fn poll_client_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.splice.as_mut().map_or(Poll::Ready(()), |splice| splice.poll_ready(cx))
    }

    pub fn poll_frame(&mut self, cx: &mut Context<'_>) -> PolledFrame {
        let Self { splice, lease, body } = self;
        if body.is_end_stream() {
            return Poll::Ready(None);
        }
        let frame = ready!(lease.poll_until(cx, |cx| Pin::new(&mut *body).poll_frame(cx)));
        let mut frame = frame.and_then(|frame| frame.transpose().map_err(|error| lease.blame(error)));
        if let (Some(splice), Ok(Some(frame))) = (splice, &mut frame) {
            splice.note_frame(frame);
        }
        Poll::Ready(frame.inspect_err(|error| lease.pool.log(lease.server, error)).transpose())
    }
}
