//! `--preload` in the planner. The library itself is tested in `tests/preload`.

use crate::support::{GENOA, Sandbox, list, text};

const STRADDLING: &str = "--rank-cpus 0-2:3-5:6-8:9-11:12-14:15-17:18-20:21-23";

/// A host with Open MPI, and a directory with what rankplan looks at in a library for `family`.
fn with_library(directory: &str, family: &str) -> Sandbox {
    let mark = format!("\0rankplan-preload is built for {family};\0");
    Sandbox::new()
        .launcher("mpirun", "mpirun (Open MPI) 4.1.4")
        .file(&format!("{directory}/librankplan_preload.so"), "")
        .file(&format!("{directory}/librankplan_preload_engine.so"), mark)
        .variable("RANKPLAN_PRELOAD_DIR", directory)
}

#[test]
fn splits_are_by_first_core_only_where_mpi_would_be_wrong() {
    let sizes = |flags: &str| Sandbox::new().column(&format!("splits {GENOA} {flags}"), "size");
    assert_eq!(sizes(STRADDLING), "3 3 6 4 4 6 3 3");
    for mpi in ["openmpi@4", "openmpi@5", "mpich", "openmpi --launcher srun"] {
        assert_eq!(sizes(&format!("{STRADDLING} --preload --mpi {mpi}")), "3 3 3 3 3 3 2 2");
    }
    assert_eq!(sizes("--rank-cpus 0:1 --preload --mpi mpich"), "0 0");
    assert_eq!(sizes("--rank-cpus 0:1:8 --preload --mpi openmpi --launcher srun"), "2 2 1");
}

#[test]
fn each_fault_offers_it_and_is_gone_with_it() {
    let sandbox = Sandbox::new();
    for (flags, code) in [
        ("--ranks-per-node 16 -c 3 --split l3", "split-overlap"),
        ("--rank-cpus 0-1:23-24:46-47:2-3 --split unguided", "split-overlap"),
        ("-n 16 --collective bcast:4MB:mixed-types", "mixed-type-bcast"),
        ("-n 8 --collective gather:540MB:u8", "count-overflow"),
        ("-n 4 --collective scatter:540MB --mpi mpich@4", "count-overflow"),
    ] {
        let finding = sandbox.finding(&format!("plan {GENOA} {flags}"), code);
        assert_eq!(finding["severity"], "error");
        let mut commands = list(&finding["fixes"]).iter().filter_map(|fix| fix["command"].as_str());
        let fix = commands.find(|command| command.contains("--preload")).expect(flags);
        let verdict = sandbox.verdict(fix.strip_prefix("rankplan ").unwrap());
        assert!(!verdict.contains(code) && !verdict.contains("error"), "{fix}: {verdict}");
    }
}

#[test]
fn it_is_no_fix_for_what_it_cannot_correct() {
    for call in ["gather:1GiB:serialized", "bcast:3GiB", "gatherv:540MB"] {
        let line = format!("plan {GENOA} -n 8 --collective {call}");
        let fixes = Sandbox::new().fixes(&line, "count-overflow");
        assert!(!fixes.iter().any(|fix| fix.contains("--preload")), "{call}: {fixes:?}");
        let finding = Sandbox::new().finding(&format!("{line} --preload"), "count-overflow");
        assert_eq!(text(&finding["severity"]), "error");
    }
    let line = format!("plan {GENOA} -n 16 --collective ibcast:4MB:mixed-types --preload");
    assert!(Sandbox::new().verdict(&line).contains("warning[mixed-type-bcast]"));
}

#[test]
fn a_missing_or_foreign_library_is_refused_with_the_way_to_get_one() {
    for command in ["run --dry-run", "script"] {
        let line = format!("{command} {GENOA} -n 2 --preload -- ./app");
        let sandbox = |directory, family| {
            with_library(directory, family)
                .file("node.xml", crate::support::builtin_xml("genoa-2x24"))
                .variable("HWLOC_XMLFILE", "node.xml")
        };
        sandbox("lib", "mpich")
            .refuses(&line, &["built for MPICH", "Open MPI 4.1.4", "install.sh"]);
        sandbox("a:b", "openmpi").refuses(&line, &["cannot be told the directory"]);
        assert_eq!(sandbox("lib", "openmpi").run(&line).status, 0);
    }
    with_library("lib", "openmpi").file("lib/librankplan_preload_engine.so", "").refuses(
        &format!("script {GENOA} -n 2 --preload -- ./app"),
        &["none in lib", "install.sh"],
    );
}

#[test]
fn a_library_that_reads_other_settings_is_refused() {
    let marks =
        "rankplan-preload is built for openmpi;rankplan-preload reads settings of version 9;";
    with_library("lib", "openmpi").file("lib/librankplan_preload_engine.so", marks).refuses(
        &format!("script {GENOA} -n 2 --preload -- ./app"),
        &["settings of version 9, where this release has version 1", "install.sh"],
    );
}

#[test]
fn an_mpi_of_no_known_family_is_refused() {
    for command in ["run --dry-run", "script"] {
        let line = |flags: &str| format!("{command} {GENOA} -n 2 --preload {flags} -- ./app");
        let sandbox = |family| {
            with_library("lib", family)
                .launcher("mpirun", "A vendor's launcher 2.30")
                .file("node.xml", crate::support::builtin_xml("genoa-2x24"))
                .variable("HWLOC_XMLFILE", "node.xml")
        };
        sandbox("mpich").refuses(&line(""), &["needs to know the job's MPI", "--mpi mpich"]);
        assert_eq!(sandbox("mpich").run(&line("--mpi mpich")).status, 0);
        sandbox("another")
            .refuses(&line("--mpi mpich"), &["neither Open MPI's", "without --preload"]);
    }
}

#[test]
fn check_sees_it_in_a_script_that_rankplan_wrote() {
    let sandbox = with_library("lib", "openmpi");
    for (flag, is_broken) in
        [("", true), ("--preload", false), ("--preload-traffic sent.csv", false)]
    {
        let written =
            sandbox.run(&format!("script {GENOA} {STRADDLING} {flag} -o job.sh -- ./app"));
        assert_eq!(written.status, 0, "{written:?}");
        let verdict = sandbox.verdict(&format!("check {GENOA} --split l3 job.sh"));
        assert_eq!(verdict.contains("split-overlap"), is_broken, "{verdict}");
    }
}

#[test]
fn a_rankfile_says_that_it_cannot_carry_it() {
    let output = Sandbox::new().run(&format!("rankfile {GENOA} -n 2 --preload"));
    assert!(output.stderr.contains("a rankfile cannot carry --preload"), "{output:?}");
}
