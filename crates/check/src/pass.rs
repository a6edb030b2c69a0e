//! One pass over the input, on one release of Slurm and of the MPI.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::slurm::{self, BatchJob};
use rankplan_launchers::{Cluster, GrantedNode, Nodes};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::plan::Machine;
use rankplan_planner::PlanningError;
use rankplan_shell::{GaveUp, ScriptError, State, Text};

use super::input::{Input, Kind};
use super::redact::Redactor;
use super::{Releases, Review, Reviewer, concurrent, dispatch, idle_nodes};

const NODE_LIST: &str = "SLURM_JOB_NODELIST";

/// The surroundings of the input's launch lines.
pub struct Pass<'a> {
    pub reviewer: &'a Reviewer<'a>,
    pub input: &'a Input,
    pub releases: Releases,
    pub cluster: Cluster<'a>,
    pub batch: Option<BatchJob>,
    /// Nothing if the script is a batch job whose allocation is not known.
    pub nodes: Option<Nodes>,
    /// The partition that Slurm's model last asked about.
    pub partition: &'a RefCell<Option<String>>,
}

pub fn run(
    reviewer: &Reviewer,
    input: &Input,
    releases: Releases,
) -> Result<Review, PlanningError> {
    // A script may name the one partition of a site that has no default.
    let first = reviewer.planner.site.as_ref().and_then(|site| site.partitions.keys().next());
    let usual = reviewer
        .machine(None)
        .or_else(|error| reviewer.machine(first.map(String::as_str)).or(Err(error)))?;
    let (failure, partition) = (RefCell::new(None), RefCell::new(None));
    let machine = |name: Option<&str>| {
        partition.replace(name.map(str::to_owned));
        reviewer.machine(name).unwrap_or_else(|error| {
            failure.replace(Some(error));
            usual.clone()
        })
    };
    let cluster = Cluster {
        version: releases.slurm,
        site: reviewer.planner.site.as_ref(),
        machine: &machine,
    };
    let mut pass = Pass {
        reviewer,
        input,
        releases,
        cluster,
        batch: None,
        nodes: None,
        partition: &partition,
    };

    let mut review = Review::default();
    let arguments = input
        .arguments
        .as_ref()
        .map(|words| words.iter().map(|word| Text::from(word.as_str())).collect());
    let mut state = State { arguments, ..State::default() }.with_environment(reviewer.environment);
    pass.allocate(&usual, &mut state, &mut review.findings)?;
    state.processors = pass.nodes.as_ref().map(|nodes| {
        nodes.granted.first().map_or(usual.topology.pus.len(), |node| node.cpus.len())
    });
    pass.follow(state, &mut review)?;
    failure.take().map_or(Ok(review), Err)
}

