//! A torchrun line as the program of `script` and `run`, and what `check` reads of other launchers' files.

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, as_on_windows};

const AT_A_CENTRE: &str = "-N 2 -t 10 -A project";

fn script(job: &str, program: &str) -> String {
    let output = Sandbox::new().run(&format!("script {job} -- {program}"));
    assert_eq!(output.status, 0, "{output:?}");
    output.stdout
}

#[test]
fn check_reads_back_the_workers_that_a_script_was_planned_for() {
    let jobs = [
        ("genoa-2x24", "", "6"),
        ("genoa-2x24", "-N 2", "6"),
        ("polaris", "--launcher torchrun -t 10 -A project", "gpu"),
        ("perlmutter-gpu", AT_A_CENTRE, "4"),
        ("lumi-g", AT_A_CENTRE, "auto"),
        ("aurora", AT_A_CENTRE, "gpu"),
    ];
    for (machine, flags, workers) in jobs {
        let program = format!("torchrun --nproc-per-node {workers} fit.py");
        let sandbox = Sandbox::new()
            .file("job.sh", script(&format!("--topology {machine} {flags}"), &program));
        let size = if flags.contains("-N 2") { "-N 2" } else { "" };
        let plan = format!("plan --topology {machine} {size} -- {program}");
        let check = format!("check --topology {machine} job.sh");
        for column in ["node", "cpus", "gpus"] {
            assert_eq!(sandbox.column(&check, column), sandbox.column(&plan, column), "{machine}");
        }
        assert_eq!(sandbox.json(&check)["partial"], false, "{machine}");
    }
}

#[test]
fn each_worker_lies_beside_the_gpu_of_its_local_rank() {
    let plan = "plan --topology perlmutter-gpu -- torchrun --nproc_per_node=4 fit.py";
    assert_eq!(Sandbox::new().column(plan, "gpus"), "0 1 2 3");
    assert!(Sandbox::new().column(plan, "cpus").starts_with("48-63,112-127 32-47"));
}

#[test]
fn the_ranks_run_what_the_workers_would() {
    let lines = [
        ("torchrun --nproc-per-node 6 fit.py --nnodes 3", "python3 -u fit.py --nnodes 3\n"),
        ("/env/bin/torchrun --nproc-per-node 6 -m fit", "/env/bin/python3 -u -m fit\n"),
        ("python -m torch.distributed.run --nproc_per_node 6 fit.py", "python -u fit.py\n"),
        ("torchrun --nproc-per-node 6 --no-python ./fit", " ./fit\n"),
        ("apptainer exec a.sif torchrun --nproc-per-node 6 fit.py", "a.sif python3 -u fit.py\n"),
    ];
    for (program, command) in lines {
        let text = script(&format!("{GENOA} -N 2"), program);
        assert!(text.contains(command) && !text.contains("torchrun"), "{text}");
        assert!(text.contains(" WORLD_SIZE=$((nodes * 6))") && text.contains("\nsrun "), "{text}");
    }
}

#[test]
fn a_line_that_the_plan_cannot_stand_for_is_refused() {
    let jobs = [
        ("--ranks-per-node 3", "torchrun --nproc-per-node 6 fit.py", "the plan has 3"),
        ("-N 2", "torchrun --standalone --nproc-per-node 6 fit.py", "to run on 1 node"),
        ("-N 2 --launcher torchrun", "fit.py", "only on the host that it runs on"),
        ("-n 6", "python -m torch.distributed.launch fit.py", "--use-env"),
        ("-n 6", "torchrun --nproc-per-node many fit.py", "a positive number"),
        ("--oversubscribe", "torchrun --nproc-per-node 4000000000 fit.py", "than a plan can have"),
        ("--ranks-per-node 1", "torchrun --nproc-per-nod3 2 fit.py", "no such option"),
        ("-n 6 --strict", "accelerate launch fit.py", "too-many-workers"),
        ("-n 6 --strict", "bash -c 'torchrun fit.py'", "too-many-workers"),
        ("-n 6 --strict", "torchrun --nproc-per-node cpu fit.py", "a worker on each CPU"),
    ];
    for (job, program, reason) in jobs {
        let output = Sandbox::new().run(&format!("script {GENOA} {job} -- {program}"));
        assert_eq!((output.status, output.stdout.as_str()), (1, ""), "{program}");
        assert!(output.stderr.contains(reason), "{program}: {}", output.stderr);
    }
}

#[test]
fn options_that_are_left_out_are_named() {
    let options = [
        ("--tee 3", "leaves out --tee"),
        ("--nnodes 1:4", "leaves out the range of --nnodes"),
        ("--master_port 2345", "in place of --master-port"),
    ];
    for ((option, says), command) in options.into_iter().cartesian_product(["script", "plan"]) {
        let line = format!("{command} {GENOA} -n 6 -- torchrun {option} fit.py");
        let output = Sandbox::new().run(&line);
        assert!(output.status == 0 && format!("{output:?}").contains(says), "{output:?}");
    }
}

