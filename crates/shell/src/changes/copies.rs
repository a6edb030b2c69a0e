//! Where `cp` and its like put their files.

use rankplan_model::source::{Text, Word};

use super::commands::is_option;
use super::record::{Change, Scope};
use crate::interpreter::Shell;

/// Options of rsync's and install's, whose value is no file to copy.
const VALUED: [&str; 6] = ["--exclude", "--exclude-from", "--filter", "--include", "-e", "-m"];

/// The letters of `-rt`.
fn letters(word: &Word) -> &str {
    word.shown().strip_prefix('-').filter(|it| !it.starts_with('-')).unwrap_or_default()
}

/// The sources, and the folder of `-t`.
fn operands<'w>(name: &str, mut words: &'w [Word]) -> (Vec<&'w Word>, Option<Text>) {
    let (mut sources, mut folder) = (Vec::new(), None);
    while let Some(word) = words.split_off_first() {
        let takes_folder = letters(word).ends_with('t') && !["rsync", "sbcast"].contains(&name);
        if let Some(value) = word.strip_prefix("--target-directory=") {
            folder = Some(value);
        } else if takes_folder || *word == "--target-directory" {
            folder = words.split_off_first().map(|it| it.value.clone());
        } else if VALUED.contains(&word.shown()) {
            words.split_off_first();
        } else if !is_option(word) {
            sources.push(word);
        }
    }
    (sources, folder)
}

impl Shell<'_> {
    pub(super) fn note_copy(&mut self, name: &str, arguments: &[Word]) {
        let has = |short: &[char], long: &str| {
            arguments.iter().any(|word| letters(word).contains(short) || *word == long)
        };
        let (mut sources, folder) = operands(name, arguments);
        let is_folder = folder.is_some() || sources.len() > 2;
        let last = (folder.is_none() && sources.len() > 1).then(|| sources.pop()).flatten();
        let target = folder.or(last.map(|it| it.value.clone())).unwrap_or(".".into());
        let inside = |own: &Text| Text::joined([&target, own], "/");
        let takes_folders = name == "mv" || name == "cp" && has(&['r', 'R', 'a'], "--recursive");
        match target.shown().chars().next_back() {
            _ if is_folder => {}
            // `cp -r case new/` makes `new` the copy, unless it is there.
            Some('/') if takes_folders && !target.shown().ends_with("./") => {
                self.add(Scope::Tree(self.pattern(&target)), Change::Program)
            }
            Some('/' | '.') => {}
            _ => self.name(&target, Scope::Tree),
        }
        let keeps_paths = has(&[], "--parents") || name == "rsync" && has(&['R'], "--relative");
        for source in sources {
            let is_content = source.shown().ends_with("/.")
                || name == "rsync" && source.shown().ends_with('/')
                || name == "cp" && has(&['T'], "--no-target-directory");
            let own =
                if keeps_paths { source.value.clone() } else { source.piece(source.base_name()) };
            match () {
                () if is_content => self.name(&inside(&"*".into()), Scope::Tree),
                () if own.stretches().any(|it| it.is_known) => {
                    self.name(&inside(&own), Scope::Tree)
                }
                () => self.add(Scope::Tree(self.pattern(&inside(&"*".into()))), Change::Program),
            }
            if name == "mv" {
                self.name(source, Scope::Tree);
            }
        }
    }
}
