//! What `check` is given. Everything becomes a script, so there is one way to read it.

use std::convert::Infallible;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use rankplan_applications::{Files, HostFiles};
use rankplan_emit::marks::NODES_COMMENT;
use rankplan_launchers::open_mpi::rankfile::Outline;
use rankplan_launchers::{Scheduler, registry};
use rankplan_model::files::{self, ReadError};
use rankplan_model::job::MAX_NODES;
use rankplan_model::quoting;
use rankplan_model::source::{Edit, Source, Text, Word};
use rankplan_model::system::{FileKind, System};

/// Scripts and wrappers are small, and programs are not worth reading.
const MAX_FILE_BYTES: u64 = 48 << 20;
/// What these hold is of the moment, and of the host that reads them.
const KERNELS_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// Each node has its own.
const LOCAL_FOLDERS: [&str; 4] = ["/etc", "/run", "/tmp", "/var"];

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(
        "{} has NUL bytes, so it is no script or rankfile; if it is UTF-16 text, which no \
         scheduler reads, save it as UTF-8",
        .0.display()
    )]
    NotText(PathBuf),
}

pub struct Input {
    pub source: Rc<Source>,
    pub(crate) kind: Kind,
    /// The script's own arguments, if they are known.
    pub(crate) arguments: Option<Vec<Text>>,
    /// Where else to look for the files that it names.
    folder: Option<PathBuf>,
    /// The command line that submits it.
    submission: Option<Rc<Source>>,
    /// Files that it names, as a fix would leave them.
    drafts: Vec<Rc<Source>>,
}

pub enum Kind {
    /// With the options of the command that submits it.
    Batch {
        scheduler: &'static dyn Scheduler,
        options: Vec<Word>,
    },
    Shell,
    /// It is checked in an allocation that has just the hosts and slots which it names.
    Rankfile(Outline),
}

/// What a command line submits.
enum Script<'a> {
    Inline(String),
    File(&'a Path),
}

/// Who reads a file that the input names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Shell,
    Launcher,
    Program,
}

impl Input {
    /// `-` is standard input.
    pub fn file(system: &dyn System, path: &Path) -> Result<Self, InputError> {
        let bytes = match path.to_str() {
            Some("-") => files::read_verbatim(system.standard_input(), "standard input".into())?,
            _ => files::read_file_verbatim(system, path)?,
        };
        let input = Self::saved(Source::new(Some(path.display().to_string()), bytes));
        if input.source.text().contains('\0') && !input.is_judged_by_scheduler() {
            return Err(InputError::NotText(path.to_owned()));
        }
        Ok(input)
    }

    fn saved(source: Rc<Source>) -> Self {
        let folder = source.name.as_ref().and_then(|name| Some(Path::new(name).parent()?.into()));
        Self { kind: kind_of(&source), folder, ..Self::of_shell(source) }
    }

    fn of_shell(source: Rc<Source>) -> Self {
        let (arguments, folder, submission, drafts) = Default::default();
        Self { source, kind: Kind::Shell, arguments, folder, submission, drafts }
    }

    pub fn command(system: &dyn System, words: &[String]) -> Result<Self, InputError> {
        // One word is a whole line in quotes.
        let line = if let [line] = words { line.clone() } else { quoting::join(words) };
        Self::line(Source::new(None, line), |script| match script {
            Script::Inline(text) => Ok(Self::of_shell(Source::new(None, text))),
            Script::File(path) => Self::file(system, path),
        })
    }

