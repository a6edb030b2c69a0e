//! A plan for Open MPI's mpirun. It must do the binding itself, or the library's splits are wrong.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, Layout, Machine, NodeRun};
use rankplan_model::release::Version;
use rankplan_model::topology::Numbering;

use super::launcher::OpenMpi;
use super::rankfile::write::{NodeName, RankfileLimit, Slots, exact_unit};
use crate::plain::Form;
use crate::write::{
    Argument, CopyFiles, HostFile, LaunchLine, LineError, MAX_WORD, Properties, Target,
};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &OpenMpi;

const PROPERTIES: Properties = Properties {
    other_commands: &["mpirun.openmpi"],
    version_marks: &["(Open MPI)", "(OpenRTE)"],
    export_option: Some("-x"),
    misread_options: &["mca", "-by", "-to", "-am", "-app", "-tune"],
    counts_over_cgroup: true,
    starts_copies: true,
    ..Properties::of("mpirun")
};

impl Writer for OpenMpi {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        count_ranks(target, line);
        match target.hosts.names().filter(|_| target.can_wrap && confuses_nodes(target)) {
            Some(hosts) => by_policy(target, hosts, line),
            None => by_rankfile(target, line)?,
        }
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        line.push_form(form);
        if target.hosts.names().is_some() {
            line.push_option("-H", host_slots(target)?);
        }
        Some(())
    }

    fn write_copy(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        count_ranks(target, line);
        // Without its own hosts, each mpirun would start a daemon on every node of the job.
        let hosts = line.hosts_of_copy();
        line.push(["--hostfile"]);
        line.arguments.push(hosts);
        let slots = choose_slots(target, line)?;
        name_rankfile(target, &slots, [CopyFiles::RANKS, ".ranks:hwtcpus"], line);
        line.copy_files = slots.into_copy_files(target.plan);
        Ok(())
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        line.push_option("-np", hosts.len());
        line.push_path("--hostfile");
        line.push(["--map-by", "ppr:1:node", "--bind-to", "none"]);
        // Open MPI 5 can miss the end of a rank that one of its threads has only just started.
        line.variables.push(("PRTE_MCA_odls_base_max_threads", Argument::Text("0".into())));
    }
}

fn count_ranks(target: &Target, line: &mut LaunchLine) {
    line.push_option("-np", target.plan.ranks_per_copy());
    // Allowing it to oversubscribe instead would make Open MPI 5 drop the binding.
    line.slots_needed = target.plan.nodes.iter().map(|&run| slots_on(target, run)).max();
    // As it starts and ends, Open MPI 4 removes the folder in which another is about to make its own.
    // It removes this one from every node, while it would leave an `orte_tmpdir_base` behind.
    line.session_variable = (target.mpi.version.0 < 5).then_some("OMPI_MCA_orte_top_session_dir");
}

fn by_rankfile(target: &Target, line: &mut LaunchLine) -> Result<(), RankfileLimit> {
    let slots = choose_slots(target, line)?;
    if let Some(list) = host_slots(target) {
        line.push_option("-H", list);
    }
    name_rankfile(target, &slots, ["", ":hwtcpus"], line);
    line.attach(slots);
    Ok(())
}

fn choose_slots(target: &Target, line: &mut LaunchLine) -> Result<Slots, RankfileLimit> {
    let slots = match exact_slots(target) {
        // Whole cores keep the rank in the same caches, so the splits hold.
        Err(_) if target.can_wrap && exact_unit(target.plan) == Unit::Hwthread => {
            line.ranks_bind_themselves = true;
            Slots::new(target, Unit::Core)?
        }
        exact => exact?,
    };
    // The slots come from guessed numbers, while the job named the system's own.
    let is_overruled = |machine: &Rc<Machine>| machine.topology.numbering == Numbering::Overruled;
    line.ranks_bind_themselves |= target.can_wrap && target.plan.machines.iter().any(is_overruled);
    Ok(slots)
}

