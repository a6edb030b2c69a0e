use std::process::ExitCode;

use rankplan_model::finding::Finding;
use rankplan_model::level::{Level, Split};
use rankplan_model::release::Mpi;
use rankplan_render::{rows, splits};
use serde::Serialize;

use super::error::Error;
use super::job::JobArgs;
use super::judge::Strictness;
use super::launch_lines;
use super::output::{self, Format};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// node, package, numa, l3, l2, core, hwthread or unguided [default: that of --split, else l3]
    #[arg(long)]
    level: Option<Split>,

    #[command(flatten)]
    job: JobArgs,

    /// How to write the communicators
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    strictness: Strictness,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    level: Split,
    mpi: Mpi,
    ranks: Vec<splits::Row>,
    findings: &'a [Finding],
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    request.refuse_copies("splits")?;
    let level = args.level.or(request.options.work.split).unwrap_or(Split::At(Level::L3));
    request.options.work.split = Some(level);
    let subject = request.plan()?;
    let (mut findings, stack) = (request.planner.findings(&subject), subject.stack());
    let drawback = launch_lines::drawback(&subject, request.planner.site.as_ref());
    // Which ranks such an MPI takes for neighbours is not predicted.
    let plan = subject.plan().filter(|_| drawback.is_none());
    findings.extend(drawback);
    let judge = args.strictness.judge(&request.planner);
    let reported = judge.grade(&findings).findings;

    let each_rank = plan.into_iter().flat_map(|plan| splits::rows(plan, level, stack));
    output::data(|out| match args.format {
        Format::Table => plan.map_or(Ok(()), |plan| splits::write_table(plan, level, stack, out)),
        Format::Csv => rows::write_numbers(&["rank", "size", "members"], each_rank, out),
        Format::Json => {
            let ranks = each_rank.collect();
            rows::write_json(&Report { level, mpi: stack.mpi, ranks, findings: &reported }, out)
        }
    })?;
    Ok(match args.format {
        Format::Json => args.strictness.status(&reported),
        _ => judge.report(&findings)?,
    })
}
