//! Which files a command may create, change or remove.

use itertools::Itertools;
use rankplan_model::source::{Text, Word};

use super::record::{Change, Scope};
use crate::interpreter::Shell;

/// They write no file, or only what the shell follows.
const READERS: &str = "alias awk basename bc bg cat clear cmp column comm complete cut date df \
    diff dirname disown du egrep expr false fg fgrep file free getconf grep hash head hostname \
    hwloc-ls ibstat ibstatus ibv_devices ibv_devinfo id ifconfig ip jobs jq kill killall ldd less \
    limit ls lsb_release lsblk lscpu lsmod lspci lstopo mail md5sum mktemp more mpichversion nl \
    nodeset nproc numastat nvidia-cuda-mps-control nvidia-smi ompi_info paste pgrep ping pkill \
    printenv ps pwd qstat quota readelf readlink realpath rev rocm-smi rocminfo sacct scancel \
    scontrol seff seq sha256sum sinfo sleep sort squeue sstat stat sync tac tail times top tput tr \
    tree true type ucx_info unalias uname uniq unlimit uptime wc whereis which whoami xpu-smi yes \
    zcat";
/// Alone on its line, each only makes a program print something.
const QUESTIONS: &str = "--hardware --help --show --version -H -V";
/// They change the files that they name, and no others.
const EDITORS: &str = "bunzip2 chgrp chmod chown dos2unix foamDictionary gunzip gzip lfs mkdir mkfifo \
    rm rmdir sed tee touch truncate unlink unxz";
/// The last operand is where the others go.
const COPIERS: &str = "cp install ln mv rsync sbcast scp";
const COMPILERS: &str = "CC amdclang c++ cc clang clang++ crayftn f77 f90 f95 flang ftn g++ gcc gfortran \
    hipcc icc icpc icpx icx ifort ifx mpiCC mpic++ mpicc mpicxx mpif77 mpif90 mpifort mpiicc mpiicpc \
    mpiicpx mpiicx mpiifort mpiifx nvc nvc++ nvcc nvfortran pgcc pgf90";
const BUILDERS: &str = "Allwmake cargo cmake conda configure curl eb git gmake go make mamba meson \
    micromamba ninja npm patch pip pip3 pixi poetry scons spack svn tar unzip uv virtualenv wget wmake";
/// They write their results beside their inputs. So do OpenFOAM's solvers.
const APPLICATIONS: &str = "blockMesh checkMesh createPatch decomposePar extrudeMesh foamRun geogrid.exe \
    gmx gmx_d gmx_mpi gmx_mpi_d hpcc ideal.exe lmp lmp_mpi lmp_serial metgrid.exe ph.x pw.x real.exe \
    reconstructPar reconstructParMesh redistributePar renumberMesh restore0Dir setFields snappyHexMesh \
    surfaceFeatureExtract surfaceFeatures topoSet transformPoints ungrib.exe wrf.exe xhpl";
/// They run another program, which is among their arguments.
const STARTERS: &str = "accelerate aprun deepspeed flux ibrun jsrun lrun mpiexec mpirun mpirun_rsh \
    runApplication runParallel srun torchrun";
/// They only hand a script to a scheduler.
const SUBMITTERS: &str = "bsub msub qsub sbatch";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

/// `mpicc` of `mpicc.openmpi`, and `gcc` of `gcc-12`.
fn stem(name: &str) -> &str {
    name.split(['.', '-']).next().unwrap_or(name)
}

/// Whether the program of this name only looks at, copies or tidies files. `./sync` is the user's own.
pub fn is_small_tool(program: &Word) -> bool {
    let name = program.shown().trim_start_matches("/usr").trim_start_matches("/bin/");
    [READERS, EDITORS, COPIERS, SUBMITTERS].iter().any(|names| is_among(name, names))
}

fn is_application(name: &str) -> bool {
    is_among(name, APPLICATIONS) || name.ends_with("Foam")
}

fn is_known(program: &Word) -> bool {
    let name = program.base_name();
    is_small_tool(program)
        || is_among(program.shown(), BUILDERS)
        || is_among(stem(program.shown()), COMPILERS)
        || is_application(name)
}

