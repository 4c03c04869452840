//! One worker's pipe, through which the kernel passes pages from socket to socket without copying them.

use std::{
    cell::Cell,
    fs::File,
    io::{self, Read},
    os::fd::{BorrowedFd, OwnedFd},
};

use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};

// It is put back only when it is empty, so that all connections can share it and none gets another's bytes.
thread_local!(static PIPE: Cell<Option<Pipe>> = const { Cell::new(None) });

struct Pipe {
    outlet: File,
    inlet: OwnedFd,
}

/// What was taken from a socket.
#[derive(Default)]
pub(super) struct Passed {
    pub length: usize,
    /// The end of it, if the other socket did not accept all.
    pub unsent: Vec<u8>,
}

/// Passes on up to `most` bytes. If there are none, or the system forbids it, an ordinary read tells what is the matter.
pub(super) fn pass(from: BorrowedFd<'_>, to: BorrowedFd<'_>, most: usize) -> io::Result<Passed> {
    let Some(mut pipe) = PIPE.take().or_else(Pipe::open) else { return Ok(Passed::default()) };
    let length = splice(from, None, &pipe.inlet, None, most, SpliceFlags::NONBLOCK).unwrap_or(0);
    let mut unsent = Vec::new();
    if length > 0 {
        let sent = splice(&pipe.outlet, None, to, None, length, SpliceFlags::NONBLOCK).unwrap_or(0);
        unsent.resize(length - sent, 0);
        pipe.outlet.read_exact(&mut unsent)?;
    }
    PIPE.set(Some(pipe));
    Ok(Passed { length, unsent })
}

impl Pipe {
    fn open() -> Option<Self> {
        let (outlet, inlet) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
        // A smaller pipe only takes more calls.
        let _ = fcntl_setpipe_size(&inlet, SIZE);
        Some(Self { outlet: outlet.into(), inlet })
    }
}

/// The most that Linux allows by default.
const SIZE: usize = 1 << 20;

#[cfg(test)]
mod tests {
    use std::{
        io::Write,
        os::{fd::AsFd, unix::net::UnixStream},
    };

    use super::*;

    fn pair() -> (UnixStream, UnixStream) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        (ours, theirs)
    }

    #[test]
    fn what_a_full_or_closed_socket_leaves_is_handed_back_and_goes_to_no_other() {
        let ((from, mut sender), (mut full, _reader), (closed, _), (open, mut receiver)) =
            (pair(), pair(), pair(), pair());
        while full.write(&[0; 4096]).is_ok() {}
        sender.write_all(b"onetwosix").unwrap();
        for (to, unsent) in [(&full, "one"), (&closed, "two"), (&open, "")] {
            let passed = pass(from.as_fd(), to.as_fd(), 3).unwrap();
            assert_eq!((passed.length, &passed.unsent[..]), (3, unsent.as_bytes()));
        }
        assert_eq!(pass(from.as_fd(), open.as_fd(), 3).unwrap().length, 0);
        drop(open);
        assert_eq!(io::read_to_string(&mut receiver).unwrap(), "six");
    }
}
