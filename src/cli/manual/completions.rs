//! Completions, which also know the names that clap takes as plain text.

use std::process::Command;

use clap::Arg;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use itertools::Itertools;
use rankplan_model::job::centre_names;
use rankplan_model::topology;

use super::shared::{assert_folder, command, text_of};

const LEVELS: [&str; 8] = ["node", "package", "numa", "l3", "l2", "core", "hwthread", "unguided"];

fn machines() -> Vec<&'static str> {
    topology::builtins().map(|(name, _)| name).chain(centre_names()).unique().collect()
}

fn codes() -> Vec<&'static str> {
    rankplan_model::finding::Code::ALL.iter().map(|code| code.name()).collect()
}

fn with_names(arg: Arg) -> Arg {
    let names = match arg.get_id().as_str() {
        "topology" | "source" => machines(),
        "code" | "ignored" => codes(),
        "level" | "split" => LEVELS.to_vec(),
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(names))
}

fn generated(shell: Shell) -> String {
    let mut command = command();
    // Until then, the subcommands have no flags.
    command.build();
    let mut command = command.mut_subcommands(|command| command.mut_args(with_names));
    text_of(|out| clap_complete::generate(shell, &mut command, "rankplan", out))
}

/// A topology may also be a file. bash offers files by itself when no name matches.
#[test]
fn the_completions_are_current() {
    let names = machines().join(" ");
    let zsh = generated(Shell::Zsh).replace(
        &format!(":({names})"),
        &format!(":{{_alternative \"machines:machine:({names})\" files:file:_files}}"),
    );
    let fish = generated(Shell::Fish);
    let fish = fish.lines().map(|line| {
        if line.contains(" -l topology ") {
            line.replace(" -f -a ", " -F -a ")
        } else {
            line.into()
        }
    });
    // clap's generator for fish leaves out positional arguments.
    let positional = [("topo", "-F", names.clone()), ("explain", "-f", codes().join(" "))].map(
        |(command, files, names)| {
            format!("complete -c rankplan -n '__fish_rankplan_using_subcommand {command}' {files} -a '{names}'")
        },
    );
    let fish = fish.chain(positional).join("\n") + "\n";
    let files =
        [("rankplan.bash", generated(Shell::Bash)), ("_rankplan", zsh), ("rankplan.fish", fish)];
    assert_folder("completions", files.map(|(name, text)| (name.to_owned(), text)));
}

#[test]
#[ignore = "needs bash, zsh and fish"]
fn real_tools_shells_complete_machines_and_codes() {
    let run = |shell: &str, script: String| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/completions");
        let output =
            Command::new(shell).args(["-c", &script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let cases = [
        ("plan --topology polar", "polaris"),
        ("explain split-o", "split-overlap"),
        ("check --ignore stradd", "straddle"),
        ("splits --level nu", "numa"),
    ];
    for (words, expected) in cases {
        let bash = format!(
            "source rankplan.bash; COMP_WORDS=(rankplan {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _rankplan rankplan \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        assert_eq!(run("bash", bash), expected);
        let fish = format!("source rankplan.fish; complete -C 'rankplan {words}' | cut -f1");
        assert_eq!(run("fish", fish), expected);
    }
    // zsh completes only at a terminal.
    run("zsh", "zsh -n _rankplan".to_owned());
}
