//! Findings as SARIF 2.1.0, which code hosts and editors read.

use std::io::{self, Write};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rankplan_model::finding::{Code, Finding, Fix};
use rankplan_model::source::{Edit, Span};
use serde_json::{Value, json};

use crate::findings::label;
use crate::rows::write_json;
use crate::text::grouped;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A file that was to be checked, and was not.
pub struct Unchecked<'a> {
    pub file: &'a str,
    pub cause: String,
}

pub fn write(
    findings: &[&Finding],
    unchecked: &[Unchecked],
    out: &mut dyn Write,
) -> io::Result<()> {
    let codes = findings.iter().map(|finding| finding.code).unique();
    let codes = codes.sorted_by_key(|code| code.name()).collect_vec();
    let notification = |Unchecked { file, cause }: &Unchecked| json!({ "level": "error", "message": message(cause), "locations": [location(file, None)] });
    let run = json!({
        "tool": { "driver": {
            "name": "rankplan",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": codes.iter().map(rule).collect_vec(),
        } },
        "invocations": [{
            "executionSuccessful": unchecked.is_empty(),
            "toolExecutionNotifications": unchecked.iter().map(notification).collect_vec(),
        }],
        "columnKind": "unicodeCodePoints",
        "results": findings.iter().map(|finding| result(finding, &codes)).collect_vec(),
    });
    write_json(&json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }), out)
}

fn rule(code: &Code) -> Value {
    let first_paragraph = code.explanation().split("\n\n").next().unwrap_or_default();
    json!({
        "id": code.name(),
        "shortDescription": message(code.summary()),
        "fullDescription": message(&first_paragraph.replace('\n', " ")),
        "help": message(code.explanation()),
    })
}

fn result(finding: &Finding, codes: &[Code]) -> Value {
    // Code hosts show the message, and no fixes.
    let advice = finding.fixes.iter().map(|fix| format!("{}: {}", label(fix), fix.summary));
    let mut text = [&finding.message].into_iter().chain(&finding.details).cloned().chain(advice);
    let own = finding.file().map(|file| location(file, finding.place.span.as_ref()));
    let origin = finding.place.origin.as_ref().and_then(|origin| {
        let mut location = location(origin.source().name.as_ref()?, Some(origin));
        location["message"] = message("written here");
        Some(location)
    });
    json!({
        "ruleId": finding.code,
        "ruleIndex": codes.iter().position(|&code| code == finding.code),
        "level": finding.severity,
        "message": message(&text.join("\n")),
        "locations": own.as_slice(),
        "relatedLocations": origin.as_slice(),
        "fixes": finding.fixes.iter().filter_map(fix).unique().collect_vec(),
    })
}

/// Nothing for advice, or for the edit of a command line.
fn fix(fix: &Fix) -> Option<Value> {
    let replacement = |edit: Edit| json!({ "deletedRegion": region(&edit.span), "insertedContent": { "text": edit.text } });
    let change = |(file, edits): (Option<String>, Vec<&Edit>)| {
        let edits = edits.into_iter().cloned().sorted_by_key(|edit| edit.span.range().start);
        // Ours may overlap or start at one place, and SARIF's may not.
        let parted = edits.coalesce(|a, b| match a.span.touches(&b.span) {
            true => {
                let span = a.span.join(&b.span);
                Ok(Edit::new(span.clone(), Edit::apply(&[a, b], &span)))
            }
            false => Err((a, b)),
        });
        let replacements = parted.map(replacement).collect_vec();
        Some(json!({ "artifactLocation": artifact(&file?), "replacements": replacements }))
    };
    let by_file = grouped(&fix.edits, |edit| edit.span.source().name.clone());
    let changes: Vec<Value> = by_file.into_iter().map(change).collect::<Option<_>>()?;
    (!changes.is_empty()).then(|| {
        json!({
            "description": message(&fix.summary),
            "artifactChanges": changes,
            "properties": { "safety": fix.safety },
        })
    })
}

/// What is about a whole file is on its first line, since code hosts want a line.
fn location(file: &str, span: Option<&Span>) -> Value {
    let region = span.map_or(json!({ "startLine": 1 }), region);
    json!({ "physicalLocation": { "artifactLocation": artifact(file), "region": region } })
}

fn artifact(file: &str) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let path = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED_IN_PATHS);
    json!({ "uri": format!("{scheme}{path}") })
}

fn region(span: &Span) -> Value {
    let (end, bytes) = (span.end(), span.bytes());
    json!({
        "startLine": span.line(),
        "startColumn": span.column(),
        "endLine": end.line(),
        "endColumn": end.column(),
        "byteOffset": bytes.start,
        "byteLength": bytes.len(),
    })
}

/// In a message, `{0}` would be a placeholder and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

#[cfg(test)]
mod tests {
    use rankplan_model::source::Source;

    use super::*;

    #[test]
    fn edits_that_overlap_become_one_replacement() {
        let line = Source::new(Some("job".into()), "srun -a -b app").whole();
        let edits = vec![Edit::new(line.slice(7..11), ""), Edit::new(line.slice(5..8), "")];
        let fix = fix(&Fix { edits, ..Fix::default() }).unwrap();
        let [only] = &fix["artifactChanges"][0]["replacements"].as_array().unwrap()[..] else {
            panic!("{fix}")
        };
        assert_eq!(["startColumn", "endColumn"].map(|it| &only["deletedRegion"][it]), [6, 12]);
    }

    #[test]
    fn a_scripts_words_stay_text() {
        assert_eq!(message("{0} [a](b)")["text"], "{{0}} [a] (b)");
    }
}
