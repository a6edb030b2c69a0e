//! `-o` and `--save` lose nothing.

use std::fs;

use crate::support::{Sandbox, builtin_xml};

const WRITERS: [&str; 3] = ["plan JOB --save TO", "rankfile JOB -o TO", "script JOB -o TO -- app"];

fn writers(job: &str, to: &str) -> [String; 3] {
    WRITERS.map(|line| line.replace("JOB", job).replace("TO", to))
}

fn content(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn no_input_is_overwritten_under_any_of_its_names() {
    let site =
        "[partitions.a]\ndefault = true\ntopology = 'node.xml'\n[partitions.b]\ntopology = 'b.xml'";
    let sandbox = Sandbox::new()
        .file("node.xml", builtin_xml("genoa-2x24"))
        .file("b.xml", builtin_xml("genoa-2x24"))
        .file("site.toml", site)
        .file("job.toml", "topology = 'node.xml'\nhostfile = 'hosts'\n")
        .file("hosts", "a\n")
        .file("ranks", "rank 0=a slot=0\n")
        .file("ds.json", "{\"train_batch_size\": 48}")
        .variable("RANKPLAN_SITE", "site.toml");
    sandbox.shell("ln -s node.xml soft; ln node.xml hard; rankplan plan --save plan.json");
    for (job, inputs) in [
        ("--job job.toml", &["job.toml", "hosts", "./node.xml", "soft", "hard"][..]),
        ("-n 2", &["site.toml", "b.xml"]),
        ("--rankfile ranks", &["ranks"]),
        ("--plan plan.json", &["plan.json"]),
        ("-n 2 --framework-config ds.json", &["ds.json"]),
    ] {
        for input in inputs {
            let before = content(&sandbox, input);
            writers(job, input)
                .iter()
                .for_each(|line| sandbox.refuses(line, &[input, "is an input"]));
            assert_eq!(content(&sandbox, input), before);
        }
    }
    let piped = sandbox.shell("cp b.xml c.xml; rankplan plan --topology - --save c.xml <c.xml");
    assert!(piped.status == 2 && piped.stdout.contains("is an input"), "{piped:?}");
}

#[test]
fn a_script_does_not_replace_its_own_program_or_what_that_is_given() {
    let sandbox = Sandbox::new().file("train.py", "pass").launcher("app", "1");
    for (to, program) in
        [("train.py", "python train.py"), ("train.py", "x --in=train.py"), ("bin/app", "app")]
    {
        sandbox.refuses(&format!("script --topology genoa-2x24 -o {to} -- {program}"), &["input"]);
    }
}

#[test]
fn a_read_only_file_stays_and_another_keeps_its_mode_and_its_link() {
    let sandbox = Sandbox::new().file("kept", "old").file("shared", "old");
    sandbox.shell("chmod 444 kept; chmod 775 shared; ln -s new link");
    for line in writers("--topology genoa-2x24", "kept") {
        sandbox.refuses(&line, &["kept is read-only"]);
    }
    assert_eq!(content(&sandbox, "kept"), "old");
    let write = "rankplan rankfile --topology genoa-2x24 -n 1 -c 1 2>/dev/null -o";
    let after = sandbox.shell(&format!(
        "umask 077; {write} shared; {write} link; stat -c %a shared; readlink link; cmp new shared"
    ));
    assert_eq!((after.status, after.stdout.as_str()), (0, "775\nnew\n"));
}

#[test]
fn a_stream_is_continued_and_a_dash_is_standard_output() {
    let (sandbox, job) = (Sandbox::new(), "--topology genoa-2x24 -n 1");
    for (writer, line) in writers(job, "whole").iter().enumerate() {
        assert_eq!(sandbox.run(line).status, 0);
        let expected = format!("before\n{}after\n", content(&sandbox, "whole"));
        for (to, stream) in [("-", 1), ("/dev/stdout", 1), ("log", 1), ("/dev/fd/3", 3)] {
            let line = &writers(job, to)[writer];
            let both = format!("rankplan {line}; echo after >&{stream}");
            sandbox.shell(&format!("echo before >log; {{ {both}; }} {stream}>>log"));
            assert_eq!(content(&sandbox, "log"), expected, "{line}");
            sandbox.shell(&format!("{{ echo before >&{stream}; {both}; }} {stream}>log"));
            assert_eq!(content(&sandbox, "log"), expected, "{line}");
        }
    }
    assert!(!sandbox.path("-").exists());
}

#[test]
fn a_file_that_is_named_inside_a_word_stays_unless_it_is_an_earlier_script() {
    let sandbox = Sandbox::new().file("in.py", "pass").file("a b", "pass");
    let script = |to, program| format!("script --topology genoa-2x24 -o {to} -- {program}");
    for program in ["bash -c 'python in.py;wait'", "x -iin.py", "x @in.py", "x --in=a,in.py"] {
        sandbox.refuses(&script("in.py", program), &["is an input"]);
    }
    sandbox.refuses(&script("'a b'", "sh -c 'x \"a b\"'"), &["is an input"]);
    for program in ["one --name job.sh", "two --name job.sh"] {
        assert_eq!(sandbox.run(&script("job.sh", program)).status, 0);
        assert!(content(&sandbox, "job.sh").contains(program));
    }
    sandbox.refuses(&script("job.sh", "./job.sh"), &["is an input"]);
}

#[test]
fn a_file_keeps_its_owner() {
    let sandbox = Sandbox::new().file("theirs", "old");
    // Only root can give it away.
    let before = sandbox.shell("chown 1234:4321 theirs 2>/dev/null; stat -c %u:%g theirs");
    assert_eq!(sandbox.run("script --topology genoa-2x24 -o theirs -- app").status, 0);
    assert_eq!(sandbox.shell("stat -c %u:%g theirs"), before);
}
