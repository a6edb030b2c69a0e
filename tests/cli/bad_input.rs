use std::process::Stdio;

use crate::support::{GENOA, Sandbox, builtin_xml};

#[test]
fn a_bad_topology_is_named_with_the_next_step() {
    let xml = builtin_xml("genoa-2x24");
    let sandbox = Sandbox::new()
        .file("cut.xml", &xml[..xml.len() / 2])
        .file("text.xml", "Machine (62GB total)\n  Package L#0\n    NUMANode L#0 (P#0 62GB)\n");
    sandbox.refuses("plan --topology missing.xml", &["missing.xml"]);
    sandbox.refuses("plan --topology cut.xml", &["cut.xml", "line", "lstopo"]);
    sandbox.refuses("plan --topology text.xml", &["text.xml", "--of xml"]);
    sandbox.refuses("plan --topology genoa-2x42", &["genoa-2x24", "topo --list"]);
}

#[test]
fn contradictory_counts_are_refused() {
    let cases = [
        ("-N 2 -n 40 -ppn 16", "more than the 32"),
        ("-N 3 -n 20 -ppn 16", "fill only 2 of the 3 nodes"),
        ("-N 3 -n 2", "fill only 2 of the 3 nodes"),
        ("-ppn 12 --map l3:3/3/2", "--map puts 16 ranks on a node"),
        ("--map package:1/1/1", "only 2 packages"),
        ("-N 3 -w a,b", "lists only 2"),
        ("-n 40 -ppn 16 -w a,b", "more than the 32"),
        ("-c 2 --cpus-per-task 4", "cannot be used with"),
        ("-n 0", "from 1 to 100000000"),
        ("-N 4000000 -ppn 48", "limit"),
        ("--map l4:2", "unknown level `l4`"),
        ("--reserve 48", "CPUs 48"),
        ("--allowed-cpus 100-200", "none of the CPUs"),
        ("--order gpu", "--gpus-per-rank"),
        ("--split unguided --mpi openmpi@4.1.4", "no unguided split"),
    ];
    for (flags, phrase) in cases {
        Sandbox::new().refuses(&format!("plan {GENOA} {flags}"), &[phrase]);
    }
    Sandbox::new().refuses("plan --topology 'core:4 pu:1' --map l3:2", &["does not have"]);
}

#[test]
fn a_command_line_without_dashes_before_it_gets_a_hint() {
    let sandbox = Sandbox::new();
    sandbox.refuses("check mpirun -np 4 ./app", &["`rankplan check ... -- mpirun ...`"]);
    sandbox.refuses("run -n 2 ./app -x", &["`rankplan run ... -- ./app ...`"]);
    sandbox.refuses("run --rankz 2", &["--ranks"]);
}

#[test]
fn extreme_numbers_are_findings_and_not_crashes() {
    for flags in [
        "-c 4294967295",
        "-N 1 -n 65535",
        "-n 1 --rank-cpus 0-4294967295",
        "--reserve node:48",
        "--gpus-per-rank 65535",
    ] {
        assert_eq!(
            Sandbox::new().verdict(&format!("plan {GENOA} {flags}")),
            "error[does-not-fit]",
            "{flags}"
        );
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    for command in ["rankfile", "plan --format csv", "splits --format csv"] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("{command} {GENOA} -N 5000"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"),
            "{output:?}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    Sandbox::new()
        .refuses(&format!("plan {GENOA} --save /dev/full"), &["/dev/full", "No space left"]);
}

#[test]
fn a_write_that_fails_leaves_the_earlier_file_whole() {
    for command in ["plan --save", "rankfile -o"] {
        let sandbox = Sandbox::new().file("kept/file", "earlier");
        let line = format!("trap '' XFSZ; ulimit -f 1; rankplan {command} kept/file {GENOA} -n 48");
        let output = sandbox.shell(&line);
        assert!(output.status == 2 && output.stdout.contains("kept/file"), "{output:?}");
        assert_eq!(std::fs::read_to_string(sandbox.path("kept/file")).unwrap(), "earlier");
        assert_eq!(sandbox.path("kept").read_dir().unwrap().count(), 1);
    }
}
