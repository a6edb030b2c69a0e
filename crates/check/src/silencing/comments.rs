//! Reads `# rankplan: ignore CODE,...`.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::closest;
use rankplan_model::source::{Edit, Source, Span, quoting_of};

const MARK: &str = "rankplan";
const IGNORE: &str = "ignore";
const IGNORE_FILE: &str = "ignore-file";
/// What other linters call it.
const OTHER_VERBS: [&str; 5] = ["allow", "disable", "noqa", "skip", "suppress"];
const MAX_FAULTS: usize = 100;

pub struct Comment {
    /// From its `#` to the end of the line.
    pub span: Span,
    pub is_for_file: bool,
    pub codes: Vec<Code>,
}

/// The words after the mark.
struct Request {
    span: Span,
    verb: Span,
    names: Vec<Span>,
}

/// In order.
pub fn read(script: &Rc<Source>) -> Vec<Comment> {
    let comment = |Request { span, verb, names }| {
        let is_for_file = verb.text() == IGNORE_FILE;
        let codes = names.iter().filter_map(|name| name.text().parse().ok()).collect();
        (is_for_file || verb.text() == IGNORE).then_some(Comment { span, is_for_file, codes })
    };
    requests(script).filter_map(comment).collect()
}

/// What the comments would silence if they were spelt right.
pub fn faults(script: &Rc<Source>) -> impl Iterator<Item = Finding> {
    requests(script).flat_map(|request| request.faults()).take(MAX_FAULTS)
}

fn requests(script: &Rc<Source>) -> impl Iterator<Item = Request> {
    let has_mark = script.text().to_ascii_lowercase().contains(MARK);
    let comments = has_mark.then(|| quoting_of(script.text()).comments);
    let whole = script.whole();
    comments.into_iter().flatten().filter_map(move |range| Request::in_comment(&whole.slice(range)))
}

impl Request {
    /// To the shell a directive is a comment too, so the request may start at a later `#`.
    fn in_comment(comment: &Span) -> Option<Self> {
        let text = comment.text().trim_end();
        let starts = text.match_indices('#').map(|(at, _)| at);
        let mut starts = starts.filter(|&at| at == 0 || text[..at].ends_with([' ', '\t']));
        let (start, rest) = starts.find_map(|at| Some((at, after_mark(&text[at + 1..])?)))?;
        let piece = |piece: &str| {
            let start = piece.as_ptr().addr() - text.as_ptr().addr();
            comment.slice(start..start + piece.len())
        };
        let rest = rest.split('#').next()?.trim();
        let (verb, rest) = rest.split_once([' ', '\t', '=', ':', '[']).unwrap_or((rest, ""));
        let names = names_in(rest).into_iter().map(piece).collect();
        Some(Self { span: comment.slice(start..text.len()), verb: piece(verb), names })
    }

    fn faults(&self) -> Vec<Finding> {
        let verb = self.verb.text();
        if ![IGNORE, IGNORE_FILE].contains(&verb) {
            // Any other comment about rankplan is prose.
            let meant = OTHER_VERBS.contains(&verb).then_some(IGNORE);
            let meant = meant.or(closest(verb, [IGNORE, IGNORE_FILE]));
            let has_code = self.names.iter().any(|name| name.text().parse::<Code>().is_ok());
            let message = format!("`{verb}` silences nothing");
            let meant = meant.filter(|_| has_code || self.names.is_empty());
            return Vec::from_iter(meant.map(|meant| misspelt(message, &self.verb, Some(meant))));
        }
        if self.names.is_empty() {
            let finding = Code::BadIgnore.warning("this comment names no finding to ignore");
            let advice = format!("name the codes, as in `# {MARK}: {verb} idle-cores,straddle`");
            return vec![finding.at(self.span.clone()).advice(advice)];
        }
        let unknown = self.names.iter().filter(|name| name.text().parse::<Code>().is_err());
        let fault = |name: &Span| {
            let meant = closest(name.text(), Code::ALL.iter().map(|code| code.name()));
            misspelt(format!("no finding has the code `{:.60}`", name.text()), name, meant)
        };
        unknown.take(MAX_FAULTS).map(fault).collect()
    }
}

/// The colon may be left out before `ignore`. Before other words, that makes the comment prose.
fn after_mark(text: &str) -> Option<&str> {
    let (mark, rest) = text.trim_start().split_at_checked(MARK.len())?;
    let is_verb = |word| [IGNORE, IGNORE_FILE].contains(&word);
    let without_colon = rest.split_whitespace().next().is_some_and(is_verb).then_some(rest);
    let rest = rest.trim_start().strip_prefix(':').or(without_colon);
    rest.filter(|_| mark.eq_ignore_ascii_case(MARK))
}

/// Commas or blanks part the codes. A reason starts with the first other word after a blank.
fn names_in(list: &str) -> Vec<&str> {
    let list = list.split(" --").next().unwrap_or_default();
    let words = list.split(',').flat_map(|item| item.split_whitespace().enumerate());
    let names = words.map(|(at, word)| (at, word.trim_end_matches([':', ';', '.', ']'])));
    let names = names.take_while(|(at, name)| *at == 0 || name.parse::<Code>().is_ok());
    names.map(|(_, name)| name).collect()
}

fn misspelt(message: String, word: &Span, meant: Option<&str>) -> Finding {
    let finding = Code::BadIgnore.warning(message).at(word.clone());
    match meant {
        Some(meant) => finding.fix(
            Safety::Unsafe,
            format!("write {meant}"),
            vec![Edit::new(word.clone(), meant)],
        ),
        None => finding.advice("take a code from the list that `rankplan explain` prints"),
    }
}
