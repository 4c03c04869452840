//! Passes a long body between two plain sockets inside the kernel, while hyper still frames it at both ends.
//!
//! For bytes that went that way, the source gives hyper as many zeros, and the destination discards as many of the bytes
//! that hyper writes. So lengths, timeouts, logs and keep-alive work as for any other body.
//!
//! No byte may overtake another. A read may therefore splice only under a permit, which is given when the destination has
//! sent all earlier frames, and ends with the next frame of real bytes. That suffices because hyper reads more of a body
//! only when it holds none of it.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

use super::shared::{MAX_ZEROS, Permit, SharedSocket};

/// The splicing of one body, whose length is known and whose bytes both sockets carry unchanged.
pub struct Splice {
    from: Arc<SharedSocket>,
    to: Arc<SharedSocket>,
    /// The bytes that have yet to come out of the source's body.
    remaining: u64,
    /// Whether the destination has been asked to flush since the last frame.
    is_flush_asked: bool,
}

impl Splice {
    /// None if the body's length is unknown, or so few bytes remain that copying them is cheaper.
    pub fn new(from: &Arc<SharedSocket>, to: &Arc<SharedSocket>, remaining: SizeHint) -> Option<Self> {
        let remaining = remaining.exact().filter(|&remaining| remaining >= MIN_BODY)?;
        Some(Self { from: Arc::clone(from), to: Arc::clone(to), remaining, is_flush_asked: false })
    }

    /// Waits for the destination. Call it before each poll of the source's body, with every earlier frame handed on.
    pub fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut source = self.from.ledger();
        if source.permit.is_some() || source.unframed > 0 || source.to_copy > 0 || self.remaining < MIN_REST {
            return Poll::Ready(());
        }
        if !std::mem::replace(&mut self.is_flush_asked, true) {
            self.to.ledger().awaits_flush = Some(cx.waker().clone());
            // If hyper has just flushed, it does so again only in its next poll.
            cx.waker().wake_by_ref();
        }
        if self.to.ledger().awaits_flush.is_some() {
            return Poll::Pending;
        }
        // After an error, hyper's next write meets it too.
        if let Ok(room) = ready!(self.to.writer.poll_room(cx)) {
            let most = self.remaining.min(room as u64) as usize;
            source.permit = Some(Permit { to: Arc::clone(&self.to), most });
        }
        Poll::Ready(())
    }

    /// Call it for each frame that the source's body gives.
    pub fn note_frame(&mut self, frame: &mut Frame<Bytes>) {
        static ZEROS: [u8; MAX_ZEROS] = [0; MAX_ZEROS];
        let Some(data) = frame.data_mut() else { return };
        let mut source = self.from.ledger();
        if source.unframed == 0 {
            (source.permit, source.to_copy) = (None, source.to_copy.saturating_sub(data.len()));
        } else {
            source.unframed -= data.len();
            // This frees hyper's buffer for the next zeros, while it is still in the processor's cache.
            *data = Bytes::from_static(&ZEROS[..data.len()]);
        }
        self.remaining -= data.len() as u64;
        self.is_flush_asked = false;
    }
}

impl Drop for Splice {
    fn drop(&mut self) {
        let mut source = self.from.ledger();
        (source.permit, source.unframed, source.to_copy) = (None, 0, 0);
    }
}

const MIN_BODY: u64 = 128 << 10;
const MIN_REST: u64 = 64 << 10;
