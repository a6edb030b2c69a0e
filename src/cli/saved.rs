//! A saved plan's site, and whether the nodes that the plan is now meant for are its own kind.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Job, JobOptions, NodeOptions, Partition, Site};
use rankplan_model::level::Level;
use rankplan_model::plan::{Plan, SavedPlan};
use rankplan_model::prose::count;
use rankplan_model::topology::Topology;
use rankplan_planner::{Planner, PlanningError, Subject};

use super::error::Error;
use crate::system::RealSystem;

/// Where a saved plan was made.
pub struct Origin {
    /// Those of its site's partitions that it was made for.
    partitions: Vec<Partition>,
    /// The site is the one in the plan's file, as none was named.
    is_same_site: bool,
    /// Its partition was only the site's default, and now a partition or hosts are named.
    is_newly_aimed: bool,
}

impl Origin {
    /// Gives `planner` the saved site, unless it has one. `then` is the saved job, and `given` is
    /// what the call says of nodes.
    pub fn restore(
        saved: &SavedPlan,
        then: JobOptions,
        path: &Path,
        given: &NodeOptions,
        planner: &mut Planner,
    ) -> Result<Self, Error> {
        let site = saved.site.clone().map(|profile| Site::from_profile(&RealSystem, profile, path));
        let site = site.transpose().map_err(PlanningError::from)?;
        // A centre that only came with the saved machine's name does not displace another site.
        let centre = planner.site.take_if(|own| own.named_by.is_some());
        let is_centre = |centre: &Site| site.as_ref().is_none_or(|it| it.title == centre.title);
        let site = centre.filter(is_centre).or(site);
        let mut partitions = Vec::new();
        let is_aimed = |node: &NodeOptions| node.partition.is_some() || node.lists_hosts();
        let was_aimed = then.node_group.iter().chain([&then.node]).any(is_aimed);
        if let Some(site) = &site {
            let inputs = planner.loader.load(then).map_err(PlanningError::from)?;
            let groups =
                Job::resolve(inputs, Some(site), None).map_err(PlanningError::from)?.groups;
            partitions.extend(groups.into_iter().filter_map(|group| group.partition));
        }
        let is_same_site = planner.site.is_none();
        planner.site = planner.site.take().or(site);
        Ok(Self { partitions, is_same_site, is_newly_aimed: is_aimed(given) && !was_aimed })
    }

    /// A partition that is `given` replaces the saved ones, and so do hosts that those lack.
    pub fn settle_partition(
        &self,
        given: &NodeOptions,
        options: &mut JobOptions,
        planner: &Planner,
    ) -> Result<(), Error> {
        let has_left = |job: Job| {
            job.groups.iter().any(|group| {
                let held =
                    group.partition.as_ref().and_then(|it| job.partition_hosts.get(&it.name));
                held.is_some_and(|held| {
                    group.hosts.iter().any(|it| !held.contains(it.host.short()))
                })
            })
        };
        if given.partition.is_some()
            || given.lists_hosts() && has_left(planner.resolve(options.clone())?)
        {
            options.node.partition.clone_from(&given.partition);
            options.node_group.iter_mut().for_each(|group| group.partition = None);
        } else if let [then] = self.partitions.as_slice()
            && !options.node.lists_hosts()
            && planner.site.as_ref().is_some_and(|site| {
                // Where a centre's usual partition will not do, `script` chooses another.
                site.partitions
                    .get(&then.name)
                    .is_some_and(|it| !(it.default && site.is_published()))
            })
        {
            options.node.partition.get_or_insert_with(|| then.name.clone());
        }
        Ok(())
    }

    /// Refuses a partition or a listed host that the site knows for another kind of node.
    pub fn admit(&self, subject: &Subject, planner: &Planner) -> Result<(), Error> {
        let (Some(plan), Some(site)) = (subject.plan(), &planner.site) else { return Ok(()) };
        let job = &subject.job;
        let listed = subject.hosts.iter().filter(|_| !job.hosts_are_allocated);
        let machines = plan.each_node().map(|run| plan.layouts[run.layout].machine);
        let homes = site.partitions_by_host();
        let of_hosts = listed.zip(machines).filter_map(|(host, machine)| {
            let asked = job.groups.iter().filter_map(|group| group.partition.as_ref());
            let own = homes.get(host.short())?;
            let is_asked =
                |partition: &&&Partition| asked.clone().any(|p| p.name == partition.name);
            Some((*own.iter().find(is_asked).or(own.first())?, machine))
        });
        let is_one_for_all = job.groups.len() == 1 && job.options.node.partition.is_some();
        let of_groups = (0..plan.machines.len()).filter_map(|machine| {
            let is_own = is_one_for_all || job.groups.len() == plan.machines.len();
            let group = job.groups.get(machine).or(job.groups.first())?;
            Some((
                group.partition.as_ref().filter(|_| is_own && !job.hosts_are_allocated)?,
                machine,
            ))
        });
        let pairs = of_hosts.chain(of_groups).unique_by(|&(p, machine)| (&p.name, machine));
        for (partition, machine) in pairs {
            if let Some(difference) = self.difference(plan, machine, partition, planner) {
                let (machine, partition) = (&plan.machines[machine].name, &partition.name);
                let (machine, partition) = (machine.clone(), partition.clone());
                return Err(Error::OtherNodes { machine, partition, difference });
            }
        }
        Ok(())
    }

