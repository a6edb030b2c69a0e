//! Whether this host is the one on which the script will be submitted.

use std::path::Path;

use rankplan_launchers::{Scheduler, registry};
use rankplan_model::job::Site;
use rankplan_model::system::System;
use rankplan_planner::SlurmAnswer;

use crate::checker::Checker;
use crate::input::{Input, Kind};

const SITE_VARIABLE: &str = "RANKPLAN_SITE";
/// Centres put the name of the system into these, on its login nodes.
const SYSTEM_NAMES: [&str; 7] = [
    "CLUSTER_NAME",
    "LCSCHEDCLUSTER",
    "LMOD_SYSTEM_NAME",
    "NCAR_HOST",
    "NERSC_HOST",
    "SLURM_CLUSTER_NAME",
    "TACC_SYSTEM",
];
/// A script with these in it is for a scheduler's job.
const OF_A_JOB: [&str; 4] = ["SLURM_", "PBS_", "LSB_", "FLUX_"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Here,
    /// Nothing names another place, and nothing shows that this is a cluster. It may be a laptop.
    Likely,
    Elsewhere,
}

impl Standing {
    pub fn of(checker: &Checker, input: &Input) -> Self {
        let (planner, system) = (checker.planner, checker.planner.system);
        if matches!(planner.slurm_answer, SlurmAnswer::Heard { .. }) {
            return Self::Here;
        }
        let site = planner.site.as_ref();
        if site.is_some_and(|site| has_this_host(site, system)) && !checker.overrules_site() {
            return Self::Here;
        }
        let options = checker.options;
        let usual = system.variable(SITE_VARIABLE).map(|path| system.absolute(Path::new(&path)));
        let is_usual =
            |site: &Site| !site.is_published() && usual == Some(system.absolute(&site.path));
        if options.node.topology.is_some() || !site.is_none_or(is_usual) {
            return Self::Elsewhere;
        }
        let has = |name: &str| system.find_program(Path::new(name)).is_some();
        let submits = || registry::SCHEDULERS.iter().filter_map(|it| it.submit_command()).any(has);
        let node = &options.node;
        let names_nodes =
            node.nodes.is_some() || node.nodelist.is_some() || node.hostfile.is_some();
        let is_for_job = OF_A_JOB.iter().any(|start| input.source.text().contains(start));
        match &input.kind {
            Kind::Batch { scheduler, .. } if has(submitter(*scheduler)) => Self::Here,
            Kind::Shell if submits() => Self::Here,
            Kind::Shell if !names_nodes && !is_for_job => Self::Likely,
            _ => Self::Elsewhere,
        }
    }
}

/// Also of those schedulers whose command does more than submit, or is another's too.
fn submitter(scheduler: &dyn Scheduler) -> &'static str {
    scheduler.submit_command().unwrap_or(if scheduler.name() == "Flux" { "flux" } else { "qsub" })
}

fn has_this_host(site: &Site, system: &dyn System) -> bool {
    let host = system.host_name();
    let short = host.split('.').next().unwrap_or_default();
    let title = site.title.as_deref().and_then(|title| title.split(' ').next_back());
    let is_named = |name: String| title.is_some_and(|title| title.eq_ignore_ascii_case(&name));
    SYSTEM_NAMES.iter().filter_map(|name| system.variable(name)).any(is_named)
        || site.each_kind().flat_map(|kind| kind.hosts.iter()).any(|own| own.short() == short)
}
