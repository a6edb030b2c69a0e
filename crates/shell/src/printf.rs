//! `printf`, as far as host lists and masks are written with it.

use rankplan_model::source::Text;

use crate::interpreter::Shell;
use crate::limit::BYTES_PER_STEP;

impl Shell<'_> {
    pub(crate) fn printf(&mut self, words: &[Text]) -> Text {
        // The format is used again until the values run out.
        let format = words.first().map_or("", |format| format.shown());
        let fields = format.matches('%').count();
        let bytes = format.len() + fields * usize::from(u8::MAX);
        let text = self
            .spend(words.len().div_ceil(fields.max(1)) * bytes / BYTES_PER_STEP)
            .then(|| printf(words));
        text.flatten().unwrap_or_else(|| Text::unknown("printf"))
    }
}

pub fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t")
}

fn printf(words: &[Text]) -> Option<Text> {
    let (format, values) = words.split_first()?;
    let (format, mut values) = (unescape(format.known().ok()?), values.iter());
    let mut output = Text::default();
    loop {
        let left = values.len();
        let mut pieces = format.split('%');
        output.push(&pieces.next()?.into());
        for piece in pieces {
            let (width, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit())?);
            output.push(&field(
                values.next().cloned().unwrap_or_default(),
                width,
                rest.chars().next()?,
            )?);
            output.push(&rest[1..].into());
        }
        if values.len() == 0 || values.len() == left {
            return Some(output);
        }
    }
}

/// `%s`, `%d` or `%x`, with a width such as `4` or `04`.
fn field(value: Text, width: &str, conversion: char) -> Option<Text> {
    let value = match conversion {
        's' | 'd' => value,
        'x' => format!("{:x}", value.known().ok()?.parse::<i64>().ok()?).into(),
        _ => return None,
    };
    if width.is_empty() {
        return Some(value);
    }
    let fill = if width.starts_with('0') && conversion != 's' { "0" } else { " " };
    let missing = usize::from(width.parse::<u8>().ok()?).saturating_sub(value.known().ok()?.len());
    Some(Text::joined([&fill.repeat(missing).into(), &value], ""))
}
