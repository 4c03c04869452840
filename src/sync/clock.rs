//! The time, read at most once each time that a connection's task is polled.

use std::cell::Cell;

use tokio::time::Instant;

#[derive(Clone, Copy)]
enum Reading {
    /// No poll is under way, so every call reads the clock.
    Live,
    Due,
    Taken(Instant),
}

thread_local!(static READING: Cell<Reading> = const { Cell::new(Reading::Live) });

/// Within [`during_poll`], it stands still from the first call on.
pub fn now() -> Instant {
    match READING.get() {
        Reading::Taken(now) => now,
        Reading::Live => Instant::now(),
        Reading::Due => {
            let now = Instant::now();
            READING.set(Reading::Taken(now));
            now
        }
    }
}

pub fn during_poll<T>(poll: impl FnOnce() -> T) -> T {
    /// It also runs if the task panics.
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            READING.set(Reading::Live);
        }
    }
    READING.set(Reading::Due);
    let _restore = Restore;
    poll()
}

#[cfg(test)]
mod tests {
    use std::{thread::sleep, time::Duration};

    use super::*;

    #[test]
    fn time_stands_still_within_a_poll_and_nowhere_else() {
        let later = || {
            sleep(Duration::from_millis(1));
            now()
        };
        let (first, second) = during_poll(|| (now(), later()));
        assert_eq!(first, second);
        let times = [second, during_poll(later), later(), later()];
        assert!(times.is_sorted_by(|earlier, later| earlier < later));
    }
}
