//! `check` on what people report of Slurm and of Open MPI's hostfiles and rankfiles.

use crate::support::{GENOA, Sandbox, list, text};

const RELEASES: [&str; 2] = ["22.05", "24.11"];

fn job(header: &str, body: &str) -> Sandbox {
    Sandbox::new().file("job.sbatch", format!("#!/bin/bash\n#SBATCH {header}\n{body}\n"))
}

#[test]
fn one_mask_list_cannot_serve_two_shared_nodes() {
    let check = "check job.sbatch --site site.toml";
    let job = |header, body| {
        job(header, body).file("site.toml", "partitions.p.topology = 'pack:2 [numa] core:64 pu:1'")
    };
    let srun = "srun --cpu-bind=mask_cpu:0xffff ./app";
    let shared = job("-N2 -n2 -c16", srun);
    assert_eq!(shared.run(check).status, 1);
    let finding = shared.finding(check, "partial-node");
    assert_eq!((text(&finding["severity"]), &finding["line"]), ("error", &3.into()));
    assert!(text(&finding["fixes"][0]["replacement"]).ends_with("\n#SBATCH --exclusive"));

    let whole = job("-N2 -n2 -c16 --exclusive", srun);
    assert_eq!((whole.run(check).status, &*whole.column(check, "cpus")), (0, "0-15 0-15"));
    let within_the_share = job("-N2 -n2 -c16", "srun --cpu-bind=cores ./app");
    assert_eq!(within_the_share.run(check).status, 0);
}

#[test]
fn srun_must_be_told_the_cpus_per_task_from_22_05_to_23_02() {
    let check =
        |slurm| format!("check job.sbatch --topology 'pack:2 [numa] core:20 pu:1' --slurm {slurm}");
    let threaded = |srun: &str| {
        let body = format!("export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n{srun}");
        job("-N1 --ntasks-per-node=4 --cpus-per-task=10", &body)
    };
    let own_cores = "0-9 20-29 10-19 30-39";
    let sandbox = threaded("srun ./app");
    for slurm in ["22.05", "23.02"] {
        let finding = sandbox.finding(&check(slurm), "cpus-not-inherited");
        assert_eq!((text(&finding["severity"]), &finding["line"]), ("warning", &4.into()));
        let fixed = text(&finding["fixes"][0]["replacement"]);
        assert_eq!(fixed, "srun --cpus-per-task=$SLURM_CPUS_PER_TASK ./app");
        assert_eq!(threaded(fixed).column(&check(slurm), "cpus"), own_cores);
    }
    for slurm in ["23.11", "24.11"] {
        assert_eq!(sandbox.run(&check(slurm)).status, 0);
        assert_eq!(sandbox.column(&check(slurm), "cpus"), own_cores);
    }
}

#[test]
fn gpus_per_task_hide_the_peers_and_a_wrapper_does_not() {
    let check = "check job.sbatch --topology perlmutter-gpu";
    let sandbox = job("-N1 -n4 -c32 --gpus-per-task=1", "srun ./app");
    assert_eq!(sandbox.run(check).status, 0);
    assert_eq!(sandbox.finding(check, "gpu-isolation")["severity"], "note");
    let fix = &sandbox.fixes(check, "gpu-isolation")[1];
    assert!(fix.contains("--gpus-per-node") && fix.contains("--gpu-bind=none"), "{fix}");

    let wrapper = "bash -c 'CUDA_VISIBLE_DEVICES=$((3 - SLURM_LOCALID)) ./app'";
    let wrapped = job(
        "-N1 -n4 -c32 --gpus-per-node=4 -C gpu",
        &format!("srun -c32 --gpu-bind=none {wrapper}"),
    );
    assert_eq!((&*wrapped.column(check, "gpus"), &*wrapped.verdict(check)), ("3 2 1 0", ""));
}

