//! Reads from a launch line what it starts, and where.

use itertools::Itertools;
use rankplan_launchers::{Call, Launched, Launcher, Surroundings, registry, slurm};
use rankplan_loader::MpiLauncher;
use rankplan_model::finding::Severity;
use rankplan_model::release::Library;
use rankplan_model::source::{Environment, Word};
use rankplan_shell::State;

use super::examiner::Examiner;
use super::fault::Fault;
use super::launch::{Launch, Protocol};
use super::names::named;
use super::operands::PYTHON_LAUNCHERS;
use super::programs::Lookup;
use super::sight::Sought;
use crate::containers;
use crate::input::Reader;
use crate::own_run::is_own_run;

const FOLDER_OPTIONS: [&str; 6] = ["wdir", "wd", "gwdir", "cwd", "chdir", "workdir"];
const HOST_OPTIONS: [&str; 2] = ["hostfile", "machinefile"];
/// With one of these, the launcher finds or brings the program in another way.
const OTHER_WAYS: [&str; 8] = [
    "app",
    "configfile",
    "path",
    "preload-binary",
    "preload-files",
    "prefix",
    "set-cwd-to-session-dir",
    "s",
];
/// Options of every mpirun that take one value.
const VALUED: &str = "H N bind-to c cpu-bind d depth f host hostfile hosts machinefile map-by n np \
    npernode ppn rank-by x";

/// The launch line in a command, which may stand after a profiler's words.
pub fn line_in(words: &[Word]) -> Option<&[Word]> {
    let is_line = |words: &[Word]| registry::recognise_words(words).is_some() || is_own_run(words);
    let only_asks = !crate::commands::is_of_interest(words);
    let start = if is_line(words) { 0 } else { crate::commands::observed_launcher(words)? };
    (!only_asks).then(|| &words[start..])
}

