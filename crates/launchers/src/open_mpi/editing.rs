//! mpirun's options, for the editor of launch lines.

use rankplan_model::release::Mpi;
use rankplan_model::source::Word;

use super::line::{Given, Line};
use super::options;
use super::parameters::option_for;
use super::runtime::Runtime;
use crate::call::Call;
use crate::editing::{LineEditor, LineOption, LineOptions, Purpose};

/// An MCA parameter that means the same as an option has that option's name.
pub fn editor<'a>(call: &Call<'a>, mpi: Mpi) -> Option<LineEditor<'a>> {
    let runtime = Runtime::of(mpi);
    let spellings = options::spellings(runtime);
    LineEditor::new(call, move |words: &[Word]| {
        let line = Line::parse(words, mpi).ok().filter(|line| line.open_end.is_none())?;
        let option = |program: usize, given: &Given| {
            let is_flag = spellings.iter().any(|it| it.name == given.name && it.values == 0);
            let (name, value) = match (given.name, given.value.split_once('=')) {
                ("x", Some((variable, value))) => (variable.to_string(), Some(value)),
                ("x", None) => (given.value.to_string(), None),
                _ if !given.key.is_empty() => {
                    let name = option_for(runtime, given.key.shown()).unwrap_or(given.key.shown());
                    (name.to_owned(), Some(given.value.clone()))
                }
                (name, _) => (name.to_owned(), (!is_flag).then(|| given.value.clone())),
            };
            let purpose = if given.name == "x" { Purpose::Variable } else { purpose(&name) };
            let positions = given.positions.clone();
            LineOption { name, purpose, value, positions, shared_start: None, program }
        };
        let programs = line.programs.iter().enumerate();
        let all = programs.flat_map(|(program, it)| it.options.iter().map(move |it| (program, it)));
        Some(LineOptions {
            all: all.map(|(program, given)| option(program, given)).collect(),
            end: line.first().options_end.max(1),
        })
    })
}

fn purpose(name: &str) -> Purpose {
    match name {
        "np" => Purpose::Ranks,
        "npernode" | "pernode" => Purpose::RanksPerNode,
        "host" | "hostfile" | "default-hostfile" => Purpose::Hosts,
        "cpus-per-proc" => Purpose::Size,
        "map-by" | "rank-by" | "bycore" | "bynode" | "byslot" | "npersocket" | "ppr" => {
            Purpose::Mapping
        }
        "bind-to" | "bind-to-core" | "bind-to-socket" | "cpu-list" | "rankfile" | "physical"
        | "use-hwthread-cpus" => Purpose::Binding,
        _ => Purpose::Other,
    }
}
