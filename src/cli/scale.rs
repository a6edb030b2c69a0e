use std::process::ExitCode;

use rankplan_planner::scale::{self, NodeCounts, Row, Verdict};
use rankplan_render::{self as render, Table, rows};
use serde::Serialize;

use super::error::Error;
use super::job::JobArgs;
use super::judge::Strictness;
use super::output::{self, Format};

const USUAL_NODES: u32 = 64;
const COLUMNS: [&str; 10] = [
    "nodes",
    "ranks",
    "verdict",
    "layout",
    "samples_per_rank",
    "idle_ranks",
    "idle_cores",
    "code",
    "reason",
    "largest",
];

#[derive(clap::Args, Debug)]
#[command(mut_arg("nodes", |single| single.short(None).long("most-nodes").hide(true)))]
#[command(mut_arg("node-group", |groups| groups.hide(true)), mut_arg("rankfile", |file| file.hide(true)))]
pub struct Args {
    /// The node counts to try, such as 1-128 or 1,2,4,8 [default: from 1 to the job's, else the partition's, else 64]
    #[arg(short = 'N', long = "nodes", value_name = "COUNTS")]
    counts: Option<NodeCounts>,

    #[command(flatten)]
    job: JobArgs,

    /// How to write the table
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    strictness: Strictness,

    /// The program and its arguments, if it is a known application whose own rules should apply
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    /// The largest node count that works.
    largest: Option<u32>,
    rows: &'a [Row],
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    request.refuse_copies("scale")?;
    request.read_programs(&args.command, None);
    if !request.options.node_group.is_empty() || request.options.rankfile.is_some() {
        return Err(Error::FixedNodes);
    }
    request.planner.allocation = None;
    // A saved plan's machine must be of the kind that the partition has.
    request.saved.as_ref().map(|_| request.plan()).transpose()?;
    let stated = request.options.node.nodes.take();
    (request.options.node.nodelist, request.options.node.hostfile) = (None, None);
    let partition = request.planner.resolve(request.options.clone())?.groups[0]
        .partition
        .as_ref()
        .map(|p| p.hosts.len() as u32);
    let usual =
        NodeCounts::up_to(stated.or(partition.filter(|&nodes| nodes > 0)).unwrap_or(USUAL_NODES));
    let most_severe = if args.strictness.is_strict() { Verdict::Ok } else { Verdict::Warning };
    let table = scale::table(
        &request.planner,
        request.options,
        args.counts.as_ref().unwrap_or(&usual),
        &args.strictness.judge(&request.planner).severities,
        most_severe,
    )?;

    let largest = table.iter().find(|row| row.largest).map(|row| row.nodes);
    output::data(|out| match args.format {
        Format::Csv => rows::write_csv(&COLUMNS, table.iter(), out),
        Format::Json => rows::write_json(&Report { largest, rows: &table }, out),
        Format::Table => {
            let header = [
                "Nodes",
                "Ranks",
                "Verdict",
                "On each node",
                "Samples\nper rank",
                "Idle\nranks",
                "Idle\ncores",
                "Reason",
            ];
            writeln!(out, "{}", Table::new(header, table.iter().map(cells)))?;
            match largest {
                Some(nodes) => writeln!(out, "* The largest node count that works is {nodes}."),
                None => writeln!(out, "None of these node counts works."),
            }
        }
    })?;
    Ok(if largest.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cells(row: &Row) -> [String; 8] {
    let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
    [
        format!("{}{}", row.nodes, if row.largest { " *" } else { "" }),
        number(row.ranks.map(u64::from)),
        row.verdict.to_string(),
        row.layout.clone(),
        row.samples_per_rank.clone(),
        number(row.idle_ranks),
        number(row.idle_cores),
        if row.code.is_empty() {
            String::new()
        } else {
            render::lines(format!("{}: {}", row.code, row.reason).split(' ').map(str::to_owned), 44)
        },
    ]
}
