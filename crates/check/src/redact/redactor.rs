//! Tells which values of a launch line are private.
//!
//! The launchers' models see expanded words, and quote them. Any of those may be a secret, unless
//! the script itself has it or it only says where ranks go.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_launchers::registry::LAUNCHERS;
use rankplan_launchers::{Call, registry};
use rankplan_model::finding::Finding;
use rankplan_model::hostlist::Host;
use rankplan_model::source::{Environment, Text, Word};
use rankplan_shell::Invocation;

use super::roles::{self, Role};
use super::secrets::{HIDDEN, Secrets, disguised, prose, tokens};

/// Starts the variables that any launcher's model may quote.
const OPEN_MP_PREFIX: &str = "OMP_";

/// The words of the launchers' own language.
const PLACEMENT_WORDS: &str = "\
    all allowed arbitrary auto block board cache closest compact core cores cpu cpus cyclic default \
    depth fcyclic gpu hwtcpus hwthread hwthreads l1cache l2cache l3cache ldoms list map map_cpu \
    map_gpu mask_cpu mask_gpu mpiexec mpirun multithread node nomultithread none numa overload \
    oversubscribe pack package pe plane ppr rank rankfile run scatter seq single slot slots socket \
    sockets span spread srun thread threads user verbose";

/// Gives a model's findings for another call.
pub type Retell<'a> = &'a dyn Fn(&Call) -> Vec<Finding>;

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
        // Arithmetic has its variables without `$`.
        let variables = tokens(script).map(|name| format!("${name}"));
        Self {
            spelt: fields(script).map(str::to_owned).chain(variables).collect(),
            terms: terms.collect(),
        }
    }

    /// `hosts` are in the plan, and so are shown.
    pub fn redact(
        &self,
        findings: &mut [Finding],
        call: &Call,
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
            values: values.map(|value| value.shown()).collect(),
        };
        let mut secrets = Secrets::default();
        let (words, environment) = judge.disguise(call, &mut secrets);
        secrets.complete(|| retell(&Call { words: &words, environment: &environment, ..*call }));
        for finding in findings {
            prose(finding).for_each(|text| *text = secrets.hide(text));
            // An edit that wrote a secret into the script would do worse than show it.
            for fix in &mut finding.fixes {
                if fix.edits.iter().any(|edit| secrets.is_in(&edit.text)) {
                    fix.edits.clear();
                }
            }
        }
    }
}

impl Judge<'_> {
    /// The words and variables of `line` with their private fields disguised. `secrets` gets those.
    fn disguise(&self, line: &Call, secrets: &mut Secrets) -> (Vec<Word>, Environment) {
        let words = line.words.iter().map(|word| word.shown()).collect_vec();
        let roles = roles::of(line.words, |word| self.is_term(word));
        // A count is shown even if the program gets it too.
        let placing = words.iter().zip(&roles).filter(|&(_, &role)| role == Role::Placing);
        let counts: HashSet<&str> = placing.flat_map(|(word, _)| fields(word)).collect();
        let mut disguise = |text: &Text, is_placing: bool, shown: &str| {
            let (name, value) = self.without_name(text.shown());
            // The `6` of `-g6` is no field of the script, which spells it all the same.
            let is_spelt = self.redactor.spelt.contains(text.shown());
            let is_private = |field: &str| {
                !is_spelt && !self.is_public(field, is_placing || counts.contains(field))
            };
            let private = fields(value).filter(|field| is_private(field)).collect_vec();
            if !private.is_empty() {
                let is_whole = shown.starts_with(name);
                secrets.add(text.shown(), &format!("{}{shown}", if is_whole { "" } else { name }));
                secrets.add(value, if is_whole && !name.is_empty() { HIDDEN } else { shown });
                private.iter().for_each(|field| secrets.add_field(field));
                let unknown = text.known().err().filter(|it| fields(&it.name).any(is_private));
                unknown.iter().for_each(|unknown| secrets.add(&unknown.name, shown));
            }
            // What is unknown stays so, or the model would have other things to say.
            let mut other = Text::from(name);
            for stretch in text.slice(name.len()..text.len()).stretches() {
                let runs = stretch.text.chars().chunk_by(|&c| parts_fields(c));
                let runs = runs.into_iter().map(|(is_gap, run)| match run.collect::<String>() {
                    field
                        if !is_gap
                            && private.iter().any(|it| it.contains(&field))
                            && is_private(&field) =>
                    {
                        disguised(&field)
                    }
                    run => run,
                });
                let runs: String = runs.collect();
                other.push(&if stretch.is_known { runs.into() } else { Text::unknown(&runs) });
            }
            other
        };

        let each = line.words.iter().zip(roles);
        let mut others = each
            .map(|(word, role)| {
                disguise(word, role == Role::Placing, spelling(word, line.words).unwrap_or(HIDDEN))
                    .into()
            })
            .collect_vec();
        if is_launcher(words[0]) {
            others[0] = line.name().into();
        }

        let mut environment = line.environment.clone();
        let prefixes = LAUNCHERS.iter().flat_map(|launcher| launcher.variable_prefixes());
        for (name, value) in line.environment {
            if prefixes.clone().chain([&OPEN_MP_PREFIX]).any(|start| name.starts_with(start)) {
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
}

fn is_launcher(name: &str) -> bool {
    registry::recognise_words(&[name.into()]).is_some()
}

/// How the input writes `word`, if that is the whole of it.
fn spelling<'a>(word: &'a Word, line: &[Word]) -> Option<&'a str> {
    let written = word.written.as_ref().filter(|span| span.source().is_quotable)?;
    let is_alone =
        line.iter().filter(|other| other.written.as_ref() == Some(written)).nth(1).is_none();
    is_alone.then(|| written.text())
}

/// What launchers and the shell part values with.
fn parts_fields(c: char) -> bool {
    c.is_whitespace() || "=,:;'\"()".contains(c)
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    text.split(parts_fields).filter(|field| !field.is_empty())
}
