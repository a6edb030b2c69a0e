//! The hosts and GPUs that deepspeed takes: its hostfile, `--include` and `--exclude`.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Machine;
use rankplan_model::source::{Place, Text};

use crate::agent::arguments::{Arguments, Setting, clamped};
use crate::agent::{Seat, Team};
use crate::call::Call;
use crate::launched::Launched;
use crate::mpiexec::{Outcome, not_modelled, refused};

const LOCAL: &str = "localhost";
const DEFAULT_FILE: &str = "/job/hostfile";
const JOB_IDS: [&str; 3] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];

/// A host, and the numbers of its GPUs.
type Slots = (String, Vec<usize>);

pub fn teams(arguments: &Arguments, call: &Call, seat: &Seat) -> Outcome<Vec<Team>> {
    let count = |name| Outcome::Ok(arguments.number(name)?.filter(|&count| count > 0).map(clamped));
    let gpus_option = if arguments.has("num_gpus") { "num_gpus" } else { "num_accelerators" };
    let (nodes, gpus) = (count("num_nodes")?, count(gpus_option)?);
    let filter = |name| arguments.get(name).filter(|setting| !setting.value.is_empty());
    let (include, exclude) = (filter("include"), filter("exclude"));
    if let Some(filter) = include.or(exclude)
        && (nodes.or(gpus).is_some() || include.and(exclude).is_some())
    {
        let reason =
            "--include and --exclude go neither together nor with --num_nodes or --num_gpus";
        return Err(refused(reason, filter.place.clone()));
    }
    let mut pool = match arguments.get("hostfile") {
        Some(path) => hostfile(path, call)?,
        None if nodes > Some(1) || include.or(exclude).is_some_and(names_other_host) => {
            let place =
                include.or(exclude).map_or(arguments.place("num_nodes"), |it| it.place.clone());
            return Err(no_hostfile(call, seat).at(place).into());
        }
        None if gpus.is_some() || include.is_some_and(|it| it.value.shown().contains(':')) => {
            vec![(LOCAL.into(), Vec::new())]
        }
        // It takes a CPU's NUMA nodes for devices, if it finds that it was installed for CPUs.
        None if seat.gpus == Some(&[]) => {
            let doubt = "how many workers deepspeed starts without GPUs is not modelled";
            return Err(not_modelled(doubt, Place::default()));
        }
        None if include.or(exclude).is_none() => {
            return Ok(Team::here(seat.gpu_count(Place::default())?, Place::default()));
        }
        None => vec![(LOCAL.into(), (0..seat.gpu_count(Place::default())? as usize).collect())],
    };
    if let Some(filter) = include.or(exclude) {
        pool = filtered(pool, filter, include.is_some())?;
    }
    pool.truncate(nodes.map_or(usize::MAX, |nodes| nodes as usize));
    let place =
        [gpus_option, "include", "exclude", "hostfile"].into_iter().find(|it| arguments.has(it));
    let team = |(host, slots): Slots| Team {
        workers: gpus.unwrap_or(slots.len() as u32),
        place: place.map(|name| arguments.place(name)).unwrap_or_default(),
        host: Some(host),
        gpus: Some(gpus.map_or(slots, numbers_below)),
    };
    Ok(pool.into_iter().map(team).collect())
}

fn names_other_host(filter: &Setting) -> bool {
    let mut parts = filter.value.known().into_iter().flat_map(|list| list.split('@'));
    parts.any(|part| part.split(':').next() != Some(LOCAL))
}

/// Some clouds provide the default one, and have no scheduler.
fn no_hostfile(call: &Call, seat: &Seat) -> Finding {
    let message = "deepspeed reaches other nodes only through a hostfile";
    let is_in_job = JOB_IDS.iter().any(|&name| call.environment.contains_key(name));
    let is_here = seat.machine.name == Machine::THIS_HOST;
    let finding = match is_in_job || is_here && (call.read_file)(DEFAULT_FILE).is_none() {
        true => Code::LauncherRefuses.error(message),
        false => Code::NotModelled
            .warning(message)
            .detail(format!("it stops unless the node has {DEFAULT_FILE}")),
    };
    finding.advice("give it --hostfile, with a line `HOST slots=N` for each node")
}

/// Past the limit of a plan, the count alone decides.
fn numbers_below(count: u32) -> Vec<usize> {
    (0..(count as usize).min(Launched::MAX_RANKS_PER_NODE + 1)).collect()
}

fn hostfile(path: &Setting, call: &Call) -> Outcome<Vec<Slots>> {
    let unread = || {
        not_modelled(
            "the hostfile cannot be read, so the workers are not checked",
            path.place.clone(),
        )
    };
    let text: Text =
        (call.read_file)(path.value.shown()).filter(Text::is_known).ok_or_else(unread)?;
    let text = text.shown().replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    let (mut pool, mut seen, mut total) = (Vec::new(), HashSet::new(), 0);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let fault =
            |what| refused(format!("line {number} of the hostfile {what}"), path.place.clone());
        let (host, slots) = entry(line).ok_or_else(|| fault("is not `HOST slots=N`"))?;
        if !seen.insert(host) {
            return Err(fault("names a host again"));
        }
        total += slots as usize;
        if total > Launched::MAX_RANKS {
            let limit = format!("more than {} slots are not modelled", Launched::MAX_RANKS);
            return Err(not_modelled(limit, path.place.clone()));
        }
        pool.push((host.to_owned(), numbers_below(slots)));
    }
    // A command that was not followed may have filled it.
    if pool.is_empty() { Err(unread()) } else { Ok(pool) }
}

fn entry(line: &str) -> Option<(&str, u32)> {
    let (host, slots) = line.split_whitespace().next_tuple()?;
    let digits = slots.strip_prefix("slots=")?.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((host, digits.parse().ok()?))
}

/// `filter` is like `a:0,2@b`.
fn filtered(pool: Vec<Slots>, filter: &Setting, includes: bool) -> Outcome<Vec<Slots>> {
    let fault = |reason| refused(reason, filter.place.clone());
    let part = |part: &'_ str| {
        let (host, slots) = part.split_once(':').map_or((part, None), |(a, b)| (a, Some(b)));
        if pool.iter().all(|(known, _)| known != host) {
            return Err(fault("this names a host that is in no hostfile"));
        }
        let numbers =
            slots.into_iter().flat_map(|list| list.split(',')).map(|it| it.trim().parse());
        let numbers = numbers.try_collect().map_err(|_| fault("GPUs must be listed as 0,1,2"))?;
        Ok((host.to_owned(), numbers))
    };
    let named: Vec<Slots> = filter.known()?.split('@').map(part).try_collect()?;
    let keep = |(host, slots): &Slots| {
        let parts = named.iter().filter(|(name, _)| name == host).collect_vec();
        let listed = parts.iter().flat_map(|(_, numbers)| numbers).copied().sorted().dedup();
        let listed = listed.collect_vec();
        let kept = match (includes, parts.is_empty(), listed.is_empty()) {
            (true, true, _) | (false, false, true) => Vec::new(),
            (true, false, false) => listed,
            _ => slots.iter().copied().filter(|slot| !listed.contains(slot)).collect(),
        };
        (!kept.is_empty()).then(|| (host.clone(), kept))
    };
    let kept = pool.iter().filter_map(keep).collect_vec();
    if kept.is_empty() { Err(fault("this leaves no GPU")) } else { Ok(kept) }
}
