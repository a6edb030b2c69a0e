//! A plan for Intel MPI's mpirun.

use itertools::Itertools;
use rankplan_model::hostlist::Host;

use super::launcher::Intel;
use crate::hydra::writer::{distribute, distribute_probes};
use crate::write::{LaunchLine, LineError, Properties, Target, hex_mask};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Intel;

const PROPERTIES: Properties = Properties {
    version_marks: &["Intel(R) MPI"],
    misread_options: &["-configfile"],
    bootstrap_variable: Some("I_MPI_HYDRA_BOOTSTRAP"),
    ..Properties::of("mpirun")
};

/// While this is on, a scheduler's own task counts override ours.
const RESPECT_SCHEDULER: &str = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT";

impl Writer for Intel {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        distribute(target, "-machinefile", line)?;
        line.set(RESPECT_SCHEDULER, "off");
        // A node with fewer ranks than the list has domains ignores the list.
        let is_even = target.blocks().is_some_and(|mut counts| counts.all_equal());
        match target.common_bindings().filter(|_| is_even) {
            Some(ranks) => {
                let masks = ranks.iter().map(|rank| hex_mask(&rank.cpus));
                line.set("I_MPI_PIN", "on");
                line.set("I_MPI_PIN_DOMAIN", format!("[{}]", masks.format(",")));
            }
            None => {
                line.set("I_MPI_PIN", "off");
                line.ranks_bind_themselves = true;
            }
        }
        Ok(())
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        distribute_probes(hosts, line);
        line.set(RESPECT_SCHEDULER, "off");
        line.set("I_MPI_PIN", "off");
    }
}
