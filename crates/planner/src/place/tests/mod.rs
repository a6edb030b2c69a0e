mod copies;
mod examples;
mod machines;
mod programs;
mod properties;

use std::rc::Rc;

use rankplan_model::job::{Flags, Job, JobOptions, Loader};
use rankplan_model::plan::{Machine, Plan};
use rankplan_model::system::MemorySystem;
use rankplan_model::topology::Topology;

use super::{PlaceError, place, place_copies};

fn plan_on(topology: &Topology, flags: &str) -> Result<Plan, PlaceError> {
    let options = JobOptions::from_words(shlex::split(flags).unwrap()).unwrap();
    let machine = Rc::new(Machine { name: "test".into(), topology: topology.clone() });
    let inputs = Loader::new(&MemorySystem::new()).load(options).unwrap();
    let job = Job::resolve(inputs, None, None).unwrap();
    match job.options.copies {
        Some(_) => place_copies(&job, &[machine]).map(|(plan, _)| plan),
        None => place(&job, &[machine]),
    }
}
