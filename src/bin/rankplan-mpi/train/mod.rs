//! `rankplan-mpi train`: data-parallel training with the fused step.

mod model;
mod progress;

use std::num::NonZero;

use clap::{Parser, ValueEnum};
use half::{bf16, f16};
use rankplan::internal::{Workload, choice};
use rankplan_model::job::{Precision, Sharding};
use rankplan_planner::predict::batch::Batch;
use rankplan_runtime::{Gradient, Optimizer, Rule, ShardedOptimizer};

use self::model::Sample;
use self::progress::Progress;
use crate::error::Result;
use crate::team::Team;
use crate::trial::runtime_sharding;

/// Two runs that round differently drift apart in the end, whoever computes them.
const COMPARED_STEPS: u64 = 100;
const USUAL_BATCH: u64 = 32;
const TEST_SAMPLES: u64 = 300;

#[derive(Parser)]
pub struct Args {
    /// Samples in one step, over all ranks [default: the job's, or 32]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZero<u64>>,

    /// Over which ranks the optimizer's state is divided [default: the job's, or global]
    #[arg(long, ignore_case = true, value_parser = choice::<Sharding>())]
    sharding: Option<Sharding>,

    /// The type in which gradients are sent [default: the job's, or fp32]
    #[arg(long, ignore_case = true, value_parser = choice::<Precision>())]
    precision: Option<Precision>,

    /// Threads with which each rank updates its shard [default: its cores in the plan, or 1]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u8>>,

    #[arg(long, default_value = "adam")]
    optimizer: Method,

    #[arg(long, value_name = "N", default_value = "300")]
    steps: NonZero<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Adam,
    Sgd,
}

impl Default for Args {
    fn default() -> Self {
        Self::parse_from(["train"])
    }
}

struct Training {
    rule: Rule,
    steps: u64,
    batch: u64,
    sharding: Sharding,
    threads: NonZero<usize>,
    /// How far rounding may take a parameter from the reference.
    tolerance: f32,
}

pub fn run(team: &mut Team, args: &Args, workload: Option<&Workload>) -> Result<bool> {
    let work = workload.map(|workload| workload.work.clone()).unwrap_or_default();
    let planned_batch = Batch::of(&work, team.size() as u64).map(|batch| batch.global);
    let planned_threads = workload.map(|workload| workload.threads_of(team.rank()));
    let precision = args.precision.or(work.precision).unwrap_or_default();
    let training = Training {
        rule: match args.optimizer {
            Method::Adam => Rule::adam(0.01),
            Method::Sgd => Rule::Sgd { learning_rate: 0.02, momentum: 0.9 },
        },
        steps: args.steps.get().into(),
        batch: args.batch_size.map(u64::from).or(planned_batch).unwrap_or(USUAL_BATCH),
        sharding: args.sharding.or(work.sharding).unwrap_or(Sharding::Global),
        threads: args.threads.map(Into::into).or(planned_threads).unwrap_or(NonZero::<usize>::MIN),
        tolerance: if precision == Precision::Fp32 { 1e-4 } else { 0.05 },
    };
    match precision {
        Precision::Fp32 => training.run(team, f32::from),
        Precision::Fp16 => training.run(team, f16::from_f32),
        Precision::Bf16 => training.run(team, bf16::from_f32),
    }
}

/// The mean loss and the share of right answers, on samples that are not trained on.
fn score(parameters: &[f32]) -> String {
    let each = (0..TEST_SAMPLES).map(|index| model::judge(parameters, &Sample::new(index)));
    let (loss, right) =
        each.fold((0.0, 0), |(all, right), it| (all + it.0, right + u64::from(it.1)));
    format!("loss {:.4}, {}% right", loss / TEST_SAMPLES as f32, 100 * right / TEST_SAMPLES)
}

impl Training {
    /// The summed gradient of one rank's share of a step's batch, and the size of that share.
    fn gradient(
        &self,
        parameters: &[f32],
        step: u64,
        rank: usize,
        ranks: usize,
    ) -> (Vec<f32>, u64) {
        let (mut gradient, mut samples) = (vec![0.0; parameters.len()], 0);
        let first = step.wrapping_mul(self.batch).wrapping_add(TEST_SAMPLES);
        for index in (rank as u64..self.batch).step_by(ranks) {
            model::add_gradient(parameters, &Sample::new(first.wrapping_add(index)), &mut gradient);
            samples += 1;
        }
        (gradient, samples)
    }

    /// The parameters after so many steps in one process.
    fn reference(&self, steps: u64) -> Result<Vec<f32>> {
        let mut parameters = model::initial_parameters();
        let mut optimizer = Optimizer::new(self.rule, parameters.len(), NonZero::<usize>::MIN)?;
        for step in 0..steps {
            let (gradient, samples) = self.gradient(&parameters, step, 0, 1);
            optimizer.step(&mut parameters, &gradient, samples)?;
        }
        Ok(parameters)
    }

    fn run<G: Gradient>(&self, team: &mut Team, narrow: fn(f32) -> G) -> Result<bool> {
        let Self { rule, steps, batch, sharding, threads, tolerance } = *self;
        let mut parameters = model::initial_parameters();
        let (len, mode) = (parameters.len(), runtime_sharding(sharding));
        let mut optimizer = ShardedOptimizer::new(&mut team.runtime, rule, len, mode, threads)?;
        if team.is_first() {
            let title = team.title();
            println!("Training {len} parameters, batch {batch}, {sharding} sharding, {title}");
            println!("Before: {}", score(&parameters));
        }

        let (progress, compared) = (Progress::new(steps), steps.min(COMPARED_STEPS));
        let mut early = Vec::new();
        for step in 0..steps {
            let (gradient, samples) = self.gradient(&parameters, step, team.rank(), team.size());
            let gradient: Vec<G> = gradient.into_iter().map(narrow).collect();
            optimizer.step(&mut team.runtime, &mut parameters, &gradient, samples)?;
            if step + 1 == compared {
                early.clone_from(&parameters);
            }
            if team.is_first() {
                progress.show(step + 1, || score(&parameters));
            }
        }

        let mut first = parameters.clone();
        team.runtime.broadcast(&mut first, 0)?;
        let differing = team.sum(&[u64::from(first != parameters)])[0];
        if !team.is_first() {
            return Ok(true);
        }
        let gaps = self.reference(compared)?.into_iter().zip(early).map(|(a, b)| (a - b).abs());
        let gap = gaps.max_by(f32::total_cmp).unwrap_or(0.0);
        println!("After {steps} steps: {}", score(&parameters));
        println!("Largest difference from one process after {compared} steps: {gap:.1e}");
        let is_right = differing == 0 && gap <= tolerance;
        if is_right {
            println!(
                "All ranks have the same parameters, and follow the reference within rounding."
            );
        } else {
            eprintln!(
                "error: {differing} ranks have other parameters than the first, and rounding explains a difference of {tolerance:.0e} at most"
            );
        }
        Ok(is_right)
    }
}
