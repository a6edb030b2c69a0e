//! Intel MPI's `mpirun`: a relative of Hydra that takes its pinning from variables.

mod domains;
mod forms;
pub(crate) mod launcher;
mod pinning;
mod rebinding;
pub(crate) mod writer;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::release::Mpi;
use rankplan_model::source::{Edit, Environment, Place};

use self::pinning::is_off;
use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::hosts::{self, HostEntry};
use crate::mpiexec::line::Takes::{Nothing, Value, Variable};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{LocalRanks, Outcome, RoundRobin, conclude, not_modelled, positive};

const OPTIONS: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("ppn perhost grr", Value, Role::RanksPerNode),
    ("hosts host", Value, Role::Hosts),
    ("f hostfile", Value, Role::HostFile),
    ("machinefile machine", Value, Role::MachineFile),
    ("genv env", Variable, Role::Variable),
    ("h help info version", Nothing, Role::Informs),
    // `-v` is verbose, and `-V` prints the version.
    ("v", Nothing, Role::Irrelevant),
    ("configfile binding cpu-bind hosts-group rmk", Value, Role::NotModelled),
    ("rr nolocal", Nothing, Role::NotModelled),
    ("genvlist envlist genvexcl envexcl wdir gwdir path iface s usize", Value, Role::Irrelevant),
    ("launcher launcher-exec bootstrap bootstrap-exec localhost", Value, Role::Irrelevant),
    ("prepend-pattern outfile-pattern errfile-pattern nameserver gtool", Value, Role::Irrelevant),
    ("genvnone genvall envnone envall l prepend-rank verbose aps mps", Nothing, Role::Irrelevant),
    ("print-rank-map print-all-exitcodes prepend-timestamp prot", Nothing, Role::Irrelevant),
    ("enable-x disable-x silent-abort disable-auto-cleanup", Nothing, Role::Irrelevant),
];

const RESPECT_SCHEDULER: &str = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT";

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    conclude(|findings| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec);
        if line.has(Role::Informs) || line.options.iter().any(|option| option.name == "V") {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let variables = variables(call, &line)?;
        let call = &Call { environment: &variables, ..*call };

        let (entries, slots) = entries(call, &line, nodes, findings)?;
        let ranks = line.by_program(Role::Ranks).into_iter().map(|count| match count {
            Some(count) => positive("ranks", count),
            None => Ok(slots),
        });
        let (ranks, programs) = (ranks.try_collect()?, line.programs.clone());
        RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus: Vec::new() }
            .start(nodes, |group| pinning::pin(&variables, group, mpi, findings))
            .map(|launched| Launched { variables: line.variables(), ..launched })
    })
}

/// The environment, with what the line adds to it.
fn variables(call: &Call, line: &Line) -> Outcome<Environment> {
    let local = line.options.iter().find(|option| {
        option.name == "host" || option.name == "env" && option.variable.starts_with("I_MPI_PIN")
    });
    if local.is_some() && line.programs.len() > 1 {
        let limit = "hosts and pinning for one of several programs are not modelled";
        return Err(not_modelled(limit, local));
    }
    let set = line.all(Role::Variable).map(|set| (set.variable.clone(), set.value.clone()));
    Ok(call.environment.clone().into_iter().chain(set).collect())
}

/// The hosts, and their slots in all.
fn entries(
    call: &Call,
    line: &Line,
    nodes: &Nodes,
    findings: &mut Vec<Finding>,
) -> Outcome<(Vec<HostEntry>, u32)> {
    let counted = |entries: Vec<HostEntry>| {
        let slots = hosts::total_slots(&entries);
        Ok((entries, slots))
    };
    if let Some(file) = line.last(Role::MachineFile) {
        return counted(hosts::from_file(call, &file.value)?);
    }
    let list = line.last(Role::Hosts).map(|option| &option.value);
    let file = line.setting(Role::HostFile, call, "I_MPI_HYDRA_HOST_FILE");
    let per_node = line.setting(Role::RanksPerNode, call, "I_MPI_PERHOST");
    let ranks_per_node = |count| positive("ranks per node", count);
    let listed = || match (list, file) {
        (Some(list), _) => hosts::from_list(list),
        (None, Some(path)) => hosts::from_file(call, path),
        (None, None) => Ok(hosts::granted(nodes)),
    };

    if !nodes.granted.is_empty() && !is_off(call.environment, RESPECT_SCHEDULER)? {
        let distinct =
            |entries: Vec<HostEntry>| entries.into_iter().map(|it| it.host).unique().collect_vec();
        if let Some(named) = list.or(file)
            && distinct(listed()?) != distinct(hosts::granted(nodes))
        {
            let limit = "other hosts than the job's beside a scheduler's counts are not modelled";
            return Err(not_modelled(limit, named));
        }
        let count = per_node.filter(|count| count.is_known()).map(ranks_per_node).transpose()?;
        if count.is_some_and(|count| nodes.granted.iter().any(|node| node.slots != count)) {
            let blamed = Place::from(line.last(Role::RanksPerNode)).or(per_node.into());
            findings.push(ignored_count(call, line).at(blamed));
        }
        return counted(hosts::granted(nodes));
    }

    let per_node = per_node.map(ranks_per_node).transpose()?;
    // Counts in these lists are ignored, and so is naming a host twice in a row.
    let mut entries = listed()?.into_iter().dedup_by(|a, b| a.host == b.host).collect_vec();
    if entries.is_empty() {
        entries.push(HostEntry::unnamed(1));
    }
    let cores = nodes.machine.topology.threads_by_core().len() as u32;
    entries.iter_mut().for_each(|entry| entry.slots = per_node.unwrap_or(cores));
    counted(entries)
}

fn ignored_count(call: &Call, line: &Line) -> Finding {
    let is_on_line = line.all(Role::Variable).any(|set| set.variable == RESPECT_SCHEDULER);
    let launcher = call.words.first().and_then(|word| word.written.as_ref());
    // A bare assignment would not do after `exec`.
    let edit = launcher
        .filter(|_| !is_on_line)
        .map(|launcher| Edit::new(launcher.start(), format!("env {RESPECT_SCHEDULER}=off ")));
    Code::SilentlyChanged
        .warning("Intel MPI ignores -ppn, and takes each node's ranks from the scheduler")
        .fix(
            Safety::Unsafe,
            format!("let -ppn win, with {RESPECT_SCHEDULER}=off"),
            Vec::from_iter(edit),
        )
}
