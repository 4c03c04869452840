//! Which request goes to one origin machine, and when. A state machine: the caller brings the clock.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{
    bystanders::{Bystanders, QuickPages},
    fair::{FairQueue, Flow, FlowEvent, PathClass, Ticket},
    limit::{FalseAlarm, Limit},
    overloaded::{Admitted, Overloaded},
    ramp::{Load, Ramp},
    trend::{Climb, MIN_LATENCY, TimedAnswer, Trend},
};

/// `T` is whatever the caller needs to wake a request.
///
/// Requests below [`Self::free_below`] go to the origin without asking, and only their slow answers are reported.
pub struct Scheduler<T> {
    fair: FairQueue,
    waiting: BTreeMap<Ticket, Waiting<T>>,
    bytes: usize,
    tickets: Ticket,
    admitted: BTreeMap<Ticket, Admitted>,
    trend: Trend,
    bystanders: Bystanders,
    ramp: Ramp,
    overload: Option<Overloaded>,
}

struct Waiting<T> {
    flow: Flow,
    bytes: usize,
    since: Instant,
    waker: T,
}

impl<T> Scheduler<T> {
    pub fn new(now: Instant) -> Self {
        Self {
            fair: FairQueue::default(),
            waiting: BTreeMap::new(),
            bytes: 0,
            tickets: 0,
            admitted: BTreeMap::new(),
            trend: Trend::default(),
            bystanders: Bystanders::default(),
            ramp: Ramp::new(0, now),
            overload: None,
        }
    }

    /// While fewer requests than this are at the origin, the next need not ask.
    pub fn free_below(&self) -> usize {
        if self.overload.is_some() || !self.waiting.is_empty() { 0 } else { self.ramp.window() }
    }

    /// The limit, while the origin is overloaded.
    pub fn limit(&self) -> Option<&Limit> {
        self.overload.as_ref().map(|overload| &overload.limit)
    }

    /// Whether requests are held back for the origin's sake, and not only for a site's cap.
    pub fn is_holding_back(&self) -> bool {
        self.overload.is_some() || (!self.waiting.is_empty() && self.ramp.is_widening())
    }

    /// Whether [`Self::tick`] has nothing to do until the next request joins or answer is reported.
    pub fn is_at_rest(&self) -> bool {
        self.free_below() > 0 && self.ramp.is_at_rest()
    }

    /// For each class that has requests waiting: how many, and one of them.
    pub fn classes(&self) -> impl Iterator<Item = (usize, &T)> {
        self.fair.classes().map(|(length, ticket)| (length, &self.waiting[&ticket].waker))
    }

    /// `bytes` is the memory that the request keeps while it waits.
    pub fn join(&mut self, flow: Flow, bytes: usize, waker: T, now: Instant) -> Ticket {
        self.tickets += 1;
        self.bytes += bytes;
        self.waiting.insert(self.tickets, Waiting { flow, bytes, since: now, waker });
        self.fair.apply(flow, FlowEvent::Join(self.tickets));
        self.tickets
    }

    /// Takes a request out of the queue, if it is still there.
    pub fn leave(&mut self, ticket: Ticket) -> Option<T> {
        let waiting = self.waiting.remove(&ticket)?;
        self.bytes -= waiting.bytes;
        self.fair.apply(waiting.flow, FlowEvent::Leave(ticket));
        Some(waiting.waker)
    }

    /// A request that must be refused, while the queue is over its bounds.
    pub fn shed(&mut self) -> Option<T> {
        let is_over = self.waiting.len() > MAX_LENGTH || self.bytes > MAX_BYTES;
        self.leave(is_over.then(|| self.fair.last())??)
    }

