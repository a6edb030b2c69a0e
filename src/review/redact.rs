//! Keeps what a script takes from other files and from the environment out of its report.
//!
//! The launchers' models see expanded words, and quote them. Any of those may be a secret, unless
//! the script itself has it or it only says where ranks go.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use crate::finding::Finding;
use crate::hostlist::Host;
use crate::import::script::{Invocation, base_name};
use crate::shell;

/// For text that the script has no spelling of.
const HIDDEN: &str = "…";
/// Shorter numbers are counts and CPUs, and shorter parts of a value would match words of the prose.
const MIN_SECRET_TOKEN: usize = 5;
const MIN_SECRET_VALUE: usize = 4;
/// Each is searched for. The others are still hidden, token by token.
const MAX_VALUES: usize = 1000;

/// The variables whose values a launcher's model may quote.
const READ_VARIABLES: [&str; 9] =
    ["SLURM_", "SRUN_", "OMPI_", "PRTE_", "HYDRA_", "MPI", "I_MPI_", "PALS_", "OMP_"];

/// The words of the launchers' own language.
const PLACEMENT_WORDS: &str = "\
    all allowed arbitrary auto block board cache closest compact core cores cpu cpus cyclic default \
    depth fcyclic gpu hwtcpus hwthread hwthreads l1cache l2cache l3cache ldoms list map map_cpu \
    map_gpu mask_cpu mask_gpu mpiexec mpirun multithread node nomultithread none numa overload \
    oversubscribe pack package pe plane ppr rank rankfile run scatter seq single slot slots socket \
    sockets span spread srun thread threads user verbose";

pub struct Redactor {
    /// In lower case.
    public: HashSet<String>,
}

/// What one launch must not show.
struct Secrets {
    /// Longest first, each with what to show in its place.
    values: Vec<(String, String)>,
    /// In lower case. A model may quote only part of a value.
    tokens: HashSet<String>,
}

impl Redactor {
    /// `texts` may be shown: the script, and its allocation's hosts.
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let all = texts.into_iter().chain([PLACEMENT_WORDS]).flat_map(tokens);
        Self { public: all.map(str::to_lowercase).collect() }
    }

    /// `hosts` are in the plan, and so are shown.
    pub fn redact(&self, findings: &mut [Finding], invocation: &Invocation, hosts: &[Host]) {
        if findings.is_empty() {
            return;
        }
        let secrets = self.secrets(invocation, hosts);
        for finding in findings {
            let summaries = finding.fixes.iter_mut().map(|fix| &mut fix.summary);
            for text in summaries.chain(&mut finding.details).chain([&mut finding.message]) {
                *text = secrets.hide(text);
            }
            for line in finding.fixes.iter_mut().filter_map(|fix| fix.replacement.as_mut()) {
                *line = as_written(line, invocation, &secrets);
            }
        }
    }

    fn secrets(&self, invocation: &Invocation, hosts: &[Host]) -> Secrets {
        let hosts = hosts.iter().join(" ").to_lowercase();
        let launcher = base_name(&invocation.words[0].text);
        let launcher =
            Some(launcher.to_lowercase()).filter(|name| super::dispatch::is_launcher(name));
        let placed: HashSet<&str> =
            tokens(&hosts).chain(launcher.iter().flat_map(|name| tokens(name))).collect();
        let is_private = |token: &String| {
            !self.public.contains(token)
                && !placed.contains(token.as_str())
                && (token.len() >= MIN_SECRET_TOKEN || token.parse::<u32>().is_err())
        };

        // Where the script spells an option, what else the word has is no part of the name.
        let spelt = invocation.spellings().into_iter().filter_map(|(written, words)| match words {
            [word] if written.starts_with('-') || value_of(&word.text) == word.text => {
                Some((word, &word.text[..], written.to_owned()))
            }
            _ => None,
        });
        let variables = invocation.state.exported().filter_map(|(name, value)| {
            let is_read = READ_VARIABLES.iter().any(|start| name.starts_with(start));
            is_read.then(|| (value, &value.text[..], format!("${name}")))
        });
        let unspelt =
            invocation.words.iter().map(|word| (word, value_of(&word.text), HIDDEN.into()));

        let mut secrets = Secrets { values: Vec::new(), tokens: HashSet::new() };
        for (text, value, shown) in spelt.chain(variables).chain(unspelt) {
            for value in [value].into_iter().chain(text.unknown.as_deref()) {
                let private =
                    data_in(value, text.unknown.is_some()).filter(is_private).collect_vec();
                if !private.is_empty() && value.len() >= MIN_SECRET_VALUE {
                    let forms = [shell::quote(value).into_owned(), value.to_owned()];
                    secrets.values.extend(forms.map(|form| (form, shown.clone())));
                }
                secrets.tokens.extend(private.into_iter().filter(|t| t.len() >= MIN_SECRET_TOKEN));
            }
        }
        secrets.values.sort_by_key(|(value, _)| Reverse(value.len()));
        secrets.values.truncate(MAX_VALUES);
        secrets
    }
}

impl Secrets {
    fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (value, shown) in &self.values {
            if text.contains(value) {
                text = replace_whole(&text, value, shown);
            }
        }
        let runs = text.chars().chunk_by(|&c| is_in_token(c));
        let shown = |run: String| {
            if self.tokens.contains(&run.to_lowercase()) { HIDDEN.to_owned() } else { run }
        };
        runs.into_iter().map(|(_, run)| shown(run.collect())).collect()
    }
}

/// A corrected line, with the script's own spelling of each word that the correction left alone.
fn as_written(line: &str, invocation: &Invocation, secrets: &Secrets) -> String {
    let line = format!(" {line} ");
    let (mut done, mut shown, mut previous) = (0, String::new(), String::new());
    for (written, words) in invocation.spellings() {
        let expanded = shell::join(words.iter().map(|word| &word.text));
        // A number is the same one only after the same option.
        let before =
            if expanded.parse::<u32>().is_ok() { format!(" {previous}") } else { String::new() };
        let from = done - before.len().min(done);
        if let Some(found) =
            line.get(from..).and_then(|rest| rest.find(&format!("{before} {expanded} ")))
        {
            let start = from + found + before.len() + 1;
            shown += &secrets.hide(&line[done..start]);
            shown += written;
            done = start + expanded.len();
        }
        previous = expanded;
    }
    (shown + &secrets.hide(&line[done..])).trim().to_owned()
}

/// Replaces `value` where it is not part of a longer token.
fn replace_whole(text: &str, value: &str, shown: &str) -> String {
    let (mut done, mut replaced) = (0, String::new());
    for (start, _) in text.match_indices(value) {
        let end = start + value.len();
        if !text[..start].ends_with(is_in_token) && !text[end..].starts_with(is_in_token) {
            replaced.extend([&text[done..start], shown]);
            done = end;
        }
    }
    replaced + &text[done..]
}

fn is_in_token(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_token(c)).filter(|token| !token.is_empty())
}

/// A word without its option's name. What has digits or capitals beside its letters is no name.
fn value_of(word: &str) -> &str {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    let is_option = name.starts_with('-')
        && (name.len() <= 2 || name.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c)));
    if is_option { value } else { word }
}

/// The tokens of `value` in lower case, but for the names of variables that stand in it unexpanded.
fn data_in(value: &str, has_variables: bool) -> impl Iterator<Item = String> {
    let data = value.split('$').enumerate().flat_map(move |(position, piece)| {
        let is_name = has_variables && position > 0 && !piece.starts_with('(');
        tokens(piece).skip(is_name.into())
    });
    data.map(str::to_lowercase)
}
