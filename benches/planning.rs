//! Whole processes, timed in turn beside the tools that they replace.
//!
//! Needs hwloc-distrib and Debian's Open MPI and MPICH. `RANKPLAN_TEST_DATA` supplies a captured 384-thread
//! machine; without it, a built-in stands in.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

const RANKPLAN: &str = env!("CARGO_BIN_EXE_rankplan");
const GENOA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/topologies/genoa-2x24.xml");

/// Set where this program stands in for a launcher.
const RANKS: &str = "BENCH_RANKS";

fn main() {
    if let Ok(ranks) = env::var(RANKS) {
        return time_shim(ranks.parse().unwrap());
    }
    // The first child's peak must be its own.
    memory_for_a_million_ranks();
    plan_against_hwloc_distrib();
    rankfile_against_mpirun();
    shim_against_nothing();
    scale_against_one_plan();
    tune_against_the_launcher();
}

fn command(program: &str, words: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(shlex::split(words).unwrap())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

fn time(command: &mut Command) -> Duration {
    let start = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?} failed");
    start.elapsed()
}

/// The median times of two commands, run alternately so that both meet the same load.
fn race(mut commands: [Command; 2], rounds: usize) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(time(command));
        }
    }
    times.map(|mut times| *times.select_nth_unstable(rounds / 2).1)
}

fn report(task: &str, other: &str, [ours, theirs]: [Duration; 2]) {
    println!(
        "{task}: {ours:.1?} against {theirs:.1?} for {other}, {:.1}x",
        theirs.div_duration_f64(ours)
    );
}

fn plan_against_hwloc_distrib() {
    let xml = match env::var("RANKPLAN_TEST_DATA") {
        Ok(folder) => format!("{folder}/real-machines/xeon-24-numa-384pu-v2.xml"),
        Err(_) => GENOA.replace("2x24", "2x96"),
    };
    let name = Path::new(&xml).file_name().unwrap().display();
    for format in ["table", "csv"] {
        let mut ours = command(RANKPLAN, &format!("plan -n 192 --format {format} --topology"));
        let mut theirs = command("hwloc-distrib", "192 -i");
        ours.arg(&xml);
        theirs.arg(&xml);
        let task = format!("plan as {format}, 192 ranks on {name}");
        report(&task, "hwloc-distrib", race([ours, theirs], 101));
    }
}

fn rankfile_against_mpirun() {
    let mut ours = command(RANKPLAN, "rankfile -N 1000 --map l3:3/3/2 --topology");
    ours.arg(GENOA);
    let mut theirs = command(
        "mpirun.openmpi",
        "--allow-run-as-root -np 16000 --map-by ppr:8:numa:pe=2 --display-map --mca ras_simulator_num_nodes 1000 \
         --mca ras_simulator_topo_files",
    );
    theirs.args([GENOA, "true"]);
    let mapped = theirs.stdout(Stdio::piped()).output().unwrap().stdout;
    assert!(
        String::from_utf8_lossy(&mapped).contains("Process rank: 15999"),
        "mpirun mapped nothing"
    );
    theirs.stdout(Stdio::null());
    report(
        "rankfile, 1,000 nodes x 16 ranks",
        "mpirun's simulated mapping",
        race([ours, theirs], 5),
    );
}

fn memory_for_a_million_ranks() {
    let mut ours = command(RANKPLAN, "rankfile -n 1000000 --map l3:3/3/2 --topology genoa-2x24");
    let start = Instant::now();
    assert!(ours.status().unwrap().success());
    // SAFETY: zeroes are a valid rusage, and getrusage writes only to it.
    let peak_kib = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_maxrss
    };
    println!(
        "rankfile, a million ranks: {:.1?}, peak {:.1} MiB",
        start.elapsed(),
        peak_kib as f64 / 1024.0
    );
}

