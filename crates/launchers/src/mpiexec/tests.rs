//! What holds for all four models.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use rankplan_model::release::{Library, Mpi};
use rankplan_testing::seeded;

use crate::testing::{SMT, Scene};
use crate::{Call, Launched, Nodes, flux, hydra, intel, pals};

const LAUNCHERS: [&str; 4] = ["mpirun", "intel", "pals", "flux"];

fn model(launcher: &str) -> impl Fn(&Call, &Nodes) -> Launched {
    move |call, nodes| match launcher {
        "intel" => intel::launch(call, nodes, Mpi::newest(Library::Intel)),
        "pals" => pals::launch(call, nodes, None),
        "flux" => flux::launch(call, nodes),
        _ => hydra::launch(call, nodes, Mpi::newest(Library::Mpich)),
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_line_gives_a_plan_or_a_reason(
        launcher in prop::sample::select(&LAUNCHERS[..]),
        options in vec(
            (
                "-(n|N|ppn|d|f|hosts|machinefile|bind-to|map-by|cpu-bind|o|genv|configfile|é|)",
                "(user:|core:|list:|mask:|depth|cpu-affinity=map:|I_MPI_PIN_DOMAIN=\\[)?\
                    ([0-9]|99999999999|0x|\\$X|[-,:;+xé\\]]){0,3}",
            ),
            0..4,
        ),
        file in "([a1:#= \n\u{feff}]|binding=|user:){0,12}",
    ) {
        let start = if launcher == "flux" { "flux run -N1" } else { "mpiexec -n 3" };
        let words = options.iter().map(|(name, value)| format!("{name} \"{value}\"")).join(" ");
        let scene = Scene::on(SMT).with_file(&file);
        let launched = scene.run(&format!("{start} {words} app"), model(launcher));
        prop_assert!(launched.plan.is_some() || !launched.findings.is_empty());
    }
}
