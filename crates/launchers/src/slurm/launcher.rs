//! srun among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;

use super::options::Opt;
use super::srun_call::Context;
use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::needs::Needs;
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::{Asked, Surroundings};

pub const LAUNCHER: &dyn Launcher = &Srun;

pub const NAME: Choice = Choice { name: "srun", aliases: &[], help: Some("Slurm's srun") };

pub struct Srun;

impl Launcher for Srun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == "srun").then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        Some(NAME)
    }

    fn release(&self, surroundings: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Slurm(surroundings.cluster.version))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        let Surroundings { cluster, nodes, is_command_line, .. } = surroundings;
        match job_of(surroundings) {
            None if !is_command_line || !nodes.granted.is_empty() => {
                super::srun_in_unseen_job(call, &nodes.granted, cluster)
            }
            job => super::srun(call, job, cluster),
        }
    }

    fn simulate_together(&self, calls: &[Call], surroundings: &Surroundings) -> Option<Finding> {
        super::srun_together(calls, job_of(surroundings)?, &surroundings.cluster)
    }

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn granted_cpus(&self, call: &Call, surroundings: &Surroundings) -> Option<CpuSet> {
        let context = Context { job: job_of(surroundings), cluster: &surroundings.cluster };
        let takes_only_what_it_uses = match context.job {
            Some(job) => job.is_heterogeneous(),
            None => !context.settings(call).0.has(Opt::Exclusive),
        };
        let first = surroundings.nodes.granted.first().map(|node| node.cpus.clone());
        takes_only_what_it_uses.then(CpuSet::default).or(first)
    }

    fn asked(&self, call: &Call, surroundings: &Surroundings) -> Asked {
        let context = Context { job: job_of(surroundings), cluster: &surroundings.cluster };
        let own = || Some(context.read(call).ok()??.job.asked());
        surroundings.grant.map(|grant| grant.asked).or_else(own).unwrap_or_default()
    }

    fn editor<'a>(
        &self,
        call: &Call<'a>,
        surroundings: &Surroundings<'a>,
    ) -> Option<LineEditor<'a>> {
        super::editing::editor(call, &surroundings.cluster)
    }

    fn needs(&self, call: &Call, surroundings: &Surroundings) -> Option<Needs> {
        let context = Context { job: job_of(surroundings), cluster: &surroundings.cluster };
        Some(super::needs::of_step(&context.request(call).ok()??.0))
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        super::rebinding::rebindings(goal)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["SLURM_PROCID", "SLURM_LOCALID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["SLURM_", "SRUN_"]
    }
}

fn job_of<'a>(surroundings: &Surroundings<'a>) -> Option<&'a super::BatchJob> {
    surroundings.grant?.record.as_deref()?.downcast_ref()
}
