//! Predicted communicators.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::level::{Level, Split};
use rankplan_model::plan::Plan;
use rankplan_model::prose::count;
use rankplan_planner::predict::{Communicator, NodeSplit, Stack};
use serde::Serialize;

use super::document::Part;
use super::text::{grouped, lines, wrapped};
use super::{KINDS_SHOWN, Table, table};

/// One split on one library, in a few words, for the first node.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Summary {
    level: Split,
    mpi: String,
    /// Of each rank's communicator; 0 where there is none.
    sizes: Vec<usize>,
    overlaps: bool,
    #[serde(skip)]
    text: String,
}

/// The levels that a node has, and the one `asked` for, on each of `stacks`.
pub fn summaries(plan: &Plan, asked: Option<Split>, stacks: &[(String, Stack)]) -> Vec<Summary> {
    let kinds = plan.kinds();
    let present =
        Level::EDGES.into_iter().filter(|&level| !kinds[0].topology().domains(level).is_empty());
    let levels = present.map(Split::At).chain(asked).dedup().unique_by(Split::to_string);
    let summarise = |(level, (mpi, stack)): (Split, &(String, Stack))| {
        let split = stack.split(&kinds[0], plan.node_count(), level);
        let (sizes, overlaps) =
            (split.0.iter().map(Communicator::size).collect(), split.overlaps());
        Summary { level, mpi: mpi.clone(), sizes, overlaps, text: describe(&split) }
    };
    levels.cartesian_product(stacks).map(summarise).collect()
}

fn describe(split: &NodeSplit) -> String {
    if split.0.contains(&Communicator::Null) {
        return "MPI_COMM_NULL".to_owned();
    }
    if split.0.contains(&Communicator::Hang) {
        return "never returns".to_owned();
    }
    if split.overlaps() {
        return lines(
            ["overlap:".to_owned()].into_iter().chain(split.0.iter().map(Communicator::size_label)),
            48,
        );
    }
    let is_first_member = |(rank, own): &(u32, &Communicator)| matches!(own, Communicator::Members(members) if members.first() == Some(*rank));
    let sizes =
        (0..).zip(&split.0).filter(is_first_member).map(|(_, own)| own.size()).collect_vec();
    match sizes.iter().all_equal_value() {
        Ok(size) => format!("{} of {}", sizes.len(), count(size, "rank")),
        Err(_) => lines(
            [format!("{} of", sizes.len())]
                .into_iter()
                .chain(sizes.chunks(12).map(|sizes| sizes.iter().join("/"))),
            48,
        ),
    }
}

pub fn parts(summaries: &[Summary]) -> Vec<Part<'static>> {
    let rows = summaries.chunk_by(|a, b| (a.level, &a.text) == (b.level, &b.text)).map(|alike| {
        [
            alike[0].level.to_string(),
            alike.iter().map(|summary| &summary.mpi).join(", "),
            alike[0].text.clone(),
        ]
    });
    match summaries {
        [] => Vec::new(),
        _ => vec![
            Part::Gap,
            Part::Table("Splits", Table::new(["Split", "On", "Communicators of node 0"], rows)),
        ],
    }
}

/// The communicator of each rank on the first node of each kind.
pub fn write_table(plan: &Plan, level: Split, stack: Stack, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "The {} split on {}", level.noun(), stack.title())?;
    for kind in plan.kinds().iter().take(KINDS_SHOWN) {
        let (world, split) =
            (plan.ranks_on(kind.first_node()), stack.split(kind, plan.node_count(), level));
        let alike = grouped(split.0.iter().zip(&world), |&(own, _)| own);
        let rows = alike.into_iter().map(|(own, ranks)| {
            let ranks: RankSet = ranks.into_iter().map(|(_, &rank)| rank).collect();
            [wrapped(&ranks, 30), own.size().to_string(), wrapped(&own.in_world(&world), 30)]
        });
        let others = if kind.nodes.len() > 1 {
            format!(", like all of {}", kind.label())
        } else {
            String::new()
        };
        writeln!(
            out,
            "\nnode {}{others}\n{}",
            kind.first_node(),
            table(["Ranks", "Size", "Members"], rows)
        )?;
    }
    Ok(())
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Row {
    rank: u32,
    size: usize,
    members: String,
}

/// Every rank's communicator, one at a time.
pub fn rows(plan: &Plan, level: Split, stack: Stack) -> impl Iterator<Item = Row> {
    stack.each_rank(plan, level).map(|(rank, own)| Row {
        rank,
        size: own.size(),
        members: own.to_string(),
    })
}
