//! Checks one input after another. What is asked of the site, Slurm and this host is asked once.

use std::rc::Rc;

use rankplan_check::{Applied, Checked, Checker, Input, Preflight, add_traffic, check, fix};
use rankplan_model::finding::Finding;
use rankplan_model::job::JobOptions;
use rankplan_model::traffic::Traffic;
use rankplan_planner::{Planner, PlanningError, SlurmAnswer};

use super::args::{Args, Format};
use super::fixing::{Delivery, tell_what_a_patch_leaves};
use crate::cli::error::Error;
use crate::system::RealSystem;

pub struct Session<'a> {
    args: &'a Args,
    options: JobOptions,
    planner: Planner<'static>,
    has_asked_slurm: bool,
    traffic: Option<Rc<Traffic>>,
    preflight: Preflight<'static>,
}

/// An input, and what is to be reported of it.
pub struct Outcome {
    pub input: Input,
    pub checked: Checked,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// What `--fix` has done. The rest is of the script after that.
    pub fixed: Vec<Applied>,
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
        let traffic = planner.loader.traffic(&args.talk.0).map_err(PlanningError::from)?;
        Ok(Self { args, options, planner, has_asked_slurm: false, traffic, preflight })
    }

    /// Does all that the call asks for one input, but for the report.
    pub fn process(&mut self, mut input: Input) -> Result<Outcome, Error> {
        let fixing = &self.args.fixing;
        let is_alone = !self.args.is_for_several() && self.args.format() == Format::Table;
        if fixing.delivery(&input) == Some(Delivery::Printed) && !is_alone {
            return Err(Error::NoFileToFix);
        }
        let mut checked = self.check(&input)?;
        let mut fixed = Vec::new();
        if let Some((admitted, delivery)) = fixing.admitted().zip(fixing.delivery(&input)) {
            let result = self.with_checker(&input, |it| fix(it, &input, &checked, admitted))?;
            delivery.deliver(&input, result.as_ref())?;
            if delivery == Delivery::Patch {
                let after = result.as_ref().map(|it| (&it.input, &it.checked));
                let (input, checked) = after.unwrap_or((&input, &checked));
                tell_what_a_patch_leaves(input, checked)?;
            } else if let Some(result) = result {
                (input, checked, fixed) = (result.input, result.checked, result.applied);
            }
        }
        if let Some(line) = self.args.line {
            checked.launches.retain(|launch| launch.line == Some(line));
            if checked.launches.is_empty() {
                return Err(Error::NoLaunchAt(line));
            }
        }
        if let Some(traffic) = &self.traffic {
            self.with_checker(&input, |checker| add_traffic(checker, traffic, &mut checked));
        }
        Ok(Outcome { findings: checked.all_findings(), input, checked, fixed })
    }

    fn check(&mut self, input: &Input) -> Result<Checked, Error> {
        let is_for_slurm = !input.is_for_other_scheduler_than_slurm();
        if is_for_slurm && !self.has_asked_slurm {
            self.planner.ask_slurm(&self.options)?;
            self.has_asked_slurm = true;
        }
        let mut checked = self.with_checker(input, |checker| check(checker, input));
        let passes =
            checked.as_ref().is_ok_and(|it| self.args.strictness.passes(&it.all_findings()));
        if is_for_slurm && !passes && self.planner.ask_slurm_again(&self.options)? {
            checked = self.with_checker(input, |checker| check(checker, input));
        }
        Ok(checked?)
    }

    fn with_checker<T>(&self, input: &Input, work: impl FnOnce(&Checker) -> T) -> T {
        let is_apart = input.is_for_other_scheduler_than_slurm();
        let apart = is_apart.then(|| self.planner.without_slurms_answer()).flatten();
        let planner = apart.as_ref().unwrap_or(&self.planner);
        let environment = sbatch_variables(planner).chain(self.args.env.iter().cloned());
        let environment = &environment.map(|(name, value)| (name, value.as_str().into())).collect();
        let checker = Checker {
            planner,
            options: &self.options,
            mpis: &self.args.mpi,
            slurms: &self.args.slurm,
            environment,
            preflight: &self.preflight,
            ignored: &self.args.strictness.ignored,
            is_strict: self.args.strictness.is_strict(),
        };
        work(&checker)
    }
}

/// Where the job is submitted from this very shell, its `SBATCH_` variables outrank the header.
fn sbatch_variables(planner: &Planner) -> impl Iterator<Item = (String, String)> + use<> {
    let is_submitted_here = matches!(planner.slurm_answer, SlurmAnswer::Heard { .. });
    let all = std::env::vars_os().filter(move |_| is_submitted_here);
    let all = all.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| name.starts_with("SBATCH_"))
}
