//! Calls a model with a line of text, and compares it with a real launcher.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::plan::Machine;
use rankplan_model::topology::Topology;
use rankplan_testing::{machine, rigs};

use crate::plain::{Call, Environment};
use crate::{GrantedNode, Launched, Nodes};

/// 2 packages of 4 cores, whose second threads are CPUs 8-15.
pub const SMT: &str = "pack:2 [numa] l3:1 core:4 pu:2(indexes=2*8:1*2)";

/// Nodes, and the text of every file on them.
#[derive(Clone)]
pub struct Scene {
    pub nodes: Nodes,
    pub file: Option<String>,
    /// Names and texts of files that differ from the others.
    pub named_files: Vec<(String, String)>,
}

impl Scene {
    pub fn on(source: &str) -> Self {
        Self::of(machine(source))
    }

    pub fn of(topology: Topology) -> Self {
        let machine = Rc::new(Machine { name: "test".into(), topology });
        Self { nodes: Nodes { machine, granted: Vec::new() }, file: None, named_files: Vec::new() }
    }

    pub fn with_file(&self, text: &str) -> Self {
        Self { file: Some(text.to_owned()), ..self.clone() }
    }

    pub fn with_named_file(mut self, name: &str, text: &str) -> Self {
        self.named_files.push((name.to_owned(), text.to_owned()));
        self
    }

    /// Inside an allocation of `node1`, `node2` and so on, with these CPUs of each.
    pub fn granting(mut self, slots: &[u32], cpus: &str) -> Self {
        let node = |(&slots, number)| GrantedNode {
            host: format!("node{number}").parse().unwrap(),
            slots,
            cpus: cpus.parse().unwrap(),
        };
        self.nodes.granted = slots.iter().zip(1..).map(node).collect();
        self
    }

    /// `line` may begin with variables, as in a shell.
    pub fn run(&self, line: &str, model: impl Fn(&Call, &Nodes) -> Launched) -> Launched {
        let words = shlex::split(line).unwrap();
        let variables = words.iter().map_while(|word| word.split_once('='));
        let environment: Environment = variables.map(|(k, v)| (k.into(), v.into())).collect();
        let read_file = &|path: &str| {
            let named = self.named_files.iter().find(|(name, _)| name == path);
            named.map(|(_, text)| text).or(self.file.as_ref()).cloned()
        };
        let words = &words[environment.len()..];
        model(&Call { words, environment: &environment, read_file }, &self.nodes)
    }
}

/// The host, if it has a name, and the CPUs of each rank.
pub fn places(launched: &Launched) -> Vec<(Option<String>, CpuSet)> {
    let seats = launched.plan.iter().flat_map(|plan| plan.seats());
    let host = |node: u32| launched.hosts.get(node as usize).map(ToString::to_string);
    seats.map(|seat| (host(seat.node), seat.binding.cpus.clone())).collect()
}

/// `a:0-1 b:* [list-wraps]`: each rank's host and CPUs, with `*` for unbound, then the findings.
pub fn summary(launched: &Launched) -> String {
    let seats = launched.plan.iter().flat_map(|plan| plan.seats()).map(|seat| {
        let host = launched.hosts.get(seat.node as usize).map(|host| format!("{host}:"));
        let cpus = if seat.binding.unbound { "*".into() } else { seat.binding.cpus.to_string() };
        host.unwrap_or_default() + &cpus
    });
    let codes = launched.findings.iter().map(|finding| format!("[{}]", finding.code.name()));
    seats.chain(codes).join(" ")
}

/// The first corrected line that is offered.
pub fn correction(launched: &Launched) -> &str {
    let mut fixes = launched.findings.iter().flat_map(|finding| &finding.fixes);
    fixes.find_map(|fix| fix.replacement.as_deref()).unwrap()
}

/// Runs `line` under a rig, in a folder where the file `hosts` holds `file`, and says whether
/// the real launcher starts the same ranks, or fails where the model has an error.
pub fn agrees_with_launcher(launched: &Launched, synthetic: &str, line: &str, file: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    rigs::write_xml(synthetic, &folder.path().join("node.xml"));
    std::fs::write(folder.path().join("hosts"), file).unwrap();
    let mut rig = match line.contains(" -hosts ") || !file.is_empty() {
        true => rigs::rig("on-cluster.sh", 30, ["node.xml", "node.xml", "--", "env"]),
        false => rigs::rig("on-machine.sh", 30, ["node.xml", "env"]),
    };
    // Hydra can die of a broken pipe when its ranks exit at once.
    rig.env("SHOW_AFFINITY_LINGER_MS", "50").current_dir(&folder);
    let output = rig.args(shlex::split(line).unwrap()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_ne!(output.status.code(), Some(125), "the rig failed: {errors}");

    let (real, modelled) =
        (rigs::ranks_in(&String::from_utf8_lossy(&output.stdout)), places(launched));
    let is_same = |((host, cpus), (real_host, real_cpus)): (&(Option<_>, _), &(_, _))| {
        cpus == real_cpus && host.as_ref().is_none_or(|host| host == real_host)
    };
    let agrees = match launched.findings.iter().any(Finding::is_error) {
        true => !output.status.success(),
        false => {
            output.status.success()
                && modelled.len() == real.len()
                && modelled.iter().zip(&real).all(is_same)
        }
    };
    if !agrees {
        let (model, status) = (summary(launched), output.status);
        println!(
            "{line}\n on {synthetic}\n{file} model: {model}\n real: {real:?}, {status}\n{errors}"
        );
    }
    agrees
}
