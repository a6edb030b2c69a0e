//! After `check --fix`, scripts run under a real Slurm with the binding that was promised.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::topology::Topology;
use rankplan_testing::captured;
use rankplan_testing::rigs::{cases, ranks_in};
use serde_json::Value;

use crate::faulty_scripts::{ARCHER2, FaultyScript};
use crate::mpi::Mpi;
use crate::ranks::{Rank, rows};
use crate::rig::{GENOA, Outcome, Rig, xml};

/// Debian's.
const SLURM: &str = "--slurm 22.05";
/// srun and each MPI take a share of the scripts.
const LAUNCHERS: usize = 6;
const USUAL_SCRIPTS: u64 = 12;
/// So many jobs end well within the time that a rig is given.
const JOBS_OF_ONE_RIG: usize = 4;
const OF_BINDING: [&str; 7] = [
    "list-wraps",
    "mask-outside-step",
    "piled-threads",
    "shared-cores",
    "straddle",
    "threads-share-cores",
    "too-many-threads",
];

test_under!(all: scripts_for_mpirun_run_as_promised, members_of_an_ensemble_run_at_once_on_their_own_cores);

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn scripts_for_srun_run_as_promised() {
    assert_scripts_run_as_promised(None);
}

fn scripts_for_mpirun_run_as_promised(mpi: Mpi) {
    assert_scripts_run_as_promised(Some(mpi));
}

fn flags(machine: &str, mpi: Option<Mpi>) -> String {
    let name = match mpi {
        None => "",
        Some(Mpi::OpenMpi4) => " --mpi openmpi@4.1.4",
        Some(Mpi::OpenMpi5) => " --mpi openmpi@5.0",
        Some(Mpi::Mpich4) => " --mpi mpich@4.0.2",
        Some(Mpi::Mpich5) => " --mpi mpich@5.0",
        Some(Mpi::Intel) => " --mpi intel",
    };
    format!("--no-preflight --topology {}{name}", xml(machine))
}

/// The errors and warnings about binding.
fn faults(rig: &Rig, arguments: &str) -> Vec<String> {
    let outcome = rig.shell(&format!("rankplan check --format json {arguments}"));
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    let codes = findings.map(|finding| finding["code"].as_str().unwrap().to_owned());
    codes.filter(|code| OF_BINDING.contains(&code.as_str())).collect()
}

/// A script that had a fault, and its file after `--fix`.
struct Fixed {
    script: FaultyScript,
    path: String,
}

fn assert_scripts_run_as_promised(mpi: Option<Mpi>) {
    let desk = Rig::real();
    let share = mpi.map_or(0, |mpi| mpi as usize + 1);
    let seeds = cases(proptest::num::u64::ANY, USUAL_SCRIPTS);
    let fixed = seeds.into_iter().skip(share).step_by(LAUNCHERS).map(|seed| fix(&desk, mpi, seed));
    for jobs in fixed.collect_vec().chunks(JOBS_OF_ONE_RIG) {
        let rig = Rig::slurm(&[("genoa", 2, GENOA), ("archer", 2, ARCHER2)]);
        let rig = mpi.into_iter().fold(rig, Rig::with);
        let submit = |(number, job): (usize, &Fixed)| {
            let partition = if job.script.machine == GENOA { "genoa" } else { "archer" };
            format!("submit -p {partition} {} > {number}.txt", job.path)
        };
        let outcome = rig.shell(&jobs.iter().enumerate().map(submit).join("\n")).exits(0);
        for (number, job) in jobs.iter().enumerate() {
            let printed = fs::read_to_string(rig.file(&format!("{number}.txt"))).unwrap();
            assert_ran_as_promised(job, mpi, &printed, &outcome);
        }
    }
}

/// Slurm's release is left open for half of the scripts, whose fixes must then hold on any.
fn fix(desk: &Rig, mpi: Option<Mpi>, seed: u64) -> Fixed {
    let (rng, path) = (&mut Rng::with_seed(seed), desk.file(&format!("{seed}.sh")));
    loop {
        let (script, release) = (FaultyScript::new(mpi, rng), if rng.bool() { SLURM } else { "" });
        let arguments = format!("{} {release} {}", flags(script.machine, mpi), path.display());
        fs::write(&path, &script.text).unwrap();
        let before = faults(desk, &arguments);
        if before.is_empty() {
            continue;
        }
        let outcome = desk.shell(&format!("rankplan check --fix {arguments}"));
        let text = fs::read_to_string(&path).unwrap();
        println!("{before:?}\n{}=> {text}", script.text);
        assert_ne!(text, script.text, "{outcome}");
        assert_eq!(faults(desk, &arguments), [""; 0], "{text}{outcome}");
        return Fixed { script, path: path.display().to_string() };
    }
}