fn option_name(word: &Word) -> Option<&str> {
    word.known_start().strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

fn values_of(options: &[&str], words: &[Word]) -> Vec<Word> {
    let values = words.iter().enumerate().filter_map(|(at, word)| {
        option_name(word).filter(|name| options.contains(name))?;
        word.split_once('=').map(|(_, value)| value.into()).or(words.get(at + 1).cloned())
    });
    values.collect()
}

impl Examiner<'_> {
    /// With the faults of the launcher's own options.
    pub fn launch(&self, state: &State, words: &[Word]) -> (Launch, Vec<Fault>) {
        let disk = |path: &str| self.pass.input.read_beside(self.system, path, Reader::Launcher);
        let read_file = &|path: &str| state.read_file(path, &disk);
        let call = Call { words, environment: &state.environment(), read_file };
        if PYTHON_LAUNCHERS.contains(&call.name()) || call.name().starts_with("python") {
            return Default::default();
        }
        let (launcher, launched) = self.simulate(&call, state).unzip();
        let launched = launched.unwrap_or_default();
        let mut launch = Launch {
            ranks: launched.plan.as_ref().map(|plan| plan.rank_count()),
            searches_folder: true,
            ..Launch::default()
        };
        let (mut rank, mut faults) = (state.for_child(), Vec::new());
        for name in launcher.iter().flat_map(|it| it.rank_variables()).flatten() {
            rank.export(name, "0".into());
        }
        let programs = if call.name() == "srun" {
            self.of_srun(&call, &mut launch, &mut rank, &mut faults)
        } else {
            let programs = match words.iter().position(|word| *word == "--") {
                Some(dashes) if is_own_run(words) => parts(&words[dashes + 1..]),
                _ if launched.programs.is_empty() => likely_program(words),
                _ => launched.programs,
            };
            let own = words.iter().filter(|word| {
                !programs.iter().flatten().any(|it| it.written == word.written && it == *word)
            });
            let own = own.cloned().collect_vec();
            let is_followed = self.of_mpirun(&own, launcher, &mut launch, &mut rank, &mut faults);
            if is_followed { programs } else { Vec::new() }
        };
        let passed = launched.variables.into_iter().chain(std::iter::repeat(Environment::new()));
        let each = programs.into_iter().zip(passed).filter(|(words, _)| !words.is_empty());
        launch.programs =
            each.map(|(words, passed)| (words, rank.clone().with_environment(&passed))).collect();
        (launch, faults)
    }

    fn simulate(&self, call: &Call, state: &State) -> Option<(&'static dyn Launcher, Launched)> {
        let (pass, line) = (self.pass, registry::recognise(call)?);
        let line = pass.mpi_of(line, state);
        let surroundings = Surroundings {
            cluster: pass.cluster,
            nodes: pass.nodes.as_ref()?,
            grant: pass.grant.as_ref(),
            is_command_line: pass.input.name().is_none(),
            mpi: line.mpi,
        };
        Some((line.launcher, line.launcher.simulate(call, &surroundings)))
    }

    fn of_srun(
        &self,
        call: &Call,
        launch: &mut Launch,
        rank: &mut State,
        faults: &mut Vec<Fault>,
    ) -> Vec<Vec<Word>> {
        let slurm::StepPaths { paths, mpi_plugin, program } =
            slurm::StepPaths::of(call, &self.pass.cluster);
        let options = &call.words[..call.words.len() - program.len()];
        let site = self.pass.checker.planner.site.as_ref();
        let given = mpi_plugin.or_else(|| self.system.variable("SLURM_MPI_TYPE").map(Into::into));
        faults.extend(given.clone().and_then(|plugin| self.unknown_plugin(&plugin.into())));
        let plugin = match &given {
            Some(plugin) => plugin.known().ok().map(str::to_owned),
            None => site.and_then(|site| site.mpi_default.clone()),
        };
        // A module may set the variable that stands for the option.
        let plugin = plugin.filter(|_| self.knows_setup(rank));
        launch.protocol =
            plugin.map(|plugin| Protocol::Srun { plugin, is_default: given.is_none() });
        launch.needs_first_line = true;

        let outputs = paths.output.iter().chain(&paths.error).filter(|_| paths.folder.is_none());
        faults
            .extend(outputs.filter_map(|path| self.slurms_output(rank, path, paths.makes_folders)));
        faults.extend(
            paths
                .input
                .iter()
                .filter(|_| paths.folder.is_none())
                .filter_map(|path| self.slurms_input(rank, path)),
        );
        if let Some(container) = containers::of_plugin(options) {
            faults.extend(self.image(rank, &container));
            rank.container = Some(container);
        }
        if let Some(folder) = paths.folder.map(Word::from) {
            let missing =
                rank.container.is_none().then(|| self.slurms_folder(rank, &folder)).flatten();
            // srun looks for the program before it goes there.
            if missing.is_some()
                || program.first().is_some_and(|it| !it.shown().starts_with(['/', '.']))
            {
                faults.extend(missing);
                return Vec::new();
            }
            rank.folders.change("cd", &[folder.value]);
        }
        if !paths.exports_all
            || options.iter().any(|it| {
                option_name(it).is_some_and(|it| it.contains("prolog") || it.starts_with("bcast"))
            })
        {
            rank.add_unknown_setup(None);
        }
        parts(&program).into_iter().take(1).collect()
    }

    /// `own` has the launcher's name and options. Says whether its programs can be followed.
    fn of_mpirun(
        &self,
        own: &[Word],
        launcher: Option<&dyn Launcher>,
        launch: &mut Launch,
        rank: &mut State,
        faults: &mut Vec<Fault>,
    ) -> bool {
        let Some(name) = own.first() else { return false };
        if launcher.is_some_and(|it| it.library().is_some())
            && let Lookup::Found(found) = self.look_up(rank, name, false)
        {
            let owner = self.owner_of(&found);
            launch.needs_first_line = owner.is_some_and(|it| it != MpiLauncher::Hydra);
            launch.protocol = owner.map(Protocol::Mpirun);
            let file = self.system.absolute(&found.path);
            let prefix = file.ancestors().nth(2).unwrap_or(&file);
            launch.library_folders =
                ["lib", "lib64", "lib/release"].map(|it| prefix.join(it)).into();
        }
        // Open MPI 5 takes a list of them.
        for path in values_of(&HOST_OPTIONS, own).iter().filter(|it| !it.shown().contains(',')) {
            faults.extend(self.input(rank, path, &named("hostfile", path), Sought::Data));
        }
        if own.iter().filter_map(option_name).any(|name| OTHER_WAYS.contains(&name)) {
            return false;
        }
        let (folders, before) = (values_of(&FOLDER_OPTIONS, own), faults.len());
        let has_one_program = !own.iter().any(|word| *word == ":");
        for mut fault in folders.iter().filter_map(|folder| self.folder(rank, folder)) {
            // Intel MPI goes on where it is.
            if launcher.and_then(|it| it.library()) == Some(Library::Intel) {
                fault.finding.severity = Severity::Warning;
            }
            faults.push(fault);
        }
        match &folders[..] {
            [] => true,
            [folder] if has_one_program && faults.len() == before => {
                rank.folders.change("cd", std::slice::from_ref(&folder.value));
                true
            }
            _ => false,
        }
    }
}

fn parts(words: &[Word]) -> Vec<Vec<Word>> {
    words.split(|word| *word == ":").map(<[Word]>::to_vec).collect()
}

/// For a line that its model refuses or cannot follow: what comes after options that are all well known.
fn likely_program(words: &[Word]) -> Vec<Vec<Word>> {
    let mut rest = words.get(1..).unwrap_or_default();
    let is_mpirun = ["mpirun", "mpiexec"].iter().any(|name| words[0].base_name().starts_with(name));
    while let Some(name) = rest.first().and_then(option_name) {
        let skipped = match name {
            "oversubscribe" | "allow-run-as-root" | "report-bindings" => 1,
            _ if !VALUED.split(' ').any(|own| own == name) => return Vec::new(),
            _ => 2 - usize::from(rest[0].known_start().contains('=')),
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
    let is_path = rest.first().is_some_and(|name| name.shown().contains('/'));
    parts(rest).into_iter().take(usize::from(is_mpirun && is_path)).collect()
}
