//! With no site named, the Slurm on PATH is asked. Scripts stand in for its commands here.

use std::fs;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde_json::json;

use crate::support::{Sandbox, builtin_xml};

const CONFIG: &str = "Configuration data as of today
AccountingStorageEnforce = associations,limits,qos
AccountingStorageType   = accounting_storage/none
ClusterName             = tiny
DefMemPerCPU            = 1000
EnforcePartLimits       = ALL
JobSubmitPlugins        = (null)
SelectType              = select/cons_tres
SelectTypeParameters    = CR_CORE_MEMORY
SLURM_VERSION           = 24.11.5
SlurmdParameters        = (null)
TaskPlugin              = task/cgroup,task/affinity
";

const PARTITIONS: &str = "\
PartitionName=cpu AllowQos=ALL Default=YES QoS=N/A MaxNodes=2 DefaultTime=00:20:00 MaxTime=01:00:00 MinNodes=0 Nodes=c[1-3] OverSubscribe=NO
PartitionName=mixed DenyQos=long Default=NO QoS=cap DefaultTime=NONE MaxTime=UNLIMITED Nodes=c3,g1 Exclusive=NODE OverSubscribe=NO
";

const QOS: &str = "normal||||||||
long|PartitionTimeLimit,DenyOnLimit|2-00:00:00|node=1|||||
cap|DenyOnLimit|00:30:00|||||gres/gpu=2|
free|OverPartQOS|05:00:00||||||
";

const HELP: &str = "Usage: sbatch
Options provided by plugins:
      --tmp=size              Scratch space
                              --not-an-option
      --turbo                 Run faster

Help options:
      --usage                 Brief
";

fn nodes() -> String {
    let cpu = |name| {
        format!(
            "NodeName={name} CoresPerSocket=24 CPUTot=48 AvailableFeatures=genoa Gres=(null) OS=Linux #1 SMP RealMemory=65000 Sockets=2 MemSpecLimit=1000 ThreadsPerCore=1 Weight=1\n"
        )
    };
    let gpu = "NodeName=g1 CoresPerSocket=8 CPUTot=32 AvailableFeatures=(null) Gres=gpu:a100:4(S:0-1) RealMemory=9000 Sockets=2 ThreadsPerCore=2 Weight=9\n";
    ["c1", "c2", "c3"].map(cpu).concat() + gpu
}

/// Each call adds a line to `calls`.
fn cluster(config: &str) -> Sandbox {
    let show = |file: &str| format!("echo \"$*\" >>calls\nexec /bin/cat {file}");
    let sandbox =
        Sandbox::new().file("config", config).file("partition", PARTITIONS).file("node", nodes());
    let sandbox = sandbox
        .file("qos", QOS)
        .file("user", "physics||normal,long,free|||None\n")
        .file("help", HELP);
    let cache = sandbox.path("cache").display().to_string();
    (sandbox.tool("scontrol", &format!("for last; do :; done\n{}", show("$last"))))
        .tool("sacctmgr", &show("$4"))
        .tool("sbatch", &show("help"))
        .tool("srun", &show("help"))
        .tool("app", "")
        .launcher("mpirun", "")
        .variable("XDG_CACHE_HOME", &cache)
}

fn with_accounts() -> Sandbox {
    cluster(&CONFIG.replace("storage/none", "storage/slurmdbd"))
}

fn calls(sandbox: &Sandbox) -> usize {
    fs::read_to_string(sandbox.path("calls")).unwrap_or_default().lines().count()
}

/// The codes of the errors of a job with this header.
fn errors(sandbox: &Sandbox, header: &str, flags: &str) -> String {
    fs::write(sandbox.path("job.sh"), format!("#!/bin/bash\n#SBATCH {header}\nsrun app\n"))
        .unwrap();
    let verdict = sandbox.verdict(&format!("check job.sh {flags}"));
    verdict
        .split(' ')
        .filter_map(|it| it.strip_prefix("error[")?.strip_suffix(']'))
        .unique()
        .join(" ")
}

