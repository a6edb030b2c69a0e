//! `check` on scripts and command lines as people write them.

use crate::support::{GENOA, Sandbox, list, text};

fn script(body: &str) -> Sandbox {
    Sandbox::new().file("job", format!("#!/bin/bash\n{body}\n"))
}

#[test]
fn scripts_in_the_styles_of_real_centres_have_no_error() {
    let scripts = [
        ("archer2", "archer2-hybrid.slurm", &[32][..]),
        ("perlmutter-cpu", "perlmutter-cpu.sh", &[32]),
        ("perlmutter-gpu", "perlmutter-gpu.sh", &[8]),
        ("frontier", "frontier.sbatch", &[16]),
        ("lumi-g", "lumi-g.sh", &[16]),
        ("polaris", "polaris.pbs", &[8]),
        ("aurora", "aurora.pbs", &[48]),
        ("genoa-2x24", "university-open-mpi.sbatch", &[24]),
        ("genoa-2x24", "scaling-study.sh", &[1, 48, 96, 192]),
        ("genoa-2x24", "workstation-mpich.sh", &[12]),
    ];
    for (machine, name, ranks) in scripts {
        let path = format!("{}/tests/scripts/{name}", env!("CARGO_MANIFEST_DIR"));
        let line = format!("check --topology {machine} '{path}'");
        let verdict = Sandbox::new().verdict(&line);
        assert!(!verdict.contains("error"), "{name}: {verdict}");
        let report = Sandbox::new().json(&line);
        let started = list(&report["launches"]).iter().map(|launch| launch["rank_count"].as_u64());
        assert!(started.eq(ranks.iter().copied().map(Some)), "{name}: {verdict}");
    }
}

#[test]
fn the_gpus_that_slurm_picks_on_frontier_are_the_published_ones() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/frontier.sbatch");
    let gpus = Sandbox::new().column(&format!("check --topology frontier '{path}'"), "gpus");
    assert_eq!(gpus, "4 5 2 3 6 7 0 1 4 5 2 3 6 7 0 1");
}

#[test]
fn the_line_that_hangs_is_an_error_only_for_a_program_that_splits() {
    let line = |flags| {
        format!(
            "check {GENOA} --mpi openmpi@4.1.4 {flags} -- mpirun -np 8 --map-by ppr:8:numa:pe=3 ./app"
        )
    };
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.column(&line(""), "cpus"), "0-2 3-5 6-8 9-11 12-14 15-17 18-20 21-23");
    assert!(sandbox.verdict(&line("")).contains("warning[straddle]"));
    assert_eq!(sandbox.run(&line("")).status, 0);
    let overlap = sandbox.finding(&line("--split l3"), "split-overlap");
    assert!(overlap["details"].to_string().contains("3 3 6 4 4 6 3 3"), "{overlap}");
    assert_eq!(sandbox.run(&line("--split l3")).status, 1);
}

#[test]
fn threads_on_the_one_core_that_open_mpi_gives_are_found_with_their_line() {
    let sandbox = script("export OMP_NUM_THREADS=32\nmpirun -np 2 ./app");
    let line = "check --topology 'pack:1 [numa] l3:8 core:8 pu:2' --mpi openmpi@4.1.4 job";
    let finding = sandbox.finding(line, "too-many-threads");
    assert_eq!((text(&finding["file"]), &finding["line"]), ("job", &3.into()));
    assert_eq!(
        finding["fixes"][0]["replacement"],
        "mpirun -np 2 --map-by slot:pe=$OMP_NUM_THREADS ./app"
    );
}

#[test]
fn runs_at_the_same_time_are_each_given_cores_of_their_own() {
    let line = "check --topology 'pack:2 core:36 pu:2' --mpi openmpi@4.1.4 job";
    let sandbox = script("for run in 1 2 3 4; do mpirun -np 2 ./app & done; wait");
    let finding = sandbox.finding(line, "shared-cores");
    let fixed = text(&finding["fixes"][0]["replacement"]);
    assert!(fixed.contains("--cpu-set $(( (run-1)*18 ))-$(( (run-1)*18+1 )) ./app &"), "{fixed}");
    let in_turn = script("for run in 1 2 3 4; do mpirun -np 2 ./app; done");
    assert!(!in_turn.verdict(line).contains("shared-cores"));
}

