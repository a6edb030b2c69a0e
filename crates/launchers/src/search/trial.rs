//! Runs a line on its launcher's model, in each job that it may meet.

use std::cell::OnceCell;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Partition, Site};
use rankplan_model::plan::{Machine, Plan};
use rankplan_model::source::{Environment, Source, Word};

use super::place::Place;
use super::sample::Pattern;
use crate::call::{Call, GrantedNode, Nodes};
use crate::header::HeaderWriter;
use crate::launched::Launched;
use crate::plain::{Conditions, Likeness, Shape};
use crate::registry::HEADERS;
use crate::scheduler::Submission;
use crate::slurm;
use crate::surroundings::{Cluster, Grant, Surroundings};
use crate::write::{BatchRequest, Hosts, LaunchLine, Target};
use crate::writer::Writer;

struct Sample {
    plan: Plan,
    shape: Shape,
    trials: Vec<Trial>,
}

pub struct Trials<'a> {
    writer: &'a dyn Writer,
    target: &'a Target<'a>,
    machine: Rc<Machine>,
    header: Option<(&'a dyn HeaderWriter, BatchRequest)>,
    /// The first is the plan's own. The others have other numbers of nodes.
    samples: Vec<Sample>,
}

struct Trial {
    conditions: Conditions,
    /// Its one partition has the policy of `conditions`.
    site: Site,
    /// What the header is granted. Most forms fail early, so most trials never ask.
    grant: OnceCell<Option<Grant>>,
}

impl<'a> Trials<'a> {
    pub fn new(
        writer: &'a dyn Writer,
        target: &'a Target,
        place: &Place<'a>,
        pattern: &Pattern,
    ) -> Option<Self> {
        let own = pattern.sample();
        let machine = place.machine(writer, &own)?;
        let (site, mut policy) = (place.known_site(), place.policy());
        // A scheduler's own launcher runs in some job, whose threads only a header would settle.
        let own_scheduler =
            HEADERS.iter().find(|it| Some(it.name()) == writer.properties().part_of());
        let header = match place.header {
            Some((header, request)) => {
                Some((header, BatchRequest { partition: None, ..request.clone() }))
            }
            None => own_scheduler.map(|&header| (header, BatchRequest::default())),
        };
        policy.inferred.extend(place.header.is_none().then(|| "threads-per-core".into()));
        let slurm = site.and_then(|site| site.slurm).unwrap_or(slurm::USUAL);
        let likeliest = Conditions { mpi: target.mpi, slurm, policy: Rc::new(policy) };
        let conditions = writer.conditions(likeliest, site, &machine.topology);

        // A site's policy is about each node, so the other sizes need only the likeliest.
        let likeliest = conditions.first()?.policy.clone();
        let sample = |plan: Plan, is_own: bool| {
            let tried = conditions.iter().filter(|it| is_own || Rc::ptr_eq(&it.policy, &likeliest));
            Some(Sample { shape: Shape::of(&plan)?, plan, trials: tried.map(Trial::new).collect() })
        };
        let mut samples = vec![sample(own, true)?];
        if place.header.is_some() && matches!(target.hosts, Hosts::Pending) {
            samples.extend(pattern.resized().into_iter().filter_map(|plan| sample(plan, false)));
        }
        Some(Self { writer, target, machine, header, samples })
    }

    /// Of the plan's own sample.
    pub fn shape(&self) -> &Shape {
        &self.samples[0].shape
    }

    /// Whether a line can be tried on other numbers of nodes.
    pub fn vary_nodes(&self) -> bool {
        self.samples.len() > 1
    }

