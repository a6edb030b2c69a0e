//! The options that say what the program does.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;
use strum::{EnumMessage, VariantArray};

use super::collective::Collective;
use super::keys::{IsPath, choice_values, options, text_values};
use super::limits::MAX_RANKS;
use super::pipeline_layout::PipelineLayout;
use crate::level::Split;
use crate::prose::pick;
use crate::release::{ReleaseError, Version};
use crate::units::{Bytes, Count};

/// With this bound, any product of four sizes fits in 128 bits.
const MAX_SIZE: u64 = MAX_RANKS as u64;

text_values!(Bytes, Collective, Count, Framework, PipelineLayout, Split);
choice_values!(Precision, Sharding);

options!(
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct WorkOptions {
        /// The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided
        #[key("The program", value = "LEVEL")]
        pub split: Option<Split>,

        /// A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each
        #[key("The program", value = "OP:SIZE[:OPTION...]")]
        pub collective: Vec<Collective>,

        /// The memory that each rank needs, beside the buffers of those collectives
        #[key("The program", value = "SIZE")]
        pub memory_per_rank: Option<Bytes>,

        /// Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian
        #[key("Training", value = "NAME[@VERSION]")]
        pub framework: Option<Framework>,

        /// DeepSpeed's configuration in JSON or Hjson, for the batch sizes and precision that no flag gives
        #[key("Training", value = "FILE", hidden_aliases = &["deepspeed-config"], is_path = IsPath::Always)]
        pub framework_config: Option<PathBuf>,

        /// Samples in one step, over all ranks
        #[key("Training", value = "N")]
        pub batch_size: Option<u64>,

        /// Samples that one rank takes in one pass
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub micro_batch: Option<u64>,

        /// Passes in one step [default: what the batch sizes imply]
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub accumulation_steps: Option<u64>,

        /// Samples in one epoch
        #[key("Training", value = "N")]
        pub samples: Option<Count>,

        /// The sampler drops the samples that do not divide among the ranks
        #[key("Training")]
        pub drop_last: bool,

        /// Accept ranks that get no sample
        #[key("Training")]
        pub allow_idle: bool,

        /// LBANN's ranks in each trainer [default: all]
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub ranks_per_trainer: Option<u64>,

        /// Marian's devices in each process [default: the rank's GPUs]
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub devices_per_rank: Option<u64>,

        /// Ranks in each tensor-parallel group
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub tp: Option<u64>,

        /// Pipeline stages
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub pp: Option<u64>,

        /// Ranks in each context-parallel group, or in DeepSpeed's sequence-parallel group
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub cp: Option<u64>,

        /// Ranks in each expert-parallel group
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub ep: Option<u64>,

        /// Ranks that share each expert's tensors [default: tp, and 1 for DeepSpeed]
        #[key("Training", value = "N", most = MAX_SIZE, hidden_aliases = &["expert-tp", "expert-tensor-parallel-size"])]
        pub etp: Option<u64>,

        /// Layers of the model
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub layers: Option<u64>,

        /// Layers in the first stage of the pipeline, if it differs from the others
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub first_stage_layers: Option<u64>,

        /// Layers in its last stage, if that differs
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub last_stage_layers: Option<u64>,

        /// The embedding counts as a layer when the stages are cut
        #[key("Training")]
        pub embedding_as_layer: bool,

        /// The loss counts as a layer when the stages are cut
        #[key("Training")]
        pub loss_as_layer: bool,

        /// What each stage holds, in Megatron-LM's notation
        #[key("Training", value = "LAYOUT")]
        pub pipeline_layout: Option<PipelineLayout>,

        /// Layers in each virtual stage of an interleaved pipeline
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub layers_per_virtual_stage: Option<u64>,

        /// Virtual stages in each stage of an interleaved pipeline
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub virtual_stages: Option<u64>,

        /// Micro-batches that a virtual stage takes in a row [default: pp]
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub micro_batch_group: Option<u64>,

        /// Attention heads
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub heads: Option<u64>,

        /// Key-value heads of grouped-query attention
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub query_groups: Option<u64>,

        /// Experts in each layer
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub experts: Option<u64>,

        /// Tokens in a sequence
        #[key("Training", value = "N", most = MAX_SIZE)]
        pub sequence_length: Option<u64>,

        /// Parameters of the model, such as 125M or 7B
        #[key("Training", value = "N")]
        pub parameters: Option<Count>,

        /// The type of weights and gradients [default: fp32]
        #[key("Training", value = "PRECISION")]
        pub precision: Option<Precision>,

        /// Over which ranks the optimizer's state is divided
        #[key("Training", value = "SHARDING")]
        pub sharding: Option<Sharding>,

        /// DeepSpeed's stage of ZeRO, if it is on
        #[key("Training", value = "N", most = 3)]
        pub zero_stage: Option<u64>,
    }
);

