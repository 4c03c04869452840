//! A socket, with the bytes that it has accepted and not yet sent.

use std::{
    future::poll_fn,
    io::{self, IoSlice},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker, ready},
};

use rustix::net::{SendFlags, Shutdown, send, shutdown};

use super::socket::LazySocket;
use crate::sync::lock;

pub struct Writer {
    pub(super) socket: LazySocket,
    state: Mutex<WriterState>,
    /// The kernel did not take all that the outbox or a splice offered, so the rest is up to the socket's task.
    is_stuck: AtomicBool,
}

struct WriterState {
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
    pub(super) fn new(socket: LazySocket) -> Self {
        let state = WriterState { unsent: Vec::new(), task: Waker::noop().clone() };
        Self { socket, state: Mutex::new(state), is_stuck: AtomicBool::new(false) }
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
        self.offer(&mut state.unsent, SendFlags::empty());
        if state.unsent.is_empty() {
            return Some(std::mem::take(&mut state.unsent));
        }
        self.is_stuck.store(true, Relaxed);
        state.task.wake_by_ref();
        None
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.is_stuck.load(Relaxed)
    }

    /// Ready unless bytes are left that the kernel did not take.
    pub(super) fn poll_unstick(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_stuck() { self.poll_drain(cx) } else { Poll::Ready(Ok(())) }
    }

    /// Returns once the kernel has all that was written. Closing the socket any sooner would lose the rest.
    pub async fn drain(&self) {
        let _ = poll_fn(|cx| self.poll_drain(cx)).await;
    }

    fn poll_drain(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let unsent = &mut lock(&self.state).unsent;
        while !unsent.is_empty() {
            let sent = ready!(self.socket.poll_write(cx, &[IoSlice::new(unsent)]))?;
            unsent.drain(..sent);
        }
        *unsent = Vec::new();
        self.is_stuck.store(false, Relaxed);
        Poll::Ready(Ok(()))
    }

    /// Keeps bytes that the kernel did not take, for the next flush.
    pub(super) fn send_later(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            lock(&self.state).unsent.extend_from_slice(bytes);
            self.is_stuck.store(true, Relaxed);
        }
    }

    /// Sends what is held, and waits until the kernel would take more. Returns about how much.
    pub(super) fn poll_room(&self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        ready!(self.poll_drain(cx))?;
        self.socket.poll_room(cx)
    }

    /// Has what is held wait in the kernel for the close that is about to follow, and share its packet.
    pub fn send_with_close(&self) {
        self.offer(&mut lock(&self.state).unsent, SendFlags::MORE);
    }

    /// Writes straight to the kernel, behind what is held.
    pub(super) fn poll_write(&self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        ready!(self.poll_drain(cx))?;
        self.socket.poll_write(cx, bufs)
    }

    pub(super) fn poll_shutdown(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(cx))?;
        Poll::Ready(self.socket.with_fd(|fd| shutdown(fd, Shutdown::Write)))
    }

    /// After an error the bytes stay, so that the socket's task meets the error too.
    fn offer(&self, unsent: &mut Vec<u8>, flags: SendFlags) {
        if !unsent.is_empty() {
            let sent = self.socket.with_fd(|fd| send(fd, unsent, flags | SendFlags::NOSIGNAL));
            unsent.drain(..sent.unwrap_or(0));
        }
    }
}

/// Copying more than this would cost what batching saves.
const MAX_HELD: usize = 8 << 10;
