//! Training programs are judged by their own flags and files.

mod deepspeed;
mod lbann_and_marian;
mod launching;
mod megatron;
mod stages;

use itertools::Itertools;

use crate::support::{Sandbox, list, text};

const CHECK: &str = "check --topology 'core:8 pu:1' job.sh";

/// A script whose last line starts `program` on ranks that fill whole nodes of 8 cores.
fn script(ranks: u32, before: &str, program: &str) -> Sandbox {
    let (nodes, cores) = (ranks.div_ceil(8), (8 / ranks).max(1));
    let header = format!("#!/bin/bash\n#SBATCH -N {nodes}\n#SBATCH --exclusive\n");
    let launch = format!("srun -n {ranks} -c {cores} {program}");
    Sandbox::new().file("job.sh", format!("{header}{before}\n{launch}\n"))
}

/// Such as `error[parallel-shape] note[not-modelled]`, without what is said of the placement.
fn verdict_of(sandbox: &Sandbox, line: &str) -> String {
    let codes = ["batch-", "parallel-", "uneven-shards", "program-", "not-modelled"];
    sandbox
        .verdict(line)
        .split(' ')
        .filter(|it| codes.iter().any(|code| it.contains(code)))
        .join(" ")
}

fn verdict(sandbox: &Sandbox) -> String {
    verdict_of(sandbox, CHECK)
}

/// Each fix of a finding, with the lines that it writes.
fn fixes(sandbox: &Sandbox, code: &str) -> Vec<(String, String)> {
    let finding = sandbox.finding(CHECK, code);
    let fix = |fix: &serde_json::Value| {
        assert!(fix["command"].is_null(), "{fix}");
        (text(&fix["summary"]).into(), fix["replacement"].as_str().unwrap_or_default().into())
    };
    list(&finding["fixes"]).iter().map(fix).collect()
}

/// The file and line in which the blamed value is written.
fn origin(sandbox: &Sandbox, code: &str) -> String {
    let finding = sandbox.finding(CHECK, code);
    let span = if finding["origin"].is_null() { &finding["span"] } else { &finding["origin"] };
    format!("{}:{}", text(&span["file"]), span["line"])
}
