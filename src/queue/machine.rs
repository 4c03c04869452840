//! The scheduler of one origin machine, as all workers share it.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{
            AtomicBool, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::{Duration, Instant},
};

use tokio::{
    runtime::Handle,
    sync::{Notify, oneshot},
    time::timeout,
};

use super::{
    bystanders::QuickPages,
    fair::Ticket,
    member::QueueMember,
    ramp::Load,
    report::{Backlogged, OverloadReport},
    scheduler::{Scheduler, TICK},
};
use crate::sync::lock;

/// While the origin keeps up, a request touches only counters here and never the lock.
pub struct MachineQueue {
    /// The requests that await the head of an answer.
    pub(super) in_flight: AtomicUsize,
    /// Those of them that have been written to a connection.
    pub(super) sent: AtomicUsize,
    pub(super) quick_pages: QuickPages,
    /// Copies of what the scheduler says.
    pub(super) free_below: AtomicUsize,
    pub(super) is_holding_back: AtomicBool,
    state: Mutex<MachineState>,
    /// Cuts short the ticker's long sleep.
    hurry: Notify,
}

pub struct MachineState {
    pub scheduler: Scheduler<Waiter>,
    pub report: OverloadReport,
    is_ticking: bool,
}

pub struct Waiter {
    pub member: Arc<QueueMember>,
    pub rule: Option<Arc<str>>,
    /// It is dropped unused if the request is shed.
    pub turn: oneshot::Sender<()>,
}

impl MachineQueue {
    /// `name` is the machine's, for the log.
    pub fn new(name: String) -> Self {
        let scheduler = Scheduler::new(Instant::now());
        Self {
            in_flight: AtomicUsize::new(0),
            sent: AtomicUsize::new(0),
            quick_pages: QuickPages::default(),
            free_below: AtomicUsize::new(scheduler.free_below()),
            is_holding_back: AtomicBool::new(false),
            state: Mutex::new(MachineState {
                scheduler,
                report: OverloadReport::new(name),
                is_ticking: false,
            }),
            hurry: Notify::new(),
        }
    }

    /// Whether every request must go through the scheduler just now.
    pub(super) fn is_engaged(&self) -> bool {
        self.free_below.load(SeqCst) == 0
    }

    /// How many requests the origin gets at once, while it is overloaded.
    pub(super) fn limit(&self) -> Option<usize> {
        lock(&self.state).scheduler.limit().map(|limit| limit.places())
    }

    /// Changes the state, and then lets go whatever may.
    pub(super) fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut MachineState) -> T) -> T {
        let mut state = lock(&self.state);
        let changed = change(&mut state);
        self.dispatch(&mut state);
        changed
    }

    /// Like [`Self::update`], for a change that is not worth waiting for.
    pub(super) fn try_update(self: &Arc<Self>, change: impl FnOnce(&mut MachineState)) {
        if let Ok(mut state) = self.state.try_lock() {
            change(&mut state);
            self.dispatch(&mut state);
        }
    }

    fn dispatch(self: &Arc<Self>, state: &mut MachineState) {
        // A request that ends either sees that the queue is engaged and comes here, or is seen below to have ended.
        let was_engaged = self.free_below.swap(state.scheduler.free_below(), SeqCst) == 0;
        let now = Instant::now();
        while let Some((ticket, waiter)) =
            state.scheduler.admit(self.load(), |waiter| waiter.member.has_room(), now)
        {
            self.grant(ticket, waiter, state);
        }
        while state.scheduler.shed().is_some() {}
        self.free_below.store(state.scheduler.free_below(), SeqCst);
        self.is_holding_back.store(state.scheduler.is_holding_back(), Relaxed);
        if state.is_ticking && !was_engaged && self.is_engaged() {
            self.hurry.notify_one();
        } else if !state.is_ticking
            && !state.is_at_rest()
            && let Ok(runtime) = Handle::try_current()
        {
            state.is_ticking = true;
            runtime.spawn(Arc::clone(self).keep_ticking());
        }
    }

    fn load(&self) -> Load {
        let in_flight = self.in_flight.load(SeqCst);
        Load { in_flight, unsent: in_flight.saturating_sub(self.sent.load(Relaxed)) }
    }

    fn grant(&self, ticket: Ticket, waiter: Waiter, state: &mut MachineState) {
        waiter.member.active.fetch_add(1, SeqCst);
        state.report.count_admitted();
        self.in_flight.fetch_add(1, SeqCst);
        if waiter.turn.send(()).is_err() {
            waiter.member.active.fetch_sub(1, SeqCst);
            self.in_flight.fetch_sub(1, SeqCst);
            state.scheduler.release(ticket);
        }
    }

    async fn keep_ticking(self: Arc<Self>) {
        loop {
            let _ = timeout(if self.is_engaged() { TICK } else { SLOW_TICK }, self.hurry.notified()).await;
            let is_at_rest = self.update(|state| {
                state.tick(self.in_flight.load(SeqCst), Instant::now());
                state.is_ticking = !state.is_at_rest();
                !state.is_ticking
            });
            if is_at_rest {
                return;
            }
        }
    }
}

impl MachineState {
    fn tick(&mut self, in_flight: usize, now: Instant) {
        self.scheduler.tick(in_flight, now);
        let classes = || {
            let classes = self.scheduler.classes();
            classes
                .map(|(length, waiter)| Backlogged {
                    member: &waiter.member,
                    rule: waiter.rule.as_ref(),
                    length,
                })
                .collect()
        };
        self.report.update(self.scheduler.limit().is_some(), classes, now);
    }

    fn is_at_rest(&self) -> bool {
        self.scheduler.is_at_rest() && self.report.is_at_rest()
    }
}

const SLOW_TICK: Duration = Duration::from_secs(1);