fn assert_ran_as_promised(job: &Fixed, mpi: Option<Mpi>, printed: &str, outcome: &Outcome) {
    let Fixed { script: FaultyScript { machine, ranks, threads, .. }, path } = job;
    let context = format!("{}\n{printed}\n{outcome}", fs::read_to_string(path).unwrap());
    let seats = ranks_in(printed);
    assert_eq!(seats.len(), *ranks as usize, "{context}");
    assert!(
        printed.lines().all(|it| it.ends_with(&format!("OMP_NUM_THREADS={threads}"))),
        "{context}"
    );

    let hosts = seats.iter().map(|(host, _)| host).unique().collect_vec();
    let predicted: Vec<Rank> = rows(&format!("check {} {SLURM} {path}", flags(machine, mpi)));
    let predicted = predicted.iter().map(|it| (hosts[it.node].clone(), it.cpus.parse().unwrap()));
    assert_eq!(seats, predicted.collect_vec(), "{context}");

    let topology = captured(xml(machine).as_ref());
    assert_no_core_is_shared(&topology, &seats, &context);
    for (_, cpus) in &seats {
        assert!(topology.cores_of(cpus).len() >= *threads as usize, "{context}");
        let mut caches = topology.l3.iter().filter(|cache| cache.intersects(cpus));
        let is_own = |cache: &CpuSet| topology.cores_of(cache).is_subset(&topology.cores_of(cpus));
        assert!(caches.clone().count() == 1 || caches.all(is_own), "{context}");
    }
}

fn assert_no_core_is_shared(topology: &Topology, tenants: &[(String, CpuSet)], context: &str) {
    let cores = tenants
        .iter()
        .flat_map(|(host, cpus)| topology.cores_of(cpus).iter().map(|it| (host, it)).collect_vec());
    assert!({ cores }.all_unique(), "{context}");
}

/// No member ends before all have started, so members that ran in turn would never end.
fn members_of_an_ensemble_run_at_once_on_their_own_cores(mpi: Mpi) {
    let rig = Rig::slurm(&[("genoa", 2, GENOA)]).with(mpi);
    let member = "#!/bin/sh\nshow-affinity >> cpus.$1\n\
                  until [ \"$(cat cpus.* | wc -l)\" = $(($2 * 12)) ]; do sleep 0.05; done\n";
    fs::write(rig.file("text"), member).unwrap();
    let binding =
        if mpi == Mpi::Intel { "-genv I_MPI_PIN_PROCESSOR_LIST 0-2" } else { "--bind-to core" };
    for nodes in [1, 2] {
        let script = format!(
            "#!/bin/bash\n#SBATCH -N {nodes}\n#SBATCH --exclusive\n#SBATCH --ntasks-per-node=3\n\
             for i in 1 2 3 4; do\n  {} -n $SLURM_NTASKS {binding} ./member $i {nodes} &\ndone\nwait\n",
            mpi.name_of("mpirun")
        );
        fs::write(rig.file("job.sh"), &script).unwrap();
        let fix = format!("rankplan check --fix {} job.sh >&2", flags(GENOA, Some(mpi)));
        let run = "rm -f cpus.*; install text member; submit job.sh";
        let outcome = rig.shell(&format!("{fix}; {run}")).exits(0);

        let context = format!("{}{outcome}", fs::read_to_string(rig.file("job.sh")).unwrap());
        let shares = (1..=4).flat_map(|member| {
            let seats = ranks_in(&fs::read_to_string(rig.file(&format!("cpus.{member}"))).unwrap());
            seats.into_iter().into_grouping_map().reduce(|all, _, cpus| all.union(&cpus))
        });
        let shares = shares.collect_vec();
        assert_eq!(shares.len(), 4 * nodes, "{context}");
        assert!(shares.iter().all(|(_, cpus)| cpus.len() >= 3), "{shares:?}\n{context}");
        assert_no_core_is_shared(&captured(xml(GENOA).as_ref()), &shares, &context);
    }
}
