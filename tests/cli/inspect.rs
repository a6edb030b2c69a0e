//! `inspect` on processes of this host. `tests/launchers` has real jobs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rankplan_inspect::{Counters, Inspection, Node, Process, Survey, Task, ranks_among};
use rankplan_model::system::MemorySystem;
use rankplan_model::topology;

use crate::support::{Sandbox, list};

/// For the catalogue: no real process has the same figures twice, or memory that is far.
pub fn findings_of_rank(threads: &[&str], far_mebibytes: u64) -> String {
    let interval = Duration::from_secs(1);
    let after = |ran: Duration| {
        let counters = Counters { ran, is_runnable: true, ..Counters::default() };
        let task = |(cpus, tid): (&&str, i32)| Task {
            tid,
            cpus: cpus.parse().unwrap(),
            counters,
            ..Task::default()
        };
        let variables = Some([("PMI_RANK", "0"), ("RANKPLAN_CPUS", "24")].into_iter().collect());
        [Process {
            pid: 7,
            variables,
            tasks: threads.iter().zip(7..).map(task).collect(),
            ..Process::default()
        }]
    };
    let listings = [Duration::ZERO, interval / threads.len() as u32].map(after);
    let mut rank = ranks_among(&listings[0], &listings[1], interval).remove(0).0;
    rank.memory.private = [(0, far_mebibytes << 20), (1, 100 << 20)].into();
    let topology = topology::load(&MemorySystem::new(), "genoa-2x24").unwrap();
    let (host, granted, ranks) = ("n1".into(), topology.cpus(), vec![rank]);
    let node = Node { host, topology, granted, ranks, has_its_numa_nodes: true, ..Node::default() };
    let survey = Survey { interval, nodes: vec![node], ..Survey::default() };
    let mut out = anstream::StripStream::new(Vec::new());
    let findings = Inspection::new(survey, &Default::default()).unwrap().findings;
    rankplan_render::findings::write(&findings, &mut out).unwrap();
    String::from_utf8(out.into_inner()).unwrap()
}

/// A rank that waits for its input, on other CPUs than it was given. It ends with the test.
struct StrayRank(Child);

impl StrayRank {
    fn start(sandbox: &Sandbox) -> Self {
        let program = sandbox.path("a) <b> (c");
        std::os::unix::fs::symlink(which::which("sed").unwrap(), &program).unwrap();
        let variables = [("PMI_RANK", "5"), ("RANKPLAN_CPUS", "8000"), ("TOKEN", "hunter2")];
        let mut command = Command::new(program);
        command.args(["-u", "s/hunter2/x/"]).env_clear().envs(variables);
        let mut rank = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Write::write_all(rank.stdin.as_mut().unwrap(), b"started\n").unwrap();
        BufReader::new(rank.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self(rank)
    }

    fn inspect(&self, flags: &str) -> String {
        format!("inspect --interval 0.1 --pid {} {flags}", self.0.id())
    }
}

fn workstation() -> Sandbox {
    Sandbox::new().variable("HWLOC_SYNTHETIC", "core:2 pu:1")
}

#[test]
fn every_format_has_the_finding_and_no_secret_of_the_rank() {
    let sandbox = workstation();
    let rank = StrayRank::start(&sandbox);
    for format in ["table -v", "concise", "json", "sarif", "csv", "svg", "html -v"] {
        let output = sandbox.run(&rank.inspect(&format!("--format {format}")));
        let all = output.stdout + &output.stderr;
        assert!(output.status == 0 && all.contains("rank 5 left the CPUs"), "{format}: {all}");
        assert!(!all.contains("hunter2"), "{format}: {all}");
        assert!(!all.contains(") <b> (") || !["svg", "html -v"].contains(&format), "{all}");
    }
    let report = sandbox.json(&rank.inspect(""));
    let seen = &list(&report["launches"][0]["ranks"])[0];
    assert_eq!(
        (&seen["program"], &seen["threads"][0]["tid"]),
        (&"a) <b> (c".into(), &rank.0.id().into())
    );
    assert_eq!(sandbox.column(&rank.inspect(""), "rank"), "5");
}

#[test]
fn the_status_follows_strict_ignore_and_the_site() {
    let sandbox = workstation().file("site.toml", "[severities]\nbinding-changed = \"error\"\n");
    let rank = StrayRank::start(&sandbox);
    let flags = ["--strict", "--strict --ignore binding-changed", "--site site.toml"];
    assert_eq!(flags.map(|flags| sandbox.run(&rank.inspect(flags)).status), [1, 0, 1]);
}

#[test]
fn without_hwloc_the_threads_are_still_judged() {
    let sandbox = Sandbox::new().variable("HWLOC_XMLFILE", "missing.xml");
    let rank = StrayRank::start(&sandbox);
    let text = sandbox.run(&rank.inspect("")).stdout;
    assert!(
        text.contains("[binding-changed]") && text.contains("The inspection is partial"),
        "{text}"
    );
}

#[test]
fn a_wrong_call_names_its_cause() {
    let sandbox = workstation();
    sandbox.refuses("inspect", &["--jobid", "--pid"]);
    sandbox.refuses("inspect --pid 2147483647", &["no process 2147483647"]);
    sandbox.refuses("inspect --jobid 7", &["scontrol is not on PATH"]);
    sandbox.refuses("inspect --jobid 7.0", &["without a step"]);
    sandbox.refuses("inspect --jobid 7 --interval nan", &["from 0.1 to 3600"]);
}

#[test]
fn an_srun_that_hangs_is_given_up_and_gets_none_of_the_surrounding_jobs_variables() {
    let details = "JobId=7\n UserId=me($(/usr/bin/id -u))\n JobState=RUNNING\n NodeList=localhost";
    let sandbox = workstation().tool("scontrol", &format!("echo \"{details}\""));
    let sandbox =
        sandbox.tool("srun", "echo \"waits$SLURM_NTASKS in $SLURM_CONF\" >&2; exec /bin/sleep 60");
    let variables = [("SLURM_JOB_ID", "7"), ("SLURM_NTASKS", "9"), ("SLURM_CONF", "conf")];
    let sandbox = variables.into_iter().fold(sandbox, |it, (name, value)| it.variable(name, value));
    sandbox.refuses(
        "inspect --interval 0.1 --timeout 3",
        &["no node of job 7 answered: waits in conf"],
    );
}
