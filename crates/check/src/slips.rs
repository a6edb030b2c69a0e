//! Slips of the hand that every launcher misreads: it takes the first word that is no option for
//! its program, whatever that is.

use itertools::Itertools;
use rankplan_launchers::{Call, Launched};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::{Edit, Place, Word};

const COUNTS: [&str; 8] =
    ["-n", "-np", "--np", "-N", "-c", "--ntasks", "--nodes", "--cpus-per-task"];
/// jsrun takes these in place of a count.
const WORDS_FOR_ALL: [&str; 2] = ["ALL_CPUS", "ALL_HOSTS"];

/// What `simulate` makes of `call`, with what a slip in it explains.
pub fn look_for(call: &Call, simulate: &dyn Fn(&Call) -> Launched) -> Launched {
    let launched = simulate(call);
    let mut names = launched.programs.iter().filter_map(|program| program.first());
    if let Some(blank) = names.clone().find(|name| **name == " ") {
        let message = format!("{} takes a space for the program", call.name());
        let finding = Code::LauncherRefuses.error(message).at(blank);
        let summary = "to continue a line, put nothing after its `\\`";
        return Launched::stopped(finding.fix(Safety::Safe, summary, without_blanks(blank)));
    }
    let Some(word) = names.find(|name| name.known_start().starts_with(PASTED_DASHES)) else {
        return with_lost_count(launched, call.words);
    };
    let message = format!(
        "`{word}` starts with a typographic dash, so {} takes it for the program",
        call.name()
    );
    let words = call.words.iter().map(with_hyphens).collect_vec();
    let works = simulate(&Call { words: &words, ..*call }).plan.is_some();
    let edits = if works { call.edits(&words) } else { Vec::new() };
    let finding = Code::LauncherRefuses.error(message).at(word);
    Launched::stopped(finding.fix(Safety::Safe, "type hyphens in its place", edits))
}

/// Takes the blanks from after the backslash that `word` is, and from after those of the lines below.
fn without_blanks(word: &Word) -> Vec<Edit> {
    let Some(written) = &word.written else { return Vec::new() };
    let lines = written.source().lines().skip(written.line() - 1);
    let ends = lines.map_while(|line| {
        let text = line.text().trim_end_matches('\r');
        let kept = text.trim_ascii_end();
        kept.ends_with('\\').then(|| line.slice(kept.len()..text.len()))
    });
    ends.filter(|blanks| !blanks.text().is_empty()).map(|blanks| Edit::new(blanks, "")).collect()
}

/// In `-n $EMPTY ./app`, the next word becomes the count.
fn with_lost_count(mut launched: Launched, words: &[Word]) -> Launched {
    let own = &words[..words.len().saturating_sub(launched.programs.last().map_or(0, Vec::len))];
    let is_option = |word: &Word| word.known_start().starts_with('-');
    let is_no_count = |word: &Word| {
        let start = word.known_start().trim();
        !start.starts_with(|c: char| c.is_ascii_digit() || c == '+')
            && !WORDS_FOR_ALL.contains(&start)
            && (word.is_known() || !start.is_empty())
    };
    let pairs = own.iter().skip(1).tuple_windows();
    let mut options = pairs.take_while(|(first, second)| is_option(first) || is_option(second));
    let lost =
        options.find(|(option, value)| COUNTS.contains(&option.shown()) && is_no_count(value));
    let Some((option, value)) = lost else { return launched };
    let doubt = format!(
        "`{value}` is read as the count of {option}, as happens when a variable there is empty"
    );
    let source = "Slurm sets SLURM_NTASKS and SLURM_CPUS_PER_TASK only if the job asks for them";
    let place = Place::from(option).join(value.into());
    // A line that failed for another reason may only have `bash -c COMMAND` for its program.
    let is_cause = |error: &&mut Finding| {
        let spans = place.span.as_ref().zip(error.place.span.as_ref());
        error.is_error() && spans.is_none_or(|(lost, blamed)| lost.contains(blamed))
    };
    if launched.plan.is_some() {
        launched.findings.push(Code::SilentlyChanged.warning(doubt).detail(source).at(place));
    } else if let Some(error) = launched.findings.iter_mut().find(is_cause) {
        error.details.extend([doubt, source.to_owned()]);
    }
    launched
}

/// Editors make one dash of either one hyphen or two.
fn with_hyphens(word: &Word) -> Word {
    if !word.known_start().starts_with(PASTED_DASHES) {
        return word.clone();
    }
    let name = word.shown().trim_start_matches(|c| c == '-' || PASTED_DASHES.contains(&c));
    let name = word.piece(name);
    let written_out = name.stretches().take_while(|stretch| stretch.expansion.is_none());
    let is_long = written_out.map(|stretch| stretch.text.len()).sum::<usize>() > 3
        || name.known_start().contains('=');
    let mut typed = Word::from(if is_long { "--" } else { "-" });
    typed.value.push(&name);
    typed
}