#[test]
fn a_job_is_judged_by_slurms_nodes_and_limits_and_alike_by_the_written_profile() {
    let sandbox = with_accounts();
    fs::write(sandbox.path("site.toml"), sandbox.run("site --mine").stdout).unwrap();
    for (header, expected) in [
        ("-N2 -n96 -t 60 --mem=64000 -C genoa -A physics", ""),
        ("-N3", "job-refused"),
        ("-N1 -n49", "job-refused"),
        ("--mem=64001", "job-refused"),
        ("-t 61", "job-refused"),
        ("-t 61 --qos long", ""),
        ("-N2 --qos long", "job-refused"),
        ("--qos other", "job-refused"),
        ("-A chemistry", "job-refused"),
        ("-p nowhere", "job-refused"),
        ("--gres=gpu:1", "job-refused"),
        ("-p mixed --gres=gpu:v100:1", "job-refused"),
        ("-p mixed --qos long", "job-refused"),
        ("-p mixed -t 31", "job-refused"),
        ("-p mixed -t 31 --qos free", ""),
    ] {
        assert_eq!(errors(&sandbox, header, ""), expected, "{header}");
        assert_eq!(errors(&sandbox, header, "--site site.toml"), expected, "{header}");
    }
}

#[test]
fn the_profile_has_each_kind_of_node_and_the_effective_limits() {
    let profile = with_accounts().run("site").stdout;
    for line in [
        "slurm = \"24.11\"",
        "plugin-options = [\"--tmp=\", \"--turbo\"]",
        "topology = \"NodeName=g1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:a100:4(S:0-1)\"",
        "memory = \"64000M\"",
        "exclusive = true",
        "default-time = \"00:20:00\"",
        "qos.normal = { max-gpus = 2, max-time = \"00:30:00\", refuses = true }",
        "qos.free = { max-gpus = 2, max-time = \"05:00:00\", refuses = true }",
    ] {
        assert!(profile.lines().any(|own| own == line), "no {line} in {profile}");
    }
    assert!(!profile.contains("physics"), "it is for all users: {profile}");
}

#[test]
fn no_error_rests_on_what_a_plugin_may_rewrite_or_on_a_database_that_is_down() {
    let plugin = cluster(&CONFIG.replace("Plugins        = (null)", "Plugins = lua"));
    for header in
        ["-t 61", "-p cpu -N3", "-p routed", "-C other", "--gres=gpu:1", "-p cpu --mem=0 -t 61"]
    {
        assert_eq!(errors(&plugin, header, ""), "", "{header}");
    }
    assert_eq!(errors(&plugin, "-p cpu -N1 -n49", ""), "job-refused");
    let down = with_accounts().tool("sacctmgr", "exit 1");
    assert_eq!(errors(&down, "-t 61 --qos long", ""), "");
    assert_eq!(errors(&down, "-t 61", ""), "");
}

#[test]
fn a_binding_follows_the_settings_as_on_a_real_slurm() {
    let node =
        "NodeName=c1 CoresPerSocket=4 CPUTot=16 RealMemory=64000 Sockets=2 ThreadsPerCore=2\n";
    for ((usual, setting), header, expected) in [
        (("CPUTot=16", "CPUTot=8"), "-n2", "0-1 8-9"),
        (("CR_CORE_MEMORY", "CR_CPU"), "-n2 --hint=nomultithread", "0 2"),
        (("task/cgroup,task/affinity", "task/none"), "-n2", "0-15 0-15"),
        (("CR_CORE_MEMORY", "CR_CORE,CR_PACK_NODES"), "-N2 -n2 --exclusive", "0-7 8-15"),
        (("MinNodes=0", "MinNodes=2"), "-n2 --hint=nomultithread", "0 0"),
    ] {
        let changed = |text: &str| text.replace(usual, setting);
        let sandbox = cluster(&changed(CONFIG))
            .file("partition", changed(PARTITIONS).replace("c[1-3]", "c[1-2]"));
        let sandbox = sandbox.file("node", changed(&[node, &node.replace("c1", "c2")].concat()));
        assert_eq!(errors(&sandbox, header, ""), "");
        assert_eq!(sandbox.column("check job.sh", "cpus"), expected, "{setting}");
    }
}

#[test]
fn the_select_plugin_decides_which_limits_hold() {
    let no_memory = cluster(&CONFIG.replace("CR_CORE_MEMORY", "CR_CORE"));
    assert_eq!(
        ["--mem=65000", "--mem=65001"].map(|it| errors(&no_memory, it, "")),
        ["", "job-refused"]
    );
    let script =
        "#!/bin/bash\n#SBATCH -p mixed -w g1 -n16 --hint=nomultithread --mem=1G\nsrun -c2 app\n";
    let status = |config: &str| cluster(config).file("job.sh", script).run("check job.sh").status;
    assert_eq!([status(CONFIG), status(&CONFIG.replace("cons_tres", "linear"))], [1, 0]);
}

