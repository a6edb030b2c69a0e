//! Nodes that lscpu or Slurm describe, and XML with something around it.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Sandbox, as_on_windows, builtin_xml, list};

/// 2 sockets of 12 cores, whose threads are N and N+24.
pub const OLD_LSCPU: &str = "Architecture:          x86_64
CPU(s):                48
Thread(s) per core:    2
Core(s) per socket:    12
Socket(s):             2
NUMA node(s):          2
L3 cache:              30720K
NUMA node0 CPU(s):     0-11,24-35
NUMA node1 CPU(s):     12-23,36-47
";

/// The sockets take turns in the CPUs' numbers.
const NEW_LSCPU: &str = "$ lscpu
Architecture:            x86_64
CPU(s):                  16
  On-line CPU(s) list:   0-15
Vendor ID:               GenuineIntel
    Thread(s) per core:  2
    Core(s) per socket:  4
    Socket(s):           2
Caches (sum of all):
  L3:                    64 MiB (4 instances)
NUMA:
  NUMA node0 CPU(s):     0-14:2
  NUMA node1 CPU(s):     1,3,5,7,9,11,13,15
";

pub const SCONTROL: &str = "NodeName=g1 Arch=x86_64 CoresPerSocket=4
   CPUAlloc=0 CPUEfctv=14 CPUTot=16 CPULoad=0.01
   Gres=gpu:mi250:4(S:0-1),shard:8
   OS=Linux 6.1 #1 SMP
   RealMemory=16384 AllocMem=0 Sockets=2 Boards=1
   CoreSpecCount=1 CPUSpecList=0-1
   State=IDLE ThreadsPerCore=2
   Reason=Sockets=9 is wrong
";

pub fn node_with_a_nic_down() -> String {
    let package = |index: u32, state: u32| {
        let (cpuset, nodeset) = (1 << index, 1 << index);
        format!(
            r#"<object type="Package" os_index="{index}" cpuset="0x{cpuset}">
            <object type="NUMANode" os_index="{index}" cpuset="0x{cpuset}" nodeset="0x{nodeset}"/>
            <object type="Core" cpuset="0x{cpuset}"><object type="PU" os_index="{index}" cpuset="0x{cpuset}"/></object>
            <object type="PCIDev" pci_busid="0000:{index}1:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
            <object type="OSDev" name="mlx5_{index}" osdev_type="3"><info name="Port1State" value="{state}"/></object>
            </object></object>"#
        )
    };
    let machine = r#"<object type="Machine" cpuset="0x3" nodeset="0x3">"#;
    format!(
        r#"<topology version="2.0">{machine}{}{}</object></topology>"#,
        package(0, 1),
        package(1, 4)
    )
}

fn read(text: &str) -> Value {
    let clean = Sandbox::new().file("node", text).json("topo node");
    assert_eq!(Sandbox::new().file("node", as_on_windows(text)).json("topo node"), clean);
    clean
}

#[test]
fn lscpus_summary_gives_the_numbers_that_its_numa_nodes_show() {
    let old = read(OLD_LSCPU);
    assert_eq!((&old["cores"][0], &old["packages"][1]), (&json!("0,24"), &json!("12-23,36-47")));
    assert_eq!((&old["lacks"], &old["numbering"]), (&json!(["caches", "devices"]), &Value::Null));
    let new = read(NEW_LSCPU);
    assert_eq!(new["l3"], json!(["0,2,8,10", "4,6,12,14", "1,3,9,11", "5,7,13,15"]));

    // One NUMA node says nothing of which CPUs are the threads of a core.
    let flat = OLD_LSCPU.replace("0-11,24-35", "0-47").replace("12-23,36-47", "");
    assert_eq!(read(&flat)["numbering"], "logical");
    let shown = Sandbox::new().file("node", flat).run("topo node").stdout;
    assert!(shown.contains("the caches; where GPUs and NICs sit; the OS's CPU numbers"), "{shown}");
}

