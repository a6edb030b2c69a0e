//! Why an srun line starts nothing, and lines that would. Each is tried on the model first.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Finding, Loss, Safety, Severity};
use rankplan_model::prose::listed;
use rankplan_model::source::{Place, Text, Word};

use super::cpu_bind::Explicit;
use super::editing;
use super::error::{Obstacle, OptionError, Reason, StepError};
use super::guesses::{self, Guess};
use super::options::{Opt, Tool};
use super::pitfalls::{OWN_ALLOCATION, way_to_whole_nodes};
use super::request::Request;
use super::settings::{Origin, Settings, cpus_variable};
use super::srun_call::{Context, SrunCall};
use crate::Call;
use crate::header_editor::count_in;
use crate::wanted::few_more_nodes;

/// The options that leave a step only part of its job's CPUs.
const SHRINKERS: [Opt; 4] = [Opt::CpusPerTask, Opt::TresPerTask, Opt::Exact, Opt::Exclusive];
/// mpirun's options, and srun's for the same.
const FROM_MPIRUN: [(&str, &str); 7] = [
    ("-np", "-n"),
    ("-ppn", "--ntasks-per-node"),
    ("-npernode", "--ntasks-per-node"),
    ("--npernode", "--ntasks-per-node"),
    ("-bind-to", "--cpu-bind"),
    ("--bind-to", "--cpu-bind"),
    ("--host", "--nodelist"),
];

/// A line that srun cannot read, or gets no allocation for.
pub fn explain_words(obstacle: &Obstacle, call: &Call, context: Context) -> Vec<Finding> {
    let (finding, (settings, _)) = (obstacle.finding(Tool::Srun), context.settings(call));
    let finding = match &*obstacle.reason {
        Reason::UnknownOptions(unknown) => {
            let invalid = context.reader(call).invalid_in_force(&settings).map(|invalid| {
                let finding =
                    Finding { severity: Severity::Warning, ..invalid.finding(Tool::Srun) };
                with_typing_fix(finding, &invalid.reason, &settings, call, context)
                    .detail(format!("this is an error unless {} sets it again", unknown.name))
            });
            return invalid.into_iter().chain([finding]).collect();
        }
        Reason::Unknown(_) | Reason::NotModelled(_) => finding,
        Reason::Option(OptionError::ThreadsAgainstHint) => {
            finding.advice("leave the hint out of the header, or unset that variable")
        }
        Reason::Option(OptionError::CpusAgainstGpus) => {
            finding.advice("leave --cpus-per-task out, or unset SLURM_CPUS_PER_GPU")
        }
        Reason::Option(OptionError::CpuCountsDiffer(..)) => {
            finding.advice("give the count as srun's --cpus-per-task, which beats both")
        }
        &Reason::Option(OptionError::Conflict(first, second)) => {
            [second, first].into_iter().fold(finding, |finding, option| {
                let line = editing::editor(call, context.cluster);
                let edits =
                    line.and_then(|line| line.without(|it| it.name == option.name())?.edits());
                match edits.filter(|edits| !edits.is_empty()) {
                    Some(edits) => {
                        finding.lossy_fix(Loss::Part, format!("leave out {option}"), edits)
                    }
                    None => finding,
                }
            })
        }
        reason => with_typing_fix(finding, reason, &settings, call, context),
    };
    match &*obstacle.reason {
        Reason::Misfit(misfit) | Reason::Pends(misfit) if finding.fixes.is_empty() => {
            vec![with_remedy(finding, misfit.remedies(), &settings, call, context)]
        }
        _ => vec![finding],
    }
}

fn with_typing_fix(
    finding: Finding,
    reason: &Reason,
    settings: &Settings,
    call: &Call,
    context: Context,
) -> Finding {
    let applied = |guess: Guess| {
        let words = match reason {
            Reason::Option(OptionError::Invalid { option, value, .. }) => {
                let is_wrong = |own: &Option<Text>| own.as_ref() == Some(value);
                let setting =
                    settings.all().rfind(|own| own.option == *option && is_wrong(&own.value))?;
                [&call.words[..1], &guesses::with_value(&call.words[1..], setting, &guess.new)?]
                    .concat()
            }
            _ => with_new_start(call, guess.old.known_start(), &guess.new)?,
        };
        Some((guess.safety, guess.summary, words))
    };
    let translated = from_mpirun(call, context)
        .map(|words| (Safety::Safe, "use srun's options in the place of mpirun's".into(), words));
    let blamed = finding.place.origin.iter().chain(&finding.place.span).take(1);
    let guesses =
        blamed.flat_map(|it| guesses::typed_wrongly(reason, it, Tool::Srun, context.release()));
    let guesses = guesses.collect_vec();
    let mut fixes = translated.into_iter().chain(guesses.into_iter().filter_map(applied));
    // What is unknown about the rest of the line does not keep a typing error from being fixed.
    let works = |words: &[Word]| match context.attempt(call, words) {
        Ok(step) => step.is_some(),
        Err(obstacle) => obstacle.reason.is_undecided(),
    };
    match fixes.find(|(.., words)| works(words)) {
        Some((safety, summary, words)) => finding.fix(safety, summary, call.edits(&words)),
        None => finding,
    }
}

