//! Keeps our own idle connections from starving our new ones.
//!
//! A server with a worker for each connection, as Apache's prefork is, accepts a new connection only when an old one
//! closes. Until then the new one lies in the kernel's backlog, and from here that looks just like a slow page. So a new
//! connection that is overdue has an old one closed for it, which costs a healthy origin no more than a handshake.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::sync::{Throttle, lock};

/// The connections to one listening socket that may not have been accepted yet. All sites that dial it share this.
pub struct Backlog {
    /// Spares the lock while there are none.
    is_empty: AtomicBool,
    state: Mutex<BacklogState>,
    closes: Throttle,
}

/// A worker's idle connections.
pub trait IdleHolder: Send + Sync {
    fn is_holding_back(&self) -> bool;

    /// Closes the oldest that leads to `backlog`. If there is none, the holder must list itself anew when it has one.
    fn close_idle(&self, backlog: &Backlog) -> bool;
}

#[derive(Default)]
struct BacklogState {
    unanswered: BTreeMap<u64, Unanswered>,
    dialled: u64,
    /// About the quickest that a new connection has been answered lately, and when that was last revised.
    quickest: Option<(Duration, Instant)>,
    holders: Vec<Weak<dyn IdleHolder>>,
    is_watched: bool,
}

struct Unanswered {
    since: Instant,
    connected: Option<Instant>,
    /// When an old connection was last closed for it.
    relieved: Option<Instant>,
    purpose: DialReason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DialReason {
    Page,
    /// The origin will not answer until the client is done.
    Upload,
    /// A request of our own, which is quicker than the site's pages.
    Own,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            is_empty: AtomicBool::new(true),
            state: Mutex::default(),
            closes: Throttle::per_second(EAGER_CLOSES),
        }
    }
}

impl Backlog {
    pub fn begin(self: &Arc<Self>, purpose: DialReason) -> NewConnection {
        let mut state = lock(&self.state);
        state.dialled += 1;
        let id = state.dialled;
        state
            .unanswered
            .insert(id, Unanswered { since: Instant::now(), connected: None, relieved: None, purpose });
        self.is_empty.store(false, Relaxed);
        if !std::mem::replace(&mut state.is_watched, true) {
            tokio::spawn(Arc::clone(self).watch());
        }
        NewConnection { backlog: Arc::clone(self), id }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty.load(Relaxed)
    }

    /// Whether a connection that has just become idle should be closed for the sake of a new one. While the queue holds
    /// requests back, none need be overdue: the origin is then to serve them in the order that they were sent.
    pub fn wants_close(&self, is_holding_back: bool) -> bool {
        !self.is_empty()
            && ((is_holding_back && self.closes.admit()) || lock(&self.state).relieve(Instant::now()))
    }

    pub fn list(&self, holder: Weak<dyn IdleHolder>) {
        let holders = &mut lock(&self.state).holders;
        if holders.len() == holders.capacity() {
            holders.retain(|holder| holder.strong_count() > 0);
            holders.reserve(holders.len());
        }
        holders.push(holder);
    }

    /// Whether a request for a page has waited for `time` on a connection that may not have been accepted.
    pub fn has_page_waited(&self, time: Duration) -> bool {
        let state = lock(&self.state);
        state
            .unanswered
            .values()
            .find(|new| new.purpose != DialReason::Upload)
            .is_some_and(|new| new.since.elapsed() > time)
    }

    /// Closes connections that were idle already, which may be another worker's or another site's.
    async fn watch(self: Arc<Self>) {
        loop {
            sleep(PERIOD).await;
            let (mut holders, waiting) = {
                let mut state = lock(&self.state);
                state.is_watched = !state.unanswered.is_empty();
                if !state.is_watched {
                    return;
                }
                (std::mem::take(&mut state.holders), state.unanswered.len())
            };
            let mut closed = 0;
            while let Some(holder) = holders.last().filter(|_| closed < waiting) {
                let holder = holder.upgrade();
                let is_eager = holder.as_ref().is_some_and(|holder| holder.is_holding_back());
                if !is_eager && lock(&self.state).overdue(Instant::now()).is_none() {
                    break;
                } else if holder.is_some_and(|holder| holder.close_idle(&self)) {
                    lock(&self.state).relieve(Instant::now());
                    closed += 1;
                } else {
                    holders.pop();
                }
            }
            let listed = &mut lock(&self.state).holders;
            holders.append(listed);
            *listed = holders;
        }
    }
}

impl BacklogState {
    /// A connection that has waited too long. It is overdue again each time that its wait has doubled.
    fn overdue(&mut self, now: Instant) -> Option<&mut Unanswered> {
        let patience = self
            .quickest
            .map_or(MIN_PATIENCE, |(quickest, _)| (quickest * 3 / 2).clamp(MIN_PATIENCE, MAX_PATIENCE));
        let mut old = self.unanswered.values_mut().take_while(|new| now > new.since + patience);
        old.find(|new| new.relieved.is_none_or(|relieved| now > relieved + (relieved - new.since)))
    }

    fn relieve(&mut self, now: Instant) -> bool {
        self.overdue(now).map(|new| new.relieved = Some(now)).is_some()
    }
}

/// A connection from its dialling to its first answer.
pub struct NewConnection {
    backlog: Arc<Backlog>,
    id: u64,
}

impl NewConnection {
    pub fn connected(&self) {
        if let Some(new) = lock(&self.backlog.state).unanswered.get_mut(&self.id) {
            new.connected = Some(Instant::now());
        }
    }

    /// Servers accept in order, so all that were connected before this one was dialled have been accepted too.
    pub fn answered(self) {
        let (mut state, now) = (lock(&self.backlog.state), Instant::now());
        let Some(this) = state.unanswered.remove(&self.id) else { return };
        let is_accepted = |_: &u64, other: &mut Unanswered| other.connected.is_some_and(|at| at < this.since);
        state.unanswered.extract_if(..self.id, is_accepted).for_each(drop);
        if this.purpose == DialReason::Page {
            let faded = |(quickest, at): (Duration, Instant)| {
                quickest.mul_f64(1.0 + (now - at).div_duration_f64(FADING))
            };
            let took = now - this.since;
            state.quickest = Some((state.quickest.map_or(took, faded).min(took), now));
        }
    }
}

impl Drop for NewConnection {
    fn drop(&mut self) {
        let mut state = lock(&self.backlog.state);
        state.unanswered.remove(&self.id);
        self.backlog.is_empty.store(state.unanswered.is_empty(), Relaxed);
    }
}

const PERIOD: Duration = Duration::from_millis(50);
const MIN_PATIENCE: Duration = Duration::from_millis(100);
const MAX_PATIENCE: Duration = Duration::from_secs(1);
const FADING: Duration = Duration::from_secs(10);
/// A second. Many more would use up the ports, since each rests for a minute after its close.
const EAGER_CLOSES: u32 = 200;
