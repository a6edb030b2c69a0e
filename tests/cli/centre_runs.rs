//! `check` against the runs that centres' guides print, from `tests/recorded/centre-runs.json`.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_testing::recorded;
use serde_json::Value;

use crate::support::{Sandbox, list, text};

fn script(run: &Value) -> String {
    let header = match run.get("qsub") {
        Some(options) => format!("#PBS {}", text(options)),
        None => format!("#SBATCH {}", text(&run["sbatch"])),
    };
    let variable = run.get("environment").map_or("", text);
    format!("#!/bin/bash\n{header}\n{variable} {} ./app\n", text(&run["launch"]))
}

/// The first way in which `check` departs from what was printed.
fn difference(run: &Value) -> Option<String> {
    let sandbox = Sandbox::new().file("job.sh", script(run));
    let output = sandbox.run(&format!("check job.sh --format csv --topology {}", run["machine"]));
    if output.status != 0 {
        return Some(output.stderr);
    }
    let mut reader = csv::Reader::from_reader(output.stdout.as_bytes());
    let columns = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().try_collect().unwrap();
    let cell = |rank: &str, name: &str| {
        let column = columns.iter().position(|own| own == name)?;
        rows.get(rank.parse::<usize>().unwrap())?.get(column)
    };
    let set = |cpus: &str| cpus.parse::<CpuSet>().unwrap_or_default();
    let mut printed = ["cpus", "seen", "gpus"].into_iter().flat_map(|key| {
        run[key].as_object().into_iter().flatten().map(move |(rank, it)| (key, rank, text(it)))
    });
    printed.find_map(|(key, rank, theirs)| {
        let ours = cell(rank, if key == "gpus" { key } else { "cpus" }).unwrap_or_default();
        let agrees = match key {
            "seen" => set(theirs).is_subset(&set(ours)),
            // Only a rank that is held to some GPUs has any listed.
            _ if theirs == "all" => cell(rank, key) == Some(""),
            _ => ours == theirs,
        };
        (!agrees).then(|| format!("{key} of rank {rank}: `{ours}`, and not {theirs}"))
    })
}

#[test]
fn every_recorded_run_is_reproduced_unless_it_says_why_not() {
    let runs = recorded("centre-runs.json");
    let surprises = list(&runs["cases"]).iter().filter_map(|run| {
        let surprise = match (difference(run), run.get("differs")) {
            (Some(difference), None) => difference,
            (None, Some(_)) => "it is reproduced, so take its `differs` out".to_owned(),
            _ => return None,
        };
        Some(format!("{}: {}\n    {surprise}", text(&run["source"]), text(&run["launch"])))
    });
    assert_eq!(surprises.format("\n").to_string(), "");
}

#[test]
fn the_manual_has_the_count_of_recorded_runs() {
    let runs = recorded("centre-runs.json");
    let runs = list(&runs["cases"]);
    let same = runs.iter().filter(|run| run.get("differs").is_none()).count();
    let claim = format!("{same} of the {} runs", runs.len());
    assert!(include_str!("../../docs/centres.md").contains(&claim), "{claim}");
}

#[test]
fn ranks_that_cray_mpich_renumbers_make_the_check_partial() {
    for (method, is_partial) in [(0, true), (1, false)] {
        let line = format!("MPICH_RANK_REORDER_METHOD={method} srun -n 8 ./app");
        let sandbox = Sandbox::new().file("job.sh", format!("#!/bin/bash\n#SBATCH -N 2\n{line}\n"));
        assert_eq!(sandbox.json("check job.sh --topology frontier")["partial"], is_partial);
    }
}
