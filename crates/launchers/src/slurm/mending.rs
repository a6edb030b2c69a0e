//! Why an srun line starts nothing, and lines that would. Each is tried on the model first.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::prose::listed;
use rankplan_model::quoting::{self, PASTED_DASHES};

use super::arguments::Parser;
use super::error::{Obstacle, OptionError, ScriptError, StepError};
use super::options::Tool;
use super::pitfalls::{OWN_ALLOCATION, way_to_whole_nodes};
use super::settings::Source;
use super::srun::{Context, Line};
use super::{repair, since};
use crate::plain::Call;

/// The options that leave a step only part of its job's CPUs.
const SHRINKERS: [&str; 4] = ["cpus-per-task", "tres-per-task", "exact", "exclusive"];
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

/// A line that srun cannot read.
pub fn explain_words(obstacle: &Obstacle, call: &Call, context: Context) -> Finding {
    let finding = obstacle.finding(Tool::Srun);
    let replacing = |old: &str, new: &str| -> Vec<String> {
        let mend = |word: &String| {
            word.strip_prefix(old).map_or(word.clone(), |rest| format!("{new}{rest}"))
        };
        call.words.iter().map(mend).collect()
    };
    let candidates = match obstacle {
        Obstacle::Option(OptionError::Unknown { option, version, .. }) => {
            let near = repair::similar_option(option, Tool::Srun, *version);
            near.map(|near| replacing(option, &near)).into_iter().collect()
        }
        Obstacle::Script(ScriptError::PastedDash(word)) => {
            let dash = &word[..word.len() - word.trim_start_matches(PASTED_DASHES).len()];
            vec![replacing(dash, "--"), replacing(dash, "-")]
        }
        Obstacle::Option(OptionError::ThreadsAgainstHint) => {
            return finding.advice("leave the hint out of the header, or unset that variable");
        }
        Obstacle::Option(OptionError::CpusAgainstGpus) => {
            return finding.advice("leave --cpus-per-task out, or unset SLURM_CPUS_PER_GPU");
        }
        Obstacle::Option(OptionError::CpuCountsDiffer(..)) => {
            return finding.advice("give the count as srun's --cpus-per-task, which beats both");
        }
        Obstacle::Option(OptionError::Invalid { option, value, .. }) => {
            let meant = repair::meant_value(option, value);
            meant.map(|value| with_value(call, context, option, &value)).into_iter().collect()
        }
        Obstacle::Misfit(misfit) | Obstacle::Pends(misfit) => {
            let changed = |(key, value): (_, String)| with_value(call, context, key, &value);
            misfit.remedies().into_iter().map(changed).collect()
        }
        _ => Vec::new(),
    };
    let translated = call.words.iter().map(|word| {
        let known = FROM_MPIRUN.iter().find(|(theirs, _)| theirs == word);
        known.map_or(word.clone(), |&(_, ours)| ours.to_owned())
    });
    with_first_working(finding, [translated.collect()].into_iter().chain(candidates), call, context)
}

fn with_first_working(
    finding: Finding,
    lines: impl IntoIterator<Item = Vec<String>>,
    call: &Call,
    context: Context,
) -> Finding {
    match lines.into_iter().find(|words| context.attempt(&Call { words, ..*call }).is_some()) {
        Some(words) => finding.correction("write", quoting::join(words)),
        None => finding,
    }
}

/// The line, with this value for an option that it may not have had.
fn with_value(call: &Call, context: Context, key: &str, value: &str) -> Vec<String> {
    let (name, mut words) = (&call.words[..1], call.words[1..].to_vec());
    let options = Parser::new(Tool::Srun, context.cluster.version, &words).options();
    let old = options.into_iter().flatten().rfind(|option| option.key == key);
    words.splice(old.map_or(0..0, |old| old.words), [repair::option_word(key, value)]);
    [name, &words].concat()
}

/// A step that its job cannot hold.
pub fn explain_step(obstacle: &Obstacle, line: &Line, call: &Call, context: Context) -> Finding {
    let finding = obstacle.finding(Tool::Srun);
    let Obstacle::Step(error) = obstacle else { return finding };
    let request = &line.request;
    let each = request.cpus_each();
    let remedies = match *error {
        StepError::OutsideStep { ref outside, .. } => {
            return explain_masks(finding, outside, line, call, context);
        }
        StepError::Nodes { available, .. } => vec![("nodes", available)],
        StepError::Cpus { wanted, available } => {
            let tasks = (wanted / each).max(1);
            vec![("cpus-per-task", available / tasks), ("ntasks", available / each)]
        }
        StepError::Cores { .. } => vec![("cpus-per-task", each - 1)],
        StepError::Threads { available, .. } => vec![("threads-per-core", available)],
        StepError::Gpus { available, .. } => vec![("gpus", available), ("gres", available)],
        StepError::GpusOverNodes { gpus, nodes } => vec![("nodes", gpus), ("gpus", nodes)],
        StepError::Memory { available, .. } => vec![("mem", available as usize)],
        _ => Vec::new(),
    };
    let inherited = remedies
        .iter()
        .map(|&(key, _)| key)
        .filter(|key| request.settings.is_inherited(key))
        .filter_map(|key| {
            Some(format!("{}={}", request.settings.origin(key), request.settings.text(key)?))
        })
        .collect_vec();
    let finding = match inherited.is_empty() {
        true => finding,
        false => finding.detail(format!("srun inherits {}", listed(inherited, 4))),
    };
    let changed = |(key, value): (_, usize)| with_value(call, context, key, &value.to_string());
    with_first_working(finding, remedies.into_iter().map(changed), call, context)
}

fn explain_masks(
    mut finding: Finding,
    outside: &CpuSet,
    line: &Line,
    call: &Call,
    context: Context,
) -> Finding {
    let (job, settings) = (&line.job, &line.request.settings);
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
            .advice(way_to_whole_nodes(line));
    }
    if !line.request.is_exact() {
        return finding;
    }

    let causes = SHRINKERS.into_iter().filter(|option| settings.has(option)).collect_vec();
    let origins = listed(causes.iter().map(|option| settings.origin(option)), SHRINKERS.len());
    finding =
        finding.detail(format!("the step is cut down to what its tasks ask for, by {origins}"));
    let (mut environment, mut unset, mut dropped) =
        (call.environment.clone(), Vec::new(), Vec::new());
    for source in causes.iter().filter_map(|option| settings.source(option)) {
        match source {
            Source::Words(words) => dropped.extend(words.clone().map(|index| index + 1)),
            Source::Variable(name) => unset.push(name.as_str()),
            Source::Directive(_) => {}
        }
    }
    // Once the written count is gone, an inherited one would take its place.
    let inherited = match since::reads_job_cpus(line.request.version) {
        true => "SLURM_CPUS_PER_TASK",
        false => "SRUN_CPUS_PER_TASK",
    };
    unset.extend(
        (environment.contains_key(inherited) && !unset.contains(&inherited)).then_some(inherited),
    );
    environment.retain(|name, _| !unset.contains(&name.as_str()));
    let kept = call.words.iter().enumerate().filter(|(index, _)| !dropped.contains(index));
    let words = kept.map(|(_, word)| word.clone()).collect_vec();
    if context.attempt(&Call { words: &words, environment: &environment, ..*call }).is_none() {
        return match context.job {
            None if line.request.exclusive => finding.advice(OWN_ALLOCATION),
            _ => finding,
        };
    }
    let prefix =
        if unset.is_empty() { String::new() } else { format!("unset {}; ", unset.join(" ")) };
    finding.correction("leave the step all the job's CPUs", prefix + &quoting::join(words))
}
