//! Slurm's nodes, sorted into kinds.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::level::Level;
use rankplan_model::topology::{Record, SlurmNode};
use rankplan_model::units::Mebibytes;

use super::keys::Keys;

/// Some sites name a node's rack among its features, or give each node its own measured memory.
const MOST_KINDS: usize = 100;

/// What decides whether a node suits a job.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Traits {
    pub shape: SlurmNode,
    /// In MiB, less what is kept for the system.
    pub memory: u64,
    /// Nothing if they are not known.
    pub features: Option<BTreeSet<String>>,
    pub cpu_bind: Option<String>,
}

pub struct Node {
    pub host: Host,
    pub traits: Traits,
    /// Slurm hands out light nodes first.
    pub weight: u32,
    /// Slurm knows it only of a node that has been up.
    pub processor: Option<String>,
}

impl Node {
    /// `socket` is what the cluster's settings make a socket. MemSpecLimit counts only where Slurm
    /// hands out memory.
    pub fn of(record: &Record, socket: Option<Level>, hands_out_memory: bool) -> Option<Self> {
        let mut shape = SlurmNode::of(record).ok()?;
        shape.socket = socket.unwrap_or(shape.socket);
        let kept = record.parsed("MemSpecLimit").filter(|_| hands_out_memory).unwrap_or(0);
        let features = record.list("AvailableFeatures").chain(record.list("ActiveFeatures"));
        let traits = Traits {
            shape,
            memory: record.parsed::<u64>("RealMemory")?.saturating_sub(kept),
            features: Some(features.map(str::to_owned).collect()),
            cpu_bind: binding_in(record, "CpuBind").map(str::to_owned),
        };
        Some(Self {
            host: record.name().parse().ok()?,
            traits,
            weight: record.parsed("Weight").unwrap_or(1),
            processor: record.get("Arch").map(str::to_owned),
        })
    }
}

/// The binding among the items of a value.
pub fn binding_in(record: &Record, key: &str) -> Option<&'static str> {
    ["none", "threads", "cores", "sockets", "ldoms"].into_iter().find(|name| record.has(key, name))
}

#[derive(Clone, Debug)]
pub struct Kind {
    /// The cluster's first node of this kind.
    pub name: Host,
    pub traits: Traits,
    weight: u32,
    processors: BTreeSet<String>,
    /// It has the most memory and all the features of nodes that differ in those.
    is_merged: bool,
}

pub struct Kinds {
    kinds: Vec<Kind>,
    /// Each host's place in Slurm's order, and its kind.
    of_host: HashMap<Host, (usize, usize)>,
}

impl Kinds {
    pub fn of(nodes: &[Node]) -> Self {
        let is_varied = nodes.iter().map(|node| &node.traits).unique().nth(MOST_KINDS).is_some();
        let (mut kinds, mut of_host) = (Vec::<Kind>::new(), HashMap::new());
        let mut numbers = HashMap::new();
        for (place, Node { host, traits, weight, processor }) in nodes.iter().enumerate() {
            let details = (!is_varied).then_some((traits.memory, &traits.features));
            let number =
                *numbers.entry((&traits.shape, &traits.cpu_bind, details)).or_insert_with(|| {
                    let (name, traits) = (host.clone(), traits.clone());
                    kinds.push(Kind {
                        name,
                        traits,
                        weight: *weight,
                        processors: BTreeSet::new(),
                        is_merged: false,
                    });
                    kinds.len() - 1
                });
            kinds[number].admit(traits, *weight);
            kinds[number].processors.extend(processor.clone());
            of_host.entry(host.clone()).or_insert((place, number));
        }
        Self { kinds, of_host }
    }

    pub fn knows(&self, host: &Host) -> bool {
        self.of_host.contains_key(host)
    }

    /// The kinds among `hosts`, each with its own of them. First comes the one that Slurm prefers,
    /// or else the smallest, so that what is planned for it fits on all.
    pub fn among(&self, hosts: &[Host]) -> Vec<(Kind, Vec<Host>)> {
        let known = hosts.iter().unique().filter_map(|host| Some((*self.of_host.get(host)?, host)));
        let in_order = known.sorted_by_key(|&(place, _)| place);
        let by_kind = in_order.map(|((_, kind), host)| (kind, host.clone())).into_group_map();
        let preferred = by_kind.into_iter().sorted_by_key(|&(number, _)| {
            let Kind { weight, traits: Traits { shape, memory, .. }, .. } = &self.kinds[number];
            let cpus = shape.sockets * shape.cores_per_socket * shape.threads_per_core;
            (*weight, cpus, *memory, number)
        });
        preferred.map(|(number, hosts)| (self.kinds[number].clone(), hosts)).collect()
    }
}

impl Kind {
    fn admit(&mut self, traits: &Traits, weight: u32) {
        self.weight = self.weight.min(weight);
        if self.traits != *traits {
            self.is_merged = true;
            self.traits.memory = self.traits.memory.max(traits.memory);
            let more = traits.features.iter().flatten().cloned();
            self.traits.features.iter_mut().for_each(|features| features.extend(more.clone()));
        }
    }

    /// As `--topology` takes it.
    pub fn description(&self) -> String {
        format!("NodeName={} {}", self.name, self.traits.shape)
    }

    /// All but its topology.
    pub fn keys(&self, hosts: &[Host]) -> Keys {
        let Traits { shape, memory, features, cpu_bind } = &self.traits;
        let mut keys = Keys::default();
        keys.set("nodes", hostlist::compress(hosts));
        keys.set("memory", Mebibytes(*memory).to_string());
        keys.set("gpus", shape.gpu_count());
        let models = shape.gpus.iter().filter_map(|gres| gres.model.as_deref()).unique();
        keys.set("gpu-types", models.collect_vec());
        keys.set_some("features", features.as_ref().map(|all| all.iter().cloned().collect_vec()));
        keys.set_text("processor", self.processors.iter().exactly_one().ok());
        keys.set_text("socket", Some(shape.socket).filter(|&level| level != Level::Package));
        keys.set_text("cpu-bind", cpu_bind.as_ref());
        keys.flag("counts-cores", shape.counts_cores);
        if self.is_merged {
            keys.infer(&["memory", "features"]);
        }
        keys
    }
}
