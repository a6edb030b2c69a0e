//! Guesses at what a faulty option was meant to be. The caller tries them on the model.

use itertools::Itertools;
use rankplan_model::finding::{Loss, Safety};
use rankplan_model::prose::closest;
use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::{Span, Text, Word};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::error::{OptionError, Reason, ScriptError};
use super::options::{self, Opt, Tool};
use super::release::Release;
use super::settings::{Origin, Setting, Settings};
use crate::typos;

/// Names that older releases or other schedulers have, and Slurm's for the same.
const RENAMED: [(&str, &str); 10] = [
    ("jobname", "job-name"),
    ("memory", "mem"),
    ("name", "job-name"),
    ("np", "ntasks"),
    ("ppn", "ntasks-per-node"),
    ("project", "account"),
    ("queue", "partition"),
    ("share", "oversubscribe"),
    ("walltime", "time"),
    ("workdir", "chdir"),
];

/// Writes `new` in the place of `old`, which is an option's name or its value.
pub struct Guess {
    pub old: Text,
    pub new: String,
    pub safety: Safety,
    pub loss: Loss,
    pub summary: String,
}

impl Guess {
    fn new(old: &Text, new: String, safety: Safety) -> Self {
        Self {
            summary: format!("change `{old:.60}` to `{new:.60}`"),
            old: old.clone(),
            new,
            safety,
            loss: Loss::Nothing,
        }
    }
}

