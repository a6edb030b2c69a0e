//! How sbatch reads a script, and whether the job fits.

use rankplan_model::source::{Environment, Span, Word};
use rankplan_testing::machine;

use super::{Bench, NEW, OLD, SMALL, first_fix, script_with, verdicts};
use crate::slurm::{Submission, sbatch_option_count};

fn variable<'a>(submission: &'a Submission, name: &str) -> Option<&'a str> {
    submission.job.as_ref().unwrap().environment.get(name).map(|value| value.known().unwrap())
}

fn errors(submission: &Submission) -> Vec<&str> {
    let errors = submission.findings.iter().filter(|finding| finding.is_error());
    errors.map(|finding| finding.code.name()).collect()
}

#[test]
fn every_spelling_of_an_option_counts_and_the_last_wins() {
    let bench = Bench::small(NEW);
    for header in ["-n4", "-n 4", "--ntasks 4", "-n2 --ntasks=4", "-J 'a b#c' -n4 # -n8", "-On4"] {
        assert_eq!(variable(&bench.submit(header), "SLURM_NTASKS"), Some("4"), "{header}");
    }
}

#[test]
fn the_command_line_beats_variables_and_those_beat_the_script() {
    let environment = Environment::from([("SBATCH_JOB_NAME".into(), "variable".into())]);
    let name = |options: &[Word]| {
        let script = "#!/bin/sh\n#SBATCH -J script\n";
        let (job, _) = Bench::small(NEW).sbatch(script, options, &environment);
        variable(&job, "SLURM_JOB_NAME").unwrap().to_owned()
    };
    assert_eq!(name(&[]), "variable");
    assert_eq!(name(&["-Jline".into()]), "line");
    assert_eq!(sbatch_option_count(&["-N", "2", "--exclusive", "job.sh", "-x"].map(Into::into)), 3);
}

#[test]
fn a_skipped_directive_is_named_with_its_line_and_has_no_effect() {
    let cases = [
        ("set -e\n#SBATCH -n4", 3, "-n4\nset -e"),
        ("  #SBATCH -n4", 2, "-n4"),
        ("#sbatch -n4", 2, "-n4"),
        ("#SBTACH -n4", 2, "-n4"),
        ("# SBATCH -n4", 2, "-n4"),
    ];
    for (lines, line, fixed) in cases {
        let job = Bench::small(NEW).submit_script(&format!("#!/bin/bash\n{lines}\n"));
        let finding = job.findings.last().unwrap();
        assert_eq!(
            (finding.code.name(), finding.place.span.as_ref().map(Span::line)),
            ("ignored-directive", Some(line)),
            "{lines}"
        );
        assert_eq!(first_fix(&job.findings), Some(script_with(fixed)));
        assert_eq!(variable(&job, "SLURM_NTASKS"), None);
    }
}

#[test]
fn a_directive_turned_off_or_written_for_another_job_is_left_alone() {
    let script = "#!/bin/bash\n#SBATCH --exclusive\n##SBATCH -n4\nsbatch <<END\n#SBATCH -n2\nEND\n";
    assert_eq!(Bench::small(NEW).submit_script(script).findings, []);
}

#[test]
fn a_refusal_gives_the_actual_reason() {
    let cases = [
        ("-N1 -n9 --hint=nomultithread", "holds 8, with 1 CPU each out of 8"),
        ("-c17", "17 CPUs for one task, and a node has 16"),
        ("--mem-per-cpu=9000", "18000M of memory for 2 CPUs at 9000M each"),
        ("-N4", "needs 4 nodes and the partition has 3"),
        ("-p main,debug", "no partition `debug`"),
        ("-w n9", "no node n9"),
        ("-N1 -n5 --gpus-per-task=1", "4 GPUs"),
        ("-N1 --gpus=2 --cpus-per-gpu=9", "2 GPUs cannot be spread"),
        ("-n2 --gpus=4 --gpus-per-task=1", "--gpus to be its total"),
        ("-N1 --gpus=4 --cpus-per-gpu=3 --mem-per-cpu=2000", "with 1 to 2 on each"),
        ("--gres=gpus:1", "gpu:COUNT"),
        ("--mem=1G --mem-per-cpu=1G", "exclude each other"),
        ("--gres=gpu:5 --mem=16G", "16384M of memory"),
        ("--gres=gpu:5 --mem=16G -c17", "17 CPUs for one task"),
        ("--array=1-$N", "--array"),
        ("--mail-type=FINISH", "--mail-type"),
    ];
    for (header, reason) in cases {
        let job = Bench::small(NEW).submit(header);
        let error = job.findings.iter().find(|finding| finding.is_error()).expect(header);
        assert!(error.message.contains(reason), "{header}: {}", error.message);
        // What is refused for something other than its size still has its launch lines checked.
        let is_incidental =
            |option: &str| ["--mem", "--array", "--mail"].iter().any(|it| option.starts_with(it));
        assert_eq!(job.job.is_some(), header.split(' ').all(is_incidental), "{header}");
    }
}

#[test]
fn a_job_above_the_time_limit_pends_and_is_still_followed() {
    let job = Bench::small(NEW).submit("--exclusive -t 2:00:00");
    assert_eq!(verdicts(&job.findings), ["error job-pends"]);
    assert!(job.job.is_some());
    assert_eq!(Bench::small(NEW).submit_script(&first_fix(&job.findings).unwrap()).findings, []);
}

