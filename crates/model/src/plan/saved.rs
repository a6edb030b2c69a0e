//! Plans on disk.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::layout::{Binding, Layout};
use super::model::{NodeRun, Plan};
use crate::files::{self, ReadError};
use crate::job::{Flags, JobOptions, MAX_NODES, MAX_RANKS, OptionError, Options, Site};
use crate::system::System;
use crate::topology::{Numbering, gives_no_numbers};

/// Raised only by a change that older releases would misread. Every older version stays readable.
/// Version 2 added the orders that are not in blocks, and version 3 copies.
const FORMAT_VERSION: u32 = 3;

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SavedPlan {
    format_version: u32,
    /// The job's flags, as command-line words.
    pub job: Vec<String>,
    /// The site profile that the plan was made with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")
    )]
    pub site: Option<toml::Table>,
    #[serde(flatten)]
    pub plan: Plan,
}

#[derive(Debug, thiserror::Error)]
pub enum SavedPlanError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is not a saved plan: {cause}; make one with `rankplan plan --save`", path.display())]
    Syntax { path: PathBuf, cause: serde_json::Error },
    #[error("{} has format version {version}, and this rankplan reads up to {FORMAT_VERSION}; upgrade rankplan", path.display())]
    Newer { path: PathBuf, version: u32 },
    #[error("{} is damaged: {fault}; plan and save it again", path.display())]
    Damaged { path: PathBuf, fault: String },
}

impl SavedPlan {
    pub fn new(job: Vec<String>, plan: Plan) -> Self {
        // The oldest version that holds the plan, so that as many releases as possible can read it.
        let format_version = match (plan.copies, plan.order.is_in_blocks()) {
            (1, true) => 1,
            (1, false) => 2,
            _ => FORMAT_VERSION,
        };
        Self { format_version, job, site: None, plan }
    }

    pub fn at(self, site: Option<&Site>) -> Self {
        Self { site: site.map(|site| site.profile.clone()), ..self }
    }

    pub fn read(system: &dyn System, path: &Path) -> Result<Self, SavedPlanError> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let text = files::read_file(system, path)?;
        let syntax = |cause| SavedPlanError::Syntax { path: path.into(), cause };
        let Header { format_version: version } = serde_json::from_str(&text).map_err(syntax)?;
        if version > FORMAT_VERSION {
            return Err(SavedPlanError::Newer { path: path.into(), version });
        }
        let mut saved: Self = serde_json::from_str(&text).map_err(syntax)?;
        saved.infer_numbering();
        let miscounts = saved.options().is_ok_and(|job| job.copy_count() != saved.plan.copies);
        let miscount = miscounts.then(|| "`copies` and `job` disagree".to_owned());
        match fault(&saved.plan).or(miscount) {
            Some(fault) => Err(SavedPlanError::Damaged { path: path.into(), fault }),
            None => Ok(saved),
        }
    }

    pub fn options(&self) -> Result<JobOptions, OptionError> {
        let mut options = JobOptions::from_words_unvalidated(&self.job)?;
        // A plan of format 1 may repeat the count of its only `--node-group` as `-N`.
        options.node.nodes.take_if(|_| options.node_group.len() == 1);
        options.validate().map(|()| options)
    }

    /// The field is optional, and a machine that is named by its description shows what it would say.
    fn infer_numbering(&mut self) {
        let names_cpus = self.job.iter().any(|word| word.contains("--rank-cpus"));
        for machine in &mut self.plan.machines {
            if machine.topology.numbering == Numbering::Known && gives_no_numbers(&machine.name) {
                Rc::make_mut(machine).topology.numbering =
                    if names_cpus { Numbering::Overruled } else { Numbering::Logical };
            }
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }
}

/// What is wrong with a plan that someone may have edited. Everything downstream indexes freely.
fn fault(plan: &Plan) -> Option<String> {
    if let Some(error) = plan.machines.iter().find_map(|machine| machine.topology.validate().err())
    {
        return Some(error.to_string());
    }
    for (index, layout) in plan.layouts.iter().enumerate() {
        let Some(machine) = plan.machines.get(layout.machine) else {
            return Some(format!("layout {index} names a machine that is not there"));
        };
        let cpus = machine.topology.cpus();
        let is_sound = |rank: &Binding| {
            rank.threads > 0
                && !rank.cpus.is_empty()
                && rank.cpus.is_subset(&cpus)
                && rank.program < MAX_RANKS as usize
        };
        if let Some(rank) = layout.ranks.iter().position(|rank| !is_sound(rank)) {
            return Some(format!(
                "rank {rank} of layout {index} has no CPUs, or CPUs that its machine lacks"
            ));
        }
    }
    let fits = |run: &NodeRun| {
        let holds = |layout: &Layout| layout.ranks.len() >= run.ranks as usize;
        run.count > 0 && plan.layouts.get(run.layout).is_some_and(holds)
    };
    if !plan.nodes.iter().all(fits) {
        return Some("a run of nodes is empty, or has more ranks than its layout".into());
    }
    if !order_matches_nodes(plan) {
        return Some("`order` and `nodes` disagree, or pass the limits".into());
    }
    (!plan.has_sound_copies()).then(|| "the ranks do not divide into `copies`".into())
}

fn order_matches_nodes(plan: &Plan) -> bool {
    let nodes: u64 = plan.nodes.iter().map(|run| u64::from(run.count)).sum();
    let counts = (nodes <= MAX_NODES.into()).then(|| plan.order.ranks_per_node(nodes as usize));
    counts.flatten().is_some_and(|counts| plan.each_node().map(|run| run.ranks).eq(counts))
}