impl Pass<'_> {
    fn allocate(
        &mut self,
        machine: &Rc<Machine>,
        state: &mut State,
        findings: &mut Vec<Finding>,
    ) -> Result<(), PlanningError> {
        let whole = |(host, slots)| GrantedNode { host, slots, cpus: machine.topology.cpus() };
        let of = |hosts: Vec<(Host, u32)>| Nodes {
            machine: machine.clone(),
            granted: hosts.into_iter().map(whole).collect(),
        };
        let stated = self.stated_hosts(machine)?;
        self.nodes = match &self.input.kind {
            Kind::Sbatch(options) => {
                let submission = slurm::submit(
                    &self.input.text,
                    options,
                    self.reviewer.environment,
                    &self.cluster,
                );
                findings.extend(submission.findings);
                self.batch = submission.job;
                if let Some(job) = &self.batch {
                    *state = slurm_variables_unset(std::mem::take(state))
                        .with_environment(&job.environment);
                }
                self.batch.as_ref().map(|job| job.nodes.clone())
            }
            Kind::Rankfile { hosts, .. } => {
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
            Kind::Pbs | Kind::OtherBatch => {
                let script = &rankplan_model::source::Source::new(None, self.input.text.clone());
                let submission = rankplan_launchers::Submission {
                    script,
                    options: &[],
                    environment: &Default::default(),
                    cluster: self.cluster,
                    machine,
                };
                let grant = rankplan_launchers::registry::scheduler_of(script)
                    .and_then(|it| it.submit(&submission).grant);
                let asked = grant.map(|grant| {
                    grant.files.iter().for_each(|(path, text)| {
                        _ = state.write_file(path, &text.shown().into(), false)
                    });
                    grant
                        .environment
                        .iter()
                        .for_each(|(name, value)| state.export(name, value.shown().into()));
                    grant.nodes
                });
                let nodes = asked.or_else(|| (!stated.is_empty()).then(|| of(stated)));
                let unknown = Code::NotModelled.note("the script's allocation could not be worked out, so its launch lines are not checked");
                findings.extend(
                    nodes.is_none().then(|| unknown.advice("give the number of nodes with -N")),
                );
                nodes
            }
        };
        if matches!(self.input.kind, Kind::Shell | Kind::Pbs | Kind::OtherBatch)
            && let Some(line) = self
                .input
                .text
                .lines()
                .zip(self.input.text.split('\n'))
                .position(|(line, raw)| line != raw)
        {
            findings.push(
                Code::ScriptError
                    .error("the script has CRLF line ends")
                    .at_line(line + 1)
                    .advice("save it with LF line ends, or run dos2unix on it"),
            );
        }
        let is_late = |text: &str| {
            !text.starts_with("#!")
                && text.trim_start_matches(['\u{feff}', ' ', '\n']).starts_with("#!")
        };
        if self.input.kind == Kind::Shell && is_late(&self.input.text) {
            let message = "`#!` is not the script's first two bytes, so it has no effect, and sbatch would refuse the script";
            findings.push(
                Code::ScriptError
                    .warning(message)
                    .at_line(1)
                    .advice("remove the byte-order mark or blank space before it"),
            );
        }
        Ok(())
    }

    /// The allocation that `-N`, `-w`, `--hostfile` or a comment describe: whole nodes, with a slot
    /// for each core.
    fn stated_hosts(&self, machine: &Machine) -> Result<Vec<(Host, u32)>, PlanningError> {
        let node = &self.reviewer.options.node;
        let cores = machine.topology.threads_by_core().len() as u32;
        let unnamed = (0..).map(|node| (Host::stand_in(node), cores));
        if node.nodes.is_none() && node.nodelist.is_none() && node.hostfile.is_none() {
            return Ok(unnamed.take(self.input.announced_nodes()).collect());
        }
        let job = self.reviewer.planner.resolve(self.reviewer.options.clone())?;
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

    fn redactor(&self, nodes: &Nodes) -> Redactor {
        let hosts = nodes.granted.iter().map(|node| &node.host).join(" ");
        // What Slurm tells the job comes from its header and the site.
        let told = self.batch.iter().flat_map(|job| &job.environment);
        let told = told.filter(|(name, _)| !self.reviewer.environment.contains_key(*name));
        let told = told.map(|(_, value)| value).join(" ");
        Redactor::new(&format!("{} {told}", self.input.script()), &hosts)
    }

    fn follow(&self, state: State, review: &mut Review) -> Result<(), PlanningError> {
        let program = match rankplan_shell::parse(&self.input.script()) {
            Ok(program) => program,
            Err(ScriptError::Limit(past)) => {
                review.findings.push(not_followed(past));
                return Ok(());
            }
            Err(ScriptError::Syntax { line, cause }) => {
                // The script may be for another shell, whose syntax is not ours to judge.
                let is_bash = self.input.text.lines().next().is_none_or(|line| {
                    !line.starts_with("#!") || line.contains("bash") || line.ends_with("/sh")
                });
                let finding = if is_bash {
                    Code::ScriptError.warning(cause)
                } else {
                    Code::NotModelled.note("the script is not for bash or sh")
                };
                review.findings.push(Finding { line, ..finding });
                review.findings.extend(is_bash.then(|| {
                    Code::NotModelled
                        .note("the script could not be parsed, so its launch lines are not checked")
                }));
                return Ok(());
            }
        };
        let trace = rankplan_shell::follow(
            &program,
            state,
            &|path| self.input.read_beside(self.reviewer.planner.system, path),
            &dispatch::is_of_interest,
        );
        review.findings.extend(trace.gave_up.map(not_followed));
        let is_batch_without_launch = matches!(self.input.kind, Kind::Sbatch(_));
        if trace.invocations.is_empty() && trace.gave_up.is_none() && !is_batch_without_launch {
            review.findings.push(
                Code::NotModelled
                    .note("no launch line was found: no mpirun, mpiexec, srun or flux run"),
            );
        }
        if let Some(nodes) = &self.nodes {
            if trace.invocations.is_empty() && trace.gave_up.is_none() && is_batch_without_launch {
                review.findings.extend(idle_nodes::without_launch(nodes.granted.len()));
            }
            let redactor = self.redactor(nodes);
            for together in trace.invocations.chunk_by(|a, b| a.turn == b.turn) {
                for invocation in together {
                    review.launches.push(self.launch(
                        invocation,
                        together.len() == 1,
                        &redactor,
                    )?);
                }
                review.findings.extend(self.steps_together(together, &redactor));
            }
            concurrent::check(&mut review.launches);
            idle_nodes::check(&mut review.launches, nodes.granted.len());
        }
        Ok(())
    }
}

fn not_followed(past: GaveUp) -> Finding {
    Code::NotModelled.note(past.to_string()).at_line(past.line)
}

/// Slurm sets these only when the job asks, so in a batch script they do not come from outside.
fn slurm_variables_unset(mut state: State) -> State {
    let optional = ["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK"];
    for name in optional {
        state.variables.entry(name.to_owned()).or_default();
    }
    state
}
