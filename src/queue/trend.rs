//! Tells a queue at the origin from pages that are merely slow.
//!
//! Where requests queue, each waits for those ahead of it: the later it was sent, the more were ahead and the longer it
//! took, step after step. Slow pages and long polls take their time however many are ahead, and a change of pages is
//! one step, not several. So the evidence is a climb of several clear steps, in the order of sending.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::fair::PathClass;

/// An answer that was slow enough to tell something.
#[derive(Debug, Clone, Copy)]
pub struct TimedAnswer {
    pub sent: Instant,
    pub latency: Duration,
    /// How many other requests were at the origin when it was sent.
    pub ahead: usize,
    pub turn: Turn,
    pub content: Content,
}

/// Whether a request waited behind those that were sent before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Kept,
    /// It took an open connection while new ones were unanswered. An origin with a worker for each connection serves
    /// it first.
    MayOvertake,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// HTML on an open path, which has been answered quickly at some time.
    OnceQuickPage,
    /// Any other HTML.
    Page,
    Other,
}

impl TimedAnswer {
    pub fn answered(&self) -> Instant {
        self.sent + self.latency
    }
}

/// Quicker answers are no sign of a queue, and are not even reported.
pub const MIN_LATENCY: Duration = Duration::from_millis(30);

/// Static files stay quick while PHP is full, so answers are also examined without the quicker ones.
pub const FLOORS: [Duration; 4] =
    [MIN_LATENCY, Duration::from_millis(120), Duration::from_millis(480), Duration::from_secs(2)];

#[derive(Debug, Clone, Copy)]
pub struct Climb {
    pub bottom: Duration,
    pub top: Duration,
    /// Answers a second, lately.
    pub throughput: f64,
}

#[derive(Default)]
pub struct Trend {
    /// In the order of sending. The older they are, the fewer are kept.
    history: Vec<Recorded>,
    /// The requests sent last for each doubling of those that were ahead, from 4 on. The last to be answered would be
    /// the slowest.
    by_doubling: [VecDeque<TimedAnswer>; 12],
    recorded: u64,
    examined: Option<Instant>,
}

struct Recorded {
    serial: u64,
    class: PathClass,
    sample: TimedAnswer,
}

/// Which answers are examined together.
#[derive(Clone, Copy, PartialEq)]
enum View {
    All,
    Class(PathClass),
    InTurn,
}

impl View {
    fn holds(self, old: &Recorded) -> bool {
        match self {
            Self::All => true,
            Self::Class(class) => old.class == class,
            Self::InTurn => old.sample.turn == Turn::Kept,
        }
    }
}

impl Trend {
    /// Records an answer, and returns the climb that it completes. A lesser one will do if `is_crowded`: requests are
    /// waiting anyway, and the first answers to a sudden crowd may all be late, so that the true bottom never shows.
    pub fn record(&mut self, class: PathClass, sample: TimedAnswer, is_crowded: bool) -> Option<Climb> {
        let now = sample.answered();
        self.recorded += 1;
        let (serial, place) =
            (self.recorded, self.history.partition_point(|old| old.sample.sent <= sample.sent));
        self.history.insert(place, Recorded { serial, class, sample });
        if serial.is_multiple_of(THINNING) {
            self.history.retain(|old| old.serial.is_multiple_of(stride(serial - old.serial)));
        }
        if let Some(latest) =
            (sample.ahead / 4).checked_ilog2().and_then(|log| self.by_doubling.get_mut(log as usize))
        {
            latest.insert(latest.partition_point(|old| old.sent <= sample.sent), sample);
            latest.drain(..latest.len().saturating_sub(PER_DOUBLING));
        }
        let is_due =
            self.examined.is_none_or(|examined| now > examined + sample.latency.min(MAX_PAUSE * 16) / 16);
        if sample.latency < MIN_TOP || sample.ahead < MIN_AHEAD || !is_due {
            return None;
        }
        self.examined = Some(now);
        self.history.retain(|old| now < old.sample.sent + MEMORY);
        // Other classes may hide the climb of this one, and so may requests that went out of turn.
        let is_alone = self.history.iter().all(|old| old.class == class);
        let are_in_turn = self.history.iter().all(|old| old.sample.turn == Turn::Kept);
        let views = [
            Some(View::All),
            (!is_alone).then_some(View::Class(class)),
            (!are_in_turn).then_some(View::InTurn),
        ];
        FLOORS.into_iter().find_map(|floor| {
            views.iter().flatten().find_map(|&view| self.examine(floor, view, is_crowded, now))
        })
    }

