//! Passes a long body between two plain sockets inside the kernel, while hyper still frames it at both ends.
//!
//! For bytes that went that way, the source gives hyper as many zeros, and the destination discards as many of the bytes
//! that hyper writes. So lengths, timeouts, logs and keep-alive work as for any other body.
//!
//! No byte may overtake another. A read may therefore splice only under a permit, which is given when the destination has
//! sent all earlier frames, and ends with the next frame. That suffices because hyper reads more of a body only when it
//! holds none of it.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use http_body::SizeHint;

use super::shared::{Permit, SharedSocket};

/// The splicing of one body, whose length is known and whose bytes both sockets carry unchanged.
pub struct Splice {
    from: Arc<SharedSocket>,
    to: Arc<SharedSocket>,
    /// The bytes that have yet to come out of the source's body.
    remaining: u64,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    /// The body trickles in, and small reads are cheaper to copy.
    Copying,
    Due,
    Flushing,
    Permitted,
}

impl Splice {
    /// None if the body's length is unknown, or so few bytes remain that copying them is cheaper.
    pub fn new(from: &Arc<SharedSocket>, to: &Arc<SharedSocket>, remaining: SizeHint) -> Option<Self> {
        let remaining = remaining.exact().filter(|&remaining| remaining >= MIN_LENGTH)?;
        Some(Self { from: Arc::clone(from), to: Arc::clone(to), remaining, stage: Stage::Due })
    }

    /// Waits for the destination. Call it before each poll of the source's body, with every earlier frame handed on.
    pub fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.stage == Stage::Due && self.remaining >= MIN_LENGTH && self.from.ledger().unframed == 0 {
            self.to.ledger().awaits_flush = Some(cx.waker().clone());
            self.stage = Stage::Flushing;
            // If hyper has just flushed, it does so again only in its next poll.
            cx.waker().wake_by_ref();
        }
        if self.stage == Stage::Flushing {
            if self.to.ledger().awaits_flush.is_some() {
                return Poll::Pending;
            }
            // After an error, hyper's next write meets it too.
            let Ok(room) = ready!(self.to.writer.poll_room(cx)) else { return Poll::Ready(()) };
            // The last byte goes through hyper, so that the receiver cannot be done before hyper is.
            let most = (self.remaining - 1).min(room.min(MAX_STEP) as u64) as usize;
            self.from.ledger().permit = Some(Permit { to: Arc::clone(&self.to), most });
            self.stage = Stage::Permitted;
        }
        Poll::Ready(())
    }

    /// Call it for each frame that the source's body gives.
    pub fn note_frame(&mut self, length: usize) {
        let mut source = self.from.ledger();
        source.permit = None;
        source.unframed = source.unframed.saturating_sub(length);
        self.remaining -= length as u64;
        self.stage = if length < MIN_STEP { Stage::Copying } else { Stage::Due };
    }
}

impl Drop for Splice {
    fn drop(&mut self) {
        let mut source = self.from.ledger();
        (source.permit, source.unframed) = (None, 0);
    }
}

const MIN_LENGTH: u64 = 64 << 10;
const MIN_STEP: usize = 16 << 10;
/// This bounds what we hold for a destination that accepts less than it had room for.
const MAX_STEP: usize = 1 << 20;
