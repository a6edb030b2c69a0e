//! One node's hardware, reduced to what planning needs.
//!
//! `source` and `host` find a description. `xml` and `synthetic` turn it into a `tree` of
//! objects, and `lscpu` and `slurm` do so through a `listing` of CPUs. The tree
//! reduces itself to the [`Topology`] that the rest of the planner sees.

mod builtin;
mod compare;
mod counted;
mod cpukinds;
mod device;
mod drivers;
mod error;
mod excerpt;
mod framing;
mod gpus;
mod host;
mod limits;
mod listing;
mod lscpu;
mod model;
mod nics;
mod object_type;
mod pci;
mod slurm;
mod source;
mod synthetic;
#[cfg(test)]
mod tests;
mod tree;
mod validate;
mod xml;

pub use builtin::builtins;
pub use device::{Gpu, GpuId, Nic, NicKind, Vendor};
pub use drivers::rocm_indexes_in_pci_order;
pub use error::{CAPTURE_ADVICE, TopologyError};
pub use excerpt::excerpt;
pub use host::{this_host, whole_host};
pub use model::{Lack, NumaNode, Numbering, Topology};
pub use slurm::{GpuGres, Record, SlurmNode, SlurmNodeError};
pub use source::{gives_no_numbers, load, machine_name, read_text};
