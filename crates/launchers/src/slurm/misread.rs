//! Lines of a script that do not mean to sbatch what they seem to.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::{Edit, Source, Span, Word};

use super::arguments;
use super::directives::{self, is_command};
use super::options::{self, Spec, Tool};
use super::plugins::Plugins;
use super::release::{self, Release};

pub fn lines(script: &Rc<Source>, release: Release) -> Vec<Finding> {
    let specs = options::of(Tool::Sbatch, release);
    let mut findings = Vec::new();
    let mut first_command = None;
    // A byte-order mark is reported once, by `directives`.
    let lines = script.lines().map(|line| directives::after("\u{feff}", &line).unwrap_or(line));
    // What follows a here-document's start may be another job's script.
    for line in lines.take_while(|line| !(is_command(line) && line.text().contains("<<"))) {
        findings.extend(match (directives::body(&line), first_command) {
            _ if is_command(&line) => {
                first_command.get_or_insert_with(|| line.line());
                None
            }
            (Some(_), Some(command)) => Some(
                Code::IgnoredDirective
                    .warning(format!("sbatch stops reading at the command on line {command}"))
                    .advice(format!("move this directive above line {command}"))
                    .at(line.slice(0..line.text().trim_ascii_end().len())),
            ),
            (Some(body), None) => {
                let words = directives::words(&body, release).unwrap_or_default();
                words
                    .iter()
                    .find_map(unexpanded)
                    .or_else(|| words.iter().find_map(|word| one_hyphen(word, &specs)))
            }
            (None, Some(_)) => None,
            (None, None) => near_miss(&line),
        });
    }
    findings
}

fn unexpanded(word: &Word) -> Option<Finding> {
    let is_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{');
    word.known_start().split('$').skip(1).any(is_name).then(|| {
        Code::SilentlyChanged
            .warning(format!(
                "sbatch expands no variables in a directive, and takes `{word}` as it is"
            ))
            .advice("give the option on sbatch's command line")
            .at(word)
    })
}

/// `-output=log` is `-o` with the value `utput=log`.
fn one_hyphen(word: &Word, specs: &[Spec]) -> Option<Finding> {
    let name = word.known_start().strip_prefix('-')?.split('=').next()?;
    let spec = specs.iter().find(|spec| spec.name == name)?;
    let message = format!("with one hyphen, sbatch reads `{word}` as the option -{}", &name[..1]);
    // An option that the model reads may change what the job gets.
    let safety = if spec.option.is_some() { Safety::Unsafe } else { Safety::Safe };
    let edits = vec![Edit::new(word.written.as_ref()?.start(), "-")];
    let summary = format!("write `--{name}`, with two hyphens");
    Some(Code::SilentlyChanged.warning(message).at(word).fix(safety, summary, edits))
}

fn near_miss(line: &Span) -> Option<Finding> {
    let comment = line.text().trim_ascii_start().strip_prefix('#')?;
    let (marker, options) = comment.trim_ascii_start().split_once([' ', '\t'])?;
    let is_like_marker = marker.len() <= 7
        && marker.chars().all(|c| c.is_ascii_alphabetic())
        && strsim::osa_distance(&marker.to_uppercase(), "SBATCH") <= 1;
    if !is_like_marker || !options.trim_ascii_start().starts_with('-') {
        return None;
    }
    let finding = match (comment.starts_with(marker), marker) {
        // A usage comment: `# sbatch -N2 job.sh`.
        (false, "sbatch") => return None,
        (true, "sbatch") if has_operand(options) => return None,
        // This is also how people turn a directive off.
        (false, _) => Code::IgnoredDirective.note("the space after `#` makes this line a comment"),
        (true, "SBATCH") => Code::IgnoredDirective.warning("sbatch skips an indented directive"),
        (true, _) => Code::IgnoredDirective.warning(format!("sbatch reads #SBATCH, not #{marker}")),
    };
    let start = line.slice(0..line.text().len() - options.len() - 1);
    let edits = vec![Edit::new(start.clone(), "#SBATCH")];
    Some(finding.at(start).fix(Safety::Unsafe, "start the line with `#SBATCH`", edits))
}

/// Whether these are the arguments of a command that was commented out: a script follows the options.
fn has_operand(arguments: &str) -> bool {
    let words = arguments.split_whitespace().take_while(|word| !word.starts_with('#'));
    let words: Vec<Word> = words.map(Word::from).collect();
    let parsed =
        arguments::parse(Tool::Sbatch, Release::of(release::NEWEST), Plugins::default(), &words);
    parsed.obstacle.is_none() && parsed.end < words.len()
}
