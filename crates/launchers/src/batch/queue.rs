//! The site's queue that a job goes to, and what that makes of its request.

use std::rc::Rc;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Partition, Site};
use rankplan_model::plan::Machine;
use rankplan_model::source::Environment;

use super::limits::{AskFor, Misfit, breaches};
use super::request::Request;
use super::settings::Setting;
use crate::policy;
use crate::scheduler::Submission;
use crate::surroundings::{Asked, Cluster, Grant, Surroundings};

pub struct Queue {
    /// Its kinds of node, each with its policy. There is at least one.
    kinds: Vec<(Partition, Rc<Machine>)>,
    /// The job is known to go there, and the profile to describe it.
    is_certain: bool,
    /// The profile lacks it, so its nodes may be others.
    is_unlisted: bool,
}

impl Queue {
    /// `named` is the job's option for its queue. The profile of a site that runs another
    /// scheduler than `scheduler` gives only the nodes.
    pub fn of(
        scheduler: &str,
        submission: &Submission,
        named: Option<&Setting>,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let cluster = submission.cluster;
        let bare = |is_unlisted| {
            let kinds = vec![(Partition::default(), submission.machine.clone())];
            Self { kinds, is_certain: false, is_unlisted }
        };
        let is_for_it =
            |site: &&Site| site.runs(scheduler) || site.scheduler.is_none() && site.slurm.is_none();
        let Some(site) = cluster.site.filter(is_for_it).filter(|it| !it.partitions.is_empty())
        else {
            return bare(false);
        };
        // PBS writes `queue@server`, and LSF takes a list of queues to try.
        let name = named.and_then(|it| it.value.known().ok()?.split(['@', ' ']).next());
        let name = name.filter(|name| !name.is_empty());
        let unlisted = name.filter(|&name| !site.partitions.contains_key(name));
        findings.extend(unlisted.map(|name| {
            let known = site.partitions.keys().map(String::as_str);
            let place = named.map(|it| it.place.clone()).into();
            let mut finding = cluster.unlisted(&format!("queue `{name}`"), name, known, place);
            // Each reservation is a queue, so no profile has them all, and the user named the nodes.
            if finding.severity == Severity::Note && site.named_by.is_some() {
                finding.code = Code::Assumed;
                finding.message += ", and takes it for a reservation";
            }
            finding
        }));
        let Ok(partition) = cluster.partition(name) else { return bare(unlisted.is_some()) };
        let is_certain = match named {
            Some(_) => name.is_some() && unlisted.is_none(),
            None => cluster.usual_partition.is_some() || !partition.is_inferred("default"),
        };
        let all = partition.each_kind();
        let kinds = all.iter().cycle().skip(cluster.first_kind).take(all.len());
        let kinds = kinds.map(|kind| (kind.clone(), (cluster.machine)(kind))).collect();
        Self { kinds, is_certain, is_unlisted: unlisted.is_some() }
    }

    /// The nodes that a job gets unless they cannot hold it.
    pub fn machine(&self) -> &Rc<Machine> {
        &self.kinds[0].1
    }

    pub fn name(&self) -> &str {
        &self.kinds[0].0.name
    }

    /// What the profile says that a job must give.
    pub fn required(&self) -> impl Iterator<Item = &str> + Clone {
        self.kinds[0].0.required.iter().map(String::as_str)
    }

    /// The queue of a job that keeps the first `cores` of each package for the system, if the
    /// profile says what its nodes are with all their cores.
    pub fn keeping(&self, cores: usize, cluster: &Cluster) -> Option<Self> {
        let kinds = self.kinds.iter().map(|(kind, _)| {
            let mut kind = kind.unreserved()?;
            let whole = &(cluster.machine)(&kind).topology;
            let all = whole.threads_by_core();
            let left = whole.packages.iter().flat_map(|package| {
                all.iter().filter(|core| package.contains(core[0])).skip(cores).flatten().copied()
            });
            kind.allowed_cpus = Some(Some(left.collect::<CpuSet>()).filter(|it| !it.is_empty())?);
            let machine = (cluster.machine)(&kind);
            Some((kind, machine))
        });
        Some(Self { kinds: kinds.collect::<Option<_>>()?, ..*self })
    }

    pub fn is_exclusive(&self) -> bool {
        self.kinds[0].0.exclusive
    }

    /// `spelling` gives the option for a name in the profile's `required` that the job lacks.
    pub fn unmet_requirements(
        &self,
        has_account: bool,
        spelling: impl Fn(&str) -> Option<String>,
    ) -> Option<Finding> {
        policy::unmet_requirements(&self.kinds[0].0, has_account, spelling)
    }

    /// A job that is refused gets its nodes all the same, so that its launch lines are checked.
    pub fn grant(
        &self,
        request: &Request,
        ask_for: AskFor,
        findings: &mut Vec<Finding>,
    ) -> Option<Grant> {
        let misfit_on = |(kind, machine): &(Partition, Rc<Machine>)| {
            request.chunks.iter().find_map(|chunk| Misfit::of(chunk, kind, machine))
        };
        let fitting = self.kinds.iter().find(|kind| misfit_on(kind).is_none());
        let chosen @ (kind, machine) = fitting.unwrap_or(&self.kinds[0]);
        findings.extend(misfit_on(chosen).map(|misfit| misfit.finding(self.is_unlisted)));
        let nodes = request.nodes(machine, request.is_exclusive || kind.exclusive)?;
        if self.is_certain && !request.is_size_unknown {
            findings.extend(breaches(request, kind, machine, ask_for));
        }
        let gpus = request.chunks.iter().map(|chunk| chunk.gpus as usize).max();
        let states_cpus = request.chunks.iter().any(|chunk| chunk.cpus.is_some());
        Some(Grant {
            asked: Asked {
                gpus: gpus.filter(|&gpus| gpus > 0),
                is_given_more: (kind.exclusive || !states_cpus) && !request.is_exclusive,
            },
            guess: request.guess(&nodes),
            nodes,
            environment: Environment::new(),
            withheld: &[],
            array_index: None,
            files: Vec::new(),
            record: Some(Rc::new(kind.clone())),
        })
    }
}

/// The site's policy for the nodes around a launch line.
pub fn kind_of(surroundings: &Surroundings) -> Option<Partition> {
    let granted = surroundings.grant.and_then(|grant| grant.record.as_ref()?.downcast_ref());
    granted.cloned().or_else(|| surroundings.cluster.partition(None).ok())
}
