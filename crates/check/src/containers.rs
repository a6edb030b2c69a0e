//! What a container or a clean environment keeps from a launcher, or from its ranks.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{Call, registry};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::plan::Plan;
use rankplan_model::source::{Edit, Source, Text, Word};
use rankplan_model::system::System;
use rankplan_shell::{Container, State};

use crate::input::{Input, Reader};
use crate::wrappers::{RankCommand, innermost};

/// In the names of the variables by which a process may learn its rank.
const RANK_STEMS: [&str; 4] = ["RANK", "PROCID", "LOCALID", "PMI"];
/// Those of Pyxis, of CSCS's container engine and user environments, and Slurm's own.
const PLUGIN_OPTIONS: [&str; 5] =
    ["--container-image", "--container-name", "--environment", "--uenv", "--container"];
/// Options that do nothing but clean.
const ONLY_CLEAN: [&str; 4] = ["-e", "--cleanenv", "-E", "--clearenv"];
const KEEP_ENVIRONMENT: &str = "keep the environment, and unset only what does harm";

/// Ranks that all run the same command, and have lost the variables that tell them apart.
pub fn cut_off_ranks(call: &Call, commands: &[RankCommand], plan: &Plan) -> Option<Finding> {
    let invocations = commands.iter().map(|command| &command.invocation);
    let words = invocations.clone().map(|it| &it.words).all_equal_value().ok()?;
    let cleaner = cleaner(words, &commands.first()?.invocation.state)?;
    let finding = cut_off(call.name(), plan)?.at(cleaner);
    Some(match without(call, cleaner) {
        Some(words) => finding.fix(Safety::Safe, "keep the environment", call.edits(&words)),
        None => finding.advice(KEEP_ENVIRONMENT),
    })
}

/// The same for the words after `--`, which our own launch starts on each rank of `plan`.
pub fn cut_off_program(system: &dyn System, words: &[String], plan: &Plan) -> Option<Finding> {
    let input = Input::without_text();
    let disk = &|path: &str| input.read_beside(system, path, Reader::Shell);
    let program = innermost(words.iter().map(|word| word.as_str().into()).collect(), disk)?;
    // What is unknown may be the rank.
    let is_alike = plan.program_count() == 1 && program.words.iter().all(|word| word.is_known());
    cleaner(&program.words, &program.state).filter(|_| is_alike)?;
    Some(cut_off("the launcher", &plan.first_copy())?.advice(KEEP_ENVIRONMENT))
}

/// The word that cleans the environment, if that leaves the program `words` no way to learn its rank.
fn cleaner<'a>(words: &[Word], state: &'a State) -> Option<&'a Word> {
    let cleaner = state.cleaned_by.as_deref()?;
    let tells_rank = |name: &str| RANK_STEMS.iter().any(|stem| name.contains(stem));
    // torchrun's copies find each other by their own options.
    let is_launcher = registry::recognise_words(words).is_some();
    (!is_launcher && !state.exported().any(|(name, _)| tells_rank(name))).then_some(cleaner)
}

fn cut_off(launcher: &str, plan: &Plan) -> Option<Finding> {
    let ranks = Some(plan.rank_count()).filter(|&ranks| ranks > 1)?;
    let message = format!("a clean environment hides {launcher}'s variables from its ranks");
    let detail = format!("each of the {ranks} processes takes itself for rank 0 of 1");
    Some(Code::CutOff.warning(message).detail(detail))
}

fn without(call: &Call, cleaner: &Word) -> Option<Vec<Word>> {
    let is_it = |word: &Word| word == cleaner && word.written == cleaner.written;
    let position = call.words.iter().position(is_it)?;
    ONLY_CLEAN.contains(&cleaner.shown()).then(|| call.changed(|words| _ = words.remove(position)))
}

/// An MPI's own launcher that starts in a container, and has to reach other nodes from there.
pub fn contained_launcher(call: &Call, state: &State, plan: &Plan) -> Option<Finding> {
    let container = state.container.as_ref().filter(|it| it.hides_host && plan.node_count() > 1)?;
    let name = call.name();
    let message =
        format!("{name} starts in the container, and must reach {} nodes", plan.node_count());
    let finding = Code::CutOff.warning(message).at(&container.started_by);
    Some(
        finding
            .detail("it needs the scheduler's srun or an ssh in the image, and what those start is outside any container")
            .advice("put the launcher first, so that each rank starts the container"),
    )
}

/// For a launcher that starts in a clean environment, and so does not know of its job.
pub fn hidden_job(call: &Call, state: &State, nodes: usize) -> Option<Finding> {
    let cleaner = state.cleaned_by.as_deref().filter(|_| nodes > 1)?;
    let message = format!("a clean environment hides the job's {nodes} nodes from {}", call.name());
    let written = cleaner.written.clone().filter(|_| ONLY_CLEAN.contains(&cleaner.shown()));
    let edits = written.map(|span| {
        let line = span.lines();
        let start = line.text()[..span.range().start - line.range().start].trim_end().len();
        Edit::new(line.slice(start..start).join(&span), "")
    });
    let finding = Code::CutOff.warning(message).at(cleaner);
    Some(finding.fix(Safety::Unsafe, "keep the environment", Vec::from_iter(edits)))
}

/// The one that a plugin of Slurm's starts for these options of srun or sbatch.
pub fn of_plugin(options: &[Word]) -> Option<Rc<Container>> {
    let name = |word: &Word| word.known_start().split('=').next().unwrap_or_default().to_owned();
    let option = options.iter().find(|word| PLUGIN_OPTIONS.contains(&name(word).as_str()))?;
    let hides_host = name(option) != "--uenv";
    Some(Rc::new(Container { started_by: option.clone(), image: None, hides_host }))
}

/// The one that a whole batch script runs in.
pub fn of_header(script: &Rc<Source>) -> Option<Rc<Container>> {
    script.lines().filter(|line| line.text().starts_with("#SBATCH")).find_map(|line| {
        let line = Text::from(line);
        of_plugin(&line.shown().split_whitespace().map(|it| line.piece(it).into()).collect_vec())
    })
}
