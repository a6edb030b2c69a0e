//! The expression of `--constraint`.

/// The names in it.
pub fn names(constraint: &str) -> impl Iterator<Item = &str> {
    let items = constraint.split(['&', ',', '|', '(', ')', '[', ']']);
    items.filter_map(|item| item.split('*').next()).filter(|name| !name.is_empty())
}

/// Whether a node with the features that `has` admits is one that the job can use. Nothing if the
/// constraint counts nodes, as in `[a*2&b*1]`.
///
/// Slurm gives `&` and `|` no precedence: it reads from the left.
pub fn admits(constraint: &str, has: impl Fn(&str) -> bool) -> Option<bool> {
    if constraint.contains('*') {
        return None;
    }
    // The value so far and whether `|` follows it, for each bracket that is open.
    let (mut open, mut value, mut is_or) = (Vec::new(), true, false);
    let combined =
        |left: bool, is_or: bool, right: bool| if is_or { left || right } else { left && right };
    for piece in constraint.split_inclusive(['&', ',', '|', '(', ')', '[', ']']) {
        if let Some(name) = names(piece).next() {
            value = combined(value, is_or, has(name));
        }
        match piece.chars().last() {
            Some('(' | '[') => {
                open.push((value, is_or));
                (value, is_or) = (true, false);
            }
            Some(')' | ']') => {
                let (left, was_or) = open.pop()?;
                value = combined(left, was_or, value);
            }
            last => is_or = last == Some('|'),
        }
    }
    open.is_empty().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_and_brackets_are_read_from_the_left() {
        let on_a_and_b = |constraint| admits(constraint, |name| ["a", "b"].contains(&name));
        for yes in ["a", "a&b", "a,b", "c|a", "[c|b]&a", "(c&a)|(a&b)", "c&a|b"] {
            assert_eq!(on_a_and_b(yes), Some(true), "{yes}");
        }
        for no in ["c", "a&c", "a|b&c", "a&(c|d)"] {
            assert_eq!(on_a_and_b(no), Some(false), "{no}");
        }
        assert_eq!(on_a_and_b("[a*2&c*1]"), None);
    }
}
