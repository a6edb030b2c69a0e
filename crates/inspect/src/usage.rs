//! What a thread did between two readings of the kernel's counters.

use std::time::Duration;

use rankplan_model::cpuset::CpuSet;
use serde::{Deserialize, Serialize};

/// A thread that wants a CPU for this share of the time is busy. Threads that take turns on one
/// CPU and sleep at each barrier want it for little more than half.
pub(crate) const BUSY: f64 = 0.3;
/// On a crowded CPU a thread that only wakes now and then waits too, but hardly runs.
const LEAST_WORK: f64 = 0.01;
/// From this share of a CPU on, its core is not doing nothing.
pub(crate) const LIGHT: f64 = 0.05;

/// Since the thread started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub age: Duration,
    pub ran: Duration,
    /// For a CPU. Some kernels do not count it.
    pub waited: Option<Duration>,
    /// How often it gave up its CPU by itself.
    pub sleeps: Option<u64>,
    pub is_runnable: bool,
    pub awaits_io: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Asleep,
    /// It ran a little, waited for a disk, or has been busy for much of its life.
    Light,
    Busy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
    pub name: String,
    /// Its affinity.
    pub cpus: CpuSet,
    /// The share of the interval for which it ran, from 0 to 1.
    pub cpu_use: f64,
    /// The share for which it was ready to run, but had no CPU.
    pub cpu_wait: f64,
    pub activity: Activity,
}

impl Thread {
    pub fn is_busy(&self) -> bool {
        self.activity == Activity::Busy
    }

    /// The share of a CPU that it would take.
    pub fn demand(&self) -> f64 {
        (self.cpu_use + self.cpu_wait).min(1.0)
    }
}

/// To the nearest thousandth.
pub(crate) fn share(part: Duration, whole: Duration) -> f64 {
    (1000.0 * part.as_secs_f64() / whole.as_secs_f64().max(1e-3)).round() / 1000.0
}

impl Counters {
    /// The use, the wait and the activity. A thread that started in the interval has no `before`.
    pub(crate) fn since(&self, before: Option<&Self>, interval: Duration) -> (f64, f64, Activity) {
        let start = before.copied().unwrap_or_default();
        let cpu_use = share(self.ran.saturating_sub(start.ran), interval).min(1.0);
        let never_slept = self.sleeps.is_some() && self.sleeps == start.sleeps;
        let cpu_wait = match self.waited {
            // The kernel counts a wait only when it ends.
            _ if never_slept && start.is_runnable && self.is_runnable => 1.0,
            Some(waited) => {
                share(waited.saturating_sub(start.waited.unwrap_or_default()), interval)
            }
            None if start.is_runnable && self.is_runnable => 1.0,
            None => 0.0,
        };
        let cpu_wait = (1000.0 * cpu_wait.min(1.0 - cpu_use)).round() / 1000.0;

        let is_working = |used: f64, waited: f64| used + waited >= BUSY && used >= LEAST_WORK;
        let [life_use, life_wait] =
            [self.ran, self.waited.unwrap_or_default()].map(|time| share(time, self.age));
        let activity = if is_working(cpu_use, cpu_wait) || never_slept && cpu_wait >= BUSY {
            Activity::Busy
        } else if cpu_use >= LIGHT
            || is_working(life_use, life_wait)
            || self.awaits_io
            || start.awaits_io
            || before.is_none() && self.is_runnable
        {
            Activity::Light
        } else {
            Activity::Asleep
        };
        (cpu_use, cpu_wait, activity)
    }
}
