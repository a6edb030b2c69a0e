//! Compares what `show-affinity` prints in each rank with `rankplan plan --format csv`.

use itertools::Itertools;

use crate::rig::{Outcome, Rig};

#[derive(serde::Deserialize)]
pub struct Rank {
    pub rank: u32,
    pub node: usize,
    pub cpus: String,
    pub gpus: String,
}

/// The rows that a rankplan command prints as CSV.
pub fn rows<Row: serde::de::DeserializeOwned>(command: &str) -> Vec<Row> {
    let outcome = Rig::real().shell(&format!("rankplan {command} --format csv"));
    let rows: Vec<Row> =
        csv::Reader::from_reader(outcome.stdout.as_bytes()).deserialize().try_collect().unwrap();
    assert!(!rows.is_empty(), "{outcome}");
    rows
}

impl Rig {
    /// What `show-affinity` should print for `job`, with `variables` at the end of each line.
    pub fn planned(&self, job: &str, variables: impl Fn(&Rank) -> String) -> Vec<String> {
        let line =
            |it: &Rank| format!("{} {} {}{}", it.rank, self.hosts[it.node], it.cpus, variables(it));
        rows(&format!("plan {job}")).iter().map(line).sorted().collect()
    }

    /// Asserts that `commands` start `show-affinity` on the hosts and CPUs planned for `job`.
    #[track_caller]
    pub fn assert_binds(&self, job: &str, commands: &str) -> Outcome {
        let outcome = self.shell(commands).exits(0);
        assert_eq!(outcome.sorted_lines(), self.planned(job, |_| String::new()), "{outcome}");
        outcome
    }

    /// Asserts the same of both `run` and `script`.
    #[track_caller]
    pub fn assert_run_and_script_bind(&self, job: &str, launcher: &str) {
        for commands in run_and_script(&format!("{job} {launcher} -- show-affinity")) {
            self.assert_binds(job, &commands);
        }
    }
}

/// The two ways to start a job where there is no scheduler.
pub fn run_and_script(arguments: &str) -> [String; 2] {
    // A centre's machine would bring a header, and a script with one needs an allocation.
    let script = write_script(&format!("--header none {arguments}"));
    [format!("rankplan run {arguments}"), format!("{script}; bash job.sh")]
}

/// Commands that write `job.sh`, and fail unless shellcheck passes it.
pub fn write_script(arguments: &str) -> String {
    format!("rankplan script -o job.sh {arguments}; shellcheck job.sh >&2")
}
