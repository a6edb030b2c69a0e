//! Keeps what a script takes from other files and from the environment out of its report.
//!
//! The launchers' models see expanded words, and quote them. Any of those may be a secret, unless
//! the script itself has it or it only says where ranks go.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_launchers::plain::Environment;
use rankplan_model::finding::Finding;
use rankplan_model::hostlist::Host;
use rankplan_shell::{Invocation, Text, base_name};

use super::dispatch::is_launcher;
use super::roles::{self, Role};
use super::secrets::{HIDDEN, Secrets, disguised, prose, tokens};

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

/// Gives a model's findings for other words and variables.
pub type Retell<'a> = &'a dyn Fn(&[String], &Environment) -> Vec<Finding>;

pub struct Redactor {
    /// The fields of the script.
    spelt: HashSet<String>,
    /// The launchers' words and the allocation's hosts, as tokens in lower case.
    terms: HashSet<String>,
}

/// Tells what may be shown of one launch.
struct Judge<'a> {
    redactor: &'a Redactor,
    /// The tokens of the plan's hosts.
    hosts: HashSet<String>,
    /// The values of variables.
    values: HashSet<&'a str>,
}

impl Redactor {
    /// `script` may be shown, and so may `hosts`, which are those of its allocation.
    pub fn new(script: &str, hosts: &str) -> Self {
        let terms = tokens(hosts).chain(tokens(PLACEMENT_WORDS)).map(str::to_lowercase);
        Self { spelt: fields(script).map(str::to_owned).collect(), terms: terms.collect() }
    }

    /// `hosts` are in the plan, and so are shown.
    pub fn redact(
        &self,
        findings: &mut [Finding],
        invocation: &Invocation,
        hosts: &[Host],
        retell: Retell,
    ) {
        if findings.is_empty() {
            return;
        }
        let hosts = hosts.iter().join(" ").to_lowercase();
        let values = invocation.state.variables.values().flat_map(|variable| variable.items.iter());
        let judge = Judge {
            redactor: self,
            hosts: tokens(&hosts).map(str::to_owned).collect(),
            values: values.map(|value| value.text.as_str()).collect(),
        };
        let mut secrets = Secrets::default();
        let (words, environment) = judge.disguise(invocation, &mut secrets);
        secrets.complete(|| retell(&words, &environment));
        for finding in findings {
            prose(finding).for_each(|text| *text = secrets.hide(text));
            for line in finding.fixes.iter_mut().filter_map(|fix| fix.replacement.as_mut()) {
                *line = judge.as_written(line, invocation, &secrets);
            }
        }
    }
}

