//! The machine that rankplan runs on.

use std::path::Path;

use super::error::TopologyError;
use super::model::{Numbering, Topology};
use super::{drivers, source, synthetic, xml};
use crate::system::System;

/// This host, with the CPUs outside its cgroup as `disallowed`.
///
/// As in every hwloc program, `HWLOC_SYNTHETIC` or else `HWLOC_XMLFILE` stands in for it.
pub fn this_host(system: &dyn System) -> Result<Topology, TopologyError> {
    read_host(system, xml::read)
}

/// The same whatever its cgroup, for looking at processes that are in another.
pub fn whole_host(system: &dyn System) -> Result<Topology, TopologyError> {
    read_host(system, xml::read_whole)
}

fn read_host(
    system: &dyn System,
    read_xml: fn(&str, &str) -> Result<Topology, TopologyError>,
) -> Result<Topology, TopologyError> {
    let blame =
        |variable| move |cause| TopologyError::Environment { variable, cause: Box::new(cause) };
    let mut host = if let Some(description) = system.variable("HWLOC_SYNTHETIC") {
        synthetic::read(&description).map_err(blame("HWLOC_SYNTHETIC"))?
    } else if let Some(path) = system.variable("HWLOC_XMLFILE") {
        source::read_file(system, Path::new(&path)).map_err(blame("HWLOC_XMLFILE"))?
    } else {
        let hardware = system.hardware()?;
        read_xml(&hardware.text, &hardware.name)?
    };
    host.numbering = Numbering::Known;
    drivers::complete(system, &mut host.gpus);
    Ok(host)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::MemorySystem;
    use crate::topology::builtin;

    #[test]
    fn hwloc_variables_stand_in_for_the_host() {
        let cpus = |system: &MemorySystem| this_host(system).ok().map(|host| host.pus.len());
        let system = MemorySystem::new().with_file("n.xml", builtin::xml("genoa-2x24").unwrap());
        let system = system.with_variable("HWLOC_XMLFILE", "n.xml");
        assert_eq!(cpus(&system), Some(48));
        assert_eq!(cpus(&system.clone().with_variable("HWLOC_SYNTHETIC", "core:3 pu:2")), Some(6));
        assert_eq!(cpus(&system.with_variable("HWLOC_XMLFILE", "")), None);
    }

    #[test]
    fn the_whole_host_has_the_cpus_outside_the_cgroup_too() {
        let text = builtin::xml("frontier").unwrap();
        let [allowed, whole] = [xml::read, xml::read_whole].map(|read| read(text, "").unwrap());
        assert_eq!((allowed.cores.len(), whole.cores.len()), (56, 64));
    }

    #[test]
    fn a_wrong_variable_is_named() {
        let system = MemorySystem::new().with_variable("HWLOC_XMLFILE", "gone.xml");
        let error = this_host(&system).unwrap_err().to_string();
        assert!(error.starts_with("HWLOC_XMLFILE is set: the topology file gone.xml"), "{error}");
    }
}
