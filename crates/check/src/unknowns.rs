//! A model reads what is unknown as plain text, so its errors and its plan may rest on nothing.

use itertools::Itertools;
use rankplan_launchers::Launched;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::listed;
use rankplan_shell::{Invocation, Text};

/// Variables that change what a launcher does.
const LAUNCHER_VARIABLES: [&str; 7] =
    ["SLURM_", "SRUN_", "OMPI_MCA_rmaps", "OMPI_MCA_hwloc", "PRTE_MCA_", "HYDRA_", "I_MPI_PIN"];

/// `launched`, unless it depends on something unknown. `with_words` asks the model again.
pub fn discount(
    launched: Launched,
    Invocation { words, state, .. }: &Invocation,
    with_words: impl Fn(&[String]) -> Launched,
) -> Launched {
    let in_environment = state
        .exported()
        .filter(|(name, _)| LAUNCHER_VARIABLES.iter().any(|start| name.starts_with(start)))
        .map(|(_, value)| value);
    // A program that is all unknown may be more options. One such as `$HOME/app` is not.
    let programs = launched.programs.iter().filter_map(|program| {
        words.iter().find(|word| {
            program.first().is_some_and(|name| name.shown() == word.text)
                && !word.text.contains('/')
        })
    });

    let own = &words[..words.len().saturating_sub(launched.programs.last().map_or(0, Vec::len))];
    let has_failed = launched.plan.is_none() || launched.findings.iter().any(Finding::is_error);
    let is_blamed =
        |word: &Text| launched.findings.iter().any(|finding| finding.message.contains(&word.text));
    // Launchers read numbers with atoi, so `-np $N` may pass as 0. Two values show if one matters.
    let changes_the_plan = |word: &Text| {
        ["1", "2"]
            .iter()
            .any(|value| with_words(&guessed(words, word, value)).plan != launched.plan)
    };
    let options = own.iter().tuple_windows().filter(|&(before, word)| {
        let is_option = before.text.starts_with('-') || word.text.starts_with('-');
        word.unknown.is_some()
            && if has_failed { is_option || is_blamed(word) } else { changes_the_plan(word) }
    });

    let suspects = programs.chain(in_environment).chain(options.map(|(_, word)| word));
    let unknown = suspects.filter_map(|text| text.unknown.clone()).unique().collect_vec();
    if unknown.is_empty() {
        return launched;
    }
    let message =
        format!("{} cannot be known here, so this line is not checked", listed(unknown, 4));
    Launched::stopped(
        Code::NotModelled.note(message).advice("give a variable's value with --env NAME=VALUE"),
    )
}

/// The line, with `value` for the unknown part of `word`.
fn guessed(words: &[Text], word: &Text, value: &str) -> Vec<String> {
    let spelt = |each: &Text| match &each.unknown {
        Some(source) if each == word => {
            each.text.replace(&source.replace(char::is_whitespace, "_"), value)
        }
        _ => each.text.clone(),
    };
    words.iter().map(spelt).collect()
}
