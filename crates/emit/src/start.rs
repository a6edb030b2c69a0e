//! What a launch is written from.

use rankplan_launchers::write::{Hosts, LaunchLine, LineError, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::finding::Finding;
use rankplan_model::job::{Job, Site};

use crate::drawback::drawback;
use crate::header::Header;
use crate::preload::PreloadLibrary;
use crate::renumbering::Renumbering;

#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub launcher: NamedLauncher,
    pub target: Target<'a>,
    pub header: &'a Header,
    pub job: &'a Job,
    pub site: Option<&'a Site>,
    /// Where the library of `--preload` is.
    pub library: Option<&'a PreloadLibrary>,
    /// The target's plan is then its tasks.
    pub renumbering: Option<&'a Renumbering>,
}

impl Start<'_> {
    pub fn drawback(&self) -> Option<Finding> {
        drawback(self.launcher, &self.target, self.job, self.header.scheduler.0.map(|it| it.name()))
    }

    /// The shell's word for the job's number of nodes, if it is known whose job the script runs in.
    pub(crate) fn count_of_nodes(&self) -> Option<String> {
        let (usual, nodes) = (NamedHeader::usual().0?, self.target.plan.node_count());
        let needs_job = matches!(self.target.hosts, Hosts::Pending)
            && nodes > 1
            && self.launcher.scheduler().is_none_or(|it| it.scheduler() == usual.name());
        Some(self.header.scheduler.0.or(needs_job.then_some(usual))?.count_nodes(nodes))
    }

    pub(crate) fn line(&self, target: &Target) -> Result<LaunchLine, LineError> {
        let mut line = match target.plan.copies {
            1 => self.launcher.plainest_line(target, &self.header.place(self.job, self.site))?,
            _ => self.launcher.copy_line(target)?,
        };
        // A script without a header may still be started in a job.
        let around = self.header.scheduler.0.or(NamedHeader::usual().0);
        around.filter(|_| target.plan.copies > 1).inspect(|it| it.share_job(&mut line));
        let is_partial = target.plan.machines.iter().any(|it| !it.topology.disallowed.is_empty());
        line.ranks_bind_themselves |= line.launcher.counts_over_cgroup && is_partial;
        self.header.scheduler.0.iter().for_each(|scheduler| scheduler.adapt(&mut line, target));
        Ok(line)
    }
}