/// For a typing error, likeliest first.
pub fn typed_wrongly(reason: &Reason, blamed: &Span, tool: Tool, release: Release) -> Vec<Guess> {
    match reason {
        Reason::Script(ScriptError::PastedDash(word)) => {
            let start = word.known_start();
            let dash = word.slice(0..start.len() - start.trim_start_matches(PASTED_DASHES).len());
            let guess = |(hyphens, words): (&str, &str)| Guess {
                summary: format!("type {words} in the place of the dash"),
                ..Guess::new(&dash, hyphens.into(), Safety::Safe)
            };
            // With an unknown in it, a long option's name could never be refused.
            let may_be_long = word.is_known() || start.contains('=');
            let long = may_be_long.then_some(("--", "two hyphens"));
            long.into_iter().chain([("-", "a hyphen")]).map(guess).collect()
        }
        Reason::Option(OptionError::NoSuchOption { option, .. }) => {
            let specs = options::of(tool, release);
            let names = specs.iter().map(|spec| spec.name);
            let Some(name) = option.known_start().strip_prefix("--") else {
                // The letters of `-gpus` are read one by one.
                let written = blamed.text().split('=').next().unwrap_or_default();
                let is_long = names.clone().any(|name| written.strip_prefix('-') == Some(name));
                let old = blamed.slice(0..written.len()).into();
                let guess = is_long.then(|| Guess::new(&old, format!("-{written}"), Safety::Safe));
                return Vec::from_iter(guess);
            };
            let renamed = RENAMED.iter().find(|(theirs, _)| *theirs == name);
            let near = renamed.map(|&(_, ours)| (ours, Safety::Safe)).or(similar(name, names));
            Vec::from_iter(
                near.map(|(near, safety)| Guess::new(option, format!("--{near}"), safety)),
            )
        }
        // As in `--node=2` and `--ntask=4`.
        Reason::Option(OptionError::Ambiguous { prefix, .. }) => {
            let (written, plural) = (format!("--{prefix}"), format!("{prefix}s"));
            let exists = options::of(tool, release).iter().any(|spec| spec.name == plural);
            let start = blamed.text().find(&written).filter(|_| exists);
            let old = start.map(|start| Text::from(blamed.slice(start..start + written.len())));
            Vec::from_iter(old.map(|old| Guess::new(&old, format!("--{plural}"), Safety::Safe)))
        }
        Reason::Option(OptionError::Invalid { option, value, part, .. }) => {
            let meant = meant_value(*option, value.known_start(), part);
            meant.map(|(new, safety)| Guess::new(value, new, safety)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// `part` is what is wrong in `value`.
fn meant_value(option: Opt, value: &str, part: &str) -> Option<(String, Safety)> {
    let among = |keywords: &'static str| {
        let (near, safety) = similar(part, keywords.split(' '))?;
        Some((value.replacen(part, near, 1), safety))
    };
    let meant = match option {
        _ if value.starts_with('=') => value[1..].to_owned(),
        Opt::Mem | Opt::MemPerCpu | Opt::MemPerGpu => {
            format!("{}M", typos::mebibytes(value)?)
        }
        Opt::Time => TimeLimit::Minutes(typos::minutes(value)?).to_string(),
        Opt::Gres => format!("gpu:{}", value.strip_prefix("gpu=").or(value.strip_prefix("gpus:"))?),
        Opt::CpuBind => return among("none threads cores sockets ldoms quiet verbose"),
        Opt::Hint => return among("nomultithread multithread compute_bound memory_bound"),
        Opt::MailType => return among("none all begin end fail requeue"),
        _ => return None,
    };
    Some((meant, Safety::Safe))
}

fn similar<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<(&'a str, Safety)> {
    let near = closest(Some(name).filter(|name| name.len() < 40)?, names)?;
    Some((near, typos::safety(name, near)))
}

/// Another value for an option, with which the job or the step may fit. That changes what it
/// gets, and so is never safe.
pub fn resized(settings: &Settings, option: Opt, amount: &str) -> Guess {
    let old = settings.value(option).cloned().unwrap_or_default();
    let new = match option {
        Opt::Gres if old.is_empty() => format!("gpu:{amount}"),
        Opt::Gres => {
            let item = |item: &str| {
                if item.starts_with("gpu") { recounted(item, amount) } else { item.into() }
            };
            old.known_start().split(',').map(item).join(",")
        }
        Opt::Gpus | Opt::GpusPerNode | Opt::GpusPerSocket | Opt::GpusPerTask => {
            recounted(old.known_start(), amount)
        }
        _ => amount.to_owned(),
    };
    let amounts = amount_of(option, old.shown()).zip(amount_of(option, &new));
    let loss = match amounts.map(|(asked, kept)| Loss::of(asked, kept)) {
        // Memory and time are mostly asked for with much to spare.
        Some(Loss::Most) if [Opt::Time, Opt::Mem, Opt::MemPerCpu].contains(&option) => Loss::Part,
        None if option != Opt::Partition => Loss::Part,
        loss => loss.unwrap_or_default(),
    };
    Guess { summary: format!("ask for {option}={new}"), old, new, safety: Safety::Unsafe, loss }
}

fn amount_of(option: Opt, value: &str) -> Option<u64> {
    match (option, value.parse()) {
        (Opt::Time, Ok(TimeLimit::Minutes(minutes))) => Some(minutes),
        (Opt::Mem | Opt::MemPerCpu | Opt::MemPerGpu, _) => {
            value.parse().ok().map(|Mebibytes(it)| it)
        }
        _ => value.rsplit(':').next()?.parse().ok(),
    }
}

/// `a100:4` for `a100:5` or `a100`.
fn recounted(gpus: &str, count: &str) -> String {
    match gpus.trim_end_matches(|c: char| c.is_ascii_digit()) {
        start if start.is_empty() || start.ends_with([':', '=']) => format!("{start}{count}"),
        _ => format!("{gpus}:{count}"),
    }
}

/// Gives `setting` another value among the `words` that it was read from, in the same spelling.
/// Nothing if it is not among them.
pub fn with_value(words: &[Word], setting: &Setting, value: &str) -> Option<Vec<Word>> {
    let Origin::Words(range) = &setting.origin else { return None };
    let mut words = words.to_vec();
    let last = &mut words[range.end - 1];
    let mut text = last.slice(0..last.len() - setting.value.as_ref()?.len());
    text.push(&value.into());
    *last = text.into();
    Some(words)
}
