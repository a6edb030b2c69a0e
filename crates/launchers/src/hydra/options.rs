//! Hydra's options, release by release.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::closest;
use rankplan_model::release::Version;

use crate::plain::Call;
use crate::shared::options::Takes::{Nothing, Value, Variable};
use crate::shared::options::{Line, LineError, Role, Row, Style};
use crate::shared::{Outcome, atoi, hosts, not_modelled, refused};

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

fn table(version: Version) -> Vec<Row> {
    let added = ADDED.iter().filter(|(release, _)| version >= *release);
    let kept = REMOVED.iter().filter(|(release, _)| version < *release);
    IN_EVERY_RELEASE.iter().chain(added.chain(kept).map(|(_, row)| row)).copied().collect()
}

fn split<'a>(call: &Call<'a>, version: Version) -> Outcome<Line<'a>> {
    let table = table(version);
    Line::read(call.words, 1, &table, Style::Mpiexec).map_err(|error| match error {
        LineError::Unknown { position, .. } => unknown(call, position, &table, version).into(),
        LineError::NoValue(_) => error.into(),
    })
}

pub fn read<'a>(call: &Call<'a>, version: Version) -> Outcome<Line<'a>> {
    let line = split(call, version)?;
    if line.has(Role::Informs) {
        return Ok(line);
    }
    if line.has(Role::ConfigFile) || call.environment.contains_key("HYDRA_CONFIG_FILE") {
        return Err(not_modelled("only one -configfile, holding all the programs, is modelled"));
    }
    refuse_repeats(call, &line, version)?;
    line.ensure_launch()?;
    Ok(line)
}

/// The call's words, with a `-configfile` replaced by its lines, which are a program each.
pub fn with_config_file(call: &Call, version: Version) -> Outcome<Vec<String>> {
    let line = split(call, version)?;
    let mut words = call.words.to_vec();
    if let Some(option) = line.last(Role::ConfigFile).filter(|_| line.programs == [[""; 0]]) {
        let text = hosts::read(call, option.value)?.replace("\\\n", " ");
        let programs = text.lines().map(|line| super::hosts::tokens(line, version).join(" "));
        let programs = programs.filter(|program| !program.is_empty()).join(" : ");
        words.drain(option.span());
        let added = programs.split_whitespace().dedup_by(|a, b| [*a, *b] == [":", ":"]);
        words.extend(added.map(str::to_owned));
    }
    Ok(words)
}

fn unknown(call: &Call, position: usize, table: &[Row], version: Version) -> Finding {
    let word = &call.words[position];
    let finding = Code::LauncherRefuses.error(format!("MPICH {version} has no option `{word}`"));
    let name = word.trim_start_matches('-');
    if let Some((release, _)) = ADDED.iter().find(|(_, row)| row.0.split(' ').contains(&name)) {
        return finding.detail(format!("it came with MPICH {release}"));
    }
    let translated = FROM_OPEN_MPI.iter().find(|(theirs, _)| *theirs == name).map(|pair| pair.1);
    match translated.or_else(|| closest(name, table.iter().flat_map(|row| row.0.split(' ')))) {
        Some(meant) => finding.correction(
            format!("write -{meant}, if that is meant"),
            call.edited(|words| words[position] = format!("-{meant}")),
        ),
        None => finding.advice("if the line is for another MPI, name that one with --mpi"),
    }
}

/// Only the number of ranks belongs to one program. All else is set once for the whole line.
fn refuse_repeats(call: &Call, line: &Line, version: Version) -> Outcome<()> {
    let mut earlier = HashMap::new();
    for option in &line.options {
        let setting = match option.role {
            Role::Ranks => (Role::Ranks, option.program),
            Role::Hosts | Role::HostFile => (Role::Hosts, 0),
            Role::RanksPerNode | Role::Binding | Role::Mapping => (option.role, 0),
            _ => continue,
        };
        let Some(first) = earlier.insert(setting, option) else { continue };
        let is_count = matches!(option.role, Role::Ranks | Role::RanksPerNode);
        if is_count && version >= REPEATS_EQUAL_COUNTS && atoi(first.value) == atoi(option.value) {
            continue;
        }
        let (name, value) = (option.name, option.value);
        let mut finding = refused(format!("`-{name} {value}` repeats `-{}`", first.name));
        if first.program != option.program {
            finding.details.push("Hydra takes this setting once for all programs".to_owned());
        }
        return Err(finding.correction("keep the first", option.replaced(call, &[])).into());
    }
    Ok(())
}
