//! Races the candidates, and confirms the best against the baseline.
//!
//! Each decision follows from the history alone, so a tuning resumes by starting from the top:
//! the runs that it has already are looked up.

use itertools::Itertools;

use crate::history::{BASELINE, Goal, History, Run, Stage, Trial};
use crate::interval::Interval;
use crate::tuned::{End, Tuned};

/// Nobody is dropped for one slow run.
const ROUNDS_PER_CUT: usize = 2;
/// A cut keeps one in so many, and only those that cost at most `CLOSE` times the leader.
const CUT: usize = 3;
const CLOSE: f64 = 1.25;
const SETTING_ROUNDS: usize = 4;
const CLEARLY: f64 = 1.01;
/// After so many pairs, the confirmation is judged at this risk. The risks add up to 5%.
const LOOKS: [(usize, f64); 2] = [(6, 0.01), (11, 0.04)];
const MOST_BASELINE_FAILURES: usize = 3;
/// How much longer than expected a confirmation may take, and still end inside the budget.
const RESERVE: f64 = 1.3;

/// Runs the candidates.
pub trait Bench {
    type Error;

    /// Stops the run after `limit` seconds. Nothing if the tuning was interrupted, or its time is up.
    fn run(&mut self, trial: Trial, limit: Option<f64>) -> Result<Option<Run>, Self::Error>;

    /// Infinite if there is no budget.
    fn seconds_left(&self) -> f64;
}

/// A candidate that can run.
#[derive(Clone, Copy, Debug)]
pub struct Entrant {
    pub candidate: usize,
    /// It only adds a setting to that layout, and runs only if the layout wins.
    pub variation_of: Option<usize>,
}

/// Goes on from `history`. The first of `entrants` is the baseline.
pub fn tune<B: Bench>(
    bench: &mut B,
    entrants: &[Entrant],
    goal: Goal,
    history: History,
    seed: u64,
) -> Result<Tuned, B::Error> {
    let tuned = Tuned { history, goal, ranking: Vec::new(), confirmed: None, end: End::Finished };
    let random = fastrand::Rng::with_seed(seed);
    let (is_warm, is_halted, has_all_run, baseline_failures) = Default::default();
    let mut procedure =
        Procedure { bench, tuned, random, is_warm, is_halted, has_all_run, baseline_failures };
    let raced = procedure.begin().and_then(|()| procedure.race_all(entrants));
    let ended = match raced {
        Ok(()) => procedure.confirm_best().and_then(|()| procedure.control()),
        Err(Break::Pause) => procedure.confirm_best().and(raced),
        Err(_) => raced,
    };
    let end = match ended {
        Ok(()) => End::Finished,
        Err(Break::Pause) => End::Paused,
        Err(Break::BaselineFailed) => End::BaselineFailed,
        Err(Break::Bench(error)) => return Err(error),
    };
    Ok(Tuned { end, ..procedure.tuned })
}

enum Break<E> {
    Pause,
    BaselineFailed,
    Bench(E),
}

type Step<T, B> = Result<T, Break<<B as Bench>::Error>>;

struct Procedure<'a, B> {
    bench: &'a mut B,
    tuned: Tuned,
    random: fastrand::Rng,
    /// This call needs no warm-up any more.
    is_warm: bool,
    /// Nothing more may run.
    is_halted: bool,
    /// Every layout has had a run.
    has_all_run: bool,
    /// In the confirmations of this call, so that the next call can go on once the cause is gone.
    baseline_failures: usize,
}