#[test]
fn every_form_of_lscpu_gives_the_same_node() {
    let rows = || (0..16).map(|cpu| (cpu, cpu % 8, cpu % 2, cpu % 2 * 2 + cpu % 8 / 4));
    let parsable =
        rows().map(|(cpu, core, socket, l3)| format!("{cpu},{core},{socket},{socket},,{l3}"));
    let parsable =
        format!("# The following is\n# CPU,Core,Socket,Node,,L3\n{}\n", { parsable }.join("\n"));
    let extended = rows().map(|(cpu, core, socket, l3)| {
        format!(" {cpu} {socket} {socket} {core} {core}:{l3} yes 2400,0")
    });
    let extended = format!(
        "CPU NODE SOCKET CORE L1i:L3 ONLINE MHZ\n{}\n 16 - - - - no -\n",
        { extended }.join("\n")
    );
    let cpus = rows().map(|(cpu, core, socket, l3)| {
        json!({ "cpu": cpu, "node": socket, "socket": socket, "core": core, "l1i:l3": format!("{core}:{l3}") })
    });
    let fields = NEW_LSCPU.lines().filter_map(|line| line.trim().split_once(':'));
    let fields = fields.map(|(name, value)| json!({ "field": format!("{name}:"), "data": value }));
    let summary =
        json!({ "lscpu": [{ "field": "All:", "data": null, "children": fields.collect_vec() }] });
    let labelled = NEW_LSCPU.lines().map(|line| format!("0: {line}\n")).join("");
    for form in [
        parsable,
        extended,
        json!({ "cpus": cpus.collect_vec() }).to_string(),
        summary.to_string(),
        labelled,
    ] {
        assert_eq!(read(&form), read(NEW_LSCPU), "{form}");
    }
}

#[test]
fn a_summary_of_unlike_cores_is_refused_with_the_form_that_would_do() {
    let hybrid = Sandbox::new().file("node", OLD_LSCPU.replace("48", "40"));
    hybrid.refuses("topo node", &["make 48 CPUs and it has 40", "lscpu -e"]);
}

#[test]
fn summaries_of_several_nodes_must_agree() {
    assert_eq!(read(&NEW_LSCPU.repeat(2)), read(NEW_LSCPU));
    let two = Sandbox::new().file("node", [NEW_LSCPU, OLD_LSCPU].concat());
    two.refuses("topo node", &["several nodes", "`CPU(s)`"]);
}

#[test]
fn cpus_that_slurm_would_reset_are_refused() {
    Sandbox::new()
        .refuses("topo 'NodeName=n CPUs=64 Sockets=2'", &["reset them to 2", "CoresPerSocket"]);
    assert_eq!(list(&read("NodeName=n CPUs=64")["cores"]).len(), 64);
}

#[test]
fn slurms_descriptions_give_the_shape_the_kept_cores_and_the_gpus() {
    let node = read(SCONTROL);
    assert_eq!((&node["packages"], &node["disallowed"]), (&json!(["2-7", "8-15"]), &json!("0-1")));
    let gpus = list(&node["gpus"]).iter().map(|gpu| format!("{} {}", gpu["vendor"], gpu["cpus"]));
    assert_eq!({ gpus }.join(" ").replace('"', ""), "amd 2-7 amd 2-7 amd 8-15 amd 8-15");
    assert_eq!(node["numa"][1]["memory"], 8_u64 << 30);
    assert_eq!(read(&SCONTROL.replace('\n', " ")), node);

    let conf = "# NodeName=old CPUs=2\nClusterName=x\nNodeName=login\n\
        NodeName=DEFAULT CoresPerSocket=4 threadspercore=2 \\\n  RealMemory=16384 # Sockets=3\n\
        NodeName=g[1-4] CPUs=16 CpuSpecList=0 Gres=gpu:mi250:4(S:0,1)\nPartitionName=p Nodes=ALL\n";
    assert_eq!(read(conf), node);
    let mixed = Sandbox::new().file("node", format!("{conf}NodeName=c1 Sockets=1\n"));
    mixed.refuses("topo node", &["several kinds", "c1", "rankplan site"]);
    Sandbox::new().refuses("topo 'NodeName=a CPUs=many'", &["`CPUs=many` is not a number"]);
}

#[test]
fn slurm_keeps_the_last_core_of_each_socket_in_turn() {
    let node = read("NodeName=a Boards=1 SocketsPerBoard=2 CoresPerSocket=4 CoreSpecCount=3");
    assert_eq!(node["disallowed"], "3,6-7");
}

