//! Open MPI's mpirun.
//!
//! It maps ranks to nodes and objects, numbers them, and binds them. Series 4 does this with ORTE
//! and series 5 with PRRTE, which share their syntax and little else, so each has its own module.

mod blame;
mod collectives;
mod editing;
mod exports;
mod fixes;
mod hardware;
mod host_lists;
mod forms;
pub(crate) mod launcher;
pub(crate) mod writer;
mod line;
mod list_file;
mod options;
mod orte;
mod parameters;
mod placement;
mod pool;
mod proposals;
mod prrte;
pub mod rankfile;
mod ranking;
mod rebinding;
mod request;
mod runtime;
mod seat;
mod slot_list;
mod stop;
#[cfg(test)]
mod tests;
mod values;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Binding;
use rankplan_model::release::{Mpi, Version};
use rankplan_model::source::Word;

pub use collectives::collective_parameters;

use self::line::Line;
use self::request::Request;
use self::runtime::Runtime;
use self::stop::Stop;
use crate::call::{Call, Nodes};
use crate::launched::Launched;

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    let mut findings = Vec::new();
    if !matches!(mpi.version, Version(4, 1, _) | Version(5, 0, _)) {
        let nearest = if Runtime::of(mpi) == Runtime::Orte { "4.1" } else { "5.0" };
        let message =
            format!("{} is not modelled; this is what Open MPI {nearest} does", mpi.title());
        findings.push(Code::NotModelled.note(message));
    }
    let launched = follow(call, nodes, mpi, &mut findings).unwrap_or_else(|stop| {
        let unbound = (!stop.is_refusal()).then(|| without_unknown_binding(call, nodes, mpi));
        let why = fixes::explain(stop, call, nodes, mpi);
        match unbound.flatten() {
            Some(launched) => launched.without_binding(why),
            None => Launched::stopped(why),
        }
    });
    launched.with(findings)
}

/// The ranks of a line in which only the value of `--bind-to` is unknown.
fn without_unknown_binding(call: &Call, nodes: &Nodes, mpi: Mpi) -> Option<Launched> {
    let names_binding = |word: &Word| word == "--bind-to" || word == "-bind-to";
    let option = call.words.windows(2).position(|it| names_binding(&it[0]) && !it[1].is_known())?;
    let words = &call.changed(|words| words[option + 1] = "none".into());
    follow(&Call { words, ..*call }, nodes, mpi, &mut Vec::new()).ok()
}

fn follow(
    call: &Call,
    nodes: &Nodes,
    mpi: Mpi,
    findings: &mut Vec<Finding>,
) -> Result<Launched, Stop> {
    let line = &Line::parse(call.words, mpi)?;
    if line.options().any(|option| matches!(option.name, "help" | "version")) {
        return Ok(Launched::default());
    }
    let request = &Request { call, line, nodes, mpi };
    let (pool, seats) = placement::place(request, findings)?;
    let pool = pool.into_nodes();

    let binding = |rank: usize| {
        let seat = &seats[rank];
        let cpus = seat.cpus.as_deref().unwrap_or(&pool[seat.node].hardware.all_cpus).clone();
        Binding { cpus, unbound: seat.cpus.is_none(), program: seat.program, ..Binding::default() }
    };
    let node_of_rank = seats.iter().map(|seat| seat.node).collect_vec();
    let host = |node: usize| Some(pool[node].host.clone());
    let programs = line.programs.iter().map(|program| program.words.to_vec()).collect();
    let launched = Launched::by_rank(&nodes.machine, &node_of_rank, host, binding, programs);
    findings.extend(exports::left_behind(request, launched.hosts.len()));
    Ok(Launched { variables: exports::assignments(request), ..launched })
}
