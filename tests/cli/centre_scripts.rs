//! What `script` writes at the built-in centres, and under a site's policy.

use itertools::Itertools;
use rankplan_model::job::centres;

use crate::support::{Sandbox, list, text};

/// Without their marks, on one line.
pub fn header(sandbox: &Sandbox, job: &str) -> String {
    let output = sandbox.run(&format!("script {job} -- ./app"));
    assert_eq!(output.status, 0, "{job}: {}", output.stderr);
    let lines = output.stdout.lines().skip(1).take_while(|line| !line.is_empty());
    lines.map(|line| line.split_once(' ').unwrap().1).join(" ")
}

fn launcher(job: &str) -> String {
    let script = Sandbox::new().run(&format!("script {job} -- ./app")).stdout;
    let last = script.lines().rfind(|line| !line.starts_with(' '));
    last.unwrap_or_else(|| panic!("{job}")).split(' ').next().unwrap().to_owned()
}

#[test]
fn check_passes_what_script_writes_in_every_partition_with_the_same_binding() {
    let mut refused = Vec::new();
    for site in
        centres().map(Result::unwrap).filter(|site| site.launcher.as_deref() != Some("ibrun"))
    {
        let name = site.path.display();
        for kind in site.each_kind().unique_by(|kind| (&kind.name, &kind.topology)) {
            let machine = kind.topology.as_deref().unwrap();
            let place = format!("--site {name} -p {} --topology '{machine}'", kind.name);
            let (sandbox, nodes) = (Sandbox::new(), kind.limits.min_nodes.unwrap_or(1));
            let has_gpus = !list(&sandbox.json(&format!("topo {place}"))["gpus"]).is_empty();
            let shape = if has_gpus { "--gpus-per-rank 1" } else { "-ppn 8" };
            let job = format!("{place} -N {nodes} {shape}");
            let written = sandbox.run(&format!("script {job} -t 10 -A x -o job.sh -- ./app"));
            if written.status != 0 {
                assert!(written.stderr.contains("a script asks for whole nodes"), "{written:?}");
                refused.push(format!("{name}:{}", kind.name));
                continue;
            }
            let check = format!("check --site {name} job.sh");
            let verdict = sandbox.verdict(&check);
            assert!(!verdict.contains("error") && !verdict.contains("warn"), "{job}: {verdict}");
            let [ours, planned] =
                [check, format!("plan {job}")].map(|line| sandbox.column(&line, "cpus"));
            assert!(ours == planned, "{job}: {ours:.200}");
        }
    }
    // These give a job only part of a node.
    assert_eq!(refused, ["archer2:serial", "lumi:lumid", "mahti:gpusmall"]);
}

#[test]
fn each_centre_gets_the_header_of_its_guide() {
    let whole = "--nodes=2 --ntasks-per-node";
    for (machine, expected) in [
        (
            "frontier",
            format!(
                "--partition=batch --time=00:30:00 {whole}=8 --threads-per-core=2 --gpus-per-node=8 --exclusive"
            ),
        ),
        (
            "frontier --threads-per-core 1",
            format!("--partition=batch --time=00:30:00 {whole}=8 --gpus-per-node=8 --exclusive"),
        ),
        (
            "lumi-g",
            format!(
                "--partition=standard-g --time=00:30:00 {whole}=8 --gpus-per-node=8 --exclusive --hint=multithread"
            ),
        ),
        (
            "archer2-gpu",
            "--partition=gpu --time=00:30:00 --qos=gpu-exc --nodes=2 --gpus=8 --exclusive".into(),
        ),
        (
            "mahti -p gpumedium --threads-per-core 1",
            format!(
                "--partition=gpumedium --time=00:30:00 {whole}=4 --gres=gpu:a100:4 --exclusive"
            ),
        ),
        (
            "stampede3 -p h100 --launcher srun",
            format!("--partition=h100 --time=00:30:00 {whole}=4 --exclusive"),
        ),
        (
            "perlmutter-gpu",
            format!(
                "--time=00:30:00 --qos=regular --constraint=gpu {whole}=4 --gpus-per-node=4 --exclusive"
            ),
        ),
    ] {
        let job = format!("--topology {machine} -N 2 --gpus-per-rank 1 -t 30 -A x");
        assert_eq!(header(&Sandbox::new(), &job), format!("--account=x {expected}"));
    }
    assert_eq!(
        header(&Sandbox::new(), "--topology polaris -N 2 --gpus-per-rank 1 -t 30 -A x"),
        "-A x -q debug -l walltime=00:30:00 -l select=2:ncpus=32:mpiprocs=4:ompthreads=8 \
         -l place=scatter:excl -l filesystems=home:eagle"
    );
    assert_eq!(
        header(&Sandbox::new(), "--topology lassen -N 2 -t 30 -A x"),
        "-q pbatch -W 30 -nnodes 2 -G x"
    );
    assert_eq!(
        header(&Sandbox::new(), "--topology polaris -N 2 --gpus-per-rank 1 -A x --header bsub"),
        r#"-P x -n 8 -R "span[ptile=4]" -x -gpu "num=4""#
    );
    assert_eq!(
        header(&Sandbox::new(), "--topology archer2 -N 2 -A x --memory-per-rank 1GiB"),
        format!("--account=x --partition=standard --qos=standard {whole}=128 --exclusive")
    );
}

