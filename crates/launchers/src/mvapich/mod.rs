//! MVAPICH's `mpiexec`, which is Hydra, and its `mpirun_rsh`. The library binds each rank again in
//! `MPI_Init`. This follows the source of 2.3.7; it was not run.

mod forms;
pub(crate) mod launcher;
pub(crate) mod writer;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::plan::Plan;
use rankplan_model::release::{Library, Mpi, Version};
use rankplan_model::source::{Environment, Place, Text};

use crate::call::{Call, Nodes};
use crate::editing::LineEditor;
use crate::hydra;
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::lists::{self, CpuList};
use crate::mpiexec::{
    self, LocalGroup, LocalRanks, Outcome, RoundRobin, conclude, hosts, not_modelled,
};
use crate::numbers::atoi;

const RSH: &str = "mpirun_rsh";

const RSH_OPTIONS: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("hostfile", Value, Role::HostFile),
    ("h help v show", Nothing, Role::Informs),
    ("ppn config", Value, Role::NotModelled),
    ("launcher sg", Value, Role::Irrelevant),
    ("ssh rsh export export-all legacy fastssh", Nothing, Role::Irrelevant),
];

/// The oldest Hydra that has a model stands for the one in MVAPICH 2 and 3.
fn hydra_of(mpi: Mpi) -> Version {
    if mpi.version.0 < 4 { Version(4, 0, 2) } else { Version(4, 3, 0) }
}

fn editor<'a>(call: &Call<'a>, mpi: Mpi) -> Option<LineEditor<'a>> {
    match call.name() {
        RSH => mpiexec::editor(call, 1, RSH_OPTIONS.into(), Style::Gnu),
        _ => hydra::editor(call, hydra_of(mpi)),
    }
}

fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    let version = hydra_of(mpi);
    let mut launched = match call.name() {
        RSH => conclude(|_| through_rsh(call, nodes)),
        _ => hydra::launch(call, nodes, Mpi { library: Library::Mpich, version }),
    };
    let mut variables = Environment::new();
    if call.name() != RSH || call.words.iter().any(|word| word.known_start().starts_with("-export"))
    {
        variables.clone_from(call.environment);
    }
    variables.extend(launched.variables.first().cloned().unwrap_or_default());
    let prefix = if mpi.version.0 < 3 { "MV2_" } else { "MVP_" };
    let Some(plan) = &mut launched.plan else { return launched };
    match bind_again(plan, |name| variables.get(&format!("{prefix}{name}")), &mut launched.findings)
    {
        Ok(()) => launched,
        Err(why) => {
            let all =
                nodes.granted.first().map_or(nodes.machine.topology.cpus(), |it| it.cpus.clone());
            for rank in plan.layouts.iter_mut().flat_map(|layout| &mut layout.ranks) {
                (rank.cpus, rank.unbound) = (all.clone(), true);
            }
            let advice = format!("set {prefix}ENABLE_AFFINITY=0 to keep the launcher's binding");
            launched.without_binding(why.advice(advice))
        }
    }
}

/// `mpirun_rsh -np N -hostfile FILE [NAME=VALUE]... PROGRAM`.
fn through_rsh(call: &Call, nodes: &Nodes) -> Outcome<Launched> {
    let line = Line::read(call.words, 1, RSH_OPTIONS, Style::Gnu);
    if line.has(Role::Informs) {
        return Ok(Launched::default());
    }
    line.ensure_launch()?;
    let (Some(ranks), Some(file)) = (line.count(Role::Ranks, "ranks")?, line.last(Role::HostFile))
    else {
        return Err(not_modelled(
            "mpirun_rsh is modelled only with -np and -hostfile",
            Place::default(),
        ));
    };
    let assignments = line.programs[0].iter().map_while(|word| word.split_once('=')).collect_vec();
    let programs = vec![line.programs[0][assignments.len()..].to_vec()];
    if programs[0].is_empty() {
        return Err(not_modelled("no program follows the variables", Place::default()));
    }
    let (entries, ranks) = (hosts::from_file(call, &file.value)?, vec![ranks]);
    let deal =
        RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus: Vec::new() };
    let variables =
        vec![assignments.into_iter().map(|(name, value)| (name.to_string(), value)).collect()];
    Ok(Launched { variables, ..deal.start(nodes, |group| Ok(vec![None; group.ranks]))? })
}

/// `setting` gives a variable by its name without the release's prefix.
fn bind_again<'a>(
    plan: &mut Plan,
    setting: impl Fn(&str) -> Option<&'a Text>,
    findings: &mut Vec<Finding>,
) -> Outcome<()> {
    if setting("ENABLE_AFFINITY").map(Text::known).transpose()?.is_some_and(|on| atoi(on) == 0) {
        return Ok(());
    }
    let mapping = setting("CPU_MAPPING");
    let entries = |mapping: &'a Text| {
        CpuList::read(mapping, mapping.known().ok()?.split(':'), |it| it.parse().ok())
    };
    let list = mapping.and_then(entries).ok_or_else(|| {
        not_modelled(
            "MVAPICH binds ranks by itself, in a way that depends on the processor",
            mapping,
        )
    })?;
    let topology = &plan.machines[0].topology;
    let cores = topology.threads_by_core().into_iter().map(CpuSet::from_iter).collect_vec();
    for layout in &mut plan.layouts {
        let group = LocalGroup { topology, ranks: layout.ranks.len(), binding: None };
        let bound = list.bind_in_turn(&group, findings, lists::undocumented)?;
        for (rank, cpus) in layout.ranks.iter_mut().zip(bound.into_iter().flatten()) {
            rank.threads = cores.iter().filter(|core| core.intersects(&cpus)).count() as u32;
            (rank.cpus, rank.unbound) = (cpus, false);
        }
    }
    Ok(())
}
