//! `--ignore`, and comments that silence findings.

use itertools::Itertools;

use super::scripts::{CHECK, FAILS, HEADER, WARNS};
use crate::support::{Sandbox, as_on_windows, list, text};

/// Each `BAD` is a launch with `not-modelled`, and each `IGNORE` a comment that silences it.
fn script(body: &str) -> String {
    let body = body.replace("IGNORE", "# rankplan: ignore not-modelled");
    format!("{HEADER}{}\n", body.replace("BAD", "srun -n $N"))
}

/// The lines of the findings with `code`.
fn lines(script: &str, code: &str) -> Vec<u64> {
    let report = Sandbox::new().file("job", script).json(&format!("{CHECK} job"));
    let found = list(&report["findings"]).iter().filter(|it| it["code"] == code);
    found.map(|it| it["line"].as_u64().unwrap_or(0)).sorted().collect()
}

#[test]
fn a_comment_silences_the_next_command_or_its_own_line() {
    // The body starts on line 3.
    let cases: [(&str, &[u64]); 15] = [
        ("IGNORE\nBAD a\nBAD b", &[5]),
        ("IGNORE\n\n# why\nBAD a", &[]),
        ("IGNORE\ncd .\nBAD a", &[5]),
        ("BAD a IGNORE\nBAD b", &[4]),
        ("IGNORE\nsrun \\\n -n $N \\\n a\nBAD b", &[7]),
        ("BAD \\\n a > log IGNORE\nBAD b", &[5]),
        ("BAD a |\n tee log IGNORE\nBAD b", &[5]),
        ("IGNORE\nfor n in 1 2; do\n BAD a\n BAD b\ndone\nBAD c", &[8]),
        ("for n in 1 2; do\n IGNORE\n BAD a\n BAD b\ndone", &[6]),
        ("IGNORE\nf() {\n BAD a\n}\nf\nBAD b", &[8]),
        ("if true; then IGNORE\n BAD a\nfi\nBAD b", &[6]),
        ("IGNORE\nif true; then\n :\n BAD a\nfi\nBAD b", &[8]),
        ("echo 'é\nIGNORE'\nBAD a", &[5]),
        ("cat <<E\nIGNORE\nE\nBAD a; echo \"IGNORE\"", &[6]),
        ("BAD a\nBAD b\n# rankplan: ignore-file not-modelled", &[]),
    ];
    for (body, left) in cases {
        assert_eq!(lines(&script(body), "not-modelled"), left, "{body}");
    }
    let at_value = "HOW=x # rankplan: ignore launcher-refuses\nsrun --cpu-bind=$HOW a";
    assert_eq!(lines(&script(at_value), "launcher-refuses"), [0; 0]);
}

#[test]
fn codes_may_be_listed_and_followed_by_a_reason() {
    for request in [
        "#rankplan:ignore straddle,Not_Modelled ",
        "# rankplan: ignore straddle, not-modelled because, well, we patch srun",
        "# rankplan: ignore straddle not-modelled -- ticket 12",
        "# rankplan: ignore not-modelled # see above",
        "# rankplan: ignore straddle not-modelled since we patch srun, too",
        "# RankPlan : ignore not-modelled",
        "# rankplan ignore not-modelled",
    ] {
        let sandbox = Sandbox::new().file("job", script(&format!("{request}\nBAD a")));
        assert_eq!(sandbox.verdict(&format!("{CHECK} job")), "", "{request}");
    }
    let saved = as_on_windows("IGNORE\nmpirun -np $N a")
        .replace("IGNORE", "# rankplan: ignore not-modelled");
    assert_eq!(lines(&saved, "not-modelled"), [0; 0]);
    assert_eq!(lines(&saved.replace("not-modelled", "straddle"), "not-modelled"), [2]);
}

#[test]
fn a_comment_among_directives_silences_one_and_disturbs_none() {
    let header = "#!/bin/bash\n# rankplan: ignore placeholder\n#SBATCH -A <project>\n\
        #SBATCH -N2 # rankplan: ignore straddle\n#SBATCH --exclusive -n96\nsrun ./app\n";
    let report = Sandbox::new().file("job", header).json(&format!("{CHECK} job"));
    assert_eq!(
        (list(&report["findings"]), &report["launches"][0]["node_count"]),
        (&[][..], &2.into())
    );
    let late = "cd .\n# rankplan: ignore ignored-directive\n#SBATCH -t 10\nsrun a";
    assert_eq!(lines(&script(late), "ignored-directive"), [0; 0]);
    let other =
        "#!/bin/bash\n# rankplan: ignore not-modelled\n#SBATCH -n4\n#SBATCH --bogus\nsrun a\n";
    assert_eq!(lines(other, "not-modelled"), [4]);
}

#[test]
fn a_comment_that_can_silence_nothing_is_a_finding() {
    for (comment, is_faulty) in [
        ("# rankplan: ignore straddle,idle-core", true),
        ("# rankplan: ignore", true),
        ("# rankplan: disable=straddle", true),
        ("# rankplan: ingore straddle", true),
        ("# rankplan: planned this for two nodes", false),
        ("# rankplan ignores straddle", false),
        ("# write `# rankplan: ignore CODE` here", false),
    ] {
        let found = lines(&script(&format!("{comment}\nsrun a")), "bad-ignore");
        assert_eq!(found, Vec::from_iter(is_faulty.then_some(3)), "{comment}");
    }
}

#[test]
fn the_flag_takes_lists_and_suggests_a_code() {
    let sandbox = Sandbox::new().file("job", format!("{WARNS}srun --cpu-bind=coers a\n"));
    let line = format!("{CHECK} job --ignore straddle,ignored-directive --ignore launcher-refuses");
    let report = sandbox.json(&line);
    let silenced = list(&report["silenced"]).iter().map(|it| text(&it["code"])).sorted();
    assert_eq!(silenced.collect_vec(), ["ignored-directive", "launcher-refuses"]);
    assert_eq!((sandbox.verdict(&line).as_str(), sandbox.run(&line).status), ("", 0));
    sandbox.refuses(&format!("{CHECK} job --ignore stradle"), &["did you mean `straddle`"]);
}

#[test]
fn silence_does_not_make_the_closing_line_untrue() {
    let closing = |script: &str, code: &str| {
        let sandbox = Sandbox::new().file("job", script);
        let report = sandbox.run(&format!("{CHECK} job --ignore {code}")).stdout;
        report.lines().last().unwrap().to_owned()
    };
    assert_eq!(
        closing(FAILS, "launcher-refuses"),
        "The job may not run: launcher-refuses would be an error by default. \
         1 finding is silenced: launcher-refuses."
    );
    assert!(
        closing(WARNS, "ignored-directive").starts_with("The job can run. 1 finding is silenced")
    );
    let unknown = script("srun -n $N a");
    assert!(closing(&unknown, "not-modelled").contains("the check is partial"));
    let report =
        Sandbox::new().file("job", unknown).json(&format!("{CHECK} job --ignore not-modelled"));
    assert_eq!(report["partial"], true);
}

#[test]
fn fixing_leaves_a_silenced_finding_alone() {
    let before = script(
        "# rankplan: ignore launcher-refuses\nsrun --cpu-bind=coers a\nsrun --cpu-bind=coers b",
    );
    let sandbox = Sandbox::new().file("job", &before);
    assert_eq!(sandbox.run(&format!("{CHECK} job --fix")).status, 0);
    let after = std::fs::read_to_string(sandbox.path("job")).unwrap();
    assert_eq!(after, before.replace("coers b", "cores b"));
}
