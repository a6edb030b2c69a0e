//! The values in a site profile that only Slurm's model can read.

use rankplan_model::job::{Site, SiteError};

use super::cpu_bind::CpuBind;
use super::release::{Release, USUAL};
use super::values::Distribution;

const REQUIRABLE: [&str; 7] =
    ["account", "time", "nodes", "partition", "qos", "constraint", "gpus"];

/// Refuses those that the model would pass over.
pub fn check_profile(site: &Site) -> Result<(), SiteError> {
    if !site.runs("slurm") {
        return Ok(());
    }
    let release = Release::of(site.slurm.unwrap_or(USUAL));
    let uses_srun = site.launcher.as_ref().is_none_or(|name| name.eq_ignore_ascii_case("srun"));
    for kind in site.each_kind() {
        let wrong = |key: &str, value: &str, forms: &str| SiteError::Value {
            path: site.path.clone(),
            partition: kind.name.clone(),
            key: key.to_owned(),
            cause: format!("`{value}` is none of {forms}"),
        };
        let cpu_bind = kind.cpu_bind.as_ref().filter(|_| uses_srun);
        for (key, value) in [("cpu-bind", cpu_bind), ("autobind", kind.autobind.as_ref())] {
            if let Some(value) = value.filter(|it| CpuBind::parse(it, release).is_err()) {
                return Err(wrong(key, value, CpuBind::FORMS));
            }
        }
        if let Some(value) =
            kind.distribution.as_ref().filter(|it| Distribution::parse(it, None).is_none())
        {
            return Err(wrong("distribution", value, Distribution::FORMS));
        }
        if let Some(name) = kind.required.iter().find(|name| !REQUIRABLE.contains(&name.as_str())) {
            return Err(wrong("required", name, &REQUIRABLE.join(", ")));
        }
    }
    Ok(())
}