#[test]
fn a_job_that_fits_no_partition_is_given_the_reason() {
    let site = "[partitions.cpu]\ntopology = 'genoa-2x24'\nnodes = 'e[1-3]'\nmemory = '16000M'\nmax-time = '60'";
    let rows = [
        ("-N1 -n49", "job-refused", "a node holds 48"),
        ("-N4", "job-refused", "the partition has 3"),
        ("--mem=16G", "job-refused", "16384M"),
        ("--gpus=1", "job-refused", "nodes have none"),
        ("-p gpu", "job-refused", "the site has cpu"),
        ("-t 2:00:00", "job-pends", "time limit"),
    ];
    for (header, code, reason) in rows {
        let sandbox = job(header, "srun ./app").file("site.toml", site);
        let finding = sandbox.finding("check job.sbatch --site site.toml", code);
        assert!(text(&finding["message"]).contains(reason) && finding["line"] == 2, "{finding}");
    }
}

#[test]
fn options_that_place_nothing_raise_nothing() {
    let header = "-N2 --exclusive --ntasks-per-node=48 -J run -A project --qos=normal -t 1:00:00 \
        --output=%x.%j.out -e %j.err --mail-type=BEGIN,END --mail-user=a@example.org --no-requeue \
        --export=ALL --signal=B:USR1@60 --comment=test";
    for launch in [
        "srun --mpi=pmix -u -K --output=log.%t --export=ALL ./app",
        "mpirun --bind-to core --map-by core --mca btl ^openib -mca pml ucx -x PATH --tag-output ./app",
    ] {
        let verdict =
            job(header, launch).verdict(&format!("check job.sbatch {GENOA} --mpi openmpi@5.0"));
        assert_eq!(verdict, "", "{launch}");
    }
}

#[test]
fn a_written_script_checks_as_its_plan_with_and_without_a_header() {
    let jobs = [
        ("--map l3:3/3/2", "./a"),
        ("-N 2 --ranks-per-node 6", "./a"),
        ("-w a,b -n 10", "./a"),
        ("--program '-n 8 -c 8' --program '-n 5 -c 2' -w a,b", "./a : ./b"),
    ];
    for ((shape, programs), header) in itertools::iproduct!(jobs, ["sbatch", "none"]) {
        let (sandbox, job) = (Sandbox::new(), format!("{GENOA} {shape} --launcher srun"));
        let script = sandbox.run(&format!("script {job} --header {header} -- {programs}")).stdout;
        let sandbox = sandbox.file("job.sh", &script);
        for slurm in RELEASES {
            let check = format!("check job.sh {GENOA} --slurm {slurm}");
            assert_eq!(sandbox.run(&check).status, 0, "{slurm}\n{script}");
            for column in ["node", "cpus"] {
                let planned = sandbox.column(&format!("plan {job}"), column);
                assert_eq!(sandbox.column(&check, column), planned, "{slurm}\n{script}");
            }
        }
    }
}

#[test]
fn srun_allocates_by_itself_only_where_no_job_can_be_around_it() {
    let line = "srun -n2 --cpu-bind=map_cpu:8,16 ./app";
    let sandbox = Sandbox::new()
        .file("step.sh", line)
        .file("own.sh", line.replace("-n2", "-n2 --partition=cpu"));
    let in_script = format!("check step.sh {GENOA}");
    assert_eq!(sandbox.column(&in_script, "cpus"), "8 16");
    let note = sandbox.finding(&in_script, "partial-node");
    assert!(note["severity"] == "note" && text(&note["message"]).contains("1 whole node"));
    assert_eq!(sandbox.column(&format!("check {GENOA} -N 2 -- {line}"), "node"), "0 1");

    for check in [format!("check {GENOA} -- {line}"), format!("check own.sh {GENOA}")] {
        assert!(sandbox.verdict(&check).starts_with("warning[mask-outside-step]"), "{check}");
    }
}

