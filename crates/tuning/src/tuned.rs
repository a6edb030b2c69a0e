//! Where a tuning stands, and what follows from its runs.

use crate::history::{BASELINE, Goal, History, Run, Stage, Trial, lower_median};
use crate::interval::Interval;

/// A run is stopped after so many times the leader's time, or in a confirmation its own.
const FAR_BEHIND: f64 = 3.0;
const HUNG: f64 = 5.0;
/// Added to that, since a launcher's start varies by seconds.
const SLACK_SECONDS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Finished,
    /// There is more to run.
    Paused,
    BaselineFailed,
}

pub struct Tuned {
    pub history: History,
    pub goal: Goal,
    /// The candidates that have entered a race, the best first.
    pub ranking: Vec<usize>,
    /// The challenger and its speedup over the baseline, once it has enough fresh runs.
    pub confirmed: Option<(usize, Interval)>,
    pub end: End,
}

impl Tuned {
    pub(crate) fn costs(&self, candidate: usize, stage: Stage, rounds: usize) -> Vec<f64> {
        let values = self.history.values(candidate, stage, rounds);
        values.into_iter().map(|value| self.goal.cost(value)).collect()
    }

    /// Infinite if one of its runs in these rounds gave no value.
    pub(crate) fn score(&self, candidate: usize, stage: Stage, rounds: usize) -> f64 {
        let costs = Some(self.costs(candidate, stage, rounds)).filter(|it| it.len() == rounds);
        costs.and_then(lower_median).unwrap_or(f64::INFINITY)
    }

    pub(crate) fn is_out(&self, candidate: usize, counts: impl Fn(Stage) -> bool) -> bool {
        let mut runs = self.history.of(candidate).filter(|run| counts(run.trial.stage));
        runs.any(|run| run.value().is_none())
    }

    /// The best of the others. Nothing if each of its runs in the races was worse than each of the baseline's.
    pub(crate) fn challenger(&self) -> Option<usize> {
        let raced = |candidate| {
            let runs = self.history.of(candidate);
            let runs = runs.filter(|it| matches!(it.trial.stage, Stage::Layouts | Stage::Settings));
            runs.map(|run| run.value().map_or(f64::INFINITY, |value| self.goal.cost(value)))
        };
        let is_sound = |it: &usize| *it != BASELINE && !self.is_out(*it, |_| true);
        let best =
            self.ranking.iter().copied().filter(is_sound).find(|&it| raced(it).count() > 0)?;
        let worst = raced(BASELINE).reduce(f64::max).unwrap_or(f64::INFINITY);
        raced(best).any(|cost| cost <= worst).then_some(best)
    }

    /// The seconds after which a run is stopped.
    pub(crate) fn limit(&self, Trial { candidate, stage, .. }: Trial) -> Option<f64> {
        let cost = |run: &Run| Some((self.goal.cost(run.value()?), run.seconds));
        let longest = |candidate| self.history.of(candidate).filter_map(cost).map(|it| it.1);
        let (times, seconds) = match stage {
            // With cold caches, it may take any time.
            Stage::WarmUp => return None,
            Stage::Confirmation { .. } => (HUNG, longest(candidate).reduce(f64::max)?),
            _ if candidate == BASELINE => (HUNG, longest(BASELINE).reduce(f64::max)?),
            _ => {
                let best = self.history.0.iter().filter_map(cost);
                let (_, seconds) = best.min_by(|a, b| a.0.total_cmp(&b.0))?;
                // By a metric, a run that is as long as the baseline's may still be the best.
                let floor =
                    longest(BASELINE).reduce(f64::min).filter(|_| self.goal != Goal::WallTime);
                (FAR_BEHIND, seconds.max(floor.unwrap_or(0.0)))
            }
        };
        Some(times * seconds + SLACK_SECONDS)
    }
}
