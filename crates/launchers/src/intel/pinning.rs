//! The `I_MPI_PIN` variables.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::release::{Library, Mpi, Version};
use rankplan_model::source::{Environment, Text, Unknown};

use super::domains::Domain;
use crate::mpiexec::lists::{CpuList, ListedCpus};
use crate::mpiexec::{LocalGroup, Outcome, not_modelled, positive, refused};
use crate::numbers::mask;

pub const PIN: &str = "I_MPI_PIN";
pub const DOMAIN: &str = "I_MPI_PIN_DOMAIN";
pub const PROCESSOR_LIST: &str = "I_MPI_PIN_PROCESSOR_LIST";

/// The release that was run. Its masks need `0x`, and have to match the ranks in number.
const MEASURED: Version = Version(2021, 19, 0);

pub fn is_off(variables: &Environment, name: &str) -> Result<bool, Unknown> {
    let value = variables.get(name).map(Text::known).transpose()?.map(str::to_lowercase);
    Ok(matches!(value.as_deref(), Some("0" | "off" | "no" | "disable")))
}

pub fn pin(
    variables: &Environment,
    group: &LocalGroup,
    mpi: Mpi,
    findings: &mut Vec<Finding>,
) -> Outcome<Vec<Option<CpuSet>>> {
    let is_followed = |name: &str| [PIN, DOMAIN, PROCESSOR_LIST].contains(&name);
    let other = variables.iter().find(|(name, _)| name.starts_with(PIN) && !is_followed(name));
    let (switch, is_off) = (variables.get(PIN), is_off(variables, PIN)?);
    let list = match (variables.get(DOMAIN), variables.get(PROCESSOR_LIST), other) {
        (None, None, _) if is_off => return Ok(vec![None; group.ranks]),
        (_, _, Some((name, value))) => {
            return Err(not_modelled(format!("{name} is not modelled"), value));
        }
        (None, None, _) => return in_domains(None, variables, group, mpi),
        _ if is_off => {
            let limit = "I_MPI_PIN=off beside a domain or a list is not modelled";
            return Err(not_modelled(limit, switch));
        }
        (Some(domain), ..) if !domain.known()?.starts_with('[') => {
            return in_domains(Some(domain), variables, group, mpi);
        }
        (Some(domain), ..) => masks(domain, group, mpi, findings)?,
        (None, Some(list), _) => processors(list, group)?,
    };
    list.bind_in_turn(group, findings, |problem, entry, _| refused(problem, entry))
}

fn in_domains(
    value: Option<&Text>,
    variables: &Environment,
    group: &LocalGroup,
    mpi: Mpi,
) -> Outcome<Vec<Option<CpuSet>>> {
    // In a Slurm job that asks for CPUs for each task, that count is the default domain.
    let name = value.or(variables.get("SLURM_CPUS_PER_TASK")).map_or(Ok("auto"), Text::known)?;
    let threads = variables.get("OMP_NUM_THREADS").filter(|_| name == "omp");
    let threads = threads.map(|count| positive("threads", count)).transpose()?;
    let domain = Domain::named(name, threads.map(|count| count as usize));
    let pinned = domain.and_then(|domain| domain.pin(group.topology, group.ranks));
    // Older releases fill one package first, which comes to the same only on a full node.
    let is_measured = |pinned: &Vec<CpuSet>| {
        mpi.library != Library::Intel
            || mpi.version >= MEASURED
            || pinned.iter().map(CpuSet::len).sum::<usize>() == group.topology.pus.len()
    };
    let pinned = pinned.filter(is_measured).ok_or_else(|| {
        let what = value.map_or("the default pinning".into(), |it| format!("{DOMAIN}={it}"));
        not_modelled(
            format!("{what} of {} on this node is not modelled", count(group.ranks, "rank")),
            value,
        )
    })?;
    Ok(pinned.into_iter().map(Some).collect())
}

fn masks(
    domain: &Text,
    group: &LocalGroup,
    mpi: Mpi,
    findings: &mut Vec<Finding>,
) -> Outcome<CpuList> {
    let unmodelled =
        || not_modelled(format!("the pinning under {DOMAIN}={domain} is not modelled"), domain);
    let masks = domain.known()?.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let masks = masks.ok_or_else(unmodelled)?.split(',');
    let list = CpuList::read(domain, masks.clone(), mask).ok_or_else(unmodelled)?;

    let (fault, blamed) = if let Some(text) = masks.clone().find(|text| !text.starts_with("0x")) {
        (format!("the mask `{text}` lacks `0x`"), domain.place_of(text))
    } else if list.entries.len() != group.ranks {
        let (ranks, masks) = (count(group.ranks, "rank"), count(masks.count(), "mask"));
        (format!("a node has {ranks} for {masks}"), domain.place())
    } else {
        return Ok(list);
    };
    if mpi.library != Library::Intel || mpi.version >= MEASURED {
        let message = format!("Intel MPI drops {DOMAIN} for its default pinning, because {fault}");
        let advice = "give every node the same number of ranks, and each a mask with `0x`";
        findings.push(Code::SilentlyChanged.warning(message).at(blamed).advice(advice));
    }
    Err(unmodelled())
}

/// One CPU for each rank. Intel MPI reorders a list unless it spells out exactly one for each,
/// so any other is followed only if it is rising.
fn processors(value: &Text, group: &LocalGroup) -> Outcome<CpuList> {
    let unmodelled = || {
        not_modelled(format!("{PROCESSOR_LIST} is modelled only as a plain list of CPUs"), value)
    };
    let text = value.known()?;
    let list = CpuList::read(value, text.split(','), |item| item.parse().ok());
    let CpuList { entries: items, written } = list.ok_or_else(unmodelled)?;
    let is_rising = items.iter().tuple_windows().all(|(a, b)| a.cpus.last() < b.cpus.first());
    let is_spelled_out = !text.contains('-') && items.len() == group.ranks;
    let entries = items.iter().flat_map(|item| {
        let cpus = item.cpus.iter().map(|cpu| CpuSet::from_iter([cpu]));
        cpus.map(|cpus| ListedCpus { cpus, written: item.written.clone() })
    });
    let entries = entries.take(group.ranks).collect_vec();
    let is_followed = (is_rising || is_spelled_out) && !entries.is_empty();
    is_followed.then_some(CpuList { entries, written }).ok_or_else(unmodelled)
}
