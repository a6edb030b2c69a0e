//! Why a topology could not be had. Each message says where, and what to do next.

use std::path::PathBuf;

use super::lscpu::LscpuError;
use super::slurm::SlurmNodeError;
use super::synthetic::error::SyntheticError;
use super::validate::InvalidTopology;
use super::xml::error::XmlError;
use crate::files::ReadError;
use crate::system::HardwareError;

const CAPTURE: &str = "capture a compute node with `lstopo --of xml > node.xml`";
/// For a description that lacks something.
pub const CAPTURE_ADVICE: &str =
    "capture the nodes with `rankplan site --capture DIR`, or one with `lstopo --of xml`";
const SAVE_AGAIN: &str = "write it again with `rankplan topo --format json`";
const NAME_ONE: &str = "name a machine with --topology (see `rankplan topo --list`)";

#[derive(Debug, thiserror::Error)]
pub enum TopologyError {
    #[error("the topology file {} does not exist; check the path, or {CAPTURE}", path.display())]
    MissingFile { path: PathBuf },
    #[error("{0}; give --topology a readable file from `lstopo --of xml`")]
    Read(#[from] ReadError),
    #[error("{name} is empty; {CAPTURE}")]
    Empty { name: String },
    #[error("{name} is the text that lstopo prints for people, not its XML; {CAPTURE}")]
    ConsoleOutput { name: String },
    #[error(
        "{name}, line {line}: expected hwloc XML, lscpu's output in English or Slurm's `NodeName=`, found `{found}`; {CAPTURE}"
    )]
    UnknownForm { name: String, line: usize, found: String },
    #[error("{name} is lscpu's output, but {cause}; give that of `lscpu -e`, or {CAPTURE}")]
    Lscpu { name: String, cause: LscpuError },
    #[error("{name} describes a node as Slurm does, but {cause}")]
    Slurm { name: String, cause: SlurmNodeError },
    #[error(
        "{name} has the output of several tasks, and their nodes differ; run one task, with `srun -N1 -n1`"
    )]
    UnlikeTasks { name: String },
    #[error("{name}, line {line}: {cause}; {CAPTURE}")]
    Xml { name: String, line: usize, cause: XmlError },
    #[error("{name} is neither a topology nor a saved plan: {cause}; {SAVE_AGAIN}")]
    Json { name: String, cause: serde_json::Error },
    #[error("{name} is a plan without a machine; {NAME_ONE}")]
    PlanWithoutMachine { name: String },
    #[error("{name} is not a possible node: {cause}; {SAVE_AGAIN}")]
    Invalid { name: String, cause: InvalidTopology },
    #[error(
        "`{name}` is neither a file nor a built-in machine; {}`rankplan topo --list` names them",
        closest.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default()
    )]
    UnknownMachine { name: String, closest: Option<&'static str> },
    #[error(
        "in the synthetic topology `{description}`: {cause}; \
         a valid one is `package:2 [numa] l3:3 core:8 pu:2`"
    )]
    Synthetic { description: String, cause: SyntheticError },
    #[error("{variable} is set: {cause}")]
    Environment { variable: &'static str, cause: Box<TopologyError> },
    #[error("{0}; {advice}{NAME_ONE}", advice = if matches!(.0, HardwareError::NoLstopo) { "install hwloc, or " } else { "" })]
    Host(#[from] HardwareError),
}
