//! How many requests an overloaded origin should have at once: found, and followed, by experiment.
//!
//! Up to the number that the origin can work on together, the knee, latency does not depend on the limit. Beyond it,
//! latency grows in proportion. So the latencies at two limits, one twice the other, tell where the knee is.

use std::time::{Duration, Instant};

use super::trend::{Climb, MIN_LATENCY, TimedAnswer};

pub struct Limit {
    places: f64,
    phase: Experiment,
    round: Round,
    /// The typical latency at `places`, in seconds.
    usual: f64,
    quickest_page: Duration,
    /// Whether the last experiment, or a slow start, suggests that the limit is far too high.
    is_far: bool,
    /// The most requests that any under the limit has found at the origin.
    most_ahead: usize,
}

#[derive(Clone, Copy)]
enum Experiment {
    /// If latency stays as high under a limit as it was without, it was not for a queue.
    Trial {
        unlimited: f64,
        began: Instant,
    },
    Cruise {
        rounds: u32,
    },
    Halved,
    Doubled,
}

/// The origin was not overloaded after all.
pub struct FalseAlarm;

impl Limit {
    pub fn new(climb: Climb, now: Instant) -> Self {
        let (bottom, top) = (climb.bottom.as_secs_f64(), climb.top.as_secs_f64());
        // The bottom of the climb may be of cheaper pages than those that caused it.
        let usual = (bottom * HEADROOM).min(top * 0.6).max((top / 3.0).min(2.0 * QUICK_ENOUGH));
        let places = (climb.throughput * usual).max(MIN_PLACES);
        let (phase, round) =
            (Experiment::Trial { unlimited: top, began: now }, Round::new(places / 2.0, now));
        let quickest_page = (climb.bottom / 2).clamp(MIN_LATENCY, Duration::from_secs_f64(QUICK_ENOUGH));
        Self { places, phase, round, usual, quickest_page, is_far: usual > 5.0 * QUICK_ENOUGH, most_ahead: 0 }
    }

    pub fn places(&self) -> usize {
        let factor = match self.phase {
            Experiment::Halved => 0.5,
            Experiment::Doubled => 2.0,
            Experiment::Trial { .. } | Experiment::Cruise { .. } => 1.0,
        };
        (self.places * factor).round() as usize
    }

    pub fn usual(&self) -> Duration {
        Duration::from_secs_f64(self.usual)
    }

    /// Whether what was sent before the limit may still be ahead of what is sent under it.
    pub fn is_on_trial(&self) -> bool {
        matches!(self.phase, Experiment::Trial { .. })
    }

    /// Much quicker answers, such as static files, do not wait where the pages do and say nothing about them.
    pub fn is_like_a_page(&self, sample: TimedAnswer) -> bool {
        sample.latency >= self.quickest_page.max(self.usual() / 3)
    }

    /// Records the answer to a request that the limit did not count.
    pub fn record_other(&mut self, sample: TimedAnswer) {
        if let Experiment::Trial { unlimited, began } = self.phase
            && sample.sent < began
            && sample.sent + Duration::from_secs_f64(6.0 * unlimited) > began
            && self.round.unsettled <= 0.0
        {
            self.round.left_over += 1.0;
        }
    }

    /// `is_full` tells whether requests are waiting for places. If not, the limit is not what sets the latency.
    pub fn record(&mut self, sample: TimedAnswer, is_full: bool) -> Result<(), FalseAlarm> {
        let (now, is_trial) = (sample.answered(), self.is_on_trial());
        self.most_ahead = self.most_ahead.max(sample.ahead);
        // Leaving out all the quicker pages would hide what a lower limit does, so that is only for the trial.
        let floor = self.quickest_page.clamp(self.usual() / 8, self.usual() / 3);
        let is_telling = if is_trial { self.is_like_a_page(sample) } else { sample.latency > floor };
        if sample.sent < self.round.began || !is_telling {
            return Ok(());
        }
        self.round.record(sample, is_full, is_trial);
        // Slow pages give few samples, and a wrong limit must not last for minutes.
        let is_hurried = is_trial || now > self.round.first_answer.unwrap_or(now) + LONG_ROUND;
        let wanted = if is_hurried { MIN_SAMPLES / 2.0 } else { MIN_SAMPLES.max(self.places() as f64) };
        if self.round.samples < wanted {
            return Ok(());
        }
        let (latency, was_full) = (self.round.latency(), self.round.full > self.round.samples * 0.75);
        let before = self.places();
        self.phase = match self.phase {
            Experiment::Trial { unlimited, .. } if latency > unlimited * 0.85 => {
                // Long polls end too, but others take their places, so the crowd at the origin stays as large.
                let (left_over, fewer) = (self.round.left_over, (self.most_ahead - sample.ahead) as f64);
                let was_draining = left_over > wanted / 4.0 && fewer > left_over / 2.0;
                self.round = Round::new(self.places / 2.0, self.round.began);
                return if was_draining { Ok(()) } else { Err(FalseAlarm) };
            }
            // The pages are slower than was thought, so the origin is now doing less than it did.
            Experiment::Trial { .. } if latency > self.usual * 1.5 => {
                self.scale(latency / self.usual);
                Experiment::Cruise { rounds: CRUISE_ROUNDS }
            }
            Experiment::Trial { .. } => {
                self.usual = latency;
                Experiment::Cruise { rounds: CRUISE_ROUNDS }
            }
            Experiment::Cruise { rounds } => self.after_cruise(rounds, latency, was_full),
            Experiment::Halved => self.after_halving(latency),
            Experiment::Doubled => self.after_doubling(latency, was_full),
        };
        let changed = self.places() != before;
        self.round = if changed { Round::new(self.places() as f64, now) } else { self.round.next() };
        Ok(())
    }

