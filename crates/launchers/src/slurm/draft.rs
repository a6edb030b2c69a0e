//! A first site profile, from what Slurm knows.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::quoting::quote;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_model::system::System;
use rankplan_model::units::{Mebibytes, TimeLimit};
use toml::Value;

/// The same on every release, unlike `--json`.
const COLUMNS: &str = "%N|%P|%c|%X|%Y|%Z|%m|%G|%l";

#[derive(Debug, thiserror::Error)]
pub enum SinfoError {
    #[error("cannot run sinfo: {0}; run this on the cluster, or give saved output with --sinfo")]
    Start(#[from] io::Error),
    #[error("sinfo failed: {0}")]
    Failed(String),
    #[error("line {0} is not output of `sinfo -Nh -o '{COLUMNS}'`")]
    Line(usize),
    #[error("sinfo lists no nodes")]
    Empty,
}

pub struct SiteDraft {
    mpi: Option<Mpi>,
    slurm: Option<SlurmVersion>,
    nodes: Vec<ListedNode>,
}

struct ListedNode {
    host: Host,
    partition: String,
    is_default: bool,
    /// Sockets, cores in each, and threads in each of those.
    shape: [u32; 3],
    memory: Mebibytes,
    gpus: u32,
    max_time: Option<TimeLimit>,
}

impl SiteDraft {
    pub fn from_sinfo(system: &dyn System, mpi: Option<Mpi>) -> Result<Self, SinfoError> {
        let slurm = sinfo(system, &["--version"])?
            .split_whitespace()
            .last()
            .and_then(|version| version.parse().ok());
        Ok(Self { mpi, slurm, ..Self::parse(&sinfo(system, &["-Nh", "-o", COLUMNS])?)? })
    }

    pub fn parse(output: &str) -> Result<Self, SinfoError> {
        let lines = (1..)
            .zip(output.lines())
            .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with("NODELIST"));
        let nodes: Vec<ListedNode> = lines
            .map(|(number, line)| ListedNode::parse(line).ok_or(SinfoError::Line(number)))
            .try_collect()?;
        if nodes.is_empty() {
            Err(SinfoError::Empty)
        } else {
            Ok(Self { mpi: None, slurm: None, nodes })
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "# A draft. Slurm knows nothing of L3 caches, NUMA nodes, devices or the OS's CPU numbers:"
        )?;
        writeln!(
            out,
            "# capture each partition's topology with the command above it, and name that file instead."
        )?;
        self.mpi.iter().try_for_each(|mpi| writeln!(out, "mpi = \"{mpi}\""))?;
        self.slurm.iter().try_for_each(|slurm| writeln!(out, "slurm = \"{slurm}\""))?;
        for name in self.nodes.iter().map(|node| &node.partition).unique() {
            write_partition(
                name,
                &self.nodes.iter().filter(|node| node.partition == *name).collect_vec(),
                out,
            )?;
        }
        Ok(())
    }
}

/// A partition of unlike nodes is drafted from its smallest, so that what is planned fits on all.
fn write_partition(name: &str, nodes: &[&ListedNode], out: &mut dyn Write) -> io::Result<()> {
    let Some(smallest) =
        nodes.iter().min_by_key(|node| node.shape.iter().map(|&n| u128::from(n)).product::<u128>())
    else {
        return Ok(());
    };
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    writeln!(
        out,
        "\n[partitions.{}]",
        if is_bare { name.to_owned() } else { Value::from(name).to_string() }
    )?;
    if smallest.is_default {
        writeln!(out, "default = true")?;
    }
    if !nodes.iter().map(|node| node.shape).all_equal() {
        writeln!(out, "# The nodes differ; this is the smallest, {}.", smallest.host)?;
    }
    let file = format!("{name}.xml");
    writeln!(
        out,
        "# srun -p {} -N1 --exclusive lstopo --of xml --disallowed > {}",
        quote(name),
        quote(&file)
    )?;
    let [sockets, cores, threads] = smallest.shape;
    writeln!(out, "topology = \"pack:{sockets} [numa] core:{cores} pu:{threads}\"")?;
    let hosts = nodes.iter().map(|node| node.host.clone()).unique().collect_vec();
    writeln!(out, "nodes = \"{}\"", hostlist::compress(&hosts))?;
    writeln!(
        out,
        "memory = \"{}\"",
        nodes.iter().map(|node| node.memory).min().unwrap_or(smallest.memory)
    )?;
    smallest.max_time.iter().try_for_each(|time| writeln!(out, "max-time = \"{time}\""))?;
    let gpus = nodes.iter().map(|node| node.gpus).min().filter(|&gpus| gpus > 0);
    gpus.iter().try_for_each(|gpus| writeln!(out, "gpus = {gpus}"))
}

impl ListedNode {
    fn parse(line: &str) -> Option<Self> {
        let [host, partition, _cpus, sockets, cores, threads, memory, gres, time] =
            line.split('|').map(str::trim).collect_array()?;
        let number = |text: &str| text.parse().ok().filter(|&number| number > 0);
        // `gpu:a100:4(S:0-1),mps:400`: the count is the last field before the sockets.
        let gpus = gres.split(',').filter(|item| item.starts_with("gpu:"));
        let gpus =
            gpus.filter_map(|item| item.split('(').next()?.rsplit(':').next()?.parse::<u32>().ok());
        Some(Self {
            host: host.parse().ok()?,
            partition: Some(partition.trim_end_matches('*'))
                .filter(|name| !name.is_empty() && !name.contains(char::is_control))?
                .to_owned(),
            is_default: partition.ends_with('*'),
            shape: [number(sockets)?, number(cores)?, number(threads)?],
            memory: memory.parse().ok()?,
            gpus: gpus.fold(0, u32::saturating_add),
            max_time: time.parse().ok().filter(|&time| time != TimeLimit::Unlimited),
        })
    }
}

fn sinfo(system: &dyn System, arguments: &[&str]) -> Result<String, SinfoError> {
    let output = system.run(Path::new("sinfo"), arguments)?;
    if output.succeeded {
        Ok(output.stdout)
    } else {
        Err(SinfoError::Failed(output.stderr.trim().into()))
    }
}
