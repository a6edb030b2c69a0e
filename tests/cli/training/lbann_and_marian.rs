//! LBANN's prototext and Marian's YAML.

use super::{CHECK, fixes, origin, script, verdict, verdict_of};
use crate::support::as_on_windows;

const EXPERIMENT: &str = "model {
  name: \"a } \\\" mini_batch_size: 1\" # {
  layer { mini_batch_size {} }
}
trainer {
  mini_batch_size: 6
}
";

#[test]
fn lbann_takes_its_batch_from_the_prototext_unless_a_flag_gives_it() {
    for saved in [EXPERIMENT.to_owned(), as_on_windows(EXPERIMENT)] {
        let job = |flags| {
            script(8, "", &format!("bin/lbann --prototext=e.prototext {flags}"))
                .file("e.prototext", &saved)
        };
        let flags = ["", "--mini_batch_size=16", "--procs_per_trainer=2", "--procs_per_trainer=3"];
        assert_eq!(
            flags.map(|it| verdict(&job(it))),
            ["warning[batch-too-small]", "", "", "error[parallel-shape]"]
        );
        assert_eq!(origin(&job(""), "batch-too-small"), "e.prototext:6");
        assert_eq!(fixes(&job(""), "batch-too-small")[0].0, "set mini_batch_size to 8");
    }
}

#[test]
fn a_prototext_that_only_old_lbann_reads_makes_idle_ranks_fatal() {
    let job =
        |text| verdict(&script(8, "", "lbann --prototext e.prototext").file("e.prototext", text));
    assert_eq!(
        job("trainer { mini_batch_size: 6 procs_per_trainer: 0 }"),
        "error[batch-too-small]"
    );
    assert_eq!(job("trainer { mini_batch_size: 6"), "note[not-modelled]");
}

const YAML: &str =
    "# Two GPUs for each process\nsync-sgd: true\ndevices:\n  - 0\n  - 1\nsharding: global\n";

#[test]
fn marians_shards_come_from_its_devices_and_its_flags_go_before_its_files() {
    for saved in [YAML.to_owned(), as_on_windows(YAML)] {
        let job = |ranks, flags| {
            script(ranks, "", &format!("marian -c train.yml {flags}")).file("train.yml", &saved)
        };
        let doubted = "warning[uneven-shards] note[not-modelled]";
        let jobs = [job(4, ""), job(3, ""), job(3, "--sharding local"), job(4, "-d 0 1 2")];
        assert_eq!(jobs.each_ref().map(verdict), ["", doubted, "", doubted]);
        assert_eq!(origin(&jobs[1], "uneven-shards"), "train.yml:4");
        assert_eq!(fixes(&jobs[1], "uneven-shards")[0].0, "set sharding to local");
        let sized =
            |parameters| verdict_of(&jobs[1], &format!("{CHECK} --parameters {parameters}"));
        assert_eq!([1024, 1536].map(sized), ["error[uneven-shards]", ""]);
    }
}

#[test]
fn marian_needs_nccl_and_synchronous_steps_for_several_processes() {
    for flags in ["--devices 0 1", "--sync-sgd --no-nccl", "--sync-sgd --cpu-threads 2"] {
        let job = |ranks| verdict(&script(ranks, "", &format!("marian train {flags}")));
        assert_eq!([2, 1].map(job), ["error[program-refuses]", ""], "{flags}");
    }
    assert_eq!(verdict(&script(2, "", "marian decode --devices 0 1")), "");
}
