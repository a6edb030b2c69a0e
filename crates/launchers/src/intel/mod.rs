//! Intel MPI's `mpirun`: a relative of Hydra that takes its pinning from variables.

pub(crate) mod launcher;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::release::{Library, Mpi, Version};

use super::shared::hosts::{self, Entry};
use super::shared::options::Takes::{Nothing, Value, Variable};
use super::shared::options::{Line, Role, Row, Style};
use super::shared::{
    Job, Numbering, Outcome, Station, conclude, lists, not_modelled, positive, refused,
};
use super::{Launched, Nodes};
use crate::plain::{Call, Environment};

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

const DOMAIN: &str = "I_MPI_PIN_DOMAIN";
const PROCESSOR_LIST: &str = "I_MPI_PIN_PROCESSOR_LIST";
const RESPECT_SCHEDULER: &str = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT";

/// The release on which masks were seen to need `0x`, and to have to match the ranks in number.
const STRICT_ABOUT_MASKS: Version = Version(2021, 19, 0);

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    conclude(|findings| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec)?;
        if line.has(Role::Informs) || line.options.iter().any(|option| option.name == "V") {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let variables = variables(call, &line)?;
        let call = &Call { environment: &variables, ..*call };

        let (entries, slots) = entries(call, &line, nodes, findings)?;
        let ranks = line.by_program(Role::Ranks).into_iter().map(|count| match count {
            Some(count) => positive("ranks", count),
            None => slots.ok_or_else(|| not_modelled("the default for -n is not modelled")),
        });
        let ranks = ranks.try_collect()?;
        let is_strict = mpi.library != Library::Intel || mpi.version >= STRICT_ABOUT_MASKS;
        let programs = line.programs.clone();
        Job { entries, numbering: Numbering::ByHost, programs, ranks, gpus: Vec::new() }
            .start(nodes, |station| pin(&variables, station, is_strict, findings))
            .map(|launched| launched.passing(line.variables()))
    })
}

/// The environment, with what the line adds to it.
fn variables(call: &Call, line: &Line) -> Outcome<Environment> {
    let is_local = line.options.iter().any(|option| {
        option.name == "host" || option.name == "env" && option.variable.starts_with("I_MPI_PIN")
    });
    if is_local && line.programs.len() > 1 {
        return Err(not_modelled("hosts and pinning for one of several programs are not modelled"));
    }
    let set = line.all(Role::Variable).map(|option| (option.variable.into(), option.value.into()));
    Ok(call.environment.clone().into_iter().chain(set).collect())
}

fn is_off(variables: &Environment, name: &str) -> bool {
    let value = variables.get(name).map(|value| value.to_lowercase());
    matches!(value.as_deref(), Some("0" | "off" | "no" | "disable"))
}

/// The hosts, and their slots in all if something has set them.
fn entries(
    call: &Call,
    line: &Line,
    nodes: &Nodes,
    findings: &mut Vec<Finding>,
) -> Outcome<(Vec<Entry>, Option<u32>)> {
    let counted = |entries: Vec<Entry>| {
        let slots = entries.iter().fold(0, |sum: u32, entry| sum.saturating_add(entry.slots));
        Ok((entries, Some(slots)))
    };
    if let Some(file) = line.last(Role::MachineFile) {
        return counted(hosts::from_file(call, file.value)?);
    }
    let file = line.setting(Role::HostFile, call, "I_MPI_HYDRA_HOST_FILE");
    let named = match line.last(Role::Hosts) {
        Some(list) => Some(hosts::from_list(list.value)?),
        None => file.map(|path| hosts::from_file(call, path)).transpose()?,
    };
    let per_node = line.setting(Role::RanksPerNode, call, "I_MPI_PERHOST");
    let per_node = per_node.map(|count| positive("ranks per node", count)).transpose()?;

    if !nodes.granted.is_empty() && !is_off(call.environment, RESPECT_SCHEDULER) {
        if named.is_some() {
            return Err(not_modelled("-hosts and -f beside a scheduler's counts are not modelled"));
        }
        if per_node.is_some_and(|count| nodes.granted.iter().any(|node| node.slots != count)) {
            let message = "Intel MPI ignores -ppn, and takes each node's ranks from the scheduler";
            let corrected = format!("{RESPECT_SCHEDULER}=off {}", call.edited(|_| {}));
            findings
                .push(Code::SilentlyChanged.warning(message).correction("let -ppn win", corrected));
        }
        return counted(hosts::granted(nodes));
    }

    // Counts in these lists are ignored, and so is naming a host twice in a row.
    let listed = named.unwrap_or_else(|| hosts::granted(nodes)).into_iter();
    let mut entries = listed.dedup_by(|a, b| a.host == b.host).collect_vec();
    if entries.is_empty() {
        entries.push(Entry::unnamed(1));
    }
    entries.iter_mut().for_each(|entry| entry.slots = per_node.unwrap_or(1));
    match per_node {
        Some(_) => counted(entries),
        None if entries.len() == 1 => Ok((entries, None)),
        None => Err(not_modelled("the default for -ppn is not modelled")),
    }
}

