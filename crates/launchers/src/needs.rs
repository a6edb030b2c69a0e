//! What a launch line needs of its job, as far as the line says.

use rankplan_model::units::Mebibytes;

use crate::editing::{LineEditor, LineOption, Purpose};
use crate::header_editor::count_in;
use crate::numbers::leading_number;

#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
    pub nodes: Option<u32>,
    pub cpus_per_rank: Option<u32>,
    pub gpus: Option<Gpus>,
    pub memory_per_node: Option<Mebibytes>,
}

#[derive(Clone, Copy, Debug)]
pub enum Gpus {
    InAll(u32),
    PerNode(u32),
    PerRank(u32),
}

impl Needs {
    pub(crate) fn of_line(line: &LineEditor) -> Self {
        let with = |purpose| line.options().iter().filter(move |it| it.purpose == purpose);
        let count = |option: &LineOption| count_in(option.value.as_ref()?);
        let last = |purpose| with(purpose).filter_map(count).next_back();
        // Open MPI has two counts in its mapping, as in `ppr:4:node:pe=2`.
        let mapping = line.value("map-by").map(|it| it.known_start().to_lowercase());
        let after = |key| Some(leading_number(mapping.as_ref()?.split_once(key)?.1));
        let per_node = after("ppr:").filter(|(_, object)| object.starts_with(":node"));
        let gpus = with(Purpose::Gpus).next_back().and_then(|option| {
            let way = if option.name == "g" { Gpus::PerRank } else { Gpus::PerNode };
            count(option).map(way)
        });
        Self {
            ranks: with(Purpose::Ranks).filter_map(count).reduce(u32::saturating_add),
            ranks_per_node: last(Purpose::RanksPerNode).or(per_node.map(|(ranks, _)| ranks)),
            nodes: last(Purpose::Nodes),
            cpus_per_rank: last(Purpose::Size).or(after("pe=").map(|(cpus, _)| cpus)),
            gpus,
            memory_per_node: None,
        }
    }
}
