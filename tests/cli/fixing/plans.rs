//! The fixes of `plan` are few, near, and take no node that they do not need.

use crate::support::{Sandbox, list, text};

const DEEPSPEED: &str = "--gpus-per-rank 1 --framework deepspeed --micro-batch 2 --batch-size";

fn fixes(job: &str, code: &str) -> Vec<String> {
    Sandbox::new().fixes(&format!("plan {job}"), code)
}

#[test]
fn batch_fix_takes_needless_node() {
    for (job, resized) in [
        ("-n 7", "use 8 ranks on 1 node"),
        ("--ranks-per-node 7", "use 8 ranks on 1 node"),
        ("-N 2 --ranks-per-node 7", "use 16 ranks on 2 nodes"),
        ("-N 2 -n 10", "use 8 ranks on 1 node"),
        ("-N 5 --ranks-per-node 7", "use 32 ranks on 4 nodes"),
    ] {
        let all = fixes(&format!("--topology frontier {job} {DEEPSPEED} 256"), "batch-indivisible");
        assert_eq!(all[2..], [resized], "{job}");
    }
}

#[test]
fn overflow_fix_omits_large_count() {
    let job = "--topology archer2 -n 25 --collective scatter:88000000:serialized --mpi";
    let [mpich, open_mpi] =
        ["mpich@4.2", "openmpi@5"].map(|it| fixes(&format!("{job} {it}"), "count-overflow"));
    assert!(mpich[0].contains("large-count") && mpich[0].contains("mpi4py"), "{mpich:?}");
    assert!(mpich[1].contains("rounds") && mpich[2].contains("pkl5"), "{mpich:?}");
    assert_eq!(open_mpi, mpich[1..]);
}

#[test]
fn the_missing_nodes_are_offered_before_fewer_ranks() {
    let all =
        fixes("--topology frontier -N 2 --ranks-per-node 12 --gpus-per-rank 1", "does-not-fit");
    let counts = all.iter().map(|fix| fix.split(',').next().unwrap());
    let expected = [
        "24 ranks x 7 cores on 3 nodes",
        "let 2 ranks share each GPU",
        "16 ranks x 7 cores on 2 nodes",
    ];
    assert_eq!(counts.collect::<Vec<_>>(), expected);
}

#[test]
fn two_nodes_never_become_sixteen() {
    let shape =
        fixes("--topology frontier -N 2 --gpus-per-rank 1 --tp 8 --pp 16", "parallel-shape");
    assert_eq!(shape, ["use --tp 1", "use --pp 2"]);

    let job = "plan --topology archer2 -N 2 --ranks-per-node 128 --memory-per-rank 16GiB";
    let finding = Sandbox::new().finding(job, "out-of-memory");
    assert_eq!(text(list(&finding["details"]).last().unwrap()), "as it is, the job needs 16 nodes");
    assert_eq!(list(&finding["fixes"]).len(), 0);
}

#[test]
fn a_node_that_the_ranks_do_not_need_is_given_back_before_more_ranks_are_offered() {
    let gpus = fixes("--topology frontier -N 2 -n 8 --gpus-per-rank 1", "idle-gpus");
    assert_eq!(gpus[0], "8 ranks x 7 cores, 1 per L3, 0 cores idle");
    assert!(gpus[1].starts_with("16 ranks x 7 cores on 2 nodes"), "{gpus:?}");
    let cores = fixes("--topology archer2 -N 4 -n 128 -c 1", "idle-cores");
    assert_eq!(cores[1], "128 ranks x 1 core, 4 per L3, 0 cores idle");
}

#[test]
fn a_tensor_group_across_nodes_is_the_last_resort() {
    let shape = fixes("--topology frontier -N 3 --gpus-per-rank 1 --tp 8 --pp 2", "parallel-shape");
    assert_eq!(shape, ["use --pp 1", "use --pp 3", "use 32 ranks on 4 nodes"]);
}
