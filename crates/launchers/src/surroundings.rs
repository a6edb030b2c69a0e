//! Where a launcher is started, and where a script is submitted.

use std::any::Any;
use std::rc::Rc;

use rankplan_model::job::Site;
use rankplan_model::plan::Machine;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_model::source::{Environment, Text};

use crate::call::Nodes;

/// The cluster that a job is submitted to.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub version: SlurmVersion,
    /// Without one, any partition exists, and has any number of nodes and any amount of memory and time.
    pub site: Option<&'a Site>,
    /// The nodes of a partition, or of the default one. What the site reserves or does not allow
    /// is in `topology.disallowed`.
    pub machine: &'a dyn Fn(Option<&str>) -> Rc<Machine>,
}

/// An allocation, as its batch script finds it.
#[derive(Clone)]
pub struct Grant {
    pub nodes: Nodes,
    pub environment: Environment,
    /// Variables that the script does not get from outside, so that they are unset unless `environment` has them.
    pub withheld: &'static [&'static str],
    /// By path.
    pub files: Vec<(&'static str, Text)>,
    /// What the scheduler's own launcher knows of the job beside that.
    pub record: Option<Rc<dyn Any>>,
}

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub cluster: Cluster<'a>,
    pub nodes: &'a Nodes,
    /// The job whose script the call is in.
    pub grant: Option<&'a Grant>,
    /// The call stands alone, and so in no job but that of `nodes`. A script may run in any.
    pub is_command_line: bool,
    /// The MPI of the program.
    pub mpi: Mpi,
}
