//! What slurm.conf and a partition's own settings mean for a job.

use rankplan_model::topology::Record;
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::keys::Keys;
use super::kinds::binding_in;

/// Those of job_submit and cli_filter that change nothing which is checked.
const HARMLESS_PLUGINS: &[&str] = &["logging", "require_timelimit", "throttle", "syslog"];

/// What no longer follows from a script alone, once a plugin may rewrite its request or move it to
/// another partition.
const REWRITTEN_AT_SUBMISSION: &[&str] = &[
    "default",
    "exclusive",
    "threads-per-core",
    "cpus-per-gpu",
    "gpu-types",
    "features",
    "qos",
    "default-qos",
    "accounts",
    "default-memory-per-cpu",
    "default-memory-per-gpu",
    "default-memory-per-node",
    "max-memory-per-cpu",
    "max-memory-per-node",
    "min-nodes",
    "max-nodes",
    "max-cpus-per-node",
    "max-time",
];

/// cli_filter sees srun's own options too.
const REWRITTEN_IN_SRUN: &[&str] = &["cpu-bind", "distribution"];

const PARAMETERS: &str = "SelectTypeParameters";

pub fn hands_out_memory(settings: &Record) -> bool {
    settings.list(PARAMETERS).any(|it| it.ends_with("MEMORY"))
}

/// The output of `scontrol show config`.
pub struct Config<'a>(pub Record<'a>);

impl<'a> Config<'a> {
    pub fn parse(text: &'a str) -> Self {
        let fields = text.lines().filter_map(|line| line.split_once('='));
        Self(Record::of(fields.map(|(key, value)| (key.trim(), value.trim()))))
    }

    fn has_plugin(&self, key: &str, name: &str) -> bool {
        self.plugins(key).any(|own| own == name)
    }

    /// Without the `type/` that a name may start with.
    fn plugins(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.list(key).filter_map(|name| name.trim().rsplit('/').next())
    }

    fn rewrites_with(&self, key: &str) -> bool {
        self.plugins(key).any(|name| !HARMLESS_PLUGINS.contains(&name))
    }

    pub fn rewrites_jobs(&self) -> bool {
        self.rewrites_with("JobSubmitPlugins") || self.rewrites_with("CliFilterPlugins")
    }

    pub fn keeps_accounts(&self) -> bool {
        self.has_plugin("AccountingStorageType", "slurmdbd")
    }

    pub fn enforces(&self, what: &str) -> bool {
        self.0.has("AccountingStorageEnforce", what)
    }

    pub fn policy_of(&self, partition: &Record) -> Keys {
        let mut keys = Keys::default();
        keys.flag("default", partition.has("Default", "YES"));
        self.add_sharing(partition, &mut keys);
        self.add_binding(partition, &mut keys);
        self.add_defaults(partition, &mut keys);
        keys.set_some("min-nodes", partition.parsed::<u32>("MinNodes").filter(|&nodes| nodes > 1));
        keys.set_some("max-nodes", partition.parsed::<u32>("MaxNodes"));
        // select/linear hands out whole nodes, and yet limits only what a job asks for.
        if self.has_plugin("SelectType", "linear") {
            keys.infer(&["max-memory-per-node"]);
        } else {
            keys.set_some("max-cpus-per-node", partition.parsed::<u32>("MaxCPUsPerNode"));
        }
        keys.set_text("max-time", partition.parsed::<TimeLimit>("MaxTime"));
        keys.set_text("default-time", partition.parsed::<TimeLimit>("DefaultTime"));
        keys.flag(
            "refuses",
            ["ALL", "ANY", "YES"].iter().any(|it| self.0.has("EnforcePartLimits", it)),
        );
        let needs_time = self.has_plugin("JobSubmitPlugins", "require_timelimit");
        keys.set_some("required", needs_time.then(|| vec!["time"]));
        if self.rewrites_jobs() {
            keys.infer(REWRITTEN_AT_SUBMISSION);
        }
        if self.rewrites_with("CliFilterPlugins") {
            keys.infer(REWRITTEN_IN_SRUN);
        }
        keys
    }

