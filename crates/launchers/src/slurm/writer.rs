//! A plan for srun, in the form that means the same from 22.05 to 24.11.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::{Allocation, Site};
use rankplan_model::plan::{Plan, Turn};
use rankplan_model::release::{Library, Mpi};
use rankplan_model::system::System;
use rankplan_model::topology::Topology;

use super::cpu_bind::MAX_MASK_DIGITS;
use super::inherited::{CPU_COUNTS, GPU_COUNTS, STEP_HABITS, TASKS_PER_NODE};
use super::launcher::Srun;
use super::{conditions, scheduler};
use crate::plain::{Conditions, Form, Setting};
use crate::write::{
    Argument, CopyFiles, HostFile, Hosts, LaunchLine, LineError, MAX_WORD, Properties, Target, Tie,
    hex_mask,
};
use crate::writer::{Claim, PROBE_JOB_NAME, Writer};

pub const WRITER: &dyn Writer = &Srun;

const PROPERTIES: Properties = Properties {
    scheduler: Some(Tie::PartOf(scheduler::NAME)),
    needs_header: true,
    // It ignores its masks at a site without Slurm's affinity plugin.
    may_leave_unbound: true,
    starts_copies: true,
    ..Properties::of("srun")
};

impl Writer for Srun {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        write_list(target, masks(target), line);
        Ok(())
    }

    fn write_briefly(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        write_list(target, single_cpus(target).or_else(|| masks(target)), line);
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        // Slurm puts the nodes in an order of its own, which is that of their names.
        let is_in_order =
            |hosts: &[Host]| hosts.is_sorted_by_key(|it| (it.as_str().len(), it.as_str()));
        target.hosts.names().is_none_or(is_in_order).then_some(())?;
        line.push_form(form);
        finish(target, line);
        Some(())
    }

    /// Every step has all that the job has on its nodes, and the ranks take their part of it.
    fn write_copy(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        let gpus = GPU_COUNTS.into_iter().filter(|_| target.has_gpus());
        line.unset = CPU_COUNTS.into_iter().chain(gpus).chain([TASKS_PER_NODE]).unique().collect();
        line.why_unset =
            "These count for the whole job, and would give a copy's step another size.";
        line.push([format!("--ntasks={}", target.plan.ranks_per_copy())]);
        distribute_copy(target, line);
        line.push(["--cpu-bind=none"]);
        line.ranks_bind_themselves = true;
        finish(target, line);
        Ok(())
    }

    fn gpu_bindings(&self, target: &Target) -> Vec<Setting> {
        let ranks = target.common_bindings().unwrap_or_default().iter();
        let own = ranks.map(|rank| Some(rank.gpus.iter().exactly_one().ok()?.index));
        let list = own.collect::<Option<Vec<_>>>().filter(|list| !list.is_empty());
        let listed = list.map(|list| format!("map_gpu:{}", list.iter().format(",")));
        let ways = ["closest".to_owned()].into_iter().chain(listed);
        ways.map(|way| Setting::joined("--gpu-bind", way)).collect()
    }

    fn conditions(
        &self,
        likeliest: Conditions,
        site: Option<&Site>,
        node: &Topology,
    ) -> Vec<Conditions> {
        conditions::plausible(&likeliest, site, node)
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        line.unset = [CPU_COUNTS.as_slice(), &GPU_COUNTS, &STEP_HABITS].concat();
        // `--gpu-bind=none` would take the list of GPUs away.
        line.push(["--overlap", "--mpi=none", "--cpu-bind=none", "--export=ALL"]);
        line.push_option("-n", hosts.len());
        if hosts.iter().all_unique() {
            line.push_option("-N", hosts.len());
            line.push_path("--nodelist");
            line.push(["--ntasks-per-node=1", "--distribution=cyclic"]);
        } else {
            line.unset.push(TASKS_PER_NODE);
            follow_hostfile(line, Argument::PATH);
            line.push(["--overcommit"]);
        }
        line.push([format!("--job-name={PROBE_JOB_NAME}")]);
    }

    /// With the wrong one, Open MPI aborts and MPICH runs every rank as a job of its own.
    fn mpi_plugin<'a>(
        &self,
        mpi: Option<Mpi>,
        site: Option<&'a Site>,
        installed: Option<(&dyn System, &Path)>,
    ) -> Option<&'a str> {
        if installed.is_some_and(|(system, _)| system.variable("SLURM_MPI_TYPE").is_some()) {
            return None;
        }
        site.and_then(|site| site.srun_mpi.as_deref()).or_else(|| {
            let plugin = match mpi?.library {
                Library::OpenMpi => "pmix",
                Library::Mpich | Library::Intel | Library::Mvapich => "pmi2",
                Library::Cray => return None,
            };
            let Some((system, srun)) = installed else { return Some(plugin) };
            let list = system.run(srun, &["--mpi=list"]).ok()?;
            (list.stdout + &list.stderr).contains(plugin).then_some(plugin)
        })
    }

    fn claim(&self, system: &dyn System, allocation: Option<&Allocation>) -> Option<Claim> {
        allocation.filter(|allocation| allocation.scheduler == scheduler::NAME)?;
        system.find_program(Path::new(PROPERTIES.command)).map(|_| Claim::Usual)
    }

    fn allocates_nodes(&self, around: Option<&Allocation>) -> bool {
        around.is_none()
    }

    /// For an arbitrary distribution, PMI-2 reports a node for each rank.
    fn drawback(&self, target: &Target, _: Option<&str>) -> Option<Finding> {
        let has_pmix = target.mpi_plugin.is_some_and(|plugin| plugin.starts_with("pmix"));
        let is_misled =
            matches!(target.mpi.library, Library::Mpich | Library::Intel | Library::Mvapich);
        (target.returns_to_nodes() && is_misled && !has_pmix).then(|| target.scattered("srun"))
    }

    fn hosts_in_rank(&self, system: &dyn System) -> Option<Vec<Host>> {
        hostlist::expand(system.variable("SLURM_STEP_NODELIST")?.trim()).ok()
    }
}

