//! A client's TCP socket, beneath any TLS.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    rc::Rc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    time::timeout,
};
use tokio_rustls::server::TlsStream;

use super::connection::Connection;
use crate::tcp::BatchedTcp;

/// Tells the connection's state of reads and writes.
pub struct ClientSocket {
    pub tcp: BatchedTcp,
    connection: Rc<Connection>,
}

/// What HTTP is spoken over.
pub trait ClientStream: AsyncRead + AsyncWrite + Unpin + 'static {
    /// Whether its bytes are the socket's own, and so can be spliced.
    const IS_PLAIN: bool;

    fn socket(&mut self) -> &mut ClientSocket;
    fn into_socket(self) -> ClientSocket;
}

impl ClientStream for ClientSocket {
    const IS_PLAIN: bool = true;

    fn socket(&mut self) -> &mut Self {
        self
    }

    fn into_socket(self) -> Self {
        self
    }
}

impl ClientStream for Box<TlsStream<ClientSocket>> {
    const IS_PLAIN: bool = false;

    fn socket(&mut self) -> &mut ClientSocket {
        self.get_mut().0
    }

    fn into_socket(self) -> ClientSocket {
        self.into_inner().0
    }
}

impl ClientSocket {
    pub fn new(tcp: BatchedTcp, connection: Rc<Connection>) -> Self {
        Self { tcp, connection }
    }

    /// The first request has often arrived by the time that its connection is accepted.
    pub fn read_early(&self) -> Bytes {
        let bytes = self.tcp.read_early();
        self.connection.state.note_read(!bytes.is_empty());
        bytes
    }

    /// Closes once the client has stopped sending. Closing on unread bytes resets the connection, and a client that is
    /// still uploading would never read the status that refused it.
    pub async fn linger(mut self) {
        let _ = self.tcp.shutdown().await;
        let mut discarded = vec![0; 16 << 10];
        let draining =
            async { while let Ok(Ok(1..)) = timeout(LINGER_QUIET, self.tcp.read(&mut discarded)).await {} };
        let _ = timeout(LINGER, draining).await;
    }

    /// A tunnel does not always read or flush, as batching needs. And a quiet WebSocket has no time limit, so only the
    /// kernel's probes find a client that has vanished.
    pub fn become_tunnel(&mut self) {
        self.tcp.is_batching = false;
        let probes = TcpKeepalive::new().with_time(Duration::from_secs(300));
        let _ = self.tcp.socket().with_fd(|fd| SockRef::from(&fd).set_tcp_keepalive(&probes));
    }

    /// Sends what has been written, and closes with a reset, which no client takes for the end of a body.
    pub async fn abort(self) {
        self.tcp.shared().writer.drain().await;
        self.reset_on_close();
    }

    fn reset_on_close(&self) {
        let _ = self.tcp.socket().with_fd(|fd| SockRef::from(&fd).set_linger(Some(Duration::ZERO)));
    }
}

impl Drop for ClientSocket {
    fn drop(&mut self) {
        if self.connection.state.is_evicted() && self.connection.state.is_serving() {
            self.reset_on_close();
        }
    }
}

impl AsyncRead for ClientSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.tcp).poll_read(cx, buf);
        self.connection.state.note_read(read.is_ready());
        read
    }
}

impl AsyncWrite for ClientSocket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write_vectored(cx, bufs);
        self.connection.state.note_write(written.is_pending());
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = Pin::new(&mut self.tcp).poll_flush(cx);
        self.connection.state.note_flush(flushed.is_pending());
        flushed
    }

    /// The connection chooses how to close, once hyper has let go.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

const LINGER_QUIET: Duration = Duration::from_secs(2);
const LINGER: Duration = Duration::from_secs(30);
