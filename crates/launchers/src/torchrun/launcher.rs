//! torchrun among the launchers.

use super::line;
use crate::agent::tool::Tool;
use crate::launcher::Launcher;

pub const LAUNCHER: &dyn Launcher = &TORCHRUN;

pub const TORCHRUN: Tool = Tool {
    name: None,
    grammar: &line::GRAMMAR,
    start: line::start,
    agent: |start, call, seat| line::agent(start, call.environment, seat),
};
