//! The lines of a script as they would read after a fix.

use std::fmt::Write;
use std::iter::zip;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use rankplan_model::finding::Fix;

use crate::text::one_line;

/// A fix that edits more stretches of lines is only described.
const MAX_STRETCHES: usize = 4;
const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();

/// The numbers are those that the lines have before the fix.
enum Row<'a> {
    /// A line that stays, edited or not.
    Kept(usize, &'a str),
    Removed(usize, &'a str),
    Added(&'a str),
    /// Between two stretches.
    Gap,
}

/// With colours, and empty if there is nothing to show.
pub fn shown(fix: &Fix) -> String {
    let stretches = fix.rewritten();
    if stretches.is_empty() || stretches.len() > MAX_STRETCHES {
        return String::new();
    }
    let each = stretches.iter().flat_map(|(old, new)| {
        let old_text = old.text().trim_start_matches('\u{feff}');
        [Row::Gap].into_iter().chain(rows(old.line(), old_text, new))
    });
    let last = stretches.iter().map(|(old, _)| old.end().line()).max().unwrap_or_default();
    let mut text = String::new();
    for row in each.chain([Row::Gap]) {
        let (number, mark, style, line) = match row {
            Row::Kept(number, line) => (Some(number), '|', GUTTER, line),
            Row::Removed(number, line) => (Some(number), '-', AnsiColor::Red.on_default(), line),
            Row::Added(line) => (None, '+', AnsiColor::Green.on_default(), line),
            Row::Gap => (None, '|', GUTTER, ""),
        };
        let (number, width) = (number.iter().join(""), last.to_string().len());
        let line = format!(" {}", one_line(line.trim_end()));
        _ = writeln!(text, "{style}{number:>width$} {mark}{style:#}{}", line.trim_end());
    }
    text
}

/// Where the number of lines changes, those that differ are shown as a diff.
fn rows<'a>(first: usize, old: &'a str, new: &'a str) -> Vec<Row<'a>> {
    let [old, new] = [old, new].map(|text| text.lines().map(str::trim_end).collect_vec());
    let numbered = |lines: &[&'a str], from, row: fn(usize, &'a str) -> Row<'a>| {
        zip(first + from.., lines).map(|(number, line)| row(number, line)).collect_vec()
    };
    if old.len() == new.len() {
        return numbered(&new, 0, Row::Kept);
    }
    let head = zip(&old, &new).take_while(|(a, b)| a == b).count();
    let tails = zip(old[head..].iter().rev(), new[head..].iter().rev());
    let tail = tails.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let parts = [
        numbered(&old[..head], 0, Row::Kept),
        numbered(&old[head..old_end], head, Row::Removed),
        new[head..new_end].iter().map(|line| Row::Added(line)).collect(),
        numbered(&old[old_end..], old_end, Row::Kept),
    ];
    parts.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use rankplan_model::source::{Edit, Source};

    use super::*;

    const SCRIPT: &str = "#!/bin/sh\r\ncd run\r\n#SBATCH -n4\r\n\r\nsrun ./app\r\n";

    /// Each edit is the text before which it starts, the text that it replaces, and the new one.
    fn after(edits: &[(&str, &str, &str)]) -> String {
        let whole = Source::new(None, SCRIPT).whole();
        let edit = |&(at, old, new): &(&str, &str, &str)| {
            let start = SCRIPT.find(at).unwrap();
            Edit::new(whole.slice(start..start + old.len()), new)
        };
        let fix = Fix { edits: edits.iter().map(edit).collect(), ..Fix::default() };
        anstream::adapter::strip_str(&shown(&fix)).to_string()
    }

    #[test]
    fn an_edited_line_is_shown_as_it_then_reads() {
        assert_eq!(after(&[("./app", "", "-c8 ")]), "  |\n5 | srun -c8 ./app\n  |\n");
    }

    #[test]
    fn a_line_that_comes_or_goes_is_marked() {
        let added = after(&[("srun", "", "export A=1\r\n")]);
        assert_eq!(added, "  |\n  + export A=1\n5 | srun ./app\n  |\n");
        let removed = after(&[("cd", "cd run\r\n", "")]);
        assert_eq!(removed, "  |\n2 - cd run\n3 | #SBATCH -n4\n  |\n");
        let last = after(&[("srun", "srun ./app\r\n", "")]);
        assert_eq!(last, "  |\n5 - srun ./app\n  |\n");
    }
}
