//! The options that a tool is given, and where each came from.

use std::ops::Range;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Environment, Place, Text, Unknown};

use super::arguments::{Argument, Parsed};
use super::error::{Obstacle, OptionError};
use super::options::{Opt, Tool};
use super::release::Release;

#[derive(Clone, Debug)]
pub enum Origin {
    Directive,
    Variable(String),
    /// These words of the command line, after the tool's name.
    Words(Range<usize>),
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub option: Opt,
    pub value: Option<Text>,
    pub origin: Origin,
    /// Of the option with its value, or of the variable's value.
    pub place: Place,
}

/// In the order in which the tool reads them. Of one option, the last is in force.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    given: Vec<Setting>,
    /// The options that only a plugin of the site may have.
    strangers: Vec<Text>,
    passed_over: Vec<(&'static str, Text)>,
}

/// Both tools read these, in capitals, after `SBATCH_` or `SLURM_`.
const FROM_VARIABLES: [Opt; 19] = [
    Opt::Constraint,
    Opt::CoreSpec,
    Opt::CpusPerGpu,
    Opt::Distribution,
    Opt::Exclusive,
    Opt::GpuBind,
    Opt::Gpus,
    Opt::GpusPerNode,
    Opt::GpusPerSocket,
    Opt::GpusPerTask,
    Opt::Gres,
    Opt::Hint,
    Opt::MemBind,
    Opt::MemPerCpu,
    Opt::MemPerGpu,
    Opt::Overcommit,
    Opt::Partition,
    Opt::ThreadSpec,
    Opt::ThreadsPerCore,
];

/// The variables that a tool reads, and the option that each stands for. Later ones win.
fn variables(tool: Tool, release: Release) -> impl Iterator<Item = (String, Opt)> {
    let mut irregular = match tool {
        Tool::Sbatch => vec![
            ("SLURM_HINT", Opt::Hint),
            ("SBATCH_ARRAY_INX", Opt::Array),
            ("SLURM_CLUSTERS", Opt::Clusters),
            ("SBATCH_CLUSTERS", Opt::Clusters),
            ("SBATCH_IGNORE_PBS", Opt::IgnorePbs),
            ("SBATCH_JOB_NAME", Opt::JobName),
            ("SBATCH_MEM_PER_NODE", Opt::Mem),
            ("SBATCH_TIMELIMIT", Opt::Time),
        ],
        Tool::Srun => vec![
            ("SLURM_CPU_BIND", Opt::CpuBind),
            ("SLURM_EXACT", Opt::Exact),
            ("SLURM_EXPORT_ENV", Opt::Export),
            ("SLURM_JOB_NUM_NODES", Opt::Nodes),
            ("SLURM_MEM_PER_NODE", Opt::Mem),
            ("SLURM_NPROCS", Opt::Ntasks),
            ("SLURM_NTASKS", Opt::Ntasks),
            ("SLURM_NTASKS_PER_GPU", Opt::NtasksPerGpu),
            ("SLURM_NTASKS_PER_NODE", Opt::NtasksPerNode),
            ("SLURM_TIMELIMIT", Opt::Time),
            ("SRUN_EXPORT_ENV", Opt::Export),
            (cpus_variable(release), Opt::CpusPerTask),
        ],
    };
    if tool == Tool::Srun && release.inherits_tasks_per_core {
        irregular.push(("SLURM_NTASKS_PER_CORE", Opt::NtasksPerCore));
    }
    if tool == Tool::Srun && !release.ignores_job_cpus {
        irregular.extend([
            ("SLURM_TRES_BIND", Opt::TresBind),
            ("SLURM_TRES_PER_TASK", Opt::TresPerTask),
        ]);
    }
    let prefix = if tool == Tool::Sbatch { "SBATCH" } else { "SLURM" };
    let regular = FROM_VARIABLES.map(|option| (option.variable(prefix), option));
    irregular.into_iter().map(|(name, option)| (name.to_owned(), option)).chain(regular)
}

/// Where srun looks for a count of CPUs per task.
pub fn cpus_variable(release: Release) -> &'static str {
    if release.ignores_job_cpus { "SRUN_CPUS_PER_TASK" } else { "SLURM_CPUS_PER_TASK" }
}

impl Setting {
    pub fn is_inherited(&self) -> bool {
        matches!(self.origin, Origin::Variable(_))
    }

    /// The option or the variable, as a message names it.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Variable(name) => name.clone(),
            _ => self.option.to_string(),
        }
    }
}

impl From<Setting> for Settings {
    fn from(setting: Setting) -> Self {
        Self { given: vec![setting], ..Self::default() }
    }
}

impl Settings {
    pub fn add(&mut self, setting: Setting) {
        self.given.push(setting);
    }

    pub fn add_variables(&mut self, tool: Tool, release: Release, environment: &Environment) {
        for (name, option) in variables(tool, release) {
            if let Some(value) = environment.get(&name) {
                let (origin, place) = (Origin::Variable(name), value.place());
                self.add(Setting { option, value: Some(value.clone()), origin, place });
            }
        }
    }

    pub fn add_parsed(&mut self, parsed: &Parsed, origin: fn(Range<usize>) -> Origin) {
        for Argument { option, value, words, place } in parsed.arguments.iter().cloned() {
            self.add(Setting { option, value, origin: origin(words), place });
        }
        self.strangers.extend_from_slice(&parsed.strangers);
        self.passed_over.extend_from_slice(&parsed.passed_over);
    }

