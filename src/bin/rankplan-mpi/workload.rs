//! What `rankplan run` does with no program: the job's own calls, at their real sizes.

use std::num::NonZero;

use rankplan::internal::Workload;
use rankplan_model::job::{Collective, Element, Precision, Sharding, WorkOptions};
use rankplan_planner::predict::batch::Batch;

use crate::error::Result;
use crate::report::Timed;
use crate::team::Team;
use crate::trial::{self, Call, Carrier, Exchange, Serialized, Step, StepShape, Trial};
use crate::{groups, observe, report, train};

pub fn run(team: &mut Team, workload: &Workload) -> Result<bool> {
    let (work, observation) = (&workload.work, observe::this_rank(&team.mpi));
    let groups = groups::exercise(team, &workload.plan)?;
    let calls = work.collective.iter().map(|&collective| time_collective(team, collective));
    let mut calls = calls.collect::<Result<Vec<_>>>()?;
    calls.extend(time_step(team, work, workload.threads_of(team.rank()))?);
    let is_right = (team.runtime.gather_values(observation, 0)?)
        .is_none_or(|ranks| report::print(workload, &ranks, &groups, &calls));

    let has_batch = Batch::of(work, team.size() as u64).is_some();
    let trains = work.parameters.is_none() && (has_batch || work.sharding.is_some());
    Ok((!trains || train::run(team, &train::Args::default(), Some(workload))?) && is_right)
}

fn time_collective(team: &mut Team, collective: Collective) -> Result<Timed> {
    let Collective { op, element, serialized, mixed_types, .. } = collective;
    let bytes = collective.call_bytes() as usize;
    let mut trial: Box<dyn Trial> = match Serialized::new(team, op, bytes).filter(|_| serialized) {
        Some(values) => Box::new(values),
        None => {
            let call = Call { has_gaps: mixed_types, ..Call::new(op, element, bytes) };
            Box::new(Exchange::new(team, call, Carrier::Runtime)?)
        }
    };
    time(team, collective.to_string(), &mut *trial, bytes)
}

/// The optimizer's step for one rank's part of the model.
fn time_step(
    team: &mut Team,
    work: &WorkOptions,
    threads: NonZero<usize>,
) -> Result<Option<Timed>> {
    let Some(model) = work.parameters else { return Ok(None) };
    let parameters = model.0.div_ceil(work.tp.unwrap_or(1) * work.pp.unwrap_or(1)) as usize;
    let gradient = match work.precision.unwrap_or_default() {
        Precision::Fp32 => Element::F32,
        Precision::Fp16 => Element::F16,
        Precision::Bf16 => Element::Bf16,
    };
    let sharding = work.sharding.unwrap_or(Sharding::Global);
    let shape = StepShape { parameters, gradient, sharding, threads, is_shared: false };
    let name = format!("Adam step, {parameters} parameters, {gradient}, {sharding} sharding");
    let mut step = Step::new(team, shape, Carrier::Runtime)?;
    time(team, name, &mut step, parameters * size_of::<f32>()).map(Some)
}

fn time(team: &mut Team, name: String, trial: &mut dyn Trial, bytes: usize) -> Result<Timed> {
    // Gigabytes are sent only once.
    let samples = ((256 << 20) / bytes.saturating_mul(team.size()).max(1)).clamp(1, 9);
    let [measure] = trial::measure(team, [trial], samples)?;
    Ok(Timed { name, measure })
}