    /// `open` gives the script that the line submits, if it submits one.
    fn line<E>(line: Rc<Source>, open: impl FnOnce(Script) -> Result<Self, E>) -> Result<Self, E> {
        let words = located(&line, shlex::split(line.text()).unwrap_or_default());
        let Some((scheduler, position)) = registry::submission_in(&words) else {
            return Ok(Self::of_shell(line));
        };
        let (script, options, arguments) =
            match (scheduler.inline_script(&words), &words[position..]) {
                (Some(text), _) => (Script::Inline(text), &words[1..], &[][..]),
                (None, [path, arguments @ ..]) => {
                    (Script::File(Path::new(path.shown())), &words[1..position], arguments)
                }
                (None, []) => return Ok(Self::of_shell(line)),
            };
        let kind = Kind::Batch { scheduler, options: options.to_vec() };
        let arguments = Some(arguments.iter().map(|word| word.value.clone()).collect());
        Ok(Self { kind, arguments, submission: Some(line), ..open(script)? })
    }

    /// For finding files from the working directory.
    pub(crate) fn without_text() -> Self {
        Self::of_shell(Source::new(None, ""))
    }

    /// A copy after `edits`: of itself, of the line that submits it, or of files that it names.
    pub fn edited(&self, edits: &[Edit]) -> Self {
        let source = self.source.edited(edits);
        let copy = |source: Rc<Source>| match source.name {
            Some(_) => Self { folder: self.folder.clone(), ..Self::saved(source) },
            None => Self::of_shell(source),
        };
        let Ok(input) = match &self.submission {
            Some(line) => Self::line(line.edited(edits), |_| Ok::<_, Infallible>(copy(source))),
            None => Ok(copy(source)),
        };
        let files = edits.iter().map(|edit| edit.span.source());
        let files = files.filter(|it| it.name.is_some() && it.name != self.source.name);
        let drafts = files.unique_by(|it| &it.name).map(|file| file.edited(edits));
        Self { drafts: drafts.chain(self.drafts.iter().cloned()).collect(), ..input }
    }

