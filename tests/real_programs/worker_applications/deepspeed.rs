//! The deepspeed launcher on this host's own CPUs, since numactl sees through the rigs' double.

use itertools::Itertools;

use super::rig::{CHECK, Folder, codes, workers};

const LINES: [&str; 14] = [
    "--num_gpus 2",
    "--num_gpus 1 --bind_cores_to_rank",
    "--num_gpus 2 --bind_cores_to_rank",
    "--num_gpus 2 --bind_cores_to_rank --bind_core_list 0-1",
    "--num_gpus 1 --bind_cores_to_rank --bind_core_list 1",
    "--num_gpus 3 --bind_cores_to_rank --bind_core_list 0-1",
    "--num_gpus 1 --bind_cores_to_rank --bind_core_list 1,0",
    "--num_gpus 1 --bind_cores_to_rank --bind_core_list 0,9000",
    "--include localhost:0",
    "--include localhost:0 --num_gpus 1",
    "--num_gpus 1 --num_nodes 2",
    "--num-gpus 1",
    "--hostfile slots --no_ssh --node_rank 0 --master_addr 127.0.0.1",
    "--hostfile names --no_ssh --node_rank 0 --master_addr 127.0.0.1",
];

#[test]
#[ignore = "needs DeepSpeed; see tests/real.sh --applications"]
fn deepspeed_fails_where_check_has_an_error_and_else_binds_its_workers_alike() {
    for options in LINES {
        let folder = Folder::new().file("job.sh", &format!("deepspeed {options} fit.py\n"));
        let folder = folder.file("slots", "# one\nhead slots=3\n").file("names", "head\n");
        let output = folder.alone(&format!("{CHECK}; bash job.sh"));
        let has_error = !codes(&folder.report(), "error").is_empty();
        assert_eq!(output.status.success(), !has_error, "{options}: {output:?}");
        if !has_error {
            let cpus = workers(&output).into_iter().map(|worker| worker.cpus).collect_vec();
            assert_eq!(cpus, folder.predicted_cpus(), "{options}");
        }
    }
}
