//! Each fault is found, and a healthy job raises nothing.

use itertools::Itertools;
use rankplan_model::finding::Finding;

use super::listing::{inspect, node, process, step, task};
use crate::{Node, Process};

const GENOA: &str = "genoa-2x24";
/// CPU 32 is the second thread of core 0, and GPU 0 is near cores 24-31.
const POLARIS: &str = "polaris";

fn verdict(is_scheduled: bool, nodes: Vec<Node>) -> String {
    let findings = inspect(is_scheduled, nodes).findings;
    assert!(findings.iter().all(|finding| !finding.fixes.is_empty()), "{findings:?}");
    findings.iter().map(|it| format!("{}[{}]", it.severity, it.code.name())).join(" ")
}

fn of_step(machine: &str, granted: &str, ranks: &[&str]) -> String {
    verdict(true, vec![node("n", machine, granted, &step(0, ranks))])
}

#[test]
fn healthy_jobs_raise_nothing() {
    assert_eq!(of_step(GENOA, "0-1", &["0* 0 0", "1* 1 0-47"]), "");
    assert_eq!(of_step(GENOA, "0-3", &["0-1* 0-1*", "2* 3*"]), "");
    // One thread on each core, and one on each hardware thread.
    assert_eq!(of_step(POLARIS, "0-1,32-33", &["0,32*", "1,33*"]), "");
    assert_eq!(of_step(POLARIS, "0-1,32-33", &["0* 32*", "1* 33*"]), "");
    // Sleeping helpers on one spare core.
    assert_eq!(of_step(GENOA, "0-1", &["0* 7", "1* 7"]), "");
    assert_eq!(of_step(GENOA, "0-1", &["0-1*", "0-1*"]), "note[shared-cores]");
}

#[test]
fn busy_threads_need_a_cpu_each() {
    let crowded = "warning[busy-threads-share-cores]";
    assert_eq!(of_step(GENOA, "0-1", &["0* 0*", "1* 1*"]), crowded);
    assert_eq!(of_step(GENOA, "0-2", &["0-1* 1-2* 0-1* 1-2*"]), crowded);
    assert_eq!(of_step(GENOA, "0-1", &["0* 0* 1"]), format!("{crowded} note[idle-cores]"));
    assert_eq!(of_step(POLARIS, "0-1,32-33", &["0* 32*"]), format!("{crowded} note[idle-cores]"));
}

#[test]
fn threads_that_take_turns_by_themselves_share_nothing() {
    let mut node = node("n", GENOA, "0", &step(0, &["0* 0*"]));
    node.ranks[0].threads.iter_mut().for_each(|it| (it.cpu_use, it.cpu_wait) = (0.5, 0.05));
    assert_eq!(verdict(true, vec![node]), "");
}

#[test]
fn a_team_behind_a_polling_thread_is_a_crowd_but_helpers_are_not() {
    let with = |cpus: &str, busy: usize, light: (f64, f64)| {
        let threads = [vec![format!("{cpus}*"); busy], vec![cpus.into(); 3]].concat().join(" ");
        let mut node = node("n", GENOA, cpus, &step(0, &[&threads]));
        node.ranks[0].threads[busy..].iter_mut().for_each(|it| (it.cpu_use, it.cpu_wait) = light);
        inspect(true, vec![node]).findings.iter().map(|it| &it.message).join("; ")
    };
    // As under `mpirun -np 2 gmx_mpi mdrun -ntomp 4`.
    assert_eq!(with("0", 1, (0.046, 0.206)), "4 working threads share 1 CPU");
    assert_eq!(with("0", 1, (0.003, 0.7)), "");
    assert_eq!(with("0", 1, (0.04, 0.02)), "");
    assert_eq!(with("0-5", 6, (0.046, 0.206)), "");
}

#[test]
fn launches_are_judged_together() {
    let two = |cpus| [task(10, 0, 0, "a", "", "0"), task(11, 1, 0, "b", "", cpus)];
    let of = |all: &[Process]| verdict(true, vec![node("n", GENOA, "0-1", all)]);
    assert_eq!(of(&two("0")), "warning[shared-cores] note[idle-cores]");
    assert_eq!(of(&[task(10, 0, 0, "a", "", "0*"), task(11, 1, 0, "b", "", "1*")]), "");
    assert_eq!(of(&[task(10, 0, 0, "a", "", "0* 1*"), task(11, 1, 0, "top", "", "0-1")]), "");
}

#[test]
fn idle_cores_are_a_fault_only_if_they_are_paid_for_and_will_stay_idle() {
    assert_eq!(of_step(GENOA, "0-15", &["0-7*", "8-15*"]), "warning[idle-cores]");
    assert_eq!(of_step(GENOA, "0-15", &["0", "1"]), "warning[idle-cores]");
    assert_eq!(of_step(GENOA, "0-15", &["0-7", "8-15"]), "note[idle-cores]");

    let workstation = |ranks| verdict(false, vec![node("n", GENOA, "0-47", &step(0, ranks))]);
    assert_eq!(workstation(&["0*", "1*"]), "");
    assert_eq!(workstation(&["0-47*"]), "note[idle-cores]");
    assert_eq!(workstation(&["0-7*"]), "warning[idle-cores]");

    let unconfined = node("n", GENOA, "0-47", &step(0, &["0-47* 0-47*"]));
    assert_eq!(verdict(true, vec![Node { counted_cpus: Some(2), ..unconfined }]), "");
    let nodes = vec![node("a", GENOA, "0", &step(0, &["0*"])), node("b", GENOA, "0", &[])];
    assert_eq!(verdict(true, nodes), "warning[idle-nodes]");
}

