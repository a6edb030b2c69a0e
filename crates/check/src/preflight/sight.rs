//! What this host can tell of a path that the job will use.

use std::path::{Path, PathBuf};

use rankplan_model::source::{Span, Text};
use rankplan_shell::{Change, State};

use super::examiner::{Examiner, MADE_BY_THE_JOB, ON_THE_NODES, UNKNOWN_PATHS};
use super::fault::Doubt;
use crate::input::Kind;

const KERNELS_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// One of the first two folders of a node's own disk has one of these in its name.
const LOCAL_STEMS: [&str; 8] =
    ["local", "lscratch", "nvme", "partition1", "raid", "ramdisk", "ssd", "tmp"];
/// No setup changes these.
const FIXED_VARIABLES: [&str; 3] = ["HOME", "USER", "SLURM_"];

pub enum Sight {
    At(PathBuf),
    Absent(Doubt),
    Unknown,
}

/// Few commands make programs, and fewer install them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    Data,
    Program,
    /// What is found through PATH or the loader.
    Installed,
}

impl Examiner<'_> {
    /// The resolved path, if it is known.
    pub fn locate(&self, state: &State, path: &Text) -> Option<String> {
        let is_inherited = path.stretches().any(|stretch| {
            let is_fixed = |span: &Span| FIXED_VARIABLES.iter().any(|it| span.text().contains(it));
            stretch.is_known
                && stretch.literal.is_none()
                && stretch
                    .expansion
                    .is_some_and(|span| span.text().contains('$') && !is_fixed(span))
        });
        let located =
            state.folders.locate(path).filter(|_| !is_inherited || self.knows_setup(state));
        if located.is_none() && !path.is_empty() {
            self.leave_out(UNKNOWN_PATHS);
        }
        located
    }

    pub fn look(&self, state: &State, path: &Text, sought: Sought) -> Sight {
        let Some(resolved) = self.locate(state, path) else { return Sight::Unknown };
        // The kernel takes `..` from where a link leads, and not from its name.
        let through_links = path.known().ok().filter(|path| path.contains(".."));
        let through_links = through_links.map(|it| Path::new(state.folders.current()).join(it));
        match through_links.and_then(|path| self.find(&path)) {
            Some(found) => Sight::At(found),
            None => self.look_at(state, &resolved, sought),
        }
    }

    pub fn look_at(&self, state: &State, resolved: &str, sought: Sought) -> Sight {
        if let Some(found) = self.find(Path::new(resolved)) {
            return Sight::At(found);
        }
        if self.is_nodes_own(resolved) {
            self.leave_out(ON_THE_NODES);
            return Sight::Unknown;
        }
        let top: PathBuf = Path::new(resolved).components().take(2).collect();
        let is_unmounted = top.is_absolute() && self.system.file_kind(&top).is_none();
        self.seems_for_elsewhere
            .set(self.seems_for_elsewhere.get() || is_unmounted && sought != Sought::Installed);
        let may_be_mounted =
            is_unmounted && ["/scratch", "/mnt"].iter().any(|it| top == Path::new(it));
        let doubt = (may_be_mounted && self.runs_on_other_hosts())
            .then(|| "the nodes have a file system that this host lacks".to_owned());
        match self.stays(state, resolved, sought) {
            Some(own) => Sight::Absent(own.or(doubt)),
            None => Sight::Unknown,
        }
    }

    /// Nothing if the script may well have made or replaced what is at that path.
    pub fn stays(&self, state: &State, resolved: &str, sought: Sought) -> Option<Doubt> {
        let (likely, possible) = match sought {
            Sought::Data => (Change::Output, Change::Output),
            Sought::Program => (Change::Program, Change::Launch),
            Sought::Installed => (Change::Build, Change::Program),
        };
        let changes = state
            .changes
            .to(resolved)
            .filter(|&(change, command)| change == Change::Written || !self.is_dead(command));
        let changes = changes.chain(self.follows_job.then_some((Change::Program, None)));
        match changes.max_by_key(|&(change, _)| change) {
            Some((change, _)) if change >= likely => {
                self.leave_out(MADE_BY_THE_JOB);
                None
            }
            Some((change, command)) if change >= possible => {
                let line = command.map(|span| format!("line {}", span.line()));
                Some(Some(format!(
                    "{} changes that",
                    line.as_deref().unwrap_or("an earlier command or job")
                )))
            }
            _ => Some(None),
        }
    }

    pub fn sets_mode(&self, state: &State, resolved: &str) -> bool {
        state.changes.to(resolved).any(|(change, _)| change == Change::Mode)
    }

    /// Where this host has what the job would find at `path`.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        self.candidates(path).find(|path| self.system.file_kind(path).is_some())
    }

    /// A script is submitted from here or from its own folder. PBS and Grid Engine start it at home.
    pub fn candidates(&self, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let starts_at_home = matches!(&self.pass.input.kind, Kind::Batch { scheduler, .. }
            if ["PBS", "Grid Engine"].contains(&scheduler.name()));
        let home = self.system.variable("HOME").filter(|_| starts_at_home).map(PathBuf::from);
        let beside = self.pass.input.folder().map(|folder| Path::new(".").join(folder));
        let (folders, path) =
            ([PathBuf::from(".")].into_iter().chain(beside).chain(home), path.to_owned());
        folders.map(move |folder| folder.join(&path))
    }

    pub fn runs_on_other_hosts(&self) -> bool {
        let nodes = self.pass.nodes.as_ref();
        self.pass.input.is_batch() || nodes.is_some_and(|nodes| !nodes.granted.is_empty())
    }

    /// Whether the node may have what this host lacks. A script that is kept in such a place still
    /// has its files around it.
    pub fn is_nodes_own(&self, resolved: &str) -> bool {
        let path = Path::new(resolved);
        let is_local = || {
            let has_stem =
                |name: &str| name == "bb" || LOCAL_STEMS.iter().any(|stem| name.contains(stem));
            let mut names = resolved.split('/').skip(1);
            match names.next() {
                Some("run" | "var" | "etc") => true,
                Some("mnt" | "scratch" | "state" | "l") => names.next().is_some_and(has_stem),
                first => first.is_some_and(has_stem),
            }
        };
        let is_beside_script = || {
            let mut own =
                self.candidates(Path::new("")).map(|folder| self.system.absolute(&folder));
            own.any(|folder| {
                path.starts_with(folder.components().take(3).collect::<PathBuf>())
                    && folder.parent().is_some()
            })
        };
        KERNELS_FOLDERS.iter().any(|top| path.starts_with(top))
            || path.is_absolute() && self.runs_on_other_hosts() && is_local() && !is_beside_script()
    }
}
