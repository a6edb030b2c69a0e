//! What the unit tests share.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod commands;
pub mod rigs;

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use rankplan_model::system::MemorySystem;
use rankplan_model::topology::{self, Topology};

/// The top of the checkout.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |n| n.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(332), failure_persistence: None, ..Config::default() }
}

/// A built-in machine or a synthetic one.
pub fn machine(source: &str) -> Topology {
    topology::load(&MemorySystem::new(), source).unwrap()
}

/// The machine in an XML file.
pub fn captured(path: &Path) -> Topology {
    let system = MemorySystem::new().with_file("node.xml", std::fs::read(path).unwrap());
    topology::load(&system, "node.xml").unwrap()
}

/// The folder of captured machines, which is not part of the project.
pub fn data_folder() -> PathBuf {
    std::env::var_os("RANKPLAN_TEST_DATA").expect("RANKPLAN_TEST_DATA names the folder").into()
}

/// What real launchers did; `tests/recorded/README.md` describes the files.
pub fn recorded(name: &str) -> serde_json::Value {
    let path = Path::new(ROOT).join("tests/recorded").join(name);
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// Fails if a committed file differs from what the code generates. `RANKPLAN_REGENERATE=1` rewrites it.
pub fn assert_generated(path: &str, expected: &str) {
    let file = Path::new(ROOT).join(path);
    if std::env::var_os("RANKPLAN_REGENERATE").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, expected).unwrap();
    }
    let committed = std::fs::read_to_string(&file).unwrap_or_default();
    assert!(committed == expected, "{path} is stale; run `RANKPLAN_REGENERATE=1 cargo test`");
}

/// The numbers below `count` in no order, the same on every run.
pub fn shuffled(count: u32) -> Vec<u32> {
    let mut numbers: Vec<u32> = (0..count).collect();
    fastrand::Rng::with_seed(332).shuffle(&mut numbers);
    numbers
}
