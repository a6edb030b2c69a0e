//! Which of the partitions that a job names it goes to, and on which kind of their nodes.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Partition;

use super::error::{Obstacle, Reason};
use super::job_resources::JobResources;
use super::misfit::Misfit;
use super::options::Opt;
use super::partition::{Named, named_partitions};
use super::request::Request;
use crate::OtherPolicy;
use crate::surroundings::Cluster;

type Attempt = Result<JobResources, Obstacle>;

impl JobResources {
    pub fn grant(request: &Request, cluster: &Cluster) -> Attempt {
        choose_partition(request.clone(), cluster).map_err(|it| request.settings.blame(it))
    }

    fn starts(&self) -> bool {
        !self.findings.iter().any(Finding::is_error)
    }
}

/// The first of the request's partitions that can hold it.
fn choose_partition(mut request: Request, cluster: &Cluster) -> Attempt {
    request.reconcile_gpu_counts()?;
    let Named { partitions, doubts, are_guessed } = named_partitions(&request, cluster)?;
    request.are_nodes_open = are_guessed && cluster.otherwise.contains(&OtherPolicy::Nodes);
    let mut job =
        best(partitions.iter().map(|partition| choose_kind(&request, partition, cluster)));
    if request.settings.has(Opt::Partition) || cluster.usual_partition.is_some() {
        let may_move = |obstacle| moved(&request, cluster, &obstacle).ok_or(obstacle);
        // Nodes that are only guessed may hold the job themselves.
        job = if are_guessed { job } else { job.or_else(may_move) };
    } else if !job.as_ref().is_ok_and(JobResources::starts) {
        job = sent_on(&request, cluster).map_or(job, Ok);
    }
    let mut job = job.map_err(|it| match request.are_nodes_open && it.reason.is_about_nodes() {
        true => Obstacle::not_modelled("a job on nodes of an unknown kind"),
        false => it,
    })?;
    job.findings.splice(0..0, doubts);
    Ok(job)
}

/// The job in some partition that can hold it, if a plugin may send it there.
fn routed(request: &Request, cluster: &Cluster) -> Option<JobResources> {
    cluster.site.filter(|site| site.routes_jobs)?.partitions.keys().find_map(|name| {
        let partition = cluster.partition(Some(name)).ok()?;
        choose_kind(request, &partition, cluster).ok().filter(JobResources::starts)
    })
}

/// For a job that the default partition cannot hold.
fn sent_on(request: &Request, cluster: &Cluster) -> Option<JobResources> {
    let mut job = routed(request, cluster)?;
    let name = &job.policy.name;
    let doubt = format!(
        "the default partition cannot hold the job, so the site's plugin is taken to send it to {name}"
    );
    job.findings.push(Code::NotModelled.note(doubt).advice("name a partition with -p"));
    Some(job)
}

/// For a job that its own partition cannot hold. Few plugins overrule a job, so this is a warning.
fn moved(request: &Request, cluster: &Cluster, obstacle: &Obstacle) -> Option<JobResources> {
    let (Reason::Misfit(misfit) | Reason::Pends(misfit)) = &*obstacle.reason else { return None };
    let mut job = routed(request, cluster)?;
    let name = &job.policy.name;
    let place = request.settings.place(Opt::Partition);
    let unless = format!(
        "this is an error unless the site's plugin sends the job to another partition, such as {name}"
    );
    job.findings.push(Code::JobRefused.warning(misfit.to_string()).detail(unless).at(place));
    let doubt = Code::NotModelled.note("whether the site's plugin moves the job is not known");
    job.findings.push(doubt.advice(format!("name partition {name}")));
    Some(job)
}

/// The first attempt that starts; else the one that came nearest.
fn best(attempts: impl Iterator<Item = Attempt>) -> Attempt {
    let mut failed = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(job) if job.starts() => return Ok(job),
            other => failed.push(other),
        }
    }
    let distance = |attempt: &Attempt| match attempt {
        Err(obstacle) => match *obstacle.reason {
            _ if obstacle.reason.is_undecided() => (0, 0),
            _ if is_of_other_nodes(obstacle) => (2, 0),
            Reason::Misfit(Misfit::Memory { wanted, available, .. }) => (1, wanted - available),
            _ => (1, 0),
        },
        Ok(_) => (1, 0),
    };
    failed
        .into_iter()
        .min_by_key(distance)
        .unwrap_or(Err(Obstacle::not_modelled("a job with no partition")))
}

/// The job was never meant for these nodes.
fn is_of_other_nodes(obstacle: &Obstacle) -> bool {
    matches!(
        *obstacle.reason,
        Reason::Misfit(Misfit::Feature(_) | Misfit::NoGpus | Misfit::GpuType(_) | Misfit::Host(_))
    )
}

/// The job could use these nodes, if it had others beside them.
fn wants_more_nodes(obstacle: &Obstacle) -> bool {
    let (Reason::Misfit(misfit) | Reason::Pends(misfit)) = &*obstacle.reason else { return false };
    matches!(
        misfit,
        Misfit::Nodes { .. }
            | Misfit::Tasks { .. }
            | Misfit::GpusOverNodes { .. }
            | Misfit::Host(_)
    )
}

fn choose_kind(request: &Request, partition: &Partition, cluster: &Cluster) -> Attempt {
    let mut kinds = partition.each_kind().iter().collect_vec();
    let turn = cluster.first_kind % kinds.len();
    kinds.rotate_left(turn);
    let attempt = |kind: &Partition| JobResources::grant_on(request, kind, cluster);
    let alone = best(kinds.iter().map(|kind| attempt(kind)));
    if alone.is_ok() || kinds.len() == 1 {
        return alone;
    }
    kinds.retain(|kind| attempt(kind).is_err_and(|obstacle| wants_more_nodes(&obstacle)));
    if kinds.len() < 2 {
        return alone;
    }
    let hosts = kinds.iter().flat_map(|kind| kind.hosts.iter().cloned()).collect_vec();
    let mut job = best(kinds.iter().map(|&kind| {
        let mut all = kind.clone();
        all.hosts = hosts.as_slice().into();
        attempt(&all)
    }))?;
    let (name, machine) = (&partition.name, &job.node.machine.name);
    let doubt = format!(
        "the job needs several of the kinds of node in partition {name}, and all are taken for {machine}"
    );
    job.findings.push(Code::NotModelled.note(doubt));
    job.is_approximate = true;
    Ok(job)
}
