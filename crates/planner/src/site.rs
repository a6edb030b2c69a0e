//! Which site a job is for.

use std::path::Path;

use rankplan_launchers::{NamedLauncher, registry};
use rankplan_model::job::{JobOptions, Site, SiteError};
use rankplan_model::prose::pick;
use rankplan_model::system::System;

/// `--site`, else the centre of a built-in machine, else `RANKPLAN_SITE`.
pub fn named_by(system: &dyn System, options: &JobOptions) -> Result<Option<Site>, SiteError> {
    let topology = options.node.topology.as_deref();
    let built_in = topology.filter(|name| !system.is_file(Path::new(name)));
    let centre = built_in.map(Site::of_machine).transpose()?.flatten();
    let name = options.site.clone().or_else(|| system.variable("RANKPLAN_SITE").map(Into::into));
    let named = name.map(|name| Site::named(system, &name).and_then(checked)).transpose()?;
    let Some((named, centre)) = named.as_ref().zip(centre.as_ref()) else {
        return Ok(named.or(centre));
    };
    // A centre's own profile knows its machine better than the built-in one does.
    let has_machine = named.each_kind().any(|kind| kind.topology.as_deref() == topology);
    let holds = named.path != centre.path && (options.site.is_some() || has_machine);
    Ok(Some(if holds { named } else { centre }.clone()))
}

/// Refuses a scheduler or a launcher that the registry lacks.
fn checked(site: Site) -> Result<Site, SiteError> {
    let schedulers = registry::SCHEDULERS.iter().map(|scheduler| (scheduler.name(), ()));
    let scheduler = site.scheduler.as_deref().map(|name| pick("scheduler", name, schedulers));
    // Some launchers are only read, and so are no value of --launcher.
    let is_command = |name: &str| registry::recognise_words(&[name.to_owned().into()]).is_some();
    let launcher = site.launcher.as_deref().filter(|name| !is_command(name));
    let launcher = launcher.map(|name| name.parse::<NamedLauncher>().map(drop));
    match scheduler.into_iter().chain(launcher).find_map(Result::err) {
        Some(cause) => Err(SiteError::Name { path: site.path, cause }),
        None => Ok(site),
    }
}
