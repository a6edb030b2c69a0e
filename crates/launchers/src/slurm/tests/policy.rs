//! What a site's policy changes.

use super::{Bench, NEW, SMALL, seats, verdicts};

const NODES: &str = "[partitions.main]\nnodes = 'n[1-4]'\nmemory = 16000\n";

fn under(policy: &str) -> Bench {
    Bench::without_site(NEW, rankplan_testing::machine(SMALL)).at_site(&format!("{NODES}{policy}"))
}

/// The first error of a job.
fn refusal(policy: &str, header: &str) -> Option<String> {
    let findings = under(policy).submit(header).findings;
    findings.iter().find(|it| it.is_error()).map(|it| format!("{}: {}", it.code.name(), it.message))
}

#[test]
fn a_default_holds_only_where_the_line_is_silent() {
    for (policy, header, options, expected) in [
        ("threads-per-core = 1", "-N1 --exclusive", "-n2 -c2", "n1:0-1 n1:4-5"),
        (
            "threads-per-core = 1",
            "-N1 --exclusive --threads-per-core=2",
            "-n2 -c2",
            "n1:0,8 n1:4,12",
        ),
        ("distribution = 'block:block'", "-N1 --exclusive", "-n2 -c2", "n1:0,8 n1:1,9"),
        (
            "distribution = 'block:block'",
            "-N1 --exclusive",
            "-n2 -c2 -m block:cyclic",
            "n1:0,8 n1:4,12",
        ),
        ("cpu-bind = 'cores'", "-N1 --exclusive", "-n1", "n1:0,8"),
        ("cpu-bind = 'cores'", "-N1 --exclusive", "-n1 --cpu-bind=none", "n1:0-15"),
        ("autobind = 'threads'", "-N1 --exclusive", "-n1", "n1:0"),
        ("never-binds = true", "-N1 --exclusive", "-n1 --cpu-bind=cores", "n1:0-15"),
        ("grants = 'package'", "-n1", "", "n1:0-3,8-11"),
        ("max-memory-per-cpu = 1000", "-n1 --mem-per-cpu=4000", "--cpu-bind=none", "n1:0,4,8,12"),
        ("exclusive = true\nqos.shared.exclusive = false", "-n1 -q shared", "", "n1:0,8"),
    ] {
        assert_eq!(
            seats(&under(policy).run(header, options)),
            expected,
            "{policy}: {header}: {options}"
        );
    }
}

#[test]
fn a_job_past_a_limit_waits_or_is_refused() {
    let qos = "max-time = '60'\nqos.short = { max-nodes = 1, refuses = true }\nqos.long.lifts = ['max-time']";
    for (policy, kept, broken, reason) in [
        (
            "max-nodes = 2",
            "-N2",
            "-N3",
            "job-pends: the job would wait for ever: the job takes 3 nodes",
        ),
        ("min-nodes = 2\nrefuses = true", "-N2", "-N1", "job-refused: the job takes 1 node"),
        ("max-nodes = 2", "-N2-4", "-N3-4", "the job takes 3 nodes"),
        ("min-nodes = 3", "-N1-3", "-N1-2", "the job takes 2 nodes"),
        ("max-cpus = 32", "-N2-4 --exclusive", "-N3-4 --exclusive", "the job takes 48 CPUs"),
        ("max-cpus-per-node = 4", "-N2 -n8", "-N2 -n12", "takes 6 CPUs of a node"),
        ("max-memory-per-node = 100", "--mem-per-cpu=50", "-n1", "all of a node's memory"),
        (
            "max-memory-per-node = 100\ndefault-memory-per-cpu = 9",
            "-n1",
            "--mem=0",
            "all of a node's",
        ),
        ("default-qos = 'usual'\nqos.short = {}", "-q short", "-n1", "the default QOS, usual,"),
        ("max-time-by-nodes = { 1 = '10' }", "-N2 -t 20", "-N1 -t 20", "allows for 1 node"),
        ("max-memory-per-node = 100", "--mem=100", "--mem=101", "partition main allows 100M"),
        ("default-memory-per-cpu = 4000", "-N1 -n4", "-N1 -n5", "4000M for every hardware thread"),
        ("accounts = ['lab']", "-A LAB", "-A other", "account `other` cannot be used"),
        (qos, "-q short -N1", "-q short -N2", "job-refused: the job takes 2 nodes, and QOS short"),
        (qos, "-q Long -t 90", "-q short -t 90", "that partition main allows"),
        (qos, "-q long", "-q lang", "there is no QOS `lang`"),
    ] {
        assert_eq!(refusal(policy, kept), None, "{policy}: {kept}");
        let found = refusal(policy, broken).unwrap_or_default();
        assert!(found.contains(reason), "{policy}: {broken}: {found}");
    }
}

#[test]
fn a_range_of_nodes_stops_at_the_limit() {
    let nodes = |policy| under(policy).submit("-N1-4").job.unwrap().nodes.granted.len();
    assert_eq!(
        ["", "max-nodes = 3", "default-qos = 'q'\nqos.q.max-nodes = 2"].map(nodes),
        [4, 3, 2]
    );
}

