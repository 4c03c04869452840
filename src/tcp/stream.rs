//! A socket as hyper and rustls see it.

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use rustix::net::{RecvFlags, recv};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{outbox, shared::SharedSocket, socket::LazySocket};

/// Bytes that are flushed are on their way, as those in the kernel's buffer are. They get there if the socket's task goes
/// on reading or flushing, and drains the writer before it closes.
pub struct BatchedTcp {
    shared: Arc<SharedSocket>,
    /// Whether writes may wait for the outbox.
    pub is_batching: bool,
}

impl BatchedTcp {
    pub fn new(socket: LazySocket, is_batching: bool) -> Self {
        Self { shared: Arc::new(SharedSocket::new(socket)), is_batching }
    }

    pub fn socket(&self) -> &LazySocket {
        &self.shared.writer.socket
    }

    /// The socket stays open for as long as this is held.
    pub fn shared(&self) -> &Arc<SharedSocket> {
        &self.shared
    }

    pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.unstick(cx);
        self.socket().register()?.poll_read_ready(cx)
    }

    /// The start of what has arrived already, without registering the socket. The next read tells of an end or an error.
    pub fn read_early(&self) -> Bytes {
        let mut room = [MaybeUninit::uninit(); 4096];
        let read = self.socket().with_fd(|fd| recv(fd, &mut room, RecvFlags::empty()));
        read.map_or(Bytes::new(), |((bytes, _), _)| Bytes::copy_from_slice(bytes))
    }

    /// The other end may be waiting for these bytes before it says more. If they cannot be sent, reading tells why.
    fn unstick(&self, cx: &mut Context<'_>) {
        let _ = self.shared.writer.poll_unstick(cx);
    }
}

impl AsyncRead for BatchedTcp {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.unstick(cx);
        self.shared.poll_read(cx, buf)
    }
}

impl AsyncWrite for BatchedTcp {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let post = || self.is_batching.then(|| outbox::post(&self.shared, cx, bufs)).flatten();
        match self.shared.discard_spliced(bufs).or_else(post) {
            Some(length) => Poll::Ready(Ok(length)),
            None => self.shared.writer.poll_write(cx, bufs),
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.shared.writer.poll_unstick(cx).map_ok(|()| self.shared.note_flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.shared.writer.poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use std::{future::poll_fn, time::Duration};

    use socket2::SockRef;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpStream},
        task::yield_now,
        time::timeout,
    };

    use super::*;

    async fn pair() -> (BatchedTcp, TcpStream) {
        tokio::spawn(outbox::send_batches());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let ours = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        ours.set_nodelay(true).unwrap();
        SockRef::from(&ours).set_send_buffer_size(32 << 10).unwrap();
        yield_now().await;
        (BatchedTcp::new(ours.into(), true), listener.accept().await.unwrap().0)
    }

    /// Writes until the outbox has left some bytes behind, and returns all that was written.
    async fn fill(ours: &mut BatchedTcp) -> Vec<u8> {
        let mut written = Vec::new();
        while poll_fn(|cx| Poll::Ready(ours.shared.writer.poll_unstick(cx).is_ready())).await {
            let bytes = written.len().to_string().repeat(500);
            ours.write_all(bytes.as_bytes()).await.unwrap();
            written.extend(bytes.bytes());
            yield_now().await;
        }
        written
    }

    async fn receive(mut theirs: TcpStream, length: usize) -> Vec<u8> {
        let mut received = vec![0; length];
        timeout(Duration::from_secs(30), theirs.read_exact(&mut received)).await.unwrap().unwrap();
        received
    }

    #[tokio::test]
    async fn small_writes_wait_for_the_tasks_turn_to_end_and_a_large_one_does_not_overtake_them() {
        let (mut ours, theirs) = pair().await;
        let peek = || rustix::net::recv(&theirs, &mut [0], rustix::net::RecvFlags::PEEK);
        ours.write_all(b"a").await.unwrap();
        ours.flush().await.unwrap();
        assert_eq!(peek(), Err(rustix::io::Errno::AGAIN));
        theirs.readable().await.unwrap();
        ours.write_all(b"b").await.unwrap();
        ours.write_all(&[b'c'; 9000]).await.unwrap();
        assert_eq!(receive(theirs, 9002).await, [&b"ab"[..], &[b'c'; 9000]].concat());
    }

    #[tokio::test]
    async fn what_the_kernel_had_no_room_for_goes_out_while_the_task_only_reads() {
        let (mut ours, theirs) = pair().await;
        let written = fill(&mut ours).await;
        let receiving = tokio::spawn(receive(theirs, written.len()));
        assert_eq!(ours.read(&mut [0]).await.unwrap(), 0);
        assert!(receiving.await.unwrap() == written);
    }

    #[tokio::test]
    async fn a_flush_reports_that_held_bytes_could_not_be_sent() {
        let (mut ours, theirs) = pair().await;
        fill(&mut ours).await;
        drop(theirs);
        assert!(timeout(Duration::from_secs(30), ours.flush()).await.unwrap().is_err());
    }
}
