//! What a partition and a QOS demand of a job that fits their nodes.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Partition, Site};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::defaults::{MEMORY_OPTIONS, qos_of};
use super::job_resources::JobResources;
use super::misfit::GPU_OPTIONS;
use super::options::Opt;
use super::request::Memory;
use super::settings::Origin;
use crate::policy::{self, Breach, JobSize, Measure};
use crate::surroundings::Cluster;

/// A change to a header that meets one of the site's objections.
pub enum Cure {
    Drop(Opt),
    Memory(Mebibytes),
    Time(TimeLimit),
}

impl JobResources {
    /// The limits that it does not keep, each with the option to blame.
    pub fn breaches(&self, cluster: &Cluster) -> Vec<(Opt, Breach)> {
        let (request, policy) = (&self.request, &self.policy);
        // A published guide has the usual limits, and reservations are made to get round them.
        let is_exempt = cluster.is_incomplete() && request.settings.has(Opt::Reservation);
        if is_exempt {
            return Vec::new();
        }
        let is_whole = self.shares.iter().all(|share| self.is_whole(share));
        let size = self.least_size();
        let qos = qos_of(request, policy);
        let is_lifted = |breach: &Breach| self.is_lifted(breach.key, cluster);
        let mut breaches = policy::breaches(
            &policy.limits,
            JobSize { cpus_per_node: self.cpus_asked_of_a_node() as u32, ..size },
            &format!("partition {}", policy.name),
        );
        breaches.retain(|breach| !is_lifted(breach));
        breaches.extend(
            qos.into_iter().flat_map(|(name, qos)| {
                policy::breaches(&qos.limits, size, &format!("QOS {name}"))
            }),
        );
        // Slurm is free to choose other counts than an idle cluster gives.
        let is_open = request.nodes.is_none_or(|nodes| nodes.most != Some(nodes.least));
        let is_range = request.nodes.is_some_and(|nodes| nodes.is_range());
        breaches.retain(|breach| match breach.key {
            "min-nodes" => request.nodes.is_some_and(|it| it.most == Some(self.hosts.len())),
            "max-cpus-per-node" => is_whole || !is_open || request.tasks_per_node.is_some(),
            "min-gpus" => !is_range || size.gpus == 0,
            "max-time-by-nodes" => !is_range,
            _ => true,
        });
        breaches.retain(|breach| !request.is_size_open || breach.key == "max-time");
        let blamed = |breach: Breach| {
            let options: &[Opt] = match breach.measure {
                Measure::Nodes => &[Opt::Nodes, Opt::Ntasks],
                Measure::Cpus => &[Opt::CpusPerTask, Opt::Ntasks, Opt::NtasksPerNode, Opt::Nodes],
                Measure::Gpus => GPU_OPTIONS,
                Measure::Time => &[Opt::Time],
            };
            let finding = breach.finding.at(request.settings.place_of_any(options));
            (options[0], Breach { finding, ..breach })
        };
        breaches.into_iter().map(blamed).collect()
    }

    /// What keeps it from starting, other than its size and time.
    pub fn objections(&self, cluster: &Cluster) -> Vec<Finding> {
        let (policy, settings) = (&self.policy, &self.request.settings);
        let qos = settings.if_known(Opt::Qos).filter(|_| !policy.qos.is_empty());
        let unlisted_qos = qos.filter(|list| {
            !list.split(',').any(|name| policy.qos.contains_key(&name.to_lowercase()))
        });
        let of_qos = unlisted_qos.map(|name| {
            let names = policy.qos.keys().map(String::as_str);
            cluster.unlisted(
                &format!("QOS `{name}` in partition {}", policy.name),
                name,
                names,
                settings.place(Opt::Qos),
            )
        });
        let account = settings.if_known(Opt::Account);
        let of_account = account.and_then(|name| policy::foreign_account(policy, name));
        let of_account = of_account.map(|finding| finding.at(settings.place(Opt::Account)));
        let of_default_qos = policy::barred_default_qos(policy)
            .filter(|_| !settings.has(Opt::Qos))
            .map(|finding| finding.at(settings.place(Opt::Partition)));
        let of_memory = self.excess_of_memory(cluster);
        let all = [of_qos, of_default_qos, of_account, of_memory, self.unmet_requirements()];
        all.into_iter()
            .flatten()
            .chain(self.refused_options().into_iter().map(|(finding, _)| finding))
            .chain(self.doubts_about_limits(cluster))
            .chain(self.doubt_about_implied_time(cluster).map(|(finding, _)| finding))
            .collect()
    }