#[test]
fn the_shells_own_settings_for_sbatch_count_where_slurm_was_asked() {
    let sandbox = cluster(CONFIG).variable("SBATCH_PARTITION", "mixed");
    assert_eq!(errors(&sandbox, "--gres=gpu:1 --mem=1G", ""), "");
    assert_eq!(errors(&sandbox, "--gres=gpu:1", "--env SBATCH_PARTITION=cpu"), "job-refused");
}

#[test]
fn plans_and_scripts_are_for_slurms_nodes() {
    let sandbox = cluster(CONFIG);
    assert_eq!(sandbox.column("plan -n 2", "cpus"), "0-23 24-47");
    assert_eq!(sandbox.column("plan -p mixed --gpus-per-rank 1", "cpus"), "0-7 8-15 16-23 24-31");
    assert!(sandbox.run("topo").stdout.starts_with("kind c1: 2 packages"));
    let script = sandbox.run("script -N 2 -n 4 -- app").stdout;
    assert!(script.contains("#SBATCH --partition=cpu"), "{script}");
    sandbox.run("plan -n 2 --save plan.json");
    assert_eq!(
        sandbox.tool("scontrol", "exit 1").column("plan --plan plan.json", "cpus"),
        "0-23 24-47"
    );
}

#[test]
fn slurm_is_not_asked_where_something_else_tells() {
    let sandbox = cluster(CONFIG).variable("HWLOC_SYNTHETIC", "core:4 pu:1");
    for line in [
        "plan --topology polaris",
        "plan --topology core:2",
        "topo --site frontier",
        "run --dry-run -n 1 -- app",
    ] {
        sandbox.run(line);
    }
    let in_job =
        cluster(CONFIG).variable("HWLOC_SYNTHETIC", "core:4 pu:1").variable("SLURM_JOB_ID", "7");
    let in_job =
        in_job.variable("SLURM_JOB_NODELIST", "c1").variable("SLURM_JOB_CPUS_PER_NODE", "4");
    let never = cluster(CONFIG)
        .variable("HWLOC_SYNTHETIC", "core:4 pu:1")
        .variable("RANKPLAN_ASK_SLURM", "Never");
    for sandbox in [&in_job, &never] {
        assert_eq!(sandbox.column("plan -n 2", "cpus"), "0-1 2-3");
    }
    assert_eq!([&sandbox, &in_job, &never].map(calls), [0; 3]);
    assert_eq!(sandbox.column("plan -n 2 -w localhost", "cpus"), "0-1 2-3");
    never
        .variable("RANKPLAN_ASK_SLURM", "nevr")
        .refuses("topo", &["RANKPLAN_ASK_SLURM", "`never`"]);
}

#[test]
fn the_answer_is_kept_for_some_minutes_and_for_one_cluster() {
    let asks = |sandbox: &Sandbox| {
        let before = calls(sandbox);
        assert_eq!(sandbox.run("topo").status, 0);
        calls(sandbox) > before
    };
    let sandbox = cluster(CONFIG);
    assert_eq!([asks(&sandbox), asks(&sandbox)], [true, false]);
    let cached = fs::read_dir(sandbox.path("cache/rankplan")).unwrap().exactly_one().unwrap();
    let cached = fs::File::options().append(true).open(cached.unwrap().path()).unwrap();
    cached.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    assert_eq!([asks(&sandbox), asks(&sandbox)], [true, false]);
    let other = sandbox.variable("SLURM_CONF", "/other/slurm.conf");
    assert_eq!([asks(&other), asks(&other)], [true, false]);
    assert!(asks(&other.variable("RANKPLAN_ASK_SLURM", "always")));
    let unwritable = cluster(CONFIG).file("cache", "a file, where a folder should be");
    assert_eq!([asks(&unwritable), asks(&unwritable)], [true, true]);
}

