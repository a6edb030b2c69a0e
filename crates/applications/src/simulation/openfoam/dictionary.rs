//! The entries of a dictionary, with its `#include`s and `$macros`.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use rankplan_model::source::Text;
use regex_lite::Regex;

use crate::program::Program;

const MAX_INCLUDES: usize = 32;
const MAX_ENTRIES: usize = 1000;
const MAX_DEPTH: usize = 16;
/// Of one entry. Those that matter have a few.
const MAX_TOKENS: usize = 16;

/// A comment, code, a string, a macro in braces, punctuation, or a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r"//[^\n]*|/\*.*?(?:\*/|\z)|#\{.*?(?:#\}|\z)";
    let kept = r#""(?:\\.|[^"\\])*"?|\$\{[^}]*\}?|[{}();]|[^\s{}();"]+"#;
    Regex::new(&format!("(?s){skipped}|{kept}")).expect("it is valid")
});

pub struct Dictionary<'a> {
    program: &'a Program<'a>,
    case: &'a str,
    /// By their path, such as `coeffs/n`. The tokens leave out brackets.
    entries: HashMap<String, Vec<Text>>,
    /// The dictionaries that are open.
    scope: Vec<String>,
    includes: usize,
    /// An included file is not at hand. Only what comes after it is kept.
    pub lacks_a_file: bool,
}

impl<'a> Dictionary<'a> {
    /// Nothing if it is not understood. `text` is that of the file at `path`.
    pub fn parse(program: &'a Program, case: &'a str, path: &str, text: &Text) -> Option<Self> {
        let (entries, scope) = Default::default();
        let mut dictionary =
            Self { program, case, entries, scope, includes: 0, lacks_a_file: false };
        dictionary.file(path, text)?;
        Some(dictionary)
    }

    pub fn get(&self, path: &str) -> Option<&[Text]> {
        self.entries.get(path).map(Vec::as_slice)
    }

    fn file(&mut self, path: &str, text: &Text) -> Option<()> {
        let tokens = TOKEN.find_iter(text.shown()).map(|token| token.as_str());
        let mut tokens =
            tokens.filter(|it| !it.starts_with("//") && !it.starts_with("/*")).peekable();
        while let Some(keyword) = tokens.next() {
            match keyword {
                ";" => {}
                "}" => drop(self.scope.pop()?),
                "#include" | "#includeIfPresent" | "#sinclude" | "#includeEtc" => {
                    self.include(keyword, path, tokens.next()?.trim_matches('"'))?;
                }
                "#inputMode" => drop(tokens.next_if(|mode| ["merge", "overwrite"].contains(mode))?),
                _ if keyword.starts_with('#') || self.entries.len() > MAX_ENTRIES => return None,
                _ if keyword.starts_with('$') => self.merge(keyword)?,
                _ if tokens.next_if_eq(&"{").is_some() => {
                    self.scope.push(keyword.to_owned());
                    (self.scope.len() <= MAX_DEPTH).then_some(())?;
                }
                _ => {
                    let mut depth = 0;
                    let value = tokens.by_ref().take_while(|&token| {
                        depth += i32::from(token == "(" || token == "{");
                        depth -= i32::from(token == ")" || token == "}");
                        depth > 0 || token != ";"
                    });
                    let value = value.filter(|token| !["(", ")"].contains(token)).collect_vec();
                    let expanded = value.into_iter().flat_map(|it| self.expand(text.piece(it)));
                    let expanded = expanded.take(MAX_TOKENS).collect();
                    self.entries.insert(self.path_of(self.scope.len(), keyword), expanded);
                }
            }
        }
        Some(())
    }

    fn path_of(&self, depth: usize, name: &str) -> String {
        self.scope[..depth].iter().map(String::as_str).chain([name]).join("/")
    }

    /// The paths that a macro may mean, the innermost first.
    fn meanings(&self, token: &str) -> Vec<String> {
        let name = token.trim_matches(['$', '{', '}']);
        let relative = name.trim_start_matches([':', '/', '!', '.']).replace('.', "/");
        let innermost = if name.starts_with([':', '/', '!']) { 0 } else { self.scope.len() };
        (0..=innermost).rev().map(|depth| self.path_of(depth, &relative)).collect()
    }

    /// A macro that is no entry is a variable. One that is neither stays as it is.
    fn expand(&self, token: Text) -> Vec<Text> {
        let Some(name) = token.known().ok().filter(|it| it.starts_with('$')) else {
            return vec![token];
        };
        let entry = self.meanings(name).iter().find_map(|path| self.entries.get(path)).cloned();
        let variable = name.trim_matches(['$', '{', '}']).split(":-").next().unwrap_or_default();
        let variable = self.program.environment.get(variable).filter(|_| !self.lacks_a_file);
        let place = token.literal();
        let value = entry.or_else(|| Some(vec![variable?.clone().through(place.as_ref())]));
        value.unwrap_or_else(|| vec![token])
    }

    /// `$other;` copies the entries of that dictionary.
    fn merge(&mut self, token: &str) -> Option<()> {
        let copies = |source: &String| {
            let inside = self.entries.iter().filter_map(|(path, value)| {
                let name = path.strip_prefix(source)?.strip_prefix('/')?;
                Some((self.path_of(self.scope.len(), name), value.clone()))
            });
            Some(inside.collect_vec()).filter(|copies| !copies.is_empty())
        };
        let copies = self.meanings(token).iter().find_map(copies)?;
        self.entries.extend(copies);
        Some(())
    }

    fn include(&mut self, directive: &str, from: &str, name: &str) -> Option<()> {
        self.includes += 1;
        (self.includes <= MAX_INCLUDES).then_some(())?;
        let path = match name.split_once('/') {
            Some(("<case>" | "$FOAM_CASE" | "${FOAM_CASE}", rest)) => {
                format!("{}/{rest}", self.case)
            }
            Some((tag @ ("<system>" | "<constant>"), rest)) => {
                format!("{}/{}/{rest}", self.case, tag.trim_matches(['<', '>']))
            }
            Some(("", _)) => name.to_owned(),
            _ => format!("{}/{name}", from.rsplit_once('/').map_or(".", |it| it.0)),
        };
        let files = self.program.files;
        if let Some(text) = files.read(&path).filter(|_| directive != "#includeEtc") {
            return self.file(&path, &text);
        }
        let (folder, own) = path.rsplit_once('/')?;
        let is_absent = files.list(folder).is_some_and(|names| !names.iter().any(|it| it == own));
        if !is_absent || path.contains('$') || ["#include", "#includeEtc"].contains(&directive) {
            self.lacks_a_file = true;
            let inside = self.path_of(self.scope.len(), "");
            self.entries.retain(|path, _| !path.starts_with(&inside));
        }
        Some(())
    }
}
