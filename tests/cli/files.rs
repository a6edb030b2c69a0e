//! Job files, site profiles and saved plans.

use std::fs;

use crate::support::{GENOA, Sandbox, as_on_windows, builtin_xml};

const JOB: &str =
    "topology = \"nœud 1.xml\"\nmap = \"l3:3/3/2\"\nnodes = 2\ncores-per-rank = \"fill\"\n";

const SITE: &str = r#"mpi = "mpich@4.0.2"
slurm = "24.11"

[partitions.cpu]
default = true
topology = "genoa.xml"
nodes = "e[1-3]"
memory = "16000M"
max-time = "1-00:00:00"
reserve = "l3:1"

[partitions.small]
topology = "core:4 pu:1"
nodes = "s[1-2]"
"#;

fn with_job(job: &str) -> Sandbox {
    Sandbox::new().file("jobs/nœud 1.xml", builtin_xml("genoa-2x24")).file("jobs/job.toml", job)
}

fn with_site(site: &str) -> Sandbox {
    Sandbox::new().file("site/genoa.xml", builtin_xml("genoa-2x24")).file("site/site.toml", site)
}

#[test]
fn a_job_file_is_its_flags_however_it_was_saved() {
    let expected =
        Sandbox::new().column(&format!("plan {GENOA} --map l3:3/3/2 -N 2 -c fill"), "cpus");
    for job in [
        JOB.to_owned(),
        as_on_windows(JOB),
        JOB.replace("cores-per-rank", "Cores_Per_Rank").replace("l3", "L3"),
    ] {
        assert_eq!(with_job(&job).column("plan --job jobs/job.toml", "cpus"), expected);
    }
}

#[test]
fn an_empty_job_file_or_site_profile_is_refused() {
    for flag in ["--job", "--site"] {
        Sandbox::new()
            .file("cut.toml", "\n")
            .refuses(&format!("plan {flag} cut.toml"), &["is empty"]);
    }
}

#[test]
fn flags_win_over_the_job_file() {
    let cpus =
        with_job(JOB).column("plan --job jobs/job.toml -N 1 -ppn 2 --cpus-per-task 3", "cpus");
    assert_eq!(cpus, "0-2 24-26");
}

#[test]
fn a_fault_in_a_job_file_has_its_line() {
    let refuses = |line: &str, phrase| {
        with_job(&format!("{JOB}{line}\n"))
            .refuses("plan --job jobs/job.toml", &["job.toml:5", phrase])
    };
    refuses("ranks-per-nod = 4", "did you mean `ranks-per-node`?");
    refuses("ranks = \"many\"", "many");
    refuses("oversubscribe = \"yes\"", "true or false");
}

#[test]
fn tables_in_a_job_file_are_programs_and_node_groups() {
    let programs = "topology = 'genoa-2x24'\n[[program]]\nranks = 2\ncores-per-rank = 8\n[[program]]\nranks = 2\n";
    assert_eq!(with_job(programs).column("plan --job jobs/job.toml", "cpus"), "0-7 24-31 8 32");
    let groups = "ranks-per-node = 2\n[[node-group]]\ntopology = 'nœud 1.xml'\n[[node-group]]\ntopology = 'core:4 pu:1'\nnodes = 2\n";
    assert_eq!(
        with_job(groups).column("plan --job jobs/job.toml", "cpus"),
        "0-23 24-47 0-1 2-3 0-1 2-3"
    );
}

#[test]
fn a_site_gives_the_machine_its_reserved_cores_and_the_mpi() {
    for site in [
        SITE.to_owned(),
        as_on_windows(SITE),
        SITE.replace("max-time", "Max_Time").replace("\"24.11\"", "24.11"),
    ] {
        let sandbox = with_site(&site).variable("RANKPLAN_SITE", "site/site.toml");
        assert_eq!(sandbox.column("plan -n 6", "cpus"), "1-7 9-15 17-23 25-31 33-39 41-47");
        assert_eq!(sandbox.column("plan -p SMALL -n 2", "cpus"), "0-1 2-3");
        assert_eq!(sandbox.json("splits -n 2")["mpi"], "mpich@4.0.2");
    }
}

#[test]
fn hosts_of_different_partitions_get_their_own_machines() {
    let cpus = with_site(SITE).column("plan --site site/site.toml -w e1,s[1-2] -ppn 2", "cpus");
    assert_eq!(cpus, "1-7,9-15,17-23 25-31,33-39,41-47 0-1 2-3 0-1 2-3");
}

