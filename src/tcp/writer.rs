//! The sending half of a socket, with the bytes that it has accepted and not yet sent.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker, ready},
};

use rustix::net::{SendFlags, send};
use tokio::{io::AsyncWrite, net::tcp::OwnedWriteHalf};

use crate::sync::lock;

/// The socket's task shares this with the outbox.
pub struct Writer {
    state: Mutex<WriterState>,
    /// The kernel did not take all that the outbox offered, so the rest is up to the socket's task.
    is_stuck: AtomicBool,
}

struct WriterState {
    /// None only while it is dropped.
    tcp: Option<OwnedWriteHalf>,
    unsent: Vec<u8>,
    task: Waker,
}

/// What became of bytes that were to wait for the outbox.
pub(super) enum Held {
    /// The outbox has yet to hear of them.
    First(usize),
    BehindOthers(usize),
    TooMany,
}

impl Writer {
    pub(super) fn new(tcp: OwnedWriteHalf) -> Self {
        let state = WriterState { tcp: Some(tcp), unsent: Vec::new(), task: Waker::noop().clone() };
        Self { state: Mutex::new(state), is_stuck: AtomicBool::new(false) }
    }

    /// Keeps `bufs` for later, in a buffer from `spare` if it has none.
    pub(super) fn hold(
        &self,
        cx: &Context<'_>,
        bufs: &[IoSlice<'_>],
        spare: impl FnOnce() -> Vec<u8>,
    ) -> Held {
        let (mut state, length) = (lock(&self.state), bufs.iter().map(|buf| buf.len()).sum::<usize>());
        if state.unsent.len() + length > MAX_HELD {
            return Held::TooMany;
        }
        let is_first = state.unsent.is_empty();
        if is_first {
            state.unsent = spare();
            state.unsent.reserve(length);
        }
        bufs.iter().for_each(|buf| state.unsent.extend_from_slice(buf));
        state.task.clone_from(cx.waker());
        if is_first { Held::First(length) } else { Held::BehindOthers(length) }
    }

    /// Offers the kernel what is held, once. If it takes all, the empty buffer is returned.
    pub(super) fn deliver(&self) -> Option<Vec<u8>> {
        let mut state = lock(&self.state);
        state.offer(SendFlags::empty());
        if state.unsent.is_empty() {
            return Some(std::mem::take(&mut state.unsent));
        }
        self.is_stuck.store(true, Relaxed);
        state.task.wake_by_ref();
        None
    }

    /// Ready unless bytes are left that the outbox could not send.
    pub(super) fn poll_unstick(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_stuck.load(Relaxed) { self.poll_drain(cx) } else { Poll::Ready(Ok(())) }
    }

    /// Ready once the kernel has all that was written. Closing the socket any sooner would lose the rest.
    pub fn poll_drain(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = lock(&self.state);
        let drained = ready!(state.poll_drain(cx));
        state.unsent = Vec::new();
        self.is_stuck.store(false, Relaxed);
        Poll::Ready(drained)
    }

    /// Has what is held wait in the kernel for the close that is about to follow, and share its packet.
    pub fn send_with_close(&self) {
        lock(&self.state).offer(SendFlags::MORE);
    }

    /// Writes straight to the kernel, behind what is held.
    pub(super) fn poll_write(&self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        ready!(self.poll_drain(cx))?;
        let mut state = lock(&self.state);
        let tcp = Pin::new(half(&mut state.tcp));
        match bufs {
            // `writev` goes through the kernel's file layer, and `send` does not.
            [only] => tcp.poll_write(cx, only),
            _ => tcp.poll_write_vectored(cx, bufs),
        }
    }

    pub(super) fn poll_shutdown(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(cx))?;
        Pin::new(half(&mut lock(&self.state).tcp)).poll_shutdown(cx)
    }
}

impl WriterState {
    /// After an error the bytes stay, so that the socket's task meets the error too.
    fn offer(&mut self, flags: SendFlags) {
        if !self.unsent.is_empty() {
            let sent = send(half(&mut self.tcp).as_ref(), &self.unsent, flags | SendFlags::NOSIGNAL);
            self.unsent.drain(..sent.unwrap_or(0));
        }
    }

    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            let sent = ready!(Pin::new(half(&mut self.tcp)).poll_write(cx, &self.unsent))?;
            self.unsent.drain(..sent);
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for WriterState {
    fn drop(&mut self) {
        // Its own drop would shut the socket down: a needless system call, and a clean end ahead of a reset.
        if let Some(tcp) = self.tcp.take() {
            tcp.forget();
        }
    }
}

fn half(tcp: &mut Option<OwnedWriteHalf>) -> &mut OwnedWriteHalf {
    tcp.as_mut().expect("the writer has not been dropped")
}

/// Copying more than this would cost what batching saves.
const MAX_HELD: usize = 8 << 10;
