//! `accelerate launch` among the launchers.

use rankplan_model::source::Word;

use super::line;
use crate::agent::python::Start;
use crate::agent::tool::Tool;
use crate::launcher::Launcher;

pub const LAUNCHER: &dyn Launcher =
    &Tool { name: None, grammar: &line::GRAMMAR, start, agent: line::agent };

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
