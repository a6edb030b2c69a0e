//! Which part of a script each `ignore` comment speaks of.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_launchers::registry;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Edit, Source, Span};

use super::comments::{self, Comment};
use crate::input::{self, Input};

#[derive(Default)]
pub struct Scopes {
    in_file: Vec<Code>,
    /// Those of the comments before the first command, which also speak of what has no line.
    in_header: Vec<Code>,
    stretches: HashMap<Code, Vec<Span>>,
    /// By the number of a line, the start of the first comment above it that speaks of it.
    above: HashMap<usize, Span>,
}

/// By the number of a line, the commands that start there, and those that end there.
struct Statements {
    starting: HashMap<usize, Vec<Span>>,
    ending: HashMap<usize, Vec<Span>>,
}

impl Scopes {
    pub fn of(input: &Input) -> Self {
        let (comments, mut scopes) = (comments::read(&input.source), Self::default());
        if comments.is_empty() {
            return scopes;
        }
        let statements = Statements::of(input);
        let header_lines = input::leading_lines(input.source.text()).count();
        let mut next: Option<Span> = None;
        for Comment { span, is_for_file, codes } in comments {
            if is_for_file {
                scopes.in_file.extend(codes);
                continue;
            }
            scopes.in_header.extend(codes.iter().filter(|_| span.line() <= header_lines));
            let line = span.lines();
            let stretch = if line.text().trim_start_matches('\u{feff}').trim() == span.text() {
                next = next.filter(|it| it.line() > span.line()).or_else(|| next_subject(&line));
                let Some(subject) = &next else { break };
                scopes.above.entry(subject.line()).or_insert(line.start());
                line.join(&statements.around(subject, false))
            } else {
                statements.around(&line, true)
            };
            for code in codes.into_iter().unique() {
                scopes.stretches.entry(code).or_default().push(stretch.clone());
            }
        }
        scopes
    }

    /// `launch` is the line that the finding is about, if it is about one.
    pub fn cover(&self, finding: &Finding, launch: Option<&Span>) -> bool {
        let places = [finding.place.span.as_ref(), finding.place.origin.as_ref(), launch];
        let mut stretches = self.stretches.get(&finding.code).into_iter().flatten();
        self.in_file.contains(&finding.code)
            || finding.place.span.is_none() && self.in_header.contains(&finding.code)
            || stretches.any(|it| places.iter().flatten().any(|place| it.contains(&place.start())))
    }

    /// A line that is put between a comment and its command would take the comment for itself.
    pub fn keep_together(&self, edit: &mut Edit) {
        let comment = self.above.get(&edit.span.line()).filter(|it| it.shares_source(&edit.span));
        let Some(comment) = comment else { return };
        let before = edit.span.lines().start().join(&edit.span.start());
        let added = edit.text.trim_end_matches([' ', '\t']);
        if edit.span.text().is_empty() && before.text().trim().is_empty() && added.ends_with('\n') {
            *edit = Edit::new(comment.clone(), [before.text(), added].concat());
        }
    }
}

impl Statements {
    fn of(input: &Input) -> Self {
        let parsed = rankplan_shell::parse(input.script());
        let all = parsed.map(|parsed| parsed.statements()).unwrap_or_default();
        Self {
            starting: all.iter().cloned().into_group_map_by(Span::line),
            ending: all.into_iter().into_group_map_by(|span| span.end().line()),
        }
    }

    /// The line with its continuations, and the whole of each command that starts or also ends there.
    fn around(&self, line: &Span, with_ending: bool) -> Span {
        let lines = line.continued_lines();
        let touching = (lines.line()..=lines.end().line()).flat_map(|number| {
            let ending = self.ending.get(&number).filter(|_| with_ending);
            self.starting.get(&number).into_iter().chain(ending).flatten()
        });
        touching.fold(lines, |all, statement| all.join(statement)).continued_lines()
    }
}

/// The first line after `line` that is a directive or has a command.
fn next_subject(line: &Span) -> Option<Span> {
    let (whole, mut start) = (line.source().whole(), line.range().end);
    whole.text()[start..].split_inclusive('\n').find_map(|text| {
        let range = start..start + text.trim_end_matches('\n').len();
        start += text.len();
        let text = text.trim();
        let is_subject = is_directive(text) || !text.is_empty() && !text.starts_with('#');
        is_subject.then(|| whole.slice(range))
    })
}

/// `##SBATCH` and `# SBATCH` are turned off, but Flux reads `# flux:`.
fn is_directive(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('#') else { return false };
    let is_labelled = || rest.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
    (!rest.starts_with(['#', ' ']) || is_labelled())
        && registry::scheduler_of(&Source::new(None, line)).is_some()
}

#[cfg(test)]
mod tests {
    use rankplan_model::system::MemorySystem;

    use super::*;

    #[test]
    fn a_new_line_goes_above_the_comment_of_its_command() {
        let script = "{\n  # rankplan: ignore straddle\n  srun a\n}\n";
        let input = Input::file(&MemorySystem::new().with_file("job", script), "job".as_ref());
        let (input, at) = (input.unwrap(), script.find("srun").unwrap());
        let after = |at: usize, text: &str| {
            let mut edit = Edit::new(input.source.whole().slice(at..at), text);
            Scopes::of(&input).keep_together(&mut edit);
            Edit::apply(&[edit], &input.source.whole())
        };
        let expected = script.replace("  #", "  export A=1\n  #");
        assert_eq!(after(at - 2, "  export A=1\n"), expected);
        assert_eq!(after(at, "export A=1\n  "), expected);
        assert_eq!(after(at, "A=1 "), script.replace("srun", "A=1 srun"));
    }
}
