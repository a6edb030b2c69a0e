//! The function that a script starts in every rank, and the variables that it needs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::write::{LaunchLine, LineError, MAX_WORD, Properties};
use rankplan_model::job::MemoryPolicy;
use rankplan_model::plan::COPY_VARIABLE;
use rankplan_model::quoting::quote;
use rankplan_model::threads::OPEN_MP_COUNT;
use rankplan_settings::PreloadSettings;

use super::array::{array, text_of};
use super::cpus;
use super::gpus::Gpus;
use super::places::{PLACES_OF_COPY, Places};
use super::rendezvous::{self, Master};
use super::{preload, program};
use crate::environment::{
    OWN_NICS, RankSetup, WORLD_SIZE, is_overridable, needs_rendezvous, rank_setups,
};
use crate::gpus::Hierarchy;
use crate::preload::PreloadLibrary;
use crate::scaling::Total;
use crate::start::Start;

/// Linux gives a program about 2 MiB for its arguments and variables together.
const MAX_PLACES_TEXT: usize = 3 << 19;

/// The launch line's words for the function begin with the first, and end with the second if the
/// program follows them. Passing it as text needs no file that all nodes can read.
pub const CALL: [&str; 2] =
    [r#"bash -c "$(declare -f "#, r#"start_rank); start_rank \"\$@\"" bash"#];

pub struct Wrapper<'a> {
    pub(crate) programs: &'a [Vec<String>],
    /// No program may have `OMP_NUM_THREADS`, which PBS and many logins set.
    pub clears_thread_count: bool,
    launcher: &'static Properties,
    rank_variable: &'static str,
    /// The ranks of each copy, if the job has `--copies`.
    ranks_per_copy: Option<u32>,
    binds: bool,
    library: Option<&'a PreloadLibrary>,
    /// The variables that have one value in every rank, with the shell's word for it.
    common: Vec<(String, String)>,
    /// The other variables.
    varying: Vec<String>,
    /// By place.
    ranks: Vec<RankSetup>,
    places: Places,
    /// The CPUs of each place's node, where the numbers of the plan's CPUs are guessed.
    node_sizes: Option<Vec<usize>>,
    gpus: Option<Gpus>,
    master: Option<Master>,
    memory_policy: Option<MemoryPolicy>,
}

impl<'a> Wrapper<'a> {
    /// `scales` says that the script follows its job's number of nodes.
    pub(crate) fn new(
        start: &Start<'a>,
        line: &LaunchLine,
        scales: bool,
        programs: &'a [Vec<String>],
    ) -> Self {
        let Start { launcher, ref target, header, job, library, .. } = *start;
        let (plan, options) = (target.plan, &job.options.launch);
        let [planned, flat, composite] = [None, Some(Hierarchy::Flat), Some(Hierarchy::Composite)]
            .map(|hierarchy| rank_setups(launcher, target, job, hierarchy));
        let other = if planned == flat { composite } else { flat };
        let sizes = plan.layouts.iter().flat_map(|layout| {
            let topology = plan.topology_of(layout);
            let size = topology.guesses_numbers().then(|| topology.all_cpus().len());
            std::iter::repeat_n(size.unwrap_or(0), layout.ranks.len())
        });
        let all = itertools::izip!(planned, other, sizes).collect_vec();
        let (places, kept) = Places::new(plan, &all);
        let (ranks, other, sizes): (Vec<_>, Vec<_>, Vec<_>) =
            kept.into_iter().map(|index| all[index].clone()).multiunzip();

        let is_common = |variable: &&(String, String)| {
            ranks.iter().all(|rank| rank.variables.contains(variable))
        };
        let variables = ranks.iter().flat_map(|rank| &rank.variables);
        let (common, varying): (Vec<_>, Vec<_>) =
            variables.unique_by(|(name, _)| name).partition(is_common);
        let spelt = |(name, value): &(String, String)| match name.as_str() {
            WORLD_SIZE if scales => (name.clone(), Total { each: target.fullest() }.spelt()),
            PreloadSettings::TRAFFIC if !value.starts_with('/') => {
                (name.clone(), format!("\"$PWD\"/{}", quote(value)))
            }
            _ => (name.clone(), quote(value).into_owned()),
        };
        let picks_gpus = !line.binds_gpus && ranks.iter().any(|rank| rank.gpus.is_some());
        let gpus = picks_gpus.then(|| {
            let setups = ranks.iter().zip(other).map(|(rank, it)| [rank.gpus.clone(), it.gpus]);
            Gpus::new(setups.collect(), start)
        });
        let binds = line.ranks_bind_themselves;
        let mut wrapper = Self {
            programs,
            clears_thread_count: job.own_thread_counts.len() == plan.program_count(),
            launcher: line.launcher,
            rank_variable: line.rank_variable,
            ranks_per_copy: job.options.copies.map(|_| plan.ranks_per_copy()),
            binds,
            library,
            common: common.into_iter().map(spelt).collect(),
            varying: varying.into_iter().map(|(name, _)| name.clone()).collect(),
            places,
            node_sizes: (binds && target.guesses_numbers()).then_some(sizes),
            gpus,
            master: needs_rendezvous(job)
                .then(|| Master::of(launcher, target, header.scheduler, scales)),
            memory_policy: options.mem_bind,
            ranks,
        };
        // Few programs read it, so unasked it is not worth a function of its own.
        let varying = wrapper.varying.clone();
        wrapper.varying.retain(|name| name != OWN_NICS);
        if wrapper.depends_on_rank() || options.bind_nics {
            wrapper.varying = varying;
        }
        wrapper
    }

