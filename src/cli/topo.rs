use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{JobOptions, NodeOptions, Site, centres};
use rankplan_model::topology;
use rankplan_planner::{Planner, PlanningError};
use rankplan_render::html::{self, Page};
use rankplan_render::{self as render, rows, svg};
use serde_json::json;

use super::error::Error;
use super::output;
use crate::system::RealSystem;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Svg,
    Html,
}

#[derive(clap::Args, Debug)]
pub struct Args {
    /// An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site's, else this host]
    #[arg(long, value_name = "SOURCE")]
    topology: Option<String>,

    /// The same as --topology
    #[arg(conflicts_with = "topology")]
    source: Option<String>,

    /// Name the built-in machines and centres
    #[arg(long, conflicts_with_all = ["topology", "source"])]
    list: bool,

    /// Show only these OS CPUs, numbered as a job that is confined to them would see them
    #[arg(long, value_name = "LIST")]
    allowed_cpus: Option<CpuSet>,

    /// A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]
    #[arg(long, value_name = "SITE")]
    site: Option<PathBuf>,

    /// The partition in the site profile
    #[arg(short, long, value_name = "NAME")]
    partition: Option<String>,

    /// How to write the machine
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    if args.list && matches!(args.format, Format::Svg | Format::Html) {
        return Err(Error::NothingToDraw);
    }
    if args.list {
        let centres: Vec<Site> = centres().try_collect().map_err(PlanningError::from)?;
        list(&centres, args.format)?;
        return Ok(ExitCode::SUCCESS);
    }
    let node = NodeOptions {
        topology: args.topology.clone().or_else(|| args.source.clone()),
        partition: args.partition.clone(),
        allowed_cpus: args.allowed_cpus.clone(),
        ..NodeOptions::default()
    };
    let options = JobOptions { node, site: args.site.clone(), ..JobOptions::default() };
    let mut planner = Planner::new(&RealSystem, &options)?;
    super::job::ask_slurm(&mut planner, &options)?;
    let machine = planner.machine(&planner.resolve(options)?.groups[0].options)?;
    let parts = || render::topology::parts(&machine);
    match args.format {
        Format::Table => output::report(&parts()),
        Format::Json => output::data(|out| rows::write_json(&machine.topology, out)),
        Format::Svg => output::data(|out| svg::write(&parts(), out)),
        Format::Html => {
            let title = render::topology::title(&machine);
            let page = Page { title, verdict: None, parts: &parts(), findings: &[], launches: &[] };
            output::data(|out| html::write(&page, out))
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

fn list(centres: &[Site], format: Format) -> std::io::Result<()> {
    let name_of = |site: &Site| site.path.display().to_string();
    let title_of = |site: &Site| site.title.clone().unwrap_or_default();
    if matches!(format, Format::Json) {
        let machines = topology::builtins()
            .map(|(name, about)| json!({ "kind": "machine", "name": name, "description": about }));
        let centres = centres.iter().map(|site| {
            json!({
                "kind": "centre",
                "name": name_of(site),
                "description": title_of(site),
                "partitions": site.partitions.keys().collect_vec(),
                "inferred": inferred(site),
                "sources": site.sources,
            })
        });
        let all = machines.chain(centres).collect_vec();
        return output::data(|out| rows::write_json(&all, out));
    }
    output::data(|out| {
        writeln!(out, "Machines")?;
        topology::builtins().try_for_each(|(name, about)| writeln!(out, "{name:16}{about}"))?;
        writeln!(out, "\nCentres")?;
        centres.iter().try_for_each(|site| {
            let named = site.partitions.values().filter(|it| !it.unnamed).map(|it| &it.name);
            let title = [title_of(site), named.format(", ").to_string()];
            let title = title.iter().filter(|part| !part.is_empty()).join(": ");
            writeln!(out, "{:16}{title}", name_of(site))?;
            writeln!(out, "{:16}inferred: {}", "", inferred(site).iter().format(", "))
        })
    })
}

/// The keys that are inferred anywhere in the profile.
fn inferred(site: &Site) -> BTreeSet<&String> {
    site.each_kind().flat_map(|kind| &kind.inferred).chain(&site.inferred).collect()
}