impl<B: Bench> Procedure<'_, B> {
    fn begin(&mut self) -> Step<(), B> {
        self.is_warm = self.tuned.history.usual_seconds(BASELINE).is_none();
        if self.is_warm { self.run_baseline(Stage::WarmUp) } else { Ok(()) }
    }

    /// A call that goes on may have other nodes, whose cold caches would count against a layout.
    fn warm_up_again(&mut self, next: Trial) -> Step<(), B> {
        let both = self.usual_seconds(BASELINE) + self.usual_seconds(next.candidate);
        // Even the shortest budget gets on.
        let has_time = both * RESERVE < self.bench.seconds_left();
        let is_cold = !std::mem::replace(&mut self.is_warm, true);
        if is_cold && has_time { self.run_baseline(Stage::WarmUp) } else { Ok(()) }
    }

    /// Once the allocation has ended or the disk is full, every layout fails, and that is no verdict.
    fn control(&mut self) -> Step<(), B> {
        let is_in_doubt = self.tuned.history.0.last().is_some_and(|run| run.value().is_none());
        if is_in_doubt { self.run_baseline(Stage::Control) } else { Ok(()) }
    }

    fn run_baseline(&mut self, stage: Stage) -> Step<(), B> {
        let rounds = self.tuned.history.of(BASELINE).map(|run| run.trial);
        let round = rounds.filter(|it| it.stage == stage).count();
        let value = self.measure(Trial { candidate: BASELINE, stage, round })?;
        value.map(drop).ok_or(Break::BaselineFailed)
    }

    fn race_all(&mut self, entrants: &[Entrant]) -> Step<(), B> {
        let varying = |layout| {
            let own = entrants.iter().filter(move |it| it.variation_of == layout);
            own.map(|it| it.candidate).collect_vec()
        };
        self.race_layouts(varying(None))?;
        // The user's own launch line has no variations, so the best of ours gets them.
        let best = self.tuned.ranking.iter().position(|&layout| {
            let is_sound = !self.tuned.is_out(layout, |stage| stage == Stage::Layouts);
            is_sound && (layout != BASELINE || !varying(Some(layout)).is_empty())
        });
        best.map_or(Ok(()), |it| self.race_settings(it, varying(Some(self.tuned.ranking[it]))))
    }

    fn race_layouts(&mut self, mut field: Vec<usize>) -> Step<(), B> {
        self.tuned.ranking.clone_from(&field);
        let mut rounds = 0;
        while field.len() > 1 {
            let scored = self.round(Stage::Layouts, rounds, &field)?;
            (rounds, self.has_all_run) = (rounds + 1, true);
            self.tuned.ranking.splice(..field.len(), scored.iter().map(|it| it.0));
            let (kept, most) = match field.len() {
                all if rounds % ROUNDS_PER_CUT != 0 => (all, f64::MAX),
                2 => (1, f64::MAX),
                all => (all.div_ceil(CUT).max(2), (scored[0].1 * CLOSE).min(f64::MAX)),
            };
            field = scored.iter().take(kept).filter(|it| it.1 <= most).map(|it| it.0).collect();
        }
        Ok(())
    }

    /// A setting has risks of its own, so it passes the layout at `place` in the ranking only if
    /// all its runs but one are clearly better than all of the layout's.
    fn race_settings(&mut self, place: usize, mut settings: Vec<usize>) -> Step<(), B> {
        let (layout, stage) = (self.tuned.ranking[place], Stage::Settings);
        self.tuned.ranking.extend(&settings);
        for round in 0..SETTING_ROUNDS {
            if settings.is_empty() {
                return Ok(());
            }
            let scored = self.round(stage, round, &[&[layout], settings.as_slice()].concat())?;
            let sound = scored.into_iter().filter(|it| it.1.is_finite()).map(|it| it.0);
            settings = match round + 1 {
                ROUNDS_PER_CUT => sound.take(1).filter(|&it| it != layout).collect(),
                _ => sound.filter(|&it| it != layout).collect(),
            };
        }
        let Some(&setting) = settings.first() else { return Ok(()) };
        let [own, other] = [setting, layout].map(|it| self.tuned.costs(it, stage, SETTING_ROUNDS));
        let wins = own.iter().filter(|&cost| other.iter().all(|other| cost * CLEARLY < *other));
        let is_better = wins.count() >= SETTING_ROUNDS - 1;
        self.tuned.ranking.retain(|&it| it != setting);
        self.tuned.ranking.insert(place + usize::from(!is_better), setting);
        Ok(())
    }

    /// Runs each of the `field` once, and gives each with its score so far, the best first.
    fn round(&mut self, stage: Stage, round: usize, field: &[usize]) -> Step<Vec<(usize, f64)>, B> {
        let mut order = field.to_vec();
        self.random.shuffle(&mut order);
        for candidate in order {
            self.measure(Trial { candidate, stage, round })?;
        }
        let scored = field.iter().map(|&it| (it, self.tuned.score(it, stage, round + 1)));
        Ok(scored.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect())
    }

    /// A challenger that fails in its confirmation gives way to the next.
    fn confirm_best(&mut self) -> Step<(), B> {
        while let Some(challenger) = self.tuned.challenger() {
            self.confirm(challenger)?;
            if self.tuned.confirmed.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn confirm(&mut self, challenger: usize) -> Step<(), B> {
        let stage = Stage::Confirmation { challenger };
        let (mut pairs, mut rounds) = (0, 0);
        for (needed, risk) in LOOKS {
            while pairs < needed {
                let mut order = [BASELINE, challenger];
                self.random.shuffle(&mut order);
                for candidate in order {
                    let value = self.measure(Trial { candidate, stage, round: rounds })?;
                    if value.is_none() && candidate == challenger {
                        self.tuned.confirmed = None;
                        return Ok(());
                    }
                }
                rounds += 1;
                pairs = self.tuned.history.values(BASELINE, stage, rounds).len();
                if self.baseline_failures >= MOST_BASELINE_FAILURES {
                    return Err(Break::BaselineFailed);
                }
            }
            let [old, new] = [BASELINE, challenger].map(|it| self.tuned.costs(it, stage, rounds));
            let speedup = Interval::of_ratio(&old, &new, risk).unwrap_or(Interval::ONE);
            self.tuned.confirmed = Some((challenger, speedup));
            if speedup.low > 1.0 || speedup.estimate <= 1.0 {
                break;
            }
        }
        Ok(())
    }

    /// Nothing if the run gave no value.
    fn measure(&mut self, trial: Trial) -> Step<Option<f64>, B> {
        if let Some(run) = self.tuned.history.find(trial) {
            return Ok(run.value());
        }
        self.warm_up_again(trial)?;
        let (usual, left) = (self.usual_seconds(trial.candidate), self.bench.seconds_left());
        let limit = self.tuned.limit(trial);
        let is_racing = matches!(trial.stage, Stage::Layouts | Stage::Settings);
        if is_racing && self.must_confirm_now(left, usual) {
            return Err(Break::Pause);
        }
        self.is_halted |= usual > left;
        let run = (!self.is_halted).then(|| self.bench.run(trial, limit).map_err(Break::Bench));
        let Some(run) = run.transpose()?.flatten() else {
            self.is_halted = true;
            return Err(Break::Pause);
        };
        let value = run.value();
        let is_confirming = matches!(trial.stage, Stage::Confirmation { .. });
        self.baseline_failures +=
            usize::from(is_confirming && trial.candidate == BASELINE && value.is_none());
        self.tuned.history.0.push(run);
        Ok(value)
    }

    /// The baseline's for a candidate that has not run, and 0 before that has.
    fn usual_seconds(&self, candidate: usize) -> f64 {
        let history = &self.tuned.history;
        history.usual_seconds(candidate).or(history.usual_seconds(BASELINE)).unwrap_or(0.0)
    }

    /// Whether the time that is `left` holds a confirmation now, and may not after the `next` run.
    fn must_confirm_now(&self, left: f64, next: f64) -> bool {
        let Tuned { history, ranking, .. } = &self.tuned;
        let leader = self.tuned.challenger().filter(|it| ranking.first() == Some(it));
        leader.filter(|_| self.has_all_run).is_some_and(|challenger| {
            let owed = [BASELINE, challenger].map(|candidate| {
                let done =
                    history.values(candidate, Stage::Confirmation { challenger }, LOOKS[0].0);
                (LOOKS[0].0 - done.len()) as f64 * history.usual_seconds(candidate).unwrap_or(0.0)
            });
            let owed: f64 = owed.iter().sum();
            owed > 0.0 && (owed..owed * RESERVE + next).contains(&left)
        })
    }
}