    /// What comes between the launcher's options and the program.
    pub fn call(&self) -> String {
        let lookup = self.node_sizes.as_ref().map(|_| cpus::FUNCTION_NAME);
        let helpers = self.gpus.iter().flat_map(Gpus::functions).chain(lookup);
        let [start, end] = CALL;
        let end = if self.names_programs() { r#"start_rank); start_rank""# } else { end };
        format!("{start}{}", helpers.chain([end]).format(" "))
    }

    pub(crate) fn check_length(&self) -> Result<(), LineError> {
        let mut function = Vec::new();
        self.write_function(&mut function).or(Err(LineError::TooLong))?;
        let listed: usize = self.places.variables().map(|(_, places)| places.len()).sum();
        let fits = function.len() < MAX_WORD && listed <= MAX_PLACES_TEXT;
        (fits || !self.is_needed()).then_some(()).ok_or(LineError::TooLong)
    }

    pub fn is_needed(&self) -> bool {
        self.depends_on_rank()
            || self.library.is_some()
            || self.names_programs()
            || self.numbers_arguments()
    }

    /// Whether the script's own arguments may have a placeholder for the copy.
    fn numbers_arguments(&self) -> bool {
        self.ranks_per_copy.is_some() && self.programs.is_empty()
    }

    pub(crate) fn spelt(&self, words: &[String]) -> String {
        program::spelt(words, self.ranks_per_copy.is_some())
    }

    /// Whether a script that gives its ranks the plan's CPUs, GPUs and threads in its own way can do
    /// without it.
    pub fn is_optional(&self) -> bool {
        let is_asked_for = |name: &String| is_overridable(name) && name != OPEN_MP_COUNT;
        self.library.is_none()
            && self.memory_policy.is_none()
            && !self.varying.iter().any(is_asked_for)
    }

    /// Launchers read `:` as the start of another program, and some look for their own options
    /// among the program's. Inside the function, the arguments are safe from both.
    pub(crate) fn names_programs(&self) -> bool {
        let is_at_risk = |word: &String| {
            let is_misread = |part: &&str| word.starts_with('-') && word.contains(part);
            word == ":" || word.is_empty() || self.launcher.misread_options.iter().any(is_misread)
        };
        match self.programs {
            [] => false,
            [program] => program[0].starts_with('-') || program.iter().any(is_at_risk),
            _ => true,
        }
    }

    /// Whether it has an entry for each of the plan's ranks, and so serves no more.
    pub(crate) fn lists_ranks(&self) -> bool {
        self.depends_on_rank() && self.places.variables().next().is_some()
    }

    /// Whether the loop over the copies must tell each the places of its ranks.
    pub(crate) fn takes_places(&self) -> bool {
        self.depends_on_rank() && matches!(self.places, Places::OfEachCopy(_))
    }

    fn depends_on_rank(&self) -> bool {
        self.binds
            || !self.varying.is_empty()
            || self.programs.len() > 1
            || self.memory_policy.is_some()
            || self.gpus.is_some()
            || self.master.is_some()
    }

    /// Those that have one value in all ranks, each with the shell's word for it.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.common.clone()
    }

