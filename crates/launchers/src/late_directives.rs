//! Directives that come after the first command, and so are only comments.

use itertools::Itertools;
use rankplan_model::source::{Edit, Span};

use crate::header_editor::{end_of, line_ending};

/// Moves all the `late` lines to the end of the header, since some alone may make no sense.
pub fn moved_up(late: &[Span], first_command: &Span) -> Vec<Edit> {
    let (script, ending) = (first_command.source().whole(), line_ending(first_command));
    let before = script.slice(0..first_command.range().start);
    let is_directive = |line: &Span| line.text().starts_with('#') && line.text().contains(" -");
    let header = script.source().lines().take_while(|line| before.contains(line));
    let last = header.enumerate().filter(|(index, line)| match index {
        0 => line.text().contains("#!") || is_directive(line),
        _ => is_directive(line),
    });
    let lines = late.iter().map(|line| line.text().trim_ascii()).join(ending);
    let insertion = match last.last() {
        Some((_, last)) => Edit::new(end_of(&last), format!("{ending}{lines}")),
        None => Edit::new(first_command.start(), format!("{lines}{ending}")),
    };
    let with_ending = |line: &Span| {
        script.slice(line.range().start..script.text().len().min(line.range().end + 1))
    };
    [insertion].into_iter().chain(late.iter().map(|it| Edit::new(with_ending(it), ""))).collect()
}