#[test]
fn what_slurm_may_not_take_leaves_the_check_partial() {
    let qos = "max-time = '10'\nqos = { a = {}, b.lifts = ['max-time'] }";
    let longer_qos = "max-time = '10'\nqos = { a.max-time = '60', b = { max-time = '60', lifts = ['max-time'] } }";
    let default_time =
        "max-time = '10'\ndefault-time = '10'\nqos = { a.max-time = '60', b.max-time = '5' }";
    let kinds =
        "max-memory-per-node = 9000\nkinds = [{ nodes = 'a1' }, { nodes = 'b1', memory = 99 }]";
    for (policy, sure, open, reason) in [
        ("max-time = '10'", "-t 10 --time-min=5", "-t 60 --time-min=5", "only --time-min"),
        (longer_qos, "-q a -t 10", "-q a", "gets 01:00:00 from QOS a"),
        (longer_qos, "-q b", "-q a", "allows 00:10:00"),
        (default_time, "-q a", "-q b", "gets 00:10:00 from partition"),
        ("max-nodes = 2", "-N2", "-N1-3", "goes past the 2"),
        ("max-cpus-per-node = 4", "-N1 -n4", "-N2 -n8", "to 4 CPUs of a node"),
        (qos, "-q a", "-q a,c", "no QOS `c`"),
        (qos, "-q b -t 20", "-q a,b -t 20", "a list of QOS"),
        (kinds, "--mem=50", "-n1", "may never start"),
        ("", "--gres=none", "--gres=foo:1", "the resource `foo`"),
        ("", "-x n1", "-x n1,nosuch", "the node `nosuch`"),
        ("features = ['new']", "--prefer=new", "--prefer=zzz", "the feature `zzz`"),
    ] {
        let doubts = |header| {
            assert_eq!(refusal(policy, header), None, "{header}");
            let all = under(policy).submit(header).findings.into_iter();
            all.filter(|it| it.code.name() == "not-modelled")
                .map(|it| it.message)
                .collect::<String>()
        };
        assert_eq!(doubts(sure), "", "{sure}");
        assert!(doubts(open).contains(reason), "{open}: {}", doubts(open));
    }
}

#[test]
fn a_job_gets_the_kind_of_node_that_can_hold_it() {
    let bench = under(
        "kinds = [{ nodes = 'a[1-2]', features = ['old'] }, { nodes = 'b1', memory = 64000, gpus = 1, features = ['new'] }]",
    );
    for (header, host) in
        [("-n1", "a1"), ("--mem=20G", "b1"), ("-G1", "b1"), ("-C new", "b1"), ("-w b1", "b1")]
    {
        assert!(seats(&bench.run(header, "")).starts_with(host), "{header}");
    }
    assert_eq!(verdicts(&bench.submit("-N3 --exclusive").findings), ["note not-modelled"]);
    for header in ["-N4", "-N2 -C new", "--mem=70G", "-C old -G1"] {
        assert_eq!(
            verdicts(&bench.submit(header).findings)[..]
                .iter()
                .filter(|it| it.starts_with("error"))
                .count(),
            1,
            "{header}"
        );
    }
}

#[test]
fn a_missing_requirement_is_a_warning_only_in_a_header_that_has_its_account() {
    let said = |header| {
        verdicts(&under("exclusive = true\nrequired = ['account', 'time']").submit(header).findings)
    };
    assert_eq!(
        ["-A x -t 5", "-A x", "-N1"].map(said),
        [vec![], vec!["warning job-refused"], vec!["note job-refused"]]
    );
}

#[test]
fn an_unknown_option_is_a_plugins_unless_it_is_a_slip_or_the_site_lists_them_all() {
    let open = under("");
    let listed = Bench::without_site(NEW, rankplan_testing::machine(SMALL))
        .at_site(&format!("plugin-options = ['gpu-mode=']\n{NODES}"));
    let said = |bench: &Bench, option: &str| {
        verdicts(&bench.run("--exclusive", &format!("{option} -n8 -c2")).findings).join(" ")
    };
    assert_eq!(said(&open, "--drop-caches=all"), "note not-modelled");
    assert_eq!(said(&listed, "--gpu-mode fast"), "");
    assert_eq!(said(&listed, "--drop-caches=all"), "error launcher-refuses");
    for slip in [
        "--ntask-per-node=1",
        "--cpus_per_task=1",
        "--tasks-per-cpu=1",
        "--map-by=core",
        "--wrap=x",
    ] {
        assert_eq!(said(&open, slip), "error launcher-refuses", "{slip}");
    }
}

#[test]
fn a_faulty_directive_hides_neither_the_next_nor_the_launch() {
    let bench = under("exclusive = true");
    let both = bench.submit("-t 1h\n#SBATCH --mail-type=finish\n#SBATCH -N2");
    assert_eq!(verdicts(&both.findings), ["error job-refused"; 2]);
    assert_eq!(both.job.map(|job| job.nodes.granted.len()), Some(2));
    let unsized_job = bench.submit("-N two\n#SBATCH -t 1h");
    assert_eq!((unsized_job.findings.len(), unsized_job.job.is_some()), (2, false));
}
