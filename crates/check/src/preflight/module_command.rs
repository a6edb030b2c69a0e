//! Which module commands may be put to the module system, and in which words.
//!
//! A modulefile is a program. So only names are passed on: no path, and no option that is not known.

use rankplan_model::source::Word;

const LOADS: &str = "add load try-add try-load";
const CHANGES: &str =
    "del purge r refresh reload remove reset restore rm sw swap switch unload update";
/// `save` changes the user's files, and nothing in the job.
const ASKS: &str = "apropos av avail config describe disable display help info-loaded is-avail \
    is-loaded is-saved is-used key keyword li list mcc ov overview path paths s save savelist search \
    show spider whatis";
/// They only change what is printed, or where modules are looked up.
const IGNORED_OPTIONS: &str = "--ignore-cache --ignore_cache --no-pager --quiet --silent --terse \
    --verbose -I -q -t -v";
const PASSED_OPTIONS: &str = "--auto --force --no-auto";

#[derive(Debug, PartialEq, Eq)]
pub enum ModuleCommand {
    /// The module system's arguments.
    Call(Vec<String>),
    /// `ml -old new`: calls of which none has any effect if one fails.
    AllOrNothing(Vec<Vec<String>>),
    /// The positions of the words that are folders to search.
    Uses(Vec<usize>),
    OnlyAsks,
    Unknown,
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|own| own == word)
}

impl ModuleCommand {
    /// `words` start with `module` or `ml`.
    pub fn of(words: &[Word]) -> Self {
        let is_short = words.first().is_some_and(|name| *name == "ml");
        let own = words.iter().enumerate().skip(1);
        let own = own.filter(|(_, word)| !is_among(word.shown(), IGNORED_OPTIONS));
        let (options, own): (Vec<_>, Vec<_>) =
            own.partition(|(_, word)| is_among(word.shown(), PASSED_OPTIONS));
        let Some(((_, verb), operands)) = own.split_first() else { return Self::OnlyAsks };
        let call = |verb: &str, names: Vec<&str>| {
            let words = options.iter().map(|(_, word)| word.shown()).chain([verb]);
            let are_names = names.iter().all(|name| is_name(name));
            are_names.then(|| words.chain(names).map(str::to_owned).collect())
        };
        let known = |words: &[(usize, &'_ Word)]| words.iter().all(|(_, word)| word.is_known());
        let command = match verb.shown() {
            verb if is_among(verb, ASKS) || ["--version", "--help"].contains(&verb) => {
                return Self::OnlyAsks;
            }
            "use" => {
                let folders = operands.iter().filter(|(_, word)| !word.shown().starts_with('-'));
                return Self::Uses(folders.map(|&(position, _)| position).collect());
            }
            _ if !known(&own) => None,
            verb if is_among(verb, LOADS) || is_among(verb, CHANGES) => {
                call(verb, operands.iter().map(|(_, word)| word.shown()).collect()).map(Self::Call)
            }
            verb if is_short && verb != "unuse" => {
                let names = own.iter().map(|(_, word)| word.shown());
                let gone = names.clone().filter_map(|name| name.strip_prefix('-')).collect();
                let new = names.filter(|name| !name.starts_with('-')).collect();
                let both: [(_, Vec<_>); 2] = [("unload", gone), ("load", new)];
                let needed = both.into_iter().filter(|(_, names)| !names.is_empty());
                needed
                    .map(|(verb, names)| call(verb, names))
                    .collect::<Option<_>>()
                    .map(Self::AllOrNothing)
            }
            _ => None,
        };
        command.unwrap_or(Self::Unknown)
    }
}

/// Environment Modules would take a path for a modulefile, and run it.
fn is_name(word: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+-/@:,=".contains(c);
    word.chars().all(is_plain)
        && word.starts_with(|c: char| c.is_ascii_alphanumeric() || "_+@".contains(c))
        && !word.contains("..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        match ModuleCommand::of(&line.split(' ').map(Word::from).collect::<Vec<_>>()) {
            ModuleCommand::Call(call) => call.join(" ") + ";",
            ModuleCommand::AllOrNothing(calls) => {
                calls.iter().map(|it| it.join(" ") + ";").collect()
            }
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_names_and_known_options_are_passed_on() {
        assert_eq!(read("module -q --force purge"), "--force purge;");
        assert_eq!(
            read("module load gcc/12.2 OpenMPI/4.1.4-GCC"),
            "load gcc/12.2 OpenMPI/4.1.4-GCC;"
        );
        assert_eq!(read("ml -intel gcc"), "unload intel;load gcc;");
        assert_eq!(read("ml swap a b"), "swap a b;");
        assert_eq!(read("module use -a mine"), "Uses([3])");
        for line in ["ml", "module -t list", "module save all", "ml av"] {
            assert_eq!(read(line), "OnlyAsks", "{line}");
        }
        let refused = "load ./own|load /tmp/own|load a/../../own|load ~/own|load a;b|load [exec]|\
            restore ./own|source own|sh-to-mod bash own|load --config a|unuse /a";
        for words in refused.split('|') {
            assert_eq!(read(&format!("module {words}")), "Unknown", "{words}");
        }
    }
}
