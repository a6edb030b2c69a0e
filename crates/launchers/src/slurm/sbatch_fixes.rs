//! Why a script gets no allocation, and edits after which it would. Each is tried on the model first.

use itertools::Itertools;
use rankplan_model::finding::{Finding, Safety};
use rankplan_model::source::{Edit, Source, Span, rewrite};

use super::directives;
use super::error::{Obstacle, OptionError, Reason, ScriptError};
use super::guesses::{self, Guess};
use super::job_resources::JobResources;
use super::options::{Opt, Tool};
use super::release::Release;
use super::sbatch_call::SbatchCall;
use super::settings::{Origin, Settings};

pub fn explain(obstacle: &Obstacle, sbatch: SbatchCall) -> Finding {
    let (finding, script) = (obstacle.finding(Tool::Sbatch), sbatch.script.whole());
    let deleting = |range| Edit::new(script.slice(range), "");
    match &*obstacle.reason {
        Reason::Script(ScriptError::ByteOrderMark) => {
            let edits = vec![deleting(0..'\u{feff}'.len_utf8())];
            finding.fix(Safety::Safe, "save the file without the mark", edits)
        }
        Reason::Script(ScriptError::NoInterpreter) => {
            finding.advice("make `#!/bin/bash` the first line")
        }
        Reason::Script(ScriptError::DosLineEnds) => {
            let edits = script.text().match_indices("\r\n").map(|(at, _)| deleting(at..at + 1));
            finding.fix(Safety::Safe, "convert the file, as with dos2unix", edits.collect())
        }
        Reason::Option(OptionError::NoSuchOption { option, .. })
            if option.known_start().starts_with(&Opt::CpuBind.to_string()) =>
        {
            finding.advice("give it to srun, or export SLURM_CPU_BIND")
        }
        Reason::Misfit(misfit) | Reason::Pends(misfit) => with_remedy(
            finding,
            misfit.remedies(),
            &sbatch.components().unwrap_or_default(),
            sbatch,
        ),
        reason => match obstacle.place.span.as_ref().filter(|span| span.shares_source(&script)) {
            Some(blamed) => with_typing_fix(finding, reason, blamed, sbatch),
            None => finding,
        },
    }
}

/// The findings of a job, with a fix for each limit that it breaks.
pub fn with_limits_kept(job: &JobResources, sbatch: SbatchCall) -> Vec<Finding> {
    let breaches = job.breaches(sbatch.cluster);
    let fixed = |finding: &Finding| {
        let own = breaches.iter().filter(|(_, breach)| breach.finding == *finding);
        let own = own.filter(|(option, _)| [Opt::Time, Opt::Nodes].contains(option));
        let remedies = own.map(|(option, breach)| (*option, breach.limit.clone())).collect();
        with_remedy(finding.clone(), remedies, std::slice::from_ref(&job.request.settings), sbatch)
    };
    job.findings.iter().map(fixed).collect()
}

/// With the first of these values for an option that makes the job fit.
fn with_remedy(
    finding: Finding,
    remedies: Vec<(Opt, String)>,
    components: &[Settings],
    sbatch: SbatchCall,
) -> Finding {
    let working = |((option, amount), settings): ((Opt, String), &Settings)| {
        let (setting, guess) = (settings.get(option)?, guesses::resized(settings, option, &amount));
        let (edits, outcome) = if let Origin::Directive = setting.origin {
            let edits = vec![edit(&guess)?];
            let outcome = after(&edits, sbatch);
            (edits, outcome)
        } else {
            let options = &guesses::with_value(sbatch.options, setting, &guess.new)?;
            (
                rewrite(sbatch.options, options),
                SbatchCall { options, ..sbatch }.allocate().map(drop),
            )
        };
        outcome
            .err()
            .is_none_or(|obstacle| obstacle.reason.is_undecided())
            .then_some((guess, edits))
    };
    match remedies.into_iter().cartesian_product(components).find_map(working) {
        Some((guess, edits)) => finding.fix(guess.safety, guess.summary, edits),
        None => finding,
    }
}