    /// The script's variables that the function reads.
    pub fn inputs(&self) -> Vec<String> {
        let of_gpus = self.gpus.iter().flat_map(Gpus::forwarded);
        let meeting = self.master.iter().flat_map(|_| rendezvous::VARIABLES);
        let places = self.places.variables().filter(|_| self.depends_on_rank());
        of_gpus.chain(meeting).map(str::to_owned).chain(places.map(|(name, _)| name)).collect()
    }

    /// The variables that must reach the ranks.
    pub(crate) fn forwarded(&self) -> Vec<String> {
        let copy = self.ranks_per_copy.map(|_| COPY_VARIABLE.to_owned());
        let common = self.common.iter().map(|(name, _)| name.clone());
        let places = self.takes_places().then(|| PLACES_OF_COPY.to_owned());
        common.chain(copy).chain(places).chain(self.inputs()).unique().collect()
    }

    /// The function, after all that it needs.
    pub fn text(&self) -> String {
        text_of(|out| self.write(out))
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.master.iter().try_for_each(|master| master.write_variables(out))?;
        let forwards = self.launcher.export_option.is_some();
        self.gpus.iter().try_for_each(|gpus| gpus.write_preparation(forwards, out))?;
        if self.depends_on_rank() {
            self.places.write_variables(out)?;
        }
        self.write_function(out)
    }

    fn write_function(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.node_sizes.is_some() {
            writeln!(out, "{}", cpus::FUNCTION)?;
        }
        writeln!(out, "# Runs in every rank.\nstart_rank() {{")?;
        if self.depends_on_rank() {
            let own = format!("${{{}:?}}", self.rank_variable);
            let in_all =
                self.ranks_per_copy.map(|each| format!("$(({COPY_VARIABLE} * {each} + {own}))"));
            writeln!(out, "    local rank={} place", in_all.unwrap_or(own))?;
            self.places.write_lookup(out)?;
        }
        self.master.iter().try_for_each(|master| master.write_in_rank(out))?;
        for name in &self.varying {
            let value = |rank: &RankSetup| rank.value_of(name).map(str::to_owned);
            let array = name.to_lowercase();
            self.write_array(&array, |rank| value(rank).unwrap_or_default(), out)?;
            let export = format!("export {name}=${{{array}[place]}}");
            match self.ranks.iter().all(|rank| value(rank).is_some()) {
                true => writeln!(out, "    {export}")?,
                false => writeln!(out, "    [[ -z ${{{array}[place]}} ]] || {export}")?,
            }
        }
        self.gpus.iter().try_for_each(|gpus| gpus.write_choice(out))?;
        self.library.iter().try_for_each(|library| preload::write(library, out))?;

        let exec = self.write_binders(out)?;
        let arguments = program::arguments(self.numbers_arguments());
        match self.programs {
            _ if !self.names_programs() => return writeln!(out, "    {exec} {arguments}\n}}"),
            [program] => return writeln!(out, "    {exec} {}\n}}", self.spelt(program)),
            _ => {}
        }
        self.write_array("programs", |rank| rank.program.to_string(), out)?;
        writeln!(out, "    case ${{programs[place]}} in")?;
        for (index, program) in self.programs.iter().enumerate() {
            writeln!(out, "        {index}) {exec} {} ;;", self.spelt(program))?;
        }
        writeln!(out, "    esac\n}}")
    }

    /// Writes the arrays of CPUs and memory. Returns the words that go before the program.
    fn write_binders(&self, out: &mut dyn Write) -> io::Result<String> {
        let mut exec = "exec --".to_owned();
        if self.binds {
            self.write_array("cpus", |rank| rank.cpus.to_string(), out)?;
            self.node_sizes.iter().try_for_each(|sizes| cpus::write_lookup(sizes, out))?;
            exec += " taskset -c \"${cpus[place]}\"";
        }
        if let Some(policy) = self.memory_policy {
            let nodes = |rank: &RankSetup| {
                Some(rank.memory_nodes.iter().join(",")).filter(|list| !list.is_empty())
            };
            self.write_array("memory", |rank| nodes(rank).unwrap_or("all".to_owned()), out)?;
            exec += match policy {
                MemoryPolicy::Local => " numactl --membind=\"${memory[place]}\" --",
                MemoryPolicy::Preferred => " numactl --preferred=\"${memory[place]}\" --",
                MemoryPolicy::Interleave => " numactl --interleave=\"${memory[place]}\" --",
            };
        }
        Ok(exec)
    }

    fn write_array(
        &self,
        name: &str,
        value: impl Fn(&RankSetup) -> String,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        writeln!(out, "    local {name}={}", array(self.ranks.iter().map(value), "        "))
    }
}
