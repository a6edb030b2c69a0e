//! What every launcher's folder provides.

use std::fmt;

use rankplan_model::choice::Choice;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::release::{Library, Mpi, SlurmVersion};
use rankplan_model::source::Word;

use crate::agent::{Agent, Seat};
use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::needs::Needs;
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding, with_forms};
use crate::surroundings::{Asked, Surroundings};

/// The names under which a launcher tells a rank its number in the world and on its node.
pub type RankVariables = [&'static str; 2];

/// The name of every launcher that comes with its MPI and has no other.
pub const MPIRUN: Choice = Choice {
    name: "mpirun",
    aliases: &["mpiexec"],
    help: Some("The MPI's own: Open MPI's mpirun, or MPICH's Hydra"),
};

/// Why a command or a script is taken to be for one tool, the weakest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// A name that unrelated tools have too, such as `mpirun`.
    SharedName,
    /// Options that its relatives take too.
    SharedOptions,
    Variables,
    Options,
    Name,
}

/// What a launcher's model stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModelledRelease {
    Mpi(Mpi),
    Slurm(SlurmVersion),
    /// One model serves all releases of this product.
    Any(&'static str),
}

impl fmt::Display for ModelledRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mpi(mpi) => f.write_str(&mpi.title()),
            Self::Slurm(version) => write!(f, "Slurm {version}"),
            Self::Any(product) => f.write_str(product),
        }
    }
}

/// A program that starts ranks.
pub trait Launcher: Sync {
    /// Nothing if `call` is not one of this launcher.
    fn recognise(&self, call: &Call) -> Option<Evidence>;

    /// What `--launcher` calls it.
    fn name(&self) -> Option<Choice>;

    /// The MPI that it is part of, if any.
    fn library(&self) -> Option<Library> {
        None
    }

    /// Nothing if it has no model.
    fn release(&self, surroundings: &Surroundings) -> Option<ModelledRelease> {
        self.library().map(|_| ModelledRelease::Mpi(surroundings.mpi))
    }

    /// What it would do with `call`.
    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched;

    /// What it would do as the program of every rank of `outer`, whose call was `outer_call`.
    fn simulate_under(
        &self,
        outer: Launched,
        outer_call: &Call,
        call: &Call,
        _: &Surroundings,
    ) -> Launched {
        let (outer_name, name) = (outer_call.name(), call.name());
        let copies = outer.plan.map(|plan| plan.rank_count()).filter(|&copies| copies > 1);
        let warning = copies.map(|copies| {
            let message = format!(
                "{outer_name} starts {copies} copies of {name}, and each starts a job of its own"
            );
            let edits = outer_call.edits(call.words);
            Code::SilentlyChanged.warning(message).fix(Safety::Unsafe, "use one launcher", edits)
        });
        let doubt = Code::NotModelled.note(format!("{name} under {outer_name} is not modelled"));
        Launched::stopped(doubt.at(call.words.first())).with(warning)
    }

    /// The CPUs of a node that the job holds, whether ranks use them or not. Nothing if it holds all.
    fn granted_cpus(&self, _: &Call, surroundings: &Surroundings) -> Option<CpuSet> {
        surroundings.nodes.granted.first().map(|node| node.cpus.clone())
    }

    fn asked(&self, _: &Call, surroundings: &Surroundings) -> Asked {
        surroundings.grant.map(|grant| grant.asked).unwrap_or_default()
    }

    /// What goes wrong when these calls run at the same time. It is about the first of them.
    fn simulate_together(&self, _: &[Call], _: &Surroundings) -> Option<Finding> {
        None
    }

    /// Options that may give a plan of this shape, the shortest and most usual first. None is verified.
    fn plain_forms(&self, _: &Shape) -> Vec<Form> {
        Vec::new()
    }

    /// Whether each call of it is an [`Agent`], whose workers are the ranks.
    fn starts_workers(&self) -> bool {
        false
    }

    /// Nothing unless it starts workers. The error is why they do not start, or cannot be followed.
    fn agent(&self, _: &Call, _: &Seat) -> Result<Option<Agent>, Box<Finding>> {
        Ok(None)
    }

    /// Whether its name, among another command's arguments, is rather that of a package or a mode.
    fn is_only_named(&self, _: &[Word]) -> bool {
        false
    }

    /// Nothing if the call's options cannot all be told from its program.
    fn editor<'a>(&self, _: &Call<'a>, _: &Surroundings<'a>) -> Option<LineEditor<'a>> {
        None
    }

    /// What may bring a user's line to `goal`, the most usual first.
    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        match goal {
            Goal::Shape(shape) => with_forms([], self.plain_forms(shape)),
            _ => Vec::new(),
        }
    }

    /// Nothing if the call's options cannot be read.
    fn needs(&self, call: &Call, surroundings: &Surroundings) -> Option<Needs> {
        Some(Needs::of_line(&self.editor(call, surroundings)?))
    }

    fn rank_variables(&self) -> &'static [RankVariables];

    /// How the variables start whose values its model may quote, so that secrets in them are hidden.
    fn variable_prefixes(&self) -> &'static [&'static str];
}

/// Whether `name` is what any MPI may call its launcher, and no file such as `mpirun.log`.
pub fn is_mpirun(name: &str) -> bool {
    let stem = name.split(['.', '-']).next().unwrap_or(name);
    ["mpirun", "mpiexec"].contains(&stem) && !name.ends_with(".log") && !name.ends_with(".out")
}

/// The words that may be a launcher's options: up to the first that is no option and follows none.
pub fn likely_options<'a>(call: &Call<'a>) -> impl Iterator<Item = &'a str> + Clone {
    let is_option = |word: &Word| word.known_start().starts_with('-');
    let pairs = call.words.windows(2).skip(1);
    let count = 1 + pairs.take_while(|pair| pair.iter().any(is_option)).count();
    let words = call.words.iter().skip(1).take(count);
    words.map(|word| word.known_start().split('=').next().unwrap_or_default())
}