    /// Those of its objections that one option meets.
    pub fn cures(&self, cluster: &Cluster) -> Vec<(Finding, Cure)> {
        let memory = self.excess_of_memory(cluster).zip(self.policy.max_memory_per_node);
        let time = self.doubt_about_implied_time(cluster);
        (self.refused_options().into_iter().map(|(it, option)| (it, Cure::Drop(option))))
            .chain(memory.map(|(it, size)| (it, Cure::Memory(size))))
            .chain(time.map(|(it, limit)| (it, Cure::Time(limit))))
            .collect()
    }

    /// A job with a range of nodes may be given the fewest.
    fn least_size(&self) -> JobSize {
        let request = &self.request;
        let range = request.nodes.filter(|nodes| nodes.is_range());
        let fewest = range.map_or(self.hosts.len(), |nodes| nodes.least);
        let total = |counts: Vec<usize>, asked: Option<usize>| {
            let granted: usize = counts.into_iter().sorted().take(fewest).sum();
            u32::try_from(granted.max(range.and(asked).unwrap_or(0))).unwrap_or(u32::MAX)
        };
        let tasks = request.tasks.filter(|_| !request.overcommit);
        JobSize {
            nodes: self.hosts.len() as u32,
            cpus: total(self.cpu_counts().collect(), tasks.map(|it| it * request.cpus_each())),
            cpus_per_node: self.cpu_counts().min().unwrap_or(0) as u32,
            gpus: total(self.shares.iter().map(|share| share.gpus).collect(), request.gpus.total),
            time: request.time.filter(|_| !request.settings.has(Opt::TimeMin)),
        }
    }

    /// A QOS that is not known may lift any limit of the partition.
    fn is_lifted(&self, key: &str, cluster: &Cluster) -> bool {
        let settings = &self.request.settings;
        let is_list = settings.if_known(Opt::Qos).is_some_and(|names| names.contains(','));
        match qos_of(&self.request, &self.policy) {
            Some((_, qos)) => qos.lifts.iter().any(|own| own == key),
            None => is_list || settings.has(Opt::Qos) && cluster.is_incomplete(),
        }
    }

    fn excess_of_memory(&self, cluster: &Cluster) -> Option<Finding> {
        let (request, policy) = (&self.request, &self.policy);
        let most = policy.max_memory_per_node.filter(|most| most.0 > 0)?;
        let allowed = format!("partition {} allows {most}", policy.name);
        let place = request.settings.place_of_any(&[Opt::Mem, Opt::MemPerCpu]);
        if let Some(asked) = request.memory_for(self.cpus_asked_of_a_node()) {
            return policy::too_much_memory(policy, Mebibytes(asked)).map(|it| it.at(place));
        }
        // A published guide may be silent about the default.
        let has_default = cluster.site.is_some_and(Site::is_published);
        let wants_all = match request.memory {
            Some(memory) => memory == Memory::OnNode(0),
            None => !has_default && !MEMORY_OPTIONS.iter().any(|&it| request.settings.has(it)),
        };
        // Slurm takes the partition's first node for all, whichever the job would get.
        let partition = cluster.partition(Some(&policy.name)).ok().filter(|_| wants_all)?;
        let is_larger = |kind: &Partition| kind.memory > Some(most);
        let cause = format!(
            "with no --mem, or with 0, the job wants all of a node's memory, and {allowed}"
        );
        let finding = match partition.each_kind() {
            kinds if !kinds.iter().any(is_larger) => return None,
            kinds if kinds.iter().all(is_larger) && !policy.ignores_memory => {
                policy::past_limit(&policy.limits, cause)
            }
            _ => Code::NotModelled.warning(format!("the job may never start: {cause}")),
        };
        Some(finding.advice(format!("ask for --mem={most} or less")).at(place))
    }

