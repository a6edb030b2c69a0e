//! MPICH's `mpiexec`, which is called Hydra.

mod binding;
mod hosts;
pub(crate) mod launcher;
mod objects;
mod options;
#[cfg(test)]
mod tests;
mod user_list;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Mpi, Version};

use self::binding::Policy;
use super::shared::options::{Line, Role};
use super::shared::{Job, Numbering, Outcome, atoi, conclude};
use super::{Launched, Nodes};
use crate::plain::Call;

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    conclude(|findings| {
        let words = options::with_config_file(call, mpi.version)?;
        let call = &Call { words: &words, ..*call };
        let line = options::read(call, mpi.version)?;
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        start(call, &line, nodes, mpi.version, findings)
    })
}

fn start(
    call: &Call,
    line: &Line,
    nodes: &Nodes,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Outcome<Launched> {
    let entries = hosts::entries(call, line, nodes, version)?;
    // A program without a count gets a rank for every slot.
    let slots = entries.iter().fold(0, |sum: u32, entry| sum.saturating_add(entry.slots));
    let ranks = line.by_program(Role::Ranks).into_iter();
    let ranks = ranks.map(|count| count.map(atoi).filter(|&n| n > 0).unwrap_or(slots)).collect();

    let policy = Policy::new(call, line, version);
    findings.extend(policy.unused_mapping(&entries));
    findings.extend(policy.doubtful_variables(&entries, nodes));
    if let Some(option) = line.last(Role::Gpus) {
        findings.push(
            Code::NotModelled.note(format!("the GPUs of `-{}` are not modelled", option.name)),
        );
    }

    let programs = line.programs.clone();
    Job { entries, numbering: Numbering::ByEntry, programs, ranks, gpus: Vec::new() }
        .start(nodes, |station| policy.bind(station, findings))
        .map(|launched| launched.passing(line.variables()))
}
