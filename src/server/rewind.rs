//! A client's stream, with bytes that have been read put back in front of it.

use std::{
    cell::RefCell,
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub struct Rewind<S> {
    pub unread: Bytes,
    pub stream: S,
}

impl<S: AsyncRead + Unpin> Rewind<S> {
    pub fn put_back(&mut self, bytes: Bytes) {
        // Copied, since `bytes` would keep the whole buffer that it is a slice of.
        self.unread = [&bytes[..], &self.unread].concat().into();
    }

    /// Ready if the client has closed. Once it has sent more instead, that is kept, and this stays pending.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.unread.is_empty() {
            let mut byte = [0];
            let mut buf = ReadBuf::new(&mut byte);
            if ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buf)).is_err() || buf.filled().is_empty()
            {
                return Poll::Ready(());
            }
            self.unread = Bytes::copy_from_slice(&byte);
        }
        Poll::Pending
    }
}

/// hyper's end of a stream that its owner also uses between polls.
pub struct Lent<'a, S>(pub &'a RefCell<Rewind<S>>);

impl<S: AsyncRead + Unpin> AsyncRead for Lent<'_, S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let Rewind { unread, stream } = &mut *self.0.borrow_mut();
        if unread.is_empty() {
            return Pin::new(stream).poll_read(cx, buf);
        }
        let length = unread.len().min(buf.remaining());
        buf.put_slice(&unread[..length]);
        unread.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Lent<'_, S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0.borrow_mut().stream).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0.borrow_mut().stream).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.borrow().stream.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.borrow_mut().stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.borrow_mut().stream).poll_shutdown(cx)
    }
}