#[test]
fn the_centres_launcher_gives_way_to_the_users_choices() {
    for (job, expected) in [
        ("frontier", "srun"),
        ("frontier --split l3", "srun"),
        ("frontier --split l3 --mpi openmpi", "mpirun"),
        ("frontier --launcher mpirun", "mpirun"),
        ("frontier --header pbs", "mpirun"),
        ("polaris", "mpiexec"),
        ("polaris --mpi openmpi", "mpirun"),
    ] {
        assert_eq!(launcher(&format!("--topology {job}")), expected, "{job}");
    }
    let foreign = header(&Sandbox::new(), "--topology archer2 --header pbs");
    assert!(!foreign.contains("standard"), "{foreign}");
    Sandbox::new().refuses("script --topology frontera -- ./app", &["ibrun", "give --launcher"]);
}

#[test]
fn the_users_directives_displace_the_centres() {
    let sandbox = Sandbox::new();
    let long = header(&sandbox, "--topology archer2 -t 2-0 --qos long");
    assert!(long.contains("--qos=long") && !long.contains("--qos=standard"), "{long}");
    let home = header(&sandbox, "--topology polaris --directive '-l filesystems=home'");
    assert!(home.ends_with("-l place=scatter:excl -l filesystems=home"), "{home}");
    sandbox.refuses("script --topology polaris --qos x -- ./app", &["cannot name a QOS"]);
    sandbox.refuses("script --topology frontier --directive '-x\nid' -- ./app", &["cannot stand"]);
}

#[test]
fn broken_limits_and_missing_flags_are_told() {
    for (job, status, phrases) in [
        ("frontier -p batch -N 91 -t 121", 1, &["above the 02:00:00", "for 91 nodes"][..]),
        ("frontier -N 64 -t 121", 0, &["the header asks for extended"]),
        ("polaris -p debug -N 3", 1, &["wants at most 2"]),
        ("archer2 -t 2-0", 1, &["QOS standard", "give --qos, one of long"]),
        ("archer2 --qos lng", 0, &["warning[job-refused]", "long"]),
        ("perlmutter --qos debug -t 31", 0, &["warning[job-refused]", "only inferred"]),
        ("perlmutter --directive '-q debug' -t 31", 0, &["QOS debug"]),
        ("frontier -p bacth", 0, &["did you mean `batch`"]),
        ("frontier --directive '-p batch -t 121'", 1, &["above the 02:00:00"]),
        ("polaris -N 3 --directive '-q debug'", 1, &["wants at most 2"]),
        ("lumi --directive '-p standard-g'", 1, &["give -p standard-g"]),
        ("lumi --directive '--threads-per-core 2'", 1, &["refuses --threads-per-core=2"]),
        ("archer2 -p serial", 1, &["only part of one"]),
        ("aurora", 0, &["without -A and -t"]),
    ] {
        let output = Sandbox::new().run(&format!("script --topology {job} -- ./app"));
        assert_eq!((output.status, output.stdout.is_empty()), (status, status == 1), "{job}");
        assert!(phrases.iter().all(|it| output.stderr.contains(it)), "{job}: {}", output.stderr);
    }
}

#[test]
fn a_header_keeps_the_job_on_the_planned_kind_of_node() {
    let at = |first: &str, second: &str| {
        let kinds = format!(
            "{{ topology = 'genoa-2x24', {first} }}, {{ topology = 'genoa-2x96', {second} }}"
        );
        Sandbox::new().file("s.toml", format!("slurm = '24.11'\n[partitions.p]\nkinds = [{kinds}]"))
    };
    let by_feature = at("features = ['amd', 'small']", "features = ['amd']");
    assert!(header(&by_feature, "--site s.toml").contains("--constraint=small "));
    let by_hosts = at("nodes = 'a[1-2]'", "nodes = 'b[1-3]'");
    assert!(header(&by_hosts, "--site s.toml").contains("--exclude=b[1-3] "));
    assert!(header(&by_hosts, "--site s.toml --topology genoa-2x96").contains("--exclude=a[1-2] "));
    let told = at("memory = '9G'", "memory = '9G'").run("script --site s.toml -- ./app").stderr;
    assert!(told.contains("cannot keep the job off them"), "{told}");
}

#[test]
fn a_centres_machine_runs_with_the_installed_mpi_also_from_a_saved_plan() {
    let sandbox = Sandbox::new().launcher("mpirun", "mpirun (Open MPI) 4.1.4");
    for machine in ["frontier", "aurora"] {
        assert_eq!(sandbox.run(&format!("plan --topology {machine} --save p.json")).status, 0);
        for job in [&format!("--topology {machine}"), "--plan p.json"] {
            let output = sandbox.run(&format!("run {job} -w n1 --dry-run -- /bin/true"));
            assert!(output.status == 0 && output.stdout.contains("mpirun"), "{job}: {output:?}");
            assert!(sandbox.run(&format!("rankfile {job}")).stdout.contains("\nrank 0="), "{job}");
        }
    }
}

#[test]
fn a_saved_plan_gets_the_header_that_its_job_gets() {
    let sandbox = Sandbox::new();
    for place in ["lumi-g", "lumi -p small-g", "polaris", "perlmutter-gpu", "eiger"] {
        let job = format!("--topology {place} -N 2 -ppn 4");
        sandbox.run(&format!("plan {job} --save p.json"));
        assert_eq!(header(&sandbox, "--plan p.json"), header(&sandbox, &job), "{place}");
    }
}

#[test]
fn every_name_in_the_list_is_a_topology() {
    let sandbox = Sandbox::new().file("job.sh", "#!/bin/bash\n./app\n");
    let all = sandbox.json("topo --list");
    assert!(list(&all).iter().any(|entry| entry["name"] == "lumi" && entry["kind"] == "centre"));
    for name in list(&all).iter().map(|entry| text(&entry["name"])).unique() {
        for command in ["topo", "plan", "check job.sh"] {
            let output = sandbox.run(&format!("{command} --topology {name}"));
            assert_eq!(output.status, 0, "{command} {name}: {}", output.stderr);
        }
    }
}
