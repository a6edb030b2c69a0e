//! Where srun puts tasks, and what it says about a line.

use itertools::Itertools;
use rankplan_testing::machine;

use super::{Bench, NEW, OLD, SMALL, first_fix, placed, seats, verdicts};

const WHOLE: &str = "-N1 --exclusive";

#[test]
fn tasks_are_bound_as_the_options_say() {
    let cases = [
        ("-n2", "n1:0-3,8-11 n1:4-7,12-15"),
        ("-n3", "n1:0-15 n1:0-15 n1:0-15"),
        ("-n3 -c2", "n1:0,8 n1:4,12 n1:1,9"),
        ("-n3 -c2 -m block:block", "n1:0,8 n1:1,9 n1:2,10"),
        ("-n2 -c3 --hint=nomultithread", "n1:0-2 n1:4-6"),
        ("-n2 -c2 --threads-per-core=1 --cpu-bind=cores", "n1:0-1,8-9 n1:4-5,12-13"),
        ("-n3 --cpu-bind=map_cpu:1*2,9", "n1:1 n1:1 n1:9"),
        ("-n2 --cpu-bind=verbose,mask_cpu:0x7,F0", "n1:0-2 n1:4-7"),
        ("-n2 -c2 --cpu-bind=none", "n1:0,4,8,12 n1:0,4,8,12"),
        ("-n3 -B 2", "n1:0-3,8-11 n1:4-7,12-15 n1:0-3,8-11"),
        ("-n3 -B 2:2", "n1:0,8 n1:4,12 n1:1,9"),
        ("-n3 -B 2:*:1", "n1:0 n1:4 n1:1"),
    ];
    for (version, (options, expected)) in [OLD, NEW].into_iter().cartesian_product(cases) {
        assert_eq!(seats(&Bench::small(version).run(WHOLE, options)), expected, "{options}");
    }
}

#[test]
fn tasks_are_dealt_to_nodes_by_the_distribution() {
    let cases = [
        ("-n7 --ntasks-per-node=3", "n1 n1 n1 n2 n2 n3 n3"),
        ("-n7 -m plane=3", "n1 n1 n1 n2 n2 n2 n3"),
        ("-n5 -m cyclic", "n1 n2 n3 n1 n2"),
        ("-n4 -m block,Pack", "n1 n1 n1 n1"),
        ("-n3 -m arbitrary -w n3,n1,n3", "n3 n1 n3"),
    ];
    for (version, (options, expected)) in [OLD, NEW].into_iter().cartesian_product(cases) {
        let launched = Bench::small(version).run("-N3 --exclusive", options);
        assert_eq!(placed(&launched).iter().map(|(host, _)| host).join(" "), expected, "{options}");
    }
}

#[test]
fn a_host_file_alone_makes_the_layout_arbitrary() {
    let bench = Bench { host_file: Some("n2*2 # first\nn1\n".into()), ..Bench::small(NEW) };
    let run = |options| bench.run("-N2 --exclusive", options);
    assert_eq!(seats(&run("-n3 --cpu-bind=map_cpu:3,5")), "n2:3 n2:5 n1:3");
    assert_eq!(verdicts(&run("-n4").findings), ["error launcher-refuses"]);
}

#[test]
fn only_the_newer_srun_inherits_cpus_per_task() {
    let header = "-N1 --exclusive -n4 -c2";
    let (old, new) = (Bench::small(OLD).run(header, ""), Bench::small(NEW).run(header, ""));
    assert_eq!((&*seats(&new), &*new.findings), ("n1:0,8 n1:4,12 n1:1,9 n1:5,13", &[][..]));
    assert_eq!(verdicts(&old.findings), ["warning cpus-not-inherited"]);
    assert_eq!(first_fix(&old.findings).unwrap(), "srun --cpus-per-task=$SLURM_CPUS_PER_TASK app");
    assert_eq!(seats(&Bench::small(OLD).run(header, "--cpus-per-task=2")), seats(&new));
}

