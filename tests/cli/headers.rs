//! What a script asks of the scheduler, also from a saved plan.

use std::fs;

use crate::support::{GENOA, Sandbox, builtin_xml};

const SITE: &str = r#"slurm = "24.11"
srun-mpi = "cray_shasta"

[partitions.cpu]
default = true
topology = "genoa.xml"
nodes = "c[1-4]"
memory = "64G"
max-time = "60"

[partitions.debug]
topology = "genoa.xml"
nodes = "d[1-2]"

[partitions.kept]
topology = "genoa-2x24"
reserve = "l3:1"

[partitions.flat]
topology = "pack:2 [numa] l3:1 core:24 pu:1"

[partitions.gpu]
topology = "polaris"
nodes = "g[1-2]"
"#;

fn at_site() -> Sandbox {
    Sandbox::new().file("site/genoa.xml", builtin_xml("genoa-2x24")).file("site/site.toml", SITE)
}

#[track_caller]
fn header(sandbox: &Sandbox, flags: &str) -> String {
    let output = sandbox.run(&format!("script {flags} -- app"));
    assert_eq!(output.status, 0, "{flags}: {output:?}");
    let directives = output.stdout.lines().skip(1).take_while(|line| !line.is_empty());
    directives.map(|line| format!("{line} ")).collect()
}

#[test]
fn the_memory_that_ranks_need_is_asked_for() {
    let sandbox = at_site();
    let job = format!("{GENOA} -N 2 -n 7 --memory-per-rank 3GiB");
    for (flags, asked) in [
        (format!("{job} --launcher srun"), "--mem=12288M "),
        (format!("{job} --header sbatch"), "--mem=12288M "),
        (format!("{job} --header sbatch --collective bcast:1MiB"), "--mem=12292M "),
        (format!("{job} --header pbs"), ":mem=12288mb"),
        // These are only part of what a rank needs, so they make no limit.
        (format!("{GENOA} --launcher srun --collective bcast:1MiB"), "--mem=0 "),
        ("--site site/site.toml --header pbs --collective bcast:1MiB".into(), ":mem=65536mb"),
        ("--site site/site.toml -w c1,g1 -ppn 2 --memory-per-rank 1GiB".into(), "--mem=2048M "),
        ("--site site/site.toml -w c1,g1 -c 8 --memory-per-rank 1GiB".into(), "--mem=0 "),
    ] {
        assert!(header(&sandbox, &flags).contains(asked), "{flags}: {}", header(&sandbox, &flags));
    }
    assert!(!header(&sandbox, &format!("{GENOA} --launcher srun")).contains("mem"));
}

#[test]
fn time_account_partition_and_name_reach_the_scheduler_of_any_launcher() {
    let slurm =
        ["#SBATCH --time=01:30:00", "--account=acct", "--partition=part", "--job-name=name"];
    let pbs = ["#PBS -l walltime=01:30:00", "-A acct", "-q part", "-N name"];
    let flux = ["#flux: --time-limit=90m", "--bank=acct", "--queue=part", "--job-name=name"];
    let sandbox = Sandbox::new();
    for (launcher, directives) in [
        ("", slurm),
        ("--mpi mpich", slurm),
        ("--launcher intel", slurm),
        ("--launcher srun", slurm),
        ("--header pbs", pbs),
        ("--launcher pals", pbs),
        ("--launcher flux", flux),
    ] {
        for (flag, directive) in ["-t 90", "-A acct", "-p part", "-J name"].iter().zip(directives) {
            let header = header(&sandbox, &format!("{GENOA} -N 2 {launcher} {flag}"));
            assert!(header.contains(directive), "{launcher} {flag}: {header}");
        }
    }
    let page = sandbox.run(&format!("plan {GENOA} --launcher mpirun -p part --format html"));
    assert!(page.stdout.contains("--partition=part"));
}

#[test]
fn a_flux_header_tells_check_its_nodes() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("script {GENOA} -N 2 -n 4 --launcher flux -t 5 -o job.sh -- app"));
    assert_eq!(sandbox.column(&format!("check {GENOA} job.sh"), "node"), "0 0 1 1");
}

#[test]
fn what_a_header_cannot_carry_is_refused() {
    for (flags, phrase) in [
        ("--header none -t 5", "-t belongs in a batch header"),
        ("--header none -A a", "-A belongs"),
        ("--header none -J a", "-J belongs"),
        ("--header none -p a", "-p belongs"),
        ("--header pbs -t unlimited", "unlimited time"),
        ("--header pbs -p a,b", "one queue"),
        ("--header flux", "--launcher flux"),
    ] {
        Sandbox::new().refuses(&format!("script {GENOA} {flags} -- app"), &[phrase]);
    }
    assert_eq!(header(&at_site(), "--site site/site.toml -p gpu --header none"), "");
}

#[test]
fn a_saved_plan_gives_the_script_that_its_site_gave() {
    for job in ["-N 2 -n 8", "-p debug -n 4 --memory-per-rank 1GiB", "-w c1,g[1-2] -ppn 2"] {
        let sandbox = at_site();
        let job = format!("--site site/site.toml {job}");
        let direct = sandbox.run(&format!("script {job} -- app"));
        sandbox.shell(&format!("rankplan plan {job} --save a.json --format json >b.json 2>&-"));
        fs::remove_dir_all(sandbox.path("site")).unwrap();
        assert!(direct.stdout.contains("--mpi=cray_shasta"), "{direct:?}");
        for saved in ["a.json", "b.json"] {
            assert_eq!(sandbox.run(&format!("script --plan {saved} -- app")).stdout, direct.stdout);
        }
    }
}

#[test]
fn a_saved_plan_is_refused_for_another_kind_of_node() {
    let sandbox = at_site().file("other.toml", "[partitions.cpu]\ntopology = 'polaris'");
    sandbox.run("plan --site site/site.toml -N 2 -n 12 --save p.json");
    sandbox.run(&format!("plan {GENOA} -N 2 --save siteless.json"));
    assert_eq!(sandbox.run("script --plan p.json -t 61 -- app").status, 1);
    for (flags, difference) in [
        ("p.json -p gpu", "64 CPUs, and not 48"),
        ("p.json -w c1,g1", "partition gpu"),
        ("p.json -p flat", "L3"),
        ("p.json -p kept", "do not grant CPUs 0,8"),
        ("p.json --site other.toml", "64 CPUs"),
        ("siteless.json --site site/site.toml -p gpu", "64 CPUs"),
    ] {
        sandbox.refuses(&format!("script --plan {flags} -- app"), &["another kind", difference]);
    }
    for flags in ["p.json", "p.json --site site/site.toml", "siteless.json --site site/site.toml"] {
        assert!(header(&sandbox, &format!("--plan {flags} -p debug")).contains("=debug"));
    }
}

#[test]
fn a_plan_whose_topology_overruled_the_site_opens_there() {
    let sandbox = at_site().variable("RANKPLAN_SITE", "site/site.toml");
    sandbox.run(&format!("plan {GENOA} -p flat --save p.json"));
    assert!(header(&sandbox, "--plan p.json").contains("=flat"));
}
