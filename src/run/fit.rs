//! Fits a job to the nodes that it is about to run on.

use std::convert::Infallible;
use std::rc::Rc;

use rankplan_launchers::{ChosenLauncher, NamedLauncher};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Job, JobOptions};
use rankplan_model::once::OncePer;
use rankplan_model::plan::{Machine, Misfit};
use rankplan_planner::Subject;
use rankplan_planner::predict::messages::Carrier;
use rankplan_planner::rules::{self};
use rankplan_planner::{Planner, PlanningError};

use super::grants::{GrantFinder, Grants};
use super::replan::{Replanned, Replanner};
use super::running_job::RunningJob;
use super::settle::{Origin, Settled, Settler};
use super::shares;
use crate::system;

/// By whether the job needs GPUs, and whether this host is one of its nodes.
pub type SeenGrants = OncePer<(bool, bool), Rc<Grants>>;

pub struct Fit<'a> {
    pub planner: &'a Planner<'a>,
    pub options: &'a JobOptions,
    pub chosen: Option<&'a ChosenLauncher>,
    pub seen: &'a SeenGrants,
    pub is_saved: bool,
    pub is_dry: bool,
    pub starts_runtime: bool,
}

pub struct Fitted {
    pub subject: Subject,
    /// Nothing if the job has no plan.
    pub settled: Option<Settled>,
    pub findings: Vec<Finding>,
}

