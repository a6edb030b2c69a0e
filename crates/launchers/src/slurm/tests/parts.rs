//! Heterogeneous jobs and steps, as Slurm 22.05 ran them, and what came after 24.11.

use rankplan_model::release::SlurmVersion;

use super::{Bench, OLD, seats, verdicts};

fn genoa(version: SlurmVersion) -> Bench {
    let site = "[partitions.main]\nnodes = 'n[1-3]'\ngpus = 2";
    Bench::without_site(version, rankplan_testing::machine("genoa-2x24")).at_site(site)
}

#[test]
fn a_step_runs_in_the_components_that_it_names() {
    let header = "-N1 --ntasks-per-node=4 -c2\n#SBATCH hetjob\n#SBATCH -N2 --ntasks-per-node=1";
    let run = |options| genoa(OLD).run(header, options);
    let first = "n1:0-7 n1:0-7 n1:0-7 n1:0-7";
    assert_eq!(seats(&run("")), first);
    assert_eq!(seats(&run("--het-group=1")), "n2:0 n3:0");
    assert_eq!(seats(&run("--het-group=0,1")), format!("{first} n2:0 n3:0"));
    assert_eq!(seats(&run("-n2 : -n2")), "n1:0-7 n1:0-7 n2:0 n3:0");
    assert_eq!(verdicts(&run("a : b :").findings), ["error launcher-refuses"]);
}

#[test]
fn the_parts_of_a_step_in_one_job_take_nodes_in_turn() {
    let run = |options| genoa(OLD).run("-N3 --exclusive", options);
    assert_eq!(seats(&run("-N1 -n2 -c2 a : -N2 -n2 -c3")), "n1:0-1 n1:24-25 n2:0-2 n3:0-2");
    assert_eq!(seats(&run("-n2 -c2 a : -n2 -c3")), "n1:0-1 n1:24-25 n2:0-2 n2:24-26");
    for refused in ["-N2 -n2 a : -N2 -n2", "--het-group=1 -n1"] {
        assert_eq!(verdicts(&run(refused).findings), ["error launcher-refuses"], "{refused}");
    }
}

#[test]
fn a_step_may_name_its_own_job() {
    let run = |options| genoa(OLD).run("-N2 --exclusive", options);
    assert_eq!(seats(&run("--jobid 1")), seats(&run("")));
    assert_eq!(verdicts(&run("--jobid 77").findings), ["note not-modelled"]);
}

#[test]
fn each_late_change_holds_from_its_release() {
    let [before, since] = [SlurmVersion(25, 11), SlurmVersion(26, 5)].map(genoa);
    let is_refused =
        |bench: &Bench, header| bench.submit(header).findings.iter().any(|it| it.is_error());
    let both = "--gres=gpu:1 --gpus-per-node=1";
    assert_eq!([&before, &since].map(|it| is_refused(it, both)), [false, true]);
    let whole = |bench: &Bench| seats(&bench.run_outside_a_job("--exclusive=allocation -n1"));
    assert_eq!([&before, &since].map(whole), ["", "n1:0-47"]);
    let lone = |version| seats(&genoa(version).run("--exclusive -G2", "-n1 --gpu-bind=map_gpu:1"));
    assert_eq!([SlurmVersion(25, 5), SlurmVersion(25, 11)].map(lone), ["n1:0-47/0,1", "n1:0-47/1"]);
}
