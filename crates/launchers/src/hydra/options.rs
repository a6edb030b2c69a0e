//! Hydra's options, release by release.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::closest;
use rankplan_model::release::Version;
use rankplan_model::source::Word;

use super::hosts::tokens;
use super::request::Request;
use crate::call::Call;
use crate::mpiexec::line::Takes::{Nothing, Value, Variable};
use crate::mpiexec::line::{Given, Line, Role, Row, Style, WordError};
use crate::mpiexec::{Outcome, hosts, not_modelled, refused};
use crate::numbers::atoi;
use crate::typos;

const IN_EVERY_RELEASE: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("ppn", Value, Role::RanksPerNode),
    ("hosts host hostlist machine machines machinelist", Value, Role::Hosts),
    ("f hostfile machinefile", Value, Role::HostFile),
    ("order-nodes", Value, Role::HostOrder),
    ("configfile", Value, Role::ConfigFile),
    ("bind-to binding", Value, Role::Binding),
    ("map-by", Value, Role::Mapping),
    ("membind", Value, Role::MemoryBinding),
    ("g gpus-per-proc", Value, Role::Gpus),
    ("launcher bootstrap", Value, Role::RemoteShell),
    ("rmk", Value, Role::Scheduler),
    ("genv env", Variable, Role::Variable),
    ("h help info version", Nothing, Role::Informs),
    ("skip-launch-node", Nothing, Role::NotModelled),
    ("genvlist envlist wdir topolib demux iface usize", Value, Role::Irrelevant),
    ("launcher-exec bootstrap-exec localhost nameserver output-from", Value, Role::Irrelevant),
    ("prepend-pattern outfile outfile-pattern errfile errfile-pattern", Value, Role::Irrelevant),
    ("genvnone genvall envnone envall l prepend-rank v verbose debug", Nothing, Role::Irrelevant),
    ("enable-x disable-x enable-auto-cleanup disable-auto-cleanup", Nothing, Role::Irrelevant),
    ("enable-hostname-propagation disable-hostname-propagation", Nothing, Role::Irrelevant),
    ("profile pmi-port print-all-exitcodes", Nothing, Role::Irrelevant),
];

const ADDED: &[(Version, Row)] = &[
    (Version(4, 1, 0), ("rankmap pmi_args", Value, Role::NotModelled)),
    (Version(4, 1, 0), ("gpu-subdevs-per-proc", Value, Role::Gpus)),
    (Version(4, 1, 0), ("hybrid-hosts", Nothing, Role::Irrelevant)),
    (Version(4, 2, 0), ("memory-alloc-kinds", Value, Role::Irrelevant)),
    (Version(5, 0, 0), ("report-bindings", Nothing, Role::Irrelevant)),
];

const REMOVED: &[(Version, Row)] = &[(Version(4, 1, 0), ("dac", Nothing, Role::Irrelevant))];

/// Open MPI's options that mean the same as one of Hydra's.
const FROM_OPEN_MPI: [(&str, &str); 2] = [("npernode", "ppn"), ("wd", "wdir")];

const REPEATS_EQUAL_COUNTS: Version = Version(4, 2, 0);

pub fn table(version: Version) -> Vec<Row> {
    let added = ADDED.iter().filter(|(release, _)| version >= *release);
    let kept = REMOVED.iter().filter(|(release, _)| version < *release);
    IN_EVERY_RELEASE.iter().chain(added.chain(kept).map(|(_, row)| row)).copied().collect()
}

pub fn read(words: &[Word], version: Version) -> Line<'_> {
    Line::read(words, 1, &table(version), Style::Mpiexec)
}

pub fn check(request: &Request) -> Outcome<()> {
    let line = request.line;
    if let Some(WordError::UnknownOption { word, position }) = &line.error {
        return Err(unknown_option(request, word, *position).into());
    }
    let config_file = request.setting(Role::ConfigFile, "HYDRA_CONFIG_FILE");
    if line.error.is_none() && config_file.is_some() {
        let limit = "only one -configfile, holding all the programs, is modelled";
        return Err(not_modelled(limit, config_file));
    }
    refuse_repeats(request)?;
    line.ensure_launch()
}

