//! deepspeed among the launchers.

use rankplan_model::source::Word;

use super::line;
use crate::agent::arguments::Grammar;
use crate::agent::python::Start;
use crate::agent::tool::Tool;
use crate::agent::{Agent, Seat};
use crate::call::Call;
use crate::launcher::Launcher;
use crate::mpiexec::Outcome;

pub const LAUNCHER: &dyn Launcher = &DeepSpeed;

const COMMANDS: [&str; 3] = ["deepspeed", "deepspeed.pt", "deepspeed.launcher.runner"];

struct DeepSpeed;

impl Tool for DeepSpeed {
    const GRAMMAR: &Grammar = &line::GRAMMAR;

    fn start(words: &[Word]) -> Option<Start<'_>> {
        Start::of(words).filter(|start| COMMANDS.contains(&start.name))
    }

    fn read(start: Start, call: &Call, seat: &Seat) -> Outcome<Option<Agent>> {
        let arguments = line::GRAMMAR.read(start.arguments)?;
        arguments.map(|arguments| line::agent(start, &arguments, call, seat)).transpose()
    }
}
