//! Open MPI's mpirun. It must do the binding itself, or the library's splits are wrong.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Layout, Machine, NodeRun};
use rankplan_model::release::Version;
use rankplan_model::topology::Numbering;

use super::rankfile::{NodeName, Rankfile, exact_unit};
use super::{Attachment, EmitError, LaunchLine, MAX_WORD, Target, Word};

pub const RANK_VARIABLE: &str = "OMPI_COMM_WORLD_RANK";

pub fn launch_line<'a>(target: &Target<'a>) -> Result<LaunchLine<'a>, EmitError> {
    let mut line = LaunchLine::new(target, "mpirun", RANK_VARIABLE);
    if let Some(hosts) = target.hosts.names().filter(|_| target.can_wrap && confuses_nodes(target))
    {
        return Ok(without_rankfile(target, hosts, line));
    }
    let rankfile = match exact_rankfile(target) {
        // Whole cores keep the rank in the same caches, so the splits hold.
        Err(_) if target.can_wrap && exact_unit(target.plan) == Unit::Hwthread => {
            line.ranks_bind_themselves = true;
            Rankfile::new(target.plan, target.hosts, Unit::Core)?
        }
        exact => exact?,
    };
    // The slots come from guessed numbers, while the job named the system's own.
    let is_overruled = |machine: &Rc<Machine>| machine.topology.numbering == Numbering::Overruled;
    line.ranks_bind_themselves |= target.can_wrap && target.plan.machines.iter().any(is_overruled);
    let counts_threads = rankfile.unit == Unit::Hwthread;

    line.push_option("-np", target.plan.rank_count());
    let slots = host_slots(target, &rankfile);
    if let Some(list) = &slots {
        line.push_option("-H", list);
    }
    if target.mpi.version.0 < 5 {
        // A site's default policy would conflict with the rankfile.
        let no_policy = ("OMPI_MCA_rmaps_base_mapping_policy", Word::Text(String::new()));
        line.variables.extend(target.can_wrap.then_some(no_policy));
        line.push(["--rankfile"]);
        line.words.push(Word::PATH);
        line.push(counts_threads.then_some("--use-hwthread-cpus"));
    } else {
        let modifiers = if counts_threads { ":hwtcpus" } else { "" };
        line.push(["--map-by"]);
        line.words.push(Word::Path("rankfile:file=".into(), modifiers));
        if rankfile.overlaps {
            let unit = if counts_threads { "hwthread" } else { "core" };
            line.push_option("--bind-to", format!("{unit}:overload-allowed"));
        }
    }
    line.attachment = Some(Attachment::Rankfile(rankfile));
    Ok(line)
}

/// Open MPI 4 reads a rankfile's slots for all nodes with as many cores from the cgroup of just one.
fn confuses_nodes(target: &Target) -> bool {
    let nodes = target.plan.machines.iter().map(|machine| &machine.topology);
    let confined = nodes.filter(|node| !node.disallowed.is_empty());
    let cgroups = confined.unique_by(|node| &node.pus);
    target.mpi.version.0 < 5 && !cgroups.map(|node| (node.cores.len(), node.pus.len())).all_unique()
}

/// A mapping policy is worked out on each node, over its own cgroup.
fn without_rankfile<'a>(
    target: &Target,
    hosts: &[Host],
    mut line: LaunchLine<'a>,
) -> LaunchLine<'a> {
    line.push_option("-np", target.plan.rank_count());
    if let Some(cores) = cores_in_turn(target) {
        let each = target.fullest();
        line.push_option("-H", hosts.iter().map(|host| format!("{host}:{each}")).join(","));
        line.push_option("--map-by", format!("ppr:{each}:node:PE={cores}"));
        // mpirun gives whole cores.
        line.ranks_bind_themselves = exact_unit(target.plan) == Unit::Hwthread;
    } else {
        line.push(["--map-by", "seq", "--bind-to", "none", "--oversubscribe", "--hostfile"]);
        line.words.push(Word::PATH);
        line.attachment = Some(Attachment::RankHosts);
        line.ranks_bind_themselves = true;
    }
    line
}

/// The cores of each rank, if the ranks of every node take that many in turn from its first.
fn cores_in_turn(target: &Target) -> Option<usize> {
    let size_on = |layout: &Layout| {
        let cores = &target.plan.topology_of(layout).cores;
        let held = |rank: &Binding| {
            cores.iter().positions(|core| core.intersects(&rank.cpus)).collect_vec()
        };
        let ranks = layout.ranks.iter().map(held).collect_vec();
        let is_in_turn = ranks.iter().flatten().enumerate().all(|(turn, &core)| turn == core);
        ranks.iter().map(Vec::len).all_equal_value().ok().filter(|_| is_in_turn)
    };
    let sizes = target.plan.layouts.iter().map(size_on).all_equal_value();
    sizes.ok().flatten().filter(|_| target.fills_in_order())
}

fn exact_rankfile<'a>(target: &Target<'a>) -> Result<Rankfile<'a>, EmitError> {
    let unit = exact_unit(target.plan);
    if unit == Unit::Hwthread && (Version(5, 0, 0)..Version(5, 0, 8)).contains(&target.mpi.version)
    {
        return Err(EmitError::IgnoresThreads(target.mpi));
    }
    Rankfile::new(target.plan, target.hosts, unit)
}

/// Spare slots let a program call `MPI_Comm_spawn`, which Open MPI 4 cannot do beside a rankfile.
pub fn slots_on(target: &Target, run: NodeRun) -> u32 {
    let cores = target.plan.topology_of(&target.plan.layouts[run.layout]).cores.len() as u32;
    if target.can_wrap && target.mpi.version.0 >= 5 { run.ranks.max(cores) } else { run.ranks }
}

/// Open MPI 5 refuses a host that is not in its list, or that has fewer slots than ranks.
fn host_slots(target: &Target, rankfile: &Rankfile) -> Option<String> {
    if matches!(rankfile.name(0), NodeName::Relative(_)) {
        return None;
    }
    let entries = (0..)
        .zip(target.plan.each_node())
        .map(|(node, run)| format!("{}:{}", rankfile.name(node), slots_on(target, run)));
    Some(entries.collect_vec().join(",")).filter(|list| list.len() < MAX_WORD)
}
