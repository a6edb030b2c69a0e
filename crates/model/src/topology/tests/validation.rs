//! Edits that a saved topology must not survive.

use super::machine;
use crate::cpuset::{Cpu, CpuSet};
use crate::topology::Topology;
use crate::topology::limits::Limit;
use crate::topology::validate::InvalidTopology;

fn set(list: &str) -> CpuSet {
    list.parse().unwrap()
}

fn after(edit: impl FnOnce(&mut Topology)) -> InvalidTopology {
    let mut polaris = machine("polaris");
    edit(&mut polaris);
    polaris.validate().unwrap_err()
}

#[test]
fn each_broken_invariant_is_found() {
    use InvalidTopology::*;
    assert_eq!(after(|node| node.pus.clear()), NoCpus);
    assert_eq!(after(|node| node.pus.push(Cpu(3))), DuplicateCpu(Cpu(3)));
    assert_eq!(after(|node| node.disallowed = set("5")), UsableAndDisallowed(Cpu(5)));
    assert_eq!(after(|node| node.cores[0] = set("0-1")), NotAStretch(set("0-1")));
    assert_eq!(after(|node| node.nics[0].cpus = set("99")), NotAStretch(set("99")));
    assert_eq!(after(|node| node.l3.swap(0, 1)), Disordered("l3"));
    assert_eq!(after(|node| node.numa[0].cpus = set("3-4,35-36")), NotNested(Cpu(3)));
    assert_eq!(after(|node| node.speed_classes = vec![set("0"); 2]), Disordered("speed_classes"));
    assert_eq!(after(|node| node.gpus[0].indexes.clear()), GpuIndex("0000:c1:00.0".into()));
    assert_eq!(after(|node| node.gpus[1].indexes = vec![3]), GpuIndex("0000:82:00.0".into()));
}

#[test]
fn numbers_past_the_limits_are_refused_without_being_counted_out() {
    assert_eq!(after(|node| node.pus.push(Cpu(u32::MAX))), Limit::Cpus.into());
    assert_eq!(after(|node| node.l2[0] = set("0-4294967295")), Limit::Cpus.into());
    assert_eq!(after(|node| node.gpus[0].tiles = u32::MAX), Limit::Devices.into());
}

#[test]
fn a_restricted_machine_stays_valid() {
    assert_eq!(machine("frontier").restricted(&set("3-20,70")).validate(), Ok(()));
}