#[test]
fn an_inherited_count_shrinks_the_step_under_its_masks() {
    let (header, masks) = ("-N1 --exclusive -n2 -c2", "--cpu-bind=mask_cpu:c,c0");
    assert_eq!(seats(&Bench::small(OLD).run(header, masks)), "n1:2-3 n1:6-7");
    let new = Bench::small(NEW).run(header, masks);
    assert_eq!(verdicts(&new.findings), ["error mask-outside-step"]);
    let unset = format!("env -u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK srun {masks} app");
    assert_eq!(first_fix(&new.findings), Some(unset));
}

#[test]
fn the_newer_srun_refuses_a_thread_count_in_a_job_with_the_multithread_hint() {
    let run = |version, options| {
        Bench::small(version).run("-N1 --exclusive -n2 --hint=multithread", options)
    };
    assert_eq!(seats(&run(OLD, "--threads-per-core=1")), "n1:0 n1:4");
    assert_eq!(verdicts(&run(NEW, "--threads-per-core=1").findings), ["error launcher-refuses"]);
    assert_eq!(seats(&run(NEW, "--hint=nomultithread")), "n1:0 n1:4");
}

#[test]
fn a_mask_may_not_name_a_core_that_the_site_keeps() {
    let topology = machine(SMALL).restricted(&"1-7,9-15".parse().unwrap());
    let launched = Bench::without_site(NEW, topology).run(WHOLE, "-n1 --cpu-bind=mask_cpu:2,3");
    assert_eq!(verdicts(&launched.findings), ["error mask-outside-step"]);
    assert_eq!(launched.findings[0].details, ["the site keeps CPUs 0 for its system"]);
}

#[test]
fn each_pitfall_has_its_finding() {
    let cases = [
        (WHOLE, "-n3 --cpu-bind=map_cpu:0,1", "warning list-wraps"),
        (WHOLE, "-n1 --cpu-bind=mask_cpu:0x00000001,0x00000002", "warning silently-changed"),
        (WHOLE, "-n2 --hint=nomultithread --cpu-bind=cores", "warning silently-changed"),
        ("-N2 -n2", "--cpu-bind=map_cpu:0", "error partial-node"),
        ("-N1 -n4 --gpus-per-task=1", "", "note gpu-isolation"),
        ("-N1 -n2", "-n3", "error launcher-refuses"),
        (WHOLE, "-N2 -n2", "error launcher-refuses"),
        (WHOLE, "--cpu-bind=map_cpu:0-1", "error launcher-refuses"),
        ("-N2 --exclusive", "-N1 -n17 -m block,Pack", "note not-modelled"),
        (WHOLE, "--jobid=77", "note not-modelled"),
    ];
    for (header, options, expected) in cases {
        let launched = Bench::small(NEW).run(header, options);
        assert_eq!(verdicts(&launched.findings), [expected], "{options}");
    }
}

#[test]
fn options_that_place_nothing_pass_quietly() {
    let options = "-n2 -lu -K1 --mpi=pmix --export=ALL -o out.%t -J a -t 5 --cpu-freq=high \
        --mem-bind=local --wait=60 --network=disable_rdzv_get --container-image=a.sqsh";
    let launched = Bench::small(NEW).run(WHOLE, options);
    assert_eq!((placed(&launched).len(), &*launched.findings), (2, &[][..]));
}

#[test]
fn a_whole_step_loses_cores_only_where_a_socket_has_no_gpu() {
    let step_cpus = |version, homes: [&str; 2]| {
        let mut topology = machine("pack:2 numa:2 core:2 pu:1");
        topology.gpus = machine("polaris").gpus[..2].to_vec();
        topology
            .gpus
            .iter_mut()
            .zip(homes)
            .for_each(|(gpu, cpus)| gpu.cpus = cpus.parse().unwrap());
        let bench = Bench::without_site(version, topology);
        let launched = bench.run("-N1 --exclusive --gpus-per-node=2", "-n2 --cpu-bind=none");
        placed(&launched)[0].1.cpus.to_string()
    };
    assert_eq!(step_cpus(NEW, ["0-1", "6-7"]), "0-7");
    assert_eq!(step_cpus(NEW, ["0-1", "2-3"]), "0-3");
    for other in [OLD, rankplan_model::release::SlurmVersion(25, 5)] {
        assert_eq!(step_cpus(other, ["0-1", "2-3"]), "0-7");
    }
}

