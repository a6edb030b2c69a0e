//! How a rank loads the preload library, and what it tells it.

use std::ffi::c_int;
use std::path::{Path, PathBuf};

use rankplan_model::job::LaunchOptions;
use rankplan_model::level::Level;
use rankplan_model::plan::Layout;
use rankplan_model::topology::Topology;
use rankplan_planner::predict::{Correction, Stack};
use rankplan_settings::{PreloadSettings, SplitLevel};
use serde::{Deserialize, Serialize};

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

/// The variables of each rank of a layout.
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
    let corrected: Vec<_> =
        SplitLevel::ALL.into_iter().filter(|&level| correction.applies(level_of(level))).collect();
    let colours = SplitLevel::ALL.map(|level| correction.colours(level_of(level)));
    let settings_of = |rank: usize| PreloadSettings {
        take: options.preload_take.unwrap_or_default(),
        reports: options.preload_reports(),
        traffic: options.preload_traffic.as_ref().map(|path| path.display().to_string()),
        domains: Some(colours.each_ref().map(|level| level[rank] as c_int)),
        corrected: corrected.clone(),
    };
    (0..layout.ranks.len()).map(|rank| settings_of(rank).to_variables()).collect()
}

fn level_of(level: SplitLevel) -> Level {
    match level {
        SplitLevel::Numa => Level::Numa,
        SplitLevel::Package => Level::Package,
        SplitLevel::L3 => Level::L3,
        SplitLevel::L2 => Level::L2,
        SplitLevel::L1 => Level::L1,
        SplitLevel::Core => Level::Core,
        SplitLevel::Hwthread => Level::Hwthread,
    }
}
