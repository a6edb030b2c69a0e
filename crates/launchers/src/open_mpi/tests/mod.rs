mod blame;
mod examples;
mod findings;
mod generated;
mod real_tools;
mod reasons;
mod recorded;

use itertools::Itertools;
use rankplan_model::plan::Binding;

use crate::Launched;
use crate::testing::{Scene, places};

const SERIES_4: &str = "openmpi@4.1.4";
const SERIES_5: &str = "openmpi@5.0.11";

/// `arguments` are what follows `mpirun`, after any variables.
fn launch(scene: &Scene, release: &str, arguments: &str) -> Launched {
    let is_variable = |word: &&str| word.starts_with(char::is_uppercase) && word.contains('=');
    let mut words = arguments.split(' ').peekable();
    let variables = words.peeking_take_while(is_variable).join(" ");
    let line = format!("{variables} mpirun {}", words.join(" "));
    scene.run(line.trim_start(), |call, nodes| super::launch(call, nodes, release.parse().unwrap()))
}

fn codes(launched: &Launched) -> Vec<&'static str> {
    launched.findings.iter().map(|finding| finding.code.name()).collect()
}

/// 2 packages of 2 L3s of 2 cores. Core `n` has the CPUs `n` and `n + 8`.
fn small() -> Scene {
    let indexes = (0..8).flat_map(|core| [core, core + 8]).join(",");
    Scene::on(&format!("pack:2 [numa] l3:2 core:2 pu:2(indexes={indexes})"))
}

/// The CPUs of each rank, `-` for an unbound one, or the codes if nothing starts.
fn cpus(launched: &Launched) -> String {
    let Some(plan) = &launched.plan else { return codes(launched).join(" ") };
    let shown =
        |binding: &Binding| if binding.unbound { "-".to_owned() } else { binding.cpus.to_string() };
    plan.seats().map(|seat| shown(seat.binding)).join(" ")
}
