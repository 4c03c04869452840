//! A response's body that counts what h2 has not yet sent.

use std::{
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use http_body::{Body, Frame, SizeHint};

use super::{
    session::{Party, RequestCharge, ResponseCharge, Session},
    transcript::{MAX_SENT, RequestNumber},
};
use crate::{proxy::ProxyError, server::reply::Reply};

pub enum ChargedBody {
    Reply(Reply, RequestCharge, RequestNumber),
    /// A body that is no request's: nothing for a refusal, or a stand-in during a replay.
    Plain(Option<Chunk>),
}

impl ChargedBody {
    pub fn stand_in(session: &Rc<Session>, request: RequestNumber, length: usize) -> Self {
        static ZEROS: [u8; MAX_SENT] = [0; MAX_SENT];
        Self::Plain((length > 0).then(|| Chunk::new(session, request, Bytes::from_static(&ZEROS[..length]))))
    }
}

impl Body for ChargedBody {
    type Data = Chunk;
    type Error = ProxyError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, ProxyError>>> {
        let (reply, session, request) = match self.get_mut() {
            Self::Reply(reply, RequestCharge { session, .. }, request) => (reply, session, *request),
            Self::Plain(chunk) => return Poll::Ready(chunk.take().map(Frame::data).map(Ok)),
        };
        session.awaits.set(Party::Client);
        ready!(session.poll_room_to_send(cx));
        let frame = Pin::new(reply).poll_frame(cx);
        if frame.is_pending() {
            session.awaits.set(Party::Origin);
        }
        frame.map_ok(|frame| frame.map_data(|bytes| Chunk::new(session, request, bytes)))
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Reply(reply, ..) => reply.is_end_stream(),
            Self::Plain(chunk) => chunk.is_none(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Reply(reply, ..) => reply.size_hint(),
            // Without a length, a stand-in has no header that HPACK could remember.
            Self::Plain(_) => SizeHint::default(),
        }
    }
}

/// h2 drops this once it has sent the last byte, which may be long after the stream's future has ended.
pub struct Chunk {
    bytes: Bytes,
    charge: ResponseCharge,
    request: RequestNumber,
}

impl Chunk {
    fn new(session: &Rc<Session>, request: RequestNumber, bytes: Bytes) -> Self {
        Self { charge: session.charge_response(bytes.len()), bytes, request }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.charge.session.transcript.note_sent(self.request, self.charge.bytes - self.bytes.len());
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }
}