#[test]
fn the_releases_differ_in_what_they_refuse() {
    let cases: [(_, &[_], &[_]); 6] = [
        ("-N3 --ntasks-per-node=9 -c2", &["job-pends"], &["job-refused"]),
        ("-N1 -n49", &["job-pends"], &["job-refused"]),
        ("-N4", &["job-pends"], &["job-refused"]),
        ("-N1 -w n[1-2]", &["job-refused"], &[]),
        ("-J a\\ b", &["job-refused"], &[]),
        ("--ntasks-per-node=4 --gpus-per-task=1", &[], &["job-refused"]),
    ];
    for (header, old, new) in cases {
        assert_eq!(errors(&Bench::small(OLD).submit(header)), old, "{header}");
        assert_eq!(errors(&Bench::small(NEW).submit(header)), new, "{header}");
    }
}

#[test]
fn options_that_place_nothing_pass_quietly_and_without_a_site_no_limit_is_assumed() {
    let header = "--exclusive -N500 -p large -A lab -q debug -t 9-0 --mem=4T -C cpu -J run \
        -o %x-%j.out -e %x.err --mail-type=END,FAIL --mail-user=a@example.org --array=0-15:4%2 \
        --signal=B:USR1@60 --requeue --export=NONE --open-mode=append -d afterok:12 -L scratch \
        --reservation=course --switches=1 --gres=tmp:10G --cpu-freq=high --network=no_vni \
        --mem-bind=local --container-image=a.sqsh --uenv=prgenv --get-user-env --nice=10";
    for version in [OLD, NEW] {
        assert_eq!(Bench::without_site(version, machine(SMALL)).submit(header).findings, []);
    }
}

#[test]
fn what_is_not_modelled_says_so_and_is_no_error() {
    let bench = Bench::without_site(NEW, machine(SMALL));
    for header in ["--nvidia-mps", "-S2", "-N1,2", "--spread-job", "--gpus=1"] {
        let job = bench.submit(header);
        assert!(verdicts(&job.findings).contains(&"note not-modelled".into()), "{header}");
        assert!(errors(&job).is_empty(), "{header}");
    }
}

#[test]
fn the_script_is_told_its_allocation() {
    let old = Bench::small(OLD).submit("-N3 -n10 --ntasks-per-node=4 --exclusive");
    let new = Bench::small(NEW).submit("-N3 -n10 --ntasks-per-node=4 --exclusive -c2");
    assert_eq!(variable(&old, "SLURM_TASKS_PER_NODE"), Some("4(x3)"));
    assert_eq!(variable(&new, "SLURM_TASKS_PER_NODE"), Some("4,3(x2)"));
    assert_eq!(variable(&new, "SLURM_JOB_NODELIST"), Some("n[1-3]"));
    assert_eq!(variable(&new, "SLURM_JOB_CPUS_PER_NODE"), Some("16(x3)"));
    assert_eq!(variable(&new, "SLURM_TRES_PER_TASK"), Some("cpu=2"));
}

#[test]
fn pbs_lines_count_even_after_a_command() {
    let job = Bench::small(NEW).submit_script("#!/bin/sh\ntrue\n#PBS -l nodes=2:ppn=3\n");
    assert_eq!(variable(&job, "SLURM_NTASKS"), Some("6"));
}

#[test]
fn a_site_profile_says_what_its_partition_offers() {
    let profile =
        "[partitions.main]\nexclusive = true\ngpus = 2\nfeatures = ['ib']\ngpu-types = ['a100']";
    let bench = Bench::without_site(NEW, machine(SMALL)).at_site(profile);
    let job = bench.submit("-C ib --gres=gpu:a100:2");
    assert_eq!((variable(&job, "SLURM_CPUS_ON_NODE"), &*job.findings), (Some("16"), &[][..]));
    for header in ["-C opa", "--gres=gpu:v100:1"] {
        assert_eq!(errors(&bench.submit(header)), ["job-refused"], "{header}");
    }
}

#[test]
fn a_long_option_with_one_hyphen_is_pointed_out() {
    let findings = Bench::small(NEW).submit("--exclusive -output=log -n2").findings;
    assert_eq!(verdicts(&findings), ["warning silently-changed"]);
    assert_eq!(first_fix(&findings), Some(script_with("--exclusive --output=log -n2")));
}

#[test]
fn under_a_ceiling_shared_nodes_take_cores_in_turn() {
    let cases = [
        ("-N3 -n7 --ntasks-per-node=4 -c2", "6,4(x2)"),
        ("-N3 -n9 --ntasks-per-node=6", "4(x2),2"),
        ("-n7 --ntasks-per-node=6 --hint=nomultithread", "4,3"),
    ];
    for (header, cpus) in cases {
        let job = Bench::small(NEW).submit(header);
        assert_eq!(variable(&job, "SLURM_JOB_CPUS_PER_NODE"), Some(cpus), "{header}");
    }
}

#[test]
fn the_releases_differ_in_which_headers_they_take() {
    let cases = [("-N2 --ntasks-per-node=4 -mplane=2", OLD, NEW), ("--gres=gpu=1", NEW, OLD)];
    for (header, takes, refuses) in cases {
        assert!(errors(&Bench::small(takes).submit(header)).is_empty(), "{header}");
        assert_eq!(errors(&Bench::small(refuses).submit(header)), ["job-refused"], "{header}");
    }
}