pub(super) fn is_option(word: &Word) -> bool {
    word.shown().starts_with('-')
}

/// For an awk program.
fn prints_to_file(program: &str) -> bool {
    let mut statements = program.split([';', '}', '\n']);
    statements.any(|it| it.split_once("print").is_some_and(|(_, rest)| rest.contains('>')))
}

fn value_of<'a>(option: &str, words: &'a [Word]) -> Option<&'a Word> {
    words.windows(2).find(|pair| pair[0] == option).map(|pair| &pair[1])
}

impl Shell<'_> {
    pub(crate) fn note_changes(&mut self, words: &[Word]) {
        let Some((program, arguments)) = words.split_first() else { return };
        let name = program.base_name();
        let only_asks = matches!(arguments, [it] if is_among(it.shown(), QUESTIONS));
        match () {
            () if only_asks => {}
            () if is_small_tool(program) => self.of_small_tool(name, arguments),
            () if is_among(stem(name), STARTERS) => self.of_launch(arguments),
            () if is_among(stem(name), COMPILERS) => {
                let joined = || arguments.iter().find_map(|word| word.strip_prefix("-o"));
                let output = value_of("-o", arguments).map(|word| word.value.clone());
                let usual = if arguments.iter().any(|it| *it == "-c") { "*.o" } else { "a.out" };
                self.name(&output.or_else(joined).unwrap_or(usual.into()), Scope::Path);
            }
            () if is_application(name) => self.of_application(name, arguments),
            () if is_among(name, BUILDERS) => self.of_builder(name, arguments),
            () => {
                let is_installer = |word: &Word| ["pip", "venv", "install"].contains(&word.shown());
                let builds = arguments.iter().any(is_installer);
                self.anywhere(if builds { Change::Build } else { Change::Program });
                for word in arguments {
                    let value = word.split_once('=').map(|(_, value)| value);
                    let path = value.or_else(|| (!is_option(word)).then(|| word.value.clone()));
                    // An interpreter does not rewrite the script that it runs.
                    let is_code = |path: &Text| path.shown().ends_with(".py");
                    path.filter(|it| !is_code(it)).inspect(|it| self.name(it, Scope::Path));
                }
            }
        }
    }

    /// For a file that gets text which is not followed, as with `2>`.
    pub(crate) fn note_output(&mut self, path: &Text) {
        if !path.shown().starts_with("/dev/") {
            self.name(path, Scope::Path);
        }
    }

    /// For a file of commands that cannot be read.
    pub(crate) fn note_unread_changes(&mut self, path: &Word) {
        let activates = ["activate", "bashrc", "profile", "conda", "setvars"];
        if !activates.iter().any(|stem| path.shown().contains(stem)) {
            self.anywhere(Change::Output);
        }
    }

    /// The program is the first word that follows no option, or a known one before that.
    fn of_launch(&mut self, arguments: &[Word]) {
        let is_free = |at: usize| at == 0 || !is_option(&arguments[at - 1]);
        let is_first_operand = |at: usize| {
            let word = arguments[at].shown();
            is_free(at) && !is_option(&arguments[at]) && (word.contains('/') || word == "python")
        };
        let runs_script = |word: &Word| {
            ["bash", "sh"].contains(&word.base_name()) || word.shown().ends_with(".sh")
        };
        let mut starts = 0..arguments.len();
        let start = starts.find(|&at| is_known(&arguments[at]) || is_first_operand(at));
        match start.filter(|&at| is_known(&arguments[at]) && !arguments.iter().any(|it| *it == ":"))
        {
            Some(start) => self.note_changes(&arguments[start..]),
            None if arguments.iter().any(runs_script) => self.anywhere(Change::Program),
            None => self.anywhere(Change::Launch),
        }
    }

    fn of_application(&mut self, name: &str, arguments: &[Word]) {
        self.anywhere(Change::Output);
        if ["decomposePar", "redistributePar"].contains(&name) {
            let case = value_of("-case", arguments).map_or(".".into(), |word| word.value.clone());
            self.name(&Text::joined([&case, &"processor*".into()], "/"), Scope::Tree);
        }
    }

    fn of_builder(&mut self, name: &str, arguments: &[Word]) {
        let looks = "activate branch deactivate describe diff env find freeze info list load log \
            rev-parse show status";
        let verb = arguments.first().map_or("", |word| word.shown());
        let creates = arguments.iter().any(|word| *word == "create");
        let packs = name == "tar" && verb.trim_start_matches('-').starts_with('c');
        match () {
            () if packs => self.anywhere(Change::Output),
            () if is_among(verb, looks) && !creates && !name.ends_with("make") => {}
            () => self.anywhere(Change::Build),
        }
    }

    fn of_small_tool(&mut self, name: &str, arguments: &[Word]) {
        let operands = arguments.iter().filter(|word| !is_option(word)).collect_vec();
        let has = |starts: &[&str]| {
            arguments.iter().any(|word| starts.iter().any(|it| word.shown().starts_with(it)))
        };
        match name {
            "sed" if !has(&["-i", "-Ei", "-ri", "-ni", "--in-place"]) => {}
            "foamDictionary" if !has(&["-set", "-add", "-remove", "-merge", "-expand"]) => {}
            // The backup's name starts with the file's.
            "sed"
                if arguments
                    .iter()
                    .any(|it| it.strip_prefix("-i").is_some_and(|it| !it.is_empty())) =>
            {
                for path in operands {
                    self.name(path, Scope::Path);
                    self.add(Scope::Path(self.pattern(path) + "?*"), Change::Output);
                }
            }
            "sort" => _ = value_of("-o", arguments).inspect(|path| self.note_output(path)),
            "nvidia-smi" => _ = value_of("-f", arguments).inspect(|path| self.note_output(path)),
            "lstopo" | "hwloc-ls" => _ = operands.last().inspect(|path| self.note_output(path)),
            "awk" if operands.iter().any(|program| prints_to_file(program.shown())) => {
                self.anywhere(Change::Output)
            }
            "sbatch" if has(&["--wait", "-W"]) => self.anywhere(Change::Program),
            "install" if has(&["-d", "--directory"]) => {
                operands.iter().for_each(|path| self.name(path, Scope::Path))
            }
            "gunzip" | "bunzip2" | "unxz" | "gzip" => {
                for path in operands {
                    let end = path.shown().rfind('.').unwrap_or(path.len());
                    self.name(&Text::joined([&path.slice(0..end), &"*".into()], ""), Scope::Path);
                }
            }
            "chmod" | "chown" | "chgrp" => {
                let scope = if has(&["-R"]) { Scope::Tree } else { Scope::Path };
                for path in operands {
                    self.add(scope(self.pattern(path)), Change::Mode);
                }
            }
            "rm" | "rmdir" | "unlink" => {
                operands.iter().for_each(|path| self.name(path, Scope::Tree))
            }
            _ if is_among(name, EDITORS) => {
                operands.iter().for_each(|path| self.name(path, Scope::Path));
            }
            _ if is_among(name, COPIERS) => self.note_copy(name, arguments),
            _ => {}
        }
    }

    /// A name of which nothing is known is hardly one that the script also spells out.
    pub(super) fn name(&mut self, path: &Text, scope: fn(String) -> Scope) {
        let last = path.piece(path.base_name());
        if last.stretches().any(|stretch| stretch.is_known) {
            let change = if last.is_known() { Change::Named } else { Change::Program };
            self.add(scope(self.pattern(path)), change);
        }
    }

    /// Resolved, with `*` for what is unknown after its first folder.
    pub(super) fn pattern(&self, path: &Text) -> String {
        let starts_unknown = path.shown().contains('/') && path.known_start().is_empty();
        let mut pattern = String::new();
        for (position, stretch) in path.stretches().enumerate() {
            match stretch.is_known || position == 0 && starts_unknown {
                true => pattern += stretch.text,
                false if pattern.ends_with('*') => {}
                false => pattern.push('*'),
            }
        }
        self.state.folders.resolve(&pattern)
    }

    fn anywhere(&mut self, change: Change) {
        self.add(Scope::Anywhere, change);
    }

    pub(super) fn add(&mut self, scope: Scope, change: Change) {
        if self.spend(self.state.changes.len() / 32) {
            self.state.changes.add(scope, change, self.command.span.clone());
        }
    }
}
