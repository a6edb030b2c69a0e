//! When a planner takes the Slurm on this host for its site.

use rankplan_launchers::slurm::Reuse;
use rankplan_model::job::{JobOptions, Site};

use crate::asked::{self, HeardSite, SlurmAnswer};
use crate::error::PlanningError;
use crate::planner::Planner;

impl Planner<'_> {
    /// Takes the Slurm that is here for the site, if nothing else tells where the job runs.
    pub fn ask_slurm(&mut self, options: &JobOptions) -> Result<(), PlanningError> {
        let groups = &options.node_group;
        let names_machines = options.node.topology.is_some()
            || !groups.is_empty() && groups.iter().all(|group| group.topology.is_some());
        if self.site.is_some() || self.allocation.is_some() || names_machines {
            return Ok(());
        }
        self.hear_slurm(options, Reuse::Answer)?;
        if self.site.is_some() && self.resolve(options.clone()).is_err() {
            self.ask_slurm_again(options)?;
        }
        Ok(())
    }

    /// For a job that has failed, since a cached answer may be out of date. Says whether the site
    /// was such an answer.
    pub fn ask_slurm_again(&mut self, options: &JobOptions) -> Result<bool, PlanningError> {
        let is_cached = matches!(self.slurm_answer, SlurmAnswer::Heard { is_cached: true });
        if is_cached {
            (self.site, self.slurm_answer) = (None, SlurmAnswer::NotAsked);
            self.hear_slurm(options, Reuse::Failure)?;
        }
        Ok(is_cached)
    }

    /// For a job that is not Slurm's. Nothing if Slurm has told this planner nothing.
    pub fn without_slurms_answer(&self) -> Option<Self> {
        (!matches!(self.slurm_answer, SlurmAnswer::NotAsked)).then(|| {
            let mut planner = self.inside(None, self.programs.clone());
            planner.site = None;
            planner
        })
    }

    fn hear_slurm(&mut self, options: &JobOptions, reuse: Reuse) -> Result<(), PlanningError> {
        match asked::site(self.system, reuse)? {
            Some(Ok(HeardSite { mut site, is_cached })) if self.may_run_at(&site, options)? => {
                if let Some((source, hardware)) = asked::take_in_this_host(self.system, &mut site) {
                    self.remember_machine(&source, hardware);
                }
                (self.site, self.slurm_answer) = (Some(site), SlurmAnswer::Heard { is_cached });
            }
            Some(Err(cause)) => self.slurm_answer = SlurmAnswer::Unheard(cause),
            Some(Ok(_)) | None => {}
        }
        Ok(())
    }

    /// A job that lists hosts, and none of the site's, runs elsewhere.
    fn may_run_at(&self, site: &Site, options: &JobOptions) -> Result<bool, PlanningError> {
        let known = site.hosts_by_partition(self.resolve(options.clone())?.hosts());
        Ok(known.is_empty() || known.values().any(|hosts| !hosts.is_empty()))
    }
}
