//! An origin that keeps up is never taken to be overloaded.

use super::world::{Arrivals::*, Origin, Page::*, Random, Traffic, World};

const AMPLE: Origin = Origin { workers: usize::MAX, cores: None, frozen: None };

/// The longest that any request waited in our queue.
#[track_caller]
fn longest_wait(origin: Origin, traffic: &[Traffic], seed: u64) -> f64 {
    let world = World::run(origin, traffic, 30.0, seed);
    assert_eq!(world.overloads, [], "seed {seed}: {traffic:?}");
    (0..traffic.len())
        .map(|index| world.quantile(index, 0.0, 1.0, |request| request.sent))
        .fold(0.0, f64::max)
}

#[test]
fn a_tenfold_rise_never_waits_whatever_the_pages() {
    for seed in 0..40 {
        let mut random = Random(seed);
        let page = Work(0.02 * 250f64.powf(random.unit()), random.between(0.0, 1.5));
        let rate = random.between(2.0, 12.0);
        let rise = Traffic::new(page, PerSecond(9.0 * rate)).during(12.0, 99.0);
        assert_eq!(
            longest_wait(AMPLE, &[Traffic::new(page, PerSecond(rate)), rise], seed),
            0.0,
            "seed {seed}"
        );
    }
}

#[test]
fn a_growing_crowd_never_waits_whatever_the_pages() {
    for seed in 0..40 {
        let mut random = Random(seed);
        let crowd =
            Traffic::new(Work(random.between(0.5, 5.0), random.between(0.0, 1.5)), Clients(300, 25.0));
        assert_eq!(longest_wait(AMPLE, &[crowd], seed), 0.0, "seed {seed}");
    }
}

#[test]
fn slow_pages_among_quick_ones_never_wait() {
    for seed in 0..10 {
        let quick = Traffic::new(Work([0.005, 0.05][seed as usize % 2], 0.3), PerSecond(100.0));
        let slow = Traffic::new(Work(3.0, 0.1), PerSecond(100.0)).during(5.0, 99.0);
        assert_eq!(longest_wait(AMPLE, &[quick, slow], seed), 0.0);
    }
}

/// With these seeds, the median climbs by chance.
#[test]
fn as_many_slow_pages_as_quick_ones_never_wait() {
    for seed in [1269, 1942, 1989, 2398] {
        let mut random = Random(seed);
        let quick = Traffic::new(Work(random.between(0.005, 0.3), 0.3), PerSecond(100.0));
        let slow = Traffic::new(Work(random.between(0.5, 3.0), random.between(0.1, 0.8)), PerSecond(100.0));
        assert_eq!(longest_wait(AMPLE, &[quick, slow.during(5.0, 99.0)], seed), 0.0);
    }
}

#[test]
fn two_thousand_long_polls_at_once_are_all_open_within_two_seconds() {
    // With these seeds, the few requests that keep their turn climb by chance.
    let climbing = [1045, 1457, 1537].map(|seed| (seed, (0.0, 30.0)));
    let lengths = [(25.0, 25.0), (0.0, 30.0), (5.0, 5.0), (4.0, 6.0)].repeat(3);
    for (seed, (low, high)) in (0..).zip(lengths).chain(climbing) {
        let polls = Traffic::new(Wait(low, high), Clients(2000, 0.1)).during(5.0, 99.0);
        assert!(longest_wait(AMPLE, &[Traffic::new(Work(0.1, 0.5), PerSecond(20.0)), polls], seed) < 2.0);
    }
}

#[test]
fn a_crowd_on_slow_disallowed_pages_is_left_alone_while_some_open_pages_are_quick() {
    for seed in 0..30 {
        let crowd = Traffic::new(Work(5.0, 0.3), Clients(300, 5.0)).during(5.0, 99.0).under_rule(1);
        let [quick, slow] = [0.02, 3.0].map(|work| Traffic::new(Work(work, 0.3), PerSecond(3.0)));
        assert_eq!(longest_wait(AMPLE, &[crowd, quick, slow], seed), 0.0);
    }
}

#[test]
fn a_restart_is_no_overload() {
    for seed in 0..10 {
        let origin = Origin { workers: 200, frozen: Some((10.0, 14.0)), ..AMPLE };
        let pages = |rate| Traffic::new(Work(0.05, 0.5), PerSecond(rate));
        assert_eq!(longest_wait(origin, &[pages(100.0)], seed), 0.0);
        assert_eq!(longest_wait(origin, &[pages(10.0), pages(90.0).under_rule(1)], seed), 0.0);
    }
}

#[test]
fn an_origin_at_four_fifths_of_its_capacity_is_left_alone() {
    for seed in 0..10 {
        let traffic = Traffic::new(Work(0.2, 0.7), PerSecond(64.0));
        assert_eq!(longest_wait(Origin { workers: 16, ..AMPLE }, &[traffic], seed), 0.0);
    }
}

/// Only the trial can tell this from a queue.
#[test]
fn pages_that_slow_down_by_themselves_are_soon_let_go() {
    for seed in 0..5 {
        let world = World::run(AMPLE, &[Traffic::new(Slowing(0.1, 0.03), PerSecond(100.0))], 40.0, seed);
        assert!(!world.overloads.is_empty());
        assert!(world.overloads.iter().all(|(from, to)| to - from < 5.0), "{:?}", world.overloads);
        assert_eq!(world.quantile(0, 0.0, 0.7, |request| request.sent), 0.0);
    }
}

#[test]
fn long_polls_that_end_do_not_prolong_the_trial() {
    let polls = Traffic::new(Wait(1.0, 10.0), Clients(500, 5.0)).under_rule(1);
    let traffic = [Traffic::new(Slowing(0.05, 0.1), PerSecond(5.0)), polls];
    let overloads: Vec<_> =
        (0..8).flat_map(|seed| World::run(AMPLE, &traffic, 25.0, seed).overloads).collect();
    assert!(!overloads.is_empty() && overloads.iter().all(|(from, to)| to - from < 5.0), "{overloads:?}");
}
