//! What a program's command line and inputs say.

use std::rc::Rc;

use rankplan_model::finding::Finding;
use rankplan_model::job::WorkOptions;
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::source::{Place, Word};

use crate::origins::Training;

/// For each of a job's programs, its reading if it is a known application.
pub type Programs = Vec<Option<Rc<Reading>>>;

/// What a program finds wrong with its ranks.
type Rules = Box<dyn Fn(&Ranks) -> Vec<Finding>>;

#[derive(Default)]
pub struct Reading {
    /// The application, such as `GROMACS`.
    pub name: &'static str,
    /// As if the user had given these flags.
    pub work: WorkOptions,
    /// Where those numbers stand.
    pub training: Option<Training>,
    pub threads: ProgramThreads,
    /// The files without which it stops.
    pub inputs: Vec<Word>,
    /// The inputs that its rules need and that are not at hand. An all-clear names them, by
    /// what they are to the application: a path may hold a secret.
    pub unread: Vec<&'static str>,
    /// What holds on any ranks.
    pub findings: Vec<Finding>,
    pub rules: Option<Rules>,
    /// It is one of several copies, and nothing in its command tells them apart.
    pub is_same_in_all_copies: bool,
}

impl Reading {
    pub fn judge(&self, ranks: &Ranks) -> Vec<Finding> {
        let of_ranks = self.rules.iter().flat_map(|rules| rules(ranks));
        self.findings.iter().cloned().chain(of_ranks).collect()
    }
}

/// What a program's own flags say of each rank's threads.
#[derive(Clone, Debug, Default)]
pub struct ProgramThreads {
    pub threading: Threading,
    /// It outranks `OMP_NUM_THREADS`.
    pub count: Option<ThreadCount>,
    /// What it takes since it has no `OMP_NUM_THREADS`, if not one for each CPU.
    pub default_count: Option<ThreadCount>,
    /// Its flags give its threads, and an `OMP_NUM_THREADS` beside them stops it or multiplies them.
    pub refuses_variable: bool,
    /// Told no count, it shares a node's cores among its ranks, and does not take all in each.
    pub shares_out_cores: bool,
    /// It pins its threads over the node, whatever the launcher binds. Its own rules judge that.
    pub pins_itself: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threading {
    /// That depends on how it was built.
    #[default]
    Unknown,
    /// This run is meant to use OpenMP.
    OpenMp,
    /// It has one thread, whatever the variables say.
    Single,
}

#[derive(Clone, Debug)]
pub struct ThreadCount {
    pub threads: u32,
    pub place: Place,
}

/// The ranks that start a program.
pub struct Ranks<'a> {
    pub plan: &'a Plan,
    /// Which of the plan's programs it is.
    pub program: usize,
    /// The size of the world that the program sees.
    pub count: u32,
    /// Otherwise the plan tells only each rank's node.
    pub knows_cpus: bool,
    /// The bytes that each of the plan's machines has, if that is known.
    pub memory: &'a [Option<u64>],
}

impl Ranks<'_> {
    /// Those of the world that run this program.
    pub fn running_it(&self) -> u64 {
        let on_kind = |kind: &NodeKind| {
            kind.nodes.len() * kind.ranks.iter().filter(|it| it.program == self.program).count()
        };
        self.plan.kinds().iter().map(on_kind).sum::<usize>() as u64
    }
}