#[test]
fn no_job_fails_on_an_answer_that_is_out_of_date() {
    let changed = PARTITIONS.replace("01:00:00", "09:00:00") + "PartitionName=new Nodes=c1\n";
    for line in [
        "check -- sbatch -p new --wrap hostname",
        "check -- sbatch -t 90 --wrap hostname",
        "check -p new -- srun app",
        "script -p new -n 2 -- app",
        "script -t 90 -n 2 -- app",
        "plan -p new -n 2",
    ] {
        let sandbox = cluster(CONFIG);
        assert_ne!(sandbox.run(line).status, 0, "{line}");
        let (sandbox, once) = (sandbox.file("partition", &changed), 5);
        assert_eq!(calls(&sandbox), once, "{line}");
        for _ in 0..2 {
            let output = sandbox.run(line);
            assert!(output.status == 0 && !output.stderr.contains("error"), "{line}: {output:?}");
            assert_eq!(calls(&sandbox), 2 * once, "{line}");
        }
    }
}

#[test]
fn a_plugin_may_move_a_job_that_its_own_partition_cannot_hold() {
    let plugin = cluster(&CONFIG.replace("Plugins        = (null)", "Plugins = lua"));
    for header in ["-p cpu --gpus=1", "-p mixed -N3"] {
        assert_eq!(errors(&plugin, header, ""), "", "{header}");
        assert_eq!(plugin.finding("check job.sh", "job-refused")["severity"], "warning");
        assert_eq!(plugin.json("check job.sh")["partial"], true);
    }
    assert_eq!(errors(&plugin, "-p cpu --gpus=5 -N1", ""), "job-refused");
}

#[test]
fn a_script_for_another_scheduler_is_not_judged_by_this_slurm() {
    for header in ["#PBS -q workq\n#PBS -l select=1", "#BSUB -q workq\n#BSUB -n 2"] {
        let script = format!("#!/bin/bash\n{header}\nmpirun app\n");
        let sandbox = cluster(CONFIG).file("job.sh", script);
        assert_eq!((sandbox.run("check job.sh").status, calls(&sandbox)), (0, 0), "{header}");
        sandbox.run("check -- sbatch job.sh");
        assert_ne!(calls(&sandbox), 0);
    }
}

#[test]
fn a_partition_may_not_admit_the_default_qos() {
    let only = |qos: &str| {
        let partitions = PARTITIONS.replace("AllowQos=ALL", &format!("AllowQos={qos}"));
        with_accounts().file("partition", partitions)
    };
    let sandbox = only("long");
    assert_eq!(["-N1", "-N1 -q long"].map(|it| errors(&sandbox, it, "")), ["job-refused", ""]);
    let status = |flags| sandbox.run(&format!("script -n 2 {flags} -- app")).status;
    assert_eq!(["", "--qos long"].map(status), [1, 0]);
    assert_eq!(errors(&only("cap"), "-N1", ""), "job-refused");
}

#[test]
fn a_script_names_its_memory_where_the_default_is_more_than_a_job_may_have() {
    let sandbox =
        cluster(&CONFIG.replace("DefMemPerCPU            = 1000", "MaxMemPerNode = 9000"));
    assert_eq!(errors(&sandbox, "-N1", ""), "job-refused");
    assert_eq!(sandbox.run("script -n 2 -o own.sh -- app").status, 0);
    assert_eq!(sandbox.run("check --no-preflight own.sh").status, 0);
}

#[test]
fn a_partition_without_nodes_leaves_the_others_certain() {
    let partitions = format!("{PARTITIONS}PartitionName=spare Nodes=(null)\n");
    let sandbox = cluster(CONFIG).file("partition", partitions);
    assert_eq!(
        ["-p nowhere", "-p spare", "-p spare,cpu"].map(|it| errors(&sandbox, it, "")),
        ["job-refused", "job-pends", ""]
    );
}

#[test]
fn a_wrong_value_in_a_profile_is_refused_by_its_key() {
    let with = |line: &str| {
        let profile = format!("slurm = '24.11'\n[partitions.p]\ntopology = 'core:4 pu:1'\n{line}");
        Sandbox::new().file("site.toml", profile)
    };
    for line in [
        "cpu-bind = 'bogus'",
        "autobind = 'bogus'",
        "distribution = 'bogus'",
        "required = ['acount']",
        "threads-per-core = 0",
        "threads-per-core = -1",
        "gpu-order = [5, 5, 5]",
        "max-time-by-nodes = { x = '1' }",
        "max-nodes = 'many'",
    ] {
        let key = format!("partition p: `{}`", line.split(' ').next().unwrap());
        with(line).refuses("topo --site site.toml", &[&key]);
    }
    let old = with("gpus = 100000");
    assert_eq!(errors(&old, "--gpus=1", "--site site.toml"), "");
    assert!(old.run("check job.sh --site site.toml").stdout.contains("`gpus` is more than"));
}

