//! Small inputs of the kinds that real centres see, each with its model-labelled answer.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_testing::ROOT;
use serde::Deserialize;

use crate::support::{Sandbox, list};

/// What a case leaves out is not compared.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    args: Vec<String>,
    /// The answer in words.
    right: String,
    status: i32,
    /// Every error and warning.
    faults: Option<String>,
    partial: Option<bool>,
    /// `8x2` for each launch of 8 ranks on 2 nodes.
    launches: Option<String>,
    cpus: Option<String>,
    gpus: Option<String>,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    hides: Vec<String>,
}

impl Case {
    fn differences(&self) -> Vec<String> {
        let sandbox =
            self.files.iter().fold(Sandbox::new(), |it, (name, text)| it.file(name, text));
        let line = shlex::try_join(self.args.iter().map(String::as_str)).unwrap();
        let output = sandbox.run(&line.replacen("check ", "check -v ", 1));
        let faults =
            || sandbox.verdict(&line).split(' ').filter(|it| !it.starts_with("note")).join(" ");
        let launches = || {
            let size =
                |it: &serde_json::Value| format!("{}x{}", it["rank_count"], it["node_count"]);
            list(&sandbox.json(&line)["launches"]).iter().map(size).join(" ")
        };
        let compared = [
            Some((self.status.to_string(), output.status.to_string())),
            self.faults.clone().map(|right| (right, faults())),
            self.partial
                .map(|right| (right.to_string(), sandbox.json(&line)["partial"].to_string())),
            self.launches.clone().map(|right| (right, launches())),
            self.cpus.clone().map(|right| (right, sandbox.column(&line, "cpus"))),
            self.gpus.clone().map(|right| (right, sandbox.column(&line, "gpus"))),
        ];
        let wrong = compared.into_iter().flatten().filter(|(right, found)| right != found);
        let shown = output.stdout + &output.stderr;
        let unsaid =
            self.says.iter().filter(|it| !shown.contains(*it)).map(|it| format!("no `{it}`"));
        let said =
            self.hides.iter().filter(|it| shown.contains(*it)).map(|it| format!("`{it}` is shown"));
        wrong
            .map(|(right, found)| format!("`{found}` for `{right}`"))
            .chain(unsaid)
            .chain(said)
            .collect()
    }
}

#[test]
fn each_case_of_a_centre_has_its_right_answer() {
    expect_right_answers(&[Path::new(ROOT).join("tests/cases/centres.json")]);
}

#[test]
fn each_case_of_a_program_has_its_right_answer() {
    let files = Path::new(ROOT).join("tests/cases/programs").read_dir().unwrap();
    expect_right_answers(&files.map(|file| file.unwrap().path()).collect_vec());
}

fn expect_right_answers(files: &[PathBuf]) {
    let read =
        |file| serde_json::from_str::<Vec<Case>>(&fs::read_to_string(file).unwrap()).unwrap();
    let cases = files.iter().flat_map(read).collect_vec();
    let each = cases.iter().map(|case| (case, case.differences()));
    let wrong = each.filter(|(_, differences)| !differences.is_empty());
    let wrong =
        wrong.map(|(case, all)| format!("{}: {} ({})", case.name, all.join("; "), case.right));
    assert_eq!(wrong.collect_vec(), [""; 0]);
}
