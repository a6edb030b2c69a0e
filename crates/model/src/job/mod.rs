//! What the user asks for: flags, a job file, a site profile and the scheduler's allocation, resolved into one [`Job`].

mod allocation;
mod collective;
pub mod deepspeed;
mod file;
pub mod hosts;
mod inputs;
mod keys;
mod limits;
mod mca;
mod options;
mod pipeline_layout;
mod resolved;
mod shape;
mod site;
#[cfg(test)]
mod tests;
mod traffic;
mod values;
mod work;
mod work_key;

pub use allocation::Allocation;
pub use collective::{Collective, Element, Op};
pub use file::{JobFileError, read_job_file};
pub use hosts::{HostSlots, HostsError};
pub use inputs::{InputError, JobInputs, Loader, ProgramWork};
pub use keys::{
    BadValue, Field, Flags, Given, Key, Kind, OptionError, Options, normalise_spellings,
};
pub use limits::{MAX_COPIES, MAX_NODE_GPUS, MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
pub use mca::Mca;
pub use options::{JobOptions, LaunchOptions, NodeOptions};
pub use pipeline_layout::PipelineLayout;
pub use resolved::{Job, JobError, NodeGroup};
pub use shape::{GpuRequest, Shape};
pub use site::{Limits, Partition, Qos, Site, SiteError, centre_names, centres};
pub use traffic::TrafficOptions;
pub use values::{
    GpuVisibility, Map, MemoryPolicy, Order, RankCpus, RankSize, Reserve, ThreadBinding, Unit,
};
pub use work::{Framework, Precision, Sharding, Trainer, WorkOptions};
pub use work_key::WorkKey;
