//! Calls a model with a line of text.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Safety;
use rankplan_model::plan::Machine;
use rankplan_model::source::Text;
use rankplan_model::topology::Topology;
use rankplan_testing::commands::{blamed, command, file, fixed};
use rankplan_testing::machine;

use crate::{Call, GrantedNode, Launched, Nodes};

/// 2 packages of 4 cores, whose second threads are CPUs 8-15.
pub const SMT: &str = "pack:2 [numa] l3:1 core:4 pu:2(indexes=2*8:1*2)";

/// Nodes, and the text of every file on them.
#[derive(Clone)]
pub struct Scene {
    pub nodes: Nodes,
    pub file: Option<Text>,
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
        Self { file: Some(file("file", text)), ..self.clone() }
    }

    pub fn with_unknown_file(&self) -> Self {
        Self { file: Some(Text::unknown("$(hostname)")), ..self.clone() }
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

    /// `line` may begin with variables, as in a shell. Each `$NAME` is unknown.
    pub fn run(&self, line: &str, model: impl Fn(&Call, &Nodes) -> Launched) -> Launched {
        let (environment, words) = &command(line);
        let read_file = &|path: &str| {
            let named = self.named_files.iter().find(|(name, _)| name == path);
            named.map(|(name, text)| file(name, text)).or(self.file.clone())
        };
        model(&Call { words, environment, read_file }, &self.nodes)
    }
}

/// The host, if it has a name, and the CPUs of each rank.
pub fn places(launched: &Launched) -> Vec<(Option<String>, CpuSet)> {
    let seats = launched.plan.iter().flat_map(|plan| plan.seats());
    let host = |node: u32| launched.hosts.get(node as usize).map(ToString::to_string);
    seats.map(|seat| (host(seat.node), seat.binding.cpus.clone())).collect()
}

/// `a:0-1 b:* [list-wraps]`: each rank's host and CPUs, with `*` for unbound and `?` for unknown,
/// then the findings.
pub fn summary(launched: &Launched) -> String {
    let seats = launched.plan.iter().flat_map(|plan| plan.seats()).map(|seat| {
        let host = launched.hosts.get(seat.node as usize).map(|host| format!("{host}:"));
        let cpus = match seat.binding {
            _ if launched.is_binding_unknown => "?".into(),
            binding if binding.unbound => "*".into(),
            binding => binding.cpus.to_string(),
        };
        host.unwrap_or_default() + &cpus
    });
    let codes = launched.findings.iter().map(|finding| format!("[{}]", finding.code.name()));
    seats.chain(codes).join(" ")
}

/// The line or file after the first fix that edits one.
pub fn first_fixed(launched: &Launched) -> String {
    launched.findings.iter().flat_map(|finding| &finding.fixes).find_map(fixed).unwrap()
}

/// Of the gravest finding: its severity, what it blames, and what its first edit makes of the line
/// or file, as in ``error `coer` safe: mpirun --bind-to core app``.
pub fn blame(launched: &Launched) -> String {
    let Some(finding) = launched.findings.iter().rev().max_by_key(|finding| finding.severity)
    else {
        return String::new();
    };
    let fix = finding.fixes.iter().find_map(|fix| {
        let safety = if fix.safety == Safety::Safe { "safe" } else { "unsafe" };
        Some(format!("{safety}: {}", fixed(fix)?))
    });
    let blamed = blamed(finding).map(|text| format!("`{text}`"));
    [Some(finding.severity.to_string()), blamed, fix].into_iter().flatten().join(" ")
}
