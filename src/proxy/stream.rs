//! The socket to an origin.

use std::{
    io::{self, IoSlice},
    os::fd::{AsFd, BorrowedFd},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use http::Request;
use rustix::net::{RecvFlags, recv};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::UnixStream,
};
use tokio_rustls::client::TlsStream;

use crate::tcp::{BatchedTcp, SharedSocket};

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {
    fn socket(&self) -> io::Result<BorrowedFd<'_>>;
    fn set_batching(&mut self, is_on: bool);

    /// The socket, if bodies can be spliced to and from it.
    fn plain(&self) -> Option<Arc<SharedSocket>> {
        None
    }
}

impl Transport for BatchedTcp {
    fn socket(&self) -> io::Result<BorrowedFd<'_>> {
        self.socket().register().map(AsFd::as_fd)
    }

    fn set_batching(&mut self, is_on: bool) {
        self.is_batching = is_on;
    }

    fn plain(&self) -> Option<Arc<SharedSocket>> {
        Some(Arc::clone(self.shared()))
    }
}

impl Transport for UnixStream {
    fn socket(&self) -> io::Result<BorrowedFd<'_>> {
        Ok(self.as_fd())
    }

    fn set_batching(&mut self, _: bool) {}
}

impl Transport for TlsStream<BatchedTcp> {
    fn socket(&self) -> io::Result<BorrowedFd<'_>> {
        Transport::socket(self.get_ref().0)
    }

    fn set_batching(&mut self, is_on: bool) {
        self.get_mut().0.set_batching(is_on);
    }
}

/// A connection on which a failed write waits for the read side to tell what happened.
///
/// An origin that refuses an upload answers 413 and hangs up. hyper would give up at the broken pipe with that answer
/// still unread; this way it reads either the answer or the end of the stream.
pub struct OriginStream {
    pub transport: Box<dyn Transport>,
    /// The head of the current request, until the first byte of an answer.
    pub unanswered: Vec<u8>,
    pub signals: Arc<StreamSignals>,
}

/// How a connection reaches its stream, which hyper owns.
#[derive(Default)]
pub struct StreamSignals {
    /// Raised between requests, when anything to read means that the origin is closing.
    pub peek_next: AtomicBool,
    /// Raised for each request. A write after a read may just as well be the rest of an earlier client's upload.
    pub head_is_next: AtomicBool,
    /// Whether that request may wait for the worker's next batch of writes.
    pub may_batch: AtomicBool,
}

impl OriginStream {
    pub fn new(transport: Box<dyn Transport>) -> Self {
        Self { transport, unanswered: Vec::new(), signals: Arc::default() }
    }
}

fn unless_hung_up<T>(written: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
    use io::ErrorKind::{BrokenPipe, ConnectionReset};
    match written {
        Poll::Ready(Err(error)) if matches!(error.kind(), BrokenPipe | ConnectionReset) => Poll::Pending,
        written => written,
    }
}

impl AsyncRead for OriginStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.signals.peek_next.load(Relaxed)
            && recv(self.transport.socket()?, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT)
                != Err(rustix::io::Errno::AGAIN)
        {
            return Poll::Ready(Ok(()));
        }
        let filled = buf.filled().len();
        let read = Pin::new(&mut *self.transport).poll_read(cx, buf);
        if buf.filled().len() > filled {
            self.unanswered.clear();
        }
        read
    }
}

impl AsyncWrite for OriginStream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        // hyper's first write of a request offers the whole head as its first slice.
        if let (true, Some(head)) = (self.signals.head_is_next.load(Relaxed), bufs.first()) {
            self.signals.head_is_next.store(false, Relaxed);
            let may_batch = self.signals.may_batch.load(Relaxed);
            self.transport.set_batching(may_batch);
            self.unanswered.clear();
            self.unanswered.extend_from_slice(&head[..head.len().min(MAX_KEPT)]);
        }
        unless_hung_up(Pin::new(&mut *self.transport).poll_write_vectored(cx, bufs))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        unless_hung_up(Pin::new(&mut *self.transport).poll_flush(cx))
    }

    /// Dropping the socket says the same.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// The request whose head hyper wrote. Reading it back on the rare retry is far cheaper than cloning every head.
pub fn read_back(head: &[u8]) -> Option<Request<()>> {
    let mut headers = vec![httparse::EMPTY_HEADER; memchr::memchr_iter(b'\n', head).count()];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(head).ok().filter(httparse::Status::is_complete)?;
    let request = Request::builder().method(parsed.method?).uri(parsed.path?);
    parsed
        .headers
        .iter()
        .fold(request, |request, header| request.header(header.name, header.value))
        .body(())
        .ok()
}

/// The largest head that a client may send, and what we add to it.
const MAX_KEPT: usize = 72 << 10;

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn the_tail_of_an_earlier_upload_is_never_read_back_as_a_request() {
        let (ours, mut origin) = UnixStream::pair().unwrap();
        let mut stream = OriginStream::new(Box::new(ours));
        stream.signals.head_is_next.store(true, Relaxed);
        stream.write_all(b"POST / HTTP/1.1\r\ncontent-length: 26\r\n\r\n").await.unwrap();
        origin.write_u8(b'H').await.unwrap();
        stream.read_u8().await.unwrap();
        stream.write_all(b"GET /smuggled HTTP/1.1\r\n\r\n").await.unwrap();
        assert!(read_back(&stream.unanswered).is_none());

        stream.signals.head_is_next.store(true, Relaxed);
        stream.write_all(b"GET /mine? HTTP/1.1\r\nhost: a\r\n\r\n").await.unwrap();
        assert_eq!(read_back(&stream.unanswered).unwrap().uri(), "/mine?");
    }
}