    fn add_sharing(&self, partition: &Record, keys: &mut Keys) {
        // Each release has its own words for it.
        let whole = [
            ("OverSubscribe", "EXCLUSIVE"),
            ("Exclusive", "NODE"),
            ("Exclusive", "TOPO"),
            ("ExclusiveTopo", "YES"),
        ];
        let is_whole = whole.iter().any(|(key, value)| partition.has(key, value));
        keys.flag("exclusive", is_whole || self.has_plugin("SelectType", "linear"));
        let unit_in = |record: &Record, unit| {
            record.has(PARAMETERS, unit) || record.has(PARAMETERS, &format!("{unit}_MEMORY"))
        };
        // A partition may only choose between cores and sockets, and only where the cluster has one of them.
        let overrides = !unit_in(&self.0, "CR_CPU")
            && ["CR_CORE", "CR_SOCKET"].iter().any(|unit| unit_in(partition, unit));
        let own = if overrides { partition } else { &self.0 };
        let levels = [("CR_CPU", "hwthread"), ("CR_SOCKET", "package")];
        let level = levels.into_iter().find(|(unit, _)| unit_in(own, unit)).map(|(_, level)| level);
        keys.set_some(
            "grants",
            self.has_plugin("SelectType", "linear").then_some("node").or(level),
        );
        keys.flag("ignores-memory", !hands_out_memory(own));
        keys.flag("one-task-per-core", self.0.has(PARAMETERS, "CR_ONE_TASK_PER_CORE"));
        let is_block = self.0.has(PARAMETERS, "CR_CORE_DEFAULT_DIST_BLOCK");
        let distribution = match (is_block, self.0.has(PARAMETERS, "CR_PACK_NODES")) {
            (true, true) => Some("*:block,Pack"),
            (true, false) => Some("*:block"),
            (false, true) => Some("*,Pack"),
            (false, false) => None,
        };
        keys.set_some("distribution", distribution);
        keys.flag("allow-core-spec", self.0.has("AllowSpecResourcesUsage", "yes"));
    }

    fn add_binding(&self, partition: &Record, keys: &mut Keys) {
        keys.flag("never-binds", !self.has_plugin("TaskPlugin", "affinity"));
        let usual = binding_in(partition, "CpuBind").or(binding_in(&self.0, "TaskPluginParam"));
        keys.set_some("cpu-bind", usual);
        let mut parameters = self.0.list("TaskPluginParam");
        keys.set_some("autobind", parameters.find_map(|it| it.strip_prefix("autobind=")));
        let constrains = self.0.get("ConstrainDevices").map(|it| it.eq_ignore_ascii_case("yes"));
        let has_cgroups = self.has_plugin("TaskPlugin", "cgroup");
        keys.flag("unconfined", !has_cgroups && !self.has_plugin("TaskPlugin", "affinity"));
        keys.set_some("isolates-gpus", if has_cgroups { constrains } else { Some(false) });
    }

    fn add_defaults(&self, partition: &Record, keys: &mut Keys) {
        let for_gpus = |name: &str| {
            let defaults = partition.list("JobDefaults").chain(self.0.list("JobDefaults"));
            let mut settings = defaults.filter_map(|setting| setting.split_once('='));
            settings.find(|&(own, _)| own == name)?.1.parse::<u32>().ok().filter(|&it| it > 0)
        };
        keys.set_some("cpus-per-gpu", for_gpus("DefCpuPerGPU"));
        keys.set_text(
            "default-memory-per-gpu",
            for_gpus("DefMemPerGPU").map(|it| Mebibytes(it.into())),
        );
        // Each is one setting, either for a CPU or for a node.
        for (theirs, ours) in [("DefMem", "default-memory"), ("MaxMem", "max-memory")] {
            let settings = [partition, &self.0].into_iter().flat_map(|record| {
                ["cpu", "node"].map(|per| {
                    Some((per, record.parsed::<Mebibytes>(&format!("{theirs}Per{per}"))?))
                })
            });
            if let Some((per, size)) = settings.flatten().find(|(_, size)| size.0 > 0) {
                keys.set(&format!("{ours}-per-{per}"), size.to_string());
            }
        }
    }
}
