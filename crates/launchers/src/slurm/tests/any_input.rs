//! Every option with awkward values: the model answers, and does not panic.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use rankplan_testing::{machine, seeded};

use super::{Bench, NEW, OLD, SMALL, srun_with};
use crate::slurm::options::{self, Takes, Tool};
use crate::slurm::release::Release;

const VALUES: &str = "0 1 1 1 2 2 3 4 8 17 65535 2147483647 18446744073709551615 -1 1-3 2-1 1k 9T é \
    * n1 n[1-3] n1*0 gpu:2 gpu:4294967295 cpu=2 plane=1 plane=2147483647 arbitrary block,Pack \
    cyclic:fcyclic cores sockets ldoms rank_ldom map_cpu:1*2147483647 mask_ldom:f single:1 \
    per_task:9 map_gpu:4000000000 closest nomultithread 1:1:1 $X gpu:$X é,$X";

/// Options that place tasks come far more often than the others.
fn line(tool: Tool) -> impl Strategy<Value = String> {
    let marks = ["task", "node", "cpu", "gpu", "core", "mem", "distr", "over", "excl", "hint"];
    let specs = options::of(tool, Release::of(NEW)).into_iter().flat_map(|spec| {
        let weight = if marks.iter().any(|mark| spec.name.contains(mark)) { 10 } else { 1 };
        std::iter::repeat_n(spec, weight)
    });
    let option = (select(specs.collect_vec()), select(VALUES.split_whitespace().collect_vec()));
    let option = option.prop_map(|(spec, value)| match spec.takes {
        Takes::Value => format!("--{}={value}", spec.name),
        Takes::Nothing | Takes::OptionalValue => format!("--{}", spec.name),
    });
    proptest::collection::vec(option, 0..4).prop_map(|options| options.join(" "))
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_options_give_a_plan_or_a_reason(
        version in select(&[OLD, NEW]),
        has_site: bool,
        header in proptest::option::of(line(Tool::Sbatch)),
        options in line(Tool::Srun),
    ) {
        let bench = match has_site {
            true => Bench::small(version),
            false => Bench::without_site(version, machine(SMALL)),
        };
        let (launched, _) = bench.launch(header.as_deref(), &srun_with(&options), |_| {});
        let only_prints = ["--help", "--usage", "--version"].iter().any(|word| options.contains(word));
        prop_assert!(launched.plan.is_some() || !launched.findings.is_empty() || only_prints);
    }

    #[test]
    fn any_directive_gives_a_job_or_a_reason(text in "[-–=nNJt1 \"'\\\\#$:é\r\n]{0,12}") {
        let submission = Bench::small(NEW).submit(&text);
        prop_assert!(submission.job.is_some() || !submission.findings.is_empty());
    }
}
