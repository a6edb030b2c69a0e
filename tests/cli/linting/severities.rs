//! The severities of a site's profile.

use super::scripts::{CHECK, FAILS, WARNS};
use crate::support::{GENOA, Sandbox};

/// Has `split-overlap`, an error, and `straddle`, a warning.
const HANGS: &str = "-ppn 16 -c 3 --split l3 --mpi openmpi@4.1.4";

fn at_site(severities: &str) -> Sandbox {
    let sandbox = Sandbox::new().file("site.toml", format!("[severities]\n{severities}\n"));
    sandbox.variable("RANKPLAN_SITE", "site.toml").file("warns", WARNS).file("fails", FAILS)
}

#[test]
fn a_site_decides_what_passes_but_not_what_the_job_does() {
    let sandbox = at_site("ignored-directive = 'error'\nLauncher_Refuses = 'Note'");
    let raised = sandbox.run(&format!("{CHECK} warns"));
    let closing = "The job can run. The site's profile makes an error of ignored-directive.";
    assert!(raised.status == 1 && raised.stdout.contains(closing), "{raised:?}");
    let lowered = sandbox.run(&format!("{CHECK} fails"));
    assert!(lowered.status == 0 && lowered.stdout.contains("The job may not run"), "{lowered:?}");
    let finding = sandbox.finding(&format!("{CHECK} fails"), "launcher-refuses");
    assert_eq!([&finding["severity"], &finding["default_severity"]], ["note", "error"]);
    assert_eq!(sandbox.run(&format!("{CHECK} warns --ignore ignored-directive")).status, 0);
}

#[test]
fn they_hold_for_the_jobs_that_rankplan_plans_writes_and_starts() {
    let commands = [
        "plan JOB",
        "splits JOB",
        "rankfile JOB",
        "scale -N 1 JOB",
        "script JOB -- app",
        "run --dry-run -w a JOB -- app",
    ];
    for command in commands {
        let status = |severities: &str, flags: &str| {
            let sandbox = at_site(severities).launcher("mpirun", "mpirun (Open MPI) 4.1.4");
            sandbox.run(&command.replace("JOB", &format!("{GENOA} {HANGS} {flags}"))).status
        };
        let statuses = [
            status("", ""),
            status("split-overlap = 'ignore'", ""),
            status("straddle = 'error'", "--ignore split-overlap"),
        ];
        assert_eq!(statuses, [1, 0, 1], "{command}");
    }
}

#[test]
fn an_error_that_leaves_no_plan_is_never_silenced() {
    for command in ["plan JOB", "script JOB -- app"] {
        let line =
            command.replace("JOB", &format!("{GENOA} --map l3:3 -c 3 --ignore does-not-fit"));
        let output = Sandbox::new().run(&line);
        let said = output.stdout + &output.stderr;
        assert!(output.status == 1 && said.contains("error[does-not-fit]"), "{line}: {said}");
    }
}

#[test]
fn a_misspelt_code_or_severity_is_refused() {
    let line = format!("{CHECK} warns");
    at_site("stradle = 'note'").refuses(&line, &["site.toml", "did you mean `straddle`"]);
    at_site("straddle = 'warn'").refuses(&line, &["site.toml", "did you mean `warning`"]);
}
