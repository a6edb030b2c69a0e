//! Runs rankplan in an empty folder, with no MPI, site or scheduler around it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const RANKPLAN: &str = env!("CARGO_BIN_EXE_rankplan");
pub const GENOA: &str = "--topology genoa-2x24";

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    fn of(mut command: Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Puts a program on PATH that only tells its version.
    pub fn launcher(self, name: &str, version: &str) -> Self {
        self.tool(name, &format!("echo '{version}'"))
    }

    /// Puts a shell script on PATH.
    pub fn tool(self, name: &str, commands: &str) -> Self {
        let name = format!("bin/{name}");
        let sandbox = self.file(&name, format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(sandbox.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
        sandbox
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn command(&self, line: &str) -> Command {
        self.program(RANKPLAN, shlex::split(line).unwrap())
    }

    fn program(&self, path: &str, arguments: Vec<String>) -> Command {
        let mut command = Command::new(path);
        command.args(arguments).current_dir(&self.folder);
        command.env_clear().envs(self.variables.clone()).env("PATH", self.path("bin"));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(self.command(line))
    }

    /// Runs with 1 GiB of memory and a minute of CPU time. A signal gives a status above 128.
    pub fn run_confined(&self, line: &str) -> Output {
        let script = format!("ulimit -v 1048576; ulimit -t 60; \"$0\" {line}; exit");
        Output::of(self.program("/bin/sh", vec!["-c".into(), script, RANKPLAN.into()]))
    }

    /// Runs a line of shell that calls `rankplan`. Standard error joins standard output.
    pub fn shell(&self, line: &str) -> Output {
        let script = format!(
            "own=$PATH; PATH=/usr/bin:/bin; rankplan() {{ PATH=$own \"$0\" \"$@\"; }}; exec 2>&1\n{line}"
        );
        Output::of(self.program("/bin/sh", vec!["-c".into(), script, RANKPLAN.into()]))
    }

    /// The output of `COMMAND ...` as JSON. The flag goes first, before any `--`.
    pub fn json(&self, line: &str) -> Value {
        let output = self.run(&line.replacen(' ', " --format json ", 1));
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
    }

    /// One column of the CSV output of `COMMAND ...`, joined by spaces.
    pub fn column(&self, line: &str, name: &str) -> String {
        let output = self.run(&line.replacen(' ', " --format csv ", 1));
        assert!(output.status < 2, "{line}: {output:?}");
        let mut reader = csv::Reader::from_reader(output.stdout.as_bytes());
        let column = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
        reader.records().map(|row| row.unwrap()[column].to_owned()).collect::<Vec<_>>().join(" ")
    }

    /// Such as `error[split-overlap] warning[straddle]`.
    pub fn verdict(&self, line: &str) -> String {
        let label =
            |finding: &Value| format!("{}[{}]", text(&finding["severity"]), text(&finding["code"]));
        list(&self.json(line)["findings"]).iter().map(label).collect::<Vec<_>>().join(" ")
    }

    pub fn finding(&self, line: &str, code: &str) -> Value {
        let report = self.json(line);
        let found = list(&report["findings"]).iter().find(|finding| finding["code"] == code);
        found.unwrap_or_else(|| panic!("{line} has no {code}: {}", report["findings"])).clone()
    }

    /// The summaries of a finding's fixes.
    pub fn fixes(&self, line: &str, code: &str) -> Vec<String> {
        list(&self.finding(line, code)["fixes"])
            .iter()
            .map(|fix| text(&fix["summary"]).to_owned())
            .collect()
    }

    /// Asserts exit status 2, no data, and a message with all of `phrases`.
    pub fn refuses(&self, line: &str, phrases: &[&str]) {
        let output = self.run(line);
        assert_eq!((output.status, output.stdout.as_str()), (2, ""), "{line}: {}", output.stderr);
        for phrase in phrases {
            assert!(output.stderr.contains(phrase), "{line}: no `{phrase}` in: {}", output.stderr);
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn builtin_xml(name: &str) -> String {
    fs::read_to_string(format!("{}/topologies/{name}.xml", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// As Windows editors save text: a byte-order mark, CRLF, and a blank line at the end.
pub fn as_on_windows(clean: &str) -> String {
    format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"))
}
