//! A launcher takes the first word that is no option for its program, whatever that is.

use itertools::Itertools;
use rankplan_launchers::Launched;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::quoting::{self, PASTED_DASHES};
use rankplan_shell::base_name;

use super::dispatch::starts_ranks;

const COUNTS: [&str; 8] =
    ["-n", "-np", "--np", "-N", "-c", "--ntasks", "--nodes", "--cpus-per-task"];

/// `launched`, unless a program is a mistyped option or another launcher. `with_words` asks the
/// model again.
pub fn vet(
    launched: Launched,
    words: &[String],
    with_words: impl Fn(&[String]) -> Launched,
) -> Launched {
    let launcher = base_name(&words[0]);
    if let Some(word) = pasted_option(&launched) {
        let finding = Code::LauncherRefuses.error(format!(
            "`{word}` starts with a typographic dash, so {launcher} takes it for the program"
        ));
        let mended: Vec<String> = words.iter().map(|word| with_hyphens(word)).collect();
        return Launched::stopped(match with_words(&mended).plan {
            Some(_) => finding.correction("write", quoting::join(mended)),
            None => finding.advice("type hyphens in its place"),
        });
    }
    let launched = with_lost_count(launched, words);
    let (Some(plan), [program]) = (&launched.plan, launched.programs.as_slice()) else {
        return launched;
    };
    let Some(inner) = program.first().map(|word| word.shown()).filter(|name| starts_ranks(name))
    else {
        return launched;
    };
    let inner = base_name(inner);
    let copies = (plan.rank_count() > 1).then(|| {
        let copies = plan.rank_count();
        Code::SilentlyChanged
            .warning(format!(
                "{launcher} starts {copies} copies of {inner}, and each starts a job of its own"
            ))
            .correction("use one launcher", quoting::join(program.iter().map(|word| word.shown())))
    });
    Launched::stopped(Code::NotModelled.note(format!("{inner} under {launcher} is not modelled")))
        .with(copies)
}

/// In `-n $EMPTY ./app`, the next word becomes the count.
fn with_lost_count(mut launched: Launched, words: &[String]) -> Launched {
    let own = &words[..words.len().saturating_sub(launched.programs.last().map_or(0, Vec::len))];
    let is_option = |word: &String| word.starts_with('-');
    let is_count =
        |word: &str| word.trim().starts_with(|c: char| c.is_ascii_digit() || "+$`".contains(c));
    let pairs = own.iter().skip(1).tuple_windows();
    let mut options = pairs.take_while(|(first, second)| is_option(first) || is_option(second));
    let lost =
        options.find(|(option, value)| COUNTS.contains(&option.as_str()) && !is_count(value));
    let Some((option, value)) = lost else { return launched };

    let doubt = format!(
        "`{value}` is read as the count of {option}, as happens when a variable there is empty"
    );
    let source = "Slurm sets SLURM_NTASKS and SLURM_CPUS_PER_TASK only if the job asks for them";
    // A line that failed for another reason may only have `bash -c COMMAND` for its program.
    let is_cause = |error: &&mut Finding| {
        error.message.contains(&format!("`{value}`")) || error.message.contains("no program")
    };
    if launched.plan.is_some() {
        launched.findings.push(Code::SilentlyChanged.warning(doubt).detail(source));
    } else if let Some(error) = launched.findings.iter_mut().find(is_cause) {
        error.details.extend([doubt, source.to_owned()]);
    }
    launched
}

fn pasted_option(launched: &Launched) -> Option<&str> {
    let mut names = launched.programs.iter().filter_map(|program| Some(program.first()?.shown()));
    names.find(|name| name.starts_with(PASTED_DASHES))
}

/// Editors make one dash of either one hyphen or two.
fn with_hyphens(word: &str) -> String {
    let name = word.trim_start_matches(|c| c == '-' || PASTED_DASHES.contains(&c));
    match word.starts_with(PASTED_DASHES) {
        true if name.len() > 3 => format!("--{name}"),
        true => format!("-{name}"),
        false => word.to_owned(),
    }
}
