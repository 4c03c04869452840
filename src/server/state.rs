//! What a client's connection is doing, and since when.

use std::cell::Cell;

use tokio::time::Instant;

use crate::sync::clock;

/// hyper does not tell what it is doing, so this is gathered from around it: the socket below reports reads and
/// writes, and each request above reports its beginning and its end.
#[derive(Default)]
pub struct ConnectionState {
    requests_begun: Cell<u64>,
    requests_ended: Cell<u64>,
    /// Bytes have arrived since the last request ended.
    has_input: Cell<bool>,
    /// The last read found bytes, so TLS may hold some that hyper has not seen.
    may_buffer_input: Cell<bool>,
    output: Cell<Output>,
    /// No response will follow the current one.
    is_last_response: Cell<bool>,
    phase_began: Cell<Option<(Phase, Instant)>>,
    /// It must close now, to free its descriptor.
    is_evicted: Cell<bool>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Output {
    #[default]
    Flushed,
    /// hyper may still hold the end of a response.
    Unflushed,
    /// The socket takes no more for now.
    Blocked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// A request is being served. It has timeouts of its own.
    Busy,
    Idle {
        served: u64,
    },
    /// Part of a handshake, or of the next request's head, has arrived.
    Reading {
        served: u64,
    },
}

impl ConnectionState {
    pub fn begin_request(&self) {
        self.requests_begun.update(|count| count + 1);
    }

    pub fn end_request(&self) {
        self.requests_ended.update(|count| count + 1);
        self.has_input.set(false);
        self.output.update(|output| if output == Output::Blocked { output } else { Output::Unflushed });
    }

    /// The bytes of a handshake are no part of the first request.
    pub fn end_handshake(&self) {
        self.has_input.set(false);
        self.phase_began.set(None);
    }

    pub fn note_last_response(&self) {
        self.is_last_response.set(true);
    }

    pub fn note_read(&self, found_bytes: bool) {
        self.has_input.update(|has_input| has_input || found_bytes);
        self.may_buffer_input.set(found_bytes);
    }

    pub fn note_write(&self, was_blocked: bool) {
        self.output.set(if was_blocked { Output::Blocked } else { Output::Unflushed });
    }

    pub fn note_flush(&self, was_blocked: bool) {
        self.output.set(if was_blocked { Output::Blocked } else { Output::Flushed });
    }

    pub fn evict(&self) {
        self.is_evicted.set(true);
    }

    pub fn is_evicted(&self) -> bool {
        self.is_evicted.get()
    }

    pub fn is_serving(&self) -> bool {
        self.requests_begun != self.requests_ended
    }

    /// Whether all that is left to do is to write out the last response, and close.
    pub fn is_closing(&self) -> bool {
        self.is_last_response.get() && !self.is_serving()
    }

    /// Whether nothing can happen until the socket is readable again.
    pub fn awaits_socket(&self) -> bool {
        !self.may_buffer_input.get() && self.output.get() == Output::Flushed && !self.is_last_response.get()
    }

    pub fn phase(&self) -> Phase {
        let served = self.requests_ended.get();
        match self.has_input.get() {
            _ if self.is_serving() || self.output.get() == Output::Blocked => Phase::Busy,
            true => Phase::Reading { served },
            false => Phase::Idle { served },
        }
    }

    /// When `phase` began: now, unless the last call named it too.
    pub fn since(&self, phase: Phase) -> Instant {
        let known = self.phase_began.get().filter(|(known, _)| *known == phase);
        let since = known.map_or_else(clock::now, |(_, since)| since);
        self.phase_began.set(Some((phase, since)));
        since
    }

    pub fn restart_phase(&self) {
        self.phase_began.set(None);
    }

    /// The phase that is being timed, if one is, and its beginning.
    pub fn timed_phase(&self) -> Option<(Phase, Instant)> {
        self.phase_began.get()
    }
}