fn scale_against_one_plan() {
    let job =
        "--topology perlmutter-gpu --gpus-per-rank 1 --framework megatron --tp 4 --batch-size 4096";
    let [all, one] = race(
        [
            command(RANKPLAN, &format!("scale {job} -N 1-10000")),
            command(RANKPLAN, &format!("plan {job} -N 64")),
        ],
        11,
    );
    println!(
        "scale, 10,000 node counts: {all:.1?}, as long as {:.0} plans",
        all.div_duration_f64(one)
    );
}

/// The benchmark is the launcher: `run` starts this program again, and that times a rank's
/// shim with the settings and the channel for reports that it was given.
fn shim_against_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (launcher, own) = (folder.path().join("mpirun"), env::current_exe().unwrap());
    let script = format!(
        "#!/bin/sh\n[ \"$1\" != --version ] || exec echo 'mpirun (Open MPI) 4.1.4'\nexec {}\n",
        shlex::try_quote(own.to_str().unwrap()).unwrap()
    );
    let file = fs::OpenOptions::new().write(true).create_new(true).mode(0o755).open(&launcher);
    file.unwrap().write_all(script.as_bytes()).unwrap();

    let shuffled = folder.path().join("rankfile");
    let line = |(rank, at)| format!("rank {rank}=n{} slot={}\n", at / 192, at % 192);
    let places = rankplan_testing::shuffled(960_000).into_iter().enumerate();
    fs::write(&shuffled, places.map(line).collect::<String>()).unwrap();

    for (ranks, order, job) in [
        (192, "order", "-c 1 -w n1".to_owned()),
        (960_000, "order", "-c 1 -w n[1-5000]".to_owned()),
        (960_000, "no order", format!("--rankfile '{}'", shuffled.display())),
    ] {
        print!("shim, {ranks} ranks in {order}: ");
        std::io::stdout().flush().unwrap();
        let job = format!("run --topology genoa-2x96 {job} --on-mismatch warn --launcher-path");
        let mut run = command(RANKPLAN, &job);
        run.arg(&launcher).args(["--", "true"]).env(RANKS, ranks.to_string());
        run.stdout(Stdio::inherit()).status().unwrap();
    }
}

fn time_shim(ranks: u32) {
    // This rank reports, as at most 4,096 do, and is not the one that reads its node.
    let mut shim = command(RANKPLAN, "__rank 0+/bin/true");
    shim.env("OMPI_COMM_WORLD_RANK", ranks.div_ceil(4096).to_string());
    let [with, without] = race([shim, command("/bin/true", "")], 201);
    let ours = env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("RANKPLAN_"));
    println!(
        "{:.2?} more than the bare program, with {:.1} kB of variables",
        with.saturating_sub(without),
        ours.map(|(_, value)| value.len()).sum::<usize>() as f64 / 1e3
    );
}

/// A whole tuning, with its planning and its reports, is shared out over its launches.
fn tune_against_the_launcher() {
    let results = tempfile::tempdir().unwrap();
    let mut tunings = 0;
    for (mpi, launcher) in [("openmpi", "mpirun.openmpi"), ("mpich", "mpiexec.mpich")] {
        let program = "sleep 0.02";
        let mut ours = command(RANKPLAN, &format!("tune --mpi {mpi} -n 1 --results"));
        ours.arg(results.path()).arg("--").args(program.split(' '));
        let mut theirs = command(launcher, &format!("-n 1 --bind-to core {program}"));
        for command in [&mut ours, &mut theirs] {
            command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        }
        let (mut totals, mut launches) = ([Duration::ZERO; 2], 0);
        for _ in 0..10 {
            totals[0] += time(&mut ours);
            tunings += 1;
            let report = fs::read(results.path().join(format!("{tunings}/report.json"))).unwrap();
            let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
            for _ in report["runs"].as_array().unwrap() {
                (totals[1], launches) = (totals[1] + time(&mut theirs), launches + 1);
            }
        }
        report(
            &format!("each of {launches} launches of tune"),
            launcher,
            totals.map(|it| it / launches),
        );
    }
}
