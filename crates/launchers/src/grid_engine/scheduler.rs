//! Grid Engine among the schedulers. Its directives are not read.

use rankplan_model::source::Source;

use crate::launcher::Evidence;
use crate::scheduler::{Scheduler, has_directive};

pub const SCHEDULER: &dyn Scheduler = &GridEngine;

struct GridEngine;

impl Scheduler for GridEngine {
    fn name(&self) -> &'static str {
        "Grid Engine"
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "$").then_some(Evidence::SharedName)
    }
}