    fn after_cruise(&mut self, rounds: u32, latency: f64, was_full: bool) -> Experiment {
        let has_jumped = latency > self.usual * 2.0 || latency < self.usual / 2.0;
        self.usual = if has_jumped { latency } else { self.usual.midpoint(latency) };
        if !was_full {
            return Experiment::Cruise { rounds };
        }
        match has_jumped || rounds >= CRUISE_ROUNDS {
            false => Experiment::Cruise { rounds: rounds + 1 },
            true if has_jumped || self.usual < QUICK_ENOUGH => Experiment::Doubled,
            true => Experiment::Halved,
        }
    }

    fn after_halving(&mut self, latency: f64) -> Experiment {
        let knee = (latency / self.usual).max(0.5);
        if knee > 0.85 {
            return Experiment::Doubled;
        }
        // If latency has halved too, the knee is lower still, and all we know is the way to it.
        let was_far = std::mem::replace(&mut self.is_far, knee < 0.53);
        let (factor, rounds) = match (was_far, self.is_far) {
            (true, true) => (0.6, CRUISE_ROUNDS),
            (false, true) => (0.8, CRUISE_ROUNDS - 1),
            (_, false) => (knee * HEADROOM, 1),
        };
        self.scale(factor);
        Experiment::Cruise { rounds }
    }

    fn after_doubling(&mut self, latency: f64, was_full: bool) -> Experiment {
        let knee = 2.0 * self.usual / latency;
        if knee > 1.6 {
            (self.places, self.usual) = ((self.places * 2.0).min(MAX_PLACES), latency);
            return if was_full { Experiment::Doubled } else { Experiment::Cruise { rounds: 1 } };
        }
        if knee > 1.25 {
            self.usual /= knee;
            self.scale(knee * HEADROOM);
        }
        Experiment::Cruise { rounds: 1 }
    }

    /// Beyond the knee, latency follows the limit.
    fn scale(&mut self, factor: f64) {
        let places = (self.places * factor).clamp(MIN_PLACES, MAX_PLACES);
        (self.usual, self.places) = (self.usual * places / self.places, places);
    }
}

/// The answers at one limit.
struct Round {
    began: Instant,
    /// How many answers are still to pass before the origin has settled at this limit.
    unsettled: f64,
    first_answer: Option<Instant>,
    samples: f64,
    /// How many of the samples found requests waiting.
    full: f64,
    /// Answers to what was sent before the limit.
    left_over: f64,
    time: f64,
    weighted_logs: f64,
}

impl Round {
    fn new(unsettled: f64, began: Instant) -> Self {
        Self {
            began,
            unsettled,
            first_answer: None,
            samples: 0.0,
            full: 0.0,
            left_over: 0.0,
            time: 0.0,
            weighted_logs: 0.0,
        }
    }

    fn next(&self) -> Self {
        Self::new(0.0, self.began)
    }

    /// In a trial, the first requests stand behind all that was sent before the limit, and so do any sent meanwhile.
    fn record(&mut self, sample: TimedAnswer, is_full: bool, is_trial: bool) {
        let latency = sample.latency.as_secs_f64();
        if self.unsettled > 0.0 {
            self.unsettled -= 1.0;
            if is_trial && self.unsettled <= 0.0 {
                self.began = sample.answered();
            }
        } else {
            self.first_answer.get_or_insert(sample.answered());
            self.samples += 1.0;
            self.full += f64::from(is_full);
            self.time += latency;
            self.weighted_logs += latency * latency.ln();
        }
    }

    /// The geometric mean, with each request weighed by how long it held its place.
    fn latency(&self) -> f64 {
        (self.weighted_logs / self.time).exp()
    }
}

/// The limit over the knee. It keeps the origin busy, and adds this much less one to a page's time.
const HEADROOM: f64 = 1.8;
/// Seconds. A lower limit would gain nothing that a visitor notices.
const QUICK_ENOUGH: f64 = 0.15;
const MIN_PLACES: f64 = 4.0;
const MAX_PLACES: f64 = 65_535.0;
const MIN_SAMPLES: f64 = 32.0;
const LONG_ROUND: Duration = Duration::from_secs(3);
const CRUISE_ROUNDS: u32 = 8;
