//! The nodes that the input runs on, and what its script is told about them.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{GrantedNode, Nodes, Submission, registry};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::plan::Machine;
use rankplan_planner::PlanningError;
use rankplan_shell::{Processors, State};

use crate::input::Kind;
use crate::pass::Pass;
use crate::stand_in;

const NODE_LIST: &str = "SLURM_JOB_NODELIST";

impl Pass<'_> {
    /// Sets `grant` and `nodes`. `machine` is the node of the usual partition.
    pub(crate) fn allocate(
        &mut self,
        machine: &Rc<Machine>,
        state: &mut State,
    ) -> Result<Vec<Finding>, PlanningError> {
        let whole = |(host, slots)| GrantedNode { host, slots, cpus: machine.topology.cpus() };
        let of = |hosts: Vec<(Host, u32)>| Nodes {
            machine: machine.clone(),
            granted: hosts.into_iter().map(whole).collect(),
        };
        let (stated, mut findings) = (self.stated_hosts(machine)?, Vec::new());
        self.nodes = match &self.input.kind {
            Kind::Batch { scheduler, options } => {
                let answer = scheduler.submit(&Submission {
                    script: &self.input.source,
                    options,
                    environment: self.checker.environment,
                    cluster: self.cluster,
                    machine,
                    stated_nodes: stated.len() as u32,
                });
                (self.grant, findings) = (answer.grant, answer.findings);
                findings.extend(self.other_scheduler(scheduler.name()));
                match &self.grant {
                    Some(grant) => Some(grant.nodes.clone()),
                    None if scheduler.explains_refusals() => None,
                    None if stated.is_empty() => {
                        let doubt = "the script's allocation could not be worked out, so its launch lines are not checked";
                        findings.push(
                            Code::NotModelled
                                .note(doubt)
                                .advice("give the number of nodes with -N"),
                        );
                        None
                    }
                    None => Some(of(stated)),
                }
            }
            Kind::Rankfile(outline) => {
                let hosts = &outline.hosts;
                let needs = "the hosts +n0 and so on are taken for an allocation's; outside one, Open MPI 4 refuses them, and 5 needs -H";
                let is_relative = hosts.iter().any(|(host, _)| host.is_stand_in());
                findings.extend(is_relative.then(|| Code::Assumed.note(needs)));
                Some(of(hosts.clone()))
            }
            Kind::Shell => {
                if !stated.is_empty() && state.get(NODE_LIST).is_none() {
                    // Not exported: the launchers' models are told the allocation directly.
                    let names = stated.iter().map(|(host, _)| host).unique();
                    state.set(NODE_LIST, names.format(",").to_string().into());
                }
                Some(of(stated))
            }
        };
        let kind =
            self.grant.as_ref().and_then(|grant| self.machines.kind_of(&grant.nodes.machine));
        for (name, value) in kind.iter().flat_map(|kind| &kind.variables) {
            if state.get(name).is_none() {
                state.export(name, value.as_str().into());
            }
        }
        if let Some(grant) = &self.grant {
            for &name in grant.withheld {
                state.variables.entry(name.to_owned()).or_default();
            }
            grant.environment.iter().for_each(|(name, value)| state.export(name, value.clone()));
            grant.files.iter().for_each(|(path, text)| _ = state.write_file(path, text, false));
        }
        if let Some(folder) = self.paths_of_job().and_then(|paths| paths.folder) {
            state.folders.change("cd", &[folder]);
            state.set("PWD", state.folders.working());
        }
        let described = self.nodes.as_ref().filter(|it| it.machine.name != stand_in::NAME);
        state.processors = described.map(|nodes| {
            let online = nodes.machine.topology.pus.len();
            Processors { granted: nodes.granted.first().map_or(online, |it| it.cpus.len()), online }
        });
        Ok(findings)
    }

    /// For a scheduler that the site does not run. Flux also runs inside the jobs of the others.
    pub(crate) fn other_scheduler(&self, scheduler: &str) -> Option<Finding> {
        let site = self.checker.planner.site.as_ref()?;
        let own = registry::SCHEDULERS.iter().map(|it| it.name()).find(|name| site.runs(name))?;
        let nests = registry::ALLOCATORS.iter().any(|it| it.name() == scheduler && it.nests());
        (own != scheduler && !nests).then(|| {
            Code::NotModelled.warning(format!("this is for {scheduler}, and the site runs {own}"))
        })
    }

    /// The allocation that `-N`, `-w`, `--hostfile` or a comment describe: whole nodes, with a slot
    /// for each core.
    fn stated_hosts(&self, machine: &Machine) -> Result<Vec<(Host, u32)>, PlanningError> {
        let node = &self.checker.options.node;
        let cores = machine.topology.threads_by_core().len() as u32;
        let unnamed = (0..).map(|node| (Host::stand_in(node), cores));
        if node.nodes.is_none() && node.nodelist.is_none() && node.hostfile.is_none() {
            return Ok(unnamed.take(self.input.announced_nodes()).collect());
        }
        let job = self.checker.planner.resolve(self.checker.options.clone())?;
        let listed = job
            .groups
            .iter()
            .flat_map(|group| &group.hosts)
            .map(|entry| (entry.host.clone(), entry.slots.unwrap_or(cores)));
        Ok(match node.nodes {
            Some(nodes) => listed.chain(unnamed).take(nodes as usize).collect(),
            None => listed.collect(),
        })
    }
}
