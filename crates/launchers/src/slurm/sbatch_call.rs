//! One call of sbatch: its script, options and variables, read into an allocation.

use std::rc::Rc;

use rankplan_model::finding::{Code, Safety};
use rankplan_model::hostlist::Host;
use rankplan_model::source::{Environment, Place, Source, Word};

use super::directive_edits::ask_for;
use super::error::{Obstacle, OptionError};
use super::heterogeneous::{CARRIED_OVER, MAX_COMPONENTS};
use super::job_resources::JobResources;
use super::misfit::Misfit;
use super::options::{Opt, Tool};
use super::reader::Reader;
use super::release::Release;
use super::request::Request;
use super::settings::{Origin, Setting, Settings};
use super::values::{NodeCount, OverNodes};
use super::{directives, foreign};
use crate::OtherPolicy;
use crate::surroundings::Cluster;
use crate::wanted::Wanted;

/// A header without these says nothing of how many nodes the job has.
const SIZES: [Opt; 5] = [Opt::Nodes, Opt::Ntasks, Opt::Nodelist, Opt::Nodefile, Opt::Gpus];

#[derive(Clone, Copy)]
pub struct SbatchCall<'a> {
    pub script: &'a Rc<Source>,
    pub options: &'a [Word],
    pub environment: &'a Environment,
    pub cluster: &'a Cluster<'a>,
    /// The lines of the script to leave out, since their faults were reported already.
    pub skipped: &'a [usize],
}

impl SbatchCall<'_> {
    pub fn release(&self) -> Release {
        Release::of(self.cluster.version)
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(Tool::Sbatch, self.cluster, self.environment)
    }

    /// The settings of each component: one, unless the job is heterogeneous. The command line
    /// beats variables, which beat the script.
    pub fn components(&self) -> Result<Vec<Settings>, Obstacle> {
        let (reader, release) = (self.reader(), self.release());
        let mut components = directives::read(self.script, reader, self.skipped)?;
        // The first component gets the first part of the command line, and so on.
        let (mut parts, mut start) = (Vec::new(), 0);
        for words in self.options.split(|word| *word == ":") {
            let mut parsed = reader.parse(words);
            for argument in &mut parsed.arguments {
                argument.words = start + argument.words.start..start + argument.words.end;
            }
            start += words.len() + 1;
            parts.push(parsed);
        }
        components.resize(components.len().max(parts.len()), Settings::default());
        if components.len() > MAX_COMPONENTS {
            return Err(Obstacle::not_modelled(format!(
                "a job of more than {MAX_COMPONENTS} components"
            )));
        }
        let ignores_pbs =
            parts[0].arguments.iter().any(|argument| argument.option == Opt::IgnorePbs)
                || self.environment.contains_key("SBATCH_IGNORE_PBS");
        let (mut parts, mut carried) = (parts.into_iter(), Vec::<Setting>::new());
        for settings in &mut components {
            if !ignores_pbs && !settings.has(Opt::IgnorePbs) {
                foreign::add(self.script, release, settings)?;
            }
            settings.add_variables(Tool::Sbatch, release, self.environment);
            if let Some(parsed) = parts.next() {
                settings.add_parsed(&parsed, Origin::Words);
                parsed.obstacle.map_or(Ok(()), |it| Err(reader.first_fault(settings, it)))?;
            }
            let has_memory = settings.has(Opt::MemPerCpu) || settings.has(Opt::MemPerGpu);
            carried.retain(|it| !(settings.has(it.option) || it.option == Opt::Mem && has_memory));
            carried.drain(..).for_each(|setting| settings.add(setting));
            carried.extend(CARRIED_OVER.iter().filter_map(|&option| settings.get(option)).cloned());
        }
        Ok(components)
    }

    /// The first component, and any others. Each has nodes of its own.
    pub fn allocate(&self) -> Result<(JobResources, Vec<JobResources>), Obstacle> {
        let (mut jobs, mut taken) = (Vec::new(), Vec::new());
        for settings in self.components()? {
            let job = self.allocate_component(&settings, &taken)?;
            taken.extend_from_slice(&job.hosts);
            jobs.push(job);
        }
        Ok((jobs.remove(0), jobs))
    }

    fn allocate_component(
        &self,
        settings: &Settings,
        taken: &[Host],
    ) -> Result<JobResources, Obstacle> {
        // A number of nodes that is yet to be filled in leaves each node's ranks as they are.
        let (mut known, open_size) = (settings.clone(), settings.unchecked(Opt::Nodes));
        if open_size.is_some() {
            known.remove(Opt::Nodes);
        }
        let names_size =
            SIZES.iter().any(|&option| settings.has(option)) || !self.options.is_empty();
        let is_sized_outside = !names_size && self.cluster.otherwise.contains(&OtherPolicy::Size);
        if is_sized_outside {
            let (value, place) = (Some("1".into()), Place::default());
            known.add(Setting { option: Opt::Ntasks, value, origin: Origin::Directive, place });
        }
        let is_size_open = open_size.is_some() || is_sized_outside;
        let mut request = Request { is_size_open, ..self.reader().request(&known)? };
        request.name_hosts(self.environment, &|_| None)?;
        request.excluded.extend(taken.iter().filter(|host| !request.hosts.contains(host)).cloned());
        let asked = request.nodes;
        count_tasks(&mut request).map_err(|obstacle| settings.blame(obstacle))?;
        let mut allocation = JobResources::grant(&request, self.cluster)?;
        if let Some(asked) = asked.filter(|asked| asked.least > allocation.hosts.len()) {
            let (asked, granted) = (asked.least, allocation.hosts.len());
            let message =
                format!("the job has fewer tasks than its {asked} nodes, and gets only {granted}");
            let ask_for = |wanted| ask_for(self.script, self.options, &wanted).unwrap_or_default();
            let more = ask_for(Wanted { tasks: Some(asked as u32), ..Wanted::default() });
            let fewer = ask_for(Wanted { nodes: Some(granted as u32), ..Wanted::default() });
            allocation.findings.push(
                Code::SilentlyChanged
                    .warning(message)
                    .at(settings.place(Opt::Nodes))
                    .fix(Safety::Unsafe, "ask for a task on each node", more)
                    .fix(Safety::Unsafe, format!("ask for --nodes={granted}"), fewer),
            );
        }
        allocation.findings.extend(settings.doubts_about_plugins().chain(open_size));
        Ok(allocation)
    }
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
