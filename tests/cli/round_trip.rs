//! `check` of what `script` or `rankfile` wrote gives back the plan.

use itertools::{Itertools, iproduct};

use crate::support::{GENOA, Sandbox, builtin_xml};

/// Flags for the machine, and for the job.
type Job = (&'static str, &'static str);

const JOBS: [Job; 9] = [
    ("--topology aurora.xml", "-N 2 -n 24"),
    ("--topology archer2.xml", "-n 2"),
    (GENOA, "--map l3:3/3/2 -c fill"),
    (GENOA, "--map l3:3/3/2 -n 35"),
    (GENOA, "-N 3 -n 34"),
    (GENOA, "-w a,b -n 10 -c 2"),
    (GENOA, "-N 20 --map l3:3/3/2"),
    ("--topology archer2.xml", "-N 2 --ranks-per-node 8 --threads-per-core 1"),
    ("--topology lumi-g.xml", "-N 2 --gpus-per-rank 1 --order gpu"),
];

/// As files they bring no centre, which has only one scheduler and one launcher.
fn with_machines() -> Sandbox {
    ["aurora", "archer2", "lumi-g"].into_iter().fold(Sandbox::new(), |sandbox, name| {
        sandbox.file(&format!("{name}.xml"), builtin_xml(name))
    })
}

fn placement(sandbox: &Sandbox, line: &str) -> [String; 3] {
    ["node", "cpus", "gpus"].map(|column| sandbox.column(line, column))
}

/// `launcher` is flags that `script` and `check` both take.
fn scripts_read_back(launcher: &str, headers: &[&str]) {
    jobs_read_back(&JOBS, launcher, headers, &[""]);
}

fn jobs_read_back(jobs: &[Job], launcher: &str, headers: &[&str], releases: &[&str]) {
    let sandbox = with_machines();
    let mut written = 0;
    for ((machine, job), header, release) in iproduct!(jobs, headers, releases) {
        let script = sandbox
            .run(&format!("script {machine} {job} {launcher} --header {header} -o job -- ./app"));
        if script.stderr.contains("error[launcher-limit]") {
            continue;
        }
        let case = format!("{job} {launcher} --header {header} {release}");
        assert_eq!(script.status, 0, "{case}: {}", script.stderr);
        let check = format!("check {machine} {launcher} {release} job");
        let verdict = sandbox.verdict(&check);
        assert!(
            !verdict.contains("error") && !verdict.contains("not-modelled"),
            "{case}: {verdict}"
        );
        assert_eq!(
            placement(&sandbox, &check),
            placement(&sandbox, &format!("plan {machine} {job}")),
            "{case}"
        );
        written += 1;
    }
    assert!(
        written >= (jobs.len() - 1) * headers.len() * releases.len(),
        "{launcher} wrote only {written}"
    );
}

#[test]
fn open_mpi_4() {
    scripts_read_back("--mpi openmpi@4.1.4", &["none", "sbatch", "pbs"]);
}

#[test]
fn open_mpi_5() {
    scripts_read_back("--mpi openmpi@5.0.11", &["none", "sbatch", "pbs"]);
}

#[test]
fn hydra() {
    scripts_read_back("--mpi mpich", &["none", "sbatch", "pbs"]);
}

#[test]
fn impi() {
    scripts_read_back("--launcher intel", &["none", "sbatch"]);
}

#[test]
fn srun() {
    scripts_read_back("--launcher srun", &["none", "sbatch"]);
}

#[test]
fn srun_on_both_releases() {
    let jobs = [
        (GENOA, "--ranks-per-node 16"),
        (GENOA, "-n 35 --ranks-per-node 16"),
        (GENOA, "-n 34 -N 3"),
        (GENOA, "-n 17 --map l3:3/3/2 -c fill"),
        (GENOA, "-n 4 -w e1"),
        (GENOA, "-n 10 -w a,b"),
        (GENOA, "-n 35 --ranks-per-node 16 -w e3,e1,e2"),
        (GENOA, "-n 60 -N 1 --oversubscribe"),
        ("--topology archer2", "-N 2 --ranks-per-node 8 --threads-per-core 1"),
        ("--topology frontier", "-n 19 --ranks-per-node 8 --gpus-per-rank 1"),
        ("--topology lumi-g", "-N 2 --ranks-per-node 4 --gpus-per-rank 2 --order gpu"),
        ("--topology perlmutter-gpu", "-N 2 --ranks-per-node 8 --ranks-per-gpu 2"),
    ];
    jobs_read_back(&jobs, "--launcher srun", &["sbatch"], &["--slurm 22.05", "--slurm 24.11"]);
}

#[test]
fn pals() {
    scripts_read_back("--launcher pals", &["none", "pbs"]);
}

#[test]
fn flux() {
    scripts_read_back("--launcher flux", &["none"]);
}

#[test]
fn rankfiles() {
    let sandbox = Sandbox::new();
    for ((machine, job), mpi) in JOBS[2..7].iter().cartesian_product(["4.1.4", "5.0.11"]) {
        let flags = format!("{machine} --mpi openmpi@{mpi}");
        assert_eq!(sandbox.run(&format!("rankfile {flags} {job} -o ranks")).status, 0);
        assert_eq!(
            placement(&sandbox, &format!("check {flags} ranks")),
            placement(&sandbox, &format!("plan {flags} {job}")),
            "{job} on {mpi}"
        );
    }
}
