//! Other pinnings for a line of Intel MPI's.

use itertools::Itertools;

use super::RESPECT_SCHEDULER;
use super::forms::forms;
use super::pinning::{DOMAIN, PIN, PROCESSOR_LIST};
use crate::plain::Setting;
use crate::rebinding::{Goal, Rebinding, with_forms};
use crate::write::hex_mask;

pub fn rebindings(goal: Goal) -> Vec<Rebinding> {
    let set = |name, value: &str| Rebinding::of_variables([Setting::joined(name, value)]);
    let pinnings = match goal {
        Goal::Shape(shape) => with_forms([set(DOMAIN, "omp")], forms(shape)),
        Goal::List { ranks, .. } => {
            let are_single = ranks.iter().all(|cpus| cpus.len() == 1);
            let list = are_single.then(|| set(PROCESSOR_LIST, &ranks.iter().join(",")));
            let masks = format!("[{}]", ranks.iter().map(hex_mask).format(","));
            list.into_iter().chain([set(DOMAIN, &masks)]).collect()
        }
        // Otherwise `-ppn` gives way to the scheduler's slots.
        Goal::RanksPerNode(_) => return vec![set(RESPECT_SCHEDULER, "off")],
        Goal::Unbound => return vec![set(PIN, "off")],
        _ => Vec::new(),
    };
    let switched_on = |pinning: Rebinding| {
        // A list would still decide where the domains lie.
        let has_domain = pinning.form.variables.iter().any(|it| it.name == DOMAIN);
        let pinning = pinning.replacing(if has_domain { &[PROCESSOR_LIST] } else { &[] });
        let mut on = pinning.clone();
        on.form.variables.push(Setting::joined(PIN, "on"));
        [pinning, on]
    };
    pinnings.into_iter().flat_map(switched_on).collect()
}