#[test]
fn an_os_cpu_number_in_a_rankfile_is_translated() {
    let sandbox = Sandbox::new().file("ranks", "rank 0=localhost slot=33\n");
    for version in ["4.1.4", "5.0.11"] {
        let machine = "pack:2 [numa] core:16 pu:2(indexes=2*32:1*2)";
        let check = format!("check ranks --topology '{machine}' --mpi openmpi@{version}");
        let finding = sandbox.finding(&check, "launcher-refuses");
        let message = format!(
            "Open MPI {version} refuses this: there is no slot 33: slots are logical cores, here 0-31"
        );
        assert_eq!(finding["message"], message);
        assert_eq!(list(&finding["details"]), ["OS CPU 33 is hardware thread 1 of logical core 1"]);
        assert_eq!(finding["fixes"][0]["summary"], "if OS CPU 33 was meant, write slot=1");
    }
}

#[test]
fn max_slots_are_no_slots() {
    let check =
        format!("check {GENOA} --mpi openmpi@5.0.11 -- mpirun -np 8 --hostfile hosts ./app");
    let with_slots = |slots| {
        let hosts = ["a", "b"].map(|host| format!("{host} slots={slots} max_slots=20\n"));
        Sandbox::new().file("hosts", hosts.concat())
    };
    let fixes = [
        "set slots=4 on each host in hosts; max_slots does not count",
        "allow more ranks than slots",
    ];
    assert_eq!(with_slots(2).fixes(&check, "launcher-refuses"), fixes);
    assert_eq!(with_slots(4).column(&check, "node"), "0 0 0 0 1 1 1 1");
}

#[test]
fn steps_started_together_wait_for_what_the_first_holds() {
    let check = "check job.sbatch --topology perlmutter-gpu --site site.toml";
    let job = |header, body: &str| job(header, body).file("site.toml", "slurm = '24.11'");
    let farm = |header, srun: &str| job(header, &format!("for i in 1 2; do {srun} & done; wait"));
    let waits = |sandbox: &Sandbox| sandbox.verdict(check).contains("warning[steps-wait]");
    for (header, fixed) in [
        ("-N1 -n8", "srun --exact -n4 ./app"),
        ("-N1 -n8 --mem=8G", "srun --exact --mem-per-cpu=1024M -n4 ./app"),
    ] {
        let finding = farm(header, "srun -n4 ./app").finding(check, "steps-wait");
        let line = text(&finding["fixes"][0]["replacement"]);
        assert_eq!(
            (line, &finding["line"]),
            (&*format!("for i in 1 2; do {fixed} & done; wait"), &3.into())
        );
        assert!(!waits(&job(header, line)), "{line}");
    }
    let rows = [
        ("-N1 -n8 --gres=gpu:2", "srun --exact -n2 ./app", true),
        ("-N1 -n8 --gres=gpu:2", "srun --exact --gres=gpu:1 -n2 ./app", false),
        ("-N1 -n8 --mem=1G", "srun --overlap -n2 ./app", false),
        ("-N1 -n8 --mem-per-cpu=100", "srun --exact -n2 ./app", false),
        ("-N2 --exclusive", "srun -N1 -n2 ./app", false),
        // Steps that need all the CPUs are meant to take turns.
        ("-N1 -n8", "srun ./app", false),
    ];
    for (header, srun, expected) in rows {
        assert_eq!(waits(&farm(header, srun)), expected, "{header} | {srun}");
    }
}

#[test]
fn threads_count_as_the_launch_line_passes_them() {
    let crowded = |line: &str| {
        let verdict = job("-N1 -n48", line).verdict(&format!("check job.sbatch {GENOA}"));
        verdict.contains("too-many-threads")
    };
    assert!(crowded("mpirun --bind-to core -x OMP_NUM_THREADS=4 ./app"));
    assert!(!crowded("OMP_NUM_THREADS=4 mpirun --bind-to core -x OMP_NUM_THREADS=1 ./app"));
    assert!(crowded("mpiexec -bind-to core -genv OMP_NUM_THREADS 4 ./app"));
    assert!(crowded("srun --export=ALL,OMP_NUM_THREADS=4 ./app"));
    assert!(!crowded("OMP_NUM_THREADS=1 srun --export=ALL,OMP_NUM_THREADS=4 ./app"));
    let in_header = job("-N1 -n48 --export=ALL,OMP_NUM_THREADS=4", "srun ./app");
    assert!(in_header.verdict(&format!("check job.sbatch {GENOA}")).contains("too-many-threads"));
}

