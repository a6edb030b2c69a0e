//! Inside a job of Flux's.

use std::path::Path;

use rankplan_model::job::{Allocation, HostSlots, HostsError, hosts};
use rankplan_model::system::System;

use super::scheduler::{Flux, NAME};
use crate::allocator::{Allocator, JobVariables};

pub const ALLOCATOR: &dyn Allocator = &Flux;

impl Allocator for Flux {
    fn variables(&self) -> &'static JobVariables {
        &JobVariables { marks: &["FLUX_URI", "FLUX_JOB_ID"], ..JobVariables::NONE }
    }

    fn current(&self, system: &dyn System) -> Result<Option<Allocation>, HostsError> {
        let Some(list) = own_hosts(system) else { return Ok(None) };
        let hosts = hosts::from_list(&list, "Flux's hostlist")?;
        let hosts = hosts.into_iter().map(|entry| HostSlots { slots: None, ..entry });
        Ok(Some(Allocation::new(NAME, hosts.collect())))
    }

    fn nests(&self) -> bool {
        true
    }
}

/// The nodes of the user's own instance, which is a batch job. The system's has all nodes.
fn own_hosts(system: &dyn System) -> Option<String> {
    system.variable("FLUX_URI")?;
    let attribute = |name| {
        let output = system.run(Path::new("flux"), &["getattr", name]).ok()?;
        output.succeeded.then(|| output.stdout.trim().to_owned())
    };
    attribute("security.owner").filter(|owner| *owner == system.user_id().to_string())?;
    attribute("hostlist")
}
