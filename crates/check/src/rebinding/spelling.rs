//! The variables of a script that can stand for a number, because they have it for the right reason.

use rankplan_launchers::plain::{Number, Part, Quantity};
use rankplan_launchers::{LineEditor, Purpose};
use rankplan_model::source::{Span, Text};
use rankplan_planner::predict::threads::Cause;
use rankplan_shell::Invocation;

pub const CPUS_PER_TASK: &str = "SLURM_CPUS_PER_TASK";

pub struct Spelling<'a> {
    pub invocation: &'a Invocation,
    pub editor: &'a LineEditor<'a>,
    /// Those that may hold the size of a rank, the best first.
    pub sizes: &'a [String],
}

impl Spelling<'_> {
    pub fn spell(&self, part: &Part) -> Text {
        let &Part::Number(Number { of, value }) = part else { return literally(part) };
        let variable = |name: &str| variable(self.invocation, name, value);
        let own = || {
            let mut options = self.editor.options().iter();
            let count = options.find(|it| it.purpose == Purpose::RanksPerNode)?.value.clone();
            count.filter(|count| *count == *value.to_string())
        };
        let found = match of {
            Quantity::CoresPerRank | Quantity::CpusPerRank => {
                self.sizes.iter().find_map(|name| variable(name))
            }
            Quantity::RanksPerNode => own().or_else(|| variable("SLURM_NTASKS_PER_NODE")),
            Quantity::Ranks => variable("SLURM_NTASKS"),
            Quantity::Nodes => variable("SLURM_JOB_NUM_NODES"),
        };
        found.unwrap_or_else(|| literally(part))
    }
}

pub fn literally(part: &Part) -> Text {
    match part {
        Part::Text(text) => text.as_str().into(),
        Part::Number(number) => number.value.to_string().into(),
    }
}

/// `$name`, if that gives `value` on the command's own line.
pub fn variable(invocation: &Invocation, name: &str, value: u32) -> Option<Text> {
    // In `NAME=4 command $NAME`, the shell expands the value from before.
    let line = invocation.command.span.as_ref()?.continued_lines();
    let is_in_force = !line.text().contains(&format!("{name}="));
    let has_value = *invocation.state.get(name)? == *value.to_string();
    // In these shells, `$N:node` would have a modifier.
    let shebang = line.source().text().lines().next().unwrap_or_default();
    let needs_braces = ["csh", "zsh"].iter().any(|shell| shebang.contains(shell));
    let written = if needs_braces { format!("${{{name}}}") } else { format!("${name}") };
    (is_in_force && has_value).then(|| Text::proposed(&written, value))
}

/// The variable that a count of threads was taken from, and then the one that holds it.
pub fn thread_variables(cause: Cause) -> Vec<String> {
    let (place, own) = match cause {
        Cause::OpenMp(origin) | Cause::Library(origin) => (&origin.place, Some(origin.name)),
        Cause::Flag(place) => (place, None),
        Cause::Scheduler | Cause::EachCpu => return Vec::new(),
    };
    let written = place.span.as_ref().filter(|it| it.source().is_quotable).map_or("", Span::text);
    let last = written.rsplit([' ', '=']).next().unwrap_or_default().trim_matches('"');
    let name = last.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    name.filter(|name| is_name(name)).into_iter().chain(own).map(str::to_owned).collect()
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
