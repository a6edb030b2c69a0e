//! The `mpiexec` of HPE Cray's PALS. This follows its help text and ALCF's guides; it was not run.

mod cpu_bind;
pub(crate) mod launcher;
pub(crate) mod writer;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::prose::count;
use rankplan_model::source::Place;

use self::cpu_bind::CpuBind;
use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::hosts::{self, HostEntry};
use crate::mpiexec::line::Takes::{Nothing, Value, Variable};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{
    LocalRanks, Outcome, RoundRobin, conclude, lists, not_modelled, positive, refused,
};

const OPTIONS: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("ppn", Value, Role::RanksPerNode),
    ("hosts host hostlist", Value, Role::Hosts),
    ("f hostfile", Value, Role::HostFile),
    ("d depth", Value, Role::Depth),
    ("cpu-bind", Value, Role::Binding),
    ("gpu-bind", Value, Role::Gpus),
    ("env genv", Variable, Role::Variable),
    ("h help version", Nothing, Role::Informs),
    ("soft configfile", Value, Role::NotModelled),
    ("mem-bind envlist genvlist wdir path umask arch file pmi rlimits", Value, Role::Irrelevant),
    ("include-tasks exclude-tasks procinfo-file", Value, Role::Irrelevant),
    ("envall envnone genvall genvnone transfer no-transfer verbose", Nothing, Role::Irrelevant),
    ("l label no-label line-buffer no-line-buffer exclusive shared", Nothing, Role::Irrelevant),
    ("abort-on-failure no-abort-on-failure sstartup no-sstartup", Nothing, Role::Irrelevant),
    ("no-vni single-node-vni", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

pub fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|findings| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let ranks = line.by_program(Role::Ranks).into_iter().map(|count| {
            match count.or(call.environment.get("PALS_NRANKS")) {
                Some(count) => positive("ranks", count),
                None => Err(not_modelled("PALS without -n is not modelled", Place::default())),
            }
        });
        let ranks: Vec<u32> = ranks.try_collect()?;
        let entries = entries(call, &line, nodes, RoundRobin::total(&ranks)?)?;
        let cpu_bind = CpuBind::read(call, &line, findings);
        let gpus = match line.last(Role::Gpus).map(|option| &option.value) {
            Some(value) if value != "none" => {
                let list = value.known()?.trim_start_matches("verbose,");
                let entries = list.trim_start_matches("list:").split(':');
                lists::gpus(value, entries, &nodes.machine.topology, findings)
            }
            _ => Vec::new(),
        };
        let programs = line.programs.clone();
        RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus }
            .start(nodes, |group| cpu_bind.as_ref().map_err(Clone::clone)?.bind(group, findings))
            .map(|launched| Launched { variables: line.variables(), ..launched })
    })
}

fn entries(call: &Call, line: &Line, nodes: &Nodes, ranks: u32) -> Outcome<Vec<HostEntry>> {
    let list = line.setting(Role::Hosts, call, "PALS_HOSTLIST");
    let listed = match (list, line.setting(Role::HostFile, call, "PALS_HOSTFILE")) {
        (Some(list), _) => hosts::from_list(list)?,
        (None, Some(path)) => hosts::from_file(call, path)?,
        (None, None) => hosts::granted(nodes),
    };
    let listed = listed.into_iter().unique_by(|entry| entry.host.clone()).collect_vec();
    let slots = match line.setting(Role::RanksPerNode, call, "PALS_PPN") {
        Some(count) => positive("ranks per node", count)?,
        None if listed.len() <= 1 => ranks,
        None => {
            let limit = "PALS on several nodes without --ppn is not modelled";
            return Err(not_modelled(limit, Place::default()));
        }
    };
    let needed = ranks.div_ceil(slots) as usize;
    if listed.is_empty() {
        // PALS runs inside an allocation, so one that was not described is taken to suffice.
        return Ok(vec![HostEntry::unnamed(slots); needed]);
    }
    if needed > listed.len() {
        let nodes = count(listed.len(), "node");
        let blamed = Place::from(line.last(Role::Ranks));
        return Err(refused(
            format!("{ranks} ranks at {slots} to a node do not fit on {nodes}"),
            blamed.or(call.environment.get("PALS_NRANKS").into()),
        ));
    }
    Ok(listed.into_iter().map(|entry| HostEntry { slots, ..entry }).collect())
}
