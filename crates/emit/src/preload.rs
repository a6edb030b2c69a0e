//! How a rank loads the preload library, and what it tells it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_model::job::LaunchOptions;
use rankplan_model::plan::Layout;
use rankplan_model::topology::Topology;
use rankplan_planner::predict::{Correction, Stack};
use serde::{Deserialize, Serialize};

/// Every rank of a job with `--preload` has this variable.
pub const TAKE_VARIABLE: &str = "RANKPLAN_PRELOAD_TAKE";

/// The directory of the library.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreloadLibrary(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "the dynamic loader cannot be told the directory {0:?}; install the preload library where the path has no `:`, `;` or `$`"
)]
pub struct UnloadablePath(PathBuf);

impl PreloadLibrary {
    pub const FILE: &str = "librankplan_preload.so";

    pub fn in_directory(directory: &Path) -> Result<Self, UnloadablePath> {
        let text = directory.to_str().filter(|text| !text.contains([':', ';', '$']));
        text.map(|text| Self(text.to_owned())).ok_or_else(|| UnloadablePath(directory.into()))
    }

    /// For showing a launch where the library is not installed.
    pub fn placeholder() -> Self {
        Self("PREFIX/lib".to_owned())
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.0, Self::FILE)
    }

    /// The loader's lists, each with the entry that goes before the user's own.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        // A space ends an entry of the first list, but not of the second.
        match self.0.contains(' ') {
            false => vec![("LD_PRELOAD", self.path())],
            true => vec![("LD_PRELOAD", Self::FILE.into()), ("LD_LIBRARY_PATH", self.0.clone())],
        }
    }
}

/// The variables of each rank of a layout. Those that all ranks must agree on are always set, so
/// that a stray value on one host cannot part them.
pub fn variables(
    topology: &Topology,
    layout: &Layout,
    options: &LaunchOptions,
    stack: Stack,
) -> Vec<Vec<(&'static str, String)>> {
    if !stack.preload {
        return vec![Vec::new(); layout.ranks.len()];
    }
    let correction = Correction { topology, ranks: &layout.ranks, is_blind: stack.is_blind() };
    let splits =
        Correction::LEVELS.into_iter().filter(|&level| correction.applies(level)).join(".");
    let colours = Correction::LEVELS.map(|level| correction.colours(level));
    let of_rank = |rank: usize| {
        let all = [
            (TAKE_VARIABLE, options.preload_take.unwrap_or_default().to_string()),
            ("RANKPLAN_PRELOAD_REPORT", u8::from(options.preload_report).to_string()),
            ("RANKPLAN_PRELOAD_DOMAINS", colours.iter().map(|level| level[rank]).join(".")),
            ("RANKPLAN_PRELOAD_SPLITS", splits.clone()),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    };
    (0..layout.ranks.len()).map(of_rank).collect()
}
