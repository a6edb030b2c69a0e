//! What a partition and a QOS demand of a job that fits their nodes.

use rankplan_model::finding::Finding;
use rankplan_model::units::Mebibytes;

use super::defaults::qos_of;
use super::job_resources::JobResources;
use super::misfit::GPU_OPTIONS;
use super::options::Opt;
use super::settings::Origin;
use crate::policy::{self, Breach, JobSize, Measure};
use crate::surroundings::Cluster;

impl JobResources {
    /// The limits that it does not keep, each with the option to blame.
    pub fn breaches(&self, cluster: &Cluster) -> Vec<(Opt, Breach)> {
        let (request, policy) = (&self.request, &self.policy);
        // A published guide has the usual limits, and reservations are made to get round them.
        let is_exempt = cluster.is_incomplete() && request.settings.has(Opt::Reservation);
        if is_exempt {
            return Vec::new();
        }
        let total = |counts: &mut dyn Iterator<Item = usize>| {
            u32::try_from(counts.sum::<usize>()).unwrap_or(u32::MAX)
        };
        let is_whole = self.shares.iter().all(|share| self.is_whole(share));
        let size = JobSize {
            nodes: self.hosts.len() as u32,
            cpus: total(&mut self.cpu_counts()),
            cpus_per_node: self.cpu_counts().min().unwrap_or(0) as u32,
            gpus: total(&mut self.shares.iter().map(|share| share.gpus)),
            time: request.time.filter(|_| !request.settings.has(Opt::TimeMin)),
        };
        let qos = qos_of(request, policy);
        // A QOS that is not known may lift any limit of the partition.
        let is_lifted = |breach: &Breach| match qos {
            Some((_, qos)) => qos.lifts.iter().any(|key| key == breach.key),
            None => request.settings.has(Opt::Qos) && cluster.is_incomplete(),
        };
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
        breaches.retain(|breach| match breach.key {
            "min-nodes" => !is_open,
            "max-cpus-per-node" => is_whole || !is_open || request.tasks_per_node.is_some(),
            _ => !request.nodes.is_some_and(|nodes| nodes.is_range()) || breach.key == "max-time",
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
            cluster
                .unlisted(&format!("QOS `{name}` in partition {}", policy.name), name, names)
                .at(settings.place(Opt::Qos))
        });
        let account = settings.if_known(Opt::Account);
        let of_account = account.and_then(|name| policy::foreign_account(policy, name));
        let of_account = of_account.map(|finding| finding.at(settings.place(Opt::Account)));
        let memory = self.request.memory_for(self.cpus_asked_of_a_node());
        let of_memory = memory.and_then(|asked| policy::too_much_memory(policy, Mebibytes(asked)));
        let of_memory =
            of_memory.map(|it| it.at(settings.place_of_any(&[Opt::Mem, Opt::MemPerCpu])));
        let all = [of_qos, of_account, of_memory, self.unmet_requirements()];
        all.into_iter().flatten().chain(self.refused_options()).collect()
    }

    /// What a partition's limits for one node are compared with: the CPUs of the request, and not
    /// the cores or sockets that they are rounded up to.
    fn cpus_asked_of_a_node(&self) -> usize {
        let request = &self.request;
        let most_nodes = request.nodes.and_then(|nodes| nodes.most);
        let spread =
            request.tasks.zip(most_nodes).map(|(tasks, nodes)| tasks.div_ceil(nodes.max(1)));
        let granted = self.cpu_counts().min().unwrap_or(0);
        let asked =
            spread.max(request.tasks_per_node).unwrap_or(1).saturating_mul(request.cpus_each());
        if request.exclusive || self.policy.exclusive { granted } else { asked.min(granted) }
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
