//! How ranks divide into tensor, context, data and pipeline groups.

use rankplan_model::job::WorkOptions;
use rankplan_model::plan::Plan;
use serde::Serialize;

/// The sizes of the groups. Ranks are numbered with the tensor group varying fastest, then
/// context, data and pipeline, which is Megatron-LM's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Parallel {
    pub tensor: u64,
    pub context: u64,
    pub data: u64,
    pub pipeline: u64,
    /// LBANN's independent trainers, each of which has the whole batch.
    pub trainers: u64,
}

/// One kind of group: `size` ranks that are `stride` apart.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Axis {
    pub name: &'static str,
    pub size: u64,
    pub stride: u64,
}

impl Parallel {
    /// Nothing if the sizes do not divide the ranks.
    pub fn of(work: &WorkOptions, ranks: u64) -> Option<Self> {
        let [tensor, context, pipeline] = [work.tp, work.cp, work.pp].map(|size| size.unwrap_or(1));
        let per_trainer = work.ranks_per_trainer.unwrap_or(ranks);
        let model = tensor.checked_mul(context)?.checked_mul(pipeline)?;
        let divides = ranks.is_multiple_of(per_trainer) && per_trainer.is_multiple_of(model);
        divides.then(|| Self {
            tensor,
            context,
            data: per_trainer / model,
            pipeline,
            trainers: ranks / per_trainer,
        })
    }

    /// The ranks that hold one copy of the model between them.
    pub fn model(self) -> u64 {
        self.tensor * self.context * self.pipeline
    }

    /// The axes that have more than one rank. Expert groups are carved out of each stage.
    pub fn axes(self, work: &WorkOptions) -> Vec<Axis> {
        let Self { tensor, context, data, pipeline, trainers } = self;
        let (expert_tensor, stage) = (work.expert_tensor_size(), tensor * context * data);
        let axes = [
            Axis { name: "tensor", size: tensor, stride: 1 },
            Axis { name: "context", size: context, stride: tensor },
            Axis {
                name: "expert",
                size: work.ep.filter(|&ep| stage.is_multiple_of(expert_tensor * ep)).unwrap_or(1),
                stride: expert_tensor,
            },
            Axis { name: "data", size: data, stride: tensor * context },
            Axis { name: "pipeline", size: pipeline, stride: stage },
            Axis { name: "trainer", size: trainers, stride: self.model() * data },
        ];
        axes.into_iter().filter(|axis| axis.size > 1).collect()
    }
}

/// The first rank of the first run of `size` consecutive ranks that is not on one node.
pub fn first_split_run(plan: &Plan, size: u64) -> Option<u64> {
    let mut start = 0;
    for block in plan.order.blocks().filter(|_| plan.node_count() > 1) {
        let (each, turns) =
            (u64::from(block.ranks_each), u64::from(block.nodes) * u64::from(block.repeat));
        // If a block's first two turns start on a multiple of the size, they all do.
        let mut edges = (0..turns.min(2)).map(|turn| start + turn * each);
        if let Some(edge) = edges.find(|edge| !edge.is_multiple_of(size)) {
            return Some(edge - edge % size);
        }
        start += each * turns;
    }
    None
}
