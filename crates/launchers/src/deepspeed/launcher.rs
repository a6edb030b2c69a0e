//! deepspeed among the launchers.

use super::line;
use crate::agent::python::Start;
use crate::agent::tool::Tool;
use crate::launcher::Launcher;

pub const LAUNCHER: &dyn Launcher = &Tool {
    name: None,
    grammar: &line::GRAMMAR,
    start: |words| {
        let names = ["deepspeed", "deepspeed.pt", "deepspeed.launcher.runner"];
        Start::of(words).filter(|start| names.contains(&start.name))
    },
    agent: |start, call, seat| {
        let arguments = line::GRAMMAR.read(start.arguments)?;
        arguments.map(|arguments| line::agent(start, &arguments, call, seat)).transpose()
    },
};
