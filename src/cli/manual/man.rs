//! A page for each command, and for each kind of file that users write.

use std::io::{self, Write};

use clap_mangen::Man;
use itertools::Itertools;
use roff::{Roff, bold, italic, roman};

use super::keys::{self, Entry};
use super::shared::{assert_folder, command, text_of};

const SOURCE: &str = concat!("rankplan ", env!("CARGO_PKG_VERSION"));

const STATUSES: [(&str, &str); 3] = [
    ("0", "The job can run. Once its launcher has started, run gives the program's status."),
    ("1", "The job has an error finding, or with --strict a warning."),
    ("2", "The call or an input is wrong."),
];

const VARIABLES: [(&str, &str); 4] = [
    ("RANKPLAN_SITE", "The site profile, unless --site names one."),
    (
        "RANKPLAN_ASK_SLURM",
        "Whether Slurm is asked about a job with no site or topology: cached (the default), always or never.",
    ),
    ("HWLOC_XMLFILE, HWLOC_SYNTHETIC", "Stand in for this host, as in every hwloc program."),
    ("NO_COLOR", "Turns colour off."),
];

#[test]
fn the_man_pages_are_current() {
    let mut top = command();
    top.build();
    let commands = top.get_subcommands().chain([&top]).map(command_page);
    let job = [("KEYS", keys::of_job())];
    let site = [
        ("KEYS", keys::of_site()),
        ("KEYS OF A PARTITION", keys::of_partition()),
        ("KEYS OF A PARTITION OR A QOS", keys::of_limits()),
        ("KEYS OF A QOS", keys::of_qos()),
    ];
    let files = [
        file_page(
            "rankplan-job",
            "a job, for --job",
            keys::JOB_FILE,
            &job,
            include_str!("../../../examples/job.toml"),
        ),
        file_page(
            "rankplan-site",
            "a cluster, for --site",
            keys::SITE_PROFILE,
            &site,
            include_str!("../../../examples/site.toml"),
        ),
    ];
    assert_folder("man", commands.chain(files));
}

fn command_page(command: &clap::Command) -> (String, String) {
    let man = Man::new(command.clone()).source(SOURCE);
    let written = |render: fn(&Man, &mut dyn Write) -> io::Result<()>| {
        text_of(|out| render(&man, out).unwrap())
    };
    // clap_mangen's own synopsis would list some sixty flags.
    let usage = command.clone().render_usage().to_string();
    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]).text([roman(usage.trim_start_matches("Usage: "))]);
    let mut sections = vec![
        written(Man::render_title),
        written(Man::render_name_section),
        synopsis.render(),
        written(Man::render_description_section),
        written(Man::render_options_section),
    ];
    let mut rest = Roff::new();
    if command.has_subcommands() {
        sections.push(written(Man::render_subcommands_section));
        terms(&mut rest, "ENVIRONMENT", VARIABLES);
    } else {
        rest.control("SH", ["EXAMPLES"]);
        let examples = command.get_after_help().unwrap().to_string();
        for (caption, line) in examples.lines().skip(1).map(str::trim).tuples() {
            rest.control("PP", []).text([roman(caption)]);
            verbatim(&mut rest, line);
        }
    }
    terms(&mut rest, "EXIT STATUS", STATUSES);
    (man.get_filename(), finished(sections, rest))
}

fn file_page(
    name: &str,
    summary: &str,
    description: &str,
    sections: &[(&str, Vec<Entry>)],
    example: &str,
) -> (String, String) {
    let mut page = Roff::new();
    page.control("TH", [name, "5", " ", SOURCE]);
    page.control("SH", ["NAME"]).text([roman(format!("{name} - {summary}"))]);
    page.control("SH", ["DESCRIPTION"]).text([roman(description.replace('`', ""))]);
    for (title, keys) in sections {
        page.control("SH", [*title]);
        for key in keys {
            page.control("TP", []).text([bold(key.name), roman(" = "), italic(&key.value)]);
            page.text([roman(key.about)]);
        }
    }
    verbatim(page.control("SH", ["EXAMPLE"]), example);
    (format!("{name}.5"), finished([], page))
}

fn terms(
    page: &mut Roff,
    title: &str,
    terms: impl IntoIterator<Item = (&'static str, &'static str)>,
) {
    page.control("SH", [title]);
    for (term, meaning) in terms {
        page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

fn verbatim(page: &mut Roff, text: &str) {
    page.control("RS", ["4"]).control("nf", []).text([roman(text.trim_end())]);
    page.control("fi", []).control("RE", []);
}

/// Each rendered part starts with the same preamble, which a page needs once.
fn finished(parts: impl IntoIterator<Item = String>, mut last: Roff) -> String {
    last.control("SH", ["SEE ALSO"])
        .text([roman("rankplan(1), rankplan-job(5), rankplan-site(5)")]);
    let preamble = Roff::new().render();
    let parts = parts.into_iter().chain([last.render()]);
    format!("{preamble}{}", parts.map(|part| part.replacen(&preamble, "", 1)).format(""))
}