#[test]
fn xml_is_found_behind_a_banner_and_among_labelled_tasks() {
    let (xml, other) = (builtin_xml("polaris"), builtin_xml("genoa-2x24"));
    let banner = "<<< Welcome & good luck >>>\nsrun: job 7 queued\n";
    assert_eq!(read(&format!("{banner}{xml}Connection to <login> closed.\n")), read(&xml));
    let tasks = |second: &str| {
        let label =
            |task, text: &str| text.lines().map(|line| format!("{task:2}: {line}\n")).collect_vec();
        label(0, &xml).into_iter().interleave(label(10, second)).join("")
    };
    assert_eq!(read(&format!("{banner}{}", tasks(&xml))), read(&xml));
    Sandbox::new().file("node", tasks(&other)).refuses("topo node", &["their nodes differ"]);
}

#[test]
fn a_plan_says_what_it_took_for_granted() {
    let sandbox = Sandbox::new().file("node", OLD_LSCPU);
    assert_eq!(sandbox.verdict("plan --topology node -n 24"), "");
    let finding = sandbox.finding("plan --topology node -n 4", "assumed");
    assert_eq!(
        finding["details"],
        json!(["which cores share an L3, so a rank may lie across two"])
    );
    assert_eq!(
        sandbox.verdict("plan --topology node -n 24 --split l3 --mpi openmpi"),
        "note[assumed]"
    );
}

#[test]
fn no_error_rests_on_what_a_description_lacks() {
    let node = "--topology 'NodeName=a Sockets=2 CoresPerSocket=4 ThreadsPerCore=2'";
    for (line, code) in [
        ("mpirun -np 4 --map-by ppr:1:numa ./app", "launcher-refuses"),
        ("mpirun -np 4 --map-by ppr:1:l3cache ./app", "launcher-refuses"),
        ("srun -n 2 --cpu-bind=map_cpu:2,10 ./app", "mask-outside-step"),
    ] {
        let script = format!("#!/bin/bash\n#SBATCH -N1 -n4 -c2\n{line}\n");
        let site = "slurm = '24.11'\n[partitions.p]\n";
        let sandbox = Sandbox::new().file("job.sh", script).file("site.toml", site);
        let check = |node| format!("check job.sh --site site.toml --mpi openmpi@4.1.4 {node}");
        let known = sandbox.verdict(&check("--topology 'pack:2 [numa] core:4 pu:2'"));
        assert!(known.contains(&format!("error[{code}]")), "{line}: {known}");
        let report = sandbox.json(&check(node));
        assert!(list(&report["findings"]).iter().all(|it| it["severity"] != "error"), "{report}");
        assert_eq!(report["partial"], true);
    }
}

#[test]
fn gpus_that_are_only_counted_are_planned() {
    let site = "[partitions.g]\ntopology = 'pack:1 [numa] core:8 pu:1'\ngpus = 2\n";
    let sandbox = Sandbox::new().file("site.toml", site).file("node", OLD_LSCPU);
    let job = "plan --site site.toml --gpus-per-rank 1";
    assert_eq!([sandbox.column(job, "cpus"), sandbox.column(job, "gpus")], ["0-3 4-7", "0 1"]);
    let details = &sandbox.finding(job, "assumed")["details"];
    assert!(list(details).contains(&json!("which cores each GPU is near")), "{details}");
    assert_eq!(
        sandbox.column("plan --topology node --node-gpus 3 --gpus-per-rank 1", "gpus"),
        "0 1 2"
    );

    let amd = sandbox.file("site.toml", format!("{site}gpu-types = ['mi300a']"));
    let script = amd.run("script --site site.toml --gpus-per-rank 1 --launcher srun -- app").stdout;
    assert!(script.contains("export ROCR_VISIBLE_DEVICES="), "{script}");
}

#[test]
fn a_rank_is_told_when_its_near_nic_was_down() {
    let sandbox = Sandbox::new().file("node", node_with_a_nic_down());
    let finding = sandbox.finding("plan --topology node -n 2", "nic-far");
    assert_eq!(finding["message"], "rank 0 has a NIC that is not local to its cores: mlx5_1");
    assert_eq!(finding["details"], json!(["down when the node was captured: mlx5_0"]));
    assert!(sandbox.run("topo node").stdout.contains("down at the capture"));
    let mended =
        sandbox.file("node", node_with_a_nic_down().replace(r#"value="1""#, r#"value="4""#));
    assert_eq!(mended.verdict("plan --topology node -n 2"), "");
}
