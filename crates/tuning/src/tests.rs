//! The whole procedure, on a simulated machine.

use std::convert::Infallible;
use std::f64::consts::TAU;

use itertools::Itertools;

use crate::*;

const TRIALS: u64 = 1000;

/// Each run has 5% noise, and some take up to twice as long.
struct Simulated {
    /// The true time of each candidate.
    seconds: Vec<f64>,
    slow_share: f64,
    /// The machine slows by this share with each run.
    drift: f64,
    random: fastrand::Rng,
    fails: fn(Trial) -> bool,
    runs: usize,
    most_runs: usize,
    seconds_left: f64,
}

impl Simulated {
    fn new(seconds: &[f64], seed: u64) -> Self {
        Self {
            seconds: seconds.to_vec(),
            slow_share: 0.05,
            drift: 0.0,
            random: fastrand::Rng::with_seed(seed),
            fails: |_| false,
            runs: 0,
            most_runs: usize::MAX,
            seconds_left: f64::INFINITY,
        }
    }

    fn tune(&mut self) -> Tuned {
        self.resume(History::default())
    }

    fn resume(&mut self, history: History) -> Tuned {
        let layouts =
            (0..self.seconds.len()).map(|it| Entrant { candidate: it, variation_of: None });
        self.tune_among(&layouts.collect_vec(), history)
    }

    fn tune_among(&mut self, entrants: &[Entrant], history: History) -> Tuned {
        let seed = self.random.u64(..);
        let Ok(tuned) = tune(self, entrants, Goal::WallTime, history, seed);
        tuned
    }
}

impl Bench for Simulated {
    type Error = Infallible;

    fn run(&mut self, trial: Trial, limit: Option<f64>) -> Result<Option<Run>, Infallible> {
        let random = &mut self.random;
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
        let slowed = if random.f64() < self.slow_share { 1.2 + 0.8 * random.f64() } else { 1.0 };
        let drifted = 1.0 + self.drift * self.runs as f64;
        let value = self.seconds[trial.candidate] * (1.0 + 0.05 * normal) * slowed * drifted;
        let (seconds, outcome) = match limit.filter(|&limit| limit < value) {
            _ if (self.fails)(trial) => (0.1, Outcome::Failed { cause: "crashed".into() }),
            Some(limit) => (limit, Outcome::Stopped),
            None => (value, Outcome::Measured { value }),
        };
        self.seconds_left -= seconds;
        let has_ended = self.runs < self.most_runs && self.seconds_left >= 0.0;
        self.runs += usize::from(has_ended);
        let log = String::new();
        Ok(has_ended.then_some(Run { trial, outcome, seconds, seconds_before: 0.0, log }))
    }

    fn seconds_left(&self) -> f64 {
        self.seconds_left
    }
}

/// Of 12 layouts, one that is not the baseline is `speedup` times as fast as the others.
fn simulate(speedup: f64, change: impl Fn(&mut Simulated)) -> Vec<(usize, Tuned)> {
    let trial = |seed| {
        let (mut seconds, special) = ([100.0; 12], 1 + seed as usize % 11);
        seconds[special] /= speedup;
        let mut bench = Simulated::new(&seconds, seed);
        change(&mut bench);
        (special, bench.tune())
    };
    (0..TRIALS).map(trial).collect()
}

fn runs(trials: &[(usize, Tuned)]) -> (f64, usize) {
    let counts = trials.iter().map(|(_, tuned)| tuned.history.0.len());
    (counts.clone().sum::<usize>() as f64 / TRIALS as f64, counts.max().unwrap())
}

type Change = fn(&mut Simulated);

const MACHINES: [(&str, Change); 3] = [
    ("5% slow runs", |_| {}),
    ("10% slow runs", |it| it.slow_share = 0.1),
    ("5% slow runs and drift", |it| it.drift = 0.005),
];

#[test]
fn equal_layouts_seldom_give_a_gain() {
    for (name, machine) in MACHINES {
        let trials = simulate(1.0, machine);
        let claims = trials.iter().filter(|(_, it)| it.verdict() == Verdict::Faster).count();
        let (mean, most) = runs(&trials);
        println!("{name}: {claims} false gains in {TRIALS}, {mean} runs, at most {most}");
        assert!(claims <= 50 && most <= 60);
    }
}

