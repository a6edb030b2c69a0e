//! Reads `# rankplan: ignore CODE,...`.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::closest;
use rankplan_model::source::{Edit, Source, Span, quoting_of};

const MARK: &str = "rankplan:";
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
    let comments = script.text().contains(MARK).then(|| quoting_of(script.text()).comments);
    let whole = script.whole();
    comments.into_iter().flatten().filter_map(move |range| Request::in_comment(&whole.slice(range)))
}

impl Request {
    /// To the shell a directive is a comment too, so the request may start at a later `#`.
    fn in_comment(comment: &Span) -> Option<Self> {
        let text = comment.text().trim_end();
        let starts = text.match_indices('#').map(|(at, _)| at);
        let mut starts = starts.filter(|&at| at == 0 || text[..at].ends_with([' ', '\t']));
        let (start, rest) =
            starts.find_map(|at| Some((at, text[at + 1..].trim_start().strip_prefix(MARK)?)))?;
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
            let advice = format!("name the codes, as in `# {MARK} {verb} idle-cores,straddle`");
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

/// Commas part the codes, and what follows the last is a reason. Blanks will do if there is none.
fn names_in(list: &str) -> Vec<&str> {
    let list = list.split(" --").next().unwrap_or_default().trim_end_matches(']');
    let words = list.split([',', ' ', '\t']).filter(|word| !word.is_empty()).collect_vec();
    if words.iter().all(|word| word.parse::<Code>().is_ok()) {
        return words;
    }
    let items = list.split(',').take_while_inclusive(|it| it.split_whitespace().nth(1).is_none());
    let names = items.filter_map(|item| item.split_whitespace().next());
    names.map(|name| name.trim_end_matches([':', ';', '.', ']'])).collect()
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
