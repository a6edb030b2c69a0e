//! The parts of a script that were not followed, and what that means for the verdict.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::source::{Edit, Source};
use rankplan_shell::{Dialect, Fault, GaveUp, Parsed, Trace, Unread};

use crate::checked::CheckedLine;
use crate::direct::is_direct;

/// In the path of a file that makes software available, and knows nothing of the job.
const ACTIVATION: &str =
    "/etc/ /init/ activate bashrc bash_profile .profile conda lmod mamba module setvars spack";
/// In the name of a file that sets variables, and launches nothing.
const ENVIRONMENT: &str =
    "compil env export init load path profile setup software source start vars";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Activation,
    Environment,
    Unknown,
}

pub fn past_limit(past: GaveUp) -> Finding {
    Code::NotModelled.note(past.to_string()).at(past.span)
}

pub fn of(script: &Rc<Source>, parsed: &Parsed, trace: &Trace) -> Vec<Finding> {
    // bash never reads what follows the last `exit`.
    let fault = parsed.fault.as_ref().filter(|_| trace.exit.is_none());
    let mut findings = fault.map(|fault| of_fault(fault, &parsed.dialect)).unwrap_or_default();
    findings.extend(parsed.open_document.as_ref().map(|tag| {
        let message =
            format!("no line is just `{tag}`, so the rest of the script is a here-document");
        let end = script.lines().find(|line| line.text().trim_ascii() == tag);
        let edits = Vec::from_iter(end.map(|line| Edit::new(line, tag)));
        // What the document has swallowed then runs.
        let summary = "end the document with its tag alone, with no blank before or after it";
        Code::ScriptError.warning(message).fix(Safety::Unsafe, summary, edits)
    }));
    findings.extend(parsed.open_document.as_ref().map(|_| {
        Code::NotModelled.note("what the open here-document swallows is neither run nor checked")
    }));
    findings.extend(trace.gave_up.clone().map(past_limit));
    findings.extend(trace.unparsed.as_ref().map(|command| {
        Code::NotModelled
            .note("this runs shell text that cannot be parsed to its end")
            .at(command.span.clone())
    }));
    // Beside a launch, another script mostly prepares or tidies.
    let has_launch = trace.invocations.iter().any(|it| !is_direct(&it.words));
    let doubtful = trace
        .unread
        .iter()
        .filter(|file| purpose(file) == Purpose::Unknown && (file.is_sourced || !has_launch));
    findings.extend(
        doubtful.unique_by(|file| file.command.span.as_ref().map(|it| it.range())).map(|file| {
            not_read(
                file,
                if has_launch {
                    "it may hold or change a launch"
                } else {
                    "no launch in it is checked"
                },
            )
        }),
    );
    findings
}

fn of_fault(Fault { span, cause, is_certain }: &Fault, dialect: &Dialect) -> Vec<Finding> {
    let doubt = match dialect {
        _ if *is_certain => {
            let error = Code::ScriptError.error(format!("bash cannot parse the script: {cause}"));
            return vec![
                error
                    .detail("it runs the commands before this one, and then fails")
                    .at(span.clone()),
            ];
        }
        Dialect::Bash => format!("the script is followed only up to the command in which {cause}"),
        Dialect::Other(name) => {
            format!("the script is for {name}, so only its directives are checked")
        }
        other => format!(
            "the script is for {}, and is followed only while it reads like bash",
            other.name()
        ),
    };
    let note = Code::NotModelled.note(doubt).at(span.clone());
    vec![if *dialect == Dialect::Bash {
        note.advice("ask `bash -n` whether that is a fault")
    } else {
        note
    }]
}

/// A default such as `${NP:-8}` is not certain once a file that cannot be read may have set the variable.
pub fn doubt_defaults(trace: &Trace, launches: &mut [CheckedLine]) {
    let first =
        trace.unread.iter().find(|file| file.is_sourced && purpose(file) != Purpose::Activation);
    let Some(file) = first else { return };
    for (invocation, launch) in trace.invocations.iter().zip(launches).skip(file.position) {
        let is_an_option =
            |span| launch.span.as_ref().is_some_and(|options| options.contains(span));
        let Some(default) = invocation.defaults.iter().find(|&span| is_an_option(span)) else {
            continue;
        };
        let doubt = format!("it may set what `{}` has a default for", default.text());
        for error in launch.findings.iter_mut().filter(|finding| finding.is_error()) {
            error.severity = Severity::Warning;
            error
                .details
                .push(format!("this is an error if {} leaves the default as it is", name(file)));
        }
        launch
            .findings
            .extend((purpose(file) == Purpose::Environment).then(|| not_read(file, &doubt)));
    }
}

fn purpose(file: &Unread) -> Purpose {
    let has_any =
        |text: &str, stems: &str| stems.split(' ').any(|stem| text.to_lowercase().contains(stem));
    if has_any(file.path.shown(), ACTIVATION) {
        Purpose::Activation
    } else if has_any(file.path.base_name(), ENVIRONMENT) || file.path.shown().ends_with("rc") {
        Purpose::Environment
    } else {
        Purpose::Unknown
    }
}

/// As the script has it, since a path may come from a file that a report must not quote.
fn name(file: &Unread) -> String {
    let written = file.path.written.as_ref().filter(|span| span.source().is_quotable);
    written
        .map_or_else(|| "a file that this leads to".to_owned(), |span| format!("`{}`", span.text()))
}

fn not_read(file: &Unread, consequence: &str) -> Finding {
    Code::NotModelled
        .note(format!("{} cannot be read, and {consequence}", name(file)))
        .advice("run the check where the job would find that file")
        .at(file.command.span.clone())
}
