//! How a plan is started, in its launcher's own terms.

use itertools::Itertools;
use serde::Serialize;

use crate::document::Part;

/// A longer list of CPUs or hosts is no use to a reader.
const MAX_SHOWN: usize = 1000;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LaunchSummary {
    /// The launcher's name, or for mpirun that of its MPI.
    pub launcher: String,
    /// The batch header under which the command gives the plan.
    pub directives: Vec<String>,
    /// For a shell, with `PROGRAM` in the program's place. Null if no line binds the ranks by itself.
    pub command: Option<String>,
    /// It has the launcher's usual options, and no list of CPUs.
    pub plain: bool,
    /// It needs nothing that only `rankplan script` writes, such as a rankfile or a wrapper for GPUs.
    pub complete: bool,
}

impl LaunchSummary {
    /// The header on one line, and the command. Nothing if there is none that can be read.
    pub fn lines(&self) -> Option<Vec<String>> {
        let mut directives =
            self.directives.iter().filter_map(|line| line.split_once(' ')).peekable();
        let mark = directives.peek().map(|&(mark, _)| mark);
        let header = mark.map(|mark| format!("{mark} {}", directives.map(|it| it.1).format(" ")));
        let lines = header.into_iter().chain([self.command.clone()?]).collect_vec();
        lines.iter().all(|line| line.len() <= MAX_SHOWN).then_some(lines)
    }

    pub fn parts<'a>(&self) -> Vec<Part<'a>> {
        let launcher = &self.launcher;
        let Some(lines) = self.lines() else {
            let text = format!(
                "No short line starts it with {launcher}; `rankplan script` writes what it takes."
            );
            return vec![Part::Gap, Part::Line(text)];
        };
        let rest = "`rankplan script` writes the rest of what the ranks need.";
        let shown =
            [Part::Gap, Part::Line(format!("To start it with {launcher}:")), Part::Code(lines)];
        shown.into_iter().chain((!self.complete).then(|| Part::Line(rest.into()))).collect()
    }
}
