//! The bodies that keep a connection to the origin at their clients' pace, by the network that holds them.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    task::Waker,
    time::Duration,
};

use atomic_waker::AtomicWaker;
use tokio::time::Instant;

use crate::{queue::ClientNetwork, sync::lock};

/// How one body is getting on.
pub struct Transfer {
    began: Instant,
    bytes: AtomicU64,
    awaits_client: AtomicBool,
    has_arrived: AtomicBool,
    is_broken: AtomicBool,
    is_evicted: AtomicBool,
    on_eviction: AtomicWaker,
}

impl Transfer {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            bytes: AtomicU64::new(0),
            awaits_client: AtomicBool::new(false),
            has_arrived: AtomicBool::new(false),
            is_broken: AtomicBool::new(false),
            is_evicted: AtomicBool::new(false),
            on_eviction: AtomicWaker::new(),
        })
    }

    /// Only the body's own worker calls this.
    pub fn note(&self, bytes: usize, awaits_client: bool) {
        self.bytes.store(self.bytes.load(Relaxed) + bytes as u64, Relaxed);
        self.awaits_client.store(awaits_client, Relaxed);
    }

    pub fn note_arrived(&self) {
        self.has_arrived.store(true, Relaxed);
    }

    pub fn note_broken(&self) {
        self.is_broken.store(true, Relaxed);
    }

    pub fn wake_on_eviction(&self, waker: &Waker) {
        self.on_eviction.register(waker);
    }

    pub fn awaits_client(&self) -> bool {
        self.awaits_client.load(Relaxed)
    }

    /// Whether the client has sent the whole of a request's body.
    pub fn has_arrived(&self) -> bool {
        self.has_arrived.load(Relaxed)
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken.load(Relaxed)
    }

    pub fn is_evicted(&self) -> bool {
        self.is_evicted.load(Relaxed)
    }

    /// Bytes a second.
    pub fn rate(&self) -> f64 {
        self.bytes.load(Relaxed) as f64 / self.began.elapsed().as_secs_f64()
    }

    fn is_slow(&self) -> bool {
        self.awaits_client() && !self.is_evicted() && self.began.elapsed() > MIN_AGE
    }
}

/// Those of one site.
#[derive(Default)]
pub struct Transfers {
    by_network: Mutex<HashMap<ClientNetwork, HashMap<usize, Arc<Transfer>>>>,
    /// How many networks hold more than their share.
    large_holders: AtomicUsize,
    last_eviction: Mutex<Option<Instant>>,
}

impl Transfers {
    pub fn hold(self: &Arc<Self>, network: ClientNetwork, transfer: &Arc<Transfer>) -> Holding {
        let (mut by_network, key) = (lock(&self.by_network), Arc::as_ptr(transfer).addr());
        let held = by_network.entry(network).or_default();
        held.insert(key, Arc::clone(transfer));
        self.large_holders.fetch_add(usize::from(held.len() == SHARE + 1), Relaxed);
        Holding { transfers: Arc::clone(self), network, key }
    }

    pub fn has_large_holder(&self) -> bool {
        self.large_holders.load(Relaxed) > 0
    }

    /// Whether one more upload of this network may stream without being buffered first. One of unknown length may be a
    /// side of a conversation, which buffering would stall, so more of those may until the origin runs out of room.
    pub fn may_stream(&self, network: ClientNetwork, is_length_known: bool) -> bool {
        if !self.has_large_holder() {
            return true;
        }
        let had_room = lock(&self.last_eviction).is_none_or(|at| at.elapsed() > WARY);
        let most = if had_room && !is_length_known { CONVERSATIONS } else { SHARE + 1 };
        lock(&self.by_network).get(&network).is_none_or(|held| held.len() < most)
    }

    /// Ends the slower half of the largest holder's slow transfers, and says how many that was.
    pub fn evict(&self) -> Option<usize> {
        let mut slow = self.of_largest_holder()?;
        *lock(&self.last_eviction) = Some(Instant::now());
        slow.sort_by_cached_key(|transfer| transfer.rate() as u64);
        slow.truncate(slow.len() / 2);
        for transfer in &slow {
            transfer.is_evicted.store(true, Relaxed);
            transfer.on_eviction.wake();
        }
        Some(slow.len())
    }

    /// The slow transfers of the network that has the most, if that is more than its share.
    pub fn of_largest_holder(&self) -> Option<Vec<Arc<Transfer>>> {
        let by_network = lock(&self.by_network);
        let large = by_network.values().filter(|held| held.len() > SHARE);
        let slow = large
            .map(|held| held.values().filter(|transfer| transfer.is_slow()).cloned().collect::<Vec<_>>());
        slow.max_by_key(Vec::len).filter(|slow| slow.len() > SHARE)
    }
}

/// A transfer counts against its network until this is dropped.
pub struct Holding {
    transfers: Arc<Transfers>,
    network: ClientNetwork,
    key: usize,
}

impl Drop for Holding {
    fn drop(&mut self) {
        let mut by_network = lock(&self.transfers.by_network);
        let Some(held) = by_network.get_mut(&self.network) else { return };
        held.remove(&self.key);
        self.transfers.large_holders.fetch_sub(usize::from(held.len() == SHARE), Relaxed);
        if held.is_empty() {
            by_network.remove(&self.network);
        }
    }
}

/// A network never loses a transfer while it has no more than this many.
const SHARE: usize = 3;
const CONVERSATIONS: usize = 32;
/// How long the origin counts as short of room after an eviction.
const WARY: Duration = Duration::from_secs(60);
const MIN_AGE: Duration = Duration::from_millis(300);
