use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{JobOptions, NodeOptions};
use rankplan_model::topology;
use rankplan_planner::Planner;
use rankplan_render::html::{self, Page};
use rankplan_render::{self as render, rows, svg};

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

    /// Name the built-in machines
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
        output::data(|out| match args.format {
            Format::Table | Format::Svg | Format::Html => {
                topology::builtins().try_for_each(|(name, about)| writeln!(out, "{name:16}{about}"))
            }
            Format::Json => {
                let each = topology::builtins()
                    .map(|(name, about)| serde_json::json!({ "name": name, "description": about }));
                rows::write_json(&each.collect::<Vec<_>>(), out)
            }
        })?;
        return Ok(ExitCode::SUCCESS);
    }
    let node = NodeOptions {
        topology: args.topology.clone().or_else(|| args.source.clone()),
        partition: args.partition.clone(),
        allowed_cpus: args.allowed_cpus.clone(),
        ..NodeOptions::default()
    };
    let options = JobOptions { node, site: args.site.clone(), ..JobOptions::default() };
    let planner = Planner::new(&RealSystem, &options)?;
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
