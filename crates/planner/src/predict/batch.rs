//! How a batch and an epoch divide among the data-parallel ranks, by each framework's rule.

use rankplan_model::job::{Trainer, WorkOptions};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Batch {
    pub global: u64,
    pub data_parallel: u64,
    /// Samples in each step, for the ranks with the fewest and with the most.
    pub least_per_rank: u64,
    pub most_per_rank: u64,
    /// Data-parallel ranks that get no sample.
    pub idle: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Epoch {
    /// Samples in each epoch, and steps, for the ranks with the fewest and with the most.
    pub least_samples: u64,
    pub most_samples: u64,
    pub least_steps: Option<u64>,
    pub most_steps: Option<u64>,
    /// Over all ranks.
    pub last_batch: Option<u64>,
    pub duplicated: u64,
    pub dropped: u64,
}

impl Batch {
    /// Nothing if the job gives no batch size of either kind.
    pub fn of(work: &WorkOptions, data_parallel: u64) -> Option<Self> {
        let implied = work.micro_batch.map(|micro| {
            (micro * work.accumulation_steps.unwrap_or(1)).saturating_mul(data_parallel)
        });
        let mut global = work.batch_size.or(implied)?;
        if let (Some(Trainer::Lbann), Some(samples)) = (work.trainer(), work.samples) {
            global = global.min(samples.0);
        }
        Some(Self {
            global,
            data_parallel,
            least_per_rank: global / data_parallel,
            most_per_rank: global.div_ceil(data_parallel),
            idle: data_parallel.saturating_sub(global),
        })
    }
}

impl Epoch {
    /// Nothing if the job does not say how many samples there are.
    pub fn of(work: &WorkOptions, ranks: u64) -> Option<Self> {
        let (samples, batch) = (work.samples?.0, Batch::of(work, ranks));
        Some(match work.trainer() {
            // DistributedSampler gives every rank equally many, by repeating or dropping some.
            Some(Trainer::PyTorch | Trainer::DeepSpeed) => {
                let each = if work.drop_last { samples / ranks } else { samples.div_ceil(ranks) };
                let dealt = each.saturating_mul(ranks);
                let (duplicated, dropped) =
                    (dealt.saturating_sub(samples), samples.saturating_sub(dealt));
                Self { duplicated, dropped, ..Self::sharded([each; 2], dealt, batch) }
            }
            // Each rank batches its own share of the data.
            Some(Trainer::Horovod) if work.drop_last => Self {
                dropped: samples % ranks,
                ..Self::sharded([samples / ranks; 2], samples - samples % ranks, batch)
            },
            Some(Trainer::Horovod) => {
                Self::sharded([samples / ranks, samples.div_ceil(ranks)], samples, batch)
            }
            // One stream of global batches, each divided among the ranks.
            trainer => {
                let whole_only = work.drop_last || trainer == Some(Trainer::Megatron);
                let dropped =
                    batch.filter(|_| whole_only).map_or(0, |batch| samples % batch.global);
                let kept = samples - dropped;
                let steps = batch.map(|batch| kept.div_ceil(batch.global));
                Self {
                    least_samples: kept / ranks,
                    most_samples: kept.div_ceil(ranks),
                    least_steps: steps,
                    most_steps: steps,
                    last_batch: batch.map(|batch| last_part(kept, batch.global)),
                    duplicated: 0,
                    dropped,
                }
            }
        })
    }

    fn sharded([least, most]: [u64; 2], total: u64, batch: Option<Batch>) -> Self {
        let step = batch.filter(|batch| batch.least_per_rank > 0);
        Self {
            least_samples: least,
            most_samples: most,
            least_steps: step.map(|batch| least.div_ceil(batch.least_per_rank)),
            most_steps: step.map(|batch| most.div_ceil(batch.least_per_rank)),
            last_batch: step
                .map(|batch| last_part(total, batch.least_per_rank * batch.data_parallel)),
            duplicated: 0,
            dropped: 0,
        }
    }
}

fn last_part(total: u64, size: u64) -> u64 {
    total.checked_sub(1).map_or(0, |last| last % size + 1)
}