#[test]
fn threads_may_narrow_the_planned_cpus_but_not_leave_them() {
    let has_left = |threads| {
        let rank = task(10, 0, 0, "app", "RANKPLAN_CPUS=2-3", threads);
        verdict(true, vec![node("n", GENOA, "2-3", &[rank])]).contains("warning[binding-changed]")
    };
    assert_eq!(["2* 3*", "2-3* 0-47", "2-3"].map(has_left), [false; 3]);
    assert_eq!(["0*", "2-3* 0-47*", "2-3* 5", "0-47"].map(has_left), [true; 4]);
}

#[test]
fn memory_is_far_if_much_of_it_is_on_a_numa_node_without_the_ranks_cpus() {
    let with = |near: u64, far: u64, has_its_numa_nodes| {
        let mut node = Node { has_its_numa_nodes, ..node("n", GENOA, "24", &step(0, &["24*"])) };
        node.ranks[0].memory.private = [(0, far << 20), (1, near << 20)].into();
        verdict(true, vec![node])
    };
    assert_eq!(with(100, 900, true), "warning[memory-far]");
    assert_eq!([with(900, 800, true), with(1, 9, true), with(100, 900, false)], ["", "", ""]);
}

#[test]
fn gpus_are_judged_as_in_any_plan() {
    let with = |gpus: [&str; 2]| {
        let mut node = Node {
            counted_gpus: Some(2),
            ..node("n", POLARIS, "16,24", &step(0, &["24*", "16*"]))
        };
        node.ranks
            .iter_mut()
            .zip(gpus)
            .for_each(|(it, gpu)| it.gpus = Some(vec![gpu.parse().unwrap()]));
        verdict(true, vec![node])
    };
    assert_eq!(with(["0", "1"]), "");
    assert_eq!(with(["0", "0"]), "warning[gpu-far] warning[idle-gpus]");
}

#[test]
fn a_step_that_only_watches_hides_no_idle_gpu() {
    let all = [task(10, 0, 0, "app", "", "24*"), task(11, 1, 0, "top", "", "16,24")];
    let mut node = Node { counted_gpus: Some(2), ..node("n", POLARIS, "16,24", &all) };
    node.ranks[0].gpus = Some(vec!["0".parse().unwrap()]);
    assert_eq!(verdict(true, vec![node]), "warning[idle-gpus] note[idle-cores]");
}

#[test]
fn a_part_of_a_world_keeps_its_ranks_numbers() {
    let ranks = step(40, &["0-2* 0-2* 0-2*", "6-8* 6-8* 6-8*"]);
    let findings = inspect(false, vec![node("n", GENOA, "0-47", &ranks)]).findings;
    assert_eq!(findings[0].details, ["rank 41 (CPUs 6-8) crosses an L3 edge"]);
}

#[test]
fn a_thousand_like_nodes_are_one_layout_with_short_findings() {
    let first = node("n", GENOA, "0-15", &[]);
    let like = |index: u32| {
        let ranks = node("n", "core:1 pu:1", "0", &step(2 * index, &["0* 0*", "0*"])).ranks;
        Node { host: format!("n{index}"), ranks, ..first.clone() }
    };
    let inspection = inspect(true, (0..1000).map(like).collect());
    let plan = inspection.scene.launches[0].subject.plan().unwrap();
    assert_eq!(
        (plan.rank_count(), plan.layouts.len(), plan.machines[0].name.as_str()),
        (2000, 1, "n[0-999]")
    );
    let length = |it: &Finding| it.message.len() + it.details.concat().len();
    assert_eq!(inspection.findings.len(), 3);
    assert!(inspection.findings.iter().all(|it| length(it) < 500));
}

#[test]
fn a_step_that_ends_meanwhile_is_told_of_and_leaves_no_fault() {
    let script = node("a", GENOA, "0-7", &[process(2, 1, "sleep", "", "0-7")]);
    let nodes = [script, node("b", GENOA, "0-7", &[])].map(|it| Node { ended_ranks: 8, ..it });
    assert_eq!(verdict(true, nodes.to_vec()), "note[idle-nodes] note[idle-cores]");
    assert_eq!(inspect(true, nodes.into()).unexamined(), ["16 ranks that ended meanwhile"]);
}

#[test]
fn ranks_on_one_core_are_to_be_spread_and_not_joined_by_more() {
    let advice = |ranks| {
        let findings = inspect(true, vec![node("n", GENOA, "0-7", &step(0, ranks))]).findings;
        findings.last().unwrap().fixes[0].summary.clone()
    };
    assert!(advice(&["0*", "0*"]).starts_with("spread the ranks"));
    assert!(advice(&["0*", "1*"]).starts_with("start ranks"));
}
