//! The function that a script starts in every rank, and the variables that it needs.

use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::write::{LaunchLine, LineError, MAX_WORD, Target};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::job::{Job, MemoryPolicy};
use rankplan_model::quoting::{self, quote};

use super::array::array;
use super::cpus;
use super::gpus::{self, Gpus};
use super::places::Places;
use super::rendezvous::{self, Master};
use crate::environment::{RankSetup, is_overridable, needs_rendezvous, rank_setups};
use crate::gpus::Hierarchy;
use crate::preload::PreloadLibrary;

/// Linux gives a program about 2 MiB for its arguments and variables together.
const MAX_PLACES_TEXT: usize = 3 << 19;

const PLAN_FUNCTION: &str = r#"
# A value that is set already wins over the plan's.
plan() {
    if [[ -z ${!1:-} ]]; then
        export "$1=$2"
    elif [[ ${!1} != "$2" ]]; then
        echo "warning: $1 is set to ${!1}, but the plan has $2" >&2
    fi
}"#;

pub struct Wrapper<'a> {
    pub programs: &'a [Vec<String>],
    pub library: Option<PreloadLibrary>,
    /// The variables that have one value in every rank.
    common: Vec<(String, String)>,
    /// The other variables.
    varying: Vec<String>,
    /// No program may have `OMP_NUM_THREADS`, which PBS and many logins set.
    clears_thread_count: bool,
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
    pub fn new(
        launcher: NamedLauncher,
        target: &Target,
        job: &Job,
        header: NamedHeader,
        programs: &'a [Vec<String>],
    ) -> Self {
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
        let gpus = ranks.iter().any(|rank| rank.gpus.is_some()).then(|| Gpus {
            setups: ranks
                .iter()
                .zip(other)
                .map(|(rank, other)| [rank.gpus.clone(), other.gpus])
                .collect(),
            visibility: job.visible_gpus(),
            is_one_node: plan.node_count() == 1,
        });
        Self {
            programs,
            library: options.preloads().then(PreloadLibrary::placeholder),
            common: common.into_iter().cloned().collect(),
            varying: varying.into_iter().map(|(name, _)| name.clone()).collect(),
            clears_thread_count: job.own_thread_counts.len() == programs.len(),
            places,
            node_sizes: target.guesses_numbers().then_some(sizes),
            gpus,
            master: needs_rendezvous(job).then(|| Master::of(launcher, target, header)),
            memory_policy: options.mem_bind,
            ranks,
        }
    }

    /// Passing the functions as text needs no file that all nodes can read.
    pub fn call(&self, line: &LaunchLine) -> String {
        let lookup = self.looks_up_cpus(line).then_some(cpus::FUNCTION_NAME);
        let more = self.gpus.iter().flat_map(Gpus::functions).chain(lookup);
        let functions = ["plan"].into_iter().chain(more).join(" ");
        format!("bash -c \"$(declare -f {functions} start_rank); start_rank\"")
    }

    fn looks_up_cpus(&self, line: &LaunchLine) -> bool {
        line.ranks_bind_themselves && self.node_sizes.is_some()
    }

    pub fn check_length(&self, line: &LaunchLine) -> Result<(), LineError> {
        let mut function = Vec::new();
        self.write_function(line, &mut function).or(Err(LineError::TooLong))?;
        let listed: usize = self.places.variables().map(|(_, places)| places.len()).sum();
        let fits = function.len() < MAX_WORD && listed <= MAX_PLACES_TEXT;
        (fits || !self.is_needed(line)).then_some(()).ok_or(LineError::TooLong)
    }

    /// Launchers read `:` as the start of another program, and some look for their own options
    /// among the program's. Inside the function, the arguments are safe from both.
    pub fn is_needed(&self, line: &LaunchLine) -> bool {
        let is_at_risk = |word: &String| {
            word == ":"
                || quote(word) != **word
                || line.launcher.reads_program_options && word.starts_with('-')
        };
        self.depends_on_rank(line)
            || self.library.is_some()
            || self.programs[0][0].starts_with('-')
            || self.programs[0].iter().any(is_at_risk)
    }

    fn depends_on_rank(&self, line: &LaunchLine) -> bool {
        line.ranks_bind_themselves
            || !self.varying.is_empty()
            || self.programs.len() > 1
            || self.memory_policy.is_some()
            || self.gpus.is_some()
            || self.master.is_some()
    }

    /// The variables that every rank sets for itself, unless a value of the user's reaches it.
    fn overridable(&self) -> impl Iterator<Item = &str> {
        let is_in_all = |name: &&str| self.ranks.iter().all(|rank| rank.value_of(name).is_some());
        let varying = self.varying.iter().map(String::as_str);
        let of_gpus = self.gpus.iter().flat_map(Gpus::overridable);
        varying.filter(|name| is_overridable(name)).filter(is_in_all).chain(of_gpus)
    }

    /// The variables that must reach the ranks.
    pub fn forwarded(&self, line: &LaunchLine) -> Vec<String> {
        let common = self.common.iter().map(|(name, _)| name.as_str());
        let grant = self.gpus.iter().map(|_| gpus::GRANT);
        let meeting = self.master.iter().flat_map(|_| rendezvous::VARIABLES);
        let named = common.chain(self.overridable()).chain(grant).chain(meeting).map(str::to_owned);
        let places = self.places.variables().filter(|_| self.depends_on_rank(line));
        named.chain(places.map(|(name, _)| name)).collect()
    }

    pub fn write_variables(&self, line: &LaunchLine, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{PLAN_FUNCTION}")?;
        for (name, value) in &self.common {
            writeln!(out, "{}", assignment(name, &quote(value)))?;
        }
        if self.clears_thread_count {
            writeln!(out, "# The program's flags give its threads.\nunset OMP_NUM_THREADS")?;
        }
        self.master.iter().try_for_each(|master| master.write_variables(out))?;
        self.gpus.iter().try_for_each(|gpus| gpus.write_functions(out))?;
        // A launcher may complain when it is to forward a variable that does not exist.
        let mut forwarded = self.overridable().filter(|_| line.launcher.export_option.is_some());
        forwarded.try_for_each(|name| writeln!(out, "export {name}=${{{name}:-}}"))?;
        if self.hides_thread_count(line) {
            writeln!(out, "export given_threads=${{OMP_NUM_THREADS:-}} OMP_NUM_THREADS=1")?;
        }
        if self.depends_on_rank(line) {
            self.places.write_variables(out)?;
        }
        Ok(())
    }

    pub fn write_function(&self, line: &LaunchLine, out: &mut dyn Write) -> io::Result<()> {
        if self.looks_up_cpus(line) {
            writeln!(out, "{}", cpus::FUNCTION)?;
        }
        writeln!(out, "\n# Runs in every rank.\nstart_rank() {{")?;
        if self.depends_on_rank(line) {
            writeln!(out, "    local rank=${{{}:?}} place", line.rank_variable)?;
            self.places.write_lookup(out)?;
        }
        self.master.iter().try_for_each(|master| master.write_in_rank(out))?;
        if self.hides_thread_count(line) {
            writeln!(out, "    OMP_NUM_THREADS=$given_threads")?;
        }
        for name in &self.varying {
            let value = |rank: &RankSetup| rank.value_of(name).map(str::to_owned);
            let array = name.to_lowercase();
            self.write_array(&array, |rank| value(rank).unwrap_or_default(), out)?;
            let call = assignment(name, &format!("\"${{{array}[place]}}\""));
            match self.ranks.iter().all(|rank| value(rank).is_some()) {
                true => writeln!(out, "    {call}")?,
                false => writeln!(out, "    [[ -z ${{{array}[place]}} ]] || {call}")?,
            }
        }
        self.gpus.iter().try_for_each(|gpus| gpus.write_choice(out))?;
        self.library.iter().try_for_each(|library| write_preload(library, out))?;

        let mut exec = "exec --".to_owned();
        if line.ranks_bind_themselves {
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
        if let [program] = self.programs {
            return writeln!(out, "    {exec} {}\n}}", quoting::join(program));
        }
        self.write_array("programs", |rank| rank.program.to_string(), out)?;
        writeln!(out, "    case ${{programs[place]}} in")?;
        for (index, program) in self.programs.iter().enumerate() {
            writeln!(out, "        {index}) {exec} {} ;;", quoting::join(program))?;
        }
        writeln!(out, "    esac\n}}")
    }

    /// An agent sets a missing count to 1, which a rank would take for the user's. An empty one can
    /// crash the agent's own OpenMP library.
    fn hides_thread_count(&self, line: &LaunchLine) -> bool {
        line.launcher.is_agent && self.overridable().contains(&"OMP_NUM_THREADS")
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

fn assignment(name: &str, word: &str) -> String {
    if is_overridable(name) {
        format!("plan {name} {word}")
    } else {
        format!("export {name}={word}")
    }
}

/// Only the ranks load the library, and not the launcher.
fn write_preload(library: &PreloadLibrary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "    # The loader would go on without the library, and the other ranks would hang."
    )?;
    writeln!(out, "    local library={}", quote(&library.path()))?;
    writeln!(out, "    if [[ ! -r $library ]]; then")?;
    writeln!(
        out,
        "        echo \"error: $HOSTNAME cannot read $library\" >&2\n        exit 1\n    fi"
    )?;
    library.entries().into_iter().try_for_each(|(name, entry)| {
        writeln!(out, "    export {name}={}${{{name}:+:${name}}}", quote(&entry))
    })
}
