//! `rankplan check`: from a script, rankfile or command line to plans and findings.
//!
//! `import` says what each launch line does, and `check` judges the plans as it does our own.

mod concurrent;
mod dispatch;
mod idle_nodes;
mod input;
mod launch;
mod pass;
mod programs;
mod redact;
mod roles;
mod secrets;
mod unknowns;
mod versions;
mod wrappers;

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::plain::Environment;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::JobOptions;
use rankplan_model::plan::Machine;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_planner::Subject;
use rankplan_planner::{Planner, PlanningError};

pub use input::{Input, InputError};

/// What the user says about the surroundings of the input.
pub struct Reviewer<'a> {
    pub planner: &'a Planner<'a>,
    /// The machine, any allocation, and what the program does.
    pub options: &'a JobOptions,
    pub mpis: &'a [Mpi],
    pub slurms: &'a [SlurmVersion],
    pub environment: &'a Environment,
}

/// The releases that one pass over the input assumes. Without an MPI, each line finds its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Releases {
    mpi: Option<Mpi>,
    slurm: SlurmVersion,
}

#[derive(Default)]
pub struct Review {
    /// About the input as a whole.
    pub findings: Vec<Finding>,
    pub launches: Vec<Launch>,
}

/// One launch line on one release.
pub struct Launch {
    pub line: Option<usize>,
    /// As the input has it, with nothing expanded.
    pub command: String,
    /// Such as `Open MPI 4.1.4` or `Slurm 24.11`.
    pub release: String,
    pub subject: Option<Subject>,
    pub findings: Vec<Finding>,
    /// The MPI whose launcher it is.
    mpi: Option<Mpi>,
    /// Lines with the same number run at the same time.
    turn: usize,
}

impl Reviewer<'_> {
    pub fn review(&self, input: &Input) -> Result<Review, PlanningError> {
        let mut review = versions::compare(self, input)?;
        let own = review.launches.iter_mut().map(|launch| (launch.line, &mut launch.findings));
        for (line, findings) in own.chain([(None, &mut review.findings)]) {
            for finding in findings.iter_mut().filter(|finding| finding.file.is_none()) {
                (finding.file, finding.line) = (input.name.clone(), finding.line.or(line));
            }
            findings.sort_by_key(|finding| Reverse(finding.severity));
        }
        Ok(review)
    }

    /// The nodes of a partition as a scheduler grants them: without the cores that the site keeps.
    fn machine(&self, partition: Option<&str>) -> Result<Rc<Machine>, PlanningError> {
        let job = self.planner.resolve(self.options_in(partition))?;
        let whole = self.planner.machine(&job.groups[0].options)?;
        let kept = rankplan_planner::place::reserved_cpus(&whole, &job.groups[0].shape)?;
        let topology = whole.topology.restricted(&whole.topology.cpus().without(&kept));
        if topology.pus.is_empty() {
            return Err(PlanningError::NothingAllowed {
                allowed: Default::default(),
                machine: whole.name.clone(),
            });
        }
        Ok(Rc::new(Machine { name: whole.name.clone(), topology }))
    }

    /// The user's options, for a job in `partition` if the site has one of that name.
    fn options_in(&self, partition: Option<&str>) -> JobOptions {
        let is_known = |name: &&str| {
            self.planner.site.as_ref().is_some_and(|site| site.partitions.contains_key(*name))
        };
        let mut options = self.options.clone();
        options.node.partition =
            partition.filter(is_known).map(str::to_owned).or(options.node.partition);
        options
    }
}

impl Review {
    /// Errors first. A line in a loop says each thing once.
    pub fn all_findings(&self) -> Vec<Finding> {
        let all =
            self.findings.iter().chain(self.launches.iter().flat_map(|launch| &launch.findings));
        let distinct = all.unique_by(|finding| {
            (finding.code.name(), &finding.message, &finding.file, finding.line)
        });
        distinct.sorted_by_key(|finding| Reverse(finding.severity)).cloned().collect()
    }

    pub fn is_partial(&self) -> bool {
        self.all_findings().iter().any(|finding| finding.code == Code::NotModelled)
    }
}
