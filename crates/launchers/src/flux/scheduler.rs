//! Flux among the schedulers. Its directives are not read.

use rankplan_model::source::Source;

use crate::launcher::Evidence;
use crate::scheduler::{Scheduler, has_directive};

pub const SCHEDULER: &dyn Scheduler = &Flux;

struct Flux;

impl Scheduler for Flux {
    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "flux:").then_some(Evidence::SharedName)
    }
}
