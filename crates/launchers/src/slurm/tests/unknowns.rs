//! Values that cannot be known stop the model only where it needs them.

use rankplan_testing::commands::{blamed, command};

use super::{Bench, NEW, first_fix, placed, seats, verdicts};
use crate::Launched;
use crate::slurm::sbatch_option_count;

fn launch(line: &str) -> Launched {
    Bench::small(NEW).launch(Some("-N1 --exclusive"), line, |_| {}).0
}

#[test]
fn a_value_that_is_needed_stops_the_model_and_is_pointed_at() {
    let lines = [
        "srun -n $X app",
        "srun -n$X app",
        "srun -w $X app",
        "SLURM_HOSTFILE=$X srun app",
        "srun --hint=$X app",
        "SLURM_DIST_PLANESIZE=$X srun -m plane app",
        "srun --gres=gpu:$X app",
        "srun $X app",
        "srun -n2 $X",
        "srun --$X app",
        "srun --cpu-$X=1 app",
        "srun -l$X app",
    ];
    for line in lines {
        let launched = launch(line);
        assert_eq!(verdicts(&launched.findings), ["note not-modelled"], "{line}");
        assert_eq!((blamed(&launched.findings[0]), launched.plan), (Some("$X"), None), "{line}");
    }
}

#[test]
fn a_value_that_only_binds_leaves_the_ranks_and_their_nodes() {
    for line in [
        "srun -n2 --cpu-bind=map_cpu:0,$X app",
        "SLURM_CPU_BIND=$X srun -n2 app",
        "srun -n2 --gpu-bind=$X app",
    ] {
        let launched = launch(line);
        assert_eq!(verdicts(&launched.findings), ["note not-modelled"], "{line}");
        assert_eq!((placed(&launched).len(), launched.is_binding_unknown), (2, true), "{line}");
    }
}

#[test]
fn any_other_value_stops_nothing_and_hides_no_error() {
    let lines = [
        "srun ... -o $X -e$X -J $X --time=$X --mem=$X -p $X -C $X -d afterok:$X app",
        "srun ... --export=ALL,A=$X --mpi=$X app $X",
        "A=$X SLURM_JOB_ID=$X SLURM_CPU_BIND=$X SLURM_HINT=$X SLURM_NTASKS=$X srun ... app",
        "SLURM_DIST_PLANESIZE=$X srun ... $HOME/app",
        "srun ... -- $X",
    ];
    for line in lines {
        let good = launch(&line.replace("...", "-n2 --cpu-bind=cores"));
        assert_eq!((&*seats(&good), &*good.findings), ("n1:0,8 n1:4,12", &[][..]), "{line}");
        let bad = launch(&line.replace("...", "-n2 --cpu-bind=coers")).findings;
        assert_eq!(verdicts(&bad), ["error launcher-refuses"], "{line}");
        assert_eq!(first_fix(&bad), Some(line.replace("...", "-n2 --cpu-bind=cores")));
    }
}

#[test]
fn an_error_that_no_value_or_later_word_cures_is_still_an_error() {
    let cases = [
        ("srun -n $N --cpu-bind=coers app", "coers"),
        ("srun --cpu-bind=$B --hint=a --gres=gpus:1 app", "gpus:1"),
        ("srun -n $N --exact --whole app", "--whole"),
        ("srun -n two $FLAGS app", "two"),
        ("srun --ntsks=2 $FLAGS app", "--ntsks"),
        ("srun --exact --whole $FLAGS app", "--whole"),
    ];
    for (line, text) in cases {
        let findings = launch(line).findings;
        assert_eq!(verdicts(&findings), ["error launcher-refuses"], "{line}");
        assert_eq!(blamed(&findings[0]), Some(text), "{line}");
    }
}

#[test]
fn an_error_that_an_unknown_word_may_cure_is_a_warning() {
    let findings = launch("srun --cpu-bind=coers $FLAGS app").findings;
    assert_eq!(verdicts(&findings), ["warning launcher-refuses", "note not-modelled"]);
    assert_eq!(first_fix(&findings).unwrap(), "srun --cpu-bind=cores $FLAGS app");
}

#[test]
fn a_check_that_is_left_out_is_named_and_the_plan_stands() {
    let bench = Bench::small(NEW);
    let cases = [
        (Some("-N2 --exclusive"), "srun -N1 -w $X app"),
        (Some("--exclusive"), "srun --export=$X app"),
        (Some("--exclusive --mem=1G"), "srun --mem=$X app"),
        (None, "srun --exclusive -t $X app"),
    ];
    for (header, line) in cases {
        let (launched, _) = bench.launch(header, line, |_| {});
        assert_eq!(verdicts(&launched.findings), ["note not-modelled"], "{line}");
        assert_eq!(blamed(&launched.findings[0]), Some("$X"), "{line}");
        assert!(launched.plan.is_some(), "{line}");
    }
}

#[test]
fn what_is_handed_on_keeps_its_place_and_its_unknown_parts() {
    let launched = launch("srun --export=ALL,A=x$Y,B=2 $HOME/app");
    let (variables, program) = (&launched.variables[0], &launched.programs[0][0]);
    assert_eq!(&*variables["A"].known().unwrap_err().name, "$Y");
    assert_eq!(variables["B"].literal().unwrap().column(), 27);
    assert_eq!(&*program.known().unwrap_err().name, "$HOME");

    let (environment, words) = command("-J $NAME --array=$TASKS $SCRIPT");
    assert_eq!(sbatch_option_count(&words), 3);
    let (submitted, _) =
        Bench::small(NEW).sbatch("#!/bin/sh\n#SBATCH -n 4\n", &words[..3], &environment);
    let variables = submitted.job.unwrap().environment;
    assert!(
        !variables["SLURM_JOB_NAME"].is_known() && !variables["SLURM_ARRAY_TASK_ID"].is_known()
    );
    assert_eq!(variables["SLURM_NTASKS"].literal().unwrap().line(), 2);
}