#[test]
fn a_thread_count_that_misses_the_ranks_is_passed_on() {
    let check = format!("check job.sbatch {GENOA}");
    let script = |line| format!("export OMP_NUM_THREADS=1\n{line}");
    let rows = [
        (job("-N1 -n48 --export=NONE", &script("srun ./app")), "srun --export=ALL ./app"),
        (
            Sandbox::new().file("job.sh", script("mpirun -H a,b ./app")),
            "mpirun -x OMP_NUM_THREADS -H a,b ./app",
        ),
    ];
    for ((sandbox, fixed), check) in rows.iter().zip([&check, &check.replace("sbatch", "sh")]) {
        assert_eq!(sandbox.finding(check, "silently-changed")["fixes"][0]["replacement"], *fixed);
    }
}

#[test]
fn only_sruns_own_exclusive_makes_the_rest_of_the_node_idle() {
    let is_idle = |rest: &str| {
        Sandbox::new()
            .verdict(&format!("check {GENOA} -- srun -n2 -c4 {rest}"))
            .contains("idle-cores")
    };
    assert!(is_idle("--exclusiv ./app") && !is_idle("./app --exclusive"));
}

#[test]
fn a_word_that_is_no_program_is_not_taken_for_one() {
    let check = format!("check job.sbatch {GENOA}");
    let finding = |line, code| job("-N2 --exclusive", line).finding(&check, code);
    let pasted = finding("mpirun –np 4 —bind-to core ./app", "launcher-refuses");
    assert_eq!(pasted["fixes"][0]["replacement"], "mpirun -np 4 --bind-to core ./app");
    let nested = finding("srun mpirun ./app", "silently-changed");
    assert!(text(&nested["message"]).contains("2 copies of mpirun"), "{nested}");
    for (line, code) in [
        ("srun -n $SLURM_NTASKS ./app", "launcher-refuses"),
        ("mpirun -np $SLURM_NTASKS ./app input", "silently-changed"),
    ] {
        assert!(finding(line, code).to_string().contains("`./app` is read as the count"), "{line}");
    }
}

#[test]
fn a_launch_that_is_not_seen_is_not_passed_in_silence() {
    let verdict = |body| job("-N2 --exclusive", body).verdict(&format!("check job.sbatch {GENOA}"));
    assert_eq!(verdict("parallel -j 2 mpirun ./app"), "note[not-modelled]");
    assert_eq!(verdict("which mpirun srun; cp mpirun.log old; ./app"), "note[idle-nodes]");
    let marked = Sandbox::new().file("job.sh", "\u{feff}#!/bin/sh\nmpirun ./app\n");
    assert!(marked.verdict(&format!("check job.sh {GENOA}")).contains("warning[script-error]"));
}

#[test]
fn a_release_that_was_not_run_is_named_as_such() {
    let sandbox = job("-N1 -n6 -c8", "srun ./app");
    for slurm in ["21.08", "26.11"] {
        let check = format!("check job.sbatch {GENOA} --slurm {slurm}");
        assert_eq!(sandbox.run(&check).status, 0, "{slurm}");
        assert!(text(&sandbox.finding(&check, "not-modelled")["message"]).contains(slurm));
    }
}

#[test]
fn a_rankfile_alone_is_open_mpis_and_may_skip_a_node() {
    let sandbox = Sandbox::new()
        .launcher("mpirun", "HYDRA build details:\n    Version: 4.0.2")
        .file("ranks", "rank 0=+n0 slot=1\nrank 1=+n2 slot=2\n");
    let check = format!("check ranks {GENOA}");
    assert_eq!((sandbox.run(&check).status, &*sandbox.column(&check, "cpus")), (0, "1 2"));
    assert!(text(&sandbox.finding(&check, "assumed")["message"]).contains("allocation"));
}
