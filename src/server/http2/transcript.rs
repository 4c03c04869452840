//! What a young connection has read and sent, from which h2's state can be built again.
//!
//! h2 keeps 20 KiB for a connection, idle or not, and cannot hand its state over. But that state follows from the
//! client's bytes and from how much of each flow-control window the responses have used. So a connection with a short
//! past can leave h2 while it is idle. Afterwards a new instance reads the same bytes, answers each request with a
//! stand-in of the same length, and has its output thrown away.
//!
//! The new instance knows nothing of the response headers in the client's HPACK table. That does no harm: entries are
//! counted from the newest, and it refers only to those that it adds.

use std::{
    cell::RefCell,
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// It is given up for good once the connection's past is too long.
pub struct Transcript(RefCell<Option<Box<Past>>>);

#[derive(Default)]
struct Past {
    reads: Vec<Bytes>,
    /// How many bytes of each response's body h2 has written, in the order of the requests.
    sent: Vec<usize>,
    replay: Option<Replay>,
}

struct Replay {
    /// The rest of the read that h2 is being given.
    unread: Bytes,
    /// What `sent` must come to again.
    lengths: Vec<usize>,
}

/// A request's place among those of its connection.
#[derive(Clone, Copy)]
pub struct RequestNumber(usize);

pub enum Arrival {
    New,
    /// It has been answered before, with a body of this length.
    Replayed(usize),
}

impl Default for Transcript {
    fn default() -> Self {
        Self(RefCell::new(Some(Box::default())))
    }
}

impl Transcript {
    pub fn is_kept(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub fn note_request(&self, has_body: bool) -> (RequestNumber, Arrival) {
        let mut arrival = (RequestNumber(0), Arrival::New);
        self.keep_if(|Past { sent, replay, .. }| {
            let number = sent.len();
            sent.push(0);
            // A request too many is not served either. It makes the replay fail.
            let length = replay.as_ref().map(|replay| replay.lengths.get(number).copied().unwrap_or(0));
            arrival = (RequestNumber(number), length.map_or(Arrival::New, Arrival::Replayed));
            replay.is_some() || (!has_body && number < MAX_REQUESTS)
        });
        arrival
    }

    pub fn note_sent(&self, RequestNumber(number): RequestNumber, bytes: usize) {
        self.keep_if(|past| {
            past.sent[number] += bytes;
            past.replay.is_some() || past.sent.iter().sum::<usize>() <= MAX_SENT
        });
    }

    fn note_read(&self, bytes: &[u8]) {
        self.keep_if(|past| {
            let size: usize = past.reads.iter().map(|read| read.len() + READ_OVERHEAD).sum();
            let fits = size + bytes.len() <= MAX_READ;
            past.reads.extend(fits.then(|| Bytes::copy_from_slice(bytes)));
            fits
        });
    }

    fn keep_if(&self, change: impl FnOnce(&mut Past) -> bool) {
        self.0.borrow_mut().take_if(|past| !change(past));
    }

    /// Brings a new instance of h2 to where the last one was, and tells whether it got there. `settle` must run it until
    /// it has nothing left to do, and give false if it has ended.
    pub fn replay(&self, mut settle: impl FnMut() -> bool) -> bool {
        let reads = self.0.borrow_mut().as_mut().map(|past| {
            past.replay = Some(Replay { unread: Bytes::new(), lengths: std::mem::take(&mut past.sent) });
            past.reads.clone()
        });
        // One read at a time, or a reset would overtake the response that it came after.
        let is_open = settle()
            && reads.into_iter().flatten().all(|read| {
                self.with_replay(|replay| replay.unread = read);
                settle()
            });
        // After a failure it stays in replay, so that nothing more is sent or served.
        let is_same = |past: &mut Past| past.replay.take_if(|replay| replay.lengths == past.sent).is_some();
        is_open && self.0.borrow_mut().as_deref_mut().is_some_and(is_same)
    }

    fn with_replay<T>(&self, act: impl FnOnce(&mut Replay) -> T) -> Option<T> {
        self.0.borrow_mut().as_mut()?.replay.as_mut().map(act)
    }
}

/// h2's end of a stream: the client's, or during a replay the transcript's.
pub struct Transcribed<'a, S> {
    pub stream: S,
    pub transcript: &'a Transcript,
}

impl<S: AsyncRead + Unpin> AsyncRead for Transcribed<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let replayed = self.transcript.with_replay(|Replay { unread, .. }| {
            let length = unread.len().min(buf.remaining());
            buf.put_slice(&unread[..length]);
            unread.advance(length);
            if length == 0 { Poll::Pending } else { Poll::Ready(Ok(())) }
        });
        replayed.unwrap_or_else(|| {
            let filled = buf.filled().len();
            ready!(Pin::new(&mut self.stream).poll_read(cx, buf))?;
            self.transcript.note_read(&buf.filled()[filled..]);
            Poll::Ready(Ok(()))
        })
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Transcribed<'_, S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        match self.transcript.with_replay(|_| bufs.iter().map(|buf| buf.len()).sum()) {
            Some(discarded) => Poll::Ready(Ok(discarded)),
            None => Pin::new(&mut self.stream).poll_write_vectored(cx, bufs),
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// Every connection begins with a window of this size. Within it no stand-in waits for another, so the order in which the
/// origin answered does not matter.
pub const MAX_SENT: usize = 65_535;
/// Fewer than any connection may have open at once, so h2 has refused none that a quicker replay would accept.
const MAX_REQUESTS: usize = super::session::FEW_STREAMS as usize - 1;
const MAX_READ: usize = 4096;
const READ_OVERHEAD: usize = 64;
