//! torchrun among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::source::Word;

use super::line;
use crate::agent::arguments::Grammar;
use crate::agent::python::Start;
use crate::agent::tool::Tool;
use crate::agent::{Agent, Seat};
use crate::call::Call;
use crate::launcher::Launcher;
use crate::mpiexec::Outcome;

pub const LAUNCHER: &dyn Launcher = &Torchrun;

pub const NAME: Choice =
    Choice { name: "torchrun", aliases: &[], help: Some("PyTorch's torchrun, for one node") };

pub struct Torchrun;

impl Tool for Torchrun {
    const NAME: Option<Choice> = Some(NAME);
    const GRAMMAR: &Grammar = &line::GRAMMAR;

    fn start(words: &[Word]) -> Option<Start<'_>> {
        line::start(words)
    }

    fn read(start: Start, call: &Call, seat: &Seat) -> Outcome<Option<Agent>> {
        line::agent(start, call.environment, seat)
    }
}