    /// The value of an option that places nothing, by its long name.
    pub fn passed_over(&self, name: &str) -> Option<&Text> {
        self.passed_over.iter().rfind(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn doubts_about_plugins(&self) -> impl Iterator<Item = Finding> {
        self.strangers.iter().map(|name| {
            Code::NotModelled
                .note(format!("Slurm has no option {name}, so it is taken for a plugin's"))
                .advice("list the options of the site's plugins as `plugin-options` in its profile")
                .at(name)
        })
    }

    /// Points what srun inherits from its job's header at the srun `line`, which is where it
    /// matters. The header stays the origin.
    pub fn point_at_line(&mut self, of_job: &Environment, line: &Place) {
        for setting in &mut self.given {
            if let Origin::Variable(name) = &setting.origin
                && line.span.is_some()
                && of_job.get(name).is_some_and(|value| value.place() == setting.place)
                && let Some(in_header) = setting.place.span.take()
            {
                setting.place = Place { span: line.span.clone(), origin: Some(in_header) };
            }
        }
    }

    pub fn remove(&mut self, option: Opt) {
        self.given.retain(|setting| setting.option != option);
    }

    /// With those that are overridden.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Setting> {
        self.given.iter()
    }

    pub fn get(&self, option: Opt) -> Option<&Setting> {
        self.all().rfind(|setting| setting.option == option)
    }

    pub fn has(&self, option: Opt) -> bool {
        self.get(option).is_some()
    }

    pub fn is_inherited(&self, option: Opt) -> bool {
        self.get(option).is_some_and(Setting::is_inherited)
    }

    /// Whether it stands in the script or on the command line.
    pub fn is_written(&self, option: Opt) -> bool {
        self.has(option) && !self.is_inherited(option)
    }

    pub fn value(&self, option: Opt) -> Option<&Text> {
        self.get(option)?.value.as_ref()
    }

    pub fn is(&self, option: Opt, text: &str) -> bool {
        self.value(option).is_some_and(|value| *value == text)
    }

    /// A value that the model cannot do without.
    pub fn needed(&self, option: Opt) -> Result<Option<&str>, Unknown> {
        self.value(option).map(Text::known).transpose()
    }

    /// A value that the model can do without. Nothing if it is unknown.
    pub fn if_known(&self, option: Opt) -> Option<&str> {
        self.needed(option).ok()?
    }

    /// The note to give where a check is left out because the value is unknown.
    pub fn unchecked(&self, option: Opt) -> Option<Finding> {
        let unknown = self.needed(option).err()?;
        let message = format!("{unknown}, so {option} is not checked");
        Some(Finding { message, ..unknown.into() })
    }

    /// A needed value, as `parse` reads it. `expected` completes "which takes ...".
    pub fn read<T>(
        &self,
        option: Opt,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Obstacle> {
        self.read_parts(option, expected, |text| parse(text).ok_or(text))
    }

    /// The same for a value that the model can do without.
    pub fn read_if_known<T>(
        &self,
        option: Opt,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Obstacle> {
        self.if_known(option).map_or(Ok(None), |_| self.read(option, expected, parse))
    }

    /// A needed value, where `parse` tells which part of it is wrong.
    pub fn read_parts<'a, T>(
        &'a self,
        option: Opt,
        expected: &'static str,
        parse: impl FnOnce(&'a str) -> Result<T, &'a str>,
    ) -> Result<Option<T>, Obstacle> {
        let Some(setting @ Setting { value: Some(value), .. }) = self.get(option) else {
            return Ok(None);
        };
        parse(value.known()?).map(Some).map_err(|part| {
            let place = value.place_of(part).or(setting.place.clone());
            let (origin, value, part) = (setting.name(), value.clone(), part.to_owned());
            Obstacle::from(OptionError::Invalid { option, origin, value, part, expected }).at(place)
        })
    }

    pub fn place(&self, option: Opt) -> Place {
        self.get(option).map(|setting| setting.place.clone()).into()
    }

    /// The place of `part`, which is borrowed from the option's value.
    pub fn place_in(&self, option: Opt, part: &str) -> Place {
        match self.get(option) {
            // The value's own span would lose the srun line that `point_at_line` gave it.
            Some(setting) if setting.is_inherited() && setting.place.origin.is_some() => {
                setting.place.clone()
            }
            _ => self.value(option).map(|value| value.place_of(part)).into(),
        }
    }

    /// The place of the first of these that is written, or else of the first that is inherited.
    pub fn place_of_any(&self, options: &[Opt]) -> Place {
        let given = options.iter().filter_map(|&option| self.get(option));
        let placed = given.filter(|setting| setting.place.span.is_some());
        placed
            .min_by_key(|setting| setting.is_inherited())
            .map(|setting| setting.place.clone())
            .into()
    }

    /// Points an obstacle that has no place yet at the option that is to blame.
    pub fn blame(&self, obstacle: impl Into<Obstacle>) -> Obstacle {
        let obstacle = obstacle.into();
        let place = self.place_of_any(&obstacle.reason.culprits());
        obstacle.at(place)
    }

    /// A note that something about `option` is not modelled.
    pub fn not_modelled(&self, option: Opt, message: impl Into<String>) -> Finding {
        Code::NotModelled.note(message).at(self.place(option))
    }
}
