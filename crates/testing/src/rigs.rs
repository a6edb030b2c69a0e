//! Real launchers under the rigs of `tests/rigs`, to compare the models with.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use itertools::Itertools;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rankplan_model::cpuset::CpuSet;

use crate::ROOT;

fn cache() -> PathBuf {
    let folder = Path::new(ROOT).join("target/tmp/rigs");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The program that prints `RANK HOST CPULIST`.
pub fn show_affinity() -> &'static Path {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        // Another test process may be running the last build.
        let draft = tempfile::NamedTempFile::new_in(cache()).unwrap().into_temp_path();
        let source = format!("{ROOT}/tests/rigs/show-affinity.c");
        assert!(Command::new("cc").arg(source).arg("-o").arg(&draft).status().unwrap().success());
        let program = cache().join("show-affinity");
        draft.persist(&program).unwrap();
        program
    });
    &PROGRAM
}

/// Writes a synthetic machine as XML.
pub fn write_xml(synthetic: &str, path: &Path) {
    let mut lstopo = Command::new("lstopo-no-graphics");
    assert!(
        lstopo
            .args(["--force", "--of", "xml", "--input", synthetic])
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
}

/// A rig such as `on-machine.sh`, which is killed after `seconds`.
pub fn rig(
    name: &str,
    seconds: u32,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", &seconds.to_string(), &format!("{ROOT}/tests/rigs/{name}")]);
    command.args(arguments).env("RIG_CACHE", cache()).stdin(Stdio::null());
    command
}

/// The host and CPUs of each rank that reported, by rank.
pub fn ranks_in(output: &str) -> Vec<(String, CpuSet)> {
    let reports = output.lines().filter_map(|line| {
        let (rank, host, cpus) = line.split(' ').next_tuple()?;
        Some((rank.parse::<u32>().ok()?, (host.to_owned(), cpus.parse().ok()?)))
    });
    reports.sorted_by_key(|&(rank, _)| rank).map(|(_, place)| place).collect()
}

/// The same `usual` number of cases on every run, unless `RANKPLAN_DIFFERENTIAL_CASES` and
/// `RANKPLAN_DIFFERENTIAL_SEED` ask for others.
pub fn cases<S: Strategy>(strategy: S, usual: u64) -> Vec<S::Value> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let rng_seed = RngSeed::Fixed(setting("RANKPLAN_DIFFERENTIAL_SEED", 1));
    let mut runner = TestRunner::new(Config { rng_seed, ..Config::default() });
    (0..setting("RANKPLAN_DIFFERENTIAL_CASES", usual))
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}