impl WorkOptions {
    pub fn trainer(&self) -> Option<Trainer> {
        self.framework.map(|framework| framework.trainer)
    }

    /// With the embedding and the loss, where those count.
    pub fn counted_layers(&self) -> Option<u64> {
        Some(self.layers? + u64::from(self.embedding_as_layer) + u64::from(self.loss_as_layer))
    }

    /// Whether each rank holds several virtual stages. One is no interleaving.
    pub fn is_interleaved(&self) -> bool {
        let stages = self.pp.unwrap_or(1);
        match (&self.pipeline_layout, self.virtual_stages, self.layers_per_virtual_stage) {
            (Some(layout), ..) => layout.stages > stages,
            (_, Some(virtual_stages), _) => virtual_stages > 1,
            (_, _, Some(size)) => self.counted_layers().is_none_or(|layers| layers > stages * size),
            _ => false,
        }
    }

    pub fn expert_tensor_size(&self) -> u64 {
        self.etp.or(self.tp.filter(|_| self.trainer() != Some(Trainer::DeepSpeed))).unwrap_or(1)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray, Serialize, strum::Display,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sharding {
    /// All the data-parallel ranks
    Global,
    /// Those of each node
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    #[default]
    #[strum(to_string = "fp32", serialize = "f32")]
    Fp32,
    #[strum(to_string = "fp16", serialize = "f16")]
    Fp16,
    Bf16,
}

impl Precision {
    pub fn bytes(self) -> u64 {
        if self == Self::Fp32 { 4 } else { 2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Trainer {
    #[strum(to_string = "LBANN")]
    Lbann,
    DeepSpeed,
    #[strum(to_string = "Megatron-LM")]
    Megatron,
    PyTorch,
    Horovod,
    Marian,
}

impl Trainer {
    const NAMES: [(&str, Self); 8] = [
        ("lbann", Self::Lbann),
        ("deepspeed", Self::DeepSpeed),
        ("megatron", Self::Megatron),
        ("pytorch", Self::PyTorch),
        ("horovod", Self::Horovod),
        ("marian", Self::Marian),
        ("megatron-lm", Self::Megatron),
        ("torch", Self::PyTorch),
    ];

    /// Its programs call `set_device(local_rank)`.
    pub fn picks_gpu_by_local_rank(self) -> bool {
        self.uses_torch_distributed() || self == Self::Horovod
    }

    /// Its ranks find each other through `RANK`, `MASTER_ADDR` and their like, and not through MPI.
    pub fn uses_torch_distributed(self) -> bool {
        matches!(self, Self::DeepSpeed | Self::Megatron | Self::PyTorch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framework {
    pub trainer: Trainer,
    /// Nothing means a current one.
    pub version: Option<Version>,
}

impl FromStr for Framework {
    type Err = ReleaseError;

    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        let (name, version) =
            text.split_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
        Ok(Self {
            trainer: pick("framework", name, Trainer::NAMES)?,
            version: version.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for Framework {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Trainer::NAMES[self.trainer as usize].0)?;
        self.version.map_or(Ok(()), |version| write!(f, "@{version}"))
    }
}
