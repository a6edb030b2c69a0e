//! `rankplan run` in a script: the plan that it would make on the job's nodes.

use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{
    Call, Evidence, Launched, Launcher, ModelledRelease, NamedLauncher, Nodes, RankVariables,
    Surroundings, registry,
};
use rankplan_model::choice::Choice;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Allocation, Flags, HostSlots, JobOptions, Options, read_job_file};
use rankplan_model::plan::{Machine, Plan, SavedPlan};
use rankplan_model::source::{Environment, Word};
use rankplan_model::system::MemorySystem;
use rankplan_planner::granted::{GrantedJob, UsableNode};
use rankplan_planner::{PlanningError, Subject, rules};

use crate::applications;
use crate::pass::Pass;
use crate::takeover::Takeover;

/// `run`'s flags that say nothing about the job.
const SWITCHES: [&str; 2] = ["--strict", "--dry-run"];

pub struct OwnRun;

pub fn is_own_run(words: &[Word]) -> bool {
    let starts_nothing = |word: &Word| ["--dry-run", "--help", "-h"].contains(&word.shown());
    matches!(words, [name, verb, ..] if name.base_name() == "rankplan" && *verb == "run")
        && !words.iter().take_while(|word| **word != "--").any(starts_nothing)
}

impl Launcher for OwnRun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        is_own_run(call.words).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("rankplan run"))
    }

    /// It takes a planner, which only [`Pass::own_run`] has.
    fn simulate(&self, _: &Call, _: &Surroundings) -> Launched {
        Launched::default()
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct RunLine {
    pub options: JobOptions,
    saved: Option<Plan>,
    programs: Vec<Vec<Word>>,
}

impl RunLine {
    pub fn read(call: &Call) -> Result<Self, Box<Finding>> {
        let dashes = call.words.iter().position(|word| *word == "--").unwrap_or(call.words.len());
        let (mut flags, mut job_file, mut plan_file) = (Vec::new(), None, None);
        let mut words = call.words[2..dashes].iter();
        while let Some(word) = words.next() {
            let text = word.known()?;
            let (name, attached) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
            let mut value = || attached.or_else(|| Some(words.next()?.shown()));
            match name {
                "--job" => job_file = value(),
                "--plan" => plan_file = value(),
                "--on-mismatch" | "--ignore" => _ = value(),
                _ if SWITCHES.contains(&name) => {}
                _ => flags.push(text),
            }
        }
        let mut options = JobOptions::from_words(flags).map_err(refusal)?;
        if let Some(path) = job_file {
            let file =
                read_job_file(&holding(call, path)?, Path::new(path), &NamedLauncher::choices());
            options = options.or(file.map_err(|_| unreadable("job file"))?);
        }
        let mut saved = None;
        if let Some(path) = plan_file {
            let file = SavedPlan::read(&holding(call, path)?, Path::new(path));
            let file = file.map_err(|_| unreadable("saved plan"))?;
            options = options.or(file.options().map_err(|_| unreadable("saved plan"))?);
            saved = Some(file.plan);
        }
        // The nodes are the job's, whatever the line calls them.
        (options.site, options.node.topology, options.node.partition) = (None, None, None);
        let command = call.words.get(dashes + 1..).unwrap_or_default();
        let parts = command.split(|word| options.program.len() > 1 && *word == ":");
        let programs = parts.filter(|part| !part.is_empty()).map(<[Word]>::to_vec).collect();
        Ok(Self { options, saved, programs })
    }
}

fn refusal(cause: impl std::fmt::Display) -> Finding {
    Code::LauncherRefuses.error(format!("rankplan run refuses this line: {cause}"))
}

fn unreadable(what: &str) -> Finding {
    Code::NotModelled.note(format!("the {what} cannot be read, so this line is not checked"))
}

/// A host with just that file, as the job would find it.
fn holding(call: &Call, path: &str) -> Result<MemorySystem, Box<Finding>> {
    let text = (call.read_file)(path).ok_or_else(|| unreadable("file that it names"))?;
    Ok(MemorySystem::new().with_file(path, text.known()?))
}

impl Pass<'_> {
    pub(crate) fn own_run(&self, call: &Call, nodes: &Nodes) -> Launched {
        let planned = RunLine::read(call).and_then(|mut line| {
            let (system, words) = (self.checker.planner.system, line.programs.concat());
            let mut takeover =
                Takeover::of(system, &line.options, &words, call.environment.clone(), false);
            let subject =
                self.plan_own_run(&mut line, &mut takeover, call, nodes).map_err(|error| {
                    match error {
                        PlanningError::Input(_) | PlanningError::Rankfile(_) => {
                            unreadable("file that it names")
                        }
                        error => refusal(error),
                    }
                })?;
            Ok((line, subject, takeover))
        });
        let (line, subject, takeover) = match planned {
            Ok(planned) => planned,
            Err(finding) => return Launched::stopped(*finding),
        };
        let mut findings = rules::size_findings(&subject);
        let shared_files = findings.iter().find(|it| it.code == Code::SharedFiles).cloned();
        findings.retain(|finding| finding.code == Code::DoesNotFit);
        let (needed, granted) = (subject.plan().map_or(0, Plan::node_count), nodes.granted.len());
        if (1..needed as usize).contains(&granted) {
            let message = format!("the plan needs {needed} nodes, and the job has {granted}");
            let advice = "ask the scheduler for more nodes, or plan fewer or smaller ranks";
            findings.push(Code::DoesNotFit.error(message).advice(advice));
        }
        let stops = |it: &Finding| it.is_error() || it.code == Code::NotModelled;
        let mut of_line = takeover.findings(subject.plan());
        // A launcher that the ranks run is followed, and has findings of its own.
        of_line.retain(|finding| stops(finding) || !takeover.starts_workers());
        let can_start = findings.is_empty() && !of_line.iter().any(stops);
        findings.extend(of_line.into_iter().chain(shared_files));
        let plan = subject.placed.ok().filter(|_| can_start);
        let variables = (0..line.programs.len()).map(|program| {
            let ranks = plan.iter().flat_map(|plan| &plan.layouts).flat_map(|it| &it.ranks);
            let threads = ranks.filter(|it| it.program == program).map(|it| it.threads).min();
            let is_set = !call.environment.contains_key("OMP_NUM_THREADS")
                && !subject.job.own_thread_counts.contains(&program);
            let threads = threads.filter(|_| is_set);
            Environment::from_iter(
                threads.map(|it| ("OMP_NUM_THREADS".into(), it.to_string().into())),
            )
        });
        let (variables, hosts) = (variables.collect(), subject.hosts);
        let in_first_copy = |words: &Vec<Word>| applications::in_first_copy(words, &line.options);
        Launched {
            plan,
            hosts,
            programs: line.programs.iter().map(in_first_copy).collect(),
            variables,
            findings,
            ..Launched::default()
        }
    }

    fn plan_own_run(
        &self,
        line: &mut RunLine,
        takeover: &mut Takeover,
        call: &Call,
        nodes: &Nodes,
    ) -> Result<Subject, PlanningError> {
        let (system, allocation) = (self.checker.planner.system, allocation(call, nodes));
        let mut around = self.machines.options_on(&nodes.machine);
        (around.node.nodes, around.node.nodelist, around.node.hostfile) = (None, None, None);
        let mut options = line.options.clone().or(around);
        if let Some(allocation) = &allocation {
            // A program that splits by hardware is started by its MPI's own launcher.
            let usual = NamedLauncher::of_scheduler(allocation.scheduler)
                .filter(|_| options.work.split.is_none());
            options.launch.launcher = options.launch.launcher.or(usual.map(Into::into));
        }
        let bare = self.checker.planner.inside(allocation.clone(), Default::default());
        takeover.keep_if_needed(&options, &bare, line.saved.as_ref());
        if let [program] = line.programs.as_mut_slice() {
            *program = takeover.command(program);
        }
        let read = |words: &Vec<Word>| {
            applications::read_command(system, self.input, words.clone(), &options)
        };
        let planner =
            &self.checker.planner.inside(allocation, line.programs.iter().map(read).collect());
        takeover.complete(&mut options, planner, line.saved.is_some());
        planner.allocation.iter().for_each(|job| job.lend_gpu_counts(&mut options));
        if let Some(plan) = &line.saved {
            return planner.adopt(options, plan.clone());
        }
        let (is_reserved, job) = (line.options.node.reserve.is_empty(), &planner.resolve(options)?);
        let gpus = registry::job_variables(|it| it.gpu_count)
            .find_map(|name| call.environment.get(name)?.shown().parse().ok());
        let shares = nodes.granted.iter().map(|node| &node.cpus).unique().map(|cpus| {
            let allowed = job.options.node.allowed_cpus.as_ref().map(|it| it.intersection(cpus));
            let mut topology = nodes.machine.topology.restricted(allowed.as_ref().unwrap_or(cpus));
            // Slurm grants the lowest free GPUs.
            let others = nodes
                .machine
                .topology
                .gpus_in_pci_order()
                .into_iter()
                .skip(gpus.unwrap_or(usize::MAX));
            others.for_each(|other| topology.gpus.retain(|gpu| gpu.pci != other.pci));
            (cpus, Rc::new(Machine { name: nodes.machine.name.clone(), topology }))
        });
        let shares = shares.collect_vec();
        let machine_of = |host: Option<&HostSlots>| {
            let node =
                nodes.granted.iter().find(|node| Some(&node.host) == host.map(|it| &it.host));
            let share = shares.iter().find(|(cpus, _)| Some(*cpus) == node.map(|it| &it.cpus));
            share.map_or(&nodes.machine, |(_, machine)| machine).clone()
        };
        let usable = |_| {
            let of_group = job.groups.iter().enumerate().flat_map(|(index, group)| {
                let wanted = group.options.nodes.map_or(usize::MAX, |nodes| nodes as usize);
                let hosts = group.hosts.iter().take(wanted).map(Some).pad_using(1, |_| None);
                hosts.map(move |host| (index, host))
            });
            let node = |(group, host): (_, Option<&HostSlots>)| UsableNode {
                group,
                host: host.cloned(),
                machine: machine_of(host),
                is_reserved,
            };
            of_group.map(node).collect()
        };
        let first = machine_of(job.groups[0].hosts.first());
        let first_cores = first.topology.threads_by_core().len();
        Ok(GrantedJob { planner, job, nodes: &usable, is_counted: false, first_cores }
            .plan()?
            .subject)
    }
}

/// What `run` would learn from the job's variables.
fn allocation(call: &Call, nodes: &Nodes) -> Option<Allocation> {
    let known =
        call.environment.iter().filter_map(|(name, value)| Some((name, value.known().ok()?)));
    let system =
        known.fold(MemorySystem::new(), |system, (name, value)| system.with_variable(name, value));
    let told = registry::current_allocation(&system).ok().flatten();
    let hosts = nodes
        .granted
        .iter()
        .map(|node| HostSlots { host: node.host.clone(), slots: Some(node.slots) });
    let hosts = hosts.collect_vec();
    (!hosts.is_empty()).then(|| Allocation { hosts, ..told.unwrap_or_default() })
}
