//! A plan for Intel MPI's mpirun.

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::Site;
use rankplan_model::release::{Mpi, Version};
use rankplan_model::topology::Topology;

use super::launcher::Intel;
use crate::hydra::writer::{WRITER as HYDRA, distribute, distribute_copy, distribute_probes};
use crate::plain::{Conditions, Form};
use crate::write::{Hosts, LaunchLine, LineError, Properties, Target, hex_mask};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Intel;

const PROPERTIES: Properties = Properties {
    version_marks: &["Intel(R) MPI"],
    misread_options: &["-configfile"],
    bootstrap_variable: Some("I_MPI_HYDRA_BOOTSTRAP"),
    starts_copies: true,
    ..Properties::of("mpirun")
};

/// While this is on, a scheduler's own task counts override ours.
const RESPECT_SCHEDULER: &str = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT";

/// Stands for the releases that fill one package before the next.
const OLDER: Version = Version(2021, 1, 0);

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

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        if !form.counts.is_empty() && !matches!(target.hosts, Hosts::Unknown) {
            line.set(RESPECT_SCHEDULER, "off");
        }
        HYDRA.write_plain(target, form, line)
    }

    fn write_copy(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        distribute_copy(target, "-machinefile", line);
        line.set(RESPECT_SCHEDULER, "off");
        line.set("I_MPI_PIN", "off");
        Ok(())
    }

    fn conditions(&self, likeliest: Conditions, _: Option<&Site>, _: &Topology) -> Vec<Conditions> {
        let older =
            Conditions { mpi: Mpi { version: OLDER, ..likeliest.mpi }, ..likeliest.clone() };
        likeliest.on_every_series().into_iter().chain([older]).collect()
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        distribute_probes(hosts, line);
        line.set(RESPECT_SCHEDULER, "off");
        line.set("I_MPI_PIN", "off");
    }
}
