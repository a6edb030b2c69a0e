//! Files that a launcher reads.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::plan::Plan;
use rankplan_model::quoting::wrap;

use super::error::LineError;
use super::target::{Hosts, Target};

/// A line is as long as a dozen turns in a list.
const MOST_DEALS_AS_LINES: usize = 16;

pub trait Attachment {
    /// A script keeps the file's path in the variable of this name.
    fn name(&self) -> &'static str;

    fn needs_host_names(&self) -> bool;

    fn write(&self, target: &Target, out: &mut dyn Write) -> io::Result<()>;

    /// Lines of bash that fill the file, where a script cannot or should not hold its text.
    /// `list_hosts` prints the hosts of the job.
    fn loops(&self, target: &Target, list_hosts: &str) -> Option<Vec<String>>;

    /// The same for as many nodes as the variable `count` says, each like the target's first.
    fn loop_over(&self, _count: &str, _: &Target) -> Option<Vec<String>> {
        None
    }
}

pub enum HostFile {
    /// For each stretch of ranks, a line with its host, this character and its length.
    Counts(char),
    /// A line for each node.
    ByNode,
    /// A line for each rank.
    ByRank,
}

impl Attachment for HostFile {
    fn name(&self) -> &'static str {
        "hostfile"
    }

    fn needs_host_names(&self) -> bool {
        true
    }

    fn write(&self, target: &Target, out: &mut dyn Write) -> io::Result<()> {
        let hosts = target.hosts.names().ok_or_else(|| io::Error::other(LineError::NoHosts))?;
        let plan = target.plan;
        match self {
            Self::ByNode => writeln!(out, "{}", hosts.iter().format("\n")),
            Self::ByRank => {
                plan.seats().try_for_each(|seat| writeln!(out, "{}", hosts[seat.node as usize]))
            }
            Self::Counts(separator) => stretches(plan).try_for_each(|(node, ranks)| {
                writeln!(out, "{}{separator}{ranks}", hosts[node as usize])
            }),
        }
    }

    fn loops(&self, target: &Target, list_hosts: &str) -> Option<Vec<String>> {
        let (Self::Counts(separator), Hosts::Pending) = (self, target.hosts) else { return None };
        let mut lines = vec![format!("mapfile -t hosts < <({list_hosts})")];
        if target.plan.deals().nth(MOST_DEALS_AS_LINES).is_some() {
            let turns = stretches(target.plan).map(|(node, ranks)| format!("{node}:{ranks}"));
            lines.extend([
                "# Each word is a node, and how many of the next ranks it has.".to_owned(),
                format!("for turn in {}; do", wrap(turns, " \\\n        ")),
                format!(r#"    echo "${{hosts[${{turn%:*}}]}}{separator}${{turn#*:}}""#),
                r#"done > "$hostfile""#.to_owned(),
            ]);
            return Some(lines);
        }
        lines.extend(excuse_appends(target));
        lines.extend(target.plan.deals().map(|deal| {
            let (first, nodes, ranks) = (deal.first_node, deal.nodes, deal.ranks_each);
            format!(
                r#"printf '%s{separator}{ranks}\n' "${{hosts[@]:{first}:{nodes}}}" >> "$hostfile""#
            )
        }));
        Some(lines)
    }
}

/// Each node that the ranks go to in turn, and how many stay there.
fn stretches(plan: &Plan) -> impl Iterator<Item = (u32, u32)> {
    let turns = plan.order.turns().map(|turn| (turn.node, turn.ranks));
    turns.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) })
}

/// For loops that append once for each deal. shellcheck would rather see three as one group.
pub fn excuse_appends(target: &Target) -> Option<String> {
    target.plan.deals().nth(2).map(|_| "# shellcheck disable=SC2129".to_owned())
}
