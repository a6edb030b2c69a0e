//! The partition that a job goes to, what it asks of it, and which of its hosts it gets.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Partition;
use rankplan_model::prose::{closest, listed};

use super::error::{Obstacle, OptionError, Reason};
use super::misfit::{GPU_OPTIONS, Misfit};
use super::options::{Opt, Tool};
use super::request::Request;
use crate::surroundings::Cluster;

pub fn find_partition<'a>(
    name: Option<&str>,
    cluster: &Cluster<'a>,
) -> Result<Option<&'a Partition>, Obstacle> {
    let Some(site) = cluster.site.filter(|site| !site.partitions.is_empty()) else {
        return Ok(None);
    };
    let Some(name) = name else {
        let unknown = |_| Obstacle::not_modelled("a default partition that the site profile lacks");
        return site
            .partition(None)
            .map(|usual| site.partitions.get(&usual?.name))
            .map_err(unknown);
    };
    let known = listed(site.partitions.keys(), 8);
    let nearest = closest(name, site.partitions.keys().map(String::as_str)).map(Into::into);
    let unknown = Misfit::Partition { name: name.into(), known, nearest };
    Ok(Some(site.partitions.get(name).ok_or(unknown)?))
}

/// Checks what the job wants of the partition itself.
pub fn check_wishes(
    request: &Request,
    partition: Option<&Partition>,
    findings: &mut Vec<Finding>,
) -> Result<(), Obstacle> {
    let settings = &request.settings;
    if let Some(option) =
        [Opt::CoreSpec, Opt::ThreadSpec].into_iter().find(|&option| settings.has(option))
    {
        let place = settings.place(option);
        if partition.is_none_or(|partition| partition.allow_core_spec) {
            return Err(Obstacle::not_modelled(option.to_string()).at(place));
        }
        let message = format!("{option} is ignored, as the site profile has no `allow-core-spec`");
        findings.push(Code::SilentlyChanged.note(message).at(place));
    }
    let Some(partition) = partition else { return Ok(()) };

    findings.extend(settings.unchecked(Opt::Constraint));
    if let Some(constraint) = settings.if_known(Opt::Constraint) {
        let mut doubt = |message| findings.push(settings.not_modelled(Opt::Constraint, message));
        match &partition.features {
            Some(features) if !constraint.contains(['|', '[', '(', '*']) => {
                let mut wanted = constraint.split(['&', ',']).filter(|name| !name.is_empty());
                if let Some(missing) = wanted.find(|name| !features.iter().any(|has| has == name)) {
                    let place = settings.place_in(Opt::Constraint, missing);
                    return Err(Obstacle::from(Misfit::Feature(missing.into())).at(place));
                }
            }
            Some(_) => doubt("a --constraint with choices is not checked"),
            None => doubt("the site profile lists no `features` to check --constraint with"),
        }
    }
    for model in request.gpus.types.iter().unique() {
        match &partition.gpu_types {
            Some(types) if !types.contains(model) => {
                return Err(Misfit::GpuType(model.clone()).into());
            }
            Some(_) => {}
            None => findings.push(
                Code::NotModelled
                    .note(format!("the site profile lists no `gpu-types` to check `{model}` with"))
                    .at(settings.place_of_any(GPU_OPTIONS)),
            ),
        }
    }
    if partition.memory.is_some() {
        // These two also tell how many tasks a node holds.
        settings.needed(Opt::MemPerCpu)?;
        settings.needed(Opt::MemPerGpu)?;
        findings.extend(settings.unchecked(Opt::Mem));
    }
    if partition.limits.max_time.is_some() {
        findings.extend(settings.unchecked(Opt::Time).or(settings.unchecked(Opt::TimeMin)));
    }
    if let (Some(wanted), Some(most)) = (request.least_time, partition.limits.max_time)
        && wanted > most
    {
        return Err(OptionError::Needs(Opt::TimeMin, "a time within the partition's limit").into());
    }
    if let (Some(wanted), Some(most)) = (request.time, partition.limits.max_time)
        && wanted > most
        && !settings.has(Opt::TimeMin)
    {
        findings.push(
            settings.blame(Reason::Pends(Misfit::Time { wanted, most })).finding(Tool::Sbatch),
        );
    }
    Ok(())
}

/// The partition's nodes that the job may get, if the site lists them.
pub fn candidates(
    request: &Request,
    partition: Option<&Partition>,
) -> Result<Option<Vec<Host>>, Obstacle> {
    let excluded: HashSet<_> = request.excluded.iter().collect();
    if let Some(host) = request.hosts.iter().find(|host| excluded.contains(host)) {
        return Err(request.blame_host(host, Misfit::Excluded));
    }
    let Some(partition) = partition.filter(|partition| !partition.hosts.is_empty()) else {
        return Ok(None);
    };
    let known: HashSet<_> = partition.hosts.iter().collect();
    if let Some(host) = request.hosts.iter().find(|host| !known.contains(host)) {
        return Err(request.blame_host(host, Misfit::Host));
    }
    Ok(Some(
        partition.hosts.iter().unique().filter(|host| !excluded.contains(host)).cloned().collect(),
    ))
}

/// The named hosts and as many others as it takes, in Slurm's order.
pub fn choose_hosts(request: &Request, candidates: Option<Vec<Host>>, count: usize) -> Vec<Host> {
    let named: HashSet<_> = request.hosts.iter().collect();
    let candidates = candidates.unwrap_or_else(|| {
        let by_number = |host: &&Host| {
            let prefix = host.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
            (prefix.to_owned(), host.as_str().len(), host.to_string())
        };
        let stand_ins = (0..count).map(Host::stand_in);
        named
            .iter()
            .copied()
            .sorted_by_cached_key(by_number)
            .cloned()
            .chain(stand_ins)
            .unique()
            .collect()
    });
    let (first, rest): (Vec<_>, Vec<_>) =
        (0..candidates.len()).partition(|&i| named.contains(&candidates[i]));
    first.into_iter().chain(rest).take(count).sorted().map(|i| candidates[i].clone()).collect()
}
