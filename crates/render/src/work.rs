//! What the program's own sizes come to under a plan: batches, groups, shards and memory.

use itertools::Itertools;
use rankplan_model::job::Sharding;
use rankplan_model::prose::{count, span};
use rankplan_model::units::bytes;
use rankplan_planner::predict::batch::{Batch, Epoch};
use rankplan_planner::predict::memory::{Load, Needs};
use rankplan_planner::predict::parallel::Axis;
use rankplan_planner::predict::shards::Shards;
use serde::Serialize;

use super::document::Part;
use super::table;

/// Each part is there only if the job gave what it needs.
#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Work {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Epoch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Axis>,
    /// Both modes, to compare.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Shards>,
    #[serde(skip)]
    pub chosen_sharding: Option<Sharding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Memory {
    #[serde(flatten)]
    pub needs: Needs,
    pub loads: Vec<Load>,
}

impl Work {
    pub fn parts(&self, ranks: u32) -> Vec<Part<'static>> {
        let lines = [self.batch.map(batch), self.epoch.map(epoch)].into_iter().flatten().join("\n");
        let sections = [
            (!lines.is_empty()).then_some(lines),
            (!self.groups.is_empty()).then(|| groups(&self.groups, ranks)),
            (!self.shards.is_empty()).then(|| shards(&self.shards, self.chosen_sharding)),
            self.memory.as_ref().map(memory),
        ];
        match sections.into_iter().flatten().join("\n\n") {
            text if text.is_empty() => Vec::new(),
            text => vec![Part::Gap, Part::Text("The program's work", text)],
        }
    }
}

fn batch(batch: Batch) -> String {
    let each = count(span([batch.least_per_rank, batch.most_per_rank]), "sample");
    format!(
        "Batch: {} over {}, {each} each",
        batch.global,
        count(batch.data_parallel, "data-parallel rank")
    )
}

fn epoch(epoch: Epoch) -> String {
    let parts = [
        Some(format!(
            "{} per rank",
            count(span([epoch.least_samples, epoch.most_samples]), "sample")
        )),
        epoch.most_steps.map(|most| count(span([epoch.least_steps.unwrap_or(most), most]), "step")),
        epoch.last_batch.map(|last| format!("a last batch of {last}")),
        (epoch.duplicated > 0).then(|| format!("{} duplicated", epoch.duplicated)),
        (epoch.dropped > 0).then(|| format!("{} dropped", epoch.dropped)),
    ];
    format!("Epoch: {}", parts.into_iter().flatten().format(", "))
}

fn groups(axes: &[Axis], ranks: u32) -> String {
    let rows = axes.iter().map(|&Axis { name, size, stride }| {
        let members = match (size, stride) {
            (_, 1) => format!("0-{}", size - 1),
            (..=4, _) => (0..size).map(|member| member * stride).join(","),
            _ => format!("0,{stride},...,{}", (size - 1) * stride),
        };
        [name.to_owned(), size.to_string(), (u64::from(ranks) / size).to_string(), members]
    });
    table(["Parallel", "Size", "Groups", "Rank 0's group"], rows)
}

fn shards(modes: &[Shards], chosen: Option<Sharding>) -> String {
    let rows = modes.iter().map(|shards| {
        let mode = format!(
            "{}{}",
            shards.mode,
            if chosen == Some(shards.mode) { " (chosen)" } else { "" }
        );
        [
            mode,
            span(&shards.counts),
            shards.size.to_string(),
            shards.padding.to_string(),
            bytes(shards.bytes_between_nodes),
        ]
    });
    table(["Sharding", "Shards", "Parameters each", "Padding", "Sent per node and step"], rows)
}

fn memory(Memory { needs, loads }: &Memory) -> String {
    let per_rank = |stated: u64| bytes(stated.saturating_add(needs.model));
    let root = if needs.root == needs.per_rank {
        String::new()
    } else {
        format!(", {} at the root", per_rank(needs.root))
    };
    // NUMA nodes that are loaded alike share a row.
    let alike = loads.chunk_by(|a, b| {
        a.numa.is_some() && Load { numa: b.numa, ..a.clone() } == *b && b.numa.is_some()
    });
    let rows = alike.take(16).map(|loads| {
        let (load, numa) = (
            &loads[0],
            loads.iter().filter_map(|load| load.numa).collect::<rankplan_model::cpuset::RankSet>(),
        );
        let place =
            if numa.is_empty() { format!("node {}", load.node) } else { format!("  NUMA {numa}") };
        [
            place,
            load.ranks.to_string(),
            bytes(load.estimated),
            load.capacity.map_or("unknown".to_owned(), bytes),
        ]
    });
    format!(
        "Memory: {} per rank{root}\n{}",
        per_rank(needs.per_rank),
        table(["On", "Ranks", "Needed", "Present"], rows)
    )
}