/// The line, with another start for the first word that starts with `old`.
fn with_new_start(call: &Call, old: &str, new: &str) -> Option<Vec<Word>> {
    let mut rests = call.words.iter().map(|word| word.strip_prefix(old)).enumerate();
    let (position, rest) = rests.find_map(|(position, rest)| Some((position, rest?)))?;
    Some(call.changed(|words| words[position] = Text::joined([&new.into(), &rest], "").into()))
}

/// The line with srun's options for mpirun's, if it has any. The program's own are left alone.
fn from_mpirun(call: &Call, context: Context) -> Option<Vec<Word>> {
    let mut words = call.words.to_vec();
    // Each misread option ends the options early, so the next is found only once it is gone.
    for _ in FROM_MPIRUN {
        let options = words.get_mut(1..)?;
        let end = context.reader(call).parse(options).end;
        for word in &mut options[..end] {
            if let Some(&(_, ours)) = FROM_MPIRUN.iter().find(|(theirs, _)| word == theirs) {
                *word = ours.into();
            }
        }
    }
    (words != call.words).then_some(words)
}

/// With each of these values for an option that lets the step start.
fn with_remedy(
    mut finding: Finding,
    remedies: Vec<(Opt, String)>,
    settings: &Settings,
    call: &Call,
    context: Context,
) -> Finding {
    let (name, options) = call.words.split_at(1);
    for (option, amount) in remedies {
        let Guess { new, loss, summary, .. } = guesses::resized(settings, option, &amount);
        let summary = context.job.map_or(summary, |_| format!("give srun {option}={new}"));
        let changed = settings.get(option).and_then(|own| guesses::with_value(options, own, &new));
        let options =
            changed.unwrap_or_else(|| [&[format!("{option}={new}").into()], options].concat());
        let words = [name, &options].concat();
        if let Ok(Some(step)) = context.attempt(call, &words) {
            let asked = settings.value(Opt::Nodes).and_then(count_in);
            let is_near = |asked| step.nodes.len() as u32 <= *few_more_nodes(asked).end();
            if asked.is_none_or(is_near) {
                finding = finding.lossy_fix(loss, summary, call.edits(&words));
            }
        }
    }
    finding
}

/// A step that its job cannot hold.
pub fn explain_step(
    obstacle: &Obstacle,
    srun: &SrunCall,
    call: &Call,
    context: Context,
) -> Finding {
    let mut finding = obstacle.finding(Tool::Srun);
    let Reason::Step(error) = &*obstacle.reason else { return finding };
    let (settings, each) = (&srun.request.settings, srun.request.cpus_each());
    let remedies = match *error {
        StepError::OutsideStep { ref outside, .. } => {
            return explain_masks(finding, outside, srun, call, context);
        }
        StepError::Nodes { available, .. } => vec![(Opt::Nodes, available)],
        StepError::Cpus { wanted, available } => {
            let tasks = (wanted / each).max(1);
            vec![(Opt::CpusPerTask, available / tasks), (Opt::Ntasks, available / each)]
        }
        StepError::Cores { .. } => vec![(Opt::CpusPerTask, each - 1)],
        StepError::Threads { available, .. } => vec![(Opt::ThreadsPerCore, available)],
        StepError::Gpus { available, .. } => {
            let tasks = srun.request.gpus.per_task.map(|each| (Opt::Ntasks, available / each));
            [(Opt::Gpus, available), (Opt::Gres, available)].into_iter().chain(tasks).collect()
        }
        StepError::GpusOverNodes { gpus, nodes } => vec![(Opt::Nodes, gpus), (Opt::Gpus, nodes)],
        StepError::Memory { available, .. } => vec![(Opt::Mem, available as usize)],
        _ => Vec::new(),
    };
    let inherited = remedies
        .iter()
        .filter_map(|&(option, _)| settings.get(option).filter(|setting| setting.is_inherited()))
        .filter_map(|setting| Some(format!("{}={}", setting.name(), setting.value.as_ref()?)))
        .collect_vec();
    if !inherited.is_empty() {
        finding = finding.detail(format!("srun inherits {}", listed(inherited, 4)));
    }
    let remedies = remedies.into_iter().map(|(option, amount)| {
        (option, format!("{amount}{}", if option == Opt::Mem { "M" } else { "" }))
    });
    with_remedy(finding, remedies.collect(), settings, call, context)
}

