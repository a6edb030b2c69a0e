//! Commands and files with spans, for the tests that have no shell to read them.

use rankplan_model::finding::{Finding, Fix};
use rankplan_model::source::{Edit, Environment, Source, Span, Text, Word};

/// The variables and the words of a line such as `A=1 srun -J 'a b' -n $N app`. Each `$NAME` is unknown.
pub fn command(line: &str) -> (Environment, Vec<Word>) {
    let whole = Source::new(None, line).whole();
    let (mut words, mut open, mut quote) = (Vec::new(), None::<(usize, Text)>, None);
    let mut characters = line.char_indices().chain([(line.len(), ' ')]).peekable();
    while let Some((start, character)) = characters.next() {
        if character.is_ascii_whitespace() && quote.is_none() {
            let word = |(first, value)| Word { value, written: Some(whole.slice(first..start)) };
            words.extend(open.take().map(word));
            continue;
        }
        let (_, value) = open.get_or_insert_with(|| (start, Text::default()));
        match character {
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            '$' if quote != Some('\'') => {
                while characters.next_if(|(_, c)| c.is_ascii_alphanumeric() || *c == '_').is_some()
                {
                }
                let span = whole.slice(start..characters.peek().unwrap().0);
                value.push(&Text::unknown(span.text()).through(Some(&span)));
            }
            _ => value.push(&whole.slice(start..start + character.len_utf8()).into()),
        }
    }
    let assignment = |word: &Word| word.split_once('=').filter(|_| !word.shown().starts_with('-'));
    let variables: Vec<_> = words.iter().map_while(assignment).collect();
    words.drain(..variables.len());
    (variables.into_iter().map(|(name, value)| (name.to_string(), value)).collect(), words)
}

pub fn file(name: &str, text: &str) -> Text {
    Source::new(Some(name.to_owned()), text).whole().into()
}

/// The text that a finding points at.
pub fn blamed(finding: &Finding) -> Option<&str> {
    finding.place.span.as_ref().map(Span::text)
}

/// The whole of the command or file that a fix edits, after it.
pub fn fixed(fix: &Fix) -> Option<String> {
    Some(Edit::apply(&fix.edits, &fix.edits.first()?.span.source().whole()))
}
