//! Launch lines in a job whose nodes rest on a guess. No error may rest on that.

use rankplan_launchers::{Guess, Launched, Surroundings};
use rankplan_model::finding::{Code, Finding, Severity};

/// What `model` gives in `surroundings`. A fault that the job's other nodes are free of is softened.
pub fn simulate(
    surroundings: &Surroundings,
    model: impl Fn(&Surroundings) -> Launched,
) -> Launched {
    let launched = model(surroundings);
    let is_fault = |finding: &Finding| finding.severity > Severity::Note;
    let guess = surroundings.grant.and_then(|grant| grant.guess.as_ref());
    let Some(Guess { assumptions, otherwise, is_of_size }) =
        guess.filter(|_| launched.findings.iter().any(is_fault))
    else {
        return launched;
    };
    let other = model(&Surroundings { nodes: otherwise, ..*surroundings });
    let remains = |fault: &Finding| {
        other.findings.iter().any(|it| it.code == fault.code && it.severity >= fault.severity)
    };
    let rests_on_guess = |finding: &&Finding| is_fault(finding) && !remains(finding);
    let softened: Vec<Finding> = (launched.findings.iter().filter(rests_on_guess))
        .map(|fault| soften(fault.clone(), &assumptions.join(", and if ")))
        .collect();
    if softened.is_empty() {
        return launched;
    }
    let open = assumptions.join(", or whether ");
    let doubt = Code::NotModelled.note(format!("it is not known whether {open}"));
    // A number of nodes that is yet to be filled in will be one that suits the line.
    other.with(softened.into_iter().filter(|_| !is_of_size)).guessing(Some(doubt))
}

/// For what the rules find about a plan whose size is a guess.
pub fn soften_errors(findings: &mut [Finding]) {
    for error in findings.iter_mut().filter(|it| it.is_error()) {
        *error = soften(error.clone(), "the ranks and nodes are as many as shown");
    }
}

/// For a command that runs only if something holds that cannot be known.
pub fn soften_conditional(findings: &mut [Finding]) {
    let doubt = "this would be an error, but whether the line runs cannot be known";
    findings.iter_mut().for_each(|finding| finding.soften(doubt));
}

/// An error becomes a warning, and a warning a note.
fn soften(finding: Finding, assumption: &str) -> Finding {
    let severity = if finding.is_error() { Severity::Warning } else { Severity::Note };
    Finding { severity, ..finding }.detail(format!("this holds if {assumption}"))
}
