//! A response's body on its way through. It lets go of the origin as soon as it has been read.

use std::{
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use super::{
    error::ProxyError,
    reader::{PolledFrame, Reader},
    spool::Spool,
    tunnel::Tunnel,
};
use crate::{queue::ClientNetwork, sync::lock, tcp::SharedSocket};

/// Dropped before its end, it closes the connection to the origin.
pub struct Download {
    source: BodySource,
    /// What is left of a body whose length is known.
    remaining: Option<u64>,
    port: Option<u16>,
}

enum BodySource {
    /// It came with the head, as most do.
    Whole(Bytes),
    /// A tunnel, an event stream or a fetch of our own, of which nothing is read ahead.
    Direct(Box<Reader>),
    Spooled(Arc<Mutex<Spool>>),
}

impl Download {
    pub(super) fn direct(reader: Reader) -> Self {
        let (remaining, port) = (reader.body.size_hint().exact(), reader.lease.url().port());
        Self { source: BodySource::Direct(Box::new(reader)), remaining, port }
    }

    /// For a client, which may be slow to take it.
    pub(super) fn buffered(mut reader: Reader, network: ClientNetwork) -> Self {
        let (remaining, port) = (reader.body.size_hint().exact(), reader.lease.url().port());
        let read = |reader: &mut Reader| reader.poll_frame(&mut Context::from_waker(Waker::noop()));
        let first = read(&mut reader);
        // A read that cannot be the last would only make hyper find a second buffer while we hold the first.
        let may_be_whole = matches!(first, Poll::Ready(Some(Ok(_)))) && reader.body.size_hint().lower() == 0;
        let second = if may_be_whole { read(&mut reader) } else { Poll::Pending };
        let source = match (first, second) {
            (Poll::Ready(None), _) => BodySource::Whole(Bytes::new()),
            (Poll::Ready(Some(Ok(frame))), Poll::Ready(None)) if frame.is_data() => {
                BodySource::Whole(frame.into_data().unwrap_or_default())
            }
            (first, second) => BodySource::Spooled(Spool::start(reader, [first, second], network)),
        };
        Self { source, remaining, port }
    }

    /// Tells it that it goes over HTTP/1 to this plain socket.
    pub fn splice_to(&mut self, client: &Arc<SharedSocket>) {
        if let BodySource::Spooled(spool) = &self.source {
            lock(spool).splice_to(client);
        }
    }

    /// The origin's socket, after a 101.
    pub fn into_tunnel(self) -> Option<Tunnel> {
        let BodySource::Direct(mut reader) = self.source else { return None };
        reader.lease.connection.take()?.into_tunnel()
    }

    /// The port of the server that answered.
    pub fn upstream_port(&self) -> Option<u16> {
        self.port
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = ProxyError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> PolledFrame {
        let frame = match &mut self.source {
            BodySource::Whole(data) => {
                Poll::Ready((!data.is_empty()).then(|| Ok(Frame::data(std::mem::take(data)))))
            }
            BodySource::Direct(reader) => reader.poll_frame(cx),
            BodySource::Spooled(spool) => lock(spool).poll_frame(cx),
        };
        if let (Some(remaining), Poll::Ready(Some(Ok(frame)))) = (&mut self.remaining, &frame) {
            *remaining -= frame.data_ref().map_or(0, |data| data.len() as u64);
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.remaining == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining.map_or_else(SizeHint::default, SizeHint::with_exact)
    }
}