    fn examine(&self, floor: Duration, view: View, is_crowded: bool, now: Instant) -> Option<Climb> {
        let seen: Vec<&Recorded> = self.seen(floor, view).collect();
        let throughput = |period| self.throughput(floor, view, period, now);
        let in_proportion =
            || (floor == MIN_LATENCY && view == View::All).then(|| self.climb_in_proportion(now))?;
        let (bottom, top) = climb_in_turn(&seen, view, throughput, is_crowded).or_else(in_proportion)?;
        // Requests that overtake are the origin's work too. Without them the limit would leave it partly idle.
        let whole = if view == View::InTurn { View::All } else { view };
        Some(Climb { bottom, top, throughput: self.throughput(floor, whole, top, now) })
    }

    fn seen(&self, floor: Duration, view: View) -> impl Iterator<Item = &Recorded> {
        self.history.iter().filter(move |old| old.sample.latency >= floor && view.holds(old))
    }

    /// Answers a second in the last `period`. Each sample stands for those that were dropped around it.
    fn throughput(&self, floor: Duration, view: View, period: Duration, now: Instant) -> f64 {
        let thinned = self.recorded - self.recorded % THINNING;
        let recent = self.seen(floor, view).filter(|old| now < old.sample.answered() + period);
        recent.map(|old| stride(thinned.saturating_sub(old.serial))).sum::<u64>() as f64
            / period.as_secs_f64()
    }

    /// The bottom and top of a climb over three doublings of the requests at the origin. It takes more answers to see,
    /// but shows also where pages differ widely and share the processor without waiting in line.
    fn climb_in_proportion(&self, now: Instant) -> Option<(Duration, Duration)> {
        let quantile = |samples: &VecDeque<TimedAnswer>, one_in: usize| {
            let recent = samples.iter().filter(|sample| now < sample.sent + MEMORY);
            let mut latencies: Vec<Duration> = recent.map(|sample| sample.latency).collect();
            let count = Some(latencies.len()).filter(|count| *count >= GROUP)?;
            Some(*latencies.select_nth_unstable(count / one_in).1)
        };
        self.by_doubling.array_windows::<4>().find_map(|doublings| {
            let medians: Vec<Duration> =
                doublings.iter().map(|samples| quantile(samples, 2)).collect::<Option<_>>()?;
            let (bottom, top) = (medians[0], medians[3]);
            let is_step = |[lower, higher]: &[Duration; 2]| (*lower * 7 / 5..*lower * 7 / 2).contains(higher);
            let is_current = doublings[3].iter().any(|sample| now < sample.answered() + top / 4);
            let is_climb = medians.array_windows().all(is_step) && top >= MIN_TOP.max(bottom * 5);
            if !(is_climb && is_current) {
                return None;
            }
            // Where half the pages are quick and half slow, the median wanders between them. A queue slows the quick too.
            let slows_all = quantile(&doublings[3], 4)? >= quantile(&doublings[0], 4)? * 3 / 2;
            slows_all.then_some((bottom, top))
        })
    }
}

