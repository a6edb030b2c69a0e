//! A report as one page that loads nothing and runs no script.

use std::io::{self, Write};

use anstream::adapter::strip_str;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use rankplan_model::finding::Finding;
use rankplan_model::prose::count;

use super::document::Part;
use super::picture::pointing;
use super::text::printable;
use super::{Table, svg};
use crate::{edits, findings};

pub struct Page<'a> {
    pub title: String,
    pub verdict: Option<&'a str>,
    pub parts: &'a [Part<'a>],
    pub findings: &'a [Finding],
    pub launches: &'a [LaunchText],
}

/// How one launcher starts the job.
pub struct LaunchText {
    pub launcher: String,
    /// Absent where no line binds the ranks by itself.
    pub line: Option<String>,
    /// Or why there is none.
    pub script: Result<String, String>,
}

pub fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (page.title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (page.title) }
                @if let Some(text) = page.verdict { (verdict(text, page.findings)) }
                @for each in page.parts { (part(each, &page.title)) "\n" }
                @if !page.findings.is_empty() {
                    h2 #findings { "Findings" }
                    @for each in page.findings { (finding(each)) "\n" }
                }
                @if !page.launches.is_empty() {
                    h2 { "Launch lines" }
                    p { "A line alone binds CPUs. Its script also writes the file that the line \
                         names, and gives each rank its threads, GPUs and NIC." }
                    @for each in page.launches { (launch(each)) "\n" }
                }
            }
        }
    };
    writeln!(out, "{}", printable(&markup.0))
}

fn verdict(text: &str, findings: &[Finding]) -> Markup {
    let worst = findings.iter().map(|finding| finding.severity).max();
    html! {
        p class={ "verdict " @if let Some(worst) = worst { (worst) } } {
            (text)
            @if worst.is_some() { " " a href="#findings" { (count(findings.len(), "finding")) } }
        }
    }
}

fn part(part: &Part, title: &str) -> Markup {
    html! {
        @match part {
            Part::Heading(text) => @if text != title { h2 { (text) } },
            Part::Line(text) => p { (text) },
            Part::Command(text) => pre.command { (text) },
            Part::Code(lines) => pre.code { (lines.join("\n")) },
            Part::Gap => {},
            Part::Picture(picture) => figure { (svg::element(&pointing::draw(picture), None)) },
            Part::Mosaic(mosaic) => figure { (svg::element(&mosaic.draw(), None)) },
            Part::Table(title, cells) => { h3 { (title) } (table(cells)) },
            Part::Plot(title, plot) => { h3 { (title) } (plot.as_html()) },
            Part::Text(title, text) => { h3 { (title) } pre.drawn { (text) } },
        }
    }
}

fn table(Table { header, rows }: &Table) -> Markup {
    html! {
        table {
            thead { tr { @for cell in header { th scope="col" { (cell) } } } }
            tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    let Finding { code, severity, message, details, fixes, .. } = finding;
    let excerpt = findings::excerpt(finding);
    html! {
        article class=(severity) {
            p { strong { (severity) "[" (code.name()) "]" } ": " (message) }
            @if !excerpt.is_empty() { pre { (excerpt) } }
            @for detail in details { p.detail { (detail) } }
            @for fix in fixes {
                p { b { (findings::label(fix)) } ": " (fix.summary) }
                @let edited = strip_str(&edits::shown(fix)).to_string();
                @for text in fix.command.iter().chain([&edited]).filter(|it| !it.is_empty()) {
                    pre { (text) }
                }
            }
            details { summary { "Why this matters" } p.story { (code.explanation()) } }
        }
    }
}

fn launch(LaunchText { launcher, line, script }: &LaunchText) -> Markup {
    html! {
        h3 { (launcher) }
        @if let Some(line) = line { pre { (line) } }
        @match script {
            Ok(script) => details open[line.is_none()] {
                summary { "The whole script" }
                pre { (script) }
            },
            Err(reason) => p { "No script: " (reason) },
        }
    }
}