fn pin(
    variables: &Environment,
    station: &Station,
    is_strict: bool,
    findings: &mut Vec<Finding>,
) -> Outcome<Vec<Option<CpuSet>>> {
    let followed = ["I_MPI_PIN", DOMAIN, PROCESSOR_LIST];
    let mut names = variables.keys().map(String::as_str);
    let other = names.find(|name| name.starts_with("I_MPI_PIN") && !followed.contains(name));
    let list = match (variables.get(DOMAIN), variables.get(PROCESSOR_LIST), other) {
        (None, None, _) if is_off(variables, "I_MPI_PIN") => return Ok(vec![None; station.ranks]),
        (_, _, Some(name)) => return Err(not_modelled(format!("{name} is not modelled"))),
        (None, None, _) => return Err(not_modelled("Intel MPI's default pinning is not modelled")),
        _ if is_off(variables, "I_MPI_PIN") => {
            return Err(not_modelled("I_MPI_PIN=off beside a domain or a list is not modelled"));
        }
        (Some(domain), ..) => masks(domain, station, is_strict, findings)?,
        (None, Some(list), _) => processors(list, station).ok_or_else(|| {
            not_modelled(format!("{PROCESSOR_LIST} is modelled only as a plain list of CPUs"))
        })?,
    };
    lists::bind_in_turn(&list, station, findings, |problem, _| refused(problem))
}

fn masks(
    domain: &str,
    station: &Station,
    is_strict: bool,
    findings: &mut Vec<Finding>,
) -> Outcome<Vec<CpuSet>> {
    let unknown = || not_modelled(format!("the pinning under {DOMAIN}={domain} is not modelled"));
    let texts = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let texts = texts.ok_or_else(unknown)?.split(',').collect_vec();
    let masks: Option<Vec<_>> = texts.iter().map(|text| lists::mask(text)).collect();
    let masks = masks.ok_or_else(unknown)?;

    let fault = if let Some(text) = texts.iter().find(|text| !text.starts_with("0x")) {
        format!("the mask `{text}` lacks `0x`")
    } else if masks.len() != station.ranks {
        format!("a node has {} for {}", count(station.ranks, "rank"), count(masks.len(), "mask"))
    } else {
        return Ok(masks);
    };
    if is_strict {
        let message = format!("Intel MPI drops {DOMAIN} for its default pinning, because {fault}");
        let advice = "give every node the same number of ranks, and each a mask with `0x`";
        findings.push(Code::SilentlyChanged.warning(message).advice(advice));
    }
    Err(unknown())
}

/// One CPU for each rank. Intel MPI reorders a list unless it spells out exactly one for each,
/// so any other is followed only if it is rising.
fn processors(list: &str, station: &Station) -> Option<Vec<CpuSet>> {
    let items: Vec<CpuSet> =
        list.split(',').map(|item| item.parse().ok()).collect::<Option<_>>()?;
    let is_rising = items.iter().tuple_windows().all(|(a, b)| a.last() < b.first());
    let is_spelled_out = !list.contains('-') && items.len() == station.ranks;
    let cpus = items.iter().flat_map(CpuSet::iter).take(station.ranks);
    let sets = cpus.map(|cpu| CpuSet::from_iter([cpu])).collect_vec();
    ((is_rising || is_spelled_out) && !sets.is_empty()).then_some(sets)
}
