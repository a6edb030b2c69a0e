//! Debian's simulation codes on generated inputs. Each must stop where `check` has an error, and
//! nowhere else.

mod espresso;
mod gromacs;
mod hpcc;
mod lammps;
mod openfoam;

use std::fs;
use std::process::{Command, Stdio};

use fastrand::Rng;
use itertools::Itertools;
use proptest::prelude::any;
use rankplan_testing::rigs::cases;
use serde_json::Value;
use tempfile::TempDir;

const MACHINE: &str = "pack:2 [numa(memory=8GiB)] core:16 pu:1";
const VARIABLES: [(&str, &str); 7] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
    ("OMP_WAIT_POLICY", "passive"),
    ("OPENBLAS_NUM_THREADS", "1"),
];

/// A folder with one job.
struct Trial(TempDir);

/// What `check` says of a job, and what the real programs do.
struct Outcome {
    findings: Vec<Value>,
    has_stopped: bool,
    output: String,
}

fn mpirun(ranks: u32) -> String {
    format!("mpirun.openmpi --oversubscribe --bind-to none -np {ranks}")
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// `text` once in so many `times`.
fn rarely(random: &mut Rng, times: u32, text: impl FnOnce(&mut Rng) -> String) -> String {
    if random.u32(..times) == 0 { text(random) } else { String::new() }
}

impl Trial {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Whether all `commands` succeed, and what they print.
    fn run(&self, commands: &str) -> (bool, String) {
        let mut shell = Command::new("timeout");
        shell.args(["--kill-after=5", "120", "bash", "-ec", &format!("exec 2>&1\n{commands}")]);
        shell.current_dir(&self.0).env_remove("OMP_NUM_THREADS").envs(VARIABLES);
        let output = shell.stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).split_whitespace().join(" ");
        assert!(output.status.code() != Some(124), "{commands} hangs: {printed}");
        (output.status.success(), printed)
    }

    fn prepare(&self, commands: &str) {
        let (has_succeeded, output) = self.run(commands);
        assert!(has_succeeded, "{commands}: {output}");
    }

    fn check(&self, machine: &str, script: &str) -> Vec<Value> {
        self.write("job.sh", format!("#!/bin/bash\n{script}\n"));
        let mut check = Command::new(env!("CARGO_BIN_EXE_rankplan"));
        check.args([
            "check",
            "--format=json",
            "--mpi=openmpi@4.1.4",
            "--topology",
            machine,
            "job.sh",
        ]);
        let output = check.current_dir(&self.0).env_clear().output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        report["findings"].as_array().unwrap().clone()
    }

    /// `check` comes first, since the job changes its folder.
    fn outcome(&self, script: &str) -> Outcome {
        let findings = self.check(MACHINE, script);
        let (has_succeeded, output) = self.run(script);
        Outcome { findings, has_stopped: !has_succeeded, output }
    }
}

impl Outcome {
    fn has(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding["code"] == code)
    }
}

/// `generate` fills a folder, and gives the job's script. A program that stops must print one of
/// `causes`, so that it does not agree by chance. `inspect` tests more.
fn compare(
    name: &str,
    causes: &[&str],
    generate: impl Fn(&mut Rng, &Trial) -> String,
    inspect: impl Fn(&Outcome) -> bool,
) {
    let (mut ran, mut stopped, mut by_release, mut wrong) = (0, 0, 0, Vec::new());
    for seed in cases(any::<u64>(), 32) {
        let attempt = |_| {
            let trial = Trial::new();
            let script = generate(&mut Rng::with_seed(seed), &trial);
            (trial.outcome(&script), trial, script)
        };
        let has_cause = |it: &Outcome| causes.iter().any(|cause| it.output.contains(cause));
        // A rank that aborts may end the job before the first has printed why.
        let attempts =
            (0..4).map(attempt).find_or_last(|(it, ..)| !it.has_stopped || has_cause(it));
        let (outcome, trial, script) = attempts.unwrap();
        let has_error = outcome.findings.iter().any(|finding| finding["severity"] == "error");

        match (has_error, outcome.has_stopped) {
            (false, false) if inspect(&outcome) && !outcome.has("not-modelled") => ran += 1,
            (true, true) if has_cause(&outcome) => stopped += 1,
            (false, true) if has_cause(&outcome) && outcome.has("version-dependent") => {
                by_release += 1
            }
            _ => {
                let said = outcome.findings.iter().map(|it| &it["message"]).join("\n");
                let end = outcome.output.get(outcome.output.len().saturating_sub(1500)..);
                let folder = trial.0.keep();
                wrong.push(format!("{folder:?}\n{script}\n{said}\n{}", end.unwrap_or_default()));
            }
        }
    }
    println!("{name}: {ran} ran, {stopped} stopped, {by_release} stopped in this release only");
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert!(ran.min(stopped) * 5 >= ran + stopped, "one outcome is too rare");
}
