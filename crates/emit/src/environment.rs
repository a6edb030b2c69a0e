//! What each rank needs beside its CPUs: variables for OpenMP, GPUs, NICs and MPI, and a memory policy.

use itertools::Itertools;
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::Target;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Job, Mca, MemoryPolicy, Trainer, Unit};
use rankplan_model::plan::{Binding, COPY_VARIABLE, Layout};
use rankplan_model::topology::{Nic, NicKind, Topology};
use rankplan_planner::predict::Stack;

use super::gpus::{self, GpuSetup, Hierarchy};
use super::preload;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RankSetup {
    pub cpus: CpuSet,
    pub program: usize,
    pub variables: Vec<(String, String)>,
    pub gpus: Option<GpuSetup>,
    /// The OS indexes of the NUMA nodes for the memory policy; empty without one.
    pub memory_nodes: Vec<u32>,
}

impl RankSetup {
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }
}

pub const WORLD_SIZE: &str = "WORLD_SIZE";
pub const OWN_NICS: &str = "RANKPLAN_NICS";

/// Whether, under `run`, a value of the user's wins over the plan's. The others state facts of this launch.
pub fn is_overridable(variable: &str) -> bool {
    !variable.starts_with("RANKPLAN_")
        && !["LOCAL_RANK", "LOCAL_WORLD_SIZE", WORLD_SIZE].contains(&variable)
}

/// Whether each rank also needs `RANK`, `MASTER_ADDR` and `MASTER_PORT`.
pub fn needs_rendezvous(job: &Job) -> bool {
    let writer = NamedLauncher::of(&job.options.launch).and_then(NamedLauncher::other);
    job.launched_for.is_some_and(Trainer::uses_torch_distributed)
        && !writer.is_some_and(|writer| writer.properties().is_agent)
}

/// `MASTER_PORT` is one of these, picked for each job. The kernel hands out none of them by itself.
pub const MASTER_PORTS: std::ops::Range<u16> = 20_000..30_000;

/// One for each of the plan's bindings. `hierarchy` is the one in force for Intel's GPUs, if any is.
pub fn rank_setups(
    launcher: NamedLauncher,
    target: &Target,
    job: &Job,
    hierarchy: Option<Hierarchy>,
) -> Vec<RankSetup> {
    let (Target { plan, mpi, .. }, options) = (*target, &job.options.launch);
    let stack = Stack { mpi, launcher, preload: options.preloads() };
    let mca = [safeguards(target), options.mca.clone()].concat();
    let world = plan.ranks_per_copy();
    let of_copies = (plan.copies > 1)
        .then(|| plan.parts_by_copy().flatten().map(|part| part.ranks).all_equal_value().ok());
    let of_layout = |(index, layout): (usize, Layout)| {
        // A short last node has the layout of the full ones.
        let (layout, runs) = (&layout, plan.nodes.iter().filter(|run| run.layout == index));
        let on_each_node =
            of_copies.unwrap_or_else(|| runs.map(|run| run.ranks).all_equal_value().ok());
        let topology = plan.topology_of(layout);
        let gpus = gpus::setups(topology, &layout.ranks, job, hierarchy);
        let for_preload = preload::variables(topology, layout, options, stack);
        let each = itertools::izip!(0_u32.., &layout.ranks, gpus, for_preload);
        let setups = each.map(|(local_rank, rank, gpus, for_preload)| {
            let mut variables = open_mp(layout, rank, job);
            if needs_rendezvous(job) {
                variables.extend(on_each_node.map(|ranks| ("LOCAL_WORLD_SIZE", ranks.to_string())));
                variables.push(("LOCAL_RANK", local_rank.to_string()));
                variables.push((WORLD_SIZE, world.to_string()));
            }
            if job.options.copies == Some(1) {
                variables.push((COPY_VARIABLE, "0".into()));
            }
            variables.extend(nics(topology, rank, options.bind_nics));
            variables.extend(for_preload);
            let planned = variables.into_iter().map(|(name, value)| (name.to_owned(), value));
            let memory_nodes = options.mem_bind.map(|policy| memory_nodes(topology, rank, policy));
            RankSetup {
                cpus: rank.cpus.clone(),
                program: rank.program,
                variables: planned.chain(Mca::variables(&mca)).collect(),
                gpus,
                memory_nodes: memory_nodes.unwrap_or_default(),
            }
        });
        setups.collect_vec()
    };
    let by_copy = plan.layouts.iter().enumerate().flat_map(|(index, layout)| {
        let (machine, unit) = (layout.machine, layout.unit);
        let own = move |ranks| Layout { machine, reserved: layout.reserved.clone(), unit, ranks };
        layout.by_copy().map(move |ranks| (index, own(ranks.to_vec())))
    });
    by_copy.flat_map(of_layout).collect()
}

