//! Flux among the schedulers. Its directives are not read.

use rankplan_model::source::Source;

use crate::launcher::Evidence;
use crate::scheduler::{Scheduler, has_directive};

pub const SCHEDULER: &dyn Scheduler = &Flux;

pub const NAME: &str = "Flux";

pub struct Flux;

impl Scheduler for Flux {
    fn name(&self) -> &'static str {
        NAME
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "flux:").then_some(Evidence::SharedName)
    }
}