#[test]
fn a_layout_that_is_15_percent_faster_is_found_and_its_gain_is_not_overstated() {
    for (name, machine) in MACHINES {
        let trials = simulate(1.15, machine);
        let found = trials.iter().filter(|(special, it)| it.best() == *special).count();
        let intervals = trials.iter().filter_map(|(special, tuned)| {
            tuned.confirmed.filter(|it| it.0 == *special).map(|it| it.1)
        });
        let intervals = intervals.collect_vec();
        let missed = intervals.iter().filter(|it| !(it.low..=it.high).contains(&1.15)).count();
        let gain = intervals.iter().map(|it| it.estimate).sum::<f64>() / intervals.len() as f64;
        let (mean, most) = runs(&trials);
        println!(
            "{name}: found in {found} of {TRIALS} as {gain:.3}x, {missed} intervals miss, {mean} runs, at most {most}"
        );
        assert!(found >= 900 && most <= 60 && missed <= 50 && (gain - 1.15).abs() < 0.01);
    }
}

#[test]
fn settings_add_no_false_gains_and_few_runs() {
    let layouts = (0..12).map(|candidate| Entrant { candidate, variation_of: None });
    let settings = (12..48).map(|it| Entrant { candidate: it, variation_of: Some(it % 12) });
    let entrants = layouts.chain(settings).collect_vec();
    let trial =
        |seed| (0, Simulated::new(&[100.0; 48], seed).tune_among(&entrants, History::default()));
    let trials = (0..TRIALS).map(trial).collect_vec();
    let claims = trials.iter().filter(|(_, it)| it.verdict() == Verdict::Faster).count();
    let (mean, most) = runs(&trials);
    println!("with settings: {claims} false gains in {TRIALS}, {mean} runs, at most {most}");
    assert!(claims <= 50 && most <= (12 + 3) * 10 / 2);
}

#[test]
fn a_budget_that_holds_one_run_still_gets_on() {
    let mut bench = Simulated { slow_share: 0.0, ..Simulated::new(&[100.0, 90.0], 10) };
    let end = (0..40).fold(History::default(), |history, _| {
        bench.seconds_left = 150.0;
        bench.resume(history).history
    });
    let runs = end.0.len();
    let tuned = bench.resume(end);
    assert_eq!((tuned.end, tuned.history.0.len()), (End::Finished, runs));
}

#[test]
fn a_layout_that_is_far_behind_or_fails_runs_once_and_never_wins() {
    let mut bench = Simulated::new(&[100.0, 10.0, 1e9, 70.0], 1);
    bench.fails = |trial| trial.candidate == 1;
    let tuned = bench.tune();
    assert_eq!([1, 2].map(|it| tuned.history.of(it).count()), [1, 1]);
    assert!(tuned.history.of(2).all(|run| run.outcome == Outcome::Stopped && run.seconds < 400.0));
    assert_eq!((tuned.best(), tuned.end), (3, End::Finished));
}

#[test]
fn a_challenger_that_fails_late_gives_way_to_the_next() {
    let mut bench = Simulated::new(&[100.0, 40.0, 60.0], 2);
    bench.fails = |trial| trial.candidate == 1 && trial.round == 4;
    assert_eq!(bench.tune().best(), 2);
}

#[test]
fn a_baseline_that_is_far_behind_is_still_measured() {
    let (challenger, speedup) = Simulated::new(&[1000.0, 10.0], 3).tune().confirmed.unwrap();
    assert!(challenger == 1 && (speedup.low..speedup.high).contains(&100.0), "{speedup:?}");
}

#[test]
fn a_baseline_that_fails_at_once_or_often_ends_the_tuning() {
    type Fails = fn(Trial) -> bool;
    let faults: [(Fails, End); 3] = [
        (|it| it.stage == Stage::WarmUp, End::BaselineFailed),
        (|it| it.candidate == BASELINE && it.round > 1, End::BaselineFailed),
        (|it| it.candidate == BASELINE && it.round == 1, End::Finished),
    ];
    for (fails, end) in faults {
        let tuned = Simulated { fails, ..Simulated::new(&[100.0, 50.0], 4) }.tune();
        assert_eq!((tuned.end, tuned.best()), (end, usize::from(end == End::Finished)));
    }
}

