//! Edits of a count among a launcher's options.

use rankplan_model::source::{Edit, Place, Span};

/// For the option at `place`. None unless the script has its number, there or in a variable.
pub fn recounted(place: &Place, count: usize) -> Vec<Edit> {
    let number = |span: &Span| {
        let start = span.text().trim_end_matches(|c: char| c.is_ascii_digit());
        let is_value = start.is_empty() || start.ends_with(['=', ' ']);
        (is_value && start != span.text()).then(|| span.slice(start.len()..span.text().len()))
    };
    let spans = place.span.iter().chain(&place.origin).filter(|it| it.source().is_quotable);
    spans.filter_map(number).take(1).map(|span| Edit::new(span, count.to_string())).collect()
}
