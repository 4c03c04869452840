//! Gathers the frames of several HTTP/2 streams into one write.

use std::{
    cell::RefCell,
    io::{self, IoSlice},
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::server::socket::ClientStream;

/// h2 flushes after each DATA frame, which costs every small response a TLS record and a system call. This ignores
/// those flushes; its owner calls [`Self::poll_release`] on a clone, once h2 has nothing more to say.
pub struct Corked<S>(Rc<RefCell<Inner<S>>>);

struct Inner<S> {
    stream: S,
    /// Has no capacity between bursts, so that an idle connection holds none.
    held: Vec<u8>,
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    pub fn new(stream: S) -> Self {
        Self(Rc::new(RefCell::new(Inner { stream, held: Vec::new() })))
    }

    pub fn poll_release(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut inner = self.0.borrow_mut();
        ready!(inner.poll_write_held(cx))?;
        Pin::new(&mut inner.stream).poll_flush(cx)
    }
}

impl<S: ClientStream> Corked<S> {
    pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.borrow_mut().stream.socket().tcp.poll_read_ready(cx)
    }
}

impl<S> Clone for Corked<S> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<S: AsyncWrite + Unpin> Inner<S> {
    fn poll_write_held(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written if written == self.held.len() => self.held = Vec::new(),
                written => drop(self.held.drain(..written)),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Corked<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.borrow_mut().stream).poll_read(cx, buf)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Corked<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let (mut inner, length) = (self.0.borrow_mut(), bufs.iter().map(|buf| buf.len()).sum::<usize>());
        if inner.held.len() + length > MAX_HELD {
            ready!(inner.poll_write_held(cx))?;
        }
        if length > MAX_HELD {
            return Pin::new(&mut inner.stream).poll_write_vectored(cx, bufs);
        }
        // Room for a few small responses at first, so that gathering them seldom moves them.
        let room = if inner.held.is_empty() { length.max(8 << 10) } else { length };
        inner.held.reserve(room);
        bufs.iter().for_each(|buf| inner.held.extend_from_slice(buf));
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_release(cx))?;
        Pin::new(&mut self.0.borrow_mut().stream).poll_shutdown(cx)
    }
}

/// rustls takes this much at a time.
const MAX_HELD: usize = 64 << 10;
