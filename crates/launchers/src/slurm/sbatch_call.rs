//! One call of sbatch: its script, options and variables, read into an allocation.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::Code;
use rankplan_model::source::{Environment, Source, Word};

use super::error::{Obstacle, OptionError};
use super::job_resources::JobResources;
use super::misfit::Misfit;
use super::options::{Opt, Tool};
use super::reader::Reader;
use super::release::Release;
use super::request::Request;
use super::settings::{Origin, Settings};
use super::values::{NodeCount, OverNodes};
use super::{arguments, directives, foreign};
use crate::surroundings::Cluster;

/// Slurm's own limit on the components of a heterogeneous job.
const MAX_COMPONENTS: usize = 128;

#[derive(Clone, Copy)]
pub struct SbatchCall<'a> {
    pub script: &'a Rc<Source>,
    pub options: &'a [Word],
    pub environment: &'a Environment,
    pub cluster: &'a Cluster<'a>,
}

impl SbatchCall<'_> {
    pub fn release(&self) -> Release {
        Release::of(self.cluster.version)
    }

    fn reader(&self) -> Reader<'_> {
        Reader { tool: Tool::Sbatch, release: self.release(), environment: self.environment }
    }

    /// The settings of each component: one, unless the job is heterogeneous. The command line
    /// beats variables, which beat the script.
    pub fn components(&self) -> Result<Vec<Settings>, Obstacle> {
        let (reader, release) = (self.reader(), self.release());
        let mut components = directives::read(self.script, reader)?;
        if components.len() > MAX_COMPONENTS {
            return Err(heterogeneous());
        }
        let parsed = arguments::parse(Tool::Sbatch, release, self.options);
        let ignores_pbs = parsed.arguments.iter().any(|argument| argument.option == Opt::IgnorePbs)
            || self.environment.contains_key("SBATCH_IGNORE_PBS");
        for settings in &mut components {
            if !ignores_pbs && !settings.has(Opt::IgnorePbs) {
                foreign::add(self.script, release, settings)?;
            }
            settings.add_variables(Tool::Sbatch, release, self.environment);
        }
        components[0].add_arguments(parsed.arguments, Origin::Words);
        let next_component = self.options.get(parsed.end).map(|word| heterogeneous().at(word));
        match parsed.obstacle.or(next_component) {
            Some(obstacle) => Err(reader.first_fault(&components[0], obstacle)),
            None => Ok(components),
        }
    }

    pub fn allocate(&self) -> Result<JobResources, Obstacle> {
        let components = self.components()?;
        let allocations: Vec<_> =
            components.iter().map(|own| self.allocate_component(own)).try_collect()?;
        allocations.into_iter().exactly_one().map_err(|_| heterogeneous())
    }

    fn allocate_component(&self, settings: &Settings) -> Result<JobResources, Obstacle> {
        let mut request = self.reader().request(settings)?;
        request.name_hosts(self.environment, &|_| None)?;
        let asked = request.nodes;
        count_tasks(&mut request).map_err(|obstacle| settings.blame(obstacle))?;
        let mut allocation = JobResources::grant(&request, self.cluster)?;
        if let Some(asked) = asked.filter(|asked| asked.least > allocation.hosts.len()) {
            let (asked, granted) = (asked.least, allocation.hosts.len());
            let message =
                format!("the job has fewer tasks than its {asked} nodes, and gets only {granted}");
            allocation
                .findings
                .push(Code::SilentlyChanged.warning(message).at(settings.place(Opt::Nodes)));
        }
        Ok(allocation)
    }
}

fn heterogeneous() -> Obstacle {
    Obstacle::not_modelled("a heterogeneous job, beyond whether each component fits,")
}

/// Settles the counts of tasks and nodes as sbatch does before it submits.
fn count_tasks(request: &mut Request) -> Result<(), Obstacle> {
    if let Some(NodeCount { least: named, most: Some(most) }) = request.nodes
        && named > most
    {
        return Err(Misfit::NamedNodes { named, most }.into());
    }
    let nodes = request.nodes.map_or(1, |nodes| nodes.least);
    let is_fixed = !request.nodes.is_some_and(NodeCount::is_range);
    let stated = request.tasks;
    if is_fixed {
        request.tasks = stated.or(request.tasks_per_node.map(|each| each * nodes));
    }
    let counted = if request.release.planes_need_ntasks { stated } else { request.tasks };
    if let OverNodes::Plane(size) = request.distribution.nodes
        && (nodes - 1) * size >= counted.unwrap_or(1)
    {
        let enough = "an --ntasks that lets its planes reach every node";
        return Err(OptionError::Needs(Opt::Distribution, enough).into());
    }
    // Any part of a node's shape, even the one thread of a hint, stands for a task count.
    if is_fixed && (request.nodes.is_some() || request.settings.has(Opt::ExtraNodeInfo)) {
        let shape = [request.sockets_per_node, request.cores_per_socket, request.threads_per_core];
        let per_node = shape.into_iter().flatten().reduce(usize::saturating_mul);
        request.tasks = request
            .tasks
            .or(per_node.map(|each| each.saturating_mul(nodes).min(i32::MAX as usize)));
    }
    request.limit_nodes_to_tasks();
    Ok(())
}
