//! The shapes of placeholders. Each function takes the rest of a line, and gives what is at its start.

/// A longer stretch between two brackets is no placeholder.
const MAX_BYTES: usize = 120;

/// Words with which a manual names what it leaves out, and which nobody calls a file.
const MANUALS_WORDS: &str = "app application args argument arguments binary command exe executable \
    flags insert my name number opts option options parameters path program your";

/// What Flux fills in itself.
const FLUX_TAGS: [&str; 8] = ["id", "jobid", "name", "nnodes", "node", "size", "task", "tmpdir"];

#[derive(Clone, Copy)]
pub struct Bracketed<'a> {
    pub inside: &'a str,
    /// With the brackets.
    pub length: usize,
}

pub fn between<'a>(rest: &'a str, open: &str, close: &str) -> Option<Bracketed<'a>> {
    let after = rest.strip_prefix(open)?;
    let near = after.char_indices().take_while(|&(at, c)| at <= MAX_BYTES && c != '\n');
    let end = near.map(|(at, _)| at).find(|&at| after[at..].starts_with(close))?;
    Some(Bracketed { inside: &after[..end], length: open.len() + end + close.len() })
}

/// `<project>` or `<<your account>>`.
pub fn angled(rest: &str) -> Option<Bracketed<'_>> {
    between(rest, "<<", ">>").or_else(|| between(rest, "<", ">")).filter(|it| {
        let is_named = it.inside.contains(char::is_alphabetic) || it.inside.contains(['.', '#']);
        is_named && !it.inside.contains(['<', '>', '$', '`', '"', ';', '&', '[', ']', '\\'])
    })
}

/// `***account***`. As a pattern, it would have one star at each end.
pub fn starred(rest: &str) -> Option<Bracketed<'_>> {
    between(rest, "***", "***")
        .filter(|it| it.inside.starts_with(char::is_alphabetic) && is_plain(it.inside))
}

/// `{{nodes}}` or `{% if gpus %}`, of a template.
pub fn templated(rest: &str, is_for_flux: bool) -> Option<usize> {
    let value = between(rest, "{{", "}}").filter(|it| {
        let name = it.inside.trim_start();
        let is_of_flux = name.split('.').next().is_some_and(|tag| FLUX_TAGS.contains(&tag));
        // `{{a,b},c}` is the shell's own.
        name.starts_with(|c: char| c.is_alphabetic() || c == '(')
            && (name.len() < it.inside.len() || !name.contains([',', '{', '}']))
            && !name.contains("..")
            && !(is_for_flux && is_of_flux)
    });
    value.or_else(|| between(rest, "{%", "%}")).map(|it| it.length)
}

/// `...` for what is left out, if it is a whole word.
pub fn elision(rest: &str) -> Option<usize> {
    let word = rest.split(char::is_whitespace).next()?;
    let dots = word.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(word);
    (dots == "…" || dots.len() >= 3 && dots.bytes().all(|it| it == b'.')).then_some(word.len())
}

/// `(3)`, which a manual's page turns into a note.
pub fn is_footnote(text: &str) -> bool {
    let text = text.trim_matches([' ', '#', '!']);
    let number = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}

pub fn is_plain(inside: &str) -> bool {
    inside.chars().all(|c| c.is_alphanumeric() || " _-./".contains(c))
}

pub fn has_manuals_word(inside: &str) -> bool {
    let lower = inside.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphabetic());
    words.any(|word| word.starts_with("your") || MANUALS_WORDS.split(' ').any(|it| it == word))
}

/// Whether a placeholder before a launcher's program may hold the launcher's options.
pub fn stands_for_options(placeholder: &str) -> bool {
    let lower = placeholder.to_lowercase();
    !lower.contains(char::is_alphabetic)
        || ["opt", "flag", "arg", "param", "bind"].iter().any(|stem| lower.contains(stem))
}
