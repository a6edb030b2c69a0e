mod blame;
mod examples;
mod real_tools;
mod reasons;
mod recorded;

use crate::Launched;
use crate::testing::Scene;

const OLD: &str = "mpich@4.0.2";
const NEW: &str = "mpich@5.0.2";

fn launch(scene: &Scene, release: &str, line: &str) -> Launched {
    scene.run(line, |call, nodes| super::launch(call, nodes, release.parse().unwrap()))
}
