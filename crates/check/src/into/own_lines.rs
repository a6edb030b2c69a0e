//! The lines and words that rankplan has put into a script, and that another plan replaces.

use itertools::Itertools;
use rankplan_emit::marks::{self, NODES_COMMENT, OWN_PART, TITLE_COMMENT};
use rankplan_emit::{CALL, Tie, is_overridable};
use rankplan_model::source::{Edit, Span};

use super::draft::Draft;
use super::error::IntoError;
use super::goal::Goal;
use crate::checked::CheckedLine;
use crate::input::{has_header, leading_lines};

/// The lines between rankplan's marks, with those and without the last line ending.
fn own_part(script: &Span) -> Option<Span> {
    let mut lines = script.source().lines().map(|line| trimmed(&line));
    let start = lines.find(|line| line.text() == OWN_PART[0])?;
    Some(start.join(&lines.find(|line| line.text() == OWN_PART[1])?))
}

fn trimmed(line: &Span) -> Span {
    line.slice(0..line.text().trim_end().len())
}

/// The comments that say which plan rankplan wrote the script for.
fn title(script: &Span) -> Option<Span> {
    let leading = script.source().lines().take(leading_lines(script.text()).count());
    let mut lines = leading.skip_while(|line| !line.text().starts_with(TITLE_COMMENT));
    let (first, summary) = (lines.next()?, lines.next()?);
    summary.text().trim_end().ends_with(" idle.").then_some(())?;
    let last = lines.next().filter(|line| line.text().starts_with(NODES_COMMENT));
    Some(first.join(&trimmed(&last.unwrap_or(summary))))
}

/// Whether the script has nothing of rankplan's that only another plan needs.
pub fn suit(draft: &Draft, goal: &Goal) -> bool {
    let (script, wrapper) = (draft.whole(), &goal.launch.wrapper);
    if title(&script).is_some_and(|old| old.text() != draft.with_endings(&goal.launch.title())) {
        return false;
    }
    match own_part(&script).filter(|_| draft.command_lines().text().contains(CALL[0])) {
        Some(part) => part.text().contains(draft.with_endings(&wrapper.text()).trim_end()),
        None => wrapper.is_optional(),
    }
}

/// Takes the call of rankplan's function off the launch, and all else that `filled` writes again.
pub fn emptied(draft: &Draft) -> Result<Draft, IntoError> {
    let (script, command) = (draft.whole(), draft.command_lines());
    let mut edits = Vec::new();
    if let Some(start) = command.text().find(CALL[0]) {
        let end = command.text().find(CALL[1]).ok_or(IntoError::ProgramInFunction)? + CALL[1].len();
        let program = command.text()[end..].trim_start_matches([' ', '\\', '\r', '\n']);
        edits.push(Edit::new(command.slice(start..command.text().len() - program.len()), ""));
    }
    for (start, value) in command.text().match_indices(r#"="$hostfile" "#) {
        let before =
            command.text()[..start].trim_end_matches(|c: char| c.is_ascii_uppercase() || c == '_');
        let is_own = own_part(&script).is_some_and(|part| part.text().contains("hostfile=$("));
        let is_variable = before.len() < start && !before.ends_with('-');
        edits.extend(
            (is_own && is_variable)
                .then(|| Edit::new(command.slice(before.len()..start + value.len()), "")),
        );
    }
    let marks_only = draft.with_endings(&OWN_PART.join("\n"));
    edits.extend(own_part(&script).map(|part| Edit::new(part, marks_only)));
    draft.edited(&edits).ok_or(IntoError::NoLaunch)
}

/// Puts the call of rankplan's function before the program. Nothing unless that starts a word of its own.
pub fn call(launch: &CheckedLine, goal: &Goal) -> Option<Edit> {
    let start = launch.words.len().checked_sub(launch.programs.first()?.len())?;
    let [before, program] =
        [start.checked_sub(1)?, start].map(|it| launch.words.get(it)?.written.as_ref());
    let program = program.filter(|&it| Some(it) != before)?;
    Some(Edit::new(program.start(), goal.launch.wrapper.call() + " "))
}

