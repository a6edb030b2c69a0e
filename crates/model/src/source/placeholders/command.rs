//! Tells a placeholder in a command from what the shell would understand.

use super::forms;

/// A place outside all quotes.
pub struct Position<'a> {
    /// The command up to here.
    pub command: &'a str,
    pub rest: &'a str,
}

impl Position<'_> {
    fn words(&self) -> std::str::SplitWhitespace<'_> {
        self.command.split_whitespace()
    }

    pub fn is_assignment(&self) -> bool {
        let mut words = self.words().skip_while(|&word| word == "export");
        let name = words.next().and_then(|word| word.split_once('=')).map(|(name, _)| name);
        name.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
            && words.next().is_none()
    }

    /// The length of the one that starts here.
    pub fn placeholder(&self, next: char, starts_word: bool) -> Option<usize> {
        let rest = self.rest;
        let has = |names: &[&str]| self.words().any(|word| names.contains(&word));
        let is_text = || has(&["echo", "printf", "sed", "grep", "tr", "awk", "[[", "case"]);
        match next {
            '<' => forms::angled(rest)
                .filter(|&it| !has(&["[["]) && self.is_no_redirection(it))
                .map(|it| it.length),
            '*' if !is_text() => forms::starred(rest)
                .filter(|it| {
                    self.command.ends_with(['=', '/']) || forms::has_manuals_word(it.inside)
                })
                .map(|it| it.length),
            '{' if !is_text() => forms::templated(rest, has(&["flux"])),
            '.' | '…' | '[' if starts_word && !is_text() => {
                let first = self.words().next();
                let starts_program = |name: &str| {
                    ["run", "exec"].iter().any(|end| name.ends_with(end)) || name.starts_with("./")
                };
                match (forms::elision(rest), first) {
                    // As in `... your commands here`.
                    (Some(_), None) => {
                        rest.lines().next().map(|line| line.trim_end_matches([' ', '\\']).len())
                    }
                    (Some(length), Some(name)) => starts_program(name).then_some(length),
                    (None, _) => squared(rest),
                }
            }
            _ => None,
        }
    }

    /// `<in> out` is also two redirections, and people do write `pw.x <scf.in> scf.out`.
    fn is_no_redirection(&self, found: forms::Bracketed) -> bool {
        let (inside, after) = (found.inside, &self.rest[found.length..]);
        let target = after.trim_start_matches([' ', '\t']);
        let is_doubled = self.rest.starts_with("<<");
        // These are `>>`, `>&2`, `>|` and `> >(tee)`.
        if after.starts_with(['>', '&', '|', '(']) || target.starts_with(">(") {
            return false;
        }
        if target.is_empty() || target.starts_with(['\n', '\r', '#', ';', '&', '|', ')', '<', '>'])
        {
            return true;
        }
        let last = inside.rsplit(' ').next().unwrap_or_default();
        let is_descriptor = last.bytes().all(|byte| byte.is_ascii_digit());
        if is_descriptor
            || inside.starts_with(' ')
            || inside.contains(" -")
            || inside.contains(['|', '(', ')', '\'', '#'])
        {
            return false;
        }
        let is_glued = self.command.ends_with(['/', '=', '_', ':', '@', ','])
            || after.starts_with(['@', ':', ',']);
        if is_glued || target.starts_with('-') {
            return true;
        }
        if inside.contains('.') || inside.starts_with("/dev/") || target.starts_with("/dev/") {
            return false;
        }
        let previous = self.words().last();
        let is_start_of_word =
            after.starts_with(['/', '_']) || after.starts_with('.') && !after.starts_with("./");
        is_start_of_word
            || forms::has_manuals_word(inside)
            || !is_doubled
                && (inside.contains(' ')
                    || previous
                        .is_some_and(|word| ["-n", "-np", "-N", "-c", "-ppn"].contains(&word)))
    }
}

/// `[options]`, which the shell would take for a pattern of one letter.
fn squared(rest: &str) -> Option<usize> {
    let found = forms::between(rest, "[", "]")?;
    let ends_word = rest[found.length..].chars().next().is_none_or(char::is_whitespace);
    let is_named = found.inside.starts_with(char::is_alphabetic) && forms::is_plain(found.inside);
    (ends_word && is_named && forms::has_manuals_word(found.inside)).then_some(found.length)
}
