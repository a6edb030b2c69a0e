//! `rankplan-mpi selftest`: every collective against MPI's own, and both against arithmetic.

use std::num::NonZero;

use itertools::{Itertools, iproduct};
use rankplan_model::job::{Element, Op, Sharding};
use rankplan_render::table;
use rankplan_runtime as runtime;
use strum::IntoEnumIterator;

use crate::error::Result;
use crate::observe;
use crate::team::Team;
use crate::trial::{Call, Carrier, Exchange, Serialized, Step, StepShape, Trial, verdict};

/// In values: nothing, less than a cache line, less than a chunk, and several chunks.
const LENGTHS: [usize; 5] = [0, 1, 77, 5003, 300_007];
/// So that the test fits in memory on a large job, longer buffers get shorter parts.
const LONGEST: usize = 64 << 20;
const REDUCTIONS: [runtime::Op; 4] =
    [runtime::Op::Sum, runtime::Op::Product, runtime::Op::Min, runtime::Op::Max];

struct Case {
    group: String,
    name: String,
    /// On this rank: our wrong values, MPI's, and 1 if the two outputs differ.
    faults: [u64; 3],
}

pub fn run(team: &mut Team) -> Result<bool> {
    let mut cases = Vec::new();
    for call in calls(team.size()) {
        let mut ours = Exchange::new(team, call, Carrier::Runtime)?;
        let mut native = Exchange::new(team, call, Carrier::Mpi)?;
        let faults =
            [ours.once(team)?, native.once(team)?, (ours.output() != native.output()).into()];
        cases.push(Case { group: call.op.to_string(), name: format!("{call:?}"), faults });
    }
    for shape in steps() {
        let mut faults = [0; 3];
        for (wrong, carrier) in faults.iter_mut().zip([Carrier::Runtime, Carrier::Mpi]) {
            let mut step = Step::new(team, shape, carrier)?;
            *wrong = step.once(team)? + step.once(team)?;
        }
        cases.push(Case { group: "fused step".into(), name: format!("{shape:?}"), faults });
    }
    let mut add = |group: &str, name, wrong| {
        cases.push(Case { group: group.into(), name, faults: [wrong, 0, 0] });
    };
    for (op, bytes) in iproduct!(Op::iter(), [0, 200_001.min(LONGEST / team.size())]) {
        if let Some(mut values) = Serialized::new(team, op, bytes) {
            add("serde values", format!("{op} of {bytes} bytes"), values.once(team)?);
        }
    }
    add("barrier", "holds all ranks".into(), barrier(team)?);
    add("disagreement", "sizes that differ are refused".into(), disagreement(team));

    let faults = team.sum(&cases.iter().flat_map(|case| case.faults).collect_vec());
    for (case, &faults) in cases.iter_mut().zip(faults.as_chunks().0) {
        case.faults = faults;
    }
    Ok(!team.is_first() || report(team, &cases))
}

/// Every shape of every collective. The types, operations and roots take turns, so that each pair
/// of a type and an operation meets each reduction.
fn calls(ranks: usize) -> Vec<Call> {
    let calls_of = |op: Op| {
        let has_parts = op.joins_parts() || matches!(op, Op::ReduceScatter | Op::Bcast);
        let flags = [false, true];
        let shapes = iproduct!(flags, flags, flags, LENGTHS)
            .filter(move |&(is_uneven, ..)| has_parts || !is_uneven);
        let kinds = iproduct!(REDUCTIONS, Element::iter()).collect_vec();
        let shapes = shapes.filter(move |&(_, is_in_place, ..)| op != Op::Bcast || !is_in_place);
        let count = shapes.clone().count().max(if op.reduces() { kinds.len() } else { 0 });
        let turns = shapes.cycle().zip(kinds.into_iter().cycle()).take(count).enumerate();
        turns.map(move |(turn, (shape, (reduction, element)))| {
            let (is_uneven, is_in_place, is_shared, len) = shape;
            let bytes = len * if op.reduces() { element.bytes() as usize } else { 3 };
            let most = if op.joins_parts() { LONGEST / ranks } else { LONGEST };
            let (root, has_gaps) = (turn % ranks, is_uneven && op == Op::Bcast);
            let plain = Call::new(op, element, bytes.min(most));
            Call { reduction, root, is_uneven, is_in_place, is_shared, has_gaps, ..plain }
        })
    };
    Op::iter().flat_map(calls_of).collect()
}

fn steps() -> impl Iterator<Item = StepShape> {
    let types = [Element::F32, Element::F16, Element::Bf16];
    let shapes = iproduct!([Sharding::Global, Sharding::Local], types, [1, LENGTHS[4]]);
    shapes.enumerate().map(|(turn, (sharding, gradient, parameters))| {
        let threads = NonZero::<usize>::MIN.saturating_add(turn / 2 % 2);
        StepShape { parameters, gradient, sharding, threads, is_shared: turn % 3 == 0 }
    })
}

/// The last rank arrives late. A rank's wait is counted from before an allreduce, which no rank
/// leaves before all have entered it, so no two clocks are compared.
fn barrier(team: &mut Team) -> Result<u64> {
    let (delay, start) = (std::time::Duration::from_millis(50), std::time::Instant::now());
    team.sum(&[0]);
    if team.rank() + 1 == team.size() {
        std::thread::sleep(delay);
    }
    team.runtime.barrier()?;
    Ok((start.elapsed() < delay * 9 / 10).into())
}

fn disagreement(team: &mut Team) -> u64 {
    let mut data = vec![0_u8; if team.is_first() { 100_000 } else { 4 }];
    let expected = if team.size() == 1 { Ok(()) } else { Err(runtime::Error::SizesDiffer) };
    (team.runtime.broadcast(&mut data, 0) != expected).into()
}

fn report(team: &Team, cases: &[Case]) -> bool {
    let rows = cases.chunk_by(|a, b| a.group == b.group).map(|group| {
        let wrong = group.iter().filter(|case| case.faults != [0; 3]).count();
        [group[0].group.clone(), group.len().to_string(), verdict(wrong as u64)]
    });
    let mpi = observe::library();
    println!("{}, against {mpi}\n{}", team.title(), table(["Call", "Cases", "Result"], rows));
    let failed = cases.iter().filter(|case| case.faults != [0; 3]).collect_vec();
    for Case { name, faults: [ours, native, _], .. } in &failed {
        eprintln!("error: {ours} of our values and {native} of MPI's are wrong in {name}");
    }
    if failed.is_empty() {
        println!("All {} cases passed.", cases.len());
    }
    failed.is_empty()
}
