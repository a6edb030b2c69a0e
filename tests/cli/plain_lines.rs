//! `script` and `plan` say a plan in its launcher's usual options.

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, builtin_xml, list, text};

/// The launch line that `plan` shows, without what it has for every job.
fn line_in(sandbox: &Sandbox, job: &str) -> String {
    let report = sandbox.json(&format!("plan {job}"));
    let words = text(&report["launch"]["command"]).split(' ');
    let is_usual = |word: &&str| {
        let starts = ["OMP_NUM_THREADS", "-x", "--mpi=", "--kill-on", "--export=", "PROGRAM"];
        starts.iter().any(|start| word.starts_with(start))
    };
    words.filter(|word| !is_usual(word)).join(" ")
}

fn line(job: &str) -> String {
    line_in(&Sandbox::new(), job)
}

#[test]
#[rustfmt::skip]
fn each_centre_gets_the_options_of_its_launcher() {
    for (job, expected) in [
        ("archer2 -ppn 16", "srun --cpus-per-task=16 --distribution=block:block --cpu-bind=cores"),
        ("archer2 -ppn 16 --threads-per-core 1", "srun --cpus-per-task=8 --hint=nomultithread --distribution=block:block"),
        ("frontier -ppn 8 --threads-per-core 1", "srun --cpus-per-task=7"),
        ("polaris -ppn 4", "mpiexec -n 8 --ppn 4 --depth=8 --cpu-bind=core"),
        ("polaris -ppn 4 --threads-per-core 1", "mpiexec -n 8 --ppn 4 --depth=8 --cpu-bind=depth"),
        ("lassen -ppn 4", "jsrun --rs_per_host 1 --tasks_per_rs 4 --cpu_per_rs ALL_CPUS --gpu_per_rs ALL_GPUS --bind packed:10"),
    ] {
        assert_eq!(line(&format!("-N 2 --topology {job}")), expected);
    }
}

#[test]
#[rustfmt::skip]
fn each_launcher_has_its_own_words() {
    for (job, expected) in [
        ("-n 6", "mpirun -np 6 --map-by slot:pe=8"),
        ("-n 1", "mpirun -np 1 --map-by ppr:1:node --bind-to none"),
        ("-N 2 -ppn 6", "mpirun -np 12 --map-by ppr:6:node:pe=8"),
        ("-w a,b -ppn 12 -c 3", "mpirun -np 24 --map-by ppr:2:l3cache:pe=3 -H a:48,b:48"),
        ("-w a,b -ppn 6 --mpi mpich", "mpiexec -np 12 -ppn 6 -bind-to core:8 -hosts a,b"),
        ("-n 6 -c 2 --mpi mpich", "mpiexec -np 6 -ppn 6 -bind-to core:2 -map-by core:8"),
        ("-n 2 --launcher intel", "I_MPI_PIN_DOMAIN=socket mpirun -np 2 -ppn 2"),
        ("-n 1 --launcher intel", "I_MPI_PIN_DOMAIN=node mpirun -np 1 -ppn 1"),
        ("-n 6 --launcher flux", "flux run --exclusive --nodes=1 --ntasks=6 -o cpu-affinity=per-task"),
        ("-n 9 -ppn 6 --launcher srun", "srun --nodes=2 --ntasks=9 --ntasks-per-node=6 --cpus-per-task=8 --distribution=block:block,Pack --cpu-bind=cores"),
    ] {
        assert_eq!(line(&format!("{GENOA} {job}")), expected);
    }
}

#[test]
fn a_line_holds_whatever_the_site_is_not_known_to_do() {
    let profile =
        |keys: &str| format!("slurm = '24.11'\n[partitions.all]\ntopology = 'node.xml'\n{keys}");
    let sandbox = Sandbox::new()
        .file("node.xml", builtin_xml("archer2"))
        .file("known.toml", profile("distribution = 'block:block'"))
        .file("cores.toml", profile("counts-cores = true"))
        .file("sockets.toml", profile("socket = 'package'"))
        .file("guess.toml", profile("socket = 'package'\ninferred = ['socket']"));
    let line = |job: &str| line_in(&sandbox, &format!("-N 2 --launcher srun {job}"));
    assert_eq!(line("--site known.toml -ppn 16"), "srun --cpus-per-task=16");
    assert_eq!(
        line("--site cores.toml -ppn 16"),
        "srun --cpus-per-task=8 --distribution=block:block"
    );
    assert_eq!(
        line("--topology node.xml -ppn 16"),
        "srun --cpus-per-task=8 --threads-per-core=1 --distribution=block:block --cpu-bind=cores"
    );
    // Slurm's own round over the sockets gives one rank to each package, if those are its sockets.
    assert_eq!(line("--site sockets.toml -ppn 2 -c 4"), "srun --cpus-per-task=8");
    assert!(line("--site guess.toml -ppn 2 -c 4").contains("mask_cpu:"));
}

