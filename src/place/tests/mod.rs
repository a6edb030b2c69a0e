mod examples;
mod machines;
mod programs;
mod properties;

use std::rc::Rc;

use super::{PlaceError, place};
use crate::job::{Flags, Job, JobOptions};
use crate::plan::{Machine, Plan};
use crate::topology::Topology;

fn plan_on(topology: &Topology, flags: &str) -> Result<Plan, PlaceError> {
    let options = JobOptions::from_words(shlex::split(flags).unwrap()).unwrap();
    let machine = Rc::new(Machine { name: "test".into(), topology: topology.clone() });
    place(&Job::resolve(options, None, None).unwrap(), &[machine])
}
