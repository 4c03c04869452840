//! A socket as hyper, the outbox and a [splice](super::splice) share it.

use std::{
    io::{self, IoSlice},
    os::fd::AsFd,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    task::{Context, Poll, Waker, ready},
};

use bytes::BufMut;
use tokio::io::ReadBuf;

use super::{pipe, socket::LazySocket, writer::Writer};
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
    /// Zeros that hyper has yet to read.
    unread: usize,
    /// Zeros that have yet to come out of hyper's body.
    pub unframed: usize,
    /// Zeros make hyper's buffer grow, so ordinary reads start small again, or they would copy much of the next body.
    read_limit: Option<usize>,
    /// Zeros that hyper has yet to write.
    unwritten: usize,
    pub awaits_flush: Option<Waker>,
}

/// The next read may splice up to `most` bytes.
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
            Some(ledger) => lock(ledger).poll_read(&self.writer.socket, cx, buf),
        }
    }

    /// If `bufs` begin with zeros that stand for spliced bytes, discards those and returns their number.
    pub(super) fn discard_spliced(&self, bufs: &[IoSlice<'_>]) -> Option<usize> {
        let mut ledger = lock(self.ledger.get()?);
        let discarded = ledger.unwritten.min(bufs.iter().map(|buf| buf.len()).sum());
        ledger.unwritten -= discarded;
        (discarded > 0).then_some(discarded)
    }

    /// hyper flushes its socket only when it has written all that it holds.
    pub(super) fn note_flush(&self) {
        if let Some(waker) = self.ledger.get().and_then(|ledger| lock(ledger).awaits_flush.take()) {
            waker.wake();
        }
    }
}

impl Ledger {
    #[cold]
    fn poll_read(
        &mut self,
        socket: &LazySocket,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if let Some(Permit { to, most }) = &self.permit {
            let tcp = socket.register()?;
            ready!(tcp.poll_read_ready(cx))?;
            let passed = to.writer.socket.with_fd(|to| pipe::pass(tcp.as_fd(), to, *most))?;
            if passed.length > 0 {
                to.ledger().unwritten += passed.length;
                to.writer.send_later(&passed.unsent);
                (self.unread, self.unframed) = (passed.length, passed.length);
                (self.permit, self.read_limit) = (None, Some(FIRST_READ));
            }
        }
        if self.unread > 0 {
            let length = self.unread.min(buf.remaining());
            buf.initialize_unfilled_to(length);
            buf.advance(length);
            self.unread -= length;
            return Poll::Ready(Ok(()));
        }
        ready!(socket.poll_read(cx, &mut buf.limit(self.read_limit.unwrap_or(usize::MAX))))?;
        self.read_limit = self.read_limit.and_then(|limit| limit.checked_mul(2));
        Poll::Ready(Ok(()))
    }
}

const FIRST_READ: usize = 24 << 10;
