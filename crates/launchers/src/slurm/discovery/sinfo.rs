//! A profile from the saved output of sinfo, which has the nodes and nothing of the policy.

use itertools::Itertools;
use rankplan_model::topology::{Record, SlurmNode};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::draft::{PartitionDraft, SiteDraft};
use super::error::DiscoveryError;
use super::keys::Keys;
use super::kinds::{Kinds, Node, Traits};

/// A profile that lacks one of these keys would claim its default. A QOS may lift the time limit.
const UNTOLD: &[&str] = &[
    "exclusive",
    "grants",
    "threads-per-core",
    "one-task-per-core",
    "socket",
    "cpu-bind",
    "distribution",
    "cpus-per-gpu",
    "ignores-memory",
    "allow-core-spec",
    "max-time",
];

struct Row<'a> {
    partition: &'a str,
    is_default: bool,
    max_time: Option<TimeLimit>,
}

impl SiteDraft {
    pub fn from_sinfo(output: &str) -> Result<Self, DiscoveryError> {
        let lines = (1..).zip(output.lines());
        let lines =
            lines.filter(|(_, line)| !line.trim().is_empty() && !line.starts_with("NODELIST"));
        let parsed = lines.map(|(number, line)| parse(line).ok_or(DiscoveryError::Line(number)));
        let (nodes, rows): (Vec<_>, Vec<_>) = parsed.process_results(|rows| rows.unzip())?;
        if nodes.is_empty() {
            return Err(DiscoveryError::Empty);
        }
        let kinds = Kinds::of(&nodes);
        let hosts = rows.iter().zip(&nodes).map(|(row, node)| (row.partition, node.host.clone()));
        let hosts = hosts.into_group_map();
        let partitions = rows.iter().unique_by(|row| row.partition).map(|row| {
            let mut keys = Keys::default();
            keys.flag("default", row.is_default);
            keys.set_text("max-time", row.max_time);
            keys.infer(UNTOLD);
            let kinds = kinds.among(&hosts[row.partition]);
            PartitionDraft { name: row.partition.to_owned(), keys, kinds }
        });
        let mut keys = Keys::default();
        keys.set("scheduler", "slurm");
        // sinfo leaves out hidden partitions.
        keys.flag("incomplete", true);
        Ok(Self::new(keys, partitions.collect()))
    }
}

fn parse(line: &str) -> Option<(Node, Row<'_>)> {
    let [host, partition, cpus, sockets, cores, threads, memory, gres, time] =
        line.split('|').map(str::trim).collect_array()?;
    let keys = ["CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore", "Gres"];
    let record = Record::of(keys.into_iter().zip([cpus, sockets, cores, threads, gres]));
    let traits = Traits {
        shape: SlurmNode::of(&record).ok()?,
        memory: memory.parse::<Mebibytes>().ok()?.0,
        features: None,
        cpu_bind: None,
    };
    let name = partition.trim_end_matches('*');
    let row = Row {
        partition: Some(name)
            .filter(|name| !name.is_empty() && !name.contains(char::is_control))?,
        is_default: partition.ends_with('*'),
        max_time: time.parse().ok().filter(|&time| time != TimeLimit::Unlimited),
    };
    Some((Node { host: host.parse().ok()?, traits, weight: 1, processor: None }, row))
}
