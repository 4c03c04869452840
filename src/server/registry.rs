//! One worker's open connections, so that it can wake them at shutdown, and close some when descriptors run short.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::{Poll, Waker},
};

use foldhash::HashMap;
use tokio::time::Instant;

use super::{
    connection::Connection,
    eviction::{self, Candidate, Evicted},
};
use crate::sync::clock;

#[derive(Default)]
pub struct Registry {
    /// By number, in the order of arrival.
    open: RefCell<HashMap<u64, Entry>>,
    arrivals: Cell<u64>,
}

struct Entry {
    connection: Rc<Connection>,
    task: Waker,
}

impl Registry {
    /// Awaits `serving`, unless its connection is evicted first.
    pub async fn run(&self, connection: &Rc<Connection>, mut serving: Pin<&mut impl Future<Output = ()>>) {
        let number = self.arrivals.replace(self.arrivals.get() + 1);
        let task = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        self.open.borrow_mut().insert(number, Entry { connection: Rc::clone(connection), task });
        let _registration = Registration { registry: self, number };
        poll_fn(|cx| match connection.state.is_evicted() {
            true => Poll::Ready(()),
            false => clock::during_poll(|| serving.as_mut().poll(cx)),
        })
        .await;
    }

    pub fn wake_all(&self) {
        self.open.borrow().values().for_each(|entry| entry.task.wake_by_ref());
    }

    /// Closes up to `count` connections, and returns once their descriptors are free.
    pub async fn evict(&self, count: usize, fair_share: usize) -> Evicted {
        let candidate = |(&number, Entry { connection, .. }): (&u64, &Entry)| {
            let waiting = connection.state.timed_phase().filter(|_| !connection.state.is_serving());
            Some(Candidate { number, holder: connection.holder()?, waiting })
        };
        let candidates = self.open.borrow().iter().filter_map(candidate).collect();
        let victims = eviction::choose(candidates, count, fair_share, Instant::now());
        for victim in &victims {
            let entry = &self.open.borrow()[&victim.number];
            entry.connection.state.evict();
            entry.task.wake_by_ref();
        }
        for victim in &victims {
            while self.open.borrow().contains_key(&victim.number) {
                tokio::task::yield_now().await;
            }
        }
        Evicted { count: victims.len(), first_holder: victims.first().map(|victim| victim.holder) }
    }

    /// Gives up the room that a past wave needed.
    pub fn shrink(&self) {
        let mut open = self.open.borrow_mut();
        let room = (open.len() * 4).max(256);
        open.shrink_to(room);
    }
}

struct Registration<'a> {
    registry: &'a Registry,
    number: u64,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.registry.open.borrow_mut().remove(&self.number);
    }
}