/// The first of `endings` completes the file's path, and the second also says that slots are threads.
fn name_rankfile(
    target: &Target,
    slots: &Slots,
    endings: [&'static str; 2],
    line: &mut LaunchLine,
) {
    let counts_threads = slots.unit == Unit::Hwthread;
    if target.mpi.version.0 < 5 {
        if target.can_wrap {
            // A site's default policy would conflict with the rankfile.
            line.set("OMPI_MCA_rmaps_base_mapping_policy", "");
        }
        line.push(["--rankfile"]);
        line.arguments.push(Argument::Path(String::new(), endings[0]));
        line.push(counts_threads.then_some("--use-hwthread-cpus"));
    } else {
        let ending = endings[usize::from(counts_threads)];
        line.push(["--map-by"]);
        line.arguments.push(Argument::Path("rankfile:file=".into(), ending));
        if slots.overlap {
            let unit = if counts_threads { "hwthread" } else { "core" };
            line.push_option("--bind-to", format!("{unit}:overload-allowed"));
        }
    }
}

/// Open MPI 4 reads a rankfile's slots for all nodes with as many cores from the cgroup of just one.
fn confuses_nodes(target: &Target) -> bool {
    let nodes = target.plan.machines.iter().map(|machine| &machine.topology);
    let confined = nodes.filter(|node| !node.disallowed.is_empty());
    let cgroups = confined.unique_by(|node| &node.pus);
    target.mpi.version.0 < 5 && !cgroups.map(|node| (node.cores.len(), node.pus.len())).all_unique()
}

/// A mapping policy is worked out on each node, over its own cgroup.
fn by_policy(target: &Target, hosts: &[Host], line: &mut LaunchLine) {
    if let Some(cores) = cores_in_turn(target) {
        let each = target.fullest();
        line.push_option("-H", hosts.iter().map(|host| format!("{host}:{each}")).join(","));
        line.push_option("--map-by", format!("ppr:{each}:node:PE={cores}"));
        // mpirun gives whole cores.
        line.ranks_bind_themselves = exact_unit(target.plan) == Unit::Hwthread;
    } else {
        line.push(["--map-by", "seq", "--bind-to", "none", "--oversubscribe"]);
        line.push_path("--hostfile");
        line.attach(HostFile::ByRank);
        (line.ranks_bind_themselves, line.hides_binding) = (true, true);
    }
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
    let is_in_order = target.fills_in_order() && target.plan.order.local_ranks_follow_world_ranks();
    sizes.ok().flatten().filter(|_| is_in_order)
}

fn exact_slots(target: &Target) -> Result<Slots, RankfileLimit> {
    let unit = exact_unit(target.plan);
    if unit == Unit::Hwthread && (Version(5, 0, 0)..Version(5, 0, 8)).contains(&target.mpi.version)
    {
        return Err(RankfileLimit::IgnoresThreads(target.mpi));
    }
    Slots::new(target, unit)
}

/// Spare slots let a program call `MPI_Comm_spawn`, which Open MPI 4 cannot do beside a rankfile.
fn slots_on(target: &Target, run: NodeRun) -> u32 {
    let cores = target.plan.topology_of(&target.plan.layouts[run.layout]).cores.len() as u32;
    if target.can_wrap && target.mpi.version.0 >= 5 { run.ranks.max(cores) } else { run.ranks }
}

/// Open MPI 5 refuses a host that is not in its list, or that has fewer slots than ranks.
fn host_slots(target: &Target) -> Option<String> {
    if matches!(NodeName::of(target, 0), NodeName::Relative(_)) {
        return None;
    }
    let mut entries = (0..)
        .zip(target.plan.each_node())
        .map(|(node, run)| format!("{}:{}", NodeName::of(target, node), slots_on(target, run)));
    Some(entries.join(",")).filter(|list| list.len() < MAX_WORD)
}
