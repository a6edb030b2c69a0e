use std::process::Command;

use super::{calls, parse};

/// Each with the text that is blamed.
const REFUSED: [(&str, &str); 13] = [
    ("done\ngo", "done"),
    ("a=\"b c\ngo $a", "\""),
    ("echo it's", "'"),
    ("a=${b\ngo", "${"),
    ("a=$(b\ngo", "$("),
    ("a=`b", "`"),
    ("if a; then\n go", "if"),
    ("for a in b; do\n go\nfi", "fi"),
    ("while a; do\ndone", "done"),
    ("if [ a ] then go; fi", "fi"),
    ("go a &; go b", "&;"),
    ("go (a)", "(a)"),
    ("go a >\ngo b", ">"),
];

/// brush-parser fails on most of these.
const ACCEPTED: [&str; 20] = [
    "select a in b; do c; done",
    "for a in b; { c; }",
    "for ((i = 0;; i++)); do c; done",
    "a=$(case b in b) c;; esac)",
    "a=\"$(case b in b) echo '\"';; esac)\"",
    "f() [[ a ]]",
    "[[ a ]] |& b",
    "[[ ( a &&\n b\n ) ]]",
    "[[ !\n a ]]",
    "[[ a =~ ^(b|c)<d ]] || :\n",
    "((a); b)",
    "a=$((b) | c)",
    "a=(<(b))",
    "for a in <(b); do c; done",
    "<(a) b",
    "a=1 done",
    "a <<E\nb",
    "a ${b:- #} ${b#(} \\$'c\\'",
    "a $(b <<E\n'\nE\n)",
    "a \\",
];

#[test]
fn what_bash_refuses_is_a_certain_fault_and_the_commands_before_it_are_followed() {
    for (faulty, blamed) in REFUSED {
        let script = format!("go first\n{faulty}\n");
        let fault = parse(&script).unwrap().fault.unwrap();
        assert_eq!((fault.is_certain, fault.span.unwrap().text()), (true, blamed), "{faulty}");
        assert_eq!(calls(&script), "<first>", "{faulty}");
        let for_zsh = parse(&format!("#!/bin/zsh\n{script}")).unwrap().fault.unwrap();
        assert!(!for_zsh.is_certain, "{faulty}");
    }
}

#[test]
fn what_bash_accepts_is_no_certain_fault() {
    for script in ACCEPTED {
        assert!(parse(script).unwrap().fault.is_none_or(|fault| !fault.is_certain), "{script}");
    }
}

#[test]
#[ignore = "needs bash"]
fn real_tools_bash_refuses_and_accepts_those_scripts() {
    let parses =
        |script| Command::new("bash").args(["-nc", script]).output().unwrap().status.success();
    for (script, _) in REFUSED {
        assert!(!parses(script), "{script}");
    }
    for script in ACCEPTED {
        assert!(parses(script), "{script}");
    }
}
