//! Tells which launcher a line calls, and on which release.

use rankplan_launchers::plain::Call;
use rankplan_launchers::{Launched, Nodes, flux, hydra, intel, open_mpi, pals, slurm};
use rankplan_model::release::{Launcher, Library, Mpi};
use rankplan_shell::{Invocation, Text, base_name};

use super::input::Kind;
use super::pass::Pass;
use crate::wrappers::RankVariables;

const OTHER_LAUNCHERS: [&str; 10] = [
    "jsrun",
    "lrun",
    "aprun",
    "ibrun",
    "torchrun",
    "horovodrun",
    "deepspeed",
    "prun",
    "salloc",
    "sbatch",
];

const ONLY_NAME_PROGRAMS: [&str; 9] =
    ["which", "whereis", "type", "ls", "ldd", "grep", "pgrep", "pkill", "killall"];

#[derive(Clone, Copy)]
pub enum Model {
    /// The launcher that belongs to this MPI.
    Of(Mpi),
    Srun,
    Flux,
}

/// A launcher, or a command whose name is not known and that may be one.
pub fn is_of_interest(words: &[Text]) -> bool {
    let name = base_name(&words[0].text);
    let is_flux = name == "flux"
        && words.get(1).is_some_and(|verb| ["run", "submit"].contains(&verb.text.as_str()));
    let only_asks = words.len() == 2
        && ["--version", "-V", "-version", "--help", "-h"].contains(&words[1].text.as_str());
    // As in `perf stat mpirun -np 4 app`.
    let wraps_launcher = !ONLY_NAME_PROGRAMS.contains(&name)
        && words[1..].iter().rev().skip(1).any(|word| starts_ranks(&word.text));
    (is_launcher(name) || is_flux) && !only_asks
        || wraps_launcher
        || words[0].unknown.is_some() && name.contains(['$', '`'])
}

pub fn is_launcher(path: &str) -> bool {
    starts_ranks(path) || OTHER_LAUNCHERS.contains(&base_name(path))
}

/// srun or an mpirun, and no file such as `mpirun.log`.
pub fn starts_ranks(path: &str) -> bool {
    let name = base_name(path);
    name == "srun" || is_mpirun(name) && !name.ends_with(".log") && !name.ends_with(".out")
}

fn is_mpirun(name: &str) -> bool {
    ["mpirun", "mpiexec", "orterun", "prterun"]
        .contains(&name.split(['.', '-']).next().unwrap_or(name))
}

impl Pass<'_> {
    /// Nothing for a launcher that has no model.
    pub(super) fn model(&self, invocation: &Invocation) -> Option<Model> {
        match base_name(&invocation.words[0].text) {
            "srun" => Some(Model::Srun),
            "flux" => Some(Model::Flux),
            name if is_mpirun(name) => Some(Model::Of(self.mpi_of(invocation))),
            _ => None,
        }
    }

    /// The MPI that the user names; else the one that the script loads, the site has or PATH has,
    /// as long as the line does not plainly belong to another.
    pub(super) fn mpi_of(&self, invocation: &Invocation) -> Mpi {
        let planner = self.reviewer.planner;
        let evident = match self.reviewer.options.launch.launcher {
            _ if matches!(self.input.kind, Kind::Rankfile { .. }) => Some(Library::OpenMpi),
            Some(Launcher::Pals) => Some(Library::Cray),
            Some(Launcher::Intel) => Some(Library::Intel),
            _ => evident_library(invocation),
        };
        // PALS starts programs of any MPICH.
        let stated =
            self.releases.mpi.filter(|mpi| mpi.is_open_mpi() || evident != Some(Library::Cray));
        let agrees = |mpi: &Mpi| {
            evident.is_none_or(|library| {
                library == mpi.library || library == Library::Mpich && !mpi.is_open_mpi()
            })
        };
        let loaded = || {
            invocation
                .state
                .modules
                .iter()
                .rev()
                .filter_map(|module| of_module(module))
                .find(agrees)
        };
        let of_site = || planner.site.as_ref()?.mpi.filter(agrees);
        let known = stated
            .or_else(loaded)
            .or_else(of_site)
            .or_else(|| planner.mpi_on_path().filter(agrees));
        known.unwrap_or(Mpi::newest(evident.unwrap_or(Library::OpenMpi)))
    }

    pub(super) fn call(&self, model: Model, call: &Call, nodes: &Nodes) -> Launched {
        match model {
            // Only a bare command line is known to run outside any job.
            Model::Srun
                if self.batch.is_none()
                    && (self.input.name.is_some() || !nodes.granted.is_empty()) =>
            {
                slurm::srun_in_unseen_job(call, &nodes.granted, &self.cluster)
            }
            Model::Srun => slurm::srun(call, self.batch.as_ref(), &self.cluster),
            Model::Flux => flux::launch(call, nodes),
            Model::Of(mpi) => match mpi.library {
                Library::OpenMpi => open_mpi::launch(call, nodes, mpi),
                Library::Mpich => hydra::launch(call, nodes, mpi),
                Library::Intel => intel::launch(call, nodes, mpi),
                Library::Cray => pals::launch(call, nodes),
            },
        }
    }

    pub(super) fn release_of(&self, model: Model) -> String {
        match model {
            Model::Srun => format!("Slurm {}", self.releases.slurm),
            Model::Flux => "Flux".to_owned(),
            Model::Of(Mpi { library: Library::Cray, .. }) => "PALS".to_owned(),
            Model::Of(mpi) => mpi.title(),
        }
    }
}

