//! A machine, without a job on it.

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::level::Level;
use rankplan_model::plan::Machine;
use rankplan_model::prose::count;
use rankplan_model::topology::Topology;
use rankplan_model::units::bytes;

use super::Table;
use super::document::Part;
use super::picture::Picture;
use super::text::wrapped;

/// `genoa-2x24: 2 packages, 2 NUMA nodes, ...`.
pub fn title(Machine { name, topology }: &Machine) -> String {
    let levels = [Level::Package, Level::Numa, Level::L3, Level::Core, Level::Hwthread];
    let present = levels.map(|level| (topology.domains(level).len(), level.noun()));
    let counts = present
        .into_iter()
        .filter(|&(number, _)| number > 0)
        .map(|(number, noun)| count(number, noun));
    format!("{name}: {}", counts.format(", "))
}

/// The heading and the picture.
pub fn outline(machine: &Machine) -> Vec<Part<'_>> {
    let topology = &machine.topology;
    let Topology { model_of, disallowed, speed_classes, .. } = topology;
    let remarks = [
        model_of.as_ref().map(|subject| format!("A model, not a capture: {subject}")),
        (!topology.lacks.is_empty()).then(|| {
            let numbers = topology.guesses_numbers().then(|| "the OS's CPU numbers".to_owned());
            let lacks = topology.lacks.iter().map(ToString::to_string).chain(numbers);
            format!("Not in its description: {}", lacks.format("; "))
        }),
        (!disallowed.is_empty()).then(|| format!("Not granted to jobs: CPUs {disallowed}")),
        (!speed_classes.is_empty()).then(|| {
            format!("Speed classes, fastest first: CPUs {}", speed_classes.iter().format(", then "))
        }),
    ];
    let mut parts = vec![Part::Heading(title(machine))];
    parts.extend(remarks.into_iter().flatten().map(Part::Line));
    parts.extend([Part::Gap, Part::Picture(Picture::of_machine(topology).into())]);
    parts
}

pub fn parts(machine: &Machine) -> Vec<Part<'_>> {
    let (topology, mut parts) = (&machine.topology, outline(machine));
    parts.extend([Part::Gap, Part::Table("Cores", cores(topology))]);
    parts.extend([Part::Gap, Part::Table("Memory", memory(topology))]);
    if !topology.gpus.is_empty() || !topology.nics.is_empty() {
        parts.extend([Part::Gap, Part::Table("Devices", devices(topology))]);
    }
    parts
}

/// A row for each run of cores that share their package, NUMA node and L3.
fn cores(topology: &Topology) -> Table {
    let cores = topology.threads_by_core().into_iter().map(CpuSet::from_iter).collect_vec();
    let [l3, numa, package] = Level::EDGES.map(|level| topology.touched(level, cores.iter()));
    let runs = (0..cores.len()).chunk_by(|&core| (&package[core], &numa[core], &l3[core]));
    let rows = runs.into_iter().map(|((package, numa, l3), members)| {
        let members = members.collect_vec();
        [
            package.iter().join(","),
            numa.iter().map(|&node| topology.numa[node].os_index).join(","),
            l3.iter().join(","),
            members.iter().map(|&core| core as u32).collect::<RankSet>().to_string(),
            wrapped(&CpuSet::union_of(members.iter().map(|&core| &cores[core])), 32),
        ]
    });
    Table::new(["Package", "NUMA", "L3", "Logical cores", "OS CPUs"], rows)
}

fn memory(topology: &Topology) -> Table {
    let rows = topology.numa.iter().map(|node| {
        let size = if node.memory == 0 { "unknown".to_owned() } else { bytes(node.memory) };
        [
            node.os_index.to_string(),
            size,
            node.subtype.clone().unwrap_or_default(),
            wrapped(&node.cpus, 40),
        ]
    });
    Table::new(["NUMA", "Memory", "Kind", "Local CPUs"], rows)
}

fn devices(topology: &Topology) -> Table {
    let gpus = topology.gpus.iter().map(|gpu| {
        let remarks = [
            (gpu.tiles > 0).then(|| count(gpu.tiles, "tile")),
            gpu.index_assumed.then(|| "index assumed".into()),
        ];
        let vendor = match gpu.is_counted() {
            true => format!("taken for {}", gpu.vendor),
            false => gpu.vendor.to_string(),
        };
        let remarks = [Some(vendor)].into_iter().chain(remarks).flatten().join(", ");
        [
            format!("GPU {}", gpu.indexes.iter().format(",")),
            gpu.pci.clone(),
            wrapped(&gpu.cpus, 20),
            remarks,
        ]
    });
    let nics = topology.nics.iter().map(|nic| {
        let remarks = match (nic.fabric, nic.was_down) {
            (true, _) => "fabric",
            (false, true) => "not used: down at the capture",
            (false, false) => "not used",
        };
        [format!("NIC {}", nic.name), nic.pci.clone(), wrapped(&nic.cpus, 20), remarks.to_owned()]
    });
    Table::new(["Device", "PCI address", "Local CPUs", "Remarks"], gpus.chain(nics))
}
