//! A script's fixes, as a program would apply them from the JSON report.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Sandbox, list, text};

#[derive(Debug, PartialEq)]
pub struct Offer {
    pub summary: String,
    pub is_safe: bool,
    /// The whole script after it.
    pub script: String,
}

/// The fixes with edits of the first finding with `code`, when `script` is checked with `flags`.
pub fn offers(flags: &str, script: &str, code: &str) -> Vec<Offer> {
    offers_in(Sandbox::new(), flags, script, code)
}

/// The same beside other files.
pub fn offers_in(sandbox: Sandbox, flags: &str, script: &str, code: &str) -> Vec<Offer> {
    let sandbox = sandbox.file("job.sh", script);
    let finding = sandbox.finding(&format!("check {flags} job.sh"), code);
    let offer = |fix: &Value| Offer {
        summary: text(&fix["summary"]).into(),
        is_safe: fix["safety"] == "safe",
        script: edited(script, list(&fix["edits"])),
    };
    list(&finding["fixes"]).iter().filter(|fix| fix["edits"].is_array()).map(offer).collect()
}

fn edited(script: &str, edits: &[Value]) -> String {
    let place =
        |edit: &Value| ["start", "end"].map(|it| edit["span"][it].as_u64().unwrap() as usize);
    let (mut edited, mut next) = (String::new(), 0);
    for edit in edits.iter().sorted_by_key(|edit| place(edit)) {
        let [start, end] = place(edit);
        edited.extend([&script[next..start.max(next)], text(&edit["text"])]);
        next = end.max(next);
    }
    edited + &script[next..]
}

/// `script` after `check --fix` with `flags`.
pub fn fixed(flags: &str, script: &str) -> String {
    let sandbox = Sandbox::new().file("job.sh", script);
    let output = sandbox.run(&format!("check --fix {flags} job.sh"));
    assert!(output.status < 2, "{output:?}");
    std::fs::read_to_string(sandbox.path("job.sh")).unwrap()
}
