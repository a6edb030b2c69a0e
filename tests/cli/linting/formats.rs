//! The short report, the lines of `--quiet`, SARIF, and errors in JSON.

use itertools::Itertools;
use serde_json::{Value, json};

use super::scripts::{CHECK, CLEAN, FAILS, HEADER, WARNS};
use crate::support::{Sandbox, list, text};

fn report(script: &str, flags: &str) -> String {
    Sandbox::new().file("job", script).run(&format!("{CHECK} job {flags}")).stdout
}

#[test]
fn a_clean_script_gets_three_lines_and_its_picture_on_request() {
    let brief = report(CLEAN, "");
    let [launch, _, verdict] = brief.lines().collect_array().unwrap();
    assert_eq!(launch, "job:3: 48 ranks x 1 core on 1 node of genoa-2x24 (Slurm 24.11)");
    assert!(verdict.starts_with("The job can run."));
    assert!(report(CLEAN, "-v").contains("CPUs of each"));
}

#[test]
fn a_finding_comes_first_and_a_loop_takes_few_lines() {
    let script = format!("{WARNS}for n in $(seq 29 48); do srun -n $n ./app; done\n");
    let brief = report(&script, "--ignore idle-cores,uneven-ranks");
    assert!(brief.starts_with("warning[ignored-directive]"), "{brief}");
    assert_eq!(brief.lines().filter(|line| line.starts_with("job:6: ")).count(), 4, "{brief}");
    assert!(brief.contains("and 16 more on this line"), "{brief}");
}

#[test]
fn the_report_says_which_fixes_are_safe() {
    assert!(report(FAILS, "").contains("\n1 finding can be fixed with --fix.\n"));
    let guess = report(&format!("{CLEAN}# rankplan: ignore stradle\n"), "");
    assert!(guess.contains("  unsafe fix: write straddle\n"), "{guess}");
    assert!(guess.contains("\n1 finding can be fixed with --fix --unsafe-fixes.\n"), "{guess}");
}

#[test]
fn quiet_gives_one_line_for_each_finding_and_nothing_else() {
    let name = "a\n\x1b[2J.sh";
    let sandbox = Sandbox::new().file("jobs/clean", CLEAN).file("jobs/fails", FAILS);
    let sandbox = sandbox.file(&format!("jobs/{name}"), WARNS).file("plain", "make\n");
    let output = sandbox.run(&format!("{CHECK} -q jobs plain"));
    let starts = output.stdout.lines().map(|line| line.split_once("]: ").unwrap().0);
    let expected = [
        "jobs/a \u{fffd}[2J.sh:4:1: warning[ignored-directive",
        "jobs/fails:3:17: error[launcher-refuses",
        "plain:1:1: note[not-modelled",
    ];
    assert_eq!((starts.collect_vec(), output.stderr.as_str()), (expected.to_vec(), ""));
    assert_eq!(sandbox.run(&format!("{CHECK} --format concise jobs plain")), output);
    assert_eq!(report(CLEAN, "-q"), "");
}

#[test]
fn sarif_has_rules_regions_and_fixes_that_apply() {
    let script = format!("{HEADER}A=é srun --cpu-bind=coers ./app\n");
    let sandbox = Sandbox::new().file("my jobs/é#1:.sh", &script);
    let output = sandbox.run(&format!("{CHECK} --format sarif './my jobs' gone"));
    let log: Value = serde_json::from_str(&output.stdout).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((text(&log["version"]), text(&result["level"])), ("2.1.0", "error"));
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&rule["id"], &result["ruleId"]], ["launcher-refuses"; 2]);
    assert!(sandbox.run("explain launcher-refuses").stdout.contains(text(&rule["help"]["text"])));

    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20jobs/%C3%A9%231%3A.sh");
    let region =
        ["startLine", "startColumn", "endLine", "endColumn"].map(|it| &place["region"][it]);
    assert_eq!(region, [3, 21, 3, 26]);

    let [edit] = list(&result["fixes"][0]["artifactChanges"][0]["replacements"]) else { panic!() };
    let [start, length] =
        ["byteOffset", "byteLength"].map(|it| edit["deletedRegion"][it].as_u64().unwrap() as usize);
    let mut fixed = script.clone();
    fixed.replace_range(start..start + length, text(&edit["insertedContent"]["text"]));
    assert_eq!(fixed, script.replace("coers", "cores"));

    let invocation = &run["invocations"][0];
    assert_eq!((output.status, &invocation["executionSuccessful"]), (2, &json!(false)));
    assert!(invocation["toolExecutionNotifications"].to_string().contains("cannot read gone"));
}

#[test]
fn a_wrong_call_of_any_command_gives_json_to_whoever_asks_for_it() {
    let calls = [
        ("check --format json gone", "cannot read gone"),
        ("check --format=json", "required"),
        ("check --bogus --format JSON job", "--bogus"),
        ("plan --format json -n many", "many"),
        ("topo --format svg --format json nowhere", "nowhere"),
        ("scale --format json --topology nowhere", "nowhere"),
        ("script --format json -- app", "--format"),
        ("chek --format json", "chek"),
    ];
    for (call, cause) in calls {
        let output = Sandbox::new().run(call);
        let answer: Value = serde_json::from_str(&output.stdout).expect(call);
        let message = text(&answer["error"]["message"]);
        assert!(message.contains(cause) && !message.contains("Usage"), "{call}: {message}");
        assert!(output.status == 2 && output.stderr.contains(cause), "{call}: {output:?}");
    }
    Sandbox::new().refuses("plan --topology nowhere -- app --format json", &["nowhere"]);
    assert!(Sandbox::new().run("check --format json --help").stdout.starts_with("Say what"));
}
