//! `accelerate launch` among the launchers.

use rankplan_model::source::Word;

use super::line;
use crate::agent::arguments::Grammar;
use crate::agent::python::Start;
use crate::agent::tool::Tool;
use crate::agent::{Agent, Seat};
use crate::call::Call;
use crate::launcher::Launcher;
use crate::mpiexec::Outcome;

pub const LAUNCHER: &dyn Launcher = &Accelerate;

struct Accelerate;

impl Tool for Accelerate {
    const GRAMMAR: &Grammar = &line::GRAMMAR;

    fn start(words: &[Word]) -> Option<Start<'_>> {
        let start = Start::of(words)?;
        match (start.name, start.arguments) {
            ("accelerate-launch" | "accelerate.commands.launch", _) => Some(start),
            ("accelerate" | "accelerate.commands.accelerate_cli", [verb, arguments @ ..])
                if *verb == "launch" =>
            {
                Some(Start { arguments, ..start })
            }
            _ => None,
        }
    }

    fn read(start: Start, call: &Call, seat: &Seat) -> Outcome<Option<Agent>> {
        line::agent(start, call, seat)
    }
}