    /// Whether the `line` for each sample gives it in every trial.
    pub fn all_give_plan(
        &self,
        varies_nodes: bool,
        line: &dyn Fn(&Target, &Shape) -> Option<LaunchLine>,
    ) -> bool {
        let tried = if varies_nodes { self.samples.len() } else { 1 };
        self.samples[..tried].iter().all(|Sample { plan, shape, trials }| {
            let hosts = match self.target.hosts {
                Hosts::Listed(all) => {
                    Hosts::Listed(&all[..all.len().min(plan.node_count() as usize)])
                }
                other => other,
            };
            let target = Target { plan, hosts, ..*self.target };
            let Some(line) = line(&target, shape) else { return false };
            let mut outcomes = trials.iter().map(|trial| {
                let launches = self.simulate(trial, &target, &line)?;
                Some(launches.iter().all(|launched| gives(launched, &target, &line)))
            });
            // Where the header gets no job, no line would do better.
            outcomes.next().flatten() == Some(true) && outcomes.flatten().all(|is_plan| is_plan)
        })
    }

    /// Nothing if the header is refused.
    fn simulate(&self, trial: &Trial, target: &Target, line: &LaunchLine) -> Option<Vec<Launched>> {
        let machine = |_: &Partition| self.machine.clone();
        let cluster = Cluster::new(trial.conditions.slurm, Some(&trial.site), &machine);
        let grant = match &self.header {
            Some(header) => {
                Some(trial.grant.get_or_init(|| self.submit(header, target, cluster)).as_ref()?)
            }
            None => None,
        };
        let mut environment = grant.map(|it| it.environment.clone()).unwrap_or_default();
        environment.extend(line.environment("").map(|(name, value)| (name.into(), value.into())));
        let words = line.words("").chain(["program".into()]).map(Word::from).collect_vec();
        let call = Call { words: &words, environment: &environment, read_file: &|_| None };
        let launch = |nodes: &Nodes| {
            let mpi = trial.conditions.mpi;
            let around = Surroundings { cluster, nodes, grant, is_command_line: false, mpi };
            self.writer.simulate(&call, &around)
        };
        Some(match grant {
            Some(grant) => vec![launch(&grant.nodes)],
            None => self.without_header(target).iter().map(launch).collect(),
        })
    }

    fn submit(
        &self,
        (header, request): &(&dyn HeaderWriter, BatchRequest),
        target: &Target,
        cluster: Cluster,
    ) -> Option<Grant> {
        let (mark, directives) = (header.format().mark, header.directives(target, request));
        let lines = directives.iter().map(|directive| format!("{mark} {directive}\n"));
        let submission = Submission {
            script: &Source::new(None, format!("#!/bin/bash\n{}", lines.format(""))),
            options: &[],
            environment: &Environment::new(),
            cluster,
            machine: &self.machine,
            stated_nodes: 0,
        };
        header.submit(&submission).grant
    }

    /// A job that someone else asked for may have a slot for each rank, or for each core.
    fn without_header(&self, target: &Target) -> Vec<Nodes> {
        let nodes = |granted| Nodes { machine: self.machine.clone(), granted };
        if !matches!(target.hosts, Hosts::Pending) {
            return vec![nodes(Vec::new())];
        }
        let topology = &self.machine.topology;
        let with = |slots| {
            let node = |at| GrantedNode { host: Host::stand_in(at), slots, cpus: topology.cpus() };
            nodes((0..target.plan.node_count() as usize).map(node).collect())
        };
        let cores = topology.threads_by_core().len() as u32;
        [target.fullest(), cores.max(target.fullest())].into_iter().dedup().map(with).collect()
    }
}

impl Trial {
    /// The site has no limits, since a sample is not to be refused for its size.
    fn new(conditions: &Conditions) -> Self {
        let (mut site, policy) = (Site::default(), &conditions.policy);
        site.partitions.insert(policy.name.clone(), policy.as_unknown(&policy.name));
        Self { conditions: conditions.clone(), site, grant: OnceCell::new() }
    }
}

/// Any finding of the model's is a doubt or a fault, and so rules the line out.
fn gives(launched: &Launched, target: &Target, line: &LaunchLine) -> bool {
    let gpus = |plan: &Plan| plan.seats().map(|seat| seat.binding.gpus.clone()).collect_vec();
    launched.findings.is_empty()
        && Likeness::of(target.plan, launched) == Some(Likeness::SameCpus)
        && target.hosts.names().is_none_or(|hosts| hosts == launched.hosts)
        && (!line.binds_gpus || launched.plan.as_ref().map(gpus) == Some(gpus(target.plan)))
}
