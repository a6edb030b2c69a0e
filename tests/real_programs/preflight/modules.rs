//! Generated module trees and sequences of commands, in bash and in `check`.

use std::collections::BTreeSet;
use std::env;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::rigs::cases;

use super::{Folder, has};

const LMOD: &str = "/usr/share/lmod/lmod/init/bash";
/// Each brings a program named after it. The last is found only once a compiler is loaded.
const MODULES: [&str; 5] = ["cc/1", "cc/2", "lib/1", "tool/1", "mpi/1"];
const NAMES: [&str; 9] = ["cc", "cc/1", "cc/2", "cc/3", "lib", "lib/1", "tool", "mpi", "gone"];
const EXTRAS: [&str; 8] = [
    "",
    "",
    "",
    "conflict tool",
    "prereq cc",
    "module load lib",
    "remove-path PATH $env(HOME)/own",
    "append-path PATH $env(HOME)/own",
];

fn command() -> impl Strategy<Value = String> {
    let name = || select(&NAMES[..]);
    prop_oneof![
        4 => name().prop_map(|name| format!("module load {name}")),
        2 => (name(), name()).prop_map(|(a, b)| format!("module add {a} {b}")),
        2 => name().prop_map(|name| format!("ml {name}")),
        1 => (name(), name()).prop_map(|(a, b)| format!("ml {a} {b}")),
        1 => name().prop_map(|name| format!("module unload {name}")),
        1 => (name(), name()).prop_map(|(a, b)| format!("ml -{a} {b}")),
        1 => name().prop_map(|name| format!("module swap cc {name}")),
        1 => name().prop_map(|name| format!("(module load {name})")),
        1 => select(&["module purge", "module list", "export PATH=$HOME/extra:$PATH"][..]).prop_map(String::from),
    ]
}

fn program_of(module: &str) -> String {
    module.replace('/', "-")
}

fn compare(init: &str) {
    let (mut refused, mut taken, mut missing, mut found) = (0, 0, 0, 0);
    for (extras, commands) in
        cases((vec(select(&EXTRAS[..]), MODULES.len()), vec(command(), 2..6)), 8)
    {
        let folder = Folder::new();
        let mut programs = vec!["own/own".to_owned(), "extra/extra".to_owned()];
        for (module, extra) in MODULES.iter().zip(&extras) {
            let (name, program) = (module.split('/').next().unwrap(), program_of(module));
            let extra = if extra.ends_with(name) { "" } else { extra };
            let opens = if name == "cc" { "prepend-path MODULEPATH $env(HOME)/by-cc" } else { "" };
            let text =
                format!("#%Module\n{extra}\n{opens}\nprepend-path PATH $env(HOME)/{program}\n");
            folder.write(
                &format!("{}/{module}", if name == "mpi" { "by-cc" } else { "core" }),
                &text,
            );
            programs.push(format!("{program}/{program}"));
        }
        programs.iter().for_each(|path| folder.write(path, "#!/bin/sh\n"));
        folder.prepare(&format!("chmod +x {}", programs.join(" ")));
        let setup = format!(". {init}; export MODULEPATH=$HOME/core PATH=$PATH:$HOME/own");

        // Each program is started in a way that the others cannot have made it.
        let starts =
            programs.iter().map(|path| format!("{} --version", path.split('/').next().unwrap()));
        let lines = commands.iter().cloned().chain(starts).collect_vec();
        folder.write("job.sh", &(lines.join("\n") + "\n"));
        let findings = folder.check(&setup);
        let is_own = |it: &&serde_json::Value| {
            ["unknown-module", "missing-program"].iter().any(|code| it["code"] == *code)
        };
        let blamed: BTreeSet<u64> =
            findings.iter().filter(is_own).filter_map(|it| it["line"].as_u64()).collect();

        let traced = lines
            .iter()
            .zip(1..)
            .map(|(line, number)| format!("{line} >&2 || echo {number}"))
            .join("\n");
        let real = folder.bash(&format!("{setup}\n{traced}"));
        let failed: BTreeSet<u64> =
            String::from_utf8_lossy(&real.stdout).lines().map(|it| it.parse().unwrap()).collect();
        assert_eq!(blamed, failed, "{extras:?} {lines:#?}\n{real:?}\n{findings:?}");
        let own = failed.range(..=commands.len() as u64).count();
        (refused, taken) = (refused + own, taken + commands.len() - own);
        (missing, found) =
            (missing + failed.len() - own, found + programs.len() + own - failed.len());
    }
    println!(
        "{taken} commands taken and {refused} refused; {found} programs found and {missing} missing"
    );
    assert!([refused, taken, missing, found].iter().all(|&count| count > 0));
}

fn assert_nothing_of_the_script_runs(init: &str) {
    let folder = Folder::new();
    let code = "#%Module\nclose [open $env(HOME)/ran w]\n";
    ["own/code/1", "hooked/.modulerc", "site/code/1"]
        .iter()
        .for_each(|path| folder.write(path, code));
    folder.write("core/tool/1", "#%Module\nsetenv TOOL 1\n");
    let setup = format!(". {init}; export MODULEPATH=$HOME/core");
    let check = |script: &str| {
        folder.write("job.sh", &format!("{script}\n"));
        folder.check(&setup)
    };
    let scripts = [
        "module use own; module load code",
        "module use -a $HOME/own; ml code/1",
        "export MODULEPATH=$PWD/own:$MODULEPATH; module load tool code",
        "module use hooked; module load tool",
        "module load $HOME/own/code/1",
        "module load ../own/code/1",
        "module source own/code/1",
        "module load 'tool;touch $HOME/ran' '[exec touch ran]'",
        "module load tool; module save; module save mine",
    ];
    let files = || folder.bash("find . ! -name job.sh | sort").stdout;
    let before = files();
    for script in scripts {
        assert!(!has(&check(script), "unknown-module"), "{script}");
        assert_eq!(files(), before, "{script}");
    }
    assert!(has(&check("module use own; module load gone"), "unknown-module"));
    // The same file does run where this host offers it.
    folder.write("job.sh", "module load code\n");
    folder.check(&format!("{setup}:$HOME/site"));
    assert!(folder.path("ran").exists());
}

#[test]
#[ignore = "needs Lmod"]
fn lmod_fails_on_the_lines_that_check_blames() {
    compare(LMOD);
    assert_nothing_of_the_script_runs(LMOD);
}

#[test]
#[ignore = "needs Environment Modules in RANKPLAN_TEST_MODULES"]
fn environment_modules_of_conda_fails_on_the_lines_that_check_blames() {
    let init = env::var("RANKPLAN_TEST_MODULES").unwrap() + "/init/bash";
    compare(&init);
    assert_nothing_of_the_script_runs(&init);
}
