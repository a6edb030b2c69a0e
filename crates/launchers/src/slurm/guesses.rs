//! Guesses at what a faulty option was meant to be. The caller tries them on the model.

use itertools::Itertools;
use rankplan_model::finding::Safety;
use rankplan_model::prose::closest;
use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::{Text, Word};

use super::error::{OptionError, Reason, ScriptError};
use super::options::{self, Opt, Tool};
use super::release::Release;
use super::settings::{Origin, Setting, Settings};
use crate::typos;

/// The names of each unit, and how many of the smallest it has.
type Units = [(&'static str, u32); 3];

const MEBIBYTES: Units = [("m mb mi mib", 1), ("g gb gi gib", 1 << 10), ("t tb ti tib", 1 << 20)];
const MINUTES: Units =
    [("m min mins minute minutes", 1), ("h hr hrs hour hours", 60), ("d day days", 24 * 60)];

/// Writes `new` in the place of `old`, which is an option's name or its value.
pub struct Guess {
    pub old: Text,
    pub new: String,
    pub safety: Safety,
    pub summary: String,
}

impl Guess {
    fn new(old: &Text, new: String, safety: Safety) -> Self {
        Self {
            summary: format!("change `{old:.60}` to `{new:.60}`"),
            old: old.clone(),
            new,
            safety,
        }
    }
}

/// For a typing error, likeliest first.
pub fn typed_wrongly(reason: &Reason, tool: Tool, release: Release) -> Vec<Guess> {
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
            let names = options::of(tool, release).into_iter().map(|spec| spec.name);
            let name = option.known_start().strip_prefix("--");
            let near = name.and_then(|name| similar(name, names));
            near.map(|(near, safety)| Guess::new(option, format!("--{near}"), safety))
                .into_iter()
                .collect()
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
            format!("{}M", scaled(value, &MEBIBYTES)?)
        }
        Opt::Time => scaled(value, &MINUTES)?.to_string(),
        Opt::Gres => format!("gpu:{}", value.strip_prefix("gpu=").or(value.strip_prefix("gpus:"))?),
        Opt::CpuBind => return among("none threads cores sockets ldoms quiet verbose"),
        Opt::Hint => return among("nomultithread multithread compute_bound memory_bound"),
        _ => return None,
    };
    Some((meant, Safety::Safe))
}

fn similar<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<(&'a str, Safety)> {
    let near = closest(Some(name).filter(|name| name.len() < 40)?, names)?;
    Some((near, typos::safety(name, near)))
}

/// `1.5GiB` or `2h`, in the smallest of `units`. Slurm takes 0 for no limit, so that is no guess.
fn scaled(text: &str, units: &Units) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let is_named = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(unit));
    let (_, factor) = units.iter().find(|(names, _)| is_named(names))?;
    let number = number.trim().parse::<f64>().ok().filter(|&number| number > 0.0)?;
    Some((number * f64::from(*factor)).ceil() as u64)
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
    Guess { summary: format!("ask for {option}={new}"), old, new, safety: Safety::Unsafe }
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