    /// The next request that may go. `has_room` tells whether its site has a connection for it.
    pub fn admit(&mut self, load: Load, has_room: impl Fn(&T) -> bool, now: Instant) -> Option<(Ticket, T)> {
        let has_room = |ticket: &Ticket| has_room(&self.waiting[ticket].waker);
        let next = self.fair.next_by_site().find(has_room)?;
        let (ticket, holds_place) = match &mut self.overload {
            None => self.ramp.admit(load, now).then_some((next, true))?,
            Some(overload) => match overload.take_spare(|class| self.fair.next_in(class).filter(has_room)) {
                Some(ticket) => (ticket, false),
                None => overload
                    .has_place(&self.fair, self.waiting[&next].flow.class, now)
                    .then_some((next, true))?,
            },
        };
        let flow = self.waiting[&ticket].flow;
        if holds_place {
            self.fair.apply(flow, FlowEvent::TakePlace);
        }
        self.admitted.insert(ticket, Admitted { flow, sent: now, holds_place, abandoned: false });
        Some((ticket, self.leave(ticket)?))
    }

    /// The origin has begun its answer. `ticket` is None for a request that did not ask.
    pub fn answered(
        &mut self,
        ticket: Option<Ticket>,
        class: PathClass,
        sample: TimedAnswer,
        quick_pages: &QuickPages,
    ) {
        if quick_pages.take_unreported() {
            self.bystanders.note_quick_page();
        }
        let (now, was_admitted) = (sample.answered(), ticket.is_some_and(|ticket| self.release(ticket)));
        let is_on_trial = self.limit().is_some_and(Limit::is_on_trial);
        if sample.latency >= MIN_LATENCY && !is_on_trial {
            self.ramp.record(sample);
            // A climb in spite of the limit means that pages were taken for long polls. It all begins anew.
            let is_news =
                |climb: &Climb| self.overload.as_ref().is_none_or(|old| climb.top > old.patience() * 2);
            let is_crowded = self.overload.is_none() && self.is_holding_back();
            if let Some(climb) = self.trend.record(class, sample, is_crowded).filter(is_news) {
                return self.begin_overload(Overloaded::new(climb, sample, false));
            }
            if self.overload.is_none()
                && let Some(climb) = self.bystanders.record(class, sample)
            {
                return self.begin_overload(Overloaded::new(climb, sample, true));
            }
        }
        let Some(overload) = &mut self.overload else { return };
        if let Err(FalseAlarm) = overload.record(class, sample, was_admitted, !self.waiting.is_empty()) {
            self.end_overload(0, now);
        }
    }

    /// Frees the place of a request whose time tells nothing, and says whether it was still counted.
    pub fn release(&mut self, ticket: Ticket) -> bool {
        let Some(admitted) = self.admitted.remove(&ticket) else { return false };
        if admitted.holds_place {
            self.fair.apply(admitted.flow, FlowEvent::FreePlace);
        }
        true
    }

    /// The client left before the answer. Its place stays taken for as long as pages take, or leaving would be a way past the
    /// limit.
    pub fn abandon(&mut self, ticket: Ticket) {
        match self.admitted.get_mut(&ticket) {
            Some(admitted) if self.overload.is_some() => admitted.abandoned = true,
            _ => drop(self.release(ticket)),
        }
    }

    /// To be called every [`TICK`] while requests must ask, and now and then until it is at rest.
    pub fn tick(&mut self, in_flight: usize, now: Instant) {
        let Some(overload) = &mut self.overload else { return self.ramp.advance(in_flight, now) };
        if overload.is_over(self.waiting.first_key_value().map(|(_, oldest)| oldest.since), now) {
            return self.end_overload(in_flight, now);
        }
        for ticket in overload.expired(&self.admitted, now) {
            self.release(ticket);
        }
    }

    fn begin_overload(&mut self, overload: Overloaded) {
        // What is at the origin already drains by itself. Some of it is long polls, so none of it is counted.
        self.release_all();
        (self.overload, self.trend) = (Some(overload), Trend::default());
    }

    fn end_overload(&mut self, in_flight: usize, now: Instant) {
        self.ramp = Ramp::new(in_flight.max(self.admitted.len()), now);
        (self.overload, self.trend) = (None, Trend::default());
        self.release_all();
    }

    fn release_all(&mut self) {
        while let Some((&ticket, _)) = self.admitted.first_key_value() {
            self.release(ticket);
        }
    }
}

pub const TICK: Duration = Duration::from_millis(20);
pub const MAX_LENGTH: usize = 10_000;
pub const MAX_BYTES: usize = 32 << 20;