    fn difference(
        &self,
        plan: &Plan,
        machine: usize,
        partition: &Partition,
        planner: &Planner,
    ) -> Option<String> {
        let (planned, source) = (&plan.machines[machine], partition.topology.as_ref()?);
        let is_as_then = (self.partitions.len() == plan.machines.len())
            .then(|| &self.partitions[machine])
            .is_some_and(|then| then.describes_same_nodes(partition));
        let overruled_it = Path::new(&planned.name).file_name() != Path::new(source).file_name();
        // Who gave --topology and chose this very entry knew better than it.
        if is_as_then && (self.is_same_site || overruled_it) && !self.is_newly_aimed {
            return None;
        }
        let node = NodeOptions { partition: Some(partition.name.clone()), ..Default::default() };
        let found = match planner.unplaced(JobOptions { node, ..JobOptions::default() }) {
            Ok(found) => found,
            Err(_) if is_as_then && self.is_same_site && !overruled_it => return None,
            Err(cause) => return Some(cause.to_string()),
        };
        let (theirs, shape) = (found.machines.first()?, &found.job.groups.first()?.shape);
        let kinds = plan.kinds().into_iter().filter(|kind| kind.layout.machine == machine);
        let needs_gpus =
            kinds.clone().flat_map(|kind| kind.ranks).any(|rank| !rank.gpus.is_empty());
        let used = CpuSet::union_of(&kinds.map(|kind| kind.used_cpus()).collect_vec());
        let kept = rankplan_planner::place::reserved_cpus(theirs, shape).unwrap_or_default();
        let withheld = used.without(&theirs.topology.cpus().without(&kept));
        hardware_difference(&planned.topology, &theirs.topology)
            .or_else(|| {
                gpu_difference(&planned.topology, &theirs.topology, partition)
                    .filter(|_| needs_gpus)
            })
            .or_else(|| {
                (!withheld.is_empty() && !is_as_then)
                    .then(|| format!("they do not grant CPUs {withheld}"))
            })
    }
}

/// Only in what both describe: a profile drafted from sinfo knows no caches or NUMA nodes.
fn hardware_difference(ours: &Topology, theirs: &Topology) -> Option<String> {
    let [planned, found] = [ours, theirs].map(|node| node.cpus().union(&node.disallowed).len());
    if planned != found {
        return Some(format!("they have {}, and not {planned}", count(found, "CPU")));
    }
    let common = ours.cpus().intersection(&theirs.cpus());
    let is_detailed = !ours.l3.is_empty() && !theirs.l3.is_empty();
    let levels = [Level::Core, Level::Package, Level::L3, Level::Numa];
    levels.into_iter().take(if is_detailed { 4 } else { 2 }).find_map(|level| {
        let [planned, found] = [ours, theirs].map(|node| node.restricted(&common).domains(level));
        let (planned, found) = planned
            .into_iter()
            .zip(found)
            .find(|(a, b)| if is_detailed { a != b } else { a.len() != b.len() })?;
        Some(format!("where the plan has {} of CPUs {planned}, theirs has {found}", level.one()))
    })
}

fn gpu_difference(ours: &Topology, theirs: &Topology, partition: &Partition) -> Option<String> {
    let common = ours.cpus().intersection(&theirs.cpus());
    let [planned, found] = [ours, theirs].map(|node| {
        let gpus =
            node.job_gpus().flat_map(|gpu| gpu.indexes.iter().map(move |index| (index, gpu)));
        let gpus = gpus.map(|(&index, gpu)| (index, gpu.vendor, gpu.cpus.intersection(&common)));
        gpus.sorted_by_key(|&(index, ..)| index).collect_vec()
    });
    let stated = partition.gpus.filter(|_| found.is_empty());
    match stated.map_or(found.len(), |gpus| gpus as usize) {
        gpus if gpus != planned.len() => {
            Some(format!("they have {}, and not {}", count(gpus, "GPU"), planned.len()))
        }
        _ => (stated.is_none() && planned != found)
            .then(|| "their GPUs are of another make, or lie beside other CPUs".to_owned()),
    }
}
