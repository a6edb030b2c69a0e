//! A node as Slurm describes it, in `scontrol show node` or in a `NodeName=` line.

mod gres;
mod node;
mod record;

use itertools::Itertools;

pub use self::gres::GpuGres;
pub use self::node::{SlurmNode, SlurmNodeError};
pub use self::record::Record;
use super::excerpt::excerpt;
use super::model::Topology;
use crate::prose::listed;
use crate::units::Mebibytes;

/// Nothing if the text has no `NodeName=`.
pub fn read(text: &str) -> Option<Result<Topology, SlurmNodeError>> {
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let records = Record::all(&text, "NodeName");
    (!records.is_empty()).then(|| of_one_kind(records))
}

fn of_one_kind(records: Vec<Record>) -> Result<Topology, SlurmNodeError> {
    let (mut defaults, mut nodes) = (Record::default(), Vec::new());
    for record in records {
        let record = record.over(&defaults);
        if record.name().eq_ignore_ascii_case("DEFAULT") {
            defaults = record;
        } else if SlurmNode::is_in(&record) {
            let memory = record.parsed::<Mebibytes>("RealMemory");
            let node = SlurmNode::of(&record)?;
            node.check_cpus(&record)?;
            nodes.push((record.name(), node, memory));
        }
    }
    let kinds = nodes.iter().unique_by(|(_, node, _)| node).collect_vec();
    let mut topology = match kinds.as_slice() {
        [] => return Err(SlurmNodeError::NoShape),
        [(_, node, _)] => node.topology()?,
        _ => {
            let names = kinds.iter().map(|(name, ..)| excerpt(name));
            return Err(SlurmNodeError::SeveralKinds(listed(names, 6)));
        }
    };
    let memory = nodes.iter().filter_map(|&(.., memory)| memory).min().map_or(0, |it| it.0);
    let share = memory.saturating_mul(1 << 20) / topology.numa.len() as u64;
    topology.numa.iter_mut().for_each(|node| node.memory = share);
    Ok(topology)
}
