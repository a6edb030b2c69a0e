//! The options in force, as text, and where each came from.

use std::collections::BTreeMap;
use std::ops::Range;

use rankplan_model::release::SlurmVersion;

use super::arguments::Argument;
use super::error::OptionError;
use super::options::Tool;
use super::since;
use crate::plain::Environment;

#[derive(Clone, Debug)]
pub enum Source {
    /// A line of the script, counted from 1.
    Directive(usize),
    Variable(String),
    /// These words of the command line.
    Words(Range<usize>),
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub value: Option<String>,
    pub source: Source,
}

/// By an option's long name. The last one set wins.
#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<&'static str, Setting>);

/// Both tools read these, in capitals, after `SBATCH_` or `SLURM_`.
const FROM_VARIABLES: [&str; 19] = [
    "constraint",
    "core-spec",
    "cpus-per-gpu",
    "distribution",
    "exclusive",
    "gpu-bind",
    "gpus",
    "gpus-per-node",
    "gpus-per-socket",
    "gpus-per-task",
    "gres",
    "hint",
    "mem-bind",
    "mem-per-cpu",
    "mem-per-gpu",
    "overcommit",
    "partition",
    "thread-spec",
    "threads-per-core",
];

/// The variables that a tool reads, and the option that each stands for. Later ones win.
fn variables(tool: Tool, version: SlurmVersion) -> Vec<(String, &'static str)> {
    let mut irregular = match tool {
        Tool::Sbatch => vec![
            ("SLURM_HINT", "hint"),
            ("SBATCH_ARRAY_INX", "array"),
            ("SBATCH_IGNORE_PBS", "ignore-pbs"),
            ("SBATCH_JOB_NAME", "job-name"),
            ("SBATCH_MEM_PER_NODE", "mem"),
            ("SBATCH_TIMELIMIT", "time"),
        ],
        Tool::Srun => vec![
            ("SLURM_CPU_BIND", "cpu-bind"),
            ("SLURM_EXACT", "exact"),
            ("SLURM_EXPORT_ENV", "export"),
            ("SLURM_JOB_NUM_NODES", "nodes"),
            ("SLURM_MEM_PER_NODE", "mem"),
            ("SLURM_NPROCS", "ntasks"),
            ("SLURM_NTASKS", "ntasks"),
            ("SLURM_NTASKS_PER_GPU", "ntasks-per-gpu"),
            ("SLURM_NTASKS_PER_NODE", "ntasks-per-node"),
            ("SLURM_TIMELIMIT", "time"),
            ("SRUN_EXPORT_ENV", "export"),
        ],
    };
    if tool == Tool::Srun && version >= since::INHERITS_TASKS_PER_CORE {
        irregular.push(("SLURM_NTASKS_PER_CORE", "ntasks-per-core"));
    }
    match tool {
        Tool::Srun if since::reads_job_cpus(version) => irregular.extend([
            ("SLURM_CPUS_PER_TASK", "cpus-per-task"),
            ("SLURM_TRES_BIND", "tres-bind"),
            ("SLURM_TRES_PER_TASK", "tres-per-task"),
        ]),
        Tool::Srun => irregular.push(("SRUN_CPUS_PER_TASK", "cpus-per-task")),
        Tool::Sbatch => {}
    }
    let prefix = if tool == Tool::Sbatch { "SBATCH" } else { "SLURM" };
    let regular = FROM_VARIABLES.map(|key| (variable_name(prefix, key), key));
    irregular.into_iter().map(|(name, key)| (name.to_owned(), key)).chain(regular).collect()
}

pub fn variable_name(prefix: &str, key: &str) -> String {
    format!("{prefix}_{}", key.to_uppercase().replace('-', "_"))
}

impl Settings {
    pub fn set(&mut self, key: &'static str, value: Option<String>, source: Source) {
        self.0.insert(key, Setting { value, source });
    }

    pub fn add_variables(&mut self, tool: Tool, version: SlurmVersion, environment: &Environment) {
        for (name, key) in variables(tool, version) {
            if let Some(value) = environment.get(&name) {
                self.set(key, Some(value.clone()), Source::Variable(name));
            }
        }
    }

    pub fn add_arguments(&mut self, arguments: Vec<Argument>) {
        for Argument { key, value, words } in arguments {
            self.set(key, value, Source::Words(words));
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.value.as_deref()
    }

    pub fn source(&self, key: &str) -> Option<&Source> {
        self.0.get(key).map(|setting| &setting.source)
    }

    pub fn is_inherited(&self, key: &str) -> bool {
        matches!(self.source(key), Some(Source::Variable(_)))
    }

    /// Whether it stands in the script or on the command line.
    pub fn is_written(&self, key: &str) -> bool {
        self.has(key) && !self.is_inherited(key)
    }

    pub fn line(&self, key: &str) -> Option<usize> {
        match self.source(key)? {
            &Source::Directive(line) => Some(line),
            _ => None,
        }
    }

    /// The option or the variable that set it.
    pub fn origin(&self, key: &str) -> String {
        match self.source(key) {
            Some(Source::Variable(name)) => name.clone(),
            _ => format!("--{key}"),
        }
    }

    /// The value as `parse` reads it. `expected` completes "which takes ...".
    pub fn read<T>(
        &self,
        option: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, OptionError> {
        let Some(value) = self.text(option) else { return Ok(None) };
        parse(value).map(Some).ok_or_else(|| OptionError::Invalid {
            option,
            origin: self.origin(option),
            value: value.chars().take(200).collect(),
            expected,
        })
    }
}
