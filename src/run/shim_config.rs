//! What `run` tells every rank's shim. Its size depends on the layouts, not on the job.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_emit::{
    GpuSetup, Hierarchy, PreloadLibrary, RankSetup, is_overridable, needs_rendezvous, rank_setups,
};
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::registry::job_variables;
use rankplan_launchers::write::{LaunchLine, Target};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::job::{GpuVisibility, Job, MemoryPolicy};
use rankplan_model::plan::BindingLookup;
use rankplan_settings::PreloadSettings;
use rankplan_settings::Version;
use serde::{Deserialize, Serialize};

use super::payload::Payload;
use super::rank_gpus;
use super::rendezvous::Rendezvous;
use super::user_variables::{conflict, users_value};
use crate::packed;

/// In a larger job, only every so many ranks report that they started.
const MAX_REPORTS: u32 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum OnMismatch {
    /// Stop the job
    #[default]
    Stop,
    /// Say so, and go on
    Warn,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShimConfig {
    pub rank_variable: String,
    pub bind: bool,
    /// At some sites the launcher binds nothing, whatever it is told.
    pub may_be_left_unbound: bool,
    /// Each rank must look up the numbers of its CPUs.
    pub guesses_numbers: bool,
    pub on_mismatch: OnMismatch,
    /// The ranks that this divides report that they started.
    pub stride: u32,
    pub memory_policy: Option<MemoryPolicy>,
    pub visible_gpus: GpuVisibility,
    pub rendezvous: Option<Rendezvous>,
    pub library: Option<PreloadLibrary>,
    pub bindings: BindingLookup,
    pub ranks: Vec<RankConfig>,
    /// The job's variables that only the launcher was to do without.
    pub restored: Vec<(String, String)>,
    /// Each variable's one value for all ranks, or its value for each; empty means not set.
    pub variables: BTreeMap<String, Vec<String>>,
    /// Those of the plan's machines that nobody has compared with their nodes yet. They are
    /// packed, because most ranks need not read them.
    pub unproven: Vec<Option<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RankConfig {
    pub cpus: CpuSet,
    pub program: usize,
    pub machine: usize,
    pub is_first_on_node: bool,
    pub memory_nodes: Vec<u32>,
    pub gpus: Option<GpuSetup>,
}

impl ShimConfig {
    pub const VARIABLE: &str = "RANKPLAN_SHIM_CONFIG";
    /// A node may have another release at the path of this one.
    pub const VERSION: Version = Version(3);

    /// The settings, and a warning for each variable in which the user overrules the plan.
    pub fn new(
        launcher: NamedLauncher,
        target: &Target,
        job: &Job,
        line: &LaunchLine,
        is_proven: &[bool],
        payload: &Payload,
        on_mismatch: OnMismatch,
    ) -> (Self, Vec<Finding>) {
        let hierarchy = users_value(Hierarchy::VARIABLE).as_deref().map(Hierarchy::named);
        let (plan, mut setups) = (target.plan, rank_setups(launcher, target, job, hierarchy));
        let mut gpus = setups.iter_mut().filter_map(|rank| rank.gpus.as_mut()).collect_vec();
        let mut conflicts = rank_gpus::yield_to_user(&mut gpus, job.visible_gpus());

        let mut variables = BTreeMap::new();
        for name in setups.iter().flat_map(|rank| &rank.variables).map(|(name, _)| name).unique() {
            let mut values = setups
                .iter()
                .map(|rank| rank.value_of(name).unwrap_or_default().to_owned())
                .collect_vec();
            if let Some(own) = users_value(name).filter(|_| is_overridable(name)) {
                conflicts.extend(conflict(name, &own, values.iter().map(String::as_str)));
                values = vec![own];
            }
            values.truncate(if values.iter().all_equal() { 1 } else { usize::MAX });
            variables.insert(name.to_owned(), values);
        }
        for path in variables.get_mut(PreloadSettings::TRAFFIC).into_iter().flatten() {
            if let Ok(absolute) = std::path::absolute(&path) {
                *path = absolute.display().to_string();
            }
        }
        let cpus_per_task = job_variables(|it| it.cpus_per_task).collect_vec();
        for &name in cpus_per_task.iter().filter(|name| users_value(name).is_some()) {
            let threads =
                plan.layouts.iter().flat_map(|it| &it.ranks).map(|it| it.threads.to_string());
            variables.insert(name.to_owned(), threads.collect());
        }
        variables.extend(rank_gpus::lists_of_nodes(plan, line, job));
        let restored = line.unset.iter().filter(|name| !cpus_per_task.contains(name));
        let restored = restored.filter_map(|&name| Some((name.to_owned(), users_value(name)?)));
        let seats = plan
            .layouts
            .iter()
            .flat_map(|layout| (0..layout.ranks.len()).map(|local| (layout.machine, local == 0)));
        let ranks = setups.into_iter().zip(seats).map(|(rank, (machine, is_first_on_node))| {
            let RankSetup { cpus, program, gpus, memory_nodes, .. } = rank;
            RankConfig { cpus, program, machine, is_first_on_node, memory_nodes, gpus }
        });
        let machines = plan.machines.iter().zip(is_proven);
        let config = Self {
            rank_variable: line.rank_variable.to_owned(),
            bind: line.ranks_bind_themselves,
            may_be_left_unbound: line.launcher.may_leave_unbound,
            restored: restored.collect(),
            guesses_numbers: target.guesses_numbers(),
            on_mismatch,
            stride: plan.rank_count().div_ceil(MAX_REPORTS),
            memory_policy: job.options.launch.mem_bind,
            visible_gpus: job.visible_gpus(),
            rendezvous: needs_rendezvous(job)
                .then(|| Rendezvous::new(launcher, target, payload.copy)),
            library: payload.library.clone(),
            bindings: BindingLookup::of(plan),
            ranks: ranks.collect(),
            variables,
            unproven: machines
                .map(|(machine, proven)| (!proven).then(|| packed::pack(machine)))
                .collect(),
        };
        (config, conflicts)
    }

    /// The variables of the rank at `place` in [`Self::ranks`], but for those of its GPUs.
    pub fn variables_of(&self, place: usize) -> impl Iterator<Item = (&str, &str)> {
        let each = self.variables.iter().filter_map(move |(name, values)| {
            Some((name.as_str(), values.get(place).or(values.first())?.as_str()))
        });
        each.filter(|(_, value)| !value.is_empty())
    }

    pub fn describe(&self, out: &mut dyn Write) -> io::Result<()> {
        let action = if self.bind { "binds itself to" } else { "checks that it has" };
        writeln!(
            out,
            "\n# Before the program, each rank {action} these CPUs, and sets these variables:"
        )?;
        for (place, RankConfig { cpus, memory_nodes: memory, gpus, .. }) in
            self.ranks.iter().enumerate()
        {
            let variables =
                self.variables_of(place).chain(gpus.iter().flat_map(rank_gpus::variables));
            let variables = variables.sorted().map(|(name, value)| format!("{name}={value}"));
            let memory = (!memory.is_empty())
                .then(|| format!("(memory from NUMA node {})", memory.iter().format(",")));
            writeln!(out, "#   {cpus}: {}", variables.chain(memory).format(" "))?;
        }
        if self.ranks.iter().flat_map(|rank| &rank.gpus).any(GpuSetup::needs_rocm_indexes) {
            writeln!(
                out,
                "# Those GPUs are in PCI order, and it looks up ROCm's indexes for them."
            )?;
        }
        self.rendezvous.iter().try_for_each(|it| writeln!(out, "# {}", it.describe()))?;
        let mut entries = self.library.iter().flat_map(PreloadLibrary::entries);
        entries.try_for_each(|(name, entry)| writeln!(out, "# It puts {entry} first in {name}."))
    }
}