/// The bottom and top of a climb in the order of sending, found by walking back from the requests sent last.
fn climb_in_turn(
    seen: &[&Recorded],
    view: View,
    throughput: impl Fn(Duration) -> f64,
    is_crowded: bool,
) -> Option<(Duration, Duration)> {
    let groups: Vec<Cohort> = seen.rchunks_exact(GROUP).map(Cohort::of).collect();
    let top = groups.first().filter(|top| top.median >= MIN_TOP && top.ahead >= MIN_AHEAD)?;
    let throughput = throughput(top.median);
    let (mut step, mut steps) = (top, 0);
    for (index, earlier) in groups.iter().enumerate().skip(1) {
        let was_as_slow_with_fewer = earlier.median > step.median * 4 / 5 && earlier.ahead < step.ahead / 2;
        if was_as_slow_with_fewer || earlier.low > top.high * 5 / 4 {
            break;
        }
        // No queue leaps like this: the pages changed here. Its first step doubles the time, or triples it if the workers
        // first serve their open connections again.
        if groups[index.saturating_sub(2)..index].iter().any(|later| earlier.high * 7 / 2 < later.low) {
            break;
        }
        if earlier.high * 11 / 10 < step.low {
            // A queue that is longer by some time holds as many more requests as are answered in that time.
            let longer_by = throughput * (step.median - earlier.median).as_secs_f64();
            if (step.ahead.saturating_sub(earlier.ahead) as f64) < longer_by / 3.0 {
                break;
            }
            (step, steps) = (earlier, steps + 1);
        }
    }
    let is_lesser_climb = is_crowded && top.median >= (step.median * 3 / 2).max(step.median + MIN_TOP * 2);
    let is_climb = steps >= MIN_STEPS && (top.median >= step.median * 3 || is_lesser_climb);
    // Few requests keep their turn, except as a sudden crowd arrives. Among so few, steps also come about by chance.
    let is_chance = view == View::InTurn && top.ahead < step.ahead * 2;
    (is_climb && !is_chance).then_some((step.median, top.median))
}

/// One in how many samples is kept at this age: 64 for each doubling of it.
fn stride(age: u64) -> u64 {
    1 << (age / 64).max(1).ilog2()
}

/// Requests that were sent one after another. `low` and `high` each leave out one outlier.
struct Cohort {
    low: Duration,
    median: Duration,
    high: Duration,
    ahead: usize,
}

impl Cohort {
    fn of(group: &[&Recorded]) -> Self {
        let mut latencies: [Duration; GROUP] = std::array::from_fn(|index| group[index].sample.latency);
        latencies.sort_unstable();
        let ahead = group.iter().map(|old| old.sample.ahead).sum::<usize>() / GROUP;
        Self { low: latencies[1], median: latencies[GROUP / 2], high: latencies[GROUP - 2], ahead }
    }
}

const GROUP: usize = 8;
const PER_DOUBLING: usize = 128;
const THINNING: u64 = 256;
const MIN_STEPS: usize = 3;
/// A shorter queue than this harms nobody.
const MIN_TOP: Duration = Duration::from_millis(500);
const MIN_AHEAD: usize = 16;
const MEMORY: Duration = Duration::from_secs(600);
/// Between two examinations, which slower answers need less often.
const MAX_PAUSE: Duration = Duration::from_millis(250);

#[cfg(test)]
mod tests {
    use super::*;

    /// A hundred requests at once, for 16 workers that need 200 ms each. Each worker answers one more on its open
    /// connection before it takes the next from the backlog.
    #[test]
    fn a_queue_is_found_although_some_requests_overtake_it() {
        let (start, round) = (Instant::now(), Duration::from_millis(200));
        let sample =
            |sent, latency, ahead, turn| TimedAnswer { sent, latency, ahead, turn, content: Content::Page };
        let waited = (0..100).map(|ahead| {
            let rounds = if ahead < 16 { 1 } else { ahead as u32 / 16 + 2 };
            sample(start + Duration::from_micros(ahead as u64), round * rounds, ahead, Turn::Kept)
        });
        let overtook = (0..16).map(|_| sample(start + round, round, 99, Turn::MayOvertake));
        let mut answers: Vec<_> = waited.chain(overtook).collect();
        answers.sort_by_key(TimedAnswer::answered);

        let (mut trend, class) = (Trend::default(), PathClass { site: 0, rule: Some(1) });
        let climb = answers.into_iter().find_map(|answer| trend.record(class, answer, false));
        assert_eq!(climb.map(|climb| climb.bottom), Some(round));
    }
}