#[test]
fn a_job_must_fit_its_partition() {
    let sandbox = with_site(SITE).variable("RANKPLAN_SITE", "site/site.toml");
    assert_eq!(
        sandbox.finding("plan -N 4", "does-not-fit")["message"],
        "4 nodes asked of partition cpu, which has 3"
    );
    let status = |time| sandbox.run(&format!("script -t {time} -- app")).status;
    assert_eq!(["24:00:00", "24:00:01"].map(status), [0, 1]);
    sandbox.refuses("plan -p smal", &["site.toml", "did you mean `small`?"]);
    with_site(&SITE.replace("reserve", "reserved"))
        .refuses("plan --site site/site.toml", &["did you mean `reserve`?"]);
}

#[test]
fn a_saved_plan_needs_none_of_the_files_it_was_made_from() {
    let sandbox = with_site(SITE).file("hosts", "e3\ne1\n");
    let made = sandbox.run(
        "plan --site site/site.toml --hostfile hosts -n 19 -ppn 16 --split l3 --save plan.json",
    );
    fs::remove_dir_all(sandbox.path("site")).unwrap();
    fs::remove_file(sandbox.path("hosts")).unwrap();
    let without_commands = |report: &str| {
        report.lines().filter(|line| !line.contains("rankplan plan")).collect::<String>()
    };
    assert_eq!(
        without_commands(&sandbox.run("plan --plan plan.json").stdout),
        without_commands(&made.stdout)
    );
    assert!(
        sandbox.run("rankfile --plan plan.json -w a,b").stdout.ends_with("rank 18=b slot=5-6\n")
    );
    sandbox.refuses("plan --plan plan.json -c 1", &["-c would change the binding"]);
    sandbox.refuses("plan --plan plan.json -w a", &["2 nodes"]);
}

#[test]
fn a_saved_plan_with_one_node_group_opens() {
    let sandbox = Sandbox::new();
    sandbox.run("plan --node-group '--topology genoa-2x24 -N 2' -ppn 2 --save plan.json");
    let with_count = fs::read_to_string(sandbox.path("plan.json"))
        .unwrap()
        .replace(r#""job": ["#, r#""job": ["-N", "2","#);
    assert!(with_count.contains(r#"["-N""#));
    let sandbox = sandbox.file("with-count.json", with_count);
    for file in ["plan.json", "with-count.json"] {
        assert_eq!(sandbox.column(&format!("plan --plan {file}"), "cpus"), "0-23 24-47 0-23 24-47");
    }
}

#[test]
fn an_input_from_a_pipe_gives_the_same_fixes_as_a_file() {
    let crowded = format!("{GENOA} -ppn 16 -c 3");
    let sandbox = Sandbox::new()
        .file("hosts", "a\nb\n")
        .file("ranks", "rank 0=a slot=6-8\nrank 1=a slot=9-11\n")
        .file("config", r#"{"train_batch_size": 100}"#);
    sandbox.run(&format!("plan {crowded} --save saved"));
    for (flags, file) in [
        (format!("{crowded} --hostfile"), "hosts"),
        (format!("{GENOA} --rankfile"), "ranks"),
        (format!("{crowded} --framework-config"), "config"),
        ("--plan".to_owned(), "saved"),
    ] {
        let from_file = sandbox.shell(&format!("rankplan plan {flags} /dev/stdin < {file}"));
        assert!(from_file.stdout.contains("rankplan plan --topology"), "{from_file:?}");
        let from_pipe = sandbox.shell(&format!("cat {file} | rankplan plan {flags} /dev/stdin"));
        assert_eq!(from_pipe, from_file);
    }
}

#[test]
fn a_plan_of_format_version_1_opens() {
    let sandbox = Sandbox::new().file("plan.json", include_str!("plan-v1.json"));
    assert_eq!(sandbox.column("plan --plan plan.json", "cpus"), "1,9 5,13 6,14 1,9");
    assert_eq!(sandbox.column("splits --plan plan.json", "members"), "0 1-2 1-2 3");
}

#[test]
fn a_damaged_or_newer_plan_is_refused() {
    let plan = include_str!("plan-v1.json");
    let refuses = |edited: String, phrase| {
        Sandbox::new().file("p.json", edited).refuses("plan --plan p.json", &["p.json", phrase])
    };
    refuses(plan.replace("\"format_version\": 1", "\"format_version\": 4"), "upgrade");
    refuses(plan.replace("\"cpus\": \"5,13\"", "\"cpus\": \"5,99\""), "rank 1 of layout 0");
    refuses(plan.replace("\"ranks_each\": 3", "\"ranks_each\": 4"), "disagree");
    refuses(plan[..plan.len() / 2].to_owned(), "line");
}
