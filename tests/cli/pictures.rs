//! Pictures in the terminal, as SVG and as HTML.

use quick_xml::events::Event;

use crate::support::{GENOA, Sandbox, builtin_xml};

/// Markup, an entity, the end of a section of raw text, and a character that XML forbids.
pub const AWKWARD: &str = "<img src=x onerror=\"a\">&amp;]]>\u{1}";
pub const AWKWARD_AS_SHOWN: &str = "<img src=x onerror=\"a\">&amp;]]>\u{fffd}";

/// What comes before the first table.
fn picture(line: &str) -> String {
    let output = Sandbox::new().run(line);
    assert_eq!(output.status, 0, "{line}: {output:?}");
    let (before, _) = output.stdout.split_once('┆').unwrap();
    format!("$ rankplan {line}\n{}\n", before.rsplit_once("\n\n").unwrap().0)
}

/// The names of the elements, and the text. Panics unless the file is well-formed.
fn read_svg(svg: &str) -> (Vec<String>, String) {
    assert!(!svg.contains(|c: char| c.is_control() && c != '\n'));
    let (mut reader, mut names) = (quick_xml::Reader::from_str(svg), Vec::new());
    let mut text = String::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) => names.push(tag.name().as_ref().to_owned()),
            Event::Text(part) => text += &part,
            Event::GeneralRef(name) => text += &format!("&{};", &*name),
            Event::Eof => break,
            _ => {}
        }
    }
    names.sort();
    names.dedup();
    (names, quick_xml::escape::unescape(&text).unwrap().into_owned())
}

#[test]
fn each_mark_is_told_apart_without_colour() {
    let lines = [
        "plan --topology 'pack:1 l3:1 core:8 pu:2' -n 3 --reserve 0-1",
        "plan --topology 'pack:1 l3:1 core:4 pu:2' -n 8 --use-hwthreads",
        "plan --topology 'pack:1 l3:2 core:2 pu:1' -n 6 -c 1 --oversubscribe",
        "plan --topology genoa-2x96 -ppn 192",
        "plan --topology aurora --gpus-per-rank 1 --gpu-tiles -ppn 10",
        "check -v --topology genoa-2x24 --mpi mpich -- mpiexec -n 4 ./app",
        "topo lassen",
    ];
    insta::assert_snapshot!(lines.map(picture).join("\n"));
}

#[test]
fn colour_adds_nothing_but_colour() {
    let line = format!("plan {GENOA} -ppn 16 -c 3");
    let coloured = Sandbox::new().variable("CLICOLOR_FORCE", "1").run(&line).stdout;
    assert!(coloured.contains("\x1b[31m 2!"));
    assert_eq!(
        anstream::adapter::strip_str(&coloured).to_string(),
        Sandbox::new().run(&line).stdout
    );
}

#[test]
fn a_cyclic_layout_has_a_row_for_each_domain() {
    let report = Sandbox::new().run(&format!("check -v {GENOA} -- srun -n 48 -c 1 ./app")).stdout;
    let table = report.split("CPUs of each").nth(1).unwrap().split('└').next().unwrap();
    assert_eq!(table.lines().filter(|row| row.ends_with("┆ 1       │")).count(), 3, "{report}");
    assert!(table.contains("0 1 2 3 4 5 6 7 "), "{report}");
}

#[test]
fn a_thousand_nodes_take_no_more_room_than_two() {
    for format in ["svg", "html"] {
        let size = |nodes| {
            let line = format!("plan {GENOA} -N {nodes} -ppn 24 --format {format}");
            Sandbox::new().run(&line).stdout.len()
        };
        assert!((5000..size(2) * 11 / 10).contains(&size(1000)), "{format}");
    }
}

#[test]
fn users_text_stays_text_in_svg() {
    let machine = format!("{AWKWARD}.xml");
    let sandbox = Sandbox::new().file(&machine, builtin_xml("frontier"));
    for line in [
        format!("topo --format svg '{machine}'"),
        format!("plan --format svg --topology '{machine}' -n 8"),
        format!("check --format svg {GENOA} -- srun -n 2 ./app '{AWKWARD}'"),
    ] {
        let (names, text) = read_svg(&sandbox.run(&line).stdout);
        let known = ["g", "path", "rect", "svg", "text", "title"];
        assert!(names.iter().all(|name| known.contains(&name.as_str())), "{line}: {names:?}");
        assert!(text.contains(AWKWARD_AS_SHOWN), "{line}: {text}");
    }
}

#[test]
fn a_name_in_the_xml_is_no_formula_and_no_markup() {
    let xml = builtin_xml("frontier").replace("\"hsn2\"", "\"=1+1&lt;i&gt;\"");
    let sandbox = Sandbox::new().file("node.xml", xml);
    let line = "plan --topology node.xml --gpus-per-rank 1";
    assert_eq!(sandbox.column(line, "nics").split(' ').next(), Some("'=1+1<i>"));
    let page = sandbox.run(&format!("{line} --format html")).stdout;
    assert!(page.contains("=1+1&lt;i&gt;") && !page.contains("<i>"));
}

#[test]
fn a_job_that_does_not_fit_gets_the_bare_machine_and_no_launch_line() {
    let line = format!("plan {GENOA} --map l3:3/3/2 -c 3 --format");
    let svg = Sandbox::new().run(&format!("{line} svg"));
    assert_eq!(svg.status, 1);
    assert!(read_svg(&svg.stdout).1.contains("L3 5") && svg.stderr.contains("error[does-not-fit]"));
    let page = Sandbox::new().run(&format!("{line} html")).stdout;
    assert!(page.contains("error[does-not-fit]") && !page.contains("Launch lines"));
}

#[test]
fn the_page_has_the_script_that_the_script_command_writes() {
    for launcher in ["mpirun", "srun", "pals"] {
        let job = format!("--topology frontier --gpus-per-rank 1 -w n[1-2] --launcher {launcher}");
        let page = Sandbox::new().run(&format!("plan {job} --format html")).stdout;
        let script = Sandbox::new().run(&format!("script {job} -- PROGRAM")).stdout;
        let shown = &page[page.find("#!/bin/bash").unwrap()..];
        assert_eq!(quick_xml::escape::unescape(shown.split('<').next().unwrap()).unwrap(), script);
    }
}

#[test]
fn only_what_has_a_picture_is_drawn() {
    Sandbox::new().refuses("topo --list --format svg", &["--list has no picture"]);
    Sandbox::new().refuses(&format!("splits {GENOA} -n 2 --format svg"), &["table, json, csv"]);
    let huge = Sandbox::new().run("topo 'pack:4 core:600 pu:1'").stdout;
    assert!(huge.contains("--format svg draws them") && huge.lines().count() < 30);
}
