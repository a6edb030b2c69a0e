//! Counts that a script keeps in variables of its own, as in `RANKS_PER_NODE=4`.

use itertools::Itertools;
use rankplan_launchers::LineOption;
use rankplan_model::source::{Edit, Span, Text};
use rankplan_model::threads::OPEN_MP_COUNT;

use super::line::Line;

/// What an option or `OMP_NUM_THREADS` says of the size or the places of a launch's ranks.
struct Count {
    name: String,
    value: Text,
    /// The option's words in the script.
    written: Vec<Span>,
}

/// Edits that give the variables behind the counts of `old` the values of `new`, so that the line
/// can stay as it is. A variable is left if one of its uses is right, or if it has others.
pub fn reassigned(old: &Line, new: &Line) -> Vec<Edit> {
    let (counts, wanted) = (counts_of(old), counts_of(new));
    let number = |count: &Count| count.value.known().ok()?.parse::<u32>().ok();
    let change = |count: &Count| {
        let new = wanted.iter().find(|it| it.name == count.name).and_then(number)?;
        Some(Edit::new(number(count).and(count.value.literal())?, new.to_string()))
    };
    let is_change = |edit: &Edit| edit.span.text() != edit.text;
    let edits = counts.iter().filter_map(change).sorted_by_key(is_change);
    let edits = edits.unique_by(|edit| edit.span.range()).filter(is_change);
    edits.filter(|edit| serves_only(old, &counts, &edit.span)).collect()
}

/// That of threads comes first.
fn counts_of(line: &Line) -> Vec<Count> {
    let of_options = line.with_editor(|editor| {
        let count = |option: &LineOption| {
            let LineOption { name, purpose, value, positions, .. } = option.clone();
            let words = editor.words()[positions].iter();
            let written = words.filter_map(|word| word.written.clone()).collect();
            let is_count = purpose.is_count() || purpose.is_binding() || name == OPEN_MP_COUNT;
            Some(Count { name, value: value.filter(|_| is_count)?, written })
        };
        Some(editor.options().iter().filter_map(count).collect_vec())
    });
    let exported = line.launch.environment.get(OPEN_MP_COUNT).cloned();
    let exported =
        exported.map(|value| Count { name: OPEN_MP_COUNT.into(), value, written: Vec::new() });
    let all = of_options.into_iter().flatten().chain(exported);
    all.sorted_by_key(|count| count.name != OPEN_MP_COUNT).collect()
}

/// Whether `value` is assigned to a variable on which nothing depends but these counts of `line`.
fn serves_only(line: &Line, counts: &[Count], value: &Span) -> bool {
    let is_count =
        |span: &Span| counts.iter().flat_map(|it| &it.written).any(|it| it.contains(span));
    let is_scripts = line.launch.whole_span.as_ref().is_some_and(|it| it.shares_source(value));
    let mut names = Vec::from_iter(assigned(value.lines().text()).map(str::to_owned));
    let mut done = 0;
    while let Some(name) = names.get(done).cloned() {
        // The program may read a variable that is exported.
        if line.launch.environment.contains_key(&*name) {
            return false;
        }
        for mention in mentions(&value.source().whole(), &name) {
            let statement = mention.lines();
            match assigned(statement.text()) {
                _ if is_count(&mention) || only_tells(statement.text()) => {}
                Some(OPEN_MP_COUNT) if !line.has_others => {}
                Some(other) if names.iter().any(|it| it == other) => {}
                Some(other) => names.push(other.to_owned()),
                None => return false,
            }
        }
        done += 1;
    }
    is_scripts && done > 0
}

fn mentions<'a>(script: &'a Span, name: &'a str) -> impl Iterator<Item = Span> + 'a {
    let text = script.text();
    let ranges = text.match_indices(name).map(move |(start, _)| start..start + name.len());
    let words = ranges.filter(move |it| {
        !text[..it.start].ends_with(is_of_name) && !text[it.end..].starts_with(is_of_name)
    });
    words.map(|range| script.slice(range))
}

fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The variable to which a line gives one word or the result of arithmetic, if it does no more.
fn assigned(line: &str) -> Option<&str> {
    let code = line.split(" #").next()?.trim();
    let (name, value) = code.strip_prefix("export ").unwrap_or(code).split_once('=')?;
    let value = value.trim_matches(['"', '\'']);
    let sum = value.strip_prefix("$((").and_then(|it| it.strip_suffix("))"));
    let is_plain = match sum {
        Some(sum) => !sum.contains("))") && !sum.contains("$("),
        None => !value.contains([' ', '\t', '(']),
    };
    (is_plain && !value.contains([';', '`']) && name.chars().all(is_of_name)).then_some(name)
}

/// Whether a line is a comment, or prints to the job's output.
fn only_tells(line: &str) -> bool {
    let line = line.trim_start();
    let prints = line.starts_with("echo ") || line.starts_with("printf ");
    line.starts_with('#')
        || prints && !line.contains(['>', '|', ';', '&', '`']) && !line.contains("$(")
}
