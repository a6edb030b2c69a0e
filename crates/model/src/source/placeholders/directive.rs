//! Placeholders in a scheduler's directive, where no shell gives brackets a meaning.

use std::ops::Range;

use super::forms;

/// No manual has a longer directive.
const MAX_LINE_BYTES: usize = 2000;
const MARKERS: [&str; 8] =
    ["#SBATCH", "#SLURM", "#PBS", "#BSUB", "#flux:", "#FLUX:", "# flux:", "#$ -"];
/// Their values may have square or curly brackets and mean them.
const FREE_TEXT: [&str; 9] =
    ["-J", "-o", "-e", "-C", "-R", "--job-name", "--output", "--error", "--constraint"];
/// How sbatch's options start that take a number.
const NUMERIC: [&str; 10] =
    ["-N", "-n", "-c", "-t", "--nodes", "--ntasks", "--cpus", "--gpus", "--time", "--mem"];

/// Nothing for any other comment.
pub fn find(line: &str) -> Vec<Range<usize>> {
    let Some(marker) =
        MARKERS.into_iter().find(|marker| line.starts_with(marker) && line.len() <= MAX_LINE_BYTES)
    else {
        return Vec::new();
    };
    let (mut found, mut at, mut option) = (Vec::new(), marker.trim_end_matches('-').len(), "");
    while let Some(next) = line[at..].chars().next() {
        let (before, rest) = line.split_at(at);
        let starts_word = before.ends_with([' ', '\t']);
        if starts_word && next == '#' {
            break;
        }
        if starts_word && next == '-' {
            option = rest.split([' ', '\t', '=']).next().unwrap_or_default();
        }
        let starts_value = starts_word || before.ends_with(['=', ':']);
        let length = match next {
            _ if ["--comment", "--wrap"].contains(&option) => None,
            '<' => angled(rest),
            '{' if rest.starts_with("{{") => {
                forms::templated(rest, marker.to_lowercase().contains("flux"))
            }
            '.' | '…' | '[' if starts_value && forms::elision(rest).is_some() => {
                forms::elision(rest)
            }
            '[' if starts_value => squared(rest, option, marker),
            '{' | '@' if starts_value && !FREE_TEXT.contains(&option) => substituted(rest),
            '*' if starts_value => forms::starred(rest)
                .filter(|it| !FREE_TEXT.contains(&option) || it.inside.contains(' '))
                .map(|it| it.length),
            '(' if starts_word => {
                Some(rest.trim_end()).filter(|it| forms::is_footnote(it)).map(str::len)
            }
            _ if before.ends_with("walltime=") => for_number(rest),
            _ if marker == "#SBATCH" && (starts_word || before.ends_with('=')) => {
                for_number(rest).filter(|_| NUMERIC.iter().any(|it| option.starts_with(it)))
            }
            _ => None,
        };
        found.extend(length.map(|length| at..at + length));
        at += length.unwrap_or(next.len_utf8());
    }
    found
}

fn angled(rest: &str) -> Option<usize> {
    // Mail takes `Ada <ada@example.org>`.
    let is_address = |inside: &str| inside.contains('@') && !forms::has_manuals_word(inside);
    forms::angled(rest).filter(|it| !is_address(it.inside)).map(|it| it.length)
}

/// `[budget code]`, and no list such as `[1-4]`.
fn squared(rest: &str, option: &str, marker: &str) -> Option<usize> {
    let found = forms::between(rest, "[", "]")?;
    let is_free = FREE_TEXT.contains(&option) || option == "-N" && marker != "#SBATCH";
    let is_named = found.inside.chars().filter(|c| c.is_alphabetic()).count() > 2;
    (is_named && forms::is_plain(found.inside) && (!is_free || found.inside.contains(' ')))
        .then_some(found.length)
}

/// `{nodes}` or `@NODES@`, which a program was to replace.
fn substituted(rest: &str) -> Option<usize> {
    let found = forms::between(rest, "{", "}").or_else(|| forms::between(rest, "@", "@"))?;
    (found.inside.starts_with(char::is_alphabetic) && forms::is_plain(found.inside))
        .then_some(found.length)
}

/// `XX` or `hh:mm:ss`.
fn for_number(rest: &str) -> Option<usize> {
    let word = rest.split([' ', '\t', '\r', ',']).next()?;
    let lower = word.to_lowercase();
    let is_made_of = |letters: &str| lower.len() > 1 && lower.chars().all(|c| letters.contains(c));
    let is_time = is_made_of("dhms:-") && lower.contains(':');
    (is_time || is_made_of("x?:")).then_some(word.len())
}
