//! What is wrong with a script as a text, whatever its commands do.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::listed;
use rankplan_model::source::{Edit, Source};

use crate::input::{Input, Kind};

pub fn of(input: &Input) -> Vec<Finding> {
    let script = &input.source;
    let findings = match input.kind {
        Kind::Rankfile(_) => Vec::new(),
        _ if input.is_judged_by_scheduler() => vec![placeholders(script)],
        Kind::Batch { .. } => vec![placeholders(script), carriage_returns(script)],
        Kind::Shell => {
            vec![placeholders(script), carriage_returns(script), late_interpreter(script)]
        }
    };
    match input.is_blank() {
        true => vec![Code::ScriptError.error("the script is empty")],
        false => findings.into_iter().flatten().collect(),
    }
}

fn placeholders(script: &Rc<Source>) -> Option<Finding> {
    let all = script.whole().placeholders().collect_vec();
    let first = all.first()?.clone();
    let distinct = all.iter().unique_by(|span| span.text());
    let named = distinct.map(|span| match script.name {
        Some(_) => format!("`{:.80}` (line {})", span.text(), span.line()),
        None => format!("`{:.80}`", span.text()),
    });
    let message = format!("the script is not filled in: it has {}", listed(named, 12));
    Some(Code::Placeholder.error(message).at(first).advice("put your own values in their place"))
}

fn carriage_returns(script: &Rc<Source>) -> Option<Finding> {
    let whole = script.whole();
    let each = script.text().match_indices("\r\n").map(|(at, _)| whole.slice(at..at + 1));
    let edits = each.map(|span| Edit::new(span, "")).collect_vec();
    let first = edits.first()?.span.clone();
    let finding = Code::ScriptError.error("the script has CRLF line ends").at(first);
    Some(finding.fix(Safety::Safe, "save it with LF line ends, or run dos2unix on it", edits))
}

fn late_interpreter(script: &Rc<Source>) -> Option<Finding> {
    let rest = script.text().trim_start_matches(['\u{feff}', ' ', '\n']);
    let before = script.whole().slice(0..script.text().len() - rest.len());
    (rest.starts_with("#!") && !before.text().is_empty()).then(|| {
        let message = "`#!` is not the script's first two bytes, so it has no effect, and sbatch would refuse the script";
        let summary = "remove the byte-order mark or blank space before it";
        Code::ScriptError.warning(message).at(before.clone()).fix(Safety::Safe, summary, vec![Edit::new(before, "")])
    })
}
