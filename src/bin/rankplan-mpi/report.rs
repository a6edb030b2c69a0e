//! Planned against observed.

use rankplan::internal::Workload;
use rankplan_model::level::Split;
use rankplan_planner::predict::{Communicator, Stack};
use rankplan_render::table;

use crate::groups::Outcome;
use crate::observe::{self, LEVELS, Observation};
use crate::trial::{Measure, verdict};

/// Past this many ranks, only those that differ from the plan get a row.
const ROWS: usize = 64;

pub struct Timed {
    pub name: String,
    pub measure: Measure,
}

/// Prints the report, and says whether everything was as planned.
pub fn print(
    workload: &Workload,
    ranks: &[Observation],
    groups: &[Outcome],
    calls: &[Timed],
) -> bool {
    let Workload { ref plan, launcher, preload, .. } = *workload;
    let stack = Stack { mpi: observe::library(), launcher, preload };
    let [l3, numa] = LEVELS.map(|level| stack.each_rank(plan, Split::At(level)));
    let rows =
        plan.seats().zip(ranks).zip(l3.zip(numa)).map(|((seat, seen), ((_, l3), (_, numa)))| {
            let observed = |level: usize| {
                seen.splits[level].clone().map_or(Communicator::Null, Communicator::Members)
            };
            let is_right =
                seat.binding.cpus == seen.cpus && l3 == observed(0) && numa == observed(1);
            let cells = [
                seat.rank.to_string(),
                seat.binding.cpus.to_string(),
                seen.cpus.to_string(),
                l3.to_string(),
                observed(0).to_string(),
                numa.to_string(),
                observed(1).to_string(),
                if is_right { "" } else { "DIFFERS" }.to_owned(),
            ];
            (is_right, cells)
        });
    let rows: Vec<_> = rows.collect();
    let differing = rows.iter().filter(|(is_right, _)| !is_right).count();
    let shown =
        rows.into_iter().enumerate().filter(|(rank, (is_right, _))| *rank < ROWS || !is_right);
    let header = [
        "Rank",
        "CPUs\nplanned",
        "\nobserved",
        "L3 split\npredicted",
        "\nobserved",
        "NUMA split\npredicted",
        "\nobserved",
        "",
    ];
    println!(
        "{} on {}\n{}",
        plan.summary(),
        stack.title(),
        table(header, shown.take(2 * ROWS).map(|(_, (_, cells))| cells))
    );

    let rows = groups.iter().map(|Outcome { level, groups, wrong_values }| {
        let [allreduce, broadcast, gather] = wrong_values.map(verdict);
        [level.to_string(), groups.to_string(), allreduce, broadcast, gather]
    });
    println!("{}", table(["Level", "Groups", "Allreduce", "Broadcast", "Gather"], rows));

    if !calls.is_empty() {
        let rows = calls.iter().map(|Timed { name, measure }| {
            [name.clone(), format!("{:.1?}", measure.median), verdict(measure.wrong)]
        });
        println!("{}", table(["Call", "Time", "Contents"], rows));
    }

    let in_groups = groups.iter().flat_map(|outcome| outcome.wrong_values);
    let wrong: u64 = in_groups.chain(calls.iter().map(|call| call.measure.wrong)).sum();
    match (differing, wrong) {
        (0, 0) => println!("All {} ranks are as planned, and every value is right.", ranks.len()),
        _ => eprintln!(
            "error: {differing} of {} ranks differ from the plan, and {wrong} values are wrong",
            ranks.len()
        ),
    }
    differing == 0 && wrong == 0
}