    /// Nothing for a command line.
    pub fn name(&self) -> Option<&str> {
        self.source.name.as_deref()
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn is_batch(&self) -> bool {
        matches!(self.kind, Kind::Batch { .. })
    }

    /// sbatch reads `#PBS` and `#BSUB` too, but that the script is meant for it would be a guess.
    pub fn is_for_other_scheduler_than_slurm(&self) -> bool {
        matches!(self.kind, Kind::Batch { scheduler, .. } if scheduler.submit_command() != Some("sbatch"))
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.source.text().trim_start_matches('\u{feff}').trim().is_empty()
    }

    /// Whether directives come before its commands. Later ones may be those of a job that it submits.
    pub(crate) fn has_header(&self) -> bool {
        has_header(self.source.text())
    }

    /// Whether its scheduler's model says what becomes of a damaged script.
    pub(crate) fn is_judged_by_scheduler(&self) -> bool {
        matches!(self.kind, Kind::Batch { scheduler, .. } if scheduler.explains_refusals())
    }

    /// The shell text to follow. What a byte-order mark or CRLF would do is reported apart.
    pub(crate) fn script(&self) -> Text {
        if let (Kind::Rankfile(Outline { ranks, .. }), Some(name)) = (&self.kind, self.name()) {
            return format!("mpirun -np {ranks} --rankfile {} PROGRAM", quoting::quote(name))
                .into();
        }
        let (whole, text) = (self.source.whole(), self.source.text());
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut script = Text::default();
        for end in text.match_indices("\r\n").map(|(at, _)| at).chain([text.len()]) {
            script.push(&Text::with_placeholders(&whole.slice(start..end)));
            start = end + 1;
        }
        script
    }

    /// The size of the allocation that a script without a header says it runs in, or 0.
    pub(crate) fn announced_nodes(&self) -> usize {
        let counts = self.source.text().lines().filter_map(|line| line.strip_prefix(NODES_COMMENT));
        let mut counts = counts.filter_map(|rest| rest.split_whitespace().next()?.parse().ok());
        counts.find(|&nodes| nodes <= MAX_NODES as usize).unwrap_or(0)
    }

    /// A file that the input names: in the working directory, as a job would find it, or beside the input.
    pub(crate) fn read_beside(
        &self,
        system: &dyn System,
        path: &str,
        reader: Reader,
    ) -> Option<Text> {
        if self.name() == Some(path) {
            return Some(self.source.whole().into());
        }
        if reader == Reader::Shell && is_installed_launcher(path) {
            return None;
        }
        let is_readable = |path: &PathBuf| {
            matches!(system.file_kind(path), Some(FileKind::File { bytes: ..MAX_FILE_BYTES }))
                && !is_program(system, path)
        };
        let found = self.places_of(system, path).find(is_readable)?;
        if let Some(draft) = self.drafts.iter().find(|it| it.name.as_deref() == found.to_str()) {
            return Some(draft.whole().into());
        }
        if reader == Reader::Program {
            return HostFiles(system).read(found.to_str()?);
        }
        let (name, bytes) =
            (found.display().to_string(), files::read_file_verbatim(system, &found).ok()?);
        // A list of hosts or ranks has no secrets. A launcher's file of options may.
        let has_options =
            || bytes.split(u8::is_ascii_whitespace).any(|word| word.starts_with(b"-"));
        let source = match reader == Reader::Launcher && !has_options() {
            true => Source::new(Some(name), bytes),
            false => Source::private(name, bytes),
        };
        Some(source.whole().into())
    }

    /// Where this host may have what the job would find at `path`.
    pub(crate) fn places_of(
        &self,
        system: &dyn System,
        path: &str,
    ) -> impl Iterator<Item = PathBuf> + use<> {
        let is_shared = !self.is_nodes_own(system, Path::new(path));
        let beside = self.folder.as_ref().map(|folder| folder.join(path));
        [PathBuf::from(path)].into_iter().chain(beside).filter(move |_| is_shared)
    }

    /// Whether this host's file says nothing about the one that the job would find. A script that is
    /// kept in such a folder still has its files around it.
    fn is_nodes_own(&self, system: &dyn System, path: &Path) -> bool {
        let local = LOCAL_FOLDERS.iter().filter(|_| self.is_batch());
        let Some(top) = KERNELS_FOLDERS.iter().chain(local).find(|top| path.starts_with(top))
        else {
            return false;
        };
        let mut own = [Path::new(".")]
            .into_iter()
            .chain(self.folder.as_deref())
            .map(|it| system.absolute(it));
        !own.any(|folder| folder.starts_with(top) && path.starts_with(folder))
    }
}

/// The comments and blank lines before a script's first command.
pub(crate) fn leading_lines(script: &str) -> impl Iterator<Item = &str> {
    let is_command =
        |line: &&str| line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(|c| c != '#');
    script.lines().take_while(move |line| !is_command(line))
}

pub(crate) fn has_header(script: &str) -> bool {
    let head = leading_lines(script).collect::<Vec<_>>().join("\n");
    registry::scheduler_of(&Source::new(None, head)).is_some()
}

/// Each of a command line's words, with its place where it is written without quotes.
fn located(line: &Rc<Source>, words: Vec<String>) -> Vec<Word> {
    let mut next = 0;
    let locate = |word: String| {
        let Some(start) = line.text()[next..].find(&word).map(|skipped| next + skipped) else {
            return word.into();
        };
        next = start + word.len();
        Word::from(line.whole().slice(start..next))
    };
    words.into_iter().map(locate).collect()
}

/// Each rank's command is looked into, and reading a whole program each time would take minutes.
fn is_program(system: &dyn System, path: &Path) -> bool {
    let mut start = [0; 4];
    system.open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"\x7fELF"
}

/// It counts as it would on PATH, even if it is a shell script, as Intel's mpirun is.
fn is_installed_launcher(path: &str) -> bool {
    path.starts_with('/') && registry::has_model(&[path.into()])
}

fn kind_of(source: &Source) -> Kind {
    let batch =
        || Some(Kind::Batch { scheduler: registry::scheduler_of(source)?, options: Vec::new() });
    Outline::of(source.text()).map(Kind::Rankfile).or_else(batch).unwrap_or(Kind::Shell)
}