#[test]
fn ranks_that_stand_for_the_launchers_run_the_line_as_it_is_written() {
    let meeting = "--rdzv-backend c10d --rdzv-endpoint first";
    let jobs = [
        ("--ranks-per-node 1 --gpus-per-rank 4", "--nnodes 2 --nproc-per-node 4", 8),
        ("--ranks-per-node 1 --gpus-per-rank 4", "--nnodes 2 --nproc-per-node gpu", 8),
        ("--ranks-per-node 1", "--nnodes 2 --nproc-per-node auto", 8),
        ("--ranks-per-node 1", "--nnodes 2 --nproc-per-node cpu", 256),
        ("--ranks-per-node 1", "--nnodes 2 --max-restarts 3", 2),
        ("--gpus-per-rank 4", "--nnodes 1:2 --nproc-per-node 4", 8),
        ("-n 2", "--nnodes 2 --nproc-per-node 4", 8),
        ("-n 2", "--nnodes 2 --nproc-per-node cpu", 256),
        ("--ranks-per-node 2 --gpus-per-rank 2", "--nnodes 4 --nproc-per-node 2", 8),
    ];
    for (job, options, workers) in jobs {
        let program = format!("torchrun {options} {meeting} fit.py");
        let line = format!("script --topology perlmutter-gpu {AT_A_CENTRE} {job} --strict");
        let output = Sandbox::new().run(&format!("{line} -- {program}"));
        assert!(output.stdout.contains(&program), "{job} {options}: {output:?}");
        let sandbox = Sandbox::new().file("job.sh", output.stdout);
        let report = sandbox.json("check --topology perlmutter-gpu job.sh");
        assert_eq!(report["launches"][0]["rank_count"], workers, "{job} {options}");
    }
}

#[test]
fn copies_of_a_line_that_do_not_meet_are_started_with_a_warning() {
    let lines = [("", "warning[separate-jobs]"), ("--nnodes 2 ", "warning[rendezvous-fails]")];
    for (option, finding) in lines {
        let program = format!("torchrun {option}--nproc-per-node 4 fit.py");
        let output =
            Sandbox::new().run(&format!("script {GENOA} -N 2 --ranks-per-node 1 -- {program}"));
        assert!(output.stdout.contains(&program) && output.stderr.contains(finding), "{output:?}");
    }
}

#[test]
fn a_worker_on_each_gpu_counts_those_that_torchrun_would_see() {
    let (plan, line) = ("plan --topology perlmutter-gpu", "torchrun --nproc-per-node gpu fit.py");
    let listed = format!("{plan} -- env CUDA_VISIBLE_DEVICES=0,1 {line}");
    assert_eq!(Sandbox::new().column(&listed, "rank"), "0 1");
    let output = Sandbox::new().run(&format!("{plan} --ranks-per-node 2 -- {line}"));
    assert!(output.status == 1 && output.stdout.contains("to start 4 workers"), "{output:?}");
}

#[test]
fn each_worker_sets_its_own_thread_count_over_torchruns() {
    let text = script(&format!("{GENOA} --rank-cpus 0:1-3"), "torchrun fit.py");
    assert!(
        text.contains("=(1 3)\n    export OMP_NUM_THREADS=${omp_num_threads[place]}"),
        "{text}"
    );
}

#[test]
fn a_torchrun_that_is_installed_as_a_shell_script_is_still_torchrun() {
    let sandbox = Sandbox::new().tool("torchrun", "'''exec' /env/bin/python \"$0\" \"$@\"\n' '''");
    let line = format!("check {GENOA} -- bin/torchrun --nproc-per-node 6 fit.py");
    assert_eq!(sandbox.json(&line)["launches"][0]["rank_count"], 6);
}

#[test]
fn files_saved_on_windows_give_the_same_workers() {
    let files = [
        ("distributed_type: MULTI_GPU\nnum_processes: 3\n", "accelerate launch --config_file"),
        ("a slots=1\nb slots=2\n", "deepspeed --hostfile"),
    ];
    for (text, launcher) in files {
        let sandbox = Sandbox::new().file("file", as_on_windows(text));
        let report = sandbox.json(&format!("check --topology polaris -- {launcher} file fit.py"));
        assert_eq!(report["launches"][0]["rank_count"], 3, "{launcher}");
    }
}

#[test]
fn huge_counts_are_not_modelled() {
    let lines = [
        "torchrun --nproc-per-node 99999999999",
        "torchrun --nnodes 4000000000 --master-addr a",
        "deepspeed --num_gpus 4000000000 --bind_cores_to_rank",
        "accelerate launch --multi_gpu --num_processes 9000000000 --num_machines 3",
    ];
    for line in lines {
        let output = Sandbox::new().run_confined(&format!("check {GENOA} -- {line} fit.py"));
        assert!(output.status == 0 && output.stdout.contains("are not modelled"), "{output:?}");
    }
}