#[test]
fn a_slurm_that_does_not_answer_is_one_note_and_is_waited_for_once() {
    let sandbox = cluster(CONFIG).variable("HWLOC_SYNTHETIC", "core:4 pu:1");
    let failing = sandbox.tool("scontrol", "echo 'Unable to contact slurm controller' >&2; exit 1");
    let output = failing.run("topo");
    assert_eq!((output.status, output.stderr.matches("Unable to contact").count()), (0, 1));
    failing.refuses("site", &["`scontrol show config` failed: Unable to contact"]);

    assert!(failing.run("topo").stderr.contains("controller, less than a minute ago"));

    let silent = cluster(CONFIG).variable("HWLOC_SYNTHETIC", "core:4 pu:1");
    let silent = silent.tool("scontrol", "echo >>calls; exec /bin/sleep 600");
    assert!(silent.run("topo").stderr.contains("gave no answer within 5 s"));
    let silent = silent.file("job.sh", "#!/bin/bash\n#SBATCH -N1\nsrun app\n");
    assert_eq!(silent.run("check job.sh").stdout.matches("gave no answer within 5 s").count(), 1);
    assert_eq!(calls(&silent), 1);
}

#[test]
fn a_node_of_the_cluster_shows_its_kind_what_slurm_does_not_know() {
    let own = gethostname::gethostname().into_string().unwrap();
    let sandbox = cluster(CONFIG).file("genoa.xml", builtin_xml("genoa-2x24"));
    let sandbox =
        sandbox.variable("HWLOC_XMLFILE", "genoa.xml").variable("RANKPLAN_ASK_SLURM", "always");
    assert_eq!(sandbox.json("topo -p cpu")["l3"], json!([]));
    let sandbox = sandbox.file("node", nodes().replace("=c2 ", &format!("={own} ")));
    let sandbox = sandbox.file("partition", PARTITIONS.replace("c[1-3]", &format!("c1,{own},c3")));
    assert_eq!(sandbox.json("topo -p cpu")["l3"][1], "8-15");
}

#[test]
fn only_capture_starts_jobs_and_a_kind_that_fails_keeps_slurms_description() {
    let srun = "case $* in --help) ;; *gpu:4*) echo 'srun: error: Invalid account' >&2; exit 1;;
        *) echo \"$*\" >>jobs; echo Welcome; /bin/cat genoa.xml;; esac";
    let sandbox = cluster(CONFIG).file("genoa.xml", builtin_xml("genoa-2x24")).tool("srun", srun);
    assert_eq!((sandbox.run("site").status, sandbox.path("jobs").exists()), (0, false));
    let output = sandbox.run("site --capture nodes -- -A 'my account'");
    assert!(
        output.status == 1
            && output
                .stderr
                .contains("g1 keep Slurm's description: srun failed: srun: error: Invalid account"),
        "{output:?}"
    );
    let jobs = fs::read_to_string(sandbox.path("jobs")).unwrap();
    assert!(jobs.lines().exactly_one().unwrap().contains("-A my account"), "{jobs}");
    let sandbox = sandbox.file("elsewhere/site.toml", output.stdout);
    assert_eq!(sandbox.json("topo --site elsewhere/site.toml -p mixed")["l3"][1], "8-15");
}

#[test]
fn slurm_is_asked_once_for_all_scripts_and_judges_only_its_own() {
    let script = |header: &str| format!("#!/bin/bash\n{header}\nmpirun app\n");
    let sandbox = cluster(CONFIG).variable("RANKPLAN_ASK_SLURM", "always");
    let sandbox = sandbox.file("a", script("#SBATCH -N3")).file("b", script("#SBATCH -n2"));
    let sandbox = sandbox.file("c", script("#PBS -q workq\n#PBS -l select=1"));
    let report = sandbox.json("check a b c");
    assert_eq!((calls(&sandbox), &report["summary"]["failed"]), (5, &1.into()));
    assert_eq!(report["files"][2]["findings"], sandbox.json("check c")["findings"]);
}
