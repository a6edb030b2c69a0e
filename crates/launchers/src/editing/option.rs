//! An option of a launch line, in terms that all launchers share.

use std::ops::Range;

use rankplan_model::source::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The number of one program's ranks.
    Ranks,
    RanksPerNode,
    Nodes,
    /// Which nodes, by a list or a file.
    Hosts,
    /// How many CPUs a rank has.
    Size,
    /// The order in which ranks are dealt to nodes and domains, and how many each of those gets.
    Mapping,
    /// Which CPUs a rank is bound to.
    Binding,
    /// How many GPUs there are.
    Gpus,
    GpuBinding,
    MemoryBinding,
    /// Gives the ranks a variable.
    Variable,
    Other,
}

impl Purpose {
    pub fn is_count(self) -> bool {
        matches!(self, Self::Ranks | Self::RanksPerNode | Self::Nodes)
    }

    /// Whether it decides a rank's CPUs.
    pub fn is_binding(self) -> bool {
        matches!(self, Self::Size | Self::Mapping | Self::Binding)
    }
}

#[derive(Clone, Debug)]
pub struct LineOption {
    /// The same for all its spellings. An option that sets a variable or a parameter has that name.
    pub name: String,
    pub purpose: Purpose,
    /// The end of its last word. Nothing for a flag.
    pub value: Option<Text>,
    /// Of its words in the call.
    pub positions: Range<usize>,
    /// Other options in its first word, as the `-l` of `-lc4`.
    pub shared_start: Option<Text>,
    /// The program that it comes before.
    pub program: usize,
}

pub struct LineOptions {
    /// Those of no purpose may be missing.
    pub all: Vec<LineOption>,
    /// The position where another option of the first program can go.
    pub end: usize,
}
