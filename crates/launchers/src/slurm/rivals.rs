//! Options that exclude or displace each other.

use rankplan_model::release::SlurmVersion;

use super::cpu_bind::{CpuBind, Grain};
use super::error::OptionError;
use super::options::Tool;
use super::request::COUNT;
use super::settings::Settings;
use super::since;
use super::values::{self, Hint};

pub fn check_conflicts(
    settings: &Settings,
    tool: Tool,
    version: SlurmVersion,
) -> Result<(), OptionError> {
    let conflicts = [
        ("mem", "mem-per-cpu", since::ALWAYS),
        ("mem", "mem-per-gpu", since::ALWAYS),
        ("mem-per-cpu", "mem-per-gpu", since::ALWAYS),
        ("cpus-per-task", "cpus-per-gpu", since::ALWAYS),
        ("exclusive", "overlap", since::ALWAYS),
        ("exact", "whole", since::ALWAYS),
        ("exclusive", "whole", since::ALWAYS),
        ("nodelist", "relative", since::ALWAYS),
        ("exclude", "relative", since::ALWAYS),
        ("exclusive", "oversubscribe", since::STRICTER),
    ];
    let of_srun = (tool == Tool::Srun).then_some(("quiet", "verbose", since::ALWAYS));
    for (first, second, since) in conflicts.into_iter().chain(of_srun) {
        if version >= since && settings.is_written(first) && settings.is_written(second) {
            return Err(OptionError::Conflict(first, second));
        }
    }
    // These conflict even when they come from the job's variables.
    let rivals = ["gpus-per-task", "gpus-per-socket", "ntasks-per-node", "tres-per-task"];
    match rivals.into_iter().find(|rival| settings.has(rival)) {
        Some(rival)
            if settings.has("ntasks-per-gpu") && !settings.is_inherited("tres-per-task") =>
        {
            Err(OptionError::Conflict(rival, "ntasks-per-gpu"))
        }
        _ => Ok(()),
    }
}

/// Of this and a count for each task, the written one displaces the inherited one.
pub fn settle_cpus_per_gpu(
    settings: &mut Settings,
    version: SlurmVersion,
) -> Result<(), OptionError> {
    if version < since::STEPS_HAVE_CPUS_PER_GPU {
        return Ok(());
    }
    if settings.is_written("cpus-per-gpu") && settings.is_inherited("cpus-per-task") {
        settings.remove("cpus-per-task");
        settings.remove("tres-per-task");
    }
    // srun adds its count to the inherited list, and then takes it for inherited too.
    let are_inherited =
        ["cpus-per-gpu", "tres-per-task"].iter().all(|key| settings.is_inherited(key));
    match are_inherited && settings.is_written("cpus-per-task") {
        true => Err(OptionError::CpusAgainstGpus),
        false => Ok(()),
    }
}

/// A count of threads per core implies binding to threads, and competes with a hint.
pub fn settle_threads(
    settings: &mut Settings,
    bind: &mut CpuBind,
    version: SlurmVersion,
) -> Result<Option<Hint>, OptionError> {
    let had_count = settings.has("threads-per-core");
    if had_count && matches!(settings.text("cpu-bind"), Some("v" | "verbose")) {
        bind.grain = Some(Grain::Threads);
    }
    let hint = settle_hint(settings, bind)?;
    let counts =
        if version >= since::STRICTER { settings.has("threads-per-core") } else { had_count };
    if counts && !settings.has("cpu-bind") {
        bind.grain = Some(Grain::Threads);
    }
    Ok(hint)
}

/// A hint gives way to any of its rivals, except that a written one displaces inherited ones.
fn settle_hint(settings: &mut Settings, bind: &mut CpuBind) -> Result<Option<Hint>, OptionError> {
    let mut rivals = vec!["ntasks-per-core", "threads-per-core", "extra-node-info"];
    rivals.extend((!bind.says_nothing()).then_some("cpu-bind"));
    rivals.retain(|rival| settings.has(rival));
    if settings.is_written("hint") && rivals.iter().all(|rival| settings.is_inherited(rival)) {
        rivals.iter().for_each(|rival| settings.remove(rival));
        *bind = CpuBind::default();
    } else if !rivals.is_empty() {
        return Ok(None);
    }
    let hints = "nomultithread, multithread, compute_bound or memory_bound";
    settings.read("hint", hints, |text| text.rsplit(',').next()?.parse().ok())
}

pub fn cpus_per_task(settings: &Settings) -> Result<Option<usize>, OptionError> {
    let direct = settings.read("cpus-per-task", COUNT, values::per_node)?;
    let among_resources = settings.read("tres-per-task", "a list such as cpu=4", |text| {
        let count = text.split(',').find_map(|item| item.strip_prefix("cpu")?.get(1..));
        count.map_or(Some(None), |count| values::per_node(count).map(Some))
    })?;
    let (Some(direct), Some(Some(other))) = (direct, among_resources) else {
        return Ok(direct.or(among_resources.flatten()));
    };
    match (settings.is_written("cpus-per-task"), settings.is_written("tres-per-task")) {
        (true, true) => Err(OptionError::Conflict("cpus-per-task", "tres-per-task")),
        (false, false) if direct != other => Err(OptionError::CpuCountsDiffer(direct, other)),
        (true, false) => Ok(Some(direct)),
        (false, _) => Ok(Some(other)),
    }
}
