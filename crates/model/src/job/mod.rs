//! The request: flags, a job file, a site profile and the scheduler's allocation, resolved into one [`Job`].

mod allocation;
mod collective;
mod deepspeed;
mod draft;
mod file;
mod flags;
mod hosts;
mod mca;
mod options;
mod request;
mod site;
mod values;
mod work;

pub use allocation::{Allocation, Scheduler};
pub use collective::{Collective, Element, Op};
pub use draft::{SinfoError, SiteDraft};
pub use file::{JobFileError, read_job_file};
pub use flags::{FlagError, Flags, normalise_spellings};
pub use hosts::{HostSlots, HostsError};
pub use mca::Mca;
pub use options::{JobOptions, LaunchOptions, NodeOptions};
pub use request::{GpuRequest, Job, JobError, NodeGroup, Shape};
pub use site::{PARTITION_KEYS, Partition, SITE_KEYS, Site, SiteError};
pub use values::{
    GpuVisibility, Map, MemoryPolicy, Order, RankCpus, RankSize, Reserve, ThreadBinding, Unit,
};
pub use work::{Framework, Precision, Sharding, Trainer, WorkOptions};

/// Ten times the ranks of the largest jobs.
pub const MAX_RANKS: u32 = 100_000_000;
/// Open MPI numbers the ranks of a node with 16 bits.
pub const MAX_RANKS_PER_NODE: u32 = 65_535;
pub const MAX_NODES: u32 = 4_000_000;
