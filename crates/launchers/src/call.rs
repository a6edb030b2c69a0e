//! One call of a launcher, and the nodes that it finds around it.

use std::rc::Rc;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::Host;
use rankplan_model::plan::Machine;
use rankplan_model::source::{Edit, Environment, Text, Word, rewrite};

/// A command after the shell has expanded it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The launcher's name first.
    pub words: &'a [Word],
    pub environment: &'a Environment,
    /// A file as the launcher would find it, with any byte-order mark and CRLF: written by the
    /// script so far, or on disk. Nothing if it is not there.
    pub read_file: &'a dyn Fn(&str) -> Option<Text>,
}

impl<'a> Call<'a> {
    /// The launcher's name, without its folder.
    pub fn name(&self) -> &'a str {
        self.words.first().map_or("", |word| word.base_name())
    }

    /// The words after `change`, to try on a model.
    pub fn changed(&self, change: impl FnOnce(&mut Vec<Word>)) -> Vec<Word> {
        let mut words = self.words.to_vec();
        change(&mut words);
        words
    }

    /// The edits of the script that give this call other words.
    pub fn edits(&self, words: &[Word]) -> Vec<Edit> {
        rewrite(self.words, words)
    }
}

/// Where a launcher is started.
#[derive(Clone, Debug)]
pub struct Nodes {
    /// What every node is. Its CPUs are those that the launcher can see.
    pub machine: Rc<Machine>,
    /// The scheduler's allocation. Empty outside one: the launcher then has its own host, and
    /// those that its options name.
    pub granted: Vec<GrantedNode>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrantedNode {
    pub host: Host,
    /// The tasks that the scheduler announces for it, which MPI launchers take as slots.
    pub slots: u32,
    /// The job's share of it. On a node that is not whole, which CPUs those are is a guess.
    pub cpus: CpuSet,
}
