//! `flux run` and `flux submit`. This follows Flux's manual and source; it was not run.

mod affinity;
pub(crate) mod allocator;
mod directive_edits;
pub(crate) mod header;
mod forms;
pub(crate) mod launcher;
pub(crate) mod scheduler;
mod shape;
pub(crate) mod writer;
#[cfg(test)]
mod tests;

use self::affinity::CpuAffinity;
use self::shape::Shape;
use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{LocalRanks, RoundRobin, conclude, not_modelled};

const OPTIONS: &[Row] = &[
    ("N nodes", Value, Role::Nodes),
    ("n ntasks", Value, Role::Ranks),
    ("tasks-per-node", Value, Role::RanksPerNode),
    ("x exclusive", Nothing, Role::Exclusive),
    ("requires", Value, Role::Hosts),
    ("o setopt", Value, Role::ShellOption),
    ("h help dry-run", Nothing, Role::Informs),
    ("taskmap", Value, Role::Mapping),
    ("c cores-per-task", Value, Role::Depth),
    ("g gpus-per-task", Value, Role::Gpus),
    ("gpus-per-node", Value, Role::GpusPerNode),
    ("env", Value, Role::Export),
    ("cores tasks-per-core cc bcc", Value, Role::NotModelled),
    ("t time-limit q queue B bank job-name urgency S setattr cwd flags", Value, Role::Irrelevant),
    ("env-remove env-file rlimit input output error dependency", Value, Role::Irrelevant),
    ("begin-time signal add-file wait-event", Value, Role::Irrelevant),
    ("l label-io u unbuffered v verbose quiet debug wait watch", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

pub fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|findings| {
        let verb = call.words.get(1);
        if !verb.is_some_and(|verb| verb == "run" || verb == "submit") {
            return Err(not_modelled("only `flux run` and `flux submit` are modelled", verb));
        }
        let line = Line::read(call.words, 2, OPTIONS, Style::Gnu);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let shape = Shape::read(&line, nodes)?;
        let entries = shape.entries(&line, nodes)?;
        let affinity = CpuAffinity::read(&line, &shape, findings);
        let gpus = affinity::gpus(&line, &shape, &nodes.machine.topology, findings)?;
        let (programs, ranks) = (line.programs.clone(), vec![shape.ranks]);
        let launched =
            RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus }
                .start(nodes, |group| {
                    affinity.as_ref().map_err(Clone::clone)?.bind(group, findings)
                })?;
        Ok(Launched { variables: vec![line.exports()], ..launched }.guessing(shape.guess))
    })
}
