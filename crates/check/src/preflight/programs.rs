//! Whether a program is there, and whether the kernel and the loader would start it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_loader::{Elf, Executable, Shebang};
use rankplan_model::finding::Code;
use rankplan_model::source::{Text, Word};
use rankplan_model::system::Access;
use rankplan_model::topology::excerpt;
use rankplan_shell::{Change, State, is_small_tool};

use super::examiner::{AFTER_UNKNOWN_SETUP, Examiner, ON_THE_NODES};
use super::fault::{Doubt, Fault};
use super::launch::Launch;
use super::names::{is_spelt, named};
use super::search_path;
use super::sight::{Sight, Sought};

/// bash's and zsh's own, which the interpreter passes over.
const BUILTINS: &str = "autoload bind caller compgen compopt dirs emulate enable fc help history \
    logout print rehash setopt suspend unsetopt whence";
/// A scheduler or a driver brings these to the nodes.
const OF_THE_NODES: &str =
    "amd-smi aprun dcgmi flux ibrun jsrun lrun nvidia-cuda-mps-server sbcast srun";

/// A program that is there.
pub struct Found {
    pub path: PathBuf,
    /// As the script's changes know it.
    pub resolved: String,
    pub is_from_path: bool,
}

pub enum Lookup {
    Found(Found),
    Absent(Doubt),
    Unknown,
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

impl Examiner<'_> {
    /// `launch` is the one whose rank starts it.
    pub fn program(&self, state: &State, name: &Word, launch: Option<&Launch>) -> Vec<Fault> {
        let is_bare = !name.shown().contains('/');
        if is_bare && (is_small_tool(name) || is_among(name.shown(), BUILTINS)) {
            return Vec::new();
        }
        let what = named("program", name);
        let here = launch.is_some_and(|it| it.searches_folder && it.starts(name));
        let faults = match self.look_up(state, name, here) {
            Lookup::Found(found) => self.start(state, &found, &what, launch, name),
            Lookup::Absent(doubt) => {
                Vec::from_iter(self.absence(state, name, &what).map(|it| it.unless(doubt)))
            }
            Lookup::Unknown => Vec::from_iter(self.written_without_mode(state, name, &what)),
        };
        faults.into_iter().map(|fault| Fault { finding: fault.finding.at(name), ..fault }).collect()
    }

    fn absence(&self, state: &State, name: &Word, what: &str) -> Option<Fault> {
        let error = |how| Code::MissingProgram.error(format!("{what} {how}"));
        if name.is_known() && name.shown().contains('/') || name.shown().starts_with("$PWD") {
            return Some(error("is not there").into());
        }
        let site = self.pass.checker.planner.site.as_ref();
        // PALS's mpiexec is only on the nodes.
        let has_pals = site.is_some_and(|site| site.launcher.as_deref() == Some("pals"));
        let is_of_nodes =
            is_among(name.shown(), OF_THE_NODES) || has_pals && name.shown().starts_with("mpi");
        if is_of_nodes && self.runs_on_other_hosts() {
            self.leave_out(ON_THE_NODES);
            return None;
        }
        let is_here = matches!(self.look(state, name, Sought::Program), Sight::At(it) if self.is_executable(&it));
        let finding = match (name.shown().contains('/'), is_here && is_spelt(name)) {
            (true, _) => error("is not there"),
            (_, true) => {
                error("is not on PATH").advice(format!("write ./{name} for the one in this folder"))
            }
            _ => error("is not on PATH").advice("load its module, or give its path"),
        };
        Some(Fault::from(finding).of_search(true))
    }

    /// A file that `>` creates is not executable.
    fn written_without_mode(&self, state: &State, name: &Word, what: &str) -> Option<Fault> {
        let resolved = state.folders.locate(name).filter(|_| name.shown().contains('/'))?;
        let changes = state.changes.to(&resolved).map(|(change, _)| change).unique().collect_vec();
        (changes == [Change::Written] && !self.is_nodes_own(&resolved)).then(|| {
            let message = format!("{what} is written by the script, and never made executable");
            Code::MissingProgram.error(message).advice("add a chmod +x after writing it").into()
        })
    }

    /// `here` says that the working directory is searched after PATH.
    pub fn look_up(&self, state: &State, name: &Text, here: bool) -> Lookup {
        let name =
            &name.shown().strip_prefix("$PATH/").map_or(name.clone(), |rest| name.piece(rest));
        if name.shown().contains('/') {
            return match (self.look(state, name, Sought::Program), state.folders.locate(name)) {
                (Sight::At(path), Some(resolved)) => {
                    Lookup::Found(Found { path, resolved, is_from_path: false })
                }
                (Sight::Absent(doubt), _) => Lookup::Absent(doubt),
                _ => Lookup::Unknown,
            };
        }
        let Some(list) = state.get("PATH").filter(|_| self.knows_setup(state)) else {
            self.leave_out(AFTER_UNKNOWN_SETUP);
            return Lookup::Unknown;
        };
        let is_function = |name: &str| {
            let modules = self.pass.checker.preflight.modules.as_ref();
            self.system.variable(&format!("BASH_FUNC_{name}%%")).is_some()
                || modules.is_some_and(|modules| modules.defines_function(name, state))
        };
        let is_known = self.locate(&State::default(), name).is_some();
        if !is_known || is_function(name.shown()) {
            return Lookup::Unknown;
        }
        let (mut doubt, mut not_executable) = (None, None);
        for folder in search_path::entries(list).into_iter().chain(here.then(Text::default)) {
            let Some(folder) = self.search_folder(state, &folder) else { return Lookup::Unknown };
            let resolved = Path::new(&folder).join(name.shown()).to_string_lossy().into_owned();
            let sought = if folder.starts_with('/') { Sought::Installed } else { Sought::Program };
            if let Some(path) = self.find(Path::new(&resolved)).filter(|it| self.system.is_file(it))
            {
                let found = Found { path, resolved, is_from_path: true };
                if self.is_executable(&found.path) {
                    return Lookup::Found(found);
                }
                not_executable.get_or_insert(found);
            } else {
                let Some(own) = self.stays(state, &resolved, sought) else {
                    return Lookup::Unknown;
                };
                doubt = doubt.or(own);
            }
        }
        not_executable.map_or(Lookup::Absent(doubt), Lookup::Found)
    }

