//! What a tuning has found, as it is reported.

use itertools::Itertools;
use serde::Serialize;

use crate::history::{BASELINE, Goal, Run, Stage};
use crate::interval::Interval;
use crate::tuned::{End, Tuned};

/// One way to run the job.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Candidate {
    /// The baseline has 0.
    pub number: usize,
    /// What it adds to the job's own flags.
    pub flags: Vec<String>,
    /// Why it may be faster.
    pub idea: String,
    /// Its ranks, their size, and how they lie.
    pub layout: String,
    pub ranks: u32,
    pub nodes: u32,
    /// On the fullest node.
    pub ranks_per_node: u32,
    /// Of the smallest rank.
    pub threads: u32,
    /// The codes of its warnings.
    pub warnings: Vec<String>,
    /// The number of the layout to which it adds one setting. It runs only if that layout wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variation_of: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Measured,
    NotRun,
    /// A run hung, or was far behind.
    Stopped,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Standing {
    #[serde(flatten)]
    pub candidate: Candidate,
    pub status: Status,
    /// Seconds or the metric, of every run that gave a value, but for warm-ups and controls.
    pub samples: Vec<f64>,
    /// Those of the samples that were taken to confirm the result.
    pub fresh_samples: Vec<f64>,
    /// Of the fresh samples if there are any, else of all. It has a 95% interval from six samples
    /// on, and with fewer their range.
    pub median: Option<Interval>,
}

impl From<Candidate> for Standing {
    fn from(candidate: Candidate) -> Self {
        let (samples, fresh_samples) = Default::default();
        Self { candidate, status: Status::NotRun, samples, fresh_samples, median: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Faster,
    /// Nothing was shown to be faster than the baseline.
    NoDifference,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Conclusion {
    pub verdict: Verdict,
    /// Otherwise the same command goes on from here.
    pub finished: bool,
    /// Of the challenger over the baseline, from fresh runs, with a 95% interval. 1 without a challenger.
    pub speedup: Interval,
    pub goal: Goal,
    pub baseline: Standing,
    /// The challenger if that is faster, else the baseline.
    pub best: Standing,
    /// The candidate that was compared with the baseline on fresh runs.
    pub challenger: Option<Standing>,
    /// The best first. Variations that never ran are left out.
    pub candidates: Vec<Standing>,
    pub runs: Vec<Run>,
}

impl Tuned {
    pub fn verdict(&self) -> Verdict {
        match self.confirmed {
            Some((_, speedup)) if speedup.low > 1.0 => Verdict::Faster,
            _ => Verdict::NoDifference,
        }
    }

    /// The number of the candidate to use.
    pub fn best(&self) -> usize {
        self.confirmed.filter(|_| self.verdict() == Verdict::Faster).map_or(BASELINE, |it| it.0)
    }

    /// `candidates` are by number.
    pub fn conclusion(&self, candidates: &[Candidate]) -> Conclusion {
        let standing = |number: usize| self.standing(&candidates[number]);
        let challenger = self.confirmed.map(|(challenger, _)| challenger);
        let numbers = self.ranking.iter().copied().chain([BASELINE]).unique();
        let ranked = numbers.map(standing).sorted_by(|a, b| {
            let key = |it: &Standing| {
                let cost = it.median.map_or(f64::INFINITY, |it| self.goal.cost(it.estimate));
                // A row with fewer runs may look better than the proven winner.
                let has_won =
                    self.verdict() == Verdict::Faster && it.candidate.number == self.best();
                ((!has_won, it.status), cost)
            };
            let (a, b) = (key(a), key(b));
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        Conclusion {
            verdict: self.verdict(),
            finished: self.end == End::Finished,
            speedup: self.confirmed.map_or(Interval::ONE, |(_, speedup)| speedup),
            goal: self.goal,
            baseline: standing(BASELINE),
            best: standing(self.best()),
            challenger: challenger.map(standing),
            candidates: ranked.collect(),
            runs: self.history.0.clone(),
        }
    }

    fn standing(&self, candidate: &Candidate) -> Standing {
        let runs = self.history.of(candidate.number);
        let samples = runs
            .clone()
            .filter(|it| !matches!(it.trial.stage, Stage::WarmUp | Stage::Control))
            .filter_map(Run::value)
            .collect_vec();
        let fresh_samples = self.confirmed.map_or(Vec::new(), |(challenger, _)| {
            self.history.values(candidate.number, Stage::Confirmation { challenger }, usize::MAX)
        });
        let status = match runs.clone().find(|run| run.value().is_none()) {
            // The baseline stays in the comparison, whatever one of its runs did.
            _ if candidate.number == BASELINE && !samples.is_empty() => Status::Measured,
            Some(run) if run.has_failed() => Status::Failed,
            Some(_) => Status::Stopped,
            None if samples.is_empty() => Status::NotRun,
            None => Status::Measured,
        };
        let shown = if fresh_samples.is_empty() { &samples } else { &fresh_samples };
        let median = Interval::of_median(shown).filter(|_| status == Status::Measured);
        Standing { candidate: candidate.clone(), status, samples, fresh_samples, median }
    }
}
