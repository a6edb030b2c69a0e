//! Checks one input after another. What is asked of the site, Slurm and this host is asked once.

use rankplan_check::{Checked, Checker, Input, Preflight};
use rankplan_model::finding::Finding;
use rankplan_model::job::JobOptions;
use rankplan_planner::{Planner, SlurmAnswer};

use super::args::Args;
use crate::cli::error::Error;
use crate::system::RealSystem;

pub struct Session<'a> {
    args: &'a Args,
    options: JobOptions,
    planner: Planner<'static>,
    has_asked_slurm: bool,
    preflight: Preflight<'static>,
}

/// An input, and what is to be reported of it.
pub struct Outcome {
    pub input: Input,
    pub checked: Checked,
    /// Errors first.
    pub findings: Vec<Finding>,
}

impl<'a> Session<'a> {
    pub fn new(args: &'a Args) -> Result<Self, Error> {
        let options = args.options();
        let mut planner = Planner::new(&RealSystem, &options)?;
        // The input is for a job to come, not for an allocation that happens to be around.
        planner.allocation = None;
        if options.node.topology.is_some() && args.is_for_several() {
            // A fault in it is the call's, and not each script's.
            planner.machine(&options.node)?;
        }
        let preflight = Preflight::new(&RealSystem, args.wants_preflight());
        Ok(Self { args, options, planner, has_asked_slurm: false, preflight })
    }

    /// Does all that the call asks for one input, but for the report.
    pub fn process(&mut self, input: Input) -> Result<Outcome, Error> {
        let mut checked = self.check(&input)?;
        if let Some(line) = self.args.line {
            checked.launches.retain(|launch| launch.line == Some(line));
            if checked.launches.is_empty() {
                return Err(Error::NoLaunchAt(line));
            }
        }
        Ok(Outcome { findings: checked.all_findings(), input, checked })
    }

    pub fn check(&mut self, input: &Input) -> Result<Checked, Error> {
        if input.is_for_other_scheduler_than_slurm() {
            let apart = self.planner.without_slurms_answer();
            return self.check_with(apart.as_ref().unwrap_or(&self.planner), input);
        }
        if !self.has_asked_slurm {
            self.planner.ask_slurm(&self.options)?;
            self.has_asked_slurm = true;
        }
        let checked = self.check_with(&self.planner, input);
        let passes =
            checked.as_ref().is_ok_and(|it| self.args.strictness.passes(&it.all_findings()));
        if !passes && self.planner.ask_slurm_again(&self.options)? {
            return self.check_with(&self.planner, input);
        }
        checked
    }

    fn check_with(&self, planner: &Planner, input: &Input) -> Result<Checked, Error> {
        let environment = sbatch_variables(planner).chain(self.args.env.iter().cloned());
        let environment = &environment.map(|(name, value)| (name, value.as_str().into())).collect();
        let checker = Checker {
            planner,
            options: &self.options,
            mpis: &self.args.mpi,
            slurms: &self.args.slurm,
            environment,
            preflight: &self.preflight,
        };
        Ok(rankplan_check::check(&checker, input)?)
    }
}

/// Where the job is submitted from this very shell, its `SBATCH_` variables outrank the header.
fn sbatch_variables(planner: &Planner) -> impl Iterator<Item = (String, String)> + use<> {
    let is_submitted_here = matches!(planner.slurm_answer, SlurmAnswer::Heard { .. });
    let all = std::env::vars_os().filter(move |_| is_submitted_here);
    let all = all.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| name.starts_with("SBATCH_"))
}
