//! The options of a table, for the editor of launch lines.

use rankplan_model::source::Word;

use super::line::{Given, Line, Role, Row, Style, Takes};
use crate::call::Call;
use crate::editing::{LineEditor, LineOption, LineOptions, Purpose};

/// The options begin at position `start`. Each is named by the first name in its row.
pub fn editor<'a>(
    call: &Call<'a>,
    start: usize,
    table: Vec<Row>,
    style: Style,
) -> Option<LineEditor<'a>> {
    LineEditor::new(call, move |words: &[Word]| {
        let line = Line::read(words, start, &table, style);
        (line.error.is_none() && !line.has(Role::ConfigFile)).then_some(())?;
        // `--` has no name, and ends the options.
        let named = line.options.iter().filter(|option| !option.name.is_empty());
        let last = named.clone().rfind(|option| option.program == 0);
        Some(LineOptions {
            end: last.map_or(start.min(words.len()), |option| option.positions.end),
            all: named.filter_map(|given| option(given, &table)).collect(),
        })
    })
}

fn option(given: &Given, table: &[Row]) -> Option<LineOption> {
    let &(names, takes, _) = table.iter().find(|row| row.2 == given.role)?;
    let assignment = given.value.split_once('=');
    let (name, value) = match (given.role, assignment) {
        (Role::Export | Role::ShellOption, Some((name, value))) => (name.to_string(), value),
        (Role::Export | Role::ShellOption, None) => return None,
        (Role::Variable, _) => (given.variable.clone(), given.value.clone()),
        (Role::Informs | Role::Irrelevant | Role::NotModelled, _) => return None,
        _ => (names.split(' ').next()?.to_owned(), given.value.clone()),
    };
    Some(LineOption {
        purpose: purpose(given.role, &name),
        name,
        value: (takes != Takes::Nothing).then_some(value),
        positions: given.positions.clone(),
        shared_start: None,
        program: given.program,
    })
}

fn purpose(role: Role, name: &str) -> Purpose {
    match role {
        Role::Ranks | Role::Sets => Purpose::Ranks,
        Role::RanksPerNode | Role::SetsPerNode | Role::RanksPerSet => Purpose::RanksPerNode,
        Role::Nodes => Purpose::Nodes,
        Role::Hosts | Role::HostFile | Role::MachineFile | Role::HostOrder => Purpose::Hosts,
        Role::Depth => Purpose::Size,
        Role::Mapping | Role::RanksPerNuma | Role::SetsPerPackage => Purpose::Mapping,
        Role::Binding => Purpose::Binding,
        Role::ShellOption if name == "cpu-affinity" => Purpose::Binding,
        Role::ShellOption | Role::Gpus if ["gpu-affinity", "gpu-bind"].contains(&name) => {
            Purpose::GpuBinding
        }
        Role::Gpus | Role::GpusPerNode => Purpose::Gpus,
        Role::MemoryBinding => Purpose::MemoryBinding,
        Role::Variable | Role::Export => Purpose::Variable,
        _ => Purpose::Other,
    }
}
