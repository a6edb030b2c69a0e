//! The report on one input, in each format.

use std::io;

use itertools::Itertools;
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::{concise, one_line, rows, sarif, svg, verdict};

use super::args::{Args, Format};
use super::fixing::Delivery;
use super::json::Report;
use super::session::Outcome;
use super::{launches, text};
use crate::cli::output;

pub fn write(args: &Args, outcome: &Outcome) -> io::Result<()> {
    let Outcome { input, checked, findings, .. } = outcome;
    let verdict = &verdict::line(findings, &checked.all_silenced(), &checked.all_unexamined());
    match args.format() {
        _ if args.fixing.takes_output(input) => {
            let is_patch = args.fixing.delivery(input) == Some(Delivery::Patch);
            output::findings_aside(if is_patch { &[] } else { findings })?;
            let name = input.name().filter(|_| args.is_for_several());
            output::aside(&one_line(&name.into_iter().chain([verdict.as_str()]).join(": ")))
        }
        Format::Table => text::write(args, outcome),
        Format::Concise => output::coloured(|out| concise::write(findings, out)),
        Format::Json => output::data(|out| rows::write_json(&Report::of(outcome), out)),
        Format::Sarif => output::data(|out| sarif::write(&findings.iter().collect_vec(), &[], out)),
        Format::Csv => {
            let plans = checked.launches.iter().filter_map(launches::listed_plan).collect_vec();
            output::data(|out| rows::write_bindings(&plans, out))?;
            output::findings_aside(findings)
        }
        Format::Svg => {
            let mut parts = launches::in_full(input, checked);
            parts.push(Part::Line(verdict.to_owned()));
            output::data(|out| svg::write(&parts, out))?;
            output::findings_aside(findings)
        }
        Format::Html => {
            let title = format!("Check of {}", input.name().unwrap_or("a command line"));
            let parts = &launches::in_full(input, checked);
            let page = Page { title, verdict: Some(verdict), parts, findings, launches: &[] };
            output::data(|out| html::write(&page, out))
        }
    }
}
