//! How soon an input past a limit is refused, and how time and memory grow below the limits.

#[path = "../tests/cli/past_limits.rs"]
mod past_limits;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;

/// The largest real cases: a node of 24 NUMA nodes and 384 threads, and 10,000 nodes of 8 ranks.
fn calls(factor: usize) -> [(&'static str, String); 7] {
    let node = format!("--topology 'pack:{} [numa] l3:1 core:8 pu:2'", 24 * factor);
    let (nodes, ranks) = (10_000 * factor, 80_000 * factor);
    let job = "--topology genoa-2x24";
    [
        ("plan, a rank on each core", format!("plan {node} -n {}", 192 * factor)),
        ("plan, straddling ranks and fixes", format!("plan {node} -n {} -c 3", 60 * factor)),
        ("plan, five wide ranks and fixes", format!("plan {node} -n 5 -c {}", 25 * factor)),
        ("rankfile", format!("rankfile {job} -N {nodes} -ppn 8 -w 'a[1-{factor}]b[1-10000]'")),
        ("check of that rankfile", format!("check {job} --mpi openmpi@5 earlier")),
        (
            "check of mpirun",
            format!("check {job} --mpi openmpi@5 -N {nodes} -- mpirun -np {ranks} -N 8 app"),
        ),
        ("check of srun", format!("check {job} -- srun -N {nodes} -n {ranks} -c 6 app")),
    ]
}

/// The largest inputs that are taken, each with the file `input` that it reads.
fn largest() -> [(&'static str, String, String); 7] {
    let job = "--topology genoa-2x24";
    let lines = |line: &dyn Fn(usize) -> String, count| (0..count).map(line).join("");
    let hosts = lines(&|rank| format!("rank {rank}=n{rank} slot=0-47\n"), 1 << 20);
    let places = rankplan_testing::shuffled(1_000_000);
    let seat = |rank: usize| (places[rank] / 40, places[rank] % 40);
    let shuffled =
        lines(&|it| format!("rank {it}=n{} slot={}\n", seat(it).0, seat(it).1), 1_000_000);
    let launches = "#!/bin/bash\n#SBATCH --nodes=2050 --exclusive\n\
                    for i in {1..200}; do srun -n $((98000 + i)) ./app; done\n";
    [
        (
            "rankfile, a million ranks on 62,500 named hosts",
            format!("rankfile {job} -n 1000000 --map l3:3/3/2 -w 'n[1-62500]'"),
            String::new(),
        ),
        (
            "scale, a table of 200,000 node counts",
            format!("scale {job} -N 1-200000"),
            String::new(),
        ),
        (
            "plan from a rankfile of 1,048,576 hosts",
            format!("plan {job} --rankfile input"),
            hosts.clone(),
        ),
        ("check of that rankfile", format!("check {job} --mpi openmpi@5 input"), hosts),
        (
            "check of a loop of 200 srun lines of 98,000 ranks",
            format!("check {job} input"),
            launches.into(),
        ),
        (
            "plan from a rankfile of a million ranks in no order",
            format!("plan {job} --rankfile input --save saved"),
            shuffled,
        ),
        ("rankfile from that saved plan", "rankfile --plan saved".into(), String::new()),
    ]
}

/// The time and the peak in MiB of a call that has 1 GiB. Its output becomes the file `earlier`.
fn measure(folder: &Path, line: &str, most_status: i32) -> (Duration, f64) {
    let script = format!("ulimit -v 1048576; exec time -q -f %M -o peak \"$0\" {line} > output");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_rankplan")]).current_dir(folder);
    let start = Instant::now();
    let status = command.stderr(Stdio::null()).status().unwrap();
    let time = start.elapsed();
    assert!(status.code().is_some_and(|code| code <= most_status), "{line}: {status}");
    fs::rename(folder.join("output"), folder.join("earlier")).unwrap();
    let kib: f64 = fs::read_to_string(folder.join("peak")).unwrap().trim().parse().unwrap();
    (time, kib / 1024.0)
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let refusals = past_limits::all().map(|excess| {
        fs::write(folder.join("input"), excess.input).unwrap();
        (measure(folder, &excess.line, 2).0, excess.limit)
    });
    let (time, limit) = refusals.max().unwrap();
    println!("the slowest refusal: {time:.1?}, for `{limit}`");

    let [real, tenfold] =
        [1, 10].map(|factor| calls(factor).map(|(task, line)| (task, measure(folder, &line, 0))));
    for ((task, (time, mib)), (_, (more_time, more_mib))) in real.into_iter().zip_eq(tenfold) {
        println!(
            "{task}: {time:.1?} and {mib:.0} MiB; at ten times the size, {:.1}x the time and {:.1}x the memory",
            more_time.div_duration_f64(time),
            more_mib / mib
        );
    }

    for (task, line, input) in largest() {
        fs::write(folder.join("input"), input).unwrap();
        let (time, mib) = measure(folder, &line, 0);
        println!("{task}: {time:.1?} and {mib:.1} MiB");
    }
    let bytes = fs::metadata(folder.join("saved")).unwrap().len();
    println!("that saved plan: {:.1} MB", bytes as f64 / 1e6);
}
