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

[partitions.all]
nodes = "c[1-3],g[1-2]"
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

/// The findings of a script that is not written.
#[track_caller]
fn refusal(sandbox: &Sandbox, flags: &str) -> String {
    let output = sandbox.run(&format!("script {flags} -- app"));
    assert_eq!((output.status, output.stdout.as_str()), (1, ""), "{flags}: {output:?}");
    output.stderr
}

#[test]
fn each_node_is_asked_for_its_own_gpus_or_slurm_is_not_asked() {
    let sandbox = Sandbox::new();
    let beside_four = |first: &str, kind: &str| {
        format!(
            "--node-group '-w a1 --topology {first}' --header {kind} \
             --node-group '--topology perlmutter-gpu -w g1 --gpus-per-rank 1'"
        )
    };
    for (first, asked) in [("genoa-2x24 -c 8", None), ("frontier --gpus-per-rank 1", Some("8"))] {
        let pbs = header(&sandbox, &beside_four(first, "pbs"));
        let counts = pbs.split('+').map(|chunk| Some(&chunk.split_once("ngpus=")?.1[..1]));
        assert_eq!(counts.collect::<Vec<_>>(), [asked, Some("4")], "{pbs}");
        assert!(refusal(&sandbox, &beside_four(first, "sbatch")).contains("--header none"));
        assert_eq!(header(&sandbox, &beside_four(first, "none")), "");
    }
    for first in ["polaris --gpus-per-rank 1", "frontier -c 7"] {
        assert!(header(&sandbox, &beside_four(first, "sbatch")).contains("--gpus-per-node=4 "));
    }
}

#[test]
fn pbs_is_asked_for_the_part_of_the_need_that_is_known() {
    let job = format!("{GENOA} -N 2 -n 8 --memory-per-rank 3GiB --parameters 125M --header pbs");
    // Four ranks, each with 3 GiB and 16 bytes for a parameter.
    let mebibytes = (4 * ((3_u64 << 30) + 16 * 125_000_000)).div_ceil(1 << 20);
    let header = header(&Sandbox::new(), &job);
    assert!(header.contains(&format!(":mem={mebibytes}mb")), "{header}");
}

#[test]
fn a_size_without_its_unit_does_not_become_a_limit() {
    let (sandbox, job) = (Sandbox::new(), format!("{GENOA} -n 4 --memory-per-rank"));
    for flags in ["3000 --header sbatch", "3000 --header pbs", "512000 --launcher srun"] {
        assert!(refusal(&sandbox, &format!("{job} {flags}")).contains(" bytes, and under"));
    }
    assert_eq!(header(&sandbox, &format!("{job} 3000 --header none")), "");
    assert!(header(&sandbox, &format!("{job} 3000M --header sbatch")).contains("--mem=12000M"));
}

#[test]
fn the_partition_holds_the_hosts() {
    let (sandbox, site) = (at_site(), "--site site/site.toml");
    sandbox.run(&format!("plan {site} -N 2 -n 4 --save default.json"));
    sandbox.run(&format!("plan {site} -N 2 -n 4 -p cpu --save chosen.json"));
    sandbox.run(&format!("plan {site} -w c[1-2] -n 4 --save listed.json"));
    for (flags, partition) in [
        ("--plan default.json -w d[1-2]".into(), "debug"),
        ("--plan chosen.json -w d[1-2]".into(), "debug"),
        ("--plan chosen.json -w c[3-4]".into(), "cpu"),
        (format!("{site} {GENOA} -w d1"), "debug"),
        (format!("{site} --node-group '-w d1' --node-group '-w d2 -c 8'"), "debug"),
        (format!("{site} -w c1,g1 -ppn 2"), "all"),
    ] {
        let header = header(&sandbox, &flags);
        assert!(header.contains(&format!("--partition={partition} ")), "{flags}: {header}");
    }
    for (flags, lack) in [
        (format!("{site} -w c1,d1 -n 2"), "cpu lacks d1"),
        (format!("{site} -w c4,g1 -ppn 2"), "cpu lacks g1"),
        (format!("{site} -w d1 -p cpu"), "cpu lacks d1"),
        ("--plan listed.json -p debug".into(), "debug lacks c[1-2]"),
    ] {
        assert!(refusal(&sandbox, &flags).contains(lack), "{flags}");
    }
    assert_eq!(header(&sandbox, &format!("{site} -w c1,d1 -n 2 --header none")), "");
}

#[test]
fn a_saved_site_keeps_its_own_topology_files() {
    let genoa = builtin_xml("genoa-2x24");
    let site = SITE.replace("\"polaris\"", "\"gpu.xml\"").replace("\"genoa-2x24\"", "\"lost.xml\"");
    let sandbox =
        at_site().file("site/site.toml", site).file("site/gpu.xml", builtin_xml("polaris"));
    sandbox.run("plan --site site/site.toml -N 2 -n 4 --save p.json");
    assert!(header(&sandbox, "--plan p.json -p debug").contains("--partition=debug "));
    let sandbox = sandbox.file("gpu.xml", &genoa).file("lost.xml", &genoa);
    sandbox.refuses("script --plan p.json -p gpu -- app", &["64 CPUs, and not 48"]);
    sandbox.refuses("script --plan p.json -p kept -- app", &["site/lost.xml"]);
    sandbox.refuses("script --plan p.json -o site/genoa.xml -- app", &["is an input"]);
}

#[test]
fn a_partition_that_is_named_later_is_compared_with_the_saved_plan() {
    let (sandbox, site) = (at_site(), "--site site/site.toml");
    sandbox.run(&format!("plan {site} --topology polaris --save other.json"));
    sandbox.run(&format!("plan {site} -N 2 -n 4 --save p.json"));
    for flags in [format!("{site} -w c1"), format!("{site} -p cpu"), "-w c1".into()] {
        sandbox
            .refuses(&format!("script --plan other.json {flags} -- app"), &["48 CPUs, and not 64"]);
    }
    sandbox
        .run(&format!("plan {site} --node-group '-p cpu' --node-group '-p gpu' --save two.json"));
    sandbox.refuses("script --plan two.json -p debug -- app", &["48 CPUs, and not 64"]);
    sandbox.refuses("script --plan two.json -p nosuch -- app", &["nosuch"]);
    sandbox.refuses(&format!("scale --plan p.json -p gpu {site}"), &["64 CPUs, and not 48"]);
    assert_eq!(sandbox.column("scale --plan p.json -p debug", "nodes"), "1 2");
}
