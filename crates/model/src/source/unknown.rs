//! What a value lacks.

use std::rc::Rc;

use super::span::Span;

/// Something whose value a prediction needs, and that cannot be known without running the job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} {}", if *.is_placeholder { "is not filled in" } else { "cannot be known here" })]
pub struct Unknown {
    /// Such as `$NP` or `$(date)`.
    pub name: Rc<str>,
    pub span: Option<Span>,
    /// It is text such as `<nodes>`, which the user has yet to fill in.
    pub is_placeholder: bool,
}

impl Unknown {
    /// The variable's name, if it is a variable.
    pub fn variable(&self) -> Option<&str> {
        let name = self.name.strip_prefix('$')?.trim_start_matches('{').trim_end_matches('}');
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_name && name.starts_with(|c: char| !c.is_ascii_digit())).then_some(name)
    }
}
