//! Finds an overload by whom it hurts.
//!
//! An origin with no limit on its workers slows all requests together. A sudden wave then shows no climb, and by itself
//! looks just like a crowd of long polls. But long polls leave the open pages quick.

use std::{
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{
    fair::PathClass,
    trend::{Climb, Content, MIN_LATENCY, TimedAnswer},
};

/// Open pages that have been quick, each in the slot that its hash chooses. All workers share this without a lock.
pub struct QuickPages {
    slots: [AtomicU32; SLOTS],
    /// One of them has been answered too quickly for the scheduler to hear of it.
    has_unreported: AtomicBool,
}

impl Default for QuickPages {
    fn default() -> Self {
        Self { slots: [const { AtomicU32::new(0) }; SLOTS], has_unreported: AtomicBool::new(false) }
    }
}

impl QuickPages {
    /// Notes how long an answer took, and tells what is known of it. If it is HTML, `page` is a hash of its URL.
    pub fn record(&self, page: Option<u64>, is_open: bool, latency: Duration) -> Content {
        let Some(page) = page else { return Content::Other };
        let (slot, tag) = (&self.slots[page as usize % SLOTS], (page >> 32) as u32 | 1);
        let is_known = slot.load(Relaxed) == tag;
        if !is_open || (latency >= QUICK && !is_known) {
            return Content::Page;
        }
        // Storing what is there already would take the cache line from the other workers.
        if !is_known {
            slot.store(tag, Relaxed);
        }
        if latency < MIN_LATENCY && !self.has_unreported.load(Relaxed) {
            self.has_unreported.store(true, Relaxed);
        }
        Content::OnceQuickPage
    }

    /// Whether a page has been too quick to report since the last call.
    pub fn take_unreported(&self) -> bool {
        self.has_unreported.swap(false, Relaxed)
    }
}

#[derive(Default)]
pub struct Bystanders {
    slowdown: Option<Slowdown>,
    /// Each alarm that brought no quick page makes the next take twice as long.
    alarms: u32,
}

/// The slow answers since pages that were quick began to be slow.
struct Slowdown {
    since: Instant,
    /// Those of such pages, less two for each that was quick after all.
    excess: u32,
    disallowed: u32,
    slowest: Duration,
}

impl Bystanders {
    pub fn note_quick_page(&mut self) {
        self.alarms = 0;
        self.slowdown.take_if(|slowdown| {
            slowdown.excess = slowdown.excess.saturating_sub(2);
            slowdown.excess == 0
        });
    }

    /// Records an answer. It returns a climb once open pages that were quick have been slow for a while, in a crowd that
    /// is mostly for disallowed pages.
    pub fn record(&mut self, class: PathClass, sample: TimedAnswer) -> Option<Climb> {
        let now = sample.answered();
        if is_quick_page(sample) {
            self.note_quick_page();
        }
        if sample.latency < SLOW || sample.ahead < CROWD {
            return None;
        }
        // What is known of an earlier crowd says nothing of this one.
        self.slowdown.take_if(|slowdown| now > slowdown.since + MEMORY);
        match sample.content {
            Content::OnceQuickPage => {
                self.slowdown
                    .get_or_insert(Slowdown { since: now, excess: 0, disallowed: 0, slowest: SLOW })
                    .excess += 1;
            }
            Content::Page if class.rule.is_some() => self.slowdown.as_mut()?.disallowed += 1,
            Content::Page | Content::Other => return None,
        }
        let slowdown = self.slowdown.as_mut()?;
        slowdown.slowest = slowdown.slowest.max(sample.latency);
        let Slowdown { since, excess, disallowed, slowest } = *slowdown;
        // After a restart all that waited is slow too, but it is answered at once.
        let lasted = now.saturating_duration_since(since);
        if excess < MIN_EXCESS || disallowed < 2 * excess || lasted < MIN_TIME * (1 << self.alarms) {
            return None;
        }
        (self.slowdown, self.alarms) = (None, self.alarms + 1);
        let throughput = f64::from(excess + disallowed) / lasted.as_secs_f64();
        Some(Climb { bottom: QUICK / 2, top: slowest, throughput })
    }
}

fn is_quick_page(sample: TimedAnswer) -> bool {
    sample.content == Content::OnceQuickPage && sample.latency < QUICK
}

/// The time that such an origin needs for the crowd that it already has. Until then, all is slow whatever the limit.
pub struct Drain {
    climb: Climb,
    began: Instant,
    /// When one of the crowd was last answered.
    last: Instant,
    answers: u32,
    quick_in_a_row: u32,
}

impl Drain {
    pub fn new(climb: Climb, now: Instant) -> Self {
        Self { climb, began: now, last: now, answers: 0, quick_in_a_row: 0 }
    }

    pub fn record(&mut self, class: PathClass, sample: TimedAnswer) {
        match sample.content {
            Content::OnceQuickPage if is_quick_page(sample) => self.quick_in_a_row += 1,
            Content::OnceQuickPage => self.quick_in_a_row = 0,
            Content::Page if class.rule.is_some() && sample.sent < self.began => {
                (self.last, self.answers) = (sample.answered(), self.answers + 1);
            }
            Content::Page | Content::Other => {}
        }
    }

    /// Once it is over: the climb, with the throughput that the origin has shown meanwhile.
    pub fn result(&self, now: Instant) -> Option<Climb> {
        let throughput = f64::from(self.answers) / (self.last - self.began).max(SLOW).as_secs_f64();
        (self.quick_in_a_row >= 2 * MIN_EXCESS || now > self.last + self.climb.top / 2)
            .then_some(Climb { throughput, ..self.climb })
    }
}

const QUICK: Duration = Duration::from_millis(250);
const SLOW: Duration = Duration::from_secs(1);
const CROWD: usize = 32;
const MIN_EXCESS: u32 = 4;
const SLOTS: usize = 1024;
const MIN_TIME: Duration = Duration::from_secs(2);
const MEMORY: Duration = Duration::from_secs(300);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::Turn;

    /// For ten seconds, the home page takes 3 s among many slow answers of this kind.
    fn raises_alarm(was_quick: bool, rule: Option<u64>, crowd: Content) -> bool {
        let (start, latency) = (Instant::now(), Duration::from_secs(3));
        let (pages, mut bystanders) = (QuickPages::default(), Bystanders::default());
        pages.record(Some(7), true, if was_quick { QUICK / 2 } else { latency });
        (0..1000).any(|tick| {
            let (rule, content) =
                if tick % 20 == 0 { (None, pages.record(Some(7), true, latency)) } else { (rule, crowd) };
            let sample = TimedAnswer {
                sent: start + Duration::from_millis(10 * tick),
                latency,
                ahead: 300,
                turn: Turn::Kept,
                content,
            };
            bystanders.record(PathClass { site: 0, rule }, sample).is_some()
        })
    }

    #[test]
    fn only_disallowed_pages_are_blamed_and_only_for_a_page_that_was_quick() {
        assert!(raises_alarm(true, Some(1), Content::Page));
        assert!(!raises_alarm(false, Some(1), Content::Page));
        assert!(!raises_alarm(true, None, Content::Page));
        assert!(!raises_alarm(true, Some(1), Content::Other));
    }
}
