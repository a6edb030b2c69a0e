//! Options that exclude or displace each other.

use super::cpu_bind::{CpuBind, Grain};
use super::error::{Obstacle, OptionError};
use super::options::{Opt, Tool};
use super::release::Release;
use super::settings::Settings;
use super::values::{self, Hint};

/// Beside one of these, a hint is ignored.
pub const DISPLACE_HINT: [Opt; 4] =
    [Opt::NtasksPerCore, Opt::ThreadsPerCore, Opt::ExtraNodeInfo, Opt::CpuBind];

pub fn check(settings: &Settings, tool: Tool, release: Release) -> Result<(), OptionError> {
    let is_exact = !settings.is(Opt::Exclusive, "allocation");
    let conflicts = [
        (Opt::Mem, Opt::MemPerCpu, true),
        (Opt::Mem, Opt::MemPerGpu, true),
        (Opt::MemPerCpu, Opt::MemPerGpu, true),
        (Opt::CpusPerTask, Opt::CpusPerGpu, true),
        (Opt::Exclusive, Opt::Overlap, is_exact),
        (Opt::Exact, Opt::Whole, true),
        (Opt::Exclusive, Opt::Whole, is_exact),
        (Opt::Nodelist, Opt::Relative, true),
        (Opt::Exclude, Opt::Relative, true),
        (Opt::Exclusive, Opt::Oversubscribe, release.refuses_exclusive_beside_oversubscribe),
        (Opt::Quiet, Opt::Verbose, tool == Tool::Srun),
    ];
    for (first, second, applies) in conflicts {
        if applies && settings.is_written(first) && settings.is_written(second) {
            return Err(OptionError::Conflict(first, second));
        }
    }
    let names_gpus = settings
        .if_known(Opt::Gres)
        .is_some_and(|list| list.split(',').any(|it| it.starts_with("gpu")));
    if release.refuses_gres_beside_gpus_per_node && names_gpus && settings.has(Opt::GpusPerNode) {
        return Err(OptionError::Conflict(Opt::GpusPerNode, Opt::Gres));
    }
    // These conflict even when they come from the job's variables.
    let others = [Opt::GpusPerTask, Opt::GpusPerSocket, Opt::NtasksPerNode, Opt::TresPerTask];
    match others.into_iter().find(|&other| settings.has(other)) {
        Some(other)
            if settings.has(Opt::NtasksPerGpu) && !settings.is_inherited(Opt::TresPerTask) =>
        {
            Err(OptionError::Conflict(other, Opt::NtasksPerGpu))
        }
        _ => Ok(()),
    }
}

/// A written count of GPUs, or of CPUs for each, displaces an inherited one of another kind.
pub fn settle_gpus(
    settings: &mut Settings,
    tool: Tool,
    release: Release,
) -> Result<(), OptionError> {
    let replaces_count = settings.is_written(Opt::Gpus) && settings.is_inherited(Opt::GpusPerNode);
    if replaces_count && tool == Tool::Srun && release.gpus_displace_inherited_count {
        settings.remove(Opt::GpusPerNode);
    }
    if !release.steps_have_cpus_per_gpu {
        return Ok(());
    }
    if settings.is_written(Opt::CpusPerGpu) && settings.is_inherited(Opt::CpusPerTask) {
        settings.remove(Opt::CpusPerTask);
        settings.remove(Opt::TresPerTask);
    }
    // srun adds its count to the inherited list, and then takes it for inherited too.
    let are_inherited =
        settings.is_inherited(Opt::CpusPerGpu) && settings.is_inherited(Opt::TresPerTask);
    match are_inherited && settings.is_written(Opt::CpusPerTask) {
        true => Err(OptionError::CpusAgainstGpus),
        false => Ok(()),
    }
}

/// A count of threads per core implies binding to threads, and competes with a hint.
pub fn settle_threads(
    settings: &mut Settings,
    bind: &mut CpuBind,
    release: Release,
) -> Result<Option<Hint>, Obstacle> {
    let had_count = settings.has(Opt::ThreadsPerCore);
    if had_count && matches!(settings.if_known(Opt::CpuBind), Some("v" | "verbose")) {
        bind.grain = Some(Grain::Threads);
    }
    let hint = settle_hint(settings, bind, release)?;
    let counts = if release.hint_undoes_thread_binding {
        settings.has(Opt::ThreadsPerCore)
    } else {
        had_count
    };
    if counts && !settings.has(Opt::CpuBind) {
        bind.grain = Some(Grain::Threads);
    }
    Ok(hint)
}

/// A hint gives way, except that a written one displaces inherited options.
fn settle_hint(
    settings: &mut Settings,
    bind: &mut CpuBind,
    release: Release,
) -> Result<Option<Hint>, Obstacle> {
    let mut others = DISPLACE_HINT.to_vec();
    if release.shape_displaces_hint {
        others.extend([Opt::CoresPerSocket, Opt::SocketsPerNode]);
    }
    others.retain(|&other| settings.has(other) && !(other == Opt::CpuBind && bind.says_nothing()));
    if settings.is_written(Opt::Hint) && others.iter().all(|&other| settings.is_inherited(other)) {
        others.into_iter().for_each(|other| settings.remove(other));
        *bind = CpuBind::default();
    } else if !others.is_empty() {
        return Ok(None);
    }
    settings.read(Opt::Hint, Hint::FORMS, |text| text.rsplit(',').next()?.parse().ok())
}

pub fn cpus_per_task(settings: &Settings) -> Result<Option<usize>, Obstacle> {
    let direct = settings.read(Opt::CpusPerTask, values::COUNT, values::per_node)?;
    let among_resources = settings.read(Opt::TresPerTask, "a list such as cpu=4", |text| {
        let count = text.split(',').find_map(|item| item.strip_prefix("cpu")?.get(1..));
        count.map_or(Some(None), |count| values::per_node(count).map(Some))
    })?;
    let (Some(direct), Some(Some(other))) = (direct, among_resources) else {
        return Ok(direct.or(among_resources.flatten()));
    };
    match (settings.is_written(Opt::CpusPerTask), settings.is_written(Opt::TresPerTask)) {
        (true, true) => Err(OptionError::Conflict(Opt::CpusPerTask, Opt::TresPerTask).into()),
        (false, false) if direct != other => {
            Err(OptionError::CpuCountsDiffer(direct, other).into())
        }
        (true, false) => Ok(Some(direct)),
        (false, _) => Ok(Some(other)),
    }
}
