//! A plan for MVAPICH's mpiexec.

use rankplan_model::hostlist::Host;

use super::launcher::Mvapich;
use crate::hydra::writer::WRITER as HYDRA;
use crate::write::{LaunchLine, LineError, Properties, Target};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Mvapich;

const PROPERTIES: Properties = Properties::of("mpiexec");

impl Writer for Mvapich {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        // Otherwise the library binds the ranks again. The first name is that of MVAPICH2.
        line.set("MV2_ENABLE_AFFINITY", "0");
        line.set("MVP_ENABLE_AFFINITY", "0");
        HYDRA.write(target, line)
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        HYDRA.write_probe(hosts, line);
    }
}
