//! Jobs of several programs: what their launchers can start, and what helps when they do not fit.

use crate::support::{GENOA, Sandbox, text};

#[test]
fn programs_are_packed_as_their_launcher_can_start_them() {
    let (sandbox, large, small) =
        (Sandbox::new(), "--program '-n 1 -c 48'", "--program '-n 4 -c 12'");
    for (flags, nodes) in [
        (format!("{large} {small} --launcher srun"), "0 1 1 1 1"),
        (format!("{large} {small} --launcher pals"), "0 1 2 3 4"),
        (format!("{large} {small} --launcher flux"), "0 1 2 3 4"),
        (format!("{small} {large} --launcher pals"), "0 0 0 0 1"),
        (format!("{small} {large} --launcher flux"), "0 0 1 1 2"),
        (format!("{small} {small} --launcher pals -N 2"), "0 0 0 0 1 1 1 1"),
    ] {
        assert_eq!(sandbox.column(&format!("plan {GENOA} {flags}"), "node"), nodes, "{flags}");
        let output = sandbox.run(&format!("script {GENOA} {flags} -- a : b"));
        assert_eq!(output.status, 0, "{flags}: {output:?}");
    }
}

#[test]
fn programs_are_offered_the_nodes_that_they_need() {
    let sandbox = Sandbox::new().file("site.toml", "[partitions.a]\nmemory = '64G'");
    let too_few = "--program '-n 1 -c 48' --program '-n 480 -c 1' -N 10";
    for (flags, code, nodes) in [
        ("--program '-n 6 -c 5' --program '-n 3 -c 6' --split l3", "split-overlap", "-N 2 "),
        (
            "--program '-n 8 -c 1' --program '-n 4 -c 2' --memory-per-rank 15G --site site.toml",
            "out-of-memory",
            "-N 3 ",
        ),
        (too_few, "does-not-fit", "-N 11 "),
    ] {
        let finding = sandbox.finding(&format!("plan {GENOA} {flags}"), code);
        assert!(text(&finding["fixes"][0]["command"]).contains(nodes), "{finding}");
    }
    let finding = sandbox.finding(&format!("plan {GENOA} {too_few}"), "does-not-fit");
    assert_eq!(finding["message"], "the programs need 11 nodes, and the job has 10");
}