/// In an order that comes back to a node, Open MPI 5's component `han` gives the parts of a gather or
/// a scatter to the wrong ranks, unless the root is the first of its node. Module 3 is `tuned`.
fn safeguards(target: &Target) -> Vec<Mca> {
    let has_han = target.mpi.is_open_mpi() && target.mpi.version.0 >= 5;
    let affected =
        ["gather", "scatter"].into_iter().filter(|_| has_han && target.returns_to_nodes());
    let name = |call| format!("coll_han_{call}_dynamic_global_communicator_module");
    affected.filter_map(|call| Mca::new(&name(call), "3").ok()).collect()
}

/// What must stand before a bare launch line, for the program's results to be right.
pub fn safety_variables(target: &Target) -> Vec<(String, String)> {
    Mca::variables(&safeguards(target)).collect()
}

type Variables = Vec<(&'static str, String)>;

/// Abstract places stay inside the rank's affinity, so one value serves every rank.
fn open_mp(layout: &Layout, rank: &Binding, job: &Job) -> Variables {
    let binding = job.options.launch.bind_threads;
    let places = if layout.unit == Unit::Core { "cores" } else { "threads" };
    let pinning =
        binding.map(|how| [("OMP_PLACES", places.to_owned()), ("OMP_PROC_BIND", how.to_string())]);
    let is_told = !job.own_thread_counts.contains(&rank.program);
    let count = is_told.then(|| ("OMP_NUM_THREADS", rank.threads.to_string()));
    count.into_iter().chain(pinning.into_iter().flatten()).collect()
}

fn nics(topology: &Topology, rank: &Binding, restricts: bool) -> Variables {
    let of_kind = |kind| {
        let own = topology.nics.iter().filter(|nic| restricts && rank.nics.contains(&nic.name));
        own.filter(move |nic| nic.kind == kind)
    };
    // Slingshot's interface hsn2 is its device cxi2.
    let cxi = |nic: &Nic| {
        let number: u32 = nic.name.trim_start_matches(char::is_alphabetic).parse().ok()?;
        Some(format!("cxi{number}"))
    };
    let verbs = |nic: &Nic| format!("{}:{}", nic.name, nic.port.unwrap_or(1));
    let variables = [
        ("UCX_NET_DEVICES", of_kind(NicKind::Verbs).map(verbs).join(",")),
        ("FI_CXI_DEVICE_NAME", of_kind(NicKind::Slingshot).filter_map(cxi).join(",")),
        (OWN_NICS, rank.nics.join(",")),
    ];
    variables.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// The nearest ordinary memory of each of the rank's CPUs: not HBM or a GPU's, if there is other.
fn memory_nodes(topology: &Topology, rank: &Binding, policy: MemoryPolicy) -> Vec<u32> {
    let nearest = rank.cpus.iter().filter_map(|cpu| {
        let local = topology.numa.iter().filter(|node| node.cpus.contains(cpu));
        local.min_by_key(|node| (node.subtype.is_some(), node.cpus.len())).map(|node| node.os_index)
    });
    let most = if policy == MemoryPolicy::Preferred { 1 } else { usize::MAX };
    nearest.unique().take(most).sorted().collect()
}
