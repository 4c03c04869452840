//! How a site's requests get their places at the origin, and give them back.

use std::{
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{
            AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::Instant,
};

use tokio::sync::oneshot;

use super::{
    fair::{Flow, PathClass, Ticket, Tier},
    machine::{MachineQueue, MachineState, Waiter},
    member::QueueMember,
    status::QueueStatus,
    trend::{MIN_LATENCY, TimedAnswer, Turn},
};
use crate::sync::clock;

/// Who asks for a place, and for what.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// The `Disallow` rule of `*` that the request falls under, as written.
    pub rule: Option<&'a str>,
    pub weight: u8,
    pub client: IpAddr,
}

pub struct SiteQueue {
    machine: Arc<MachineQueue>,
    member: Arc<QueueMember>,
    /// The addresses from which the origin would call itself.
    own_addresses: Vec<IpAddr>,
}

impl SiteQueue {
    pub fn new(machine: Arc<MachineQueue>, name: &str, cap: usize, own_addresses: Vec<IpAddr>) -> Self {
        let member =
            QueueMember { name: name.into(), status: OnceLock::new(), cap, active: AtomicUsize::new(0) };
        Self { machine, member: Arc::new(member), own_addresses }
    }

    /// Keeps `status` up to date from now on.
    pub fn report_to(&self, status: &Arc<QueueStatus>) {
        if self.member.status.set(Arc::clone(status)).is_ok() {
            self.machine.update(|state| state.report.add_member(&self.member));
        }
    }

    /// A place and one of the site's connections, if the request need not ask. [`Self::free_connection`] must follow.
    pub fn try_enter<'a>(&'a self, claim: &'a Claim<'a>) -> Option<Permit<'a>> {
        let is_free = self.machine.in_flight.load(Relaxed) < self.machine.free_below.load(Relaxed);
        (is_free && self.member.try_take()).then(|| {
            self.machine.in_flight.fetch_add(1, SeqCst);
            Permit::new(self, claim, None)
        })
    }

    /// Waits for what [`Self::try_enter`] gives. None if the queue is full, and this request is among the first to lose.
    pub async fn enter<'a>(&'a self, claim: &'a Claim<'a>, bytes: usize) -> Option<Permit<'a>> {
        let is_origin = self.own_addresses.contains(&claim.client);
        let tier = if is_origin && claim.weight <= 1 { Tier::Origin } else { Tier::Weight(claim.weight) };
        let flow = Flow { class: self.class(claim), tier, network: claim.client.into() };
        let (turn, receiver) = oneshot::channel();
        let waiter = Waiter { member: Arc::clone(&self.member), rule: claim.rule.map(Arc::from), turn };
        let bytes = bytes + claim.rule.map_or(0, str::len);
        self.member.status().add_to_length(1);
        let ticket = self.machine.update(|state| state.scheduler.join(flow, bytes, waiter, Instant::now()));
        let mut in_line = InLine { site: self, ticket: Some(ticket), receiver };
        (&mut in_line.receiver).await.ok()?;
        Some(Permit::new(self, claim, in_line.ticket.take()))
    }

    /// One of the site's connections, ahead of whoever waits. [`Self::free_connection`] must follow.
    pub fn try_take_connection(&self) -> bool {
        self.member.try_take()
    }

    pub fn free_connection(&self) {
        if self.member.active.fetch_sub(1, SeqCst) >= self.member.cap && self.machine.is_engaged() {
            self.machine.update(|_| ());
        }
    }

    pub fn count_refused(&self) {
        self.machine.update(|state| state.report.count_refused());
    }

    /// Whether the origin may have more requests than it can work on.
    pub fn is_holding_back(&self) -> bool {
        self.machine.is_holding_back.load(Relaxed)
    }

    /// Whether requests wait because all of the site's connections are in use.
    pub fn is_waiting_at_cap(&self) -> bool {
        !self.member.has_room() && self.member.status().length() > 0
    }

    /// How many requests the origin gets at once, while it is overloaded.
    pub fn limit(&self) -> Option<usize> {
        self.machine.limit()
    }

    fn class(&self, claim: &Claim<'_>) -> PathClass {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        PathClass { site: KEYS.hash_one(&self.member.name), rule: claim.rule.map(|rule| KEYS.hash_one(rule)) }
    }
}

/// A waiting request. If it is dropped before it has used its turn, it is never sent on.
struct InLine<'a> {
    site: &'a SiteQueue,
    ticket: Option<Ticket>,
    receiver: oneshot::Receiver<()>,
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        let SiteQueue { machine, member, .. } = self.site;
        member.status().add_to_length(-1);
        let Some(ticket) = self.ticket else { return };
        machine.update(|state| {
            if state.scheduler.leave(ticket).is_none() && self.receiver.try_recv().is_ok() {
                member.active.fetch_sub(1, SeqCst);
                machine.in_flight.fetch_sub(1, SeqCst);
                state.scheduler.release(ticket);
            }
        });
    }
}

/// A request at the origin, until the head of its answer. Dropped before that, it counts as abandoned by its client.
pub struct Permit<'a> {
    site: &'a SiteQueue,
    claim: &'a Claim<'a>,
    /// None if it did not have to ask.
    ticket: Option<Ticket>,
    /// When it was sent, and how many were ahead of it.
    sent: Option<(Instant, usize, Turn)>,
    ending: Ending,
}

pub enum Ending {
    Abandoned,
    /// If the answer is HTML, `page` is a hash of its URL.
    Answered {
        page: Option<u64>,
    },
    /// The request failed, or its time was the client's as much as the origin's.
    Untimed,
}

impl<'a> Permit<'a> {
    fn new(site: &'a SiteQueue, claim: &'a Claim<'a>, ticket: Option<Ticket>) -> Self {
        Self { site, claim, ticket, sent: None, ending: Ending::Abandoned }
    }

    /// To be called just before the origin gets the first byte, which settles the request's turn there.
    pub fn mark_sent(&mut self, turn: Turn) {
        self.sent.get_or_insert_with(|| {
            (clock::now().into_std(), self.site.machine.sent.fetch_add(1, Relaxed), turn)
        });
    }

    pub fn leave(mut self, ending: Ending) {
        self.ending = ending;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let machine = &self.site.machine;
        machine.in_flight.fetch_sub(1, SeqCst);
        let sent = self.sent.inspect(|_| _ = machine.sent.fetch_sub(1, Relaxed));
        let sample = match (sent, &self.ending) {
            (Some((sent, ahead, turn)), &Ending::Answered { page }) => {
                let latency = clock::now().into_std() - sent;
                let content = machine.quick_pages.record(page, self.claim.rule.is_none(), latency);
                Some(TimedAnswer { sent, latency, ahead, turn, content })
            }
            _ => None,
        };
        let end = |state: &mut MachineState| match (sample, self.ticket, &self.ending) {
            (Some(sample), ticket, _) => {
                state.scheduler.answered(ticket, self.site.class(self.claim), sample, &machine.quick_pages)
            }
            (None, Some(ticket), Ending::Abandoned) => state.scheduler.abandon(ticket),
            (None, Some(ticket), _) => drop(state.scheduler.release(ticket)),
            (None, None, _) => {}
        };
        if self.ticket.is_some() || machine.is_engaged() {
            machine.update(end);
        } else if sample.is_some_and(|sample| sample.latency >= MIN_LATENCY) {
            machine.try_update(end);
        }
    }
}
