//! Which of a script's commands may start ranks.

use itertools::Itertools;
use rankplan_launchers::registry::{self, has_model};
use rankplan_model::source::{Text, Word};
use rankplan_shell::{Invocation, Trace};

use crate::direct::is_direct;
use crate::own_run::is_own_run;
use crate::wrappers::is_observer;

/// They may have a launcher's name among their arguments, and start none.
const ONLY_NAME_PROGRAMS: &str = "chmod cp file grep killall ldd ln ls man mv pgrep pkill \
    readlink realpath rm type whereis which";
/// What people call a variable that holds a launch line.
const LAUNCHERS_STEMS: [&str; 7] = ["cmd", "command", "exec", "launch", "mpi", "prefix", "run"];

/// A launcher, a command that has one among its arguments, one whose name is not known, or a submission.
pub fn is_of_interest(words: &[Word]) -> bool {
    let may_start_ranks = || submits(words) || is_direct(words) || has_unknown_name(words);
    is_launch(words) || !only_asks(words) && may_start_ranks()
}

/// A launcher, or a command that has one among its arguments.
pub fn is_launch(words: &[Word]) -> bool {
    let name = words[0].base_name();
    // As in `likwid-mpirun`.
    let is_like_launcher = name == "charmrun"
        || name.ends_with("-mpirun")
        || ["mpirun_", "mpiexec_"].iter().any(|it| name.starts_with(it));
    !only_asks(words)
        && (registry::recognise_words(words).is_some()
            || is_like_launcher
            || !is_among(name, ONLY_NAME_PROGRAMS) && inner_launcher(words).is_some()
            || is_own_run(words))
}

fn only_asks(words: &[Word]) -> bool {
    matches!(words, [_, option]
        if ["--version", "-V", "-version", "--help", "-h"].contains(&option.shown()))
}

/// Leaves only the launch lines in `trace`. Returns the first submission, which changes nothing in
/// this job.
pub fn keep_launches(trace: &mut Trace) -> Option<Invocation> {
    let all = std::mem::take(&mut trace.invocations);
    // Beside a launcher, `$TOOL --start` is hardly a second one.
    let is_remote = |words: &[Word]| has_unknown_name(words) && !reads_like_launch(words);
    let has_launch =
        all.iter().any(|it| !submits(&it.words) && !is_remote(&it.words) && !is_direct(&it.words));
    let (mut submission, mut positions) = (None, Vec::new());
    for mut invocation in all {
        positions.push(trace.invocations.len());
        let words = &mut invocation.words;
        if submits(words) {
            submission.get_or_insert(invocation);
        } else if !(has_launch && is_remote(words)) {
            words.drain(..observed_launcher(words).unwrap_or(0));
            invocation.words = started_by_visit(words).unwrap_or_else(|| std::mem::take(words));
            trace.invocations.push(invocation);
        }
    }
    for unread in &mut trace.unread {
        unread.position =
            positions.get(unread.position).copied().unwrap_or(trace.invocations.len());
    }
    submission
}

/// Whether a line of `text` that is no comment has a launcher's name.
pub fn names_launcher(text: &str) -> bool {
    let words =
        text.lines().flat_map(|line| line.split('#').next()).flat_map(str::split_whitespace);
    words.map(Word::from).any(|word| has_model(&[word]))
}

/// The first launcher that `text` gives as a value, as in `--mpiexec=srun` or `MPIEXEC="srun -n 4"`.
pub fn handed_launcher(text: &Text) -> Option<Text> {
    let mut lines = text.shown().lines().flat_map(|line| line.split('#').next());
    let found = lines.find_map(|line| {
        let words = [""].into_iter().chain(line.split_whitespace()).tuple_windows();
        let mut values = words.filter_map(|(before, word): (&str, &str)| {
            let after_option = before.starts_with("--").then_some(word);
            Some(
                word.rsplit_once('=')
                    .map(|it| it.1)
                    .or(after_option)?
                    .trim_matches(['"', '\'', ';']),
            )
        });
        values.find(|&value| has_model(&[value.into()]))
    });
    found.map(|name| text.piece(name))
}

/// VisIt starts its engine with the launcher that `-l` names. The words have no places, since no edit
/// of them would be one of VisIt's options.
fn started_by_visit(words: &[Word]) -> Option<Vec<Word>> {
    let value = |option: &str| words.windows(2).find(|pair| pair[0] == option).map(|pair| &pair[1]);
    let is_plain = words[0].base_name() == "visit" && value("-la").is_none();
    (is_plain && *value("-l")? == "srun").then_some(())?;
    let mut line = vec!["srun", "-n", value("-np")?.known().ok()?];
    if let Some(nodes) = value("-nn") {
        line.extend(["-N", nodes.known().ok()?]);
    }
    Some(line.into_iter().chain(["engine_par"]).map(Word::from).collect())
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

fn submits(words: &[Word]) -> bool {
    let name = words[0].base_name();
    ["sbatch", "qsub", "bsub", "msub"].contains(&name)
        || name == "flux" && words.get(1).is_some_and(|verb| *verb == "batch")
}

/// Its position in a profiler's or a debugger's line.
pub fn observed_launcher(words: &[Word]) -> Option<usize> {
    is_observer(&words[0]).then(|| inner_launcher(words))?
}

/// Its position in a line such as `perf stat mpirun -np 4 app`.
fn inner_launcher(words: &[Word]) -> Option<usize> {
    (1..words.len() - 1).find(|&start| has_model(&words[start..]))
}

fn has_unknown_name(words: &[Word]) -> bool {
    !words[0].is_known() && words[0].base_name().contains(['$', '`'])
}

fn reads_like_launch(words: &[Word]) -> bool {
    let name = words[0].base_name().to_lowercase();
    LAUNCHERS_STEMS.iter().any(|stem| name.contains(stem))
        || words.iter().any(|word| ["-n", "-np", "-N", "-ppn"].contains(&word.shown()))
        || inner_launcher(words).is_some()
}