#[test]
fn two_releases_show_both_plans_and_say_which_one_a_finding_is_about() {
    let line = format!(
        "check {GENOA} --mpi openmpi@4.1.4 --mpi openmpi@5.0.11 -- mpirun -np 8 --map-by ppr:8:node:pe=3 a"
    );
    let report = Sandbox::new().json(&line);
    let releases: Vec<_> = list(&report["launches"]).iter().map(|l| text(&l["release"])).collect();
    assert_eq!(releases, ["Open MPI 4.1.4", "Open MPI 5.0.11"]);

    let line = format!(
        "check {GENOA} --mpi openmpi@4.1.4 --mpi openmpi@5.0.11 -- mpirun -np 3 --map-by ppr:2:socket a"
    );
    assert!(Sandbox::new().verdict(&line).contains("warning[version-dependent]"));
    assert!(Sandbox::new().finding(&line, "starts-nothing").to_string().contains("5.0.11"));
}

#[test]
fn idle_nodes_are_only_a_note_when_another_line_uses_them() {
    let severity = |lines: &str| {
        let sandbox = script(&format!("#SBATCH -N 2 --exclusive\n{lines}"));
        sandbox.finding(&format!("check {GENOA} job"), "idle-nodes")["severity"].clone()
    };
    assert_eq!(severity("srun -N1 -n48 a"), "warning");
    assert_eq!(severity("srun -N1 -n48 a\nsrun -N2 -n96 a"), "note");
}

#[test]
fn what_cannot_be_known_makes_the_result_partial_and_no_error() {
    let sandbox = script("mpirun -np \"$NP\" ./app");
    let report = sandbox.json(&format!("check {GENOA} job"));
    assert_eq!(report["partial"], true);
    assert_eq!(sandbox.verdict(&format!("check {GENOA} --mpi openmpi job")), "note[not-modelled]");
    let report = sandbox.json(&format!("check {GENOA} --env NP=6 job"));
    assert_eq!(
        (&report["partial"], &report["launches"][0]["rank_count"]),
        (&false.into(), &6.into())
    );
}

#[test]
fn an_unknown_value_voids_the_plan_only_where_it_matters() {
    for mpi in ["openmpi@4.1.4", "openmpi@5.0.11", "mpich"] {
        let is_planned = |line: &str| {
            let report = script(line).json(&format!("check {GENOA} --mpi {mpi} job"));
            report["launches"][0].get("rank_count").is_some()
        };
        for line in
            ["mpirun -np $N a", "mpirun -np 1$(cat n) a", "srun --ntasks=$N a", "srun -n2 -c $C a"]
        {
            assert!(!is_planned(line), "{line} on {mpi}");
        }
        for line in ["mpirun -np 2 -wdir $D a $X", "srun -n2 --output=$LOG a"] {
            assert!(is_planned(line), "{line} on {mpi}");
        }
    }
}

#[test]
fn nothing_in_a_script_is_run() {
    let sandbox = script("echo > made\nN=$(echo 4 | tee made-too)\nmpirun -np 4 touch by-a-rank");
    assert_eq!(sandbox.run(&format!("check {GENOA} job")).status, 0);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn what_the_shell_or_sbatch_would_trip_over_is_an_error_at_its_line() {
    let error_line = |content: &str| {
        let report = Sandbox::new().file("job", content).json(&format!("check {GENOA} job"));
        let errors = list(&report["findings"]).iter().filter(|found| found["severity"] == "error");
        errors.map(|error| error["line"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(error_line("#!/bin/bash\n#SBATCH -n 4\nsrun a\n"), [0; 0]);
    assert_eq!(error_line("#!/bin/bash\r\n#SBATCH -n 4\r\nsrun a\r\n"), [1]);
    assert_eq!(error_line("\u{feff}#!/bin/bash\n#SBATCH -n 4\nsrun a\n"), [1]);
    assert_eq!(error_line("#!/bin/bash\n#SBATCH –n 4\nsrun a\n"), [2]);
    assert_eq!(error_line("#!/bin/bash\nmpirun -np 2 a\r\n"), [2]);
}

#[test]
fn a_program_in_place_of_a_script_is_refused() {
    let sandbox = Sandbox::new().file("app", b"\x7fELF\x02\x01\x01\0\0\0");
    sandbox.refuses(&format!("check {GENOA} app"), &["app", "no script"]);
}
