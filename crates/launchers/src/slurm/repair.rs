//! Guesses at what a faulty directive was meant to be. The caller tries them on the model.

use itertools::Itertools;
use rankplan_model::prose::closest;
use rankplan_model::quoting::{self, PASTED_DASHES};
use rankplan_model::release::SlurmVersion;

use super::arguments::Parser;
use super::directives;
use super::error::{Obstacle, OptionError, ScriptError};
use super::options::{self, Tool};

/// Lines to try in place of `line`, likeliest first.
pub fn candidates(obstacle: &Obstacle, line: &str, version: SlurmVersion) -> Vec<String> {
    match obstacle {
        Obstacle::Script(ScriptError::PastedDash(_)) => {
            vec![line.replace(PASTED_DASHES, "--"), line.replace(PASTED_DASHES, "-")]
        }
        Obstacle::Script(ScriptError::OpenQuote(quote)) => {
            vec![format!("{}{quote}", line.trim_end())]
        }
        Obstacle::Script(ScriptError::StrayWord(word)) => vec![
            line.split('=').map(str::trim).join("="),
            line.replacen(&format!(" {word}"), &format!("={word}"), 1),
            line.replacen(&format!(" {word}"), &format!(" --{word}"), 1),
        ],
        Obstacle::Option(OptionError::Unknown { option, .. }) => {
            let near = similar_option(option, Tool::Sbatch, version);
            near.map(|near| line.replacen(option, &near, 1)).into_iter().collect()
        }
        Obstacle::Option(OptionError::Invalid { option, value, .. }) => {
            let meant = meant_value(option, value);
            meant.and_then(|value| with_value(line, option, &value, version)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

pub fn meant_value(option: &str, value: &str) -> Option<String> {
    match option {
        _ if value.starts_with('=') => Some(value[1..].to_owned()),
        "mem" | "mem-per-cpu" | "mem-per-gpu" => {
            scaled(value, &[("m", 1), ("g", 1 << 10), ("t", 1 << 20)])
                .map(|size| format!("{size}M"))
        }
        "gres" => value.strip_prefix("gpu=").or(value.strip_prefix("gpus:")).map(Into::into),
        "time" => {
            scaled(value, &[("m", 1), ("h", 60), ("d", 24 * 60)]).map(|minutes| minutes.to_string())
        }
        _ => None,
    }
}

pub fn similar_option(option: &str, tool: Tool, version: SlurmVersion) -> Option<String> {
    let names = options::of(tool, version).into_iter().map(|spec| spec.name);
    let name = option.strip_prefix("--").filter(|name| name.len() < 40)?;
    Some(format!("--{}", closest(name, names)?))
}

/// `1.5GiB` or `2h`, in the smallest of `units`.
fn scaled(text: &str, units: &[(&str, u32)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (_, factor) = units.iter().find(|(letter, _)| unit.to_lowercase().starts_with(letter))?;
    Some((number.trim().parse::<f64>().ok()? * f64::from(*factor)).ceil() as u64)
}

/// The directive, with another value for one of its options.
pub fn with_value(line: &str, key: &str, value: &str, version: SlurmVersion) -> Option<String> {
    let mut words = directives::words(directives::body(line)?, version).ok()?;
    let arguments = Parser::new(Tool::Sbatch, version, &words).options().ok()?;
    let argument = arguments.into_iter().rfind(|argument| argument.key == key)?;
    words.splice(argument.words, [option_word(key, value)]);
    Some(format!("#SBATCH {}", quoting::join(words)))
}

pub fn option_word(key: &str, value: &str) -> String {
    let resource = if key == "gres" { "gpu:" } else { "" };
    format!("--{key}={resource}{value}")
}
