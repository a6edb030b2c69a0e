//! The runs of a tuning so far.

use serde::{Deserialize, Serialize};

/// Its number among the candidates.
pub const BASELINE: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    WallTime,
    LowMetric,
    HighMetric,
}

impl Goal {
    /// Lower is better, and a ratio of two costs is a speedup.
    pub(crate) fn cost(self, value: f64) -> f64 {
        match self {
            Self::WallTime | Self::LowMetric => value,
            Self::HighMetric => value.recip(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", tag = "stage")]
pub enum Stage {
    /// The baseline's first run in each call, which fills the caches and is no sample.
    WarmUp,
    Layouts,
    /// The best layout against itself with one more setting.
    Settings,
    /// Fresh runs of the baseline and of the candidate that came out best.
    Confirmation {
        challenger: usize,
    },
    /// The baseline after a last run that failed, to see that the nodes still work. It is no sample.
    Control,
}

/// A run that the procedure asks for. It asks for none twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Trial {
    /// The candidate's number.
    pub candidate: usize,
    #[serde(flatten)]
    pub stage: Stage,
    /// From 0.
    pub round: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", tag = "outcome")]
pub enum Outcome {
    Measured {
        /// Finite, and above 0.
        value: f64,
    },
    /// It hung, or was far behind.
    Stopped,
    Failed {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Run {
    #[serde(flatten)]
    pub trial: Trial,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// From the launcher's start to its end.
    pub seconds: f64,
    /// What `--prepare` took before that.
    pub seconds_before: f64,
    /// The file with its output, in the folder of results.
    pub log: String,
}

impl Run {
    pub fn value(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Measured { value } => Some(value),
            _ => None,
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed { .. })
    }

    /// What went wrong, if anything did.
    pub fn trouble(&self) -> Option<String> {
        match &self.outcome {
            Outcome::Measured { .. } => None,
            Outcome::Stopped => Some(format!("stopped after {:.1} s", self.seconds)),
            Outcome::Failed { cause } => Some(cause.clone()),
        }
    }
}

/// In the order in which they ran.
#[derive(Clone, Debug, Default)]
pub struct History(pub Vec<Run>);

impl History {
    /// Forgets the failures at the end of a call, which the end of its allocation may have caused.
    /// Runs that were stopped go too, if even the baseline gave no value.
    pub fn forget_last_failures(&mut self) {
        let last_sound = self.0.iter().rposition(|run| run.value().is_some());
        let last = self.0.split_off(last_sound.map_or(0, |it| it + 1));
        if last.iter().all(|run| run.trial.candidate != BASELINE) {
            self.0.extend(last.into_iter().filter(|run| !run.has_failed()));
        }
    }

    pub(crate) fn find(&self, trial: Trial) -> Option<&Run> {
        self.0.iter().find(|run| run.trial == trial)
    }

    pub fn of(&self, candidate: usize) -> impl Iterator<Item = &Run> + Clone {
        self.0.iter().filter(move |run| run.trial.candidate == candidate)
    }

    /// In the first `rounds` of a stage.
    pub(crate) fn values(&self, candidate: usize, stage: Stage, rounds: usize) -> Vec<f64> {
        let runs = self.of(candidate).filter(|run| run.trial.stage == stage);
        runs.filter(|run| run.trial.round < rounds).filter_map(Run::value).collect()
    }

    /// Of the candidate's runs that came to an end, with their preparation.
    pub(crate) fn usual_seconds(&self, candidate: usize) -> Option<f64> {
        let ended = self.of(candidate).filter(|run| run.value().is_some());
        lower_median(ended.map(|run| run.seconds + run.seconds_before).collect())
    }
}

/// Disturbances only ever slow a run, so of two middle values the lower is the truer.
pub(crate) fn lower_median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().checked_sub(1)? / 2).copied()
}
