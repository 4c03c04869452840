//! A socket as hyper, the outbox and a [splice](super::splice) share it.

use std::{
    io::{self, IoSlice},
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    task::{Context, Poll, Waker, ready},
};

use bytes::{BufMut, buf::Limit};
use tokio::io::ReadBuf;

use super::{
    pipe::{self, Passed},
    socket::LazySocket,
    writer::Writer,
};
use crate::sync::lock;

pub struct SharedSocket {
    pub writer: Writer,
    /// Most sockets never splice.
    ledger: OnceLock<Box<Mutex<Ledger>>>,
}

/// A socket's part in splicing, as the source of one body and the destination of another.
#[derive(Default)]
pub(super) struct Ledger {
    pub permit: Option<Permit>,
    /// How many bytes to read the ordinary way before the next permit.
    pub to_copy: usize,
    /// Zeros that hyper has yet to read.
    unread: usize,
    /// Zeros that have yet to come out of hyper's body.
    pub unframed: usize,
    /// Zeros make hyper's buffer grow, so ordinary reads start small again, or they would copy much of the next body.
    read_limit: Option<usize>,
    /// Zeros that hyper has yet to write.
    unwritten: usize,
    /// A read that waits until those are written.
    awaits_writes: Option<Waker>,
    pub awaits_flush: Option<Waker>,
}

/// The next reads may splice up to `most` bytes in all.
pub(super) struct Permit {
    pub to: Arc<SharedSocket>,
    pub most: usize,
}

impl SharedSocket {
    pub(super) fn new(socket: LazySocket) -> Self {
        Self { writer: Writer::new(socket), ledger: OnceLock::new() }
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(self.ledger.get_or_init(Box::default))
    }

    pub(super) fn poll_read(&self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match self.ledger.get() {
            None => self.writer.socket.poll_read(cx, buf),
            Some(ledger) => lock(ledger).poll_read(&self.writer, cx, buf),
        }
    }

    /// If `bufs` begin with zeros that stand for spliced bytes, discards those and returns their number.
    pub(super) fn discard_spliced(&self, bufs: &[IoSlice<'_>]) -> Option<usize> {
        let mut ledger = lock(self.ledger.get()?);
        let discarded = ledger.unwritten.min(bufs.iter().map(|buf| buf.len()).sum());
        ledger.unwritten -= discarded;
        if ledger.unwritten == 0 {
            wake(&mut ledger.awaits_writes);
        }
        (discarded > 0).then_some(discarded)
    }

    /// hyper flushes its socket only when it has written all that it holds.
    pub(super) fn note_flush(&self) {
        if let Some(ledger) = self.ledger.get() {
            wake(&mut lock(ledger).awaits_flush);
        }
    }
}

impl Ledger {
    #[cold]
    fn poll_read(
        &mut self,
        own: &Writer,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unread == 0 && self.permit.is_some() {
            ready!(own.socket.register()?.poll_read_ready(cx))?;
            self.splice(&own.socket)?;
        }
        if self.unread > 0 {
            let length = self.unread.min(buf.remaining()).min(MAX_ZEROS);
            buf.initialize_unfilled_to(length);
            buf.advance(length);
            self.unread -= length;
            return Poll::Ready(Ok(()));
        }
        // The other end may have the whole body by now. hyper would take its answer for an early one, and close.
        if self.unwritten > 0 && !own.is_stuck() {
            self.awaits_writes = Some(cx.waker().clone());
            return Poll::Pending;
        }
        let mut limited = buf.limit(self.read_limit.unwrap_or(usize::MAX));
        ready!(own.socket.poll_read(cx, &mut limited))?;
        if Limit::limit(&limited) == 0 {
            self.read_limit = self.read_limit.map(|limit| 2 * limit);
        }
        self.permit = None;
        Poll::Ready(Ok(()))
    }

    /// Splices what has arrived, as far as the permit goes.
    fn splice(&mut self, from: &LazySocket) -> io::Result<()> {
        let Some(Permit { to, most }) = self.permit.take() else { return Ok(()) };
        let Passed { length, unsent } =
            from.with_fd(|from| to.writer.socket.with_fd(|to| pipe::pass(from, to, most)))?;
        to.ledger().unwritten += length;
        to.writer.send_later(&unsent);
        self.unread += length;
        self.unframed += length;
        if length > 0 {
            self.read_limit = Some(FIRST_READ);
        }
        if !unsent.is_empty() {
            // With `tcp_notsent_lowat` set, most splices would end so, and cost more than copying does.
            self.to_copy = 8 << 20;
        } else if (1..TRICKLE.min(most)).contains(&length) {
            // Small pieces are cheaper to copy, and each would keep a whole page alive.
            self.to_copy = 64 << 10;
        } else if length < most {
            self.permit = Some(Permit { to, most: most - length });
        }
        Ok(())
    }
}

fn wake(waker: &mut Option<Waker>) {
    if let Some(waker) = waker.take() {
        waker.wake();
    }
}

/// The most zeros that one read gives.
pub(super) const MAX_ZEROS: usize = 120 << 10;
const FIRST_READ: usize = 24 << 10;
const TRICKLE: usize = 8 << 10;