/// `list` is for `--cpu-bind`. Without one, the ranks bind themselves.
fn write_list(target: &Target, list: Option<String>, line: &mut LaunchLine) {
    line.unset = CPU_COUNTS.into();
    line.why_unset =
        "A CPU count per task would shrink the step, and the masks would lie outside it.";
    line.push([format!("--ntasks={}", target.plan.rank_count())]);
    distribute(target, line);
    match list {
        Some(list) => {
            line.push([format!("--cpu-bind={list}")]);
            line.keeps_to_grant = true;
        }
        None => {
            line.push(["--cpu-bind=none"]);
            line.ranks_bind_themselves = true;
        }
    }
    finish(target, line);
}

/// The options that follow the binding.
fn finish(target: &Target, line: &mut LaunchLine) {
    line.push((target.has_gpus() && !line.binds_gpus).then_some("--gpu-bind=none"));
    line.push(target.plan.shares_cpus().then_some("--overcommit"));
    line.push(target.mpi_plugin.map(|plugin| format!("--mpi={plugin}")));
    line.push(["--kill-on-bad-exit=1", "--export=ALL"]);
}

fn distribute(target: &Target, line: &mut LaunchLine) {
    let plan = target.plan;
    // Slurm orders nodes its own way, and deals ranks by what each node was granted.
    let is_regular = match target.hosts {
        _ if plan.node_count() > 1 && has_more_ranks_than_cpus(plan) => false,
        Hosts::Listed(hosts) => hosts.len() == 1,
        Hosts::Granted(_) => target.fills_in_order(),
        Hosts::Pending | Hosts::Unknown => {
            target.fills_in_order() || plan.machines.len() == 1 && target.spreads_evenly()
        }
    };
    if !is_regular {
        follow_hostfile(line, Argument::PATH);
        return line.attach(HostFile::Counts('*'));
    }
    let each = target.fullest();
    line.push([format!("--nodes={}", plan.node_count()), format!("--ntasks-per-node={each}")]);
    // With --ntasks, a count per node is only a ceiling: 35 ranks would be 12/12/11, not 16/16/3.
    let distribution =
        if target.fills_in_order() { format!("plane={each}") } else { "block".into() };
    line.push([format!("--distribution={distribution}")]);
    if let Some([host]) = target.hosts.names() {
        line.push([format!("--nodelist={host}")]);
    }
}

/// A hostfile is the last resort: with one, Slurm tells MPICH that no two ranks share a node.
fn distribute_copy(target: &Target, line: &mut LaunchLine) {
    let counts = |parts: Vec<Turn>| parts.iter().map(|part| part.ranks).collect_vec();
    let common = target.plan.parts_by_copy().map(counts).all_equal_value().ok();
    let is_regular = |counts: &Vec<u32>| match counts.split_last() {
        Some((_, [])) => true,
        // Slurm orders nodes its own way.
        Some((last, full)) => {
            target.hosts.names().is_none() && full.iter().all_equal() && *last <= full[0]
        }
        None => false,
    };
    let is_crowded = target.plan.node_count() > 1 && has_more_ranks_than_cpus(target.plan);
    let hosts = line.hosts_of_copy();
    let Some(counts) = common.filter(is_regular).filter(|_| !is_crowded) else {
        return follow_hostfile(line, hosts);
    };
    line.push([format!("--nodes={}", counts.len()), format!("--distribution=plane={}", counts[0])]);
    if target.plan.node_count() == 1 && target.hosts.names().is_none() {
        line.copy_files = CopyFiles::None;
    } else {
        line.arguments.push(Argument::Path("--nodelist=".into(), CopyFiles::HOSTS));
        line.copy_files = CopyFiles::Nodes;
    }
}

fn has_more_ranks_than_cpus(plan: &Plan) -> bool {
    plan.kinds().iter().any(|kind| kind.ranks.len() > kind.topology().pus.len())
}

/// The hostfile counts the nodes: Slurm 24.11 refuses --nodes beside this distribution.
fn follow_hostfile(line: &mut LaunchLine, path: Argument) {
    line.push(["--distribution=arbitrary"]);
    line.variables.push(("SLURM_HOSTFILE", path));
}

fn masks(target: &Target) -> Option<String> {
    let masks = target.common_bindings()?.iter().map(|rank| hex_mask(&rank.cpus)).collect_vec();
    let are_narrow = masks.iter().all(|mask| mask.len() <= MAX_MASK_DIGITS);
    Some(format!("mask_cpu:{}", masks.join(","))).filter(|list| are_narrow && list.len() < MAX_WORD)
}

fn single_cpus(target: &Target) -> Option<String> {
    let each = target.common_bindings()?.iter().map(|rank| rank.cpus.iter().exactly_one().ok());
    Some(format!("map_cpu:{}", each.collect::<Option<Vec<_>>>()?.iter().format(",")))
}
