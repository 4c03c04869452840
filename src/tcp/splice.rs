//! Passes a long body between two plain sockets inside the kernel, while hyper still frames it at both ends.
//!
//! For bytes that went that way, the source gives hyper as many zeros, and the destination discards as many of the bytes
//! that hyper writes. So lengths, timeouts, logs and keep-alive work as for any other body.
//!
//! No byte may overtake another. A read may therefore splice only under a permit, which is given when the destination has
//! sent all earlier frames, and ends with the next frame of real bytes. That suffices because hyper reads more of a body
//! only when it holds none of it.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

use super::shared::{MAX_ZEROS, Permit, SharedSocket};

/// The splicing of one body, whose length is known and whose bytes both sockets carry unchanged.
pub struct Splice {
    from: Arc<SharedSocket>,
    to: Arc<SharedSocket>,
    /// The bytes that have yet to come out of the source's body.
    remaining: u64,
    /// Whether the destination has been asked to flush since the last frame.
    is_flush_asked: bool,
}

impl Splice {
    /// None if the body's length is unknown, or so few bytes remain that copying them is cheaper.
    pub fn new(from: &Arc<SharedSocket>, to: &Arc<SharedSocket>, remaining: SizeHint) -> Option<Self> {
        let remaining = remaining.exact().filter(|&remaining| remaining >= MIN_BODY)?;
        Some(Self { from: Arc::clone(from), to: Arc::clone(to), remaining, is_flush_asked: false })
    }

    /// Waits for the destination. Call it before each poll of the source's body, with every earlier frame handed on.
    pub fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut source = self.from.ledger();
        if source.permit.is_some() || source.unframed > 0 || source.to_copy > 0 || self.remaining < MIN_REST {
            return Poll::Ready(());
        }
        if !std::mem::replace(&mut self.is_flush_asked, true) {
            self.to.ledger().awaits_flush = Some(cx.waker().clone());
            // If hyper has just flushed, it does so again only in its next poll.
            cx.waker().wake_by_ref();
        }
        if self.to.ledger().awaits_flush.is_some() {
            return Poll::Pending;
        }
        // After an error, hyper's next write meets it too.
        if let Ok(room) = ready!(self.to.writer.poll_room(cx)) {
            let most = self.remaining.min(room as u64) as usize;
            source.permit = Some(Permit { to: Arc::clone(&self.to), most });
        }
        Poll::Ready(())
    }

    /// Call it for each frame that the source's body gives.
    pub fn note_frame(&mut self, frame: &mut Frame<Bytes>) {
        static ZEROS: [u8; MAX_ZEROS] = [0; MAX_ZEROS];
        let Some(data) = frame.data_mut() else { return };
        let mut source = self.from.ledger();
        if source.unframed == 0 {
            (source.permit, source.to_copy) = (None, source.to_copy.saturating_sub(data.len()));
        } else {
            source.unframed -= data.len();
            // This frees hyper's buffer for the next zeros, while it is still in the processor's cache.
            *data = Bytes::from_static(&ZEROS[..data.len()]);
        }
        self.remaining -= data.len() as u64;
        self.is_flush_asked = false;
    }
}

impl Drop for Splice {
    fn drop(&mut self) {
        let mut source = self.from.ledger();
        (source.permit, source.unframed, source.to_copy) = (None, 0, 0);
    }
}

const MIN_BODY: u64 = 128 << 10;
const MIN_REST: u64 = 64 << 10;

#[cfg(test)]
mod tests {
    use std::{future::poll_fn, time::Duration};

    use socket2::SockRef;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpStream},
        time::timeout,
    };

    use super::*;
    use crate::tcp::BatchedTcp;

    async fn pair() -> (BatchedTcp, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let ours = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        (BatchedTcp::new(ours.into(), false), listener.accept().await.unwrap().0)
    }

    /// Does hyper's part for a body without zeros, checks what arrives, and returns the share that was spliced.
    async fn relay(prepare: impl FnOnce(SockRef<'_>)) -> f64 {
        let ((mut from, mut sender), (mut to, mut receiver)) = (pair().await, pair().await);
        prepare(to.socket().register().unwrap().into());
        let body = (1..=251).collect::<Vec<u8>>().repeat(100_000);
        let (mut received, mut spliced) = (vec![0; body.len()], 0);
        let relaying = async {
            let length = SizeHint::with_exact(body.len() as u64);
            let mut splice = Splice::new(from.shared(), to.shared(), length).unwrap();
            while splice.remaining > 0 {
                tokio::join!(biased; poll_fn(|cx| splice.poll_ready(cx)), to.flush()).1.unwrap();
                let mut data = Vec::with_capacity(MAX_ZEROS);
                from.read_buf(&mut data).await.unwrap();
                spliced += if data[0] == 0 { data.len() } else { 0 };
                let mut frame = Frame::data(data.into());
                splice.note_frame(&mut frame);
                to.write_all(frame.data_ref().unwrap()).await.unwrap();
            }
            to.flush().await
        };
        let all =
            async { tokio::try_join!(sender.write_all(&body), relaying, receiver.read_exact(&mut received)) };
        timeout(Duration::from_secs(30), all).await.unwrap().unwrap();
        assert!(received == body);
        spliced as f64 / body.len() as f64
    }

    #[tokio::test]
    async fn an_answer_to_spliced_bytes_is_read_only_once_their_zeros_are_written() {
        let ((mut from, mut sender), (mut to, mut receiver)) = (pair().await, pair().await);
        let mut splice = Splice::new(from.shared(), to.shared(), SizeHint::with_exact(MIN_BODY)).unwrap();
        tokio::join!(biased; poll_fn(|cx| splice.poll_ready(cx)), to.flush()).1.unwrap();
        sender.write_u8(b'Q').await.unwrap();
        assert_eq!((from.read_u8().await.unwrap(), receiver.read_u8().await.unwrap()), (0, b'Q'));
        receiver.write_u8(b'A').await.unwrap();
        assert!(timeout(Duration::from_millis(50), to.read_u8()).await.is_err());
        to.write_u8(0).await.unwrap();
        assert_eq!(to.read_u8().await.unwrap(), b'A');
    }

    #[tokio::test]
    async fn most_of_a_long_body_stays_in_the_kernel() {
        assert!(relay(|_| {}).await > 0.5);
    }

    #[tokio::test]
    async fn a_socket_that_takes_less_than_its_room_gets_the_rest_in_order_and_mostly_by_copying() {
        let spliced = relay(|socket| socket.set_tcp_notsent_lowat(4096).unwrap()).await;
        assert!(spliced > 0.0 && spliced < 0.5, "{spliced}");
    }
}
