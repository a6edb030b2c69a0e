//! What became of one job, and what `check` had said.

use std::path::Path;
use std::{fmt, fs};

use itertools::Itertools;
use rankplan_testing::rigs;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It ran, with each task on the node and the CPUs that were predicted.
    SameBinding,
    /// It ran otherwise, and the check was partial.
    OpenBinding,
    OtherBinding,
    FalseError,
    /// It was refused, waited for ever or failed to launch, and had an error.
    Caught,
    /// The same, with a partial check in place of the error.
    Doubted,
    Missed,
}

impl Verdict {
    pub fn differs(self) -> bool {
        matches!(self, Self::OtherBinding | Self::FalseError | Self::Missed)
    }
}

/// The node, counted from the job's first, and the CPUs of each task.
type Seats = Vec<(usize, String)>;

pub struct Outcome {
    report: Value,
    predicted: Seats,
    /// All that Slurm and the tasks printed.
    log: String,
}

impl Outcome {
    /// From the files that try-jobs.sh left.
    pub fn read(job: &Path) -> Self {
        let read = |extension| fs::read_to_string(job.with_extension(extension)).unwrap();
        let table = read("csv");
        let mut rows = csv::Reader::from_reader(table.as_bytes());
        let seat = |row: csv::StringRecord| (row[1].parse().unwrap(), row[3].to_owned());
        let predicted = rows.records().map(|row| seat(row.unwrap())).collect();
        Self { report: serde_json::from_str(&read("json")).unwrap(), predicted, log: read("log") }
    }

    fn observed(&self) -> Seats {
        let ranks = rigs::ranks_in(&self.log);
        let hosts = ranks.iter().map(|(host, _)| host).sorted().dedup().collect_vec();
        ranks
            .iter()
            .map(|(host, cpus)| (hosts.binary_search(&host).unwrap(), cpus.to_string()))
            .collect()
    }

    fn findings(&self, severity: &str) -> Vec<&str> {
        let all = self.report["findings"].as_array().unwrap().iter();
        all.filter(|it| it["severity"] == severity)
            .map(|it| it["message"].as_str().unwrap())
            .collect()
    }

    pub fn verdict(&self) -> Verdict {
        let ran = self.log.lines().any(|line| line.starts_with("COMPLETED"));
        let is_open = self.report["partial"] == true;
        match (ran, self.findings("error").is_empty()) {
            (true, false) => Verdict::FalseError,
            (true, true) if self.predicted == self.observed() => Verdict::SameBinding,
            (true, true) if is_open => Verdict::OpenBinding,
            (true, true) => Verdict::OtherBinding,
            (false, false) => Verdict::Caught,
            (false, true) if is_open => Verdict::Doubted,
            (false, true) => Verdict::Missed,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown =
            |seats: &Seats| seats.iter().map(|(node, cpus)| format!("{node}:{cpus}")).join(" ");
        writeln!(f, "  check: {} {}", shown(&self.predicted), self.findings("error").join("; "))?;
        let said = self.log.lines().filter(|line| !line.starts_with(|c: char| c.is_ascii_digit()));
        write!(f, "  Slurm: {} {}", shown(&self.observed()), said.unique().format("; "))
    }
}