impl Fit<'_> {
    /// `whole` is the job on the machines that it names.
    pub fn apply(&self, whole: Result<Subject, PlanningError>) -> Result<Fitted, PlanningError> {
        let (job, named) = match &whole {
            Ok(subject) => (subject.job.clone(), subject.machines.clone()),
            Err(_) => {
                self.planner.unplaced(self.options.clone()).map(|it| (it.job, it.machines))?
            }
        };
        let running = RunningJob::of(self.planner.allocation.as_ref());
        let finder = GrantFinder {
            job: running.as_ref(),
            chosen: self.chosen,
            needs_gpus: job.needs_gpus(),
            is_dry: self.is_dry,
        };
        let runs_here = self.runs_here(&job, whole.as_ref().ok());
        let look = || Ok::<_, Infallible>(Rc::new(finder.grants(runs_here)));
        let Ok(grants) = self.seen.get(&(finder.needs_gpus, runs_here), look);
        if let Some(refusal) = finder.unseen_gpus(&grants) {
            return Ok(Fitted { subject: whole?, settled: None, findings: vec![refusal] });
        }

        let origin = self.origin(&job);
        let replanner =
            Replanner { planner: self.planner, job: &job, named: &named, grants: &grants };
        // Options that make no sense on the granted part leave the plan as it is, to be refused.
        let replanned =
            (origin == Origin::Replanned && !grants.is_empty()).then(|| replanner.plan());
        let (Replanned { mut subject, named }, origin) = match (replanned, whole) {
            (Some(Ok(replanned)), _) => (replanned, origin),
            (Some(Err(error)), Err(_)) => return Err(error),
            (_, whole) => {
                let subject = self.over_the_cgroup(whole?, &grants);
                (Replanned { subject, named }, if self.is_saved { origin } else { Origin::Chosen })
            }
        };
        subject.runs_here = !grants.is_empty();
        if self.starts_runtime {
            subject.carrier = Carrier::Runtime;
        }

        let mut findings = Vec::from_iter(grants.unread());
        findings.extend(running.and_then(|running| self.unasked(&running, &subject, &grants)));
        findings.extend(shares::note(&subject, &named, &grants));
        let settled = subject.plan().map(|plan| {
            let is_excused = self.is_dry && !self.is_saved;
            let settler = Settler {
                subject: &subject,
                plan,
                named: &named,
                grants: &grants,
                origin,
                is_excused,
            };
            let (settled, refusals) = settler.settle();
            findings.extend(refusals);
            settled
        });
        findings.extend(self.findings(&mut subject, &named));
        Ok(Fitted { subject, settled, findings })
    }

    fn origin(&self, job: &Job) -> Origin {
        let chooses = job.options.rankfile.is_some()
            || job.groups.iter().any(|it| it.shape.rank_cpus.is_some());
        match (self.is_saved, chooses) {
            (true, _) => Origin::Saved,
            (_, true) => Origin::Chosen,
            _ => Origin::Replanned,
        }
    }

    fn runs_here(&self, job: &Job, whole: Option<&Subject>) -> bool {
        let launcher = NamedLauncher::of(&job.options.launch).unwrap_or_default().writer(job.mpi);
        let mut hosts = job.hosts().chain(whole.iter().flat_map(|it| &it.hosts)).peekable();
        match hosts.peek() {
            Some(_) => hosts.any(system::is_this_host),
            None => {
                let is_on_one_node = |subject: &Subject| match &subject.placed {
                    Ok(plan) => plan.node_count() == 1,
                    Err(misfit) => matches!(misfit, Misfit::Copies { nodes: 1, .. }),
                };
                whole.is_some_and(is_on_one_node)
                    && !launcher.allocates_nodes(self.planner.allocation.as_ref())
            }
        }
    }

    /// A rankfile's slots count over the cgroup, whatever this process's own affinity is.
    fn over_the_cgroup(&self, whole: Subject, grants: &Grants) -> Subject {
        let grant = grants.of(whole.hosts.first()).filter(|_| whole.job.options.rankfile.is_some());
        let Some((grant, [named])) =
            grant.filter(|_| !self.is_saved).zip(Some(whole.machines.as_slice()))
        else {
            return whole;
        };
        let node = grant.node(&named.topology);
        let topology = if grant.supersedes(named) {
            node.clone()
        } else {
            named.topology.restricted(&node.cpus())
        };
        let machine = Rc::new(Machine { name: named.name.clone(), topology });
        let is_usable =
            grant.differences(named, false).is_empty() && !machine.topology.pus.is_empty();
        let again = is_usable.then(|| self.planner.plan_on(whole.job.clone(), vec![machine]).ok());
        again.flatten().unwrap_or(whole)
    }

    /// Nodes that could not be asked are used only if the scheduler's counts say that they are whole.
    fn unasked(&self, job: &RunningJob, subject: &Subject, grants: &Grants) -> Option<Finding> {
        let (cause, plan) = (grants.unasked.as_ref()?.to_string(), subject.plan()?);
        let nodes = plan.each_node().zip(&subject.hosts);
        let mut unseen = nodes.filter(|(_, host)| grants.of(Some(host)).is_none()).peekable();
        unseen.peek()?;
        let shared = unseen.find(|(run, host)| {
            let layout = &plan.layouts[run.layout];
            let node = plan.topology_of(layout);
            let offered = node.restricted(&node.cpus().without(&layout.reserved));
            let (cores, threads) = (offered.threads_by_core().len(), offered.pus.len());
            let counts_threads = job.allocation.may_count_threads
                && job.node(host.short()).is_none_or(|it| it.cpus >= node.pus.len());
            let whole = if counts_threads { threads } else { cores };
            job.cpu_count(host.short()).is_some_and(|count| count < whole)
        });
        Some(match shared.filter(|_| !self.is_dry) {
            Some((_, host)) => Code::WrongNode
                .error(format!(
                    "the job has only part of {host}, which could not be asked which part"
                ))
                .detail(cause)
                .advice("rankplan must be at the same path on every node"),
            None => Code::Assumed
                .note("the other nodes were not asked, and are taken to be whole")
                .detail(cause),
        })
    }

    /// Fixes are tried on the named machines, so they hold only if flags can describe the grant.
    fn findings(&self, subject: &mut Subject, named: &[Rc<Machine>]) -> Vec<Finding> {
        let pairs = || subject.machines.iter().zip(named).map(|(a, b)| (&a.topology, &b.topology));
        let has_all_gpus = pairs().all(|(granted, whole)| granted.gpus.len() >= whole.gpus.len());
        let has_all_cpus = pairs().all(|(granted, whole)| granted.cpus() == whole.cpus());
        match subject.machines.as_slice() {
            _ if has_all_gpus && has_all_cpus => {}
            [only] if has_all_gpus && subject.job.options.node_group.is_empty() => {
                subject.job.options.node.allowed_cpus = Some(only.topology.cpus());
            }
            _ => return rules::findings_without_fixes(subject),
        }
        self.planner.findings(subject)
    }
}
