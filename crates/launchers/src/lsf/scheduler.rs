//! LSF among the schedulers. Its directives are not read.

use rankplan_model::source::Source;

use crate::launcher::Evidence;
use crate::scheduler::{Scheduler, has_directive};

pub const SCHEDULER: &dyn Scheduler = &Lsf;

pub const NAME: &str = "LSF";

pub struct Lsf;

impl Scheduler for Lsf {
    fn name(&self) -> &'static str {
        NAME
    }

    fn submit_command(&self) -> Option<&'static str> {
        Some("bsub")
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "BSUB").then_some(Evidence::SharedName)
    }
}
