//! Memory, accounts, further directives and refused options, in `script` and in `check`.

use crate::centre_scripts::header;
use crate::support::Sandbox;

fn site(keys: &str) -> Sandbox {
    let nodes = "topology = 'package:2 core:8 pu:1'\nmemory = 16000\ngpus = 2";
    Sandbox::new().file("s.toml", format!("slurm = '24.11'\n[partitions.p]\n{nodes}\n{keys}"))
}

#[test]
fn a_header_names_memory_that_fits_where_the_default_does_not() {
    let capped = "default-memory-per-cpu = 900\nmax-memory-per-node = 8000";
    for (keys, job, expected) in [
        ("default-memory-per-cpu = 1000", "", "--exclusive"),
        ("default-memory-per-cpu = 2000", "", "--mem=0"),
        ("default-memory-per-gpu = 9000", "--gpus-per-rank 1", "--mem=0"),
        (capped, "", "--mem=8000M"),
        (capped, "-n 2 --memory-per-rank 1GiB", "--mem=2048M"),
        (capped, "--directive '--mem-per-cpu 100'", "--exclusive --mem-per-cpu=100"),
    ] {
        let (sandbox, job) = (site(keys), format!("--site s.toml {job}"));
        let written = header(&sandbox, &job);
        assert!(written.ends_with(expected), "{keys} {job}: {written}");
        sandbox.run(&format!("script {job} -o job.sh -- ./app"));
        assert_eq!(sandbox.run("check --site s.toml job.sh").status, 0, "{keys} {job}");
    }
    let sandbox = site(capped).launcher("srun", "slurm 24.11.0");
    let run = sandbox.run("run --site s.toml --launcher srun --dry-run -- /bin/true");
    assert!(run.stdout.contains("--mem=8000M"), "{run:?}");
    let greedy = sandbox.run("script --site s.toml -n 2 --memory-per-rank 5GiB -- ./app");
    assert!(greedy.status == 1 && greedy.stderr.contains("allows 8000M"), "{greedy:?}");
}

#[test]
fn a_directive_means_the_same_in_every_spelling() {
    let (sandbox, job) = (Sandbox::new(), "--topology archer2 -N 1");
    let expected = header(&sandbox, &format!("{job} -t 30:00:00 -A x --qos long"));
    for line in
        ["-q long -A x -t 30:00:00", "-qlong -Ax -t30:00:00", "--qos long --acco x --time=1-6"]
    {
        assert_eq!(header(&sandbox, &format!("{job} --directive '{line}'")), expected, "{line}");
    }
    for job in ["frontier --directive '-A x -t 5'", "polaris --directive '-Ax -lwalltime=5:00'"] {
        let told = sandbox.run(&format!("script --topology {job} -- ./app")).stderr;
        assert!(!told.contains("without"), "{job}: {told}");
    }
    let quoted = header(&sandbox, &format!("{job} -J 'a b' --directive '--comment=two words'"));
    assert!(quoted.starts_with("--job-name='a b' "), "{quoted}");
    assert!(quoted.ends_with(" --comment='two words'"), "{quoted}");
    for (line, cause) in [
        ("hello", "is no option"),
        ("-7", "is no option"),
        ("-q", "needs a value"),
        ("--hold on", "does not take"),
        ("-t soon", "does not take"),
    ] {
        sandbox.refuses(&format!("script {job} --directive '{line}' -- ./app"), &[cause]);
    }
}

#[test]
fn a_script_is_refused_for_an_account_that_the_site_lacks() {
    let sandbox = site("accounts = ['ours']");
    assert!(header(&sandbox, "--site s.toml -A ours").contains("--account=ours"));
    let output = sandbox.run("script --site s.toml -A nosuch -- ./app");
    assert!(output.status == 1 && output.stderr.contains("these can: ours"), "{output:?}");
}

#[test]
fn a_job_that_wants_gpus_is_told_where_its_centre_has_them() {
    for (centre, flags) in [("lumi", "-p standard-g"), ("perlmutter", "--topology perlmutter-gpu")]
    {
        let job = format!("--site {centre} --gpus-per-rank 1");
        let told = Sandbox::new().run(&format!("script {job} -- ./app")).stderr;
        assert!(told.contains(flags) && !told.contains("capture"), "{told}");
        assert!(header(&Sandbox::new(), &format!("{job} {flags}")).contains("--gpus-per-node"));
    }
}

#[test]
fn check_holds_a_header_to_its_centres_memory_limits_and_refusals() {
    let (serial, gpu) = ("-p serial -q serial", "-p gpu -q gpu-shd --gpus=1");
    for (centre, good, bad, severity) in [
        ("frontier", "--mem=500G", "--mem=900G", "error"),
        ("alps", "--mem=800G", "--mem=900G", "error"),
        ("archer2", "-q standard -p standard --mem=400G", "--mem=900G", "error"),
        ("archer2", &format!("{serial} --mem=125G"), "--mem=200G", "error"),
        ("archer2", &format!("{serial} -n 32"), "-n 40", "warning"),
        ("archer2", &format!("{serial} -n 32 --mem=9G"), "-n 100", "error"),
        ("archer2", gpu, "-n 2", "error"),
        ("archer2", gpu, "-c 8", "error"),
        ("perlmutter", "-C gpu --mem=200G", "--mem=400G", "error"),
        ("perlmutter", "-C cpu -q regular -t 48:00:00", "-t 49:00:00", "warning"),
        ("perlmutter", "-C cpu -q debug -N 8", "-N 9", "warning"),
        ("frontera", "-p small --mem=0", "--mem=4G", "error"),
        ("stampede3", "-p h100", "--gres=gpu:1", "error"),
        ("lumi", "-p standard --threads-per-core=1", "--threads-per-core=2", "error"),
    ] {
        let verdict = |more: &str| {
            let script = format!("#!/bin/bash\n#SBATCH -A x -t 5 -N 1 {good} {more}\n./app\n");
            Sandbox::new().file("job.sh", script).run(&format!("check --site {centre} job.sh"))
        };
        let (kept, broken) = (verdict("").stdout, verdict(bad).stdout);
        assert!(!kept.contains("[job-"), "{centre} {good}: {kept}");
        assert!(broken.contains(&format!("{severity}[job-")), "{centre} {bad}: {broken}");
    }
    for (centre, size, status) in
        [("polaris", 500, 0), ("polaris", 900, 1), ("aurora", 900, 0), ("aurora", 1200, 1)]
    {
        let script = format!("#!/bin/bash\n#PBS -q debug -l select=1:mem={size}gb\n./app\n");
        let output = Sandbox::new().file("j", script).run(&format!("check --site {centre} j"));
        assert_eq!(output.status, status, "{centre} {size}: {output:?}");
    }
}
