//! What `check` is given. Everything becomes a script, so there is one way to read it.

use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_emit::NODES_COMMENT;
use rankplan_launchers::slurm;
use rankplan_model::files::{self, ReadError};
use rankplan_model::hostlist::Host;
use rankplan_model::job::MAX_NODES;
use rankplan_model::quoting;
use rankplan_model::system::{FileKind, System};
use rankplan_shell::base_name;

/// Scripts and wrappers are small, and programs are not worth reading.
const MAX_FILE_BYTES: u64 = 48 << 20;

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
    /// Nothing for a command line.
    pub name: Option<String>,
    /// As saved, with any byte-order mark and CRLF.
    pub text: String,
    pub kind: Kind,
    /// The script's own arguments, if they are known.
    pub arguments: Option<Vec<String>>,
    /// Where else to look for the files that it names.
    folder: Option<PathBuf>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Kind {
    /// With sbatch's options.
    Sbatch(Vec<String>),
    Pbs,
    /// LSF, or another scheduler whose allocation is not modelled.
    OtherBatch,
    Shell,
    /// With the slots of each host that it names.
    Rankfile {
        hosts: Vec<(Host, u32)>,
        ranks: usize,
    },
}

impl Input {
    /// `-` is standard input.
    pub fn file(system: &dyn System, path: &Path) -> Result<Self, InputError> {
        let text = match path.to_str() {
            Some("-") => files::read_verbatim(system.standard_input(), "standard input".into())?,
            _ => files::read_file_verbatim(system, path)?,
        };
        let kind = kind_of(path, text.trim_start_matches('\u{feff}'));
        // In a batch script, a NUL is something that sbatch refuses.
        if text.contains('\0') && !matches!(kind, Kind::Sbatch(_)) {
            return Err(InputError::NotText(path.to_owned()));
        }
        let (name, folder) = (Some(path.display().to_string()), path.parent().map(Path::to_owned));
        Ok(Self { name, text, kind, arguments: None, folder })
    }

    pub fn command(system: &dyn System, words: &[String]) -> Result<Self, InputError> {
        // One word is a whole line in quotes.
        let text = if let [line] = words { line.clone() } else { quoting::join(words) };
        let words = shlex::split(&text).unwrap_or_default();
        if let Some((name, arguments)) = words.split_first()
            && base_name(name) == "sbatch"
            && let (options, [script, arguments @ ..]) =
                arguments.split_at(slurm::sbatch_option_count(arguments))
        {
            let (kind, arguments) = (Kind::Sbatch(options.to_vec()), Some(arguments.to_vec()));
            return Ok(Self { kind, arguments, ..Self::file(system, Path::new(script))? });
        }
        Ok(Self { name: None, text, kind: Kind::Shell, arguments: None, folder: None })
    }

    /// The shell text to follow. What a byte-order mark or CRLF would do is reported apart.
    pub(super) fn script(&self) -> String {
        match (&self.kind, &self.name) {
            (Kind::Rankfile { ranks, .. }, Some(name)) => {
                format!("mpirun -np {ranks} --rankfile {} PROGRAM", quoting::quote(name))
            }
            _ => self.text.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
        }
    }

    /// The size of the allocation that a script without a header says it runs in, or 0.
    pub(super) fn announced_nodes(&self) -> usize {
        let counts = self.text.lines().filter_map(|line| line.strip_prefix(NODES_COMMENT));
        let mut counts = counts.filter_map(|rest| rest.split_whitespace().next()?.parse().ok());
        counts.find(|&nodes| nodes <= MAX_NODES as usize).unwrap_or(0)
    }

    /// A file that the input names: in the working directory, as a job would find it, or beside the input.
    pub(super) fn read_beside(&self, system: &dyn System, path: &str) -> Option<String> {
        if self.name.as_deref() == Some(path) {
            return Some(self.text.clone());
        }
        let places = [PathBuf::from(path)]
            .into_iter()
            .chain(self.folder.iter().map(|folder| folder.join(path)));
        let is_readable = |path: &PathBuf| {
            matches!(system.file_kind(path), Some(FileKind::File { bytes: ..MAX_FILE_BYTES }))
                && !is_program(system, path)
        };
        files::read_file_verbatim(system, &places.into_iter().find(is_readable)?).ok()
    }
}

/// Each rank's command is looked into, and reading a whole program each time would take minutes.
fn is_program(system: &dyn System, path: &Path) -> bool {
    let mut start = [0; 4];
    system.open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"\x7fELF"
}

fn kind_of(path: &Path, text: &str) -> Kind {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_rank_line = |line: &str| {
        line.get(..5).is_some_and(|start| start.trim_end().eq_ignore_ascii_case("rank"))
    };
    if lines().find(|line| !line.starts_with('#')).is_some_and(is_rank_line) {
        return rankfile_of(lines().filter(|line| is_rank_line(line)));
    }
    // A directive that is misspelt still shows what the script is for.
    let has = |mark: &str| {
        let comments = lines().filter_map(|line| line.strip_prefix('#'));
        comments
            .filter_map(|comment| {
                comment.trim_start_matches(['#', ' ']).split([' ', '\t', '-']).next()
            })
            .any(|word| word == mark)
    };
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let has_lower_case = lines().any(|line| line.starts_with("#sbatch"));
    match extension {
        _ if has("SBATCH") || has_lower_case => Kind::Sbatch(Vec::new()),
        "sbatch" | "slurm" => Kind::Sbatch(Vec::new()),
        _ if has("PBS") => Kind::Pbs,
        _ if has("BSUB") || has("flux:") || has("$") => Kind::OtherBatch,
        _ => Kind::Shell,
    }
}

/// A rankfile is checked in an allocation that has just the hosts and slots which it names.
fn rankfile_of<'a>(lines: impl Iterator<Item = &'a str>) -> Kind {
    let entries = lines.filter_map(|line| {
        let (rank, rest) = line.get(4..)?.split_once('=')?;
        Some((rank.trim(), rest.split_whitespace().next()?))
    });
    let names = entries.unique_by(|&(rank, _)| rank).map(|(_, host)| host).collect_vec();
    let slots = names.iter().copied().counts();
    let position =
        |name: &str| name.strip_prefix("+n").and_then(|number| number.parse::<u32>().ok());
    // `+n2` needs three nodes, even if it leaves one idle.
    let last =
        names.iter().filter_map(|name| position(name)).filter(|&node| node < MAX_NODES).max();
    let relative = last.into_iter().flat_map(|last| 0..=last).map(|node| format!("+n{node}"));
    let named =
        names.iter().filter(|name| position(name).is_none()).unique().map(|&name| name.to_owned());
    let host = |(node, name): (usize, String)| {
        let slots = slots.get(name.as_str()).map_or(1, |&slots| slots as u32);
        (name.parse().unwrap_or_else(|_| Host::stand_in(node)), slots)
    };
    Kind::Rankfile {
        hosts: named.chain(relative).enumerate().map(host).collect(),
        ranks: names.len(),
    }
}
