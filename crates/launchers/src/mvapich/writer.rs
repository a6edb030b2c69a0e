//! A plan for MVAPICH's mpiexec.

use rankplan_model::finding::Finding;
use rankplan_model::hostlist::Host;

use super::forms::AFFINITY_SWITCHES;
use super::launcher::Mvapich;
use crate::hydra::writer::{REMOTE_SHELL_VARIABLES, WRITER as HYDRA};
use crate::plain::Form;
use crate::write::{LaunchLine, LineError, Properties, Target};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Mvapich;

const PROPERTIES: Properties =
    Properties { remote_shell_variables: REMOTE_SHELL_VARIABLES, ..Properties::of("mpiexec") };

impl Writer for Mvapich {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        AFFINITY_SWITCHES.into_iter().for_each(|name| line.set(name, "0"));
        HYDRA.write(target, line)
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        HYDRA.write_plain(target, form, line)
    }

    fn drawback(&self, target: &Target, scheduler: Option<&str>) -> Option<Finding> {
        HYDRA.drawback(target, scheduler)
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        HYDRA.write_probe(hosts, line);
    }
}
