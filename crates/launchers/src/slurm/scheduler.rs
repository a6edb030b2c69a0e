//! Slurm among the schedulers.

use std::path::Path;
use std::rc::Rc;

use rankplan_model::source::{Edit, Source, Word};

use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::surroundings::{Grant, Guess};
use crate::wanted::Wanted;

pub const SCHEDULER: &dyn Scheduler = &Slurm;

/// Slurm sets these only when the job asks.
const OPTIONAL_VARIABLES: &[&str] =
    &["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK"];

pub const NAME: &str = "Slurm";

pub struct Slurm;

impl Scheduler for Slurm {
    fn name(&self) -> &'static str {
        NAME
    }

    fn submit_command(&self) -> Option<&'static str> {
        Some("sbatch")
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        let extension = script.name.as_deref().and_then(|name| Path::new(name).extension());
        let has_lower_case =
            || script.text().lines().any(|line| line.trim().starts_with("#sbatch"));
        if extension.is_some_and(|extension| extension == "sbatch" || extension == "slurm") {
            return Some(Evidence::Name);
        }
        (has_directive(script, "SBATCH") || has_lower_case()).then_some(Evidence::Options)
    }

    fn submitted_script(&self, words: &[Word]) -> Option<usize> {
        let (_, arguments) = words
            .split_first()
            .filter(|(name, _)| Some(name.base_name()) == self.submit_command())?;
        Some(1 + super::sbatch_option_count(arguments))
    }

    fn inline_script(&self, words: &[Word]) -> Option<String> {
        Some(format!("#!/bin/sh\n{}\n", super::wrapped_command(words.get(1..)?)?))
    }

    fn explains_refusals(&self) -> bool {
        true
    }

    fn ask_for(&self, script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>> {
        super::directive_edits::ask_for(script, options, wanted)
    }

    fn submit(
        &self,
        Submission { script, options, environment, cluster, .. }: &Submission,
    ) -> Answer {
        let submitted = super::submit(script, options, environment, cluster);
        let grant = submitted.job.map(|job| Grant {
            nodes: job.nodes.clone(),
            asked: job.first().asked(),
            environment: job.environment.clone(),
            withheld: OPTIONAL_VARIABLES,
            files: Vec::new(),
            array_index: job.first().array_index(),
            guess: job.first().request.is_size_open.then(|| Guess::of_size(&job.nodes)),
            record: Some(Rc::new(job)),
        });
        Answer { grant, findings: submitted.findings }
    }
}