impl Model {
    pub fn launcher(self) -> Launcher {
        match self {
            Self::Srun => Launcher::Srun,
            Self::Flux => Launcher::Flux,
            Self::Of(Mpi { library: Library::Cray, .. }) => Launcher::Pals,
            Self::Of(_) => Launcher::Mpirun,
        }
    }

    pub fn rank_variables(self) -> &'static [RankVariables] {
        match self {
            Self::Srun => &[["SLURM_PROCID", "SLURM_LOCALID"]],
            Self::Flux => &[["FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"]],
            Self::Of(mpi) => match mpi.library {
                Library::OpenMpi => &[["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"]],
                Library::Mpich | Library::Intel => &[["PMI_RANK", "MPI_LOCALRANKID"]],
                Library::Cray => {
                    &[["PALS_RANKID", "PALS_LOCAL_RANKID"], ["PMI_RANK", "PMI_LOCAL_RANK"]]
                }
            },
        }
    }
}

/// The library that the launcher's name or options give away.
fn evident_library(Invocation { words, state, .. }: &Invocation) -> Option<Library> {
    let name = base_name(&words[0].text);
    // The launcher's options end at the first word that is no option and follows none.
    let pairs = words.windows(2).skip(1);
    let count =
        1 + pairs.take_while(|pair| pair.iter().any(|word| word.text.starts_with('-'))).count();
    let options = words
        .iter()
        .skip(1)
        .take(count)
        .map(|word| word.text.split('=').next().unwrap_or_default());
    let has = |marks: &[&str]| options.clone().any(|option| marks.contains(&option));
    let has_user_list = words.iter().skip(1).take(count).any(|word| word.text.starts_with("user:"));
    match name {
        _ if name.contains("openmpi") || ["orterun", "prterun"].contains(&name) => {
            Some(Library::OpenMpi)
        }
        _ if name.contains("mpich") => Some(Library::Mpich),
        _ if has(&["--cpu-bind", "--depth"]) => Some(Library::Cray),
        _ if state.exported().any(|(name, _)| name.starts_with("I_MPI_PIN")) => {
            Some(Library::Intel)
        }
        _ if name.contains("hydra")
            || has_user_list
            || has(&["-ppn", "-genv", "-genvall", "-hosts", "-f"]) =>
        {
            Some(Library::Mpich)
        }
        _ => None,
    }
}

/// The MPI of a module such as `OpenMPI/4.1.4-GCC-12.2.0`, `mpi/openmpi/5.0` or `cray-mpich`.
fn of_module(module: &str) -> Option<Mpi> {
    let parts: Vec<&str> = module.split('/').collect();
    parts.iter().enumerate().find_map(|(position, name)| {
        // A module named `intel` is the compiler.
        let name = if name.contains("oneapi-mpi") || *name == "intel-mpi" {
            "impi"
        } else {
            Some(*name).filter(|&name| name != "intel")?
        };
        let with_version =
            parts.get(position + 1).and_then(|version| format!("{name}@{version}").parse().ok());
        with_version.or_else(|| name.parse().ok())
    })
}