#[test]
fn srun_binds_gpus_only_where_the_ranks_can_still_reach_each_others() {
    let binding = |job: &str| {
        let line = line(&format!("-N 2 --gpus-per-rank 1 --topology {job}"));
        line.split_once("--gpu-bind=").unwrap().1.to_owned()
    };
    let jobs = ["frontier", "alps", "lumi-g", "perlmutter-gpu", "frontier --visible-gpus all"];
    assert_eq!(jobs.map(binding), ["closest", "closest", "none", "none", "none"]);
    let script = Sandbox::new().run("script --topology frontier --gpus-per-rank 1 -- ./app").stdout;
    assert!(script.contains("closest") && !script.contains("VISIBLE_DEVICES"), "{script}");
}

#[test]
fn cpus_are_listed_where_no_options_give_them() {
    for (job, part) in [
        ("--map l3:3/3/2 --mpi openmpi@4.1", "--rankfile RANKFILE"),
        ("--map l3:3/3/2 --launcher srun", "mask_cpu:0x3,0xc,0x30,0x300,"),
        ("--map l3:3/3/2 -c 1 --launcher srun", "map_cpu:0,1,2,8,"),
        // Nothing keeps the launcher off the other CPUs.
        ("-n 2 --allowed-cpus 8-23 --mpi mpich", "user:8-15,16-23"),
        ("-n 6 --reserve l3:1 --mpi mpich", "user:1-7,9-15,"),
        // Slurm would start with the other host.
        ("-w b,a -ppn 6 --launcher srun", "--distribution=arbitrary"),
    ] {
        let line = line(&format!("{GENOA} {job}"));
        assert!(line.contains(part), "{job}: {line}");
    }
}

#[test]
fn a_script_is_as_short_for_ten_thousand_nodes_as_for_two() {
    for job in ["-ppn 6", "--map l3:3/3/2", "--map l3:3/3/2 --launcher srun"] {
        let lines = |nodes| {
            let command = format!("script {GENOA} --header sbatch -N {nodes} {job} -- ./app");
            Sandbox::new().run(&command).stdout.lines().count()
        };
        assert!((5..=30).contains(&lines(2)) && lines(10_000) == lines(2), "{job}");
    }
}

#[test]
fn plan_shows_the_line_of_the_script_with_its_header() {
    let (sandbox, job) = (Sandbox::new(), "--topology archer2 -N 4 -ppn 16");
    let launch = &sandbox.json(&format!("plan {job}"))["launch"];
    let script = sandbox.run(&format!("script {job} -- PROGRAM")).stdout.replace("\\\n    ", "");
    let (threads, command) = text(&launch["command"]).split_once(' ').unwrap();
    assert!(script.ends_with(&format!("{command}\n")) && script.contains(threads), "{script}");
    let header = script.lines().filter(|line| line.starts_with("#SBATCH")).collect_vec();
    assert_eq!(list(&launch["directives"]).iter().map(text).collect_vec(), header);
    for format in ["table", "html"] {
        let report = sandbox.run(&format!("plan {job} --format {format}")).stdout;
        assert!(report.contains(command) && report.contains("--nodes=4 --ntasks-per-node=16"));
    }
}

/// A machine, its cores and GPUs, and the jobs that get a list of CPUs.
///
/// In each of those, ranks leave cores idle so as not to straddle, or span packages unevenly. A
/// launcher's own options cannot skip cores in that way, and no guide has a line that does.
const BUILT_IN: [(&str, u32, u32, &str); 15] = [
    ("alps", 288, 4, "6 9 18"),
    ("archer2", 128, 0, ""),
    ("archer2-gpu", 32, 4, ""),
    ("aurora", 102, 6, "3 17 51 2-gpus shared-gpu"),
    ("frontier", 56, 8, "14 28 shared-gpu"),
    ("frontier-64", 64, 8, ""),
    ("genoa-2x24", 48, 0, "3 8 16"),
    ("genoa-2x96", 192, 0, "32 64"),
    ("lassen", 40, 4, "5 8 shared-gpu"),
    ("lassen-44", 44, 4, "11"),
    ("lumi-c", 128, 0, ""),
    ("lumi-g", 56, 8, "14 28 shared-gpu"),
    ("perlmutter-cpu", 128, 0, ""),
    ("perlmutter-gpu", 64, 4, ""),
    ("polaris", 32, 4, ""),
];

#[test]
fn even_layouts_on_the_built_in_machines_need_no_list_of_cpus() {
    let divisors = |number: u32| (1..=number).filter(move |&it| number.is_multiple_of(it));
    let (sandbox, mut all) = (Sandbox::new(), 0);
    for (machine, cores, gpus, expected) in BUILT_IN {
        let by_cores = divisors(cores).map(|ranks| (ranks.to_string(), format!("-ppn {ranks}")));
        let by_gpus =
            divisors(gpus).map(|it| (format!("{it}-gpus"), format!("--gpus-per-rank {it}")));
        let shared = (gpus > 0).then(|| ("shared-gpu".into(), "--ranks-per-gpu 2".into()));
        let jobs = by_cores.chain(by_gpus).chain(shared).collect_vec();
        let is_plain = |job| {
            let report = sandbox.json(&format!("plan --topology {machine} -N 2 {job}"));
            report["launch"]["plain"].as_bool().unwrap()
        };
        let mut listed = jobs.iter().filter(|(_, job)| !is_plain(job)).map(|(name, _)| name);
        assert_eq!(listed.join(" "), expected, "{machine}");
        all += jobs.len();
    }
    assert_eq!(all, 174);
}