impl Judge<'_> {
    /// The words and variables of `line` with their private fields disguised. `secrets` gets those.
    fn disguise(&self, line: &Invocation, secrets: &mut Secrets) -> (Vec<String>, Environment) {
        let words = line.words.iter().map(|word| word.text.as_str()).collect_vec();
        let roles = roles::of(&words, |word| self.is_term(word));
        // A count is shown even if the program gets it too.
        let placing = words.iter().zip(&roles).filter(|&(_, &role)| role == Role::Placing);
        let counts: HashSet<&str> = placing.flat_map(|(word, _)| fields(word)).collect();
        let mut disguise = |text: &Text, is_placing: bool, shown: &str| {
            let (name, value) = self.without_name(&text.text);
            let is_private =
                |field: &str| !self.is_public(field, is_placing || counts.contains(field));
            let private = fields(value).filter(|field| is_private(field)).collect_vec();
            if !private.is_empty() {
                let is_whole = shown.starts_with(name);
                secrets.add(&text.text, &format!("{}{shown}", if is_whole { "" } else { name }));
                secrets.add(value, if is_whole && !name.is_empty() { HIDDEN } else { shown });
                private.iter().for_each(|field| secrets.add_field(field));
                let source = text.unknown.iter().filter(|it| fields(it).any(is_private));
                source.for_each(|source| secrets.add(source, shown));
            }
            let runs = value.chars().chunk_by(|&c| parts_fields(c));
            let runs = runs.into_iter().map(|(is_gap, run)| match run.collect::<String>() {
                field if !is_gap && is_private(&field) => disguised(&field),
                run => run,
            });
            runs.fold(name.to_owned(), |word, run| word + &run)
        };

        let spellings = line.spellings();
        let shown = spellings.iter().flat_map(|&(written, own)| {
            std::iter::repeat_n(if own.len() == 1 { written } else { HIDDEN }, own.len())
        });
        let mut shown = shown.rev().pad_using(words.len(), |_| HIDDEN).collect_vec();
        shown.reverse();
        let each = itertools::izip!(&line.words, roles, shown);
        let mut others = each
            .map(|(word, role, shown)| disguise(word, role == Role::Placing, shown))
            .collect_vec();
        if is_launcher(words[0]) {
            others[0] = base_name(words[0]).to_owned();
        }

        let mut environment = line.state.environment();
        for (name, value) in line.state.exported() {
            if READ_VARIABLES.iter().any(|start| name.starts_with(start)) {
                // Slurm's own hold the job's counts, hosts and partition.
                let is_placing = roles::places_ranks(name) || name.starts_with("SLURM_");
                let other = disguise(value, is_placing, &format!("${name}"));
                environment.entry(name.clone()).and_modify(|value| *value = other);
            }
        }
        (others, environment)
    }

    /// An option's name and the rest. What has digits or capitals beside its letters is no name.
    fn without_name<'w>(&self, word: &'w str) -> (&'w str, &'w str) {
        let name = word.split_inclusive('=').next().unwrap_or_default();
        let is_name = name.chars().skip(1).all(|c| c.is_ascii_lowercase() || "-_=".contains(c));
        let end = match word.get(2..) {
            _ if !roles::is_option(word) => 0,
            Some(value) if !word.starts_with("--") && (!is_name || self.values.contains(value)) => {
                2
            }
            _ if is_name => name.len(),
            _ => 0,
        };
        word.split_at(end)
    }

    fn is_public(&self, field: &str, is_placing: bool) -> bool {
        // What is unknown stands as the name of its variable.
        let is_variable = field.strip_prefix('$').is_some_and(|name| {
            name.chars().all(|c| c.is_ascii_uppercase() || "_{}".contains(c)) && !name.is_empty()
        });
        let is_host_or_word = !field.starts_with(|c: char| c.is_ascii_digit());
        self.redactor.spelt.contains(field)
            || is_variable
            || self.is_term(field) && (is_placing || is_host_or_word)
            || is_launcher(field) && !field.contains(['/', '-'])
    }

    /// Whether it has only numbers, masks, hosts and the launchers' own words.
    fn is_term(&self, text: &str) -> bool {
        let is_number = |token: &str| match token.strip_prefix("0x") {
            Some(mask) => mask.chars().all(|c| c.is_ascii_hexdigit()),
            None => token
                .trim_start_matches('x')
                .trim_end_matches(['k', 'm', 'g'])
                .parse::<u64>()
                .is_ok(),
        };
        let is_known = |token: &str| {
            is_number(token) || self.redactor.terms.contains(token) || self.hosts.contains(token)
        };
        let text = text.to_lowercase();
        !text.contains('/') && tokens(&text).next().is_some() && tokens(&text).all(is_known)
    }

    /// A corrected line, with the script's own spelling of each word that the correction left alone.
    fn as_written(&self, line: &str, invocation: &Invocation, secrets: &Secrets) -> String {
        let quoted = quoted_words(line);
        let words = quoted.iter().map(|word| shlex::split(word).unwrap_or_default().concat());
        let words = words.collect_vec();
        let words = words.iter().map(String::as_str).collect_vec();
        let roles = roles::of(&words, |word| self.is_term(word));
        let unspelt = |at: usize| match roles[at] {
            Role::Program if self.is_spelt(words[at]) => quoted[at].to_owned(),
            Role::Program => HIDDEN.to_owned(),
            Role::Placing if self.is_term(self.without_name(words[at]).1) => quoted[at].to_owned(),
            _ if fields(words[at]).any(|field| secrets.has_number(field)) => {
                format!("{}{HIDDEN}", self.without_name(words[at]).0)
            }
            _ => secrets.hide(quoted[at]),
        };

        let (mut done, mut shown, mut previous) = (0, Vec::new(), "");
        for (written, own) in invocation.spellings() {
            let own = own.iter().map(|word| word.text.as_str()).collect_vec();
            // A number is the same one only after the same option.
            let is_number = matches!(own[..], [word] if word.parse::<u32>().is_ok());
            let is_it = |&at: &usize| {
                words[at..].starts_with(&own)
                    && (!is_number || words[..at].last() == Some(&previous))
            };
            if let Some(start) = (done..words.len()).find(is_it) {
                shown.extend((done..start).map(unspelt).chain([written.to_owned()]));
                done = start + own.len();
            }
            previous = own.last().unwrap_or(&"");
        }
        shown.into_iter().chain((done..words.len()).map(unspelt)).join(" ")
    }

    fn is_spelt(&self, word: &str) -> bool {
        fields(word).next().is_some() && fields(word).all(|it| self.redactor.spelt.contains(it))
    }
}

/// The words of a line that `shell::join` made, each still in its quotes.
fn quoted_words(line: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let parts_words = |c: char| {
        is_quoted ^= c == '\'' && !is_escaped;
        is_escaped = c == '\\' && !is_quoted;
        c == ' ' && !is_quoted
    };
    line.split(parts_words).collect()
}

/// What launchers and the shell part values with.
fn parts_fields(c: char) -> bool {
    c.is_whitespace() || "=,:;'\"()".contains(c)
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    text.split(parts_fields).filter(|field| !field.is_empty())
}