    /// Where a job passes a partition's limit that Slurm could keep for it.
    fn doubts_about_limits(&self, cluster: &Cluster) -> Vec<Finding> {
        let (request, name, limits) = (&self.request, &self.policy.name, &self.policy.limits);
        let holds = |key| !self.is_lifted(key, cluster);
        let doubt = |option, cause: String| {
            let message = format!("{cause}; Slurm may refuse the job, or never start it");
            Code::NotModelled.warning(message).at(request.settings.place(option))
        };
        let is_lowered = request.settings.has(Opt::TimeMin) && holds("max-time");
        let of_time =
            limits.max_time.filter(|&most| is_lowered && request.time > Some(most)).map(|most| {
                doubt(
                    Opt::Time,
                    format!("only --time-min is within the {most} that partition {name} allows"),
                )
            });
        let is_within = |most: &u32| {
            let nodes = request.nodes.filter(|_| holds("max-nodes"));
            nodes.is_some_and(|it| {
                (self.hosts.len()..it.most.unwrap_or(0)).contains(&(*most as usize))
            })
        };
        let of_range = limits.max_nodes.filter(is_within).map(|most| {
            doubt(
                Opt::Nodes,
                format!("the range of nodes goes past the {most} that partition {name} allows"),
            )
        });
        let shown = self.cpu_counts().max().unwrap_or(0);
        let is_passed =
            |most: &u32| (self.cpus_asked_of_a_node()..shown).contains(&(*most as usize));
        let of_cpus = limits.max_cpus_per_node.filter(is_passed).map(|most| {
            Code::NotModelled
                .note(format!("how Slurm keeps the job to {most} CPUs of a node is not modelled"))
        });
        [of_time, of_range, of_cpus].into_iter().flatten().collect()
    }

    /// With no time limit a job gets the partition's default, or else all that its QOS allows.
    /// Limits that are not read, such as GrpWall, may lower the latter.
    fn doubt_about_implied_time(&self, cluster: &Cluster) -> Option<(Finding, TimeLimit)> {
        let (request, policy) = (&self.request, &self.policy);
        if request.settings.has(Opt::Time) || cluster.site.is_none_or(Site::is_published) {
            return None;
        }
        let (name, qos) = qos_of(request, policy)?;
        let (of_qos, most) = (format!("QOS {name}"), qos.limits.max_time?);
        let of_partition = format!("partition {}", policy.name);
        let (giver, implied, limiter, limit) = match policy.default_time {
            Some(default) => (of_partition, default, of_qos, most),
            None if self.is_lifted("max-time", cluster) => return None,
            None => (of_qos, most, of_partition, policy.limits.max_time?),
        };
        (implied > limit).then(|| {
            let finding = Code::NotModelled
                .warning(format!(
                    "with no --time the job gets {implied} from {giver}, and {limiter} allows \
                     {limit}; Slurm may refuse the job, or never start it"
                ))
                .advice(format!("ask for --time={limit} or less"));
            (finding, limit)
        })
    }

    /// What a partition's limits for one node are compared with: the CPUs of the request, and not
    /// the cores or sockets that they are rounded up to.
    fn cpus_asked_of_a_node(&self) -> usize {
        let request = &self.request;
        let most_nodes = request.nodes.and_then(|nodes| nodes.most);
        let spread =
            request.tasks.zip(most_nodes).map(|(tasks, nodes)| tasks.div_ceil(nodes.max(1)));
        let granted = self.cpu_counts().min().unwrap_or(0);
        if request.exclusive || self.policy.exclusive {
            return granted;
        }
        let cpus_of = |tasks: Option<usize>| tasks.unwrap_or(1).saturating_mul(request.cpus_each());
        let on_fullest = cpus_of(spread).min(self.cpu_counts().max().unwrap_or(0));
        cpus_of(request.tasks_per_node).min(granted).max(on_fullest)
    }

    fn unmet_requirements(&self) -> Option<Finding> {
        let settings = &self.request.settings;
        let spelling = |name: &str| {
            let options: &[Opt] = match name {
                "account" => &[Opt::Account],
                "time" => &[Opt::Time],
                "nodes" if !self.request.is_size_open => &[Opt::Nodes],
                "partition" => &[Opt::Partition],
                "qos" => &[Opt::Qos],
                "constraint" => &[Opt::Constraint],
                "gpus" => GPU_OPTIONS,
                _ => return None,
            };
            (!options.iter().any(|&option| settings.has(option))).then(|| options[0].to_string())
        };
        // Without a header, the input is an excerpt from a job.
        let has_header = settings.all().any(|it| matches!(it.origin, Origin::Directive));
        has_header.then(|| {
            policy::unmet_requirements(&self.policy, settings.has(Opt::Account), spelling)
        })?
    }
}
