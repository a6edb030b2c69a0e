//! The `#SBATCH` lines of a script, as sbatch reads them.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::release::SlurmVersion;

use super::arguments::Parser;
use super::error::{Obstacle, ScriptError};
use super::options::{self, Tool};
use super::settings::{Settings, Source};
use super::since;

/// An obstacle, and its line if it has one.
pub type Located = (Obstacle, Option<usize>);

/// The text after the marker, if this is a directive. `#SLURM` is the old marker.
pub fn body(line: &str) -> Option<&str> {
    line.strip_prefix("#SBATCH").or_else(|| line.strip_prefix("#SLURM"))
}

fn is_command(line: &str) -> bool {
    line.trim_ascii_start().chars().next().is_some_and(|first| first != '#')
}

fn header(script: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(script.lines()).take_while(|(_, line)| !is_command(line))
}

/// The settings of each component: one, unless the job is heterogeneous.
pub fn read(script: &str, version: SlurmVersion) -> Result<Vec<Settings>, Located> {
    check_encoding(script).map_err(|(error, line)| (error.into(), Some(line)))?;
    let mut components = Vec::new();
    let mut pending = Vec::new();
    for (number, body) in header(script).filter_map(|(number, line)| Some((number, body(line)?))) {
        let words = words(body, version).map_err(|error| (error.into(), Some(number)))?;
        let mut words = words.into_iter().peekable();
        if words.next_if(|word| ["hetjob", "packjob"].contains(&&*word.to_lowercase())).is_some() {
            components.push(settings(std::mem::take(&mut pending), version)?);
        }
        pending.extend(words.map(|word| (word, number)));
    }
    components.push(settings(pending, version)?);
    Ok(components)
}

fn check_encoding(script: &str) -> Result<(), (ScriptError, usize)> {
    let line_of = |text| script.find(text).map(|at| script[..at].matches('\n').count() + 1);
    if script.starts_with('\u{feff}') {
        Err((ScriptError::ByteOrderMark, 1))
    } else if !script.starts_with("#!") {
        Err((ScriptError::NoInterpreter, 1))
    } else if let Some(line) = line_of("\0") {
        Err((ScriptError::Nul, line))
    } else if let Some(line) = line_of("\r\n") {
        Err((ScriptError::DosLineEnds, line))
    } else {
        Ok(())
    }
}

/// The words of all lines form one command line, so a value may follow on the next.
fn settings(words: Vec<(String, usize)>, version: SlurmVersion) -> Result<Settings, Located> {
    let (words, lines): (Vec<_>, Vec<_>) = words.into_iter().unzip();
    let mut parser = Parser::new(Tool::Sbatch, version, &words);
    let arguments = parser.options().map_err(|error| (error, Some(lines[parser.position - 1])))?;
    if let Some(word) = words.get(parser.position).cloned() {
        let is_pasted = word.starts_with(PASTED_DASHES);
        let error =
            if is_pasted { ScriptError::PastedDash(word) } else { ScriptError::StrayWord(word) };
        return Err((error.into(), Some(lines[parser.position])));
    }
    let mut settings = Settings::default();
    for argument in arguments {
        settings.set(argument.key, argument.value, Source::Directive(lines[argument.words.start]));
    }
    Ok(settings)
}

/// Quotes and backslashes work much as in a shell. Nothing is expanded, `#` starts a comment even
/// inside a word, and an empty word ends the line.
pub fn words(text: &str, version: SlurmVersion) -> Result<Vec<String>, ScriptError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '\\' => {
                let keeps_space = quote.is_some() || version >= since::ESCAPED_SPACES;
                let escaped = characters.next_if(|next| keeps_space || !next.is_ascii_whitespace());
                word.get_or_insert_default().extend(escaped);
            }
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            '#' if quote.is_none() => break,
            _ if quote.is_none() && c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    let words = words.into_iter().chain(word).take_while(|word| !word.is_empty()).collect();
    quote.map_or(Ok(words), |quote| Err(ScriptError::OpenQuote(quote)))
}

/// Lines that do not mean to sbatch what they seem to.
pub fn misread(script: &str, version: SlurmVersion) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut first_command = None;
    // The mark is reported once, by `check_encoding`.
    let script = script.trim_start_matches('\u{feff}');
    // What follows a here-document's start may be another job's script.
    let own = script.lines().take_while(|line| !(is_command(line) && line.contains("<<")));
    for (number, line) in (1..).zip(own) {
        let finding = match (body(line), first_command) {
            _ if is_command(line) => {
                first_command.get_or_insert(number);
                None
            }
            (Some(_), Some(command)) => Some(
                Code::IgnoredDirective
                    .warning(format!("sbatch stops reading at the command on line {command}"))
                    .advice(format!("move this directive above line {command}")),
            ),
            (Some(body), None) => {
                unexpanded(body, version).or_else(|| one_dash(line, body, version))
            }
            (None, Some(_)) => None,
            (None, None) => near_miss(line),
        };
        findings.extend(finding.map(|finding| finding.at_line(number)));
    }
    findings
}

fn unexpanded(body: &str, version: SlurmVersion) -> Option<Finding> {
    let is_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{');
    let mut words = words(body, version).ok()?.into_iter();
    let word = words.find(|word| word.split('$').skip(1).any(is_name))?;
    let message =
        format!("sbatch expands no variables in a directive, and takes `{word}` as it is");
    Some(Code::SilentlyChanged.warning(message).advice("give the option on sbatch's command line"))
}

/// `-output=log` is `-o` with the value `utput=log`.
fn one_dash(line: &str, body: &str, version: SlurmVersion) -> Option<Finding> {
    let specs = options::of(Tool::Sbatch, version);
    let is_long = |word: &String| {
        let name = word.strip_prefix('-').and_then(|rest| rest.split('=').next());
        specs.iter().any(|spec| Some(spec.name) == name)
    };
    let word = words(body, version).ok()?.into_iter().find(is_long)?;
    let message = format!("with one hyphen, sbatch reads `{word}` as the option {}", &word[..2]);
    let mended = line.replacen(&format!(" {word}"), &format!(" -{word}"), 1);
    Some(Code::SilentlyChanged.warning(message).correction("write", mended))
}

fn near_miss(line: &str) -> Option<Finding> {
    let comment = line.trim_ascii_start().strip_prefix('#')?;
    let (marker, options) = comment.trim_ascii_start().split_once([' ', '\t'])?;
    let options = options.trim_ascii();
    let is_like_marker = marker.len() <= 7
        && marker.chars().all(|c| c.is_ascii_alphabetic())
        && strsim::osa_distance(&marker.to_uppercase(), "SBATCH") <= 1;
    if !is_like_marker || !options.starts_with('-') {
        return None;
    }
    let finding = match (comment.starts_with(marker), marker) {
        // A usage comment: `# sbatch -N2 job.sh`.
        (false, "sbatch") => return None,
        // This is also how people turn a directive off.
        (false, _) => Code::IgnoredDirective.note("the space after `#` makes this line a comment"),
        (true, "SBATCH") => Code::IgnoredDirective.warning("sbatch skips an indented directive"),
        (true, _) => Code::IgnoredDirective.warning(format!("sbatch reads #SBATCH, not #{marker}")),
    };
    Some(finding.correction("make it a directive", format!("#SBATCH {options}")))
}