#[test]
fn a_baseline_that_is_clearly_the_best_needs_no_confirmation() {
    let tuned = Simulated::new(&[50.0, 100.0, 110.0], 5).tune();
    assert_eq!((tuned.confirmed, tuned.history.0.len()), (None, 7));
}

#[test]
fn only_the_best_layout_is_tried_with_its_settings() {
    let parents = [None, None, Some(0), Some(1), Some(1)].into_iter().enumerate();
    let entrants = parents.map(|(candidate, variation_of)| Entrant { candidate, variation_of });
    let mut bench = Simulated::new(&[100.0, 70.0, 1.0, 70.0, 45.0], 6);
    let tuned = bench.tune_among(&entrants.collect_vec(), History::default());
    assert_eq!((tuned.best(), tuned.history.of(2).count()), (4, 0));
}

#[test]
fn a_setting_that_does_nothing_is_seldom_recommended_and_one_that_helps_mostly() {
    let parents = [None, None, Some(1), Some(1), Some(1)].into_iter().enumerate();
    let entrants = parents.map(|(candidate, variation_of)| Entrant { candidate, variation_of });
    let entrants = entrants.collect_vec();
    let with_setting = |speedup: f64| {
        let seconds = [100.0, 60.0, 60.0, 60.0, 60.0 / speedup];
        let best = |seed| Simulated::new(&seconds, seed).tune_among(&entrants, History::default());
        (0..TRIALS).filter(|&seed| best(seed).best() > 1).count()
    };
    let [useless, helpful] = [1.0, 1.15].map(with_setting);
    println!("a setting wins {useless} of {TRIALS} if none helps, and {helpful} if one gains 15%");
    assert!(useless <= 150 && helpful >= 800);
}

#[test]
fn a_tuning_that_is_interrupted_again_and_again_repeats_only_its_warm_up() {
    let mut bench = Simulated { most_runs: 0, ..Simulated::new(&[100.0, 99.0, 70.0, 98.0], 7) };
    let mut tuned = bench.tune();
    while tuned.end == End::Paused {
        bench.most_runs += 2;
        tuned = bench.resume(tuned.history);
        let warm_ups = tuned.history.0.iter().map(|run| run.trial.stage == Stage::WarmUp);
        assert_eq!(warm_ups.collect_vec(), [true, false].repeat(bench.most_runs / 2));
    }
    let trials = tuned.history.0.iter().map(|run| format!("{:?}", run.trial));
    assert!(tuned.best() == 2 && { trials }.all_unique());
}

#[test]
fn nodes_that_are_lost_give_no_verdict_and_the_next_call_goes_on() {
    let losses: [fn(Trial) -> bool; 2] = [
        |it| it.stage != Stage::WarmUp && (it.stage, it.round) != (Stage::Layouts, 0),
        |it| it.stage == Stage::Control || it.round >= 4,
    ];
    for fails in losses {
        let mut bench = Simulated { fails, ..Simulated::new(&[100.0, 50.0], 9) };
        let Tuned { end, mut history, .. } = bench.tune();
        assert_eq!(end, End::BaselineFailed);
        history.forget_last_failures();
        bench.fails = |_| false;
        let tuned = bench.resume(history);
        assert_eq!((tuned.end, tuned.best()), (End::Finished, 1));
    }
}

#[test]
fn a_baseline_that_failed_often_gets_another_chance_in_the_next_call() {
    let fails = |it: Trial| it.candidate == BASELINE && it.round > 1;
    let mut bench = Simulated { fails, ..Simulated::new(&[100.0, 50.0], 4) };
    let history = bench.tune().history;
    bench.fails = |_| false;
    assert_eq!(bench.resume(history).best(), 1);
}

#[test]
fn a_short_budget_goes_to_a_confirmation_and_the_next_call_finishes_the_race() {
    let mut seconds = [100.0; 12];
    seconds[5] = 50.0;
    let mut bench = Simulated { seconds_left: 2700.0, ..Simulated::new(&seconds, 8) };
    let tuned = bench.tune();
    assert_eq!((tuned.end, tuned.best()), (End::Paused, 5));
    assert!(bench.seconds_left >= 0.0);
    bench.seconds_left = f64::INFINITY;
    let tuned = bench.resume(tuned.history);
    assert_eq!((tuned.end, tuned.best()), (End::Finished, 5));
}
