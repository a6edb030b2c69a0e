//! `run` and `script` with a torchrun line.

use std::process::Output;

use itertools::Itertools;

use super::rig::{Folder, SUBMIT, workers};

const ON_TWO_NODES: [&str; 4] = ["0/4 n1 0-1 2", "1/4 n1 2-3 2", "2/4 n2 0-1 2", "3/4 n2 2-3 2"];
const ON_ONE_NODE: [&str; 2] = ["0/2 n1 0-1 2", "1/2 n1 2-3 2"];
const LINE: &str = "torchrun --nnodes 2 --nproc-per-node 2 --rdzv-backend c10d fit.py";

/// Each worker's rank, world, host, CPUs and threads.
fn seats(output: &Output) -> Vec<String> {
    assert!(output.status.success(), "{output:?}");
    let each = workers(output).into_iter();
    each.map(|it| format!("{}/{} {} {} {}", it.rank, it.world, it.host, it.cpus, it.threads))
        .collect_vec()
}

/// Its commands run on the first node, as if no scheduler were there.
fn without_scheduler(commands: &str) -> Output {
    let script = format!(
        "#!/bin/bash\n#SBATCH -N1 --exclusive\nunset ${{!SLURM_@}}\nexport RANKPLAN_ASK_SLURM=never\n{commands}\n"
    );
    Folder::new().file("job.sh", &script).on_slurm(SUBMIT)
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn the_real_torchrun_starts_bound_workers_on_one_node() {
    let run = without_scheduler("rankplan run -- torchrun --nproc-per-node 2 fit.py");
    assert_eq!(seats(&run), ON_ONE_NODE);
    let script = "rankplan script -n 2 --launcher torchrun -o own.sh -- fit.py && bash own.sh";
    assert_eq!(seats(&without_scheduler(script)), ON_ONE_NODE);
    let uneven = "rankplan script --rank-cpus 0:1-3 -o own.sh -- torchrun fit.py && bash own.sh";
    assert_eq!(seats(&without_scheduler(uneven)), ["0/2 n1 0 1", "1/2 n1 1-3 3"]);
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn bound_workers_meet_on_several_nodes() {
    let job = format!("#!/bin/bash\n#SBATCH -N2 --ntasks-per-node=1 -c4\nrankplan run -- {LINE}\n");
    assert_eq!(seats(&Folder::new().file("job.sh", &job).on_slurm(SUBMIT)), ON_TWO_NODES);
    let written =
        format!("rankplan script --topology node.xml -o job.sh -- {LINE} && {{ {SUBMIT}; }}");
    assert_eq!(seats(&Folder::new().on_slurm(&written)), ON_TWO_NODES);
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn a_rank_on_each_node_runs_torchrun_itself() {
    let line = LINE.replace("fit.py", "--rdzv-endpoint n1 fit.py");
    let job = format!(
        "#!/bin/bash\n#SBATCH -N2 --exclusive\nrankplan run --ranks-per-node 1 -- {line}\n"
    );
    let seats = seats(&Folder::new().file("job.sh", &job).on_slurm(SUBMIT));
    assert_eq!(seats, ["0/4 n1 0-3 4", "1/4 n1 0-3 4", "2/4 n2 0-3 4", "3/4 n2 0-3 4"]);
}

#[test]
#[ignore = "needs PyTorch and Slurm; see tests/real.sh --applications"]
fn each_copy_of_a_torchrun_job_is_a_world_on_its_own_cores() {
    let job = "--copies 2 -- torchrun --nproc-per-node 2 fit.py";
    for commands in
        [format!("rankplan run {job}"), format!("rankplan script -o own.sh {job} && bash own.sh")]
    {
        let seats = seats(&without_scheduler(&commands)).into_iter().sorted().collect_vec();
        assert_eq!(seats, ["0/2 n1 0 1", "0/2 n1 2 1", "1/2 n1 1 1", "1/2 n1 3 1"]);
    }
}