/// Whether rankplan wrote the whole script, and so has promised that it follows its job or stops.
pub fn is_own_script(draft: &Draft) -> bool {
    title(&draft.whole()).is_some()
}

/// Gives an `emptied` script the lines that its launch needs. `has_total` says that the launch line
/// states its number of ranks or nodes outright.
pub fn filled(
    draft: &Draft,
    goal: &Goal,
    is_wrapped: bool,
    has_total: bool,
) -> Result<Vec<Edit>, IntoError> {
    let (script, launch) = (draft.whole(), goal.launch);
    let file = launch.line.attachment.as_ref().map(|file| file.name());
    let reads_file = file.is_some_and(|name| {
        draft.command_lines().text().contains(&format!("${name}"))
            || draft.command_lines().text().contains(&format!("${{{name}}}"))
    });
    let title = title(&script);

    let mut lines = String::new();
    if title.is_some() || reads_file {
        let tie = goal.tie.or((reads_file || has_total).then_some(Tie::Line));
        lines += &launch.guard(tie);
    }
    if title.is_some() {
        lines += &launch.grant_check();
    }
    if is_wrapped {
        let facts =
            launch.wrapper.variables().into_iter().filter(|(name, _)| !is_overridable(name));
        lines.extend(facts.map(|(name, value)| format!("export {name}={value}\n")));
        lines += &launch.wrapper.text();
    }
    if reads_file {
        // The shell has one trap for its exit, and the user's goes first.
        lines += &launch.attachment(!script.text().contains("trap "));
    }
    if !lines.is_empty() && !is_bash(script.text()) {
        return Err(IntoError::NotBash);
    }

    let part = draft.with_endings(&marks::own_part(&lines));
    let placed = match own_part(&script) {
        Some(old) if part.is_empty() => Some(Edit::new(with_blank_line_before(&old), "")),
        Some(old) => Some(Edit::new(old, part)),
        None if part.is_empty() => None,
        None => Some(first_place(draft, title.as_ref(), &part)),
    };
    let title = title.map(|old| Edit::new(old, draft.with_endings(&launch.title())));
    Ok(title.into_iter().chain(placed).collect())
}

/// Before the script's own commands, so that those win over any variable of rankplan's lines.
fn first_place(draft: &Draft, title: Option<&Span>, part: &str) -> Edit {
    let script = draft.whole();
    let leading = script.source().lines().take(leading_lines(script.text()).count());
    let is_header = |line: &Span| line.text().contains("#!") || has_header(line.text());
    match title.cloned().or(leading.filter(is_header).last()) {
        Some(line) => {
            let end = line.slice(0..line.text().trim_end_matches('\r').len()).end();
            Edit::new(end, draft.with_endings("\n\n") + part)
        }
        None => {
            let start = script.text().len() - script.text().trim_start_matches('\u{feff}').len();
            Edit::new(script.slice(start..start), part.to_owned() + &draft.with_endings("\n"))
        }
    }
}

/// `part` with the line endings that were written with it.
fn with_blank_line_before(part: &Span) -> Span {
    let (whole, range) = (part.source().whole(), part.range());
    let before = &whole.text()[..range.start];
    let kept = ["\r\n\r\n", "\n\n", "\r\n", "\n"].iter().find_map(|it| before.strip_suffix(it));
    match kept {
        Some(kept) => whole.slice(kept.len()..range.end),
        None => whole.slice(range.start..whole.text().len().min(part.lines().range().end + 1)),
    }
}

fn is_bash(script: &str) -> bool {
    let first = script.lines().next().filter(|line| line.contains("#!"));
    let mut words = first.iter().flat_map(|line| line.split([' ', '/', '\r']));
    rankplan_shell::Dialect::of(script).name() == "bash"
        && (first.is_none() || words.contains(&"bash"))
}
