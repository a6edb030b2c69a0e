//! The partition that a job goes to, what it asks of it, and which of its hosts it gets.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::job::Partition;
use rankplan_model::prose::{closest, listed};
use rankplan_model::source::Place;

use super::error::{Obstacle, OptionError};
use super::features;
use super::misfit::{GPU_OPTIONS, Misfit};
use super::options::Opt;
use super::request::Request;
use crate::surroundings::Cluster;

/// The partitions that a job may go to, in its order.
pub struct Named {
    pub partitions: Vec<Partition>,
    pub doubts: Vec<Finding>,
    /// The profile does not say which nodes the job gets, so the usual ones stand for them.
    pub are_guessed: bool,
}

pub fn named_partitions(request: &Request, cluster: &Cluster) -> Result<Named, Obstacle> {
    let settings = &request.settings;
    let site = cluster.site.filter(|site| !site.partitions.is_empty());
    let elsewhere = settings.has(Opt::Clusters).then(|| {
        settings.not_modelled(
            Opt::Clusters,
            "whether --clusters names the cluster of this profile is not known",
        )
    });
    let names = settings.if_known(Opt::Partition).unwrap_or_default();
    let unknown = elsewhere.or(settings.unchecked(Opt::Partition)).filter(|_| site.is_some());
    if unknown.is_some() {
        // A cluster that is named may be this one.
        let own = names.split(',').find_map(|name| site?.partitions.get(name));
        let written = Cluster { otherwise: &[], ..*cluster };
        let usual =
            own.cloned().map_or_else(|| find_partition(None, &written).map(|it| it.0), Ok)?;
        let partitions = vec![cluster.under_assumptions(usual.as_unknown(names))];
        return Ok(Named { partitions, doubts: Vec::from_iter(unknown), are_guessed: true });
    }
    let (mut partitions, mut doubts) = (Vec::new(), Vec::new());
    let is_empty =
        |name: &&str| site.is_some_and(|it| it.empty_partitions.iter().any(|own| own == name));
    let (empty, others): (Vec<_>, Vec<_>) =
        names.split(',').filter(|name| !name.is_empty()).unique().partition(is_empty);
    for &name in &others {
        let place = settings.place_in(Opt::Partition, name);
        let (partition, doubt) = find_partition(Some((name, place)), cluster)?;
        doubts.extend(doubt);
        partitions.push(partition);
    }
    let mut are_guessed = !doubts.is_empty();
    for name in empty {
        let message = format!("partition {name} has no nodes");
        let finding = match others.is_empty() && !site.is_some_and(|it| it.routes_jobs) {
            true => Code::JobPends
                .error(format!("the job would be refused or wait for ever: {message}")),
            false => {
                Code::NotModelled.note(format!("{message}, so the job is taken to go to another"))
            }
        };
        doubts.push(finding.at(settings.place_in(Opt::Partition, name)));
        if partitions.is_empty() {
            partitions.push(find_partition(None, cluster)?.0.as_unknown(name));
        }
    }
    if partitions.is_empty() {
        let usual = find_partition(None, cluster)?.0;
        let is_chosen =
            cluster.usual_partition.is_some() || site.is_none_or(|it| it.named_by.is_some());
        are_guessed = usual.is_inferred("default") && !is_chosen;
        partitions.push(usual);
    }
    Ok(Named { partitions, doubts, are_guessed })
}

/// With a doubt if the site may have it, and its profile does not.
fn find_partition(
    named: Option<(&str, Place)>,
    cluster: &Cluster,
) -> Result<(Partition, Option<Finding>), Obstacle> {
    let (name, place) = named.unzip();
    let place = place.unwrap_or_default();
    let names = || cluster.site.iter().flat_map(|site| site.partitions.keys()).map(String::as_str);
    let unlisted = name.filter(|&name| names().next().is_some() && !names().contains(name));
    if let Some(name) = unlisted.filter(|_| !cluster.is_incomplete()) {
        let (known, nearest) = (listed(names(), 8), closest(name, names()).map(Into::into));
        return Err(
            Obstacle::from(Misfit::Partition { name: name.into(), known, nearest }).at(place)
        );
    }
    let unknown = |_| Obstacle::not_modelled("a default partition that the site profile lacks");
    let doubt =
        unlisted.map(|name| cluster.unlisted(&format!("partition `{name}`"), name, names(), place));
    Ok((cluster.partition(name).map_err(unknown)?, doubt))
}

