//! Generated command lines, put to both the model and the real mpirun.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rankplan_model::cpuset::CpuSet;
use rankplan_testing::rigs::{cases, ranks_in, rig, show_affinity, write_xml};

use super::generated::{Case, case};
use super::reasons::{REASONS, without_warnings};
use super::*;
use crate::testing::{Tally, Verdict, summary};

const USUAL_CASES: u64 = 50;
const TIMEOUT: i32 = 124;
const RIG_FAILED: i32 = 125;

#[derive(Debug)]
struct Run {
    /// The host and CPUs of each rank.
    ranks: Vec<(String, CpuSet)>,
    status: Option<i32>,
    message: String,
}

/// Marks the other CPUs as a cgroup does. `--restrict` would also sort the objects anew.
fn restrict(xml: &Path, allowed: &CpuSet) {
    let bits = allowed.iter().fold(0_u128, |bits, cpu| bits | 1 << cpu.0);
    let mask = (0..4).rev().map(|word| format!("{:#010x}", (bits >> (32 * word)) as u32)).join(",");
    let mut lstopo = Command::new("lstopo-no-graphics");
    lstopo
        .args(["--force", "--of", "xml", "--disallowed", "--allow", &mask, "--input"])
        .args([xml, xml]);
    assert!(lstopo.status().unwrap().success());
}

/// Variables that announce the allocation. No Slurm runs, so the remote shell starts the daemons.
fn allocation(case: &Case) -> Vec<String> {
    let nodes = match (case.granted_slots.len(), case.on_cluster()) {
        (0, _) => return Vec::new(),
        (count, true) => format!("node[1-{count}]"),
        (_, false) => gethostname::gethostname().to_string_lossy().into_owned(),
    };
    let tasks = case.granted_slots.iter().join(",");
    let variables = format!(
        "SLURM_JOBID=1 SLURM_NODELIST={nodes} SLURM_TASKS_PER_NODE={tasks} \
         OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh"
    );
    variables.split(' ').map(str::to_owned).collect()
}

fn run(mpirun: &Path, case: &Case) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let xml = folder.path().join("node.xml");
    write_xml(&case.machine, &xml);
    case.allowed.iter().for_each(|allowed| restrict(&xml, allowed));
    case.files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());

    let words = case.arguments.split_whitespace();
    let words = words.map(|word| if word == "app" { show_affinity() } else { Path::new(word) });
    let mut line = vec!["env".to_owned(), format!("--chdir={}", folder.path().display())];
    line.extend(allocation(case).into_iter().chain(case.variables.clone()));
    line.extend([mpirun].into_iter().chain(words).map(|word| word.display().to_string()));

    let mut command = if case.on_cluster() {
        let mut command = rig("on-cluster.sh", 15, vec![&xml; case.cluster_nodes]);
        command.arg("--");
        if !case.granted_slots.is_empty() {
            command.args(["sh", "-c", r#"exec "$RIG_RSH" node1 "$0""#]);
            line = vec![rankplan_model::quoting::join(line)];
        }
        command
    } else {
        let mut command = rig("on-machine.sh", 15, [&xml]);
        // No case on one host has a reason to reach another.
        command.envs([("OMPI_MCA_plm_rsh_agent", "false"), ("PRTE_MCA_plm_ssh_agent", "false")]);
        command
    };
    let output = command.args(line).output().unwrap();
    let status = output.status.code();
    assert_ne!(status, Some(RIG_FAILED), "{}", String::from_utf8_lossy(&output.stderr));
    let mut ranks = ranks_in(&String::from_utf8_lossy(&output.stdout));
    // The rigs have no cgroups to narrow an unbound rank.
    if let Some(allowed) = &case.allowed {
        ranks.iter_mut().for_each(|(_, cpus)| *cpus = cpus.intersection(allowed));
    }
    Run { ranks, status, message: without_warnings(&String::from_utf8_lossy(&output.stderr)) }
}

fn judge(case: &Case, launched: &Launched, real: &Run) -> Verdict {
    let modelled = places(launched);
    let are_same = modelled.len() == real.ranks.len()
        && modelled.iter().zip(&real.ranks).all(|((host, cpus), (real_host, real_cpus))| {
            cpus == real_cpus && (!case.on_cluster() || host.as_ref() == Some(real_host))
        });
    let exits_alike = codes(launched).contains(&"starts-nothing") == (real.status == Some(0));
    match real.status {
        // Now and then it hangs, or loses a daemon, after the ranks have reported.
        _ if are_same && !modelled.is_empty() => Verdict::SameRanks,
        Some(0) if !real.ranks.is_empty() => Verdict::OtherRanks,
        status if status == Some(TIMEOUT) || !exits_alike => Verdict::OtherRefusal,
        _ => REASONS.judge(launched, &real.message),
    }
}

fn compare(mpirun: &Path, release: &'static str) {
    let cases = cases(case(release), USUAL_CASES);
    let verdict = |case: &Case| {
        let launched = case.modelled(release);
        if codes(&launched).contains(&"not-modelled") {
            return Verdict::NotModelled;
        }
        let (verdict, real) = Verdict::settled(|| {
            let real = run(mpirun, case);
            (judge(case, &launched, &real), real)
        });
        if verdict.differs() {
            let messages = launched.findings.iter().map(|finding| &finding.message).join("; ");
            println!("{case:?}\n  real: {real:?}\n  model: {} {messages}", summary(&launched));
        }
        verdict
    };
    let tally: Tally = cases.iter().map(verdict).collect();
    // Only a long run may meet a corner that the model lacks.
    tally.assert_differing_at_most(cases.len() / 200, release);
}

#[test]
#[ignore = "needs Open MPI 4.1 and the rigs"]
fn series_4_agrees_with_its_mpirun() {
    compare(Path::new("mpirun.openmpi"), SERIES_4);
}

#[test]
#[ignore = "needs the rigs, and Open MPI 5.0.11 in RANKPLAN_TEST_OPENMPI5"]
fn series_5_agrees_with_the_mpirun_from_conda() {
    let prefix =
        env::var_os("RANKPLAN_TEST_OPENMPI5").expect("RANKPLAN_TEST_OPENMPI5 names the prefix");
    compare(&PathBuf::from(prefix).join("bin/mpirun"), SERIES_5);
}
