//! What a picture is made of.

use std::collections::HashMap;

use rankplan_model::cpuset::{Cpu, RankSet};
use rankplan_model::plan::NodeKind;
use rankplan_model::topology::GpuId;

use crate::copies;
use crate::text::ranks_named;

/// The ranks of one node.
pub struct Ranks<'a> {
    pub kind: NodeKind<'a>,
    /// By local rank.
    pub world: Vec<u32>,
    /// `world` has each rank's copy, in the place of its own number.
    pub are_copies: bool,
    pub spare: SpareCpus,
}

impl Ranks<'_> {
    /// `ranks 0-3`, or `copies 0-3`.
    pub fn named(&self, numbers: &RankSet) -> String {
        if self.are_copies { copies::named(numbers) } else { ranks_named(numbers) }
    }
}

/// What the CPUs are that a layout sets aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpareCpus {
    /// The job has them, and leaves them unused on purpose.
    Reserved,
    /// The job did not ask for them.
    Ungranted,
    /// That, or another launch of the job is on them.
    OfOthers,
}

pub struct Core {
    pub threads: Vec<Cpu>,
    pub mark: Mark,
    /// Its ranks, a letter for them, or their number. On a bare machine, its first CPU.
    pub label: String,
    /// Equal on cores that have the same ranks. Counts up along the node, so neighbours differ.
    pub tint: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    Bare,
    Bound,
    Straddling,
    /// Several ranks have one of its hardware threads.
    Shared,
    /// Only unbound ranks can run on it.
    Unbound,
    Idle,
    Reserved,
    Ungranted,
}

/// A line of text in the smallest box that holds some CPUs.
pub struct Tag {
    pub text: String,
    pub gpu: Option<GpuId>,
    /// That of its rank's first core, if it has just one rank.
    pub tint: Option<usize>,
}

impl Core {
    pub fn text(&self) -> String {
        format!("{}{}", self.label, self.mark.sign())
    }
}

impl Mark {
    /// Follows a core's label, so that no meaning rests on colour.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Straddling => "!",
            Self::Shared => "*",
            _ => "",
        }
    }
}

pub fn core_of_each_cpu(cores: &[Core]) -> HashMap<Cpu, usize> {
    let cores = cores.iter().enumerate();
    cores.flat_map(|(index, core)| core.threads.iter().map(move |&cpu| (cpu, index))).collect()
}
