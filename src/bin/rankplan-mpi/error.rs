//! Why a command could not be carried out.

use rankplan::internal::WorkloadError;
use rankplan_model::units::Bytes;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Workload(#[from] WorkloadError),
    #[error(
        "MPI sees {seen} of the {planned} ranks: rankplan-mpi was built for another MPI than the launcher starts"
    )]
    OtherMpi { seen: i32, planned: u32 },
    #[error("MPI's own call cannot count {}; `rankplan run --collective` times ours alone", Bytes(*.0))]
    TooLongForMpi(u64),
    #[error("there is no memory for a buffer of {}", Bytes(*.0))]
    Memory(u64),
    #[error("gradients are f32, f16 or bf16")]
    GradientType,
    #[error("--against memcpy is for --op allreduce")]
    NoCopy,
    #[error(transparent)]
    Runtime(#[from] rankplan_runtime::Error),
}

impl Error {
    /// Whether the call is wrong, which every rank finds alike.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Workload(_) | Self::TooLongForMpi(_) | Self::GradientType | Self::NoCopy
        )
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