    /// One entry of PATH or LD_LIBRARY_PATH, resolved. Nothing if this host cannot tell what is in it.
    pub fn search_folder(&self, state: &State, entry: &Text) -> Option<String> {
        let at_home = entry.strip_prefix("~").zip(state.get("HOME"));
        let entry = at_home.map_or(entry.clone(), |(rest, home)| Text::joined([home, &rest], ""));
        let folder = self.locate(state, &if entry.is_empty() { ".".into() } else { entry })?;
        let is_hidden = self.is_nodes_own(&folder) && self.find(Path::new(&folder)).is_none();
        if is_hidden {
            self.leave_out(ON_THE_NODES);
        }
        (!is_hidden).then_some(folder)
    }

    fn is_executable(&self, path: &Path) -> bool {
        self.system.is_file(path) && self.system.permits(path, Access::Execute)
    }

    fn start(
        &self,
        state: &State,
        found: &Found,
        what: &str,
        launch: Option<&Launch>,
        name: &Word,
    ) -> Vec<Fault> {
        let sought = if found.is_from_path { Sought::Installed } else { Sought::Program };
        // Programs that run do not rebuild those that are there, unless the script starts them itself.
        let Some(doubt) = self.stays(state, &found.resolved, Sought::Installed) else {
            return Vec::new();
        };
        let doubt = doubt.filter(|_| sought == Sought::Program);
        let error = |how: &str| Code::MissingProgram.error(format!("{what} {how}"));
        let mut faults = Vec::new();
        if !self.system.is_file(&found.path) {
            faults.push(error("is a folder").into());
        } else if !self.is_executable(&found.path) && !self.sets_mode(state, &found.resolved) {
            faults.push(error("is not executable").advice("chmod +x it").into());
        }
        match self.loader.executable(&found.path) {
            Executable::Script(shebang) => faults.extend(self.interpreter(state, &shebang, what)),
            Executable::Text if launch.is_some_and(|it| it.needs_first_line && it.starts(name)) => {
                let finding = error("does not start with `#!`, so this launcher cannot run it");
                faults.push(finding.advice("make #!/bin/bash its very first line").into());
            }
            Executable::ForOtherSystem(system) if cfg!(target_os = "linux") => {
                faults.push(
                    Code::WrongProcessor.error(format!("{what} is built for {system}")).into(),
                );
            }
            Executable::Elf(elf) if !elf.is_linked => faults.push(error("is not linked").into()),
            Executable::Elf(elf) => faults.extend(self.binary(state, found, &elf, what, launch)),
            _ => {}
        }
        faults
            .into_iter()
            .map(|it: Fault| it.unless(doubt.clone()).of_search(found.is_from_path))
            .collect()
    }

    pub fn interpreter(&self, state: &State, shebang: &Shebang, what: &str) -> Option<Fault> {
        let name = shebang.through_env().unwrap_or(&shebang.interpreter);
        if name.ends_with('\r') {
            let message = format!("{what} has CRLF line ends, so its interpreter is not found");
            return Some(
                Code::MissingProgram.error(message).advice("convert it with dos2unix").into(),
            );
        }
        // Without `env`, a bare name is that of a file in the working directory.
        let is_bare = shebang.through_env().is_some();
        let path =
            if is_bare || name.contains('/') { name.to_owned() } else { format!("./{name}") };
        let Lookup::Absent(doubt) = self.look_up(state, &path.into(), false) else { return None };
        let how = if name.contains('/') || !is_bare { "there" } else { "on PATH" };
        let message =
            format!("{what} needs the interpreter `{}`, which is not {how}", excerpt(name));
        Some(Fault::from(Code::MissingProgram.error(message)).unless(doubt).of_search(is_bare))
    }

    fn binary(
        &self,
        state: &State,
        found: &Found,
        elf: &Elf,
        what: &str,
        launch: Option<&Launch>,
    ) -> Vec<Fault> {
        if let Err(fault) = self.processor(found, elf, what) {
            return Vec::from_iter(fault.map(|it| *it));
        }
        if let Some(interpreter) = &elf.interpreter
            && let Sight::Absent(doubt) = self.look_at(state, interpreter, Sought::Installed)
        {
            let message =
                format!("{what} needs the loader `{}`, which is not there", excerpt(interpreter));
            return vec![Fault::from(Code::MissingProgram.error(message)).unless(doubt)];
        }
        let Some(libraries) = self.libraries(state, found, launch) else { return Vec::new() };
        let mut faults = self.lacks(state, &libraries, what);
        faults.extend(launch.and_then(|launch| self.other_mpi(state, &libraries, what, launch)));
        faults
    }
}