#[test]
fn gpus_go_by_index_or_by_nearness() {
    let gpus = |version, options: &str| {
        let bench = Bench::without_site(version, machine("frontier"))
            .at_site("[partitions.main]\nsocket = 'l3'");
        let options = format!("-n8 -c7 --threads-per-core=1 {options}");
        let launched = bench.run("--exclusive --gpus-per-node=8", &options);
        placed(&launched).iter().flat_map(|(_, rank)| &rank.gpus).join("")
    };
    assert_eq!(gpus(OLD, "--gpu-bind=closest"), "45236701");
    assert_eq!(gpus(OLD, "--gpus-per-task=1"), "01234567");
    assert_eq!(gpus(NEW, "--gpus-per-task=1"), "45236701");
    assert_eq!(gpus(NEW, "--gpu-bind=map_gpu:7,0"), "70707070");
    assert_eq!(gpus(NEW, ""), "");
}

#[test]
fn a_site_may_take_each_cache_for_a_socket() {
    let run = |profile| {
        let bench = Bench::without_site(NEW, machine("pack:1 [numa] l3:2 core:2 pu:1"));
        let launched = bench.at_site(profile).run(WHOLE, "-n2 --cpu-bind=cores");
        placed(&launched).iter().map(|(_, rank)| &rank.cpus).join(" ")
    };
    assert_eq!(run("[partitions.main]"), "0 1");
    assert_eq!(run("[partitions.main]\nsocket = 'l3'"), "0 2");
}

#[test]
fn srun_outside_a_job_gets_only_what_it_asks_for() {
    let run = |options| Bench::small(NEW).run_outside_a_job(options);
    assert_eq!(seats(&run("-N1 -n2 -c2")), "n1:0,8 n1:1,9");
    let masks = run("-N1 --exclusive -n2 --cpu-bind=map_cpu:2,3");
    assert_eq!(verdicts(&masks.findings), ["error mask-outside-step"]);
}

#[test]
fn cpus_per_gpu_are_divided_among_the_tasks_from_23_11() {
    let bench = Bench::small(NEW);
    let launched = bench.run("-N1 --gpus=2 --cpus-per-gpu=4 -n2", "");
    assert_eq!(seats(&launched), "n1:0-1,8-9 n1:4-5,12-13");
    let fatal = bench.run("-N2 --ntasks-per-node=2 --gpus-per-task=1 --cpus-per-gpu=3", "-c2");
    assert_eq!(verdicts(&fatal.findings), ["error launcher-refuses"]);
}

#[test]
fn only_the_numa_nodes_of_tasks_must_exist() {
    let errors = |options| verdicts(&Bench::small(NEW).run(WHOLE, options).findings);
    assert!(errors("-n2 --mem-bind=map_mem:0,1,2").is_empty());
    assert_eq!(errors("-n3 --mem-bind=map_mem:0,1,2"), ["error launcher-refuses"]);
    assert_eq!(errors("-n1 --mem-bind=prefer,mask_mem:0x5"), ["error launcher-refuses"]);
}

#[test]
fn too_few_cores_for_a_hint_are_noticed_only_on_equal_shares() {
    for version in [OLD, NEW] {
        let run = |header| Bench::small(version).run(header, "-n5 --hint=nomultithread");
        assert_eq!(verdicts(&run("-N1 -n8").findings), ["error launcher-refuses"]);
        assert_eq!(seats(&run("-N2 -n8")), "n1:0 n1:4 n1:1 n1:0 n2:0");
    }
}

#[test]
fn an_srun_of_its_own_counts_the_tasks_of_one_node() {
    let launched = Bench::small(OLD).run_outside_a_job("--ntasks-per-node=2 --gpus-per-task=1");
    assert_eq!(placed(&launched).len(), 2);
}

#[test]
fn a_large_step_is_held_as_a_few_kinds_of_node_and_blocks_of_ranks() {
    let bench = Bench::without_site(NEW, machine("archer2"));
    for distribution in ["block", "cyclic", "plane=7", "block,Pack", "cyclic:fcyclic"] {
        let launched = bench.run("-N1000 --exclusive", &format!("-n97993 -c2 -m {distribution}"));
        let plan = launched.plan.unwrap();
        assert_eq!(plan.rank_count(), 97993);
        assert!(plan.layouts.len() <= 3 && plan.order.blocks().count() <= 4, "{distribution}");
    }
}
