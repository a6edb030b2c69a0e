use itertools::Itertools;

use super::*;
use crate::topology::device::{NicKind, Vendor};
use crate::topology::tests::{shown, shown_numa, shown_pus};

const V1: &str = "";
const V2: &str = r#"version="2.0""#;
const V3: &str = r#"version="3.0""#;

fn object(object_type: &str, cpus: u32, attributes: &str, inside: &[String]) -> String {
    let sets = format!(r#"cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}""#);
    format!(r#"<object type="{object_type}" {sets} {attributes}>{}</object>"#, inside.concat())
}

fn pus(cpus: u32) -> String {
    let present = (0..32).filter(|cpu| cpus >> cpu & 1 == 1);
    present.map(|cpu| object("PU", 1 << cpu, &format!(r#"os_index="{cpu}""#), &[])).collect()
}

fn numa(index: u32, cpus: u32, inside: &[String]) -> String {
    object("NUMANode", cpus, &format!(r#"os_index="{index}""#), inside)
}

fn info(name: &str, value: &str) -> String {
    format!(r#"<info name="{name}" value="{value}"/>"#)
}

fn pci(address: &str, pci_type: &str, attributes: &str, devices: &[(&str, u32)]) -> String {
    let devices = devices.iter().map(|(name, osdev_type)| {
        format!(r#"<object type="OSDev" name="{name}" osdev_type="{osdev_type}"/>"#)
    });
    let attributes = format!(r#"pci_busid="{address}" pci_type="{pci_type}" {attributes}"#);
    format!(r#"<object type="PCIDev" {attributes}>{}</object>"#, devices.format(""))
}

fn try_document(version: &str, content: &str) -> Result<Topology, TopologyError> {
    read(&format!("<topology {version}>{content}</topology>"), "test")
}

fn document(version: &str, content: &str) -> Topology {
    let topology = try_document(version, content).unwrap();
    assert_eq!(topology.validate(), Ok(()));
    topology
}

/// A machine with CPUs 0-3.
fn machine(version: &str, attributes: &str, inside: &[String]) -> Topology {
    document(version, &object("Machine", 0xf, attributes, inside))
}

fn with_devices(version: &str, devices: &[String]) -> Topology {
    machine(version, "", &[pus(0xf), devices.concat()])
}

mod cpus {
    use super::*;

    #[test]
    fn disallowed_cpus_are_dropped_and_still_decide_the_order() {
        let packages = [0b1001, 0b0110].map(|cpus| object("Package", cpus, "", &[pus(cpus)]));
        let node = machine(V2, r#"allowed_cpuset="0xe""#, &packages);
        assert_eq!(shown_pus(&node), "3 1 2");
        assert_eq!(node.disallowed.to_string(), "0");
    }

    #[test]
    fn only_the_roots_allowed_set_counts() {
        let socket = object("Socket", 0x3, r#"allowed_cpuset="0x1""#, &[pus(0x3)]);
        assert_eq!(shown(&machine(V1, "", &[socket]).packages), "0-1");
    }

    #[test]
    fn an_object_has_the_cpus_below_it_whatever_it_claims() {
        let inner = object("Core", 0xf, "", &[pus(0x2)]);
        let cores = [object("Core", 0xf, "", &[pus(0x1), inner]), object("Core", 0xf, "", &[])];
        assert_eq!(shown(&machine(V2, "", &cores).cores), "0-1");
    }

    #[test]
    fn an_object_without_cpus_stays_only_for_memory_or_devices() {
        let gpu = pci("0000:01:00.0", "0302 [10de:20b0]", "", &[]);
        let dma_engine = pci("0000:02:00.0", "0880 [8086:2021]", "", &[("dma0", 4)]);
        let contents = [pus(0x1), numa(0, 0, &[]), gpu, dma_engine, numa(1, 0, &[])];
        let packages = contents.map(|content| object("Package", 0, "", &[content]));
        let node = machine(V2, r#"allowed_nodeset="0x1""#, &packages);
        assert_eq!(shown(&node.packages), "0 - -");
        assert_eq!(shown([&node.gpus[0].cpus]), "-");
    }

    #[test]
    fn v1_caches_are_told_by_depth_and_instruction_caches_vanish() {
        let instruction = object("Cache", 0x3, r#"depth="1" cache_type="2""#, &[pus(0x3)]);
        let node = machine(V1, "", &[object("Cache", 0x3, r#"depth="2""#, &[instruction])]);
        assert_eq!((shown(&node.l2), shown(&node.l1)), ("0-1".into(), "".into()));
    }

    #[test]
    fn unknown_tags_are_skipped_with_their_content() {
        let inside = [pus(0x1), format!("<userdata>text &amp; {}</userdata>", pus(0x2))];
        assert_eq!(shown_pus(&machine(V3, r#"future="1""#, &inside)), "0");
    }
}

mod memory {
    use super::*;

    #[test]
    fn a_node_has_its_parents_cpus_and_follows_deeper_nodes() {
        let cached = object("MemCache", 0, "", &[numa(1, 0, &[])]);
        let package = object("Package", 0x3, "", &[cached, pus(0x3)]);
        let node = machine(V2, "", &[numa(0, 0x1, &[]), package, pus(0xc)]);
        assert_eq!(shown_numa(&node), "1:0-1 0:0-3");
    }

    #[test]
    fn a_v1_node_contains_its_cpus_and_may_be_the_root() {
        let nodes = [numa(0, 0x3, &[pus(0x3)]), numa(1, 0xc, &[pus(0xc)]), numa(2, 0xf, &[])];
        assert_eq!(shown_numa(&machine(V1, "", &nodes)), "0:0-1 1:2-3 2:0-3");
        assert_eq!(shown_numa(&document(V1, &numa(4, 0x3, &[pus(0x3)]))), "4:0-1");
    }

    #[test]
    fn v1_mcdram_joins_its_sibling_and_other_cpuless_nodes_do_not() {
        let beside_ddr = |subtype| {
            let nodes = [numa(0, 0xf, &[pus(0xf)]), numa(1, 0, &[info("Type", subtype)])];
            shown_numa(&machine(V1, "", &nodes))
        };
        assert_eq!(beside_ddr("MCDRAM"), "0:0-3 1:0-3");
        assert_eq!(beside_ddr("NVM"), "1:- 0:0-3");
    }

    #[test]
    fn sorting_reverses_nodes_without_cpus() {
        let [cpus, first, second] = [numa(0, 0x1, &[pus(0x1)]), numa(1, 0, &[]), numa(2, 0, &[])];
        let in_order = [cpus.clone(), first.clone(), second.clone()];
        assert_eq!(shown_numa(&machine(V1, "", &in_order)), "0:0 1:- 2:-");
        assert_eq!(shown_numa(&machine(V1, "", &[first, second, cpus])), "0:0 2:- 1:-");
    }

    #[test]
    fn a_machine_without_nodes_gets_one() {
        let node = machine(V1, r#"local_memory="4096" allowed_nodeset="0x0""#, &[pus(0xf)]);
        assert_eq!((shown_numa(&node), node.numa[0].memory), ("0:0-3".into(), 4096));
    }
}

mod kinds {
    use super::*;

    /// Kinds of one CPU each, with a forced efficiency and `name=value` infos.
    fn with_kinds(kinds: &[(i32, &str)]) -> Topology {
        let tags = kinds.iter().enumerate().map(|(cpu, (efficiency, infos))| {
            let infos = infos.split(' ').filter_map(|pair| pair.split_once('='));
            let infos = infos.map(|(name, value)| info(name, value)).join("");
            let attributes =
                format!(r#"cpuset="{:#x}" forced_efficiency="{efficiency}""#, 1 << cpu);
            format!("<cpukind {attributes}>{infos}</cpukind>")
        });
        let cpus = (1 << kinds.len()) - 1;
        document(V2, &(object("Machine", cpus, "", &[pus(cpus)]) + &tags.collect::<String>()))
    }

    #[test]
    fn kinds_within_a_tenth_are_one_class() {
        let [fast, near, slow] = [3000, 2700, 2600].map(|mhz| format!("FrequencyMaxMHz={mhz}"));
        let node = with_kinds(&[(-1, &near), (-1, &slow), (-1, &fast)]);
        assert_eq!(shown(&node.cpukinds), "1 0 2");
        assert_eq!(shown(&node.speed_classes), "0,2 1");
        assert_eq!(with_kinds(&[(0, &near), (1, &fast)]).speed_classes, []);
    }

    #[test]
    fn the_best_evidence_decides() {
        for slow_then_fast in [
            ["LinuxCapacity=500 FrequencyMaxMHz=3000", "LinuxCapacity=999 FrequencyMaxMHz=2000"],
            ["LinuxCapacity=999 FrequencyMaxMHz=2000", "LinuxCapacity=999 FrequencyMaxMHz=3000"],
            ["CoreType=IntelAtom FrequencyMaxMHz=3000", "CoreType=IntelCore FrequencyMaxMHz=3000"],
            ["", ""],
        ] {
            let node = with_kinds(&[(0, slow_then_fast[0]), (1, slow_then_fast[1])]);
            assert_eq!(shown(&node.speed_classes), "1 0", "{slow_then_fast:?}");
        }
    }
}

mod devices {
    use super::*;

    #[test]
    fn gpus_are_told_from_management_controllers() {
        for (pci_type, device, is_gpu) in [
            ("0300 [1a03:2000]", "card0", false),
            ("0300 [1002:515e]", "card0", false),
            ("0300 [1002:73bf]", "renderD128", true),
            ("1200 [1002:74a0]", "card1", true),
            ("0300 [8086:46a6]", "renderD128", false),
            ("0300 [8086:46a6]", "opencl0d0", true),
            ("1200 [1172:0001]", "opencl0d0", false),
            ("0680 [10de:1ac2]", "nvswitch0", false),
            ("0000 [0000:0000]", "cuda0", true),
        ] {
            let node = with_devices(V2, &[pci("0000:01:00.0", pci_type, "", &[(device, 1)])]);
            assert_eq!(node.gpus.len(), usize::from(is_gpu), "{pci_type} {device}");
        }
    }

    #[test]
    fn indexes_come_from_the_vendors_library_or_else_from_pci_order() {
        let nvidia = |address, devices| pci(address, "0302 [10de:20b0]", "", devices);
        let intel = [("ze0", 5), ("ze0.0", 5), ("ze0.1", 5)];
        let gpus = [
            nvidia("10000:01:00.0", &[]),
            nvidia("2000:01:00.0", &[]),
            nvidia("0000:01:00.0", &[("cuda2", 5), ("nvml0", 1)]),
            pci("0000:02:00.0", "1200 [1002:74a0]", "", &[("rsmi0", 1), ("rsmi1", 1)]),
            pci("0000:03:00.0", "0380 [8086:0bd6]", "", &intel),
        ];
        let gpus = with_devices(V2, &gpus).gpus;
        let found =
            gpus.iter().map(|gpu| (gpu.vendor, &*gpu.indexes, gpu.index_assumed, gpu.tiles));
        let expected = [
            (Vendor::Nvidia, &[2][..], true, 0),
            (Vendor::Nvidia, &[1], true, 0),
            (Vendor::Nvidia, &[0], false, 0),
            (Vendor::Amd, &[0, 1], false, 0),
            (Vendor::Intel, &[0], false, 2),
        ];
        assert_eq!(found.collect_vec(), expected);
    }

    #[test]
    fn devices_share_the_bridges_above_them() {
        let bridge = |inside: String| format!(r#"<object type="Bridge">{inside}</object>"#);
        let gpu = bridge(pci("0000:02:00.0", "0302 [10de:20b0]", "", &[]));
        let nic = bridge(pci("0000:03:00.0", "0207 [15b3:101b]", "", &[]));
        let node = with_devices(V2, &[bridge(gpu + &nic)]);
        let pairs = node.gpus[0].bridges.iter().zip_eq(&node.nics[0].bridges);
        assert_eq!(pairs.map(|(gpu, nic)| gpu == nic).collect_vec(), [true, false]);
    }

    #[test]
    fn nics_are_named_as_mpi_selects_them() {
        for (version, pci_type, devices, expected) in [
            (V2, "0200 [8086:1521]", &[("eth0", 2)][..], None),
            (
                V2,
                "0207 [15b3:101b]",
                &[("ib0", 2), ("mlx5_0", 3)],
                Some(("mlx5_0", NicKind::Verbs)),
            ),
            (V3, "0200 [15b3:101f]", &[("eth0", 16), ("rdma", 48)], Some(("rdma", NicKind::Verbs))),
            (V3, "0200 [15b3:101f]", &[("disk", 3)], None),
            (V2, "0200 [17db:0501]", &[("hsn0", 2)], Some(("hsn0", NicKind::Slingshot))),
            (V2, "0200 [1590:0371]", &[("cxi0", 2)], Some(("cxi0", NicKind::Slingshot))),
            (V2, "0208 [8086:24f0]", &[], Some(("0000:01:00.0", NicKind::Other))),
        ] {
            let node = with_devices(version, &[pci("0000:01:00.0", pci_type, "", devices)]);
            assert_eq!(node.nics.first().map(|nic| (&*nic.name, nic.kind)), expected);
        }
    }

    #[test]
    fn a_port_that_is_down_is_no_fabric() {
        let card = |states: [u32; 2]| {
            let infos = format!(
                r#"<info name="Port1State" value="{}"/><info name="Port2State" value="{}"/>"#,
                states[0], states[1]
            );
            format!(
                r#"<object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0207 [15b3:1003]">
                <object type="OSDev" name="mlx4_0" osdev_type="3">{infos}</object></object>"#
            )
        };
        let node = with_devices(V2, &[card([1, 1]), card([1, 4])]);
        assert_eq!(
            node.nics.iter().map(|nic| (nic.fabric, nic.port)).collect_vec(),
            [(false, None), (true, Some(2))]
        );
    }

    #[test]
    fn rdma_ethernet_is_the_fabric_only_for_want_of_another() {
        let ethernet = |speed| {
            let speed = format!(r#"pci_link_speed="{speed}""#);
            pci("0000:01:00.0", "0200 [15b3:101f]", &speed, &[("mlx5_0", 3)])
        };
        let infiniband = pci("0000:02:00.0", "0280 [15b3:1003]", "", &[("ib0", 2), ("mlx4_0", 3)]);
        let fabric = |nics: &[String]| {
            with_devices(V2, nics).nics.iter().map(|nic| nic.fabric).collect_vec()
        };
        assert_eq!(fabric(&[ethernet(63), infiniband]), [false, true]);
        assert_eq!(fabric(&[63, 8, 32, 0].map(ethernet)), [true, false, true, true]);
    }
}

#[test]
fn an_impossible_machine_is_refused_with_the_reason() {
    let machine = |attributes, inside: String| object("Machine", 0x1, attributes, &[inside]);
    for (content, says) in [
        (machine("", pus(0x1) + "\n" + &pus(0x1)), "line 2: CPU 0 appears twice"),
        (machine(r#"allowed_cpuset="0x2""#, pus(0x1)), "no usable CPU"),
        (machine(r#"allowed_cpuset="0-3""#, pus(0x1)), "`0-3` is not a valid allowed_cpuset"),
        (machine("", object("PU", 0x1, "", &[])), "`os_index` is missing"),
        (machine("", object("PU", 0x1, r#"os_index="65536""#, &[])), "limit of 65536 CPUs"),
        (machine("", r#"<object type="Group">"#.repeat(100_000)), "limit of 128 levels"),
        (machine("", r#"<object type="OSDev"/>"#.repeat(65_537)), "limit of 65536 I/O devices"),
        (r#"<cpukind cpuset="0x1"/>"#.repeat(1025), "limit of 1024 kinds"),
        (machine("", "<a></b>".into()), "malformed: expected `</a>`"),
        (String::new(), "holds no `<object>`"),
    ] {
        let message = try_document(V2, &content).unwrap_err().to_string();
        assert!(message.contains(says), "{message}");
    }
}
