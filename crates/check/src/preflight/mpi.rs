//! Whether a program's MPI can learn its rank from the launcher.

use std::path::Path;
use std::time::Duration;

use rankplan_loader::{Family, Fit, Libraries, MpiLauncher, PMI_VARIABLES};
use rankplan_model::finding::{Code, Severity};
use rankplan_model::release::Mpi;
use rankplan_model::source::Word;
use rankplan_planner::SlurmAnswer;
use rankplan_shell::State;

use super::examiner::Examiner;
use super::fault::Fault;
use super::launch::{Launch, Protocol};
use super::names::named;
use super::programs::Found;

/// All that Slurm has had since 22.05. `openmpi` is another name for `none`.
const PLUGINS: [&str; 5] = ["cray_shasta", "none", "openmpi", "pmi2", "pmix"];
const PATIENCE: Duration = Duration::from_secs(5);

impl Examiner<'_> {
    pub fn other_mpi(
        &self,
        state: &State,
        libraries: &Libraries,
        what: &str,
        launch: &Launch,
    ) -> Option<Fault> {
        let mpi = self.loader.linked_mpi(libraries).filter(|mpi| mpi.is_started)?;
        let protocol = launch.protocol.as_ref().filter(|_| launch.ranks != Some(1))?;
        let names_pmi = PMI_VARIABLES.iter().any(|name| state.get(name).is_some());
        let (finding, is_certain) = match protocol {
            Protocol::Mpirun(launcher) => {
                let fit = mpi.under(*launcher, names_pmi);
                ((fit != Fit::Works).then(|| mpi.misfit(what, *launcher))?, fit == Fit::Apart)
            }
            Protocol::Srun { plugin, is_default } => {
                let own = if plugin == "openmpi" { "none" } else { plugin.split('_').next()? };
                (mpi.under_srun(own, names_pmi) != Fit::Works).then_some(())?;
                let source = if *is_default { "the site's default, " } else { "" };
                let message =
                    format!("{what} uses {}, which cannot use {source}--mpi={own}", mpi.title());
                // Somebody who asks for none may want jobs of one rank.
                let is_meant = own == "none" && !is_default && !mpi.aborts_without_pmi();
                let severity = if is_meant { Severity::Warning } else { Severity::Error };
                let finding = Code::WrongMpi.finding(severity, message).detail(Fit::APART);
                (finding.advice(format!("give srun --mpi={}", mpi.srun_plugin())), true)
            }
        };
        let doubt = (!is_certain).then(|| "these two builds agree on PMIx".to_owned());
        Some(Fault::from(finding).unless(doubt).of_search(true))
    }

    /// By its file. One that does not show it may have told rankplan its version
    /// already as the `mpirun` on rankplan's own PATH.
    pub fn owner_of(&self, launcher: &Found) -> Option<MpiLauncher> {
        let (checker, system) = (self.pass.checker, self.system);
        let is_usual = || {
            let usual = system.find_program(Path::new("mpirun"));
            usual.is_some_and(|usual| system.absolute(&usual) == system.absolute(&launcher.path))
        };
        let of_release = |mpi: Mpi| match Family::of(mpi) {
            Family::OpenMpi if mpi.version.0 < 5 => MpiLauncher::Orte,
            Family::OpenMpi => MpiLauncher::Prrte,
            Family::Mpich => MpiLauncher::Hydra,
        };
        let told = || is_usual().then(|| checker.planner.mpi_on_path())?.map(of_release);
        self.loader.mpi_launcher(&launcher.path).or_else(told)
    }

    /// For a value of srun's `--mpi` that this Slurm does not have.
    pub fn unknown_plugin(&self, plugin: &Word) -> Option<Fault> {
        let name =
            plugin.known().ok().filter(|name| !["none", "openmpi", "list"].contains(name))?;
        let is_there = match self.installed_plugins() {
            Some(list) => list.split([' ', ',', '\t', '\n']).any(|own| own == name),
            None => PLUGINS.contains(&name) || name.starts_with("pmix_v"),
        };
        (!is_there).then(|| {
            let message = format!("srun does not have {}", named("MPI plugin", plugin));
            Code::WrongMpi
                .error(message)
                .advice("`srun --mpi=list` shows those that it has")
                .at(plugin)
                .into()
        })
    }

    fn installed_plugins(&self) -> Option<&String> {
        let ask = || {
            matches!(self.pass.checker.planner.slurm_answer, SlurmAnswer::Heard { .. })
                .then_some(())?;
            let output =
                self.system.run_within(Path::new("srun"), &["--mpi=list"], PATIENCE).ok()?;
            Some(output.stdout + &output.stderr).filter(|list| list.contains("pmi2"))
        };
        self.pass.checker.preflight.plugins.get_or_init(ask).as_ref()
    }
}
