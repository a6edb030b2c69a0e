//! A site profile, ready to be written.

use std::collections::HashMap;
use std::fmt;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::quoting::quote;
use rankplan_model::release::Mpi;

use super::keys::{Keys, quoted};
use super::kinds::Kind;

pub struct SiteDraft {
    pub(super) keys: Keys,
    pub(super) partitions: Vec<PartitionDraft>,
    /// By the name of the kind.
    captures: HashMap<Host, Capture>,
}

pub(super) struct PartitionDraft {
    pub name: String,
    pub keys: Keys,
    pub kinds: Vec<(Kind, Vec<Host>)>,
}

/// A kind of node, and how to get one.
pub struct Specimen {
    pub name: Host,
    /// What Slurm knows of it, as `--topology` takes that.
    pub description: String,
    /// The options with which srun starts one task on a whole node of the kind.
    pub srun_options: Vec<String>,
}

/// The hardware of a kind of node, in a file.
pub struct Capture {
    pub file: String,
    /// Where the file shows cores that Slurm keeps from jobs.
    pub allowed_cpus: Option<CpuSet>,
}

impl SiteDraft {
    pub(super) fn new(keys: Keys, partitions: Vec<PartitionDraft>) -> Self {
        Self { keys, partitions, captures: HashMap::new() }
    }

    pub fn set_mpi(&mut self, mpi: Option<Mpi>) {
        self.keys.set_text("mpi", mpi);
    }

    /// One of each kind, from the first partition that has it.
    pub fn specimens(&self) -> Vec<Specimen> {
        let all =
            self.partitions.iter().flat_map(|it| it.kinds.iter().map(move |(kind, _)| (it, kind)));
        all.unique_by(|(_, kind)| &kind.name)
            .map(|(partition, kind)| partition.specimen(kind))
            .collect()
    }

    pub fn add_capture(&mut self, specimen: Specimen, capture: Capture) {
        self.captures.insert(specimen.name, capture);
    }

    fn keys_of(&self, kind: &Kind, hosts: &[Host]) -> Keys {
        let mut keys = Keys::default();
        match self.captures.get(&kind.name) {
            Some(Capture { file, allowed_cpus }) => {
                keys.set("topology", file.as_str());
                keys.set_text("allowed-cpus", allowed_cpus.as_ref());
            }
            None => {
                keys.set("topology", kind.description());
                keys.infer(&["topology"]);
            }
        }
        keys.or(kind.keys(hosts))
    }

    fn write_capture_line(
        &self,
        partition: &PartitionDraft,
        kind: &Kind,
        f: &mut fmt::Formatter,
    ) -> fmt::Result {
        if self.captures.contains_key(&kind.name) {
            return Ok(());
        }
        let options = partition.specimen(kind).srun_options;
        let options = options.iter().map(|option| quote(option)).join(" ");
        writeln!(f, "# srun {options} lstopo --of xml --disallowed > {}.xml", kind.name)
    }
}

impl PartitionDraft {
    fn specimen(&self, kind: &Kind) -> Specimen {
        let others = self.kinds.iter().filter(|(other, _)| other.name != kind.name);
        let others = others.flat_map(|(_, hosts)| hosts.iter().cloned()).collect_vec();
        let gpus = kind.traits.shape.gpu_count();
        let options = [
            Some(format!("--partition={}", self.name)),
            Some("-N1".to_owned()),
            Some("-n1".to_owned()),
            Some("--exclusive".to_owned()),
            (gpus > 0).then(|| format!("--gres=gpu:{gpus}")),
            (!others.is_empty()).then(|| format!("--exclude={}", hostlist::compress(&others))),
        ];
        let srun_options = options.into_iter().flatten().collect();
        Specimen { name: kind.name.clone(), description: kind.description(), srun_options }
    }
}

impl fmt::Display for SiteDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds = self.partitions.iter().flat_map(|partition| &partition.kinds);
        if kinds.any(|(kind, _)| !self.captures.contains_key(&kind.name)) {
            writeln!(
                f,
                "# Slurm knows nothing of L3 caches, NUMA nodes, NICs or the OS's CPU numbers. Run"
            )?;
            writeln!(
                f,
                "# `rankplan site --capture DIR`; or capture each kind of node with the command above its"
            )?;
            writeln!(
                f,
                "# topology, name that file instead, and take `topology` out of `inferred`."
            )?;
        }
        write!(f, "{}", self.keys)?;
        let mut policies = self.partitions.iter().map(|it| it.keys.clone()).collect_vec();
        let defaults = Keys::take_common(&mut policies);
        if !defaults.is_empty() {
            write!(f, "\n[defaults]\n{defaults}")?;
        }
        for (partition, policy) in self.partitions.iter().zip(policies) {
            let table = format!("partitions.{}", quoted(&partition.name));
            writeln!(f, "\n[{table}]")?;
            if let [(kind, hosts)] = partition.kinds.as_slice() {
                self.write_capture_line(partition, kind, f)?;
                write!(f, "{}", self.keys_of(kind, hosts).or(policy))?;
                continue;
            }
            write!(f, "{policy}")?;
            for (kind, hosts) in &partition.kinds {
                writeln!(f, "\n[[{table}.kinds]]")?;
                self.write_capture_line(partition, kind, f)?;
                write!(f, "{}", self.keys_of(kind, hosts))?;
            }
        }
        Ok(())
    }
}
