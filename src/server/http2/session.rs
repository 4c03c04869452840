//! What the streams of one connection share.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use super::{
    budget::{Account, Budget},
    transcript::Transcript,
};
use crate::{proxy::MAX_BUFFER, server::connection::Connection};

/// One worker's budgets. They are separate so that slow downloads are held back long before anything is refused.
pub struct Budgets {
    requests: Rc<Budget>,
    responses: Rc<Budget>,
}

impl Budgets {
    pub fn for_one_of(workers: usize) -> Self {
        let part = |total: usize| Budget::new((total / workers).max(16 << 20));
        Self { requests: part(256 << 20), responses: part(128 << 20) }
    }
}

pub struct Session {
    pub max_streams: u32,
    /// How much of its requests' bodies the client may send ahead, over all streams.
    pub window: u32,
    /// How long a stream may wait for the client to take more of its response.
    pub stall_timeout: Duration,
    /// Set by a response's body when hyper polls it, for the stream around it to read.
    pub awaits: Cell<Party>,
    pub transcript: Transcript,
    requests: Account,
    /// The lengths of the open requests' bodies, each counted up to the window.
    announced: Cell<usize>,
    responses: Account,
    /// Bodies that wait for room in `responses`.
    held_back: RefCell<Vec<Waker>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Party {
    Origin,
    Client,
}

impl Session {
    pub fn new(connection: &Connection, budgets: &Budgets) -> Self {
        // When memory is short, a new client is told to ask for less at once, so that it need not be refused.
        let (max_streams, window) =
            if budgets.requests.is_running_short() { (FEW_STREAMS, 65_535) } else { (200, 1 << 20) };
        Self {
            max_streams,
            window,
            stall_timeout: connection.idle_timeout,
            awaits: Cell::new(Party::Origin),
            transcript: Transcript::default(),
            requests: budgets.requests.open(connection.holder()),
            announced: Cell::new(0),
            responses: budgets.responses.open(connection.holder()),
            held_back: RefCell::default(),
        }
    }

    /// Charges for a request's head, and for as much of its body as can arrive unread. None if there is no room.
    pub fn charge_request(self: &Rc<Self>, head: usize, body: Option<u64>) -> Option<RequestCharge> {
        let body = body.unwrap_or(u64::MAX).min(self.window.into()) as usize;
        let bytes = head + self.window_taken_by(body);
        self.requests.has_room_for(bytes).then(|| {
            self.requests.charge(bytes);
            self.announced.update(|announced| announced + body);
            RequestCharge { session: Rc::clone(self), head, body }
        })
    }

    /// How much of the window a body adds to what the announced ones can fill.
    fn window_taken_by(&self, body: usize) -> usize {
        body.min((self.window as usize).saturating_sub(self.announced.get()))
    }

    /// Ready when another part of a response may be taken from the origin.
    pub fn poll_room_to_send(&self, cx: &mut Context<'_>) -> Poll<()> {
        if self.responses.has_room_for(0) {
            return Poll::Ready(());
        }
        let mut held_back = self.held_back.borrow_mut();
        if !held_back.iter().any(|waker| waker.will_wake(cx.waker())) {
            // Streams that were reset leave their wakers behind. Those that still wait will ask again.
            if held_back.len() > 2 * self.max_streams as usize {
                held_back.drain(..).for_each(Waker::wake);
            }
            held_back.push(cx.waker().clone());
        }
        Poll::Pending
    }

    /// Whether h2 still has part of a response, as it does while the client's window is shut.
    pub fn has_unsent_bytes(&self) -> bool {
        self.responses.is_in_use()
    }

    pub fn charge_response(self: &Rc<Self>, bytes: usize) -> ResponseCharge {
        self.responses.charge(bytes);
        ResponseCharge { session: Rc::clone(self), bytes }
    }
}

/// Refunded when the stream ends.
pub struct RequestCharge {
    pub session: Rc<Session>,
    head: usize,
    body: usize,
}

impl RequestCharge {
    /// A response that must wait for room has already been read in part, or whole. That is charged to its request, and
    /// false means that it cannot be. A connection may always have a few such responses.
    pub fn cover_response(&mut self, length: Option<u64>) -> bool {
        let Session { requests, responses, held_back, .. } = &*self.session;
        if responses.has_room_for(0) {
            return true;
        }
        let bytes = length.unwrap_or(u64::MAX).min(MAX_BUFFER as u64) as usize;
        let is_covered = held_back.borrow().len() < 2 || requests.has_room_for(bytes);
        if is_covered {
            requests.charge(bytes);
            self.head += bytes;
        }
        is_covered
    }
}

impl Drop for RequestCharge {
    fn drop(&mut self) {
        self.session.announced.update(|announced| announced - self.body);
        self.session.requests.refund(self.head + self.session.window_taken_by(self.body));
    }
}

/// Refunded when the bytes have been sent.
pub struct ResponseCharge {
    pub session: Rc<Session>,
    pub bytes: usize,
}

impl Drop for ResponseCharge {
    fn drop(&mut self) {
        self.session.responses.refund(self.bytes);
        self.session.held_back.take().into_iter().for_each(Waker::wake);
    }
}

pub const FEW_STREAMS: u32 = 16;
