mod examples;
mod machines;
mod programs;
mod properties;

use std::rc::Rc;

use rankplan_model::job::{Flags, Job, JobOptions, Loader};
use rankplan_model::plan::{Machine, Plan};
use rankplan_model::system::MemorySystem;
use rankplan_model::topology::Topology;

use super::{PlaceError, place};

fn plan_on(topology: &Topology, flags: &str) -> Result<Plan, PlaceError> {
    let options = JobOptions::from_words(shlex::split(flags).unwrap()).unwrap();
    let machine = Rc::new(Machine { name: "test".into(), topology: topology.clone() });
    place(
        &Job::resolve(Loader::new(&MemorySystem::new()).load(options).unwrap(), None, None)
            .unwrap(),
        &[machine],
    )
}
