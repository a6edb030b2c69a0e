//! Edits that give a command another value of a variable.

use std::borrow::Cow;

use super::edit::Edit;
use super::span::{Place, Span};
use super::text::Text;
use crate::quoting::quote;

/// After a line that ends so, the next one is part of the same list, or a pattern of `case`.
const OPEN_ENDS: [&str; 6] = ["\\", "&&", "|", "|&", ";;", " in"];

/// A value for an exported variable.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: Cow<'static, str>,
    /// Known. What [`Text::proposed`] made is written as its expansion.
    pub value: Text,
}

/// Where the value at `place` is written after `name=`.
pub fn assigned_value<'a>(name: &str, place: &'a Place) -> Option<&'a Span> {
    place.span.iter().chain(&place.origin).find(|span| {
        let before = span.source().text()[..span.range().start].trim_end_matches(['"', '\'']);
        let rest = before.strip_suffix('=').and_then(|before| before.strip_suffix(name));
        rest.is_some_and(|rest| !rest.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
    })
}

impl Assignment {
    pub fn new(name: impl Into<Cow<'static, str>>, value: impl Into<Text>) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    /// Changes the script's own assignment of `current`, which is the value that `command` has.
    /// Without one in sight, the variable is exported before the command.
    pub fn edit(&self, current: Option<&Text>, command: &Span) -> Edit {
        let in_place = current.and_then(|current| self.in_place(&current.place()));
        in_place.unwrap_or_else(|| self.exported_before(command))
    }

    /// Changes the assignment of the value at `place`. Nothing unless the script itself has it.
    pub fn in_place(&self, place: &Place) -> Option<Edit> {
        let value = assigned_value(&self.name, place).filter(|it| it.source().is_quotable)?;
        let (whole, range) = (value.source().whole(), value.range());
        let (before, after) = (&whole.text()[..range.start], &whole.text()[range.end..]);
        let text = self.written_value();
        let span = match before.chars().last() {
            Some('=') => value.clone(),
            _ if quote(&text) == text => value.clone(),
            quote_mark if quote_mark == after.chars().next() => {
                whole.slice(range.start - 1..range.end + 1)
            }
            _ => return None,
        };
        Some(Edit::new(span, text))
    }

    /// Takes the place of the script's own assignment of the variable `other`, whose value is at `place`.
    pub fn in_place_of(&self, other: &'static str, place: &Place) -> Option<Vec<Edit>> {
        let value = Self::new(other, self.value.clone()).in_place(place)?;
        let start = value.span.source().text()[..value.span.range().start].rfind(other)?;
        let name = value.span.source().whole().slice(start..start + other.len());
        Some(vec![Edit::new(name, self.name.as_ref()), value])
    }

    /// On a line of its own, so that it holds for later commands too. Where no line can go before
    /// `command`, it is [`Self::for_command`].
    pub fn exported_before(&self, command: &Span) -> Edit {
        let line = command.start().lines();
        let indent = &line.text()[..command.range().start - line.range().start];
        let earlier = command.source().text()[..line.range().start].lines().rev();
        let mut code = earlier.map(|it| it.split(" #").next().unwrap_or(it).trim());
        let last = code.find(|it| !it.is_empty() && !it.starts_with('#')).unwrap_or_default();
        let is_own_line = ["", "time", "exec"].contains(&indent.trim())
            && command.source().name.is_some()
            && !OPEN_ENDS.iter().any(|end| last.ends_with(end));
        if !is_own_line {
            return self.for_command(command);
        }
        let blanks = &indent[..indent.len() - indent.trim_start().len()];
        let end = if command.source().text().contains("\r\n") { "\r\n" } else { "\n" };
        let (name, value) = (&self.name, self.written_value());
        let statement = match is_csh(command) {
            true => format!("setenv {name} {value}"),
            false => format!("export {name}={value}"),
        };
        Edit::new(line.start(), format!("{blanks}{statement}{end}"))
    }

    /// Before the name of `command`, for that command alone.
    pub fn for_command(&self, command: &Span) -> Edit {
        let is_shells = command.source().name.is_some() && !is_csh(command);
        let env = if is_shells { "" } else { "env " };
        Edit::new(command.start(), format!("{env}{}={} ", self.name, self.written_value()))
    }

    fn written_value(&self) -> String {
        let stretches = self.value.stretches();
        let each = stretches.map(|it| match it.expansion.filter(|_| it.is_proposed) {
            Some(expansion) => expansion.text().into(),
            None => quote(it.text),
        });
        each.collect()
    }
}

fn is_csh(command: &Span) -> bool {
    let first = command.source().text().lines().next().unwrap_or_default();
    first.contains("#!") && first.split_whitespace().any(|word| word.ends_with("csh"))
}

#[cfg(test)]
mod tests {
    use super::super::span::Source;
    use super::*;

    /// The script after its `srun` is given 4 threads, in place of any `1` that it has.
    fn edited(script: &str) -> String {
        let whole = Source::new(Some("job.sh".into()), script).whole();
        let find = |text: &str| script.find(text).map(|at| whole.slice(at..at + text.len()));
        let assignment = Assignment::new("THREADS", Text::proposed("$N", 4));
        let edit = assignment.edit(find("1").map(Text::from).as_ref(), &find("srun").unwrap());
        Edit::apply(&[edit], &whole)
    }

    #[test]
    fn the_scripts_own_assignment_is_changed() {
        assert_eq!(edited("export THREADS=1 # x\nsrun"), "export THREADS=$N # x\nsrun");
        assert_eq!(edited("THREADS='1' srun"), "THREADS=$N srun");
        assert_eq!(edited("MY_THREADS=1\nsrun"), "MY_THREADS=1\nexport THREADS=$N\nsrun");
    }

    #[test]
    fn a_new_line_is_written_like_its_neighbours() {
        assert_eq!(edited("{\r\n\ttime srun\r\n}"), "{\r\n\texport THREADS=$N\r\n\ttime srun\r\n}");
        assert_eq!(edited("#!/bin/tcsh\nsrun"), "#!/bin/tcsh\nsetenv THREADS $N\nsrun");
    }

    #[test]
    fn no_line_is_put_into_a_list_or_a_pipe() {
        assert_eq!(edited("make && # build\n\n  srun"), "make && # build\n\n  THREADS=$N srun");
        assert_eq!(edited("cat in | srun"), "cat in | THREADS=$N srun");
    }
}
