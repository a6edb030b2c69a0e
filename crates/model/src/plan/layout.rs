//! What one node is, and what each of its ranks gets.

use serde::{Deserialize, Serialize};

use crate::cpuset::CpuSet;
use crate::job::Unit;
use crate::topology::{GpuId, Topology};

/// A kind of node, with the CPUs that the job is granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Machine {
    pub name: String,
    pub topology: Topology,
}

impl Machine {
    /// The name of the machine when no topology was named.
    pub const THIS_HOST: &str = "this host";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Layout {
    /// An index into [`Plan::machines`].
    pub machine: usize,
    /// CPUs that are granted but left unused on purpose.
    pub reserved: CpuSet,
    pub unit: Unit,
    /// By local rank.
    pub ranks: Vec<Binding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Binding {
    pub cpus: CpuSet,
    /// The units in `cpus`, which is the rank's number of OpenMP threads.
    pub threads: u32,
    /// The launcher binds nothing: the rank has `cpus`, but Open MPI knows no place for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unbound: bool,
    /// Which of the job's programs the rank runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub program: usize,
    /// Which of the node's copies the rank is part of, counted from the node's first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub local_copy: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<GpuId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nics: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