fn explain_masks(
    mut finding: Finding,
    outside: &CpuSet,
    srun: &SrunCall,
    call: &Call,
    context: Context,
) -> Finding {
    let SrunCall { job, request, .. } = srun;
    finding.place = place_of_entry(request, outside).unwrap_or(finding.place);
    let topology = &job.node.machine.topology;
    let reserved = outside.intersection(&topology.disallowed);
    let absent = outside.without(&reserved).without(&topology.cpus());
    if !reserved.is_empty() {
        finding = finding.detail(format!("the site keeps CPUs {reserved} for its system"));
    }
    if !absent.is_empty() {
        finding = finding.detail(format!("the node has no CPUs {absent}"));
    }
    if !job.shares.iter().all(|share| job.is_whole(share)) {
        finding = finding
            .detail("the job has only part of a shared node, here as an idle one would give it")
            .advice(way_to_whole_nodes(srun));
    }
    if !request.is_exact() {
        return finding;
    }

    let causes = SHRINKERS.iter().filter_map(|&option| request.settings.get(option));
    let causes = listed(causes.map(|setting| setting.name()), SHRINKERS.len());
    finding =
        finding.detail(format!("the step is cut down to what its tasks ask for, by {causes}"));
    match without_shrinkers(request, call, context) {
        Some(words) => {
            // Without a count of tasks, it was the count of CPUs that told how many there are.
            let safety = if request.tasks.is_some() { Safety::Safe } else { Safety::Unsafe };
            finding.fix(safety, "leave the step all the job's CPUs", call.edits(&words))
        }
        None if context.job.is_none() && request.exclusive => finding.advice(OWN_ALLOCATION),
        None => finding,
    }
}

/// The first entry of the `--cpu-bind` list that names one of these CPUs.
fn place_of_entry(request: &Request, cpus: &CpuSet) -> Option<Place> {
    let Some(Explicit::Cpus(list)) = &request.bind.explicit else { return None };
    let (_, items) = request.settings.if_known(Opt::CpuBind)?.rsplit_once([':', '='])?;
    let mut entries = items.split(',').filter(|item| !item.is_empty()).zip(list.entries());
    let (item, _) = entries.find(|(_, entry)| entry.intersects(cpus))?;
    Some(request.settings.place_in(Opt::CpuBind, item))
}

/// The command without all that cuts its step down, if the step then starts. `env -u` takes the
/// variables from this command alone, wherever in a line it stands.
fn without_shrinkers(request: &Request, call: &Call, context: Context) -> Option<Vec<Word>> {
    let (mut unset, mut dropped) = (Vec::new(), Vec::new());
    for setting in request.settings.all().filter(|setting| SHRINKERS.contains(&setting.option)) {
        match &setting.origin {
            Origin::Words(words) => dropped.extend(words.clone().map(|index| index + 1)),
            Origin::Variable(name) => unset.push(name.as_str()),
            Origin::Directive => {}
        }
    }
    let inherited = cpus_variable(request.release);
    unset.extend(call.environment.contains_key(inherited).then_some(inherited));
    let mut environment = call.environment.clone();
    environment.retain(|name, _| !unset.contains(&name.as_str()));
    let kept = call.words.iter().enumerate().filter(|(index, _)| !dropped.contains(index));
    let words = kept.map(|(_, word)| word.clone()).collect_vec();
    context.attempt(&Call { environment: &environment, ..*call }, &words).ok()??;

    let env = (!unset.is_empty()).then_some("env").into_iter();
    let prefix = env.chain(unset.into_iter().unique().flat_map(|name| ["-u", name]));
    Some(prefix.map(Word::from).chain(words).collect())
}
