//! Why a script gets no allocation, and edits after which it would.

use rankplan_model::finding::{Finding, Loss, Safety};
use rankplan_model::source::{Edit, Span};

use super::directive_edits::{SbatchEditor, ask_for};
use super::error::{Obstacle, OptionError, Reason, ScriptError};
use super::options::{Opt, Tool};
use super::sbatch_call::SbatchCall;
use super::{guesses, punctuation, resizing};
use crate::header_editor::line_ending;
use crate::wanted::Wanted;

pub fn explain(obstacle: &Obstacle, sbatch: SbatchCall) -> Finding {
    let (finding, script) = (obstacle.finding(Tool::Sbatch), sbatch.script.whole());
    let deleting = |range| Edit::new(script.slice(range), "");
    match &*obstacle.reason {
        Reason::Script(ScriptError::ByteOrderMark) => {
            let edits = vec![deleting(0..'\u{feff}'.len_utf8())];
            finding.fix(Safety::Safe, "save the file without the mark", edits)
        }
        Reason::Script(ScriptError::NoInterpreter) => with_interpreter(finding, &script),
        Reason::Script(ScriptError::DosLineEnds) => {
            let edits = script.text().match_indices("\r\n").map(|(at, _)| deleting(at..at + 1));
            finding.fix(Safety::Safe, "convert the file, as with dos2unix", edits.collect())
        }
        Reason::Option(OptionError::NoSuchOption { option, .. })
            if option.known_start().starts_with(&Opt::CpuBind.to_string()) =>
        {
            finding.advice("give it to srun, or export SLURM_CPU_BIND")
        }
        &Reason::Option(OptionError::Conflict(first, second)) => {
            [second, first].into_iter().fold(finding, |finding, option| {
                finding.lossy_fix(
                    Loss::Part,
                    format!("leave out {option}"),
                    without(option, sbatch),
                )
            })
        }
        Reason::Option(OptionError::Needs(Opt::GpusPerTask, _)) => with_size(finding, sbatch),
        Reason::Misfit(misfit) | Reason::Pends(misfit) => {
            resizing::for_misfit(finding, misfit, sbatch)
        }
        reason => match &obstacle.place.span {
            Some(blamed) => with_typing_fix(finding, reason, blamed, sbatch),
            None => finding,
        },
    }
}

fn without(option: Opt, sbatch: SbatchCall) -> Vec<Edit> {
    let edits = SbatchEditor::read(sbatch.script, sbatch.options).and_then(|mut header| {
        header.remove(option);
        header.finish()
    });
    edits.unwrap_or_default()
}

/// The size that Slurm gives any other job that names none.
fn with_size(finding: Finding, sbatch: SbatchCall) -> Finding {
    let components = sbatch.components().unwrap_or_default();
    let has = |option| components.iter().any(|settings| settings.has(option));
    let (summary, wanted) = match (has(Opt::NtasksPerNode), has(Opt::Nodes)) {
        (true, _) => ("ask for one node", Wanted { nodes: Some(1), ..Wanted::default() }),
        (_, true) => (
            "ask for one task on each node",
            Wanted { tasks_per_node: Some(1), ..Wanted::default() },
        ),
        _ => ("ask for one task", Wanted { tasks: Some(1), ..Wanted::default() }),
    };
    let edits = ask_for(sbatch.script, sbatch.options, &wanted);
    match edits.filter(|edits| !edits.is_empty() && resizing::fits(edits, sbatch)) {
        Some(edits) => finding.fix(Safety::Unsafe, summary, edits),
        None => finding,
    }
}

/// The script may have the line further down, or mistyped.
fn with_interpreter(finding: Finding, script: &Span) -> Finding {
    let ending = line_ending(script);
    let head = script.source().lines().take_while(|line| {
        line.text().trim_ascii().chars().next().is_none_or(|first| "#!".contains(first))
    });
    let own = head.into_iter().find_map(|line| {
        let path = line.text().trim_ascii().trim_start_matches(['#', '!', ' ']);
        let is_it = ["/bin/", "/usr/bin/"].iter().any(|folder| path.starts_with(folder));
        is_it.then(|| (format!("#!{path}"), line.range()))
    });
    let Some((interpreter, line)) = own else {
        let edits = vec![Edit::new(script.start(), format!("#!/bin/bash{ending}"))];
        let is_csh = script.text().lines().any(|line| line.trim_start().starts_with("setenv "));
        let safety = if is_csh { Safety::Unsafe } else { Safety::Safe };
        return finding.fix(safety, "make `#!/bin/bash` the first line", edits);
    };
    let old = script.slice(line.start..script.text().len().min(line.end + 1));
    let new = format!("{interpreter}{ending}");
    let edits = match script.text()[..line.start].trim_ascii() {
        "" => vec![Edit::new(script.start().join(&old), new)],
        _ => vec![Edit::new(script.start(), new), Edit::new(old, "")],
    };
    finding.fix(Safety::Safe, format!("make `{interpreter:.60}` the first line"), edits)
}

fn with_typing_fix(
    finding: Finding,
    reason: &Reason,
    blamed: &Span,
    sbatch: SbatchCall,
) -> Finding {
    let release = sbatch.release();
    let of_words = guesses::typed_wrongly(reason, blamed, Tool::Sbatch, release);
    let of_words = of_words.into_iter().filter_map(|guess| {
        Some((guess.safety, guess.summary, vec![Edit::new(guess.old.literal()?, guess.new)]))
    });
    let is_in_script = blamed.shares_source(&sbatch.script.whole());
    // A typing error may give way to one on another line.
    let works = |edits: &[Edit]| {
        let outcome = SbatchCall { script: &sbatch.script.edited(edits), ..sbatch }.allocate();
        outcome.err().is_none_or(|Obstacle { reason, place }| {
            reason.is_undecided() || place.span.is_some_and(|span| span.line() != blamed.line())
        })
    };
    let mut all = punctuation::guesses(reason, blamed, release).into_iter().chain(of_words);
    match all.find(|(.., edits)| !is_in_script || works(edits)) {
        Some((safety, summary, edits)) => finding.fix(safety, summary, edits),
        None => finding,
    }
}
