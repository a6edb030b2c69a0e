//! Random clusters: partitions `a`, with GPUs, and `b` of two nodes each, and `mixed` of all four.

use std::fmt;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::rigs;

use crate::options::{Words, fixed, joined, maybe, one_of};

const ACCOUNTS: &str = "add qos short,long,secret,cap
add account physics,biology,chemistry
add user nobody Account=physics,biology DefaultAccount=physics";

#[derive(Clone, Debug)]
pub struct Site {
    /// Sockets, cores in each, and threads in each of those.
    shapes: [[u32; 3]; 2],
    pub conf: String,
    /// Commands for root, once the cluster is up.
    pub updates: String,
    /// Commands for sacctmgr, before that. None for a cluster without slurmdbd.
    pub accounts: &'static str,
}

impl Site {
    /// As the arguments of on-slurm.sh.
    pub fn partitions(&self, folder: &Path) -> Vec<String> {
        let each = [("a", ":2"), ("b", "")].into_iter().zip(self.shapes);
        let partition = |((name, gpus), [sockets, cores, threads]): (_, [u32; 3])| {
            let xml = folder.join(format!("{name}.xml"));
            rigs::write_xml(&format!("pack:{sockets} [numa] core:{cores} pu:{threads}"), &xml);
            format!("{name}:2:{}{gpus}", xml.display())
        };
        each.map(partition).collect()
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nodes {:?}\n{}\n{}", self.shapes, self.conf, self.updates)
    }
}

fn partition(start: &'static str, has_accounts: bool) -> Words {
    let accounts =
        [maybe(0.4, "QOS=", "cap"), maybe(0.2, "", "AllowQos=normal,short DenyQos=short")];
    joined(
        " ",
        [
            fixed(start),
            maybe(0.35, "OverSubscribe=", "EXCLUSIVE EXCLUSIVE EXCLUSIVE YES:2 FORCE:2"),
            maybe(0.5, "MaxTime=", "15 60"),
            maybe(0.2, "", "MaxNodes=1 MaxNodes=1 MaxNodes=2 MaxNodes=2 MinNodes=2"),
            maybe(0.1, "MaxCPUsPerNode=", "4 6"),
            maybe(0.2, "", "DefMemPerCPU=900 DefMemPerCPU=1500 DefMemPerNode=3000"),
            maybe(0.15, "", "MaxMemPerCPU=2000 MaxMemPerNode=12000"),
            maybe(0.15, "", "DefCpuPerGPU=2 DefCpuPerGPU=4 DefMemPerGPU=4000"),
            maybe(0.1, "CpuBind=", "core thread socket none"),
            if has_accounts { joined(" ", accounts) } else { fixed("") },
        ],
    )
}

fn conf(has_accounts: bool) -> Words {
    let units = "CR_Core_Memory CR_Core_Memory CR_Core_Memory CR_Core CR_CPU_Memory CR_CPU \
        CR_Socket_Memory CR_Core_Memory,CR_ONE_TASK_PER_CORE";
    let select = joined(
        ",",
        [
            one_of("SelectTypeParameters=", units),
            maybe(0.2, "CR_CORE_DEFAULT_DIST_BLOCK", ""),
            maybe(0.1, "CR_Pack_Nodes", ""),
        ],
    );
    // Every shape has 8 cores.
    let nodes = [
        fixed("NodeName=DEFAULT Features=slow"),
        maybe(0.3, "MemSpecLimit=", "1000"),
        maybe(0.25, "", "CPUs=8 CPUs=8 CoreSpecCount=1"),
    ];
    let enforced =
        one_of("AccountingStorageEnforce=", "limits,qos limits,qos safe,qos associations limits");
    joined("\n", [
        prop_oneof![12 => select, 1 => fixed("SelectType=select/linear\nSelectTypeParameters=CR_Memory")].boxed(),
        one_of("", "DefMemPerCPU=500 DefMemPerCPU=1000 DefMemPerNode=2000 DefMemPerNode=0"),
        maybe(0.15, "", "MaxMemPerCPU=2000 MaxMemPerNode=12000"),
        maybe(0.5, "EnforcePartLimits=", "ALL ANY"),
        maybe(0.2, "Task", "PluginParam=cores PluginParam=threads PluginParam=autobind=cores PluginParam=autobind=threads Plugin=task/none"),
        if has_accounts { enforced } else { fixed("") },
        joined(" ", nodes),
        partition("PartitionName=mixed Nodes=a[1-2],b[1-2]", has_accounts),
        partition("PartitionName=DEFAULT State=UP", has_accounts),
    ])
}

fn qos(name: &str) -> Words {
    let flags = "DenyOnLimit DenyOnLimit PartitionTimeLimit OverPartQOS PartitionMaxNodes,PartitionMinNodes,DenyOnLimit";
    joined(
        " ",
        [
            Just(format!("sacctmgr -Qi modify qos {name} set Priority=1")).boxed(),
            maybe(0.6, "MaxWall=", "10 30 60 120"),
            maybe(
                0.5,
                "",
                "MaxTRES=node=1 MaxTRES=cpu=8 MaxTRES=gres/gpu=1 MaxTRESPerUser=cpu=12 GrpTRES=node=2 MaxTRESPerNode=cpu=4",
            ),
            maybe(0.05, "MinTRES=", "gres/gpu=1 node=2"),
            maybe(0.6, "Flags=", flags),
        ],
    )
}

/// The database learns of GPUs only once the controller runs, so the limits come after it.
fn limits() -> Words {
    let user = [
        fixed("sacctmgr -Qi modify user nobody set QOS=normal,short,long"),
        maybe(0.4, "DefaultQOS=", "short normal"),
        maybe(0.2, "MaxWall=", "15"),
    ];
    joined("\n", [qos("short"), qos("long"), qos("secret"), qos("cap"), joined(" ", user)])
}

pub fn site(has_accounts: bool) -> impl Strategy<Value = Site> {
    let shape = || select(&[[2, 4, 2], [2, 4, 2], [2, 4, 1], [1, 8, 2], [1, 8, 1], [4, 2, 2]]);
    let of_nodes = [
        fixed("scontrol update NodeName=a[1-2]"),
        prop_oneof![fixed("AvailableFeatures=fast ActiveFeatures=fast"), one_of("Weight=", "0 9")]
            .boxed(),
    ];
    let updates =
        joined("\n", [joined(" ", of_nodes), if has_accounts { limits() } else { fixed("") }]);
    let accounts = if has_accounts { ACCOUNTS } else { "" };
    ([shape(), shape()], conf(has_accounts), updates)
        .prop_map(move |(shapes, conf, updates)| Site { shapes, conf, updates, accounts })
        .prop_filter(
            "slurmctld does not start where a reserved core takes the only socket",
            |site| {
                let has_one_socket = site.shapes.iter().any(|[sockets, ..]| *sockets == 1);
                !(has_one_socket
                    && site.conf.contains("CR_Socket")
                    && site.conf.contains("CoreSpec"))
            },
        )
}