/// The call's words, with a `-configfile` replaced by its lines, which are a program each.
pub fn with_config_file(call: &Call, version: Version) -> Outcome<Vec<Word>> {
    let line = read(call.words, version);
    let has_no_program = line.error.is_none() && line.programs == [Vec::<Word>::new()];
    let Some(option) = line.last(Role::ConfigFile).filter(|_| has_no_program) else {
        return Ok(call.words.to_vec());
    };
    let file = hosts::read(call, &option.value)?;
    let continuations = file.known()?.matches("\\\n").map(|continuation| (continuation, " "));
    let (file, _) = file.replacing(continuations);
    let word = |token| {
        let value = file.piece(token);
        Word { written: value.literal(), value }
    };
    let programs = file.known()?.lines().map(|line| tokens(line, version).map(word).collect_vec());
    let programs = programs.filter(|program| !program.is_empty());
    let added = Itertools::intersperse(programs, vec![":".into()]).flatten();
    Ok(call.changed(|words| {
        words.drain(option.positions.clone());
        words.extend(added.dedup_by(|a, b| a == ":" && b == ":"));
    }))
}

fn unknown_option(request: &Request, word: &Word, position: usize) -> Finding {
    let version = request.version;
    let finding = Code::LauncherRefuses.error(format!("MPICH {version} has no option `{word}`"));
    let finding = finding.at(word);
    let written = word.known_start().split('=').next().unwrap_or_default();
    let name = written.trim_start_matches('-');
    if let Some((release, _)) = ADDED.iter().find(|(_, row)| row.0.split(' ').contains(&name)) {
        return finding.detail(format!("it came with MPICH {release}"));
    }
    let translated = FROM_OPEN_MPI.iter().find(|(theirs, _)| *theirs == name);
    let names = table(version).into_iter().flat_map(|row| row.0.split(' '));
    let near = || closest(name, names).map(|near| (near, typos::safety(name, near)));
    let finding = match translated.map(|&(_, ours)| (ours, Safety::Safe)).or_else(near) {
        Some((meant, safety)) => {
            let meant = format!("-{meant}");
            let summary = format!("write `{meant}` in place of `{written}`");
            let (respelt, _) = word.replacing([(written, meant.as_str())]);
            request.with_fix(finding, safety, summary, |words| words[position] = respelt.into())
        }
        None => finding,
    };
    match finding.fixes.is_empty() {
        true => finding.advice("if the line is for another MPI, name that one with --mpi"),
        false => finding,
    }
}

/// Only the number of ranks belongs to one program. All else is set once for the whole line.
fn setting_of(option: &Given) -> Option<(Role, usize)> {
    match option.role {
        Role::Ranks => Some((Role::Ranks, option.program)),
        Role::Hosts | Role::HostFile => Some((Role::Hosts, 0)),
        Role::RanksPerNode | Role::Binding | Role::Mapping => Some((option.role, 0)),
        _ => None,
    }
}

pub fn refuse_repeats(request: &Request) -> Outcome<()> {
    let mut firsts = HashMap::new();
    for option in &request.line.options {
        let Some(setting) = setting_of(option) else { continue };
        let first = *firsts.entry(setting).or_insert(option);
        let may_repeat = matches!(option.role, Role::Ranks | Role::RanksPerNode)
            && request.version >= REPEATS_EQUAL_COUNTS;
        if first.positions == option.positions
            || may_repeat && atoi(first.value.known()?) == atoi(option.value.known()?)
        {
            continue;
        }
        return Err(repeated(request, first, option).into());
    }
    Ok(())
}

fn repeated(request: &Request, first: &Given, second: &Given) -> Finding {
    let message = format!("`-{} {}` repeats `-{}`", second.name, second.value, first.name);
    let mut finding = *refused(message, second);
    if first.program != second.program {
        finding = finding.detail("Hydra takes this setting once for all programs");
    }
    let all = request.line.options.iter().filter(|option| setting_of(option) == setting_of(first));
    let repeats = all.skip(1).collect_vec();
    let is_same = |option: &&Given| (option.role, &option.value) == (first.role, &first.value);
    let safety = if repeats.iter().all(is_same) { Safety::Safe } else { Safety::Unsafe };
    request.with_fix(finding, safety, format!("keep only the first -{}", first.name), |words| {
        repeats.iter().rev().for_each(|option| drop(words.drain(option.positions.clone())))
    })
}