/// Checks what the job wants of a kind of node, other than room.
pub fn check_wishes(
    request: &Request,
    kind: &Partition,
    cluster: &Cluster,
    findings: &mut Vec<Finding>,
) -> Result<(), Obstacle> {
    let settings = &request.settings;
    let Some(site) = cluster.site.filter(|site| !site.partitions.is_empty()) else { return Ok(()) };
    // A name that an incomplete profile has nowhere may be one that these nodes have.
    let mut may_have =
        |noun: &str, name: &str, list: fn(&Partition) -> &Option<Vec<String>>, place| {
            let all = site.each_kind().flat_map(|kind| list(kind).iter().flatten());
            let all = all.map(String::as_str).unique().collect_vec();
            let is_new = site.incomplete && !all.contains(&name);
            let what = format!("{noun} `{name}`");
            findings.extend(is_new.then(|| cluster.unlisted(&what, name, all.into_iter(), place)));
            is_new
        };
    let mut doubts = Vec::from_iter(settings.unchecked(Opt::Constraint));
    match (settings.if_known(Opt::Constraint), &kind.features) {
        (None, _) => {}
        (Some(_), None) => {
            let doubt = "the site profile lists no `features` to check --constraint with";
            doubts.push(settings.not_modelled(Opt::Constraint, doubt));
        }
        (Some(constraint), Some(own)) => {
            let place = |name| settings.place_in(Opt::Constraint, name);
            let mut lacked = features::names(constraint).unique().collect_vec();
            let is_anywhere = |name: &str| {
                site.each_kind().any(|it| {
                    it.features.as_ref().is_none_or(|all| all.iter().any(|own| own == name))
                })
            };
            // Slurm refuses a name that no node has, even as one of several choices.
            if let Some(name) = lacked.iter().find(|name| !site.incomplete && !is_anywhere(name)) {
                return Err(Obstacle::from(Misfit::Feature((*name).into())).at(place(name)));
            }
            lacked.retain(|name| {
                !own.iter().any(|has| has == name)
                    && !may_have("feature", name, |it| &it.features, place(name))
            });
            match (features::admits(constraint, |name| !lacked.contains(&name)), lacked.first()) {
                (Some(false), Some(name)) => {
                    return Err(Obstacle::from(Misfit::Feature((*name).into())).at(place(name)));
                }
                (Some(_), _) => {}
                (None, _) => doubts.push(
                    settings
                        .not_modelled(Opt::Constraint, "a --constraint with counts is not checked"),
                ),
            }
        }
    }
    for model in request.gpus.types.iter().unique() {
        let place = settings.place_of_any(GPU_OPTIONS);
        match &kind.gpu_types {
            Some(types) if types.contains(model) => {}
            Some(_) if may_have("GPU type", model, |it| &it.gpu_types, place.clone()) => {}
            Some(_) => return Err(Misfit::GpuType(model.clone()).into()),
            None => doubts.push(
                Code::NotModelled
                    .note(format!("the site profile lists no `gpu-types` to check `{model}` with"))
                    .at(place),
            ),
        }
    }
    findings.append(&mut doubts);
    if kind.memory.is_some() {
        // These two also tell how many tasks a node holds.
        settings.needed(Opt::MemPerCpu)?;
        settings.needed(Opt::MemPerGpu)?;
        findings.extend(settings.unchecked(Opt::Mem));
    }
    if kind.limits.max_time.is_some() {
        findings.extend(settings.unchecked(Opt::Time).or(settings.unchecked(Opt::TimeMin)));
    }
    if kind.limits.max_time.is_some_and(|most| request.least_time > Some(most)) {
        return Err(OptionError::Needs(Opt::TimeMin, "a time within the partition's limit").into());
    }
    Ok(())
}

/// The partition's nodes that the job may get, if the site lists them.
pub fn candidates(request: &Request, partition: &Partition) -> Result<Option<Vec<Host>>, Obstacle> {
    let excluded: HashSet<_> = request.excluded.iter().collect();
    if let Some(host) = request.hosts.iter().find(|host| excluded.contains(host)) {
        return Err(request.blame_host(host, Misfit::Excluded));
    }
    if partition.hosts.is_empty() {
        return Ok(None);
    }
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
        let excluded: HashSet<_> = request.excluded.iter().collect();
        let free = (0..).map(Host::stand_in).filter(|host| !excluded.contains(host));
        let stand_ins = free.take(count);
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
