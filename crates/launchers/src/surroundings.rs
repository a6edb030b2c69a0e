//! Where a launcher is started, and where a script is submitted.

use std::any::Any;
use std::rc::Rc;

use rankplan_model::finding::{Finding, Safety};
use rankplan_model::job::{Partition, Site, SiteError};
use rankplan_model::plan::Machine;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_model::source::{Environment, Place, Text};

use crate::assumption::OtherPolicy;
use crate::call::{GrantedNode, Nodes};
use crate::{policy, typos};
use rankplan_model::hostlist::Host;

/// The cluster that a job is submitted to.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub version: SlurmVersion,
    /// Without one, any partition exists, and has any number of nodes and any amount of memory and time.
    pub site: Option<&'a Site>,
    /// The nodes of a kind from [`Self::partition`]. What the site reserves or does not allow is in
    /// `topology.disallowed`.
    pub machine: &'a dyn Fn(&Partition) -> Rc<Machine>,
    /// The partition of a job that names none, if not the site's default.
    pub usual_partition: Option<&'a str>,
    /// In place of what the site's policy was inferred to be.
    pub otherwise: &'a [OtherPolicy],
    /// Of a partition's kinds of node, a job gets the first that can hold it, counting from this one.
    pub first_kind: usize,
}

impl<'a> Cluster<'a> {
    /// Whose policy is taken as it is written.
    pub fn new(
        version: SlurmVersion,
        site: Option<&'a Site>,
        machine: &'a dyn Fn(&Partition) -> Rc<Machine>,
    ) -> Self {
        Self { version, site, machine, usual_partition: None, otherwise: &[], first_kind: 0 }
    }

    pub fn is_incomplete(&self) -> bool {
        self.site.is_none_or(|site| site.incomplete)
    }

    /// The partition of that name, else the default one. Where the site may have partitions that
    /// are not known, any name gives one.
    pub fn partition(&self, name: Option<&str>) -> Result<Partition, SiteError> {
        let name = name.or(self.usual_partition);
        let listed = self.site.map(|site| site.partition(name)).transpose()?.flatten();
        Ok(self.under_assumptions(match listed {
            Some(partition) => partition.into_owned(),
            None => Partition::default().as_unknown(name.unwrap_or_default()),
        }))
    }

    pub fn under_assumptions(&self, mut partition: Partition) -> Partition {
        for other in self.otherwise {
            partition.kinds.iter_mut().for_each(|kind| other.apply(kind));
            other.apply(&mut partition);
        }
        partition
    }

    /// The finding for a `name` that is not among those `known`. `what` has it with its noun.
    pub fn unlisted<'k>(
        &self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'k str> + Clone,
        place: Place,
    ) -> Finding {
        let finding = policy::unlisted(what, name, known.clone(), self.is_incomplete()).at(place);
        match policy::slip_of(name, known) {
            Some(meant) => typos::respelt(
                Finding { fixes: Vec::new(), ..finding },
                name,
                meant,
                Safety::Unsafe,
            ),
            None => finding,
        }
    }
}

/// What a job asked of a node, beside what it got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asked {
    /// Nothing if that is not known.
    pub gpus: Option<usize>,
    /// It has whole nodes only because the site grants no less.
    pub is_given_more: bool,
}

/// An allocation, as its batch script finds it.
#[derive(Clone)]
pub struct Grant {
    pub nodes: Nodes,
    pub asked: Asked,
    pub environment: Environment,
    /// Variables that the script does not get from outside, so that they are unset unless `environment` has them.
    pub withheld: &'static [&'static str],
    /// By path.
    pub files: Vec<(&'static str, Text)>,
    /// What the scheduler's own launcher knows of the job beside that.
    pub record: Option<Rc<dyn Any>>,
    pub guess: Option<Guess>,
    /// The variable that has the first of a job array's indexes, if there are more.
    pub array_index: Option<&'static str>,
}

/// What a grant's nodes take for granted.
#[derive(Clone)]
pub struct Guess {
    /// Clauses, such as `the job has one node`.
    pub assumptions: Vec<&'static str>,
    /// The most that the job might have if it does not hold.
    pub otherwise: Nodes,
    /// It decides the number of nodes.
    pub is_of_size: bool,
}

impl Guess {
    /// For `nodes` that stand for a number which is not known.
    pub fn of_size(nodes: &Nodes) -> Self {
        const MANY_NODES: usize = 4096;
        let mut otherwise = nodes.clone();
        if let Some(last) = nodes.granted.last() {
            let like_last = |node| GrantedNode { host: Host::stand_in(node), ..last.clone() };
            otherwise.granted.extend((nodes.granted.len()..MANY_NODES).map(like_last));
        }
        Self {
            assumptions: vec!["the job has as few nodes as it can"],
            otherwise,
            is_of_size: true,
        }
    }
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
