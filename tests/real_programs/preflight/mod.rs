//! Preflight against the real loader, launchers and module systems.

mod launchers;
mod loader;
mod modules;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const RANKPLAN: &str = env!("CARGO_BIN_EXE_rankplan");

/// A folder that is also the home, with only the system's PATH.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn bash(&self, commands: &str) -> Output {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "120", "bash", "-c", commands]).current_dir(&self.0);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.0.path());
        command.env("RANKPLAN_ASK_SLURM", "never").stdin(Stdio::null()).output().unwrap()
    }

    fn prepare(&self, commands: &str) {
        let output = self.bash(&format!("set -e\n{commands}"));
        assert!(output.status.success(), "{commands}: {output:?}");
    }

    /// The findings on `job.sh`, in a shell that has run `setup`.
    fn check(&self, setup: &str) -> Vec<Value> {
        let line = "check --preflight --topology genoa-2x24 --format json job.sh";
        findings(&self.bash(&format!("{setup}\n{RANKPLAN} {line}")).stdout)
    }
}

fn findings(report: &[u8]) -> Vec<Value> {
    serde_json::from_slice::<Value>(report).unwrap()["findings"].as_array().unwrap().clone()
}

fn has(findings: &[Value], code: &str) -> bool {
    findings.iter().any(|finding| finding["code"] == code)
}
