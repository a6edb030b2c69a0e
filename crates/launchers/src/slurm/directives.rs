//! The `#SBATCH` lines of a script, as sbatch reads them.

use std::ops::Range;
use std::rc::Rc;

use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::{Source, Span, Text, Word};

use super::error::{Obstacle, ScriptError};
use super::reader::Reader;
use super::release::Release;
use super::settings::{Origin, Settings};

/// All words are read again after each.
const MAX_STRAY_PLACEHOLDERS: usize = 32;

/// What follows `marker` on a line that starts with it.
pub fn after(marker: &str, line: &Span) -> Option<Span> {
    line.text().starts_with(marker).then(|| line.slice(marker.len()..line.text().len()))
}

/// What follows the marker, if this is a directive. `#SLURM` is the old marker.
pub fn body(line: &Span) -> Option<Span> {
    after("#SBATCH", line).or_else(|| after("#SLURM", line))
}

/// A line that only stands for others, as `...` does, may stand for directives.
pub fn is_command(line: &Span) -> bool {
    let text = line.text().trim_ascii();
    text.chars().next().is_some_and(|first| first != '#')
        && line.placeholders().next().is_none_or(|it| it.text() != text)
}

/// What follows the marker in each directive that sbatch reads.
pub fn bodies(script: &Rc<Source>) -> impl Iterator<Item = Span> + use<> {
    let lines = script.lines().map(|line| after("\u{feff}", &line).unwrap_or(line));
    lines.take_while(|line| !is_command(line)).filter_map(|line| body(&line))
}

pub fn starts_component(word: &Word) -> bool {
    ["hetjob", "packjob"].contains(&&*word.known_start().to_lowercase())
}

/// The settings of each component: one, unless the job is heterogeneous.
/// `skipped` are the lines whose faults were reported already.
pub fn read(
    script: &Rc<Source>,
    reader: Reader,
    skipped: &[usize],
) -> Result<Vec<Settings>, Obstacle> {
    if skipped.is_empty() {
        check_encoding(script)?;
    }
    let (mut components, mut pending) = (Vec::new(), Vec::new());
    for body in bodies(script).filter(|body| !skipped.contains(&body.line())) {
        let mut words = words(&body, reader.release)?.into_iter().peekable();
        if words.next_if(starts_component).is_some() {
            components.push(settings(&std::mem::take(&mut pending), reader)?);
        }
        pending.extend(words);
    }
    components.push(settings(&pending, reader)?);
    Ok(components)
}

fn check_encoding(script: &Rc<Source>) -> Result<(), Obstacle> {
    let (whole, text) = (script.whole(), script.text());
    let first = |pattern: &str| text.find(pattern).map(|at| whole.slice(at..at + 1));
    let (error, span) = if text.starts_with('\u{feff}') {
        (ScriptError::ByteOrderMark, whole.start().lines())
    } else if !text.starts_with("#!") {
        (ScriptError::NoInterpreter, whole.start().lines())
    } else if let Some(span) = first("\0") {
        (ScriptError::Nul, span)
    } else if let Some(span) = first("\r\n") {
        (ScriptError::DosLineEnds, span)
    } else {
        return Ok(());
    };
    Err(Obstacle::from(error).at(span))
}

/// The words of all lines form one command line, so a value may follow on the next.
fn settings(words: &[Word], reader: Reader) -> Result<Settings, Obstacle> {
    let mut parsed = reader.parse(words);
    // As in `--account= <project>`. What the user writes there is not known to be a stray word.
    let mut kept = words.to_vec();
    while parsed.obstacle.is_none()
        && kept.get(parsed.end).is_some_and(|word| !word.is_known())
        && words.len() - kept.len() < MAX_STRAY_PLACEHOLDERS
    {
        kept.remove(parsed.end);
        parsed = reader.parse(&kept);
    }
    let mut settings = Settings::default();
    settings.add_parsed(&parsed, |_| Origin::Directive);
    let stray = kept.get(parsed.end).map(|word| {
        let is_pasted = word.known_start().starts_with(PASTED_DASHES);
        let error = if is_pasted { ScriptError::PastedDash } else { ScriptError::StrayWord };
        Obstacle::from(error(word.value.clone())).at(word)
    });
    match parsed.obstacle.or(stray) {
        Some(obstacle) => Err(reader.first_fault(&settings, obstacle)),
        None => Ok(settings),
    }
}

/// Quotes and backslashes work much as in a shell. Nothing is expanded, `#` starts a comment even
/// inside a word, and an empty word ends the line.
pub fn words(body: &Span, release: Release) -> Result<Vec<Word>, Obstacle> {
    let body = Text::with_placeholders(body);
    let text = body.shown().trim_end_matches('\r');
    let mut words = Vec::new();
    let mut word = OpenWord::default();
    // The quote that is open, and its position.
    let mut quote = None;
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let range = |at: usize, character: char| at..at + character.len_utf8();
        match (character, quote) {
            ('#', None) => break,
            (_, None) if character.is_ascii_whitespace() => words.extend(word.close(&body)),
            ('\\', _) => {
                let keeps_space = quote.is_some() || release.escapes_spaces;
                word.pass(range(at, character));
                if let Some((at, next)) =
                    characters.next_if(|(_, next)| keeps_space || !next.is_ascii_whitespace())
                {
                    word.keep(range(at, next));
                }
            }
            ('"' | '\'', _) if quote.is_none_or(|(open, _)| open == character) => {
                quote = quote.xor(Some((character, at)));
                word.pass(range(at, character));
            }
            _ => word.keep(range(at, character)),
        }
    }
    if let Some((quote, at)) = quote {
        let open = body.slice(at..text.trim_ascii_end().len());
        return Err(Obstacle::from(ScriptError::OpenQuote(quote)).at(&open));
    }
    Ok(words.into_iter().chain(word.close(&body)).take_while(|word| !word.is_empty()).collect())
}

/// The same for another scheduler's directive. Nothing if a quote is left open.
pub fn plain_words(body: &Span) -> Option<Vec<Word>> {
    words(body, Release::of(super::release::NEWEST)).ok()
}

/// The word that is being read, as positions in its line.
#[derive(Default)]
struct OpenWord {
    written: Option<Range<usize>>,
    /// The stretches of it that are no quotes or backslashes.
    kept: Vec<Range<usize>>,
}

impl OpenWord {
    fn pass(&mut self, character: Range<usize>) {
        self.written.get_or_insert(character.clone()).end = character.end;
    }

    fn keep(&mut self, character: Range<usize>) {
        match self.kept.last_mut() {
            Some(last) if last.end == character.start => last.end = character.end,
            _ => self.kept.push(character.clone()),
        }
        self.pass(character);
    }

    fn close(&mut self, line: &Text) -> Option<Word> {
        let Self { written, kept } = std::mem::take(self);
        let mut value = Text::default();
        kept.into_iter().for_each(|stretch| value.push(&line.slice(stretch)));
        Some(Word { value, written: line.slice(written?).place().span })
    }
}
