//! A socket that is registered with the runtime only when it first has to wait.

use std::{
    io::{self, IoSlice},
    net,
    os::fd::{AsFd, BorrowedFd},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use bytes::BufMut;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net::{SendAncillaryBuffer, SendFlags, sendmsg, sockopt::socket_send_buffer_size},
};
use tokio::{io::Interest, net::TcpStream};

use crate::sync::lock;

/// A connection for a single request often never waits. That saves two calls to `epoll_ctl`, and a turn of the worker.
pub struct LazySocket {
    /// None once it has been registered.
    accepted: Mutex<Option<net::TcpStream>>,
    /// None within if the runtime refused it, which closes it.
    registered: OnceLock<Option<TcpStream>>,
    has_written: AtomicBool,
}

/// The socket must be non-blocking.
impl From<net::TcpStream> for LazySocket {
    fn from(tcp: net::TcpStream) -> Self {
        Self { accepted: Mutex::new(Some(tcp)), registered: OnceLock::new(), has_written: false.into() }
    }
}

impl From<TcpStream> for LazySocket {
    fn from(tcp: TcpStream) -> Self {
        Self { accepted: Mutex::new(None), registered: Some(tcp).into(), has_written: false.into() }
    }
}

impl LazySocket {
    pub fn is_registered(&self) -> bool {
        self.registered.get().is_some()
    }

    pub fn register(&self) -> io::Result<&TcpStream> {
        let register = || TcpStream::from_std(lock(&self.accepted).take()?).ok();
        self.registered.get_or_init(register).as_ref().ok_or_else(closed)
    }

    /// For a system call that does not wait.
    pub fn with_fd<T, E: Into<io::Error>>(
        &self,
        call: impl FnOnce(BorrowedFd<'_>) -> Result<T, E>,
    ) -> io::Result<T> {
        match self.registered.get() {
            Some(tcp) => call(tcp.as_ref().ok_or_else(closed)?.as_fd()),
            None => call(lock(&self.accepted).as_ref().ok_or_else(closed)?.as_fd()),
        }
        .map_err(Into::into)
    }

    pub(super) fn poll_read(&self, cx: &mut Context<'_>, buf: &mut impl BufMut) -> Poll<io::Result<()>> {
        let tcp = self.register()?;
        loop {
            ready!(tcp.poll_read_ready(cx))?;
            if let Some(read) =
                transfer(tcp, Interest::READABLE, buf.remaining_mut(), || tcp.try_read_buf(buf))
            {
                return Poll::Ready(read.map(drop));
            }
        }
    }

    pub(super) fn poll_write(&self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        let (tcp, length) = (self.register()?, bufs.iter().map(|buf| buf.len()).sum());
        // `writev` goes through the kernel's file layer, and `sendmsg` does not.
        let send = || Ok(sendmsg(tcp, bufs, &mut SendAncillaryBuffer::default(), SendFlags::NOSIGNAL)?);
        // A new socket has room, though the runtime hears of that only in its next turn.
        if !self.has_written.load(Relaxed) {
            self.has_written.store(true, Relaxed);
            let sent: io::Result<usize> = send();
            if !sent.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                return Poll::Ready(sent);
            }
        }
        loop {
            ready!(tcp.poll_write_ready(cx))?;
            if let Some(sent) = transfer(tcp, Interest::WRITABLE, length, send) {
                return Poll::Ready(sent);
            }
        }
    }

    /// Waits until the kernel calls the socket writable, and returns a number of bytes that it should then take whole.
    pub(super) fn poll_room(&self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let tcp = self.register()?;
        // The runtime's view is only that no write has blocked yet.
        let ask = || match poll(&mut [PollFd::new(tcp, PollFlags::OUT)], Some(&Timespec::default()))? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            // Writable means that a third of the buffer is free, and the kernel's own records take some of that.
            _ => Ok(socket_send_buffer_size(tcp)? / 4),
        };
        loop {
            ready!(tcp.poll_write_ready(cx))?;
            match tcp.try_io(Interest::WRITABLE, ask) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                room => return Poll::Ready(room),
            }
        }
    }
}

/// Makes a call that moves up to `most` bytes, and gives None if it would block. If it moves fewer, the next would
/// block, so the socket counts as not ready. tokio does the same, but only for a socket that is not shared.
#[inline]
fn transfer(
    tcp: &TcpStream,
    interest: Interest,
    most: usize,
    call: impl FnOnce() -> io::Result<usize>,
) -> Option<io::Result<usize>> {
    let mut short = None;
    let whole = tcp.try_io(interest, || match call()? {
        moved if (1..most).contains(&moved) => {
            short = Some(Ok(moved));
            Err(io::ErrorKind::WouldBlock.into())
        }
        moved => Ok(moved),
    });
    match whole {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => short,
        whole => Some(whole),
    }
}

fn closed() -> io::Error {
    io::ErrorKind::NotConnected.into()
}
