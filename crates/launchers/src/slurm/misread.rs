//! Lines of a script that do not mean to sbatch what they seem to.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::{Edit, Source, Span, Word};

use super::arguments;
use super::directives::{self, is_command};
use super::options::{self, Spec, Tool};
use super::plugins::Plugins;
use super::release::{self, Release};
use crate::late_directives;

/// Options that change nothing about how the job runs.
const LABELS: [&str; 4] = ["comment", "job-name", "mail-type", "mail-user"];
/// Each finding's fix moves all the lines, so a damaged file would cost their square.
const MAX_MOVES_SHOWN: usize = 32;
/// Variables, and what stands for them in the name of a log.
const PATTERNS: [(&str, &str); 6] = [
    ("SLURM_ARRAY_JOB_ID", "%A"),
    ("SLURM_ARRAY_TASK_ID", "%a"),
    ("SLURM_JOBID", "%j"),
    ("SLURM_JOB_ID", "%j"),
    ("SLURM_JOB_NAME", "%x"),
    ("USER", "%u"),
];

pub fn lines(script: &Rc<Source>, release: Release) -> Vec<Finding> {
    let specs = options::of(Tool::Sbatch, release);
    let mut findings = Vec::new();
    let (mut first_command, mut late) = (None, Vec::new());
    // A byte-order mark is reported once, by `directives`.
    let lines = script.lines().map(|line| directives::after("\u{feff}", &line).unwrap_or(line));
    // What follows a here-document's start may be another job's script.
    for line in lines.take_while(|line| !(is_command(line) && line.text().contains("<<"))) {
        match (directives::body(&line), &first_command) {
            _ if is_command(&line) => _ = first_command.get_or_insert(line),
            (Some(_), Some(_)) => late.push(line),
            (Some(body), None) => {
                let words = directives::words(&body, release).unwrap_or_default();
                let hyphens = || words.iter().find_map(|word| one_hyphen(word, &specs));
                findings
                    .extend(words.iter().find_map(|it| unexpanded(it, &words)).or_else(hyphens));
            }
            (None, Some(_)) => {}
            (None, None) => findings.extend(near_miss(&line)),
        }
    }
    findings.extend(first_command.iter().flat_map(|command| ignored(&late, command, release)));
    findings
}

/// The job has run without them so far, and so only its labels may change unasked.
fn ignored(late: &[Span], first_command: &Span, release: Release) -> Vec<Finding> {
    let is_label = |line: &Span| {
        let words = directives::body(line).and_then(|body| directives::plain_words(&body));
        let words = words.unwrap_or_default();
        let parsed = arguments::parse(Tool::Sbatch, release, Plugins::default(), &words);
        let names = parsed.arguments.iter().map(|it| it.option.name());
        let names = names.chain(parsed.passed_over.iter().map(|it| it.0)).collect::<Vec<_>>();
        let options = words.iter().filter(|word| word.known_start().starts_with('-'));
        names.len() == options.count() && names.iter().all(|name| LABELS.contains(name))
    };
    let safety = if late.iter().all(is_label) { Safety::Safe } else { Safety::Unsafe };
    let (command, edits) = (first_command.line(), late_directives::moved_up(late, first_command));
    let what = if late.len() > 1 { "these directives" } else { "this directive" };
    let finding = |(index, line): (usize, &Span)| {
        let edits = if index < MAX_MOVES_SHOWN { edits.clone() } else { Vec::new() };
        Code::IgnoredDirective
            .warning(format!("sbatch stops reading at the command on line {command}"))
            .fix(safety, format!("move {what} above line {command}"), edits)
            .at(line.slice(0..line.text().trim_ascii_end().len()))
    };
    late.iter().enumerate().map(finding).collect()
}

/// `words` are those of its line.
fn unexpanded(word: &Word, words: &[Word]) -> Option<Finding> {
    let is_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{');
    word.known_start().split('$').skip(1).any(is_name).then_some(())?;
    let message =
        format!("sbatch expands no variables in a directive, and takes `{word}` as it is");
    let finding = Code::SilentlyChanged.warning(message).at(word);
    Some(match with_patterns(word, words) {
        Some(edits) => finding.fix(Safety::Safe, "use sbatch's patterns for file names", edits),
        None => finding.advice("give the option on sbatch's command line"),
    })
}

/// Nothing unless `word` names a log, and there is a pattern for each of its variables.
fn with_patterns(word: &Word, words: &[Word]) -> Option<Vec<Edit>> {
    let up_to = &words[..=words.iter().position(|it| it == word)?];
    let option = up_to.iter().rfind(|it| it.known_start().starts_with('-'))?.known_start();
    ["-o", "-e", "--output", "--error"].iter().any(|it| option.starts_with(it)).then_some(())?;
    let written = word.written.as_ref()?;
    let pattern = |(start, _)| {
        let rest: &str = &written.text()[start + 1..];
        let bare = rest.trim_start_matches('{');
        let name = bare.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        let (_, pattern) = PATTERNS.iter().find(|(own, _)| *own == name)?;
        let spellings = [format!("{{{name}}}"), name.to_owned()];
        let length = spellings.iter().find(|it| rest.starts_with(*it))?.len();
        Some(Edit::new(written.slice(start..start + 1 + length), *pattern))
    };
    written.text().match_indices('$').map(pattern).collect()
}

/// `-output=log` is `-o` with the value `utput=log`.
fn one_hyphen(word: &Word, specs: &[Spec]) -> Option<Finding> {
    let name = word.known_start().strip_prefix('-')?.split('=').next()?;
    let spec = specs.iter().find(|spec| spec.name == name)?;
    let message = format!("with one hyphen, sbatch reads `{word}` as the option -{}", &name[..1]);
    // An option that the model reads may change what the job gets.
    let is_label = spec.option.is_none() || LABELS.contains(&name);
    let safety = if is_label { Safety::Safe } else { Safety::Unsafe };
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
