//! Which site a job is for.

use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{NamedLauncher, registry, slurm};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{JobOptions, NodeOptions, Partition, Site, SiteError};
use rankplan_model::plan::{Machine, Misfit};
use rankplan_model::prose::{listed, pick};
use rankplan_model::quoting::quote;
use rankplan_model::system::System;

use crate::subject::Subject;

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

/// Tells a job that wants GPUs of nodes without any where its site has some.
pub(crate) fn point_to_gpus(
    site: Option<&Site>,
    machine: impl Fn(&NodeOptions) -> Option<Rc<Machine>>,
    subject: &Subject,
    findings: &mut [Finding],
) {
    let lacks_gpus = matches!(subject.placed, Err(Misfit::Gpus { available: 0, .. }));
    let Some(site) = site.filter(|_| lacks_gpus) else { return };
    let names_machine = subject.job.options.node.topology.is_some();
    if names_machine && site.named_by.is_none() {
        return;
    }
    let has_gpus = |kind: &&Partition| {
        let machine = machine(&kind.complete(NodeOptions::default()));
        machine.is_some_and(|machine| !machine.topology.gpus.is_empty())
    };
    let flags = |kind: &Partition| {
        let source = kind.topology.as_deref().unwrap_or_default();
        let is_mixed = site.partitions.get(&kind.name).is_some_and(|it| !it.kinds.is_empty());
        let partition = (!kind.unnamed).then(|| format!("-p {}", quote(&kind.name)));
        let machine = (is_mixed || names_machine).then(|| format!("--topology {}", quote(source)));
        partition.into_iter().chain(machine).join(" ")
    };
    let kinds = site.each_kind().filter(|kind| kind.topology.is_some()).filter(has_gpus);
    let ways = kinds.sorted_by_key(|kind| !kind.exclusive).map(flags).unique().collect_vec();
    let misfit = findings.iter_mut().find(|finding| finding.code == Code::DoesNotFit);
    if let Some(finding) = misfit.filter(|_| !ways.is_empty()) {
        let advice = format!("choose nodes that have GPUs; the site has {}", listed(&ways, 6));
        *finding = Finding { fixes: Vec::new(), ..finding.clone() }.advice(advice);
    }
}

/// Refuses a scheduler or a launcher that the registry lacks, and what Slurm has no word for.
fn checked(site: Site) -> Result<Site, SiteError> {
    let schedulers = registry::SCHEDULERS.iter().map(|scheduler| (scheduler.name(), ()));
    let scheduler = site.scheduler.as_deref().map(|name| pick("scheduler", name, schedulers));
    // Some launchers are only read, and so are no value of --launcher.
    let is_command = |name: &str| registry::recognise_words(&[name.to_owned().into()]).is_some();
    let launcher = site.launcher.as_deref().filter(|name| !is_command(name));
    let launcher = launcher.map(|name| name.parse::<NamedLauncher>().map(drop));
    match scheduler.into_iter().chain(launcher).find_map(Result::err) {
        Some(cause) => Err(SiteError::Name { path: site.path, cause }),
        None => slurm::check_profile(&site).map(|()| site),
    }
}
