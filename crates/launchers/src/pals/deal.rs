//! How many ranks PALS starts, and on which hosts.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::Place;

use crate::call::{Call, Nodes};
use crate::mpiexec::hosts::{self, HostEntry, total_slots};
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::{Outcome, RoundRobin, positive, refused};

pub struct Deal {
    pub entries: Vec<HostEntry>,
    /// For each program.
    pub ranks: Vec<u32>,
    pub guess: Option<Finding>,
}

impl Deal {
    pub fn read(
        call: &Call,
        line: &Line,
        nodes: &Nodes,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Self> {
        let list = line.setting(Role::Hosts, call, "PALS_HOSTLIST");
        let mut entries = match (list, line.setting(Role::HostFile, call, "PALS_HOSTFILE")) {
            (Some(list), _) => hosts::from_list(list)?,
            (None, Some(path)) => hosts::from_file(call, path)?,
            (None, None) => hosts::granted(nodes),
        };
        let per_node = line.setting(Role::RanksPerNode, call, "PALS_PPN").filter(|&it| it != "0");
        let per_node = per_node.map(|count| positive("ranks per node", count)).transpose()?;
        if let Some(slots) = per_node {
            let distinct = entries.into_iter().unique_by(|entry| entry.host.clone());
            entries = distinct.map(|entry| HostEntry { slots, ..entry }).collect();
        }
        let (ranks, guess) =
            rank_counts(call, line, total_slots(&entries).max(per_node.unwrap_or(1)))?;
        let total = RoundRobin::total(&ranks)?;
        let mut deal = Self { entries, ranks, guess };
        match per_node {
            // PALS runs inside an allocation, so one that was not described is taken to suffice.
            _ if deal.entries.is_empty() => {
                let slots = per_node.unwrap_or(total);
                deal.entries = vec![HostEntry::unnamed(slots); total.div_ceil(slots) as usize];
            }
            Some(slots) if total > total_slots(&deal.entries) => {
                let nodes = count(deal.entries.len(), "node");
                let blamed = Place::from(line.last(Role::Ranks));
                return Err(refused(
                    format!("{total} ranks at {slots} to a node do not fit on {nodes}"),
                    blamed.or(call.environment.get("PALS_NRANKS").into()),
                ));
            }
            Some(_) => {}
            None => deal.own_up_to_order(total, findings),
        }
        Ok(deal)
    }

    /// Without `--ppn`, the hosts' counts are sure only if the ranks go round the list evenly.
    fn own_up_to_order(&mut self, total: u32, findings: &mut Vec<Finding>) {
        if total == 1 || self.entries.iter().map(|entry| &entry.host).all_equal() {
            return;
        }
        let doubt = "without --ppn, ranks are taken to go round the lines of the host file";
        match total.is_multiple_of(total_slots(&self.entries)) {
            true => findings.push(Code::Assumed.note(doubt)),
            false => _ = self.guess.get_or_insert(Code::NotModelled.note(doubt)),
        }
    }
}

/// HPE's open client starts one rank without `-n`, and NCAR's examples count on one for each slot.
fn rank_counts(call: &Call, line: &Line, slots: u32) -> Outcome<(Vec<u32>, Option<Finding>)> {
    let mut counts = line.by_program(Role::Ranks);
    counts[0] = counts[0].or(call.environment.get("PALS_NRANKS"));
    if counts == [None] && slots > 1 {
        let doubt =
            "without -n, PALS is taken to start a rank for each slot; some releases start one";
        return Ok((vec![slots], Some(Code::NotModelled.note(doubt).advice("give -n"))));
    }
    let ranks = counts.into_iter().map(|count| count.map_or(Ok(1), |it| positive("ranks", it)));
    Ok((ranks.try_collect()?, None))
}