fn with_typing_fix(
    finding: Finding,
    reason: &Reason,
    blamed: &Span,
    sbatch: SbatchCall,
) -> Finding {
    let release = sbatch.release();
    let of_words = guesses::typed_wrongly(reason, Tool::Sbatch, release)
        .into_iter()
        .filter_map(|guess| Some((guess.safety, guess.summary.clone(), vec![edit(&guess)?])));
    let of_line =
        punctuation(reason, blamed, release).into_iter().filter(|(.., edits)| !edits.is_empty());
    // A typing error may give way to one on another line.
    let works = |edits: &[Edit]| {
        after(edits, sbatch).err().is_none_or(|Obstacle { reason, place }| {
            reason.is_undecided() || place.span.is_some_and(|span| span.line() != blamed.line())
        })
    };
    match of_line.chain(of_words).find(|(.., edits)| works(edits)) {
        Some((safety, summary, edits)) => finding.fix(safety, summary, edits),
        None => finding,
    }
}

/// Guesses at the quotes, spaces and signs that a directive was meant to have.
fn punctuation(
    reason: &Reason,
    blamed: &Span,
    release: Release,
) -> Vec<(Safety, String, Vec<Edit>)> {
    let body = directives::body(&blamed.lines());
    let words = body.and_then(|body| directives::words(&body, release).ok()).unwrap_or_default();
    let pairs = words.iter().filter_map(|word| word.written.as_ref()).tuple_windows();
    let gaps =
        pairs.map(|(left, right): (&Span, &Span)| (left, left.end().join(&right.start()), right));
    let beside_signs = gaps
        .clone()
        .filter(|(left, _, right)| left.text().ends_with('=') || right.text().starts_with('='));
    let safe_if = |is_sure| if is_sure { Safety::Safe } else { Safety::Unsafe };
    let closed_up = (
        Safety::Safe,
        "leave no space around `=`".to_owned(),
        beside_signs.map(|(_, gap, _)| Edit::new(gap, "")).collect(),
    );
    match reason {
        Reason::Script(ScriptError::OpenQuote(quote)) => {
            let swallows_option = blamed.join(&blamed.lines().end()).text().contains(" -");
            vec![(
                safe_if(!swallows_option),
                "close the quote at the end of the line".into(),
                vec![Edit::new(blamed.end(), *quote)],
            )]
        }
        Reason::Script(ScriptError::StrayWord(word)) => {
            let before = gaps.clone().find(|(.., right)| *right == blamed);
            // After an option and its value, it may as well be the rest of that value.
            let is_option = before.is_none() || word.known_start().contains('=');
            let lacks_value = |option: &str| option.starts_with("--") && !option.contains('=');
            let before = before.filter(|(left, ..)| lacks_value(left.text()));
            let joined = before.into_iter().map(|(_, gap, _)| Edit::new(gap, "=")).collect();
            vec![
                closed_up,
                (Safety::Safe, format!("join `{word:.60}` to its option with `=`"), joined),
                (
                    safe_if(is_option),
                    format!("write `--{word:.60}`, with two hyphens"),
                    vec![Edit::new(blamed.start(), "--")],
                ),
            ]
        }
        Reason::Option(OptionError::Invalid { .. }) => vec![closed_up],
        _ => Vec::new(),
    }
}

/// Nothing if the old text is not written out in one stretch.
fn edit(guess: &Guess) -> Option<Edit> {
    Some(Edit::new(guess.old.literal()?, &guess.new))
}

fn after(edits: &[Edit], sbatch: SbatchCall) -> Result<(), Obstacle> {
    let script =
        &Source::new(sbatch.script.name.clone(), Edit::apply(edits, &sbatch.script.whole()));
    SbatchCall { script, ..sbatch }.allocate().map(drop)
}
