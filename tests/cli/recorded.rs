//! The built-in machines against the bindings that their centres publish, from `tests/recorded`.

use rankplan_testing::recorded;

use crate::devices::cpus_and_gpus;
use crate::support::{Sandbox, list};

#[test]
fn built_in_machines_give_every_published_key() {
    let choices = [
        (
            "LUMI-G",
            &["lumi-g --order gpu -c 1", "lumi-g --order gpu", "lumi-g --order gpu -c 6"][..],
        ),
        ("Frontier", &["frontier"]),
        ("Aurora", &["aurora -c 8 --gpu-tiles", "aurora -c 16"]),
        ("Polaris", &["polaris"]),
        ("ARCHER2", &["archer2 -ppn 8"]),
        ("Alps GH200", &["alps"]),
        ("Perlmutter GPU", &["perlmutter-gpu"]),
    ];
    let published = recorded("site-bindings.json");
    for (name, choices) in choices {
        let keys = list(
            &list(&published["sites"]).iter().find(|site| site["site"] == name).unwrap()["keys"],
        );
        assert_eq!(keys.len(), choices.len());
        for (key, choice) in keys.iter().zip(choices) {
            let gpus = if key.get("gpus").is_some() { "--gpus-per-rank 1" } else { "" };
            let ours = cpus_and_gpus(
                &Sandbox::new(),
                &format!("--threads-per-core 1 {gpus} --topology {choice}"),
            );
            for (ours, theirs) in ours.iter().zip([key.get("cpus"), key.get("gpus")]) {
                let Some(theirs) = theirs else { continue };
                let theirs: Vec<_> =
                    list(theirs).iter().map(|value| value.to_string().replace('"', "")).collect();
                assert_eq!(*ours, theirs.join(" "), "{choice}");
            }
        }
    }
}
