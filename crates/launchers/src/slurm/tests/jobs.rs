//! How sbatch reads a script, and whether the job fits.

use rankplan_testing::machine;

use super::{Bench, NEW, OLD, SMALL, correction, verdicts};
use crate::plain::Environment;
use crate::slurm::{Submission, sbatch_option_count, submit};

fn variable<'a>(submission: &'a Submission, name: &str) -> Option<&'a str> {
    submission.job.as_ref().unwrap().environment.get(name).map(String::as_str)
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
    let name = |options: &[String]| {
        let script = "#!/bin/sh\n#SBATCH -J script\n";
        let job = Bench::small(NEW).on_cluster(|at| submit(script, options, &environment, at));
        variable(&job, "SLURM_JOB_NAME").unwrap().to_owned()
    };
    assert_eq!(name(&[]), "variable");
    assert_eq!(name(&["-Jline".into()]), "line");
    assert_eq!(sbatch_option_count(&["-N", "2", "--exclusive", "job.sh", "-x"].map(Into::into)), 3);
}

#[test]
fn a_skipped_directive_is_named_with_its_line_and_has_no_effect() {
    let cases = [
        ("set -e\n#SBATCH -n4", 3, None),
        ("  #SBATCH -n4", 2, Some("#SBATCH -n4")),
        ("#sbatch -n4", 2, Some("#SBATCH -n4")),
        ("#SBTACH -n4", 2, Some("#SBATCH -n4")),
        ("# SBATCH -n4", 2, Some("#SBATCH -n4")),
    ];
    for (lines, line, corrected) in cases {
        let job = Bench::small(NEW).submit_script(&format!("#!/bin/bash\n{lines}\n"));
        let finding = job.findings.last().unwrap();
        assert_eq!(
            (finding.code.name(), finding.line),
            ("ignored-directive", Some(line)),
            "{lines}"
        );
        assert_eq!(correction(&job.findings), corrected);
        assert_eq!(variable(&job, "SLURM_NTASKS"), None);
    }
}

#[test]
fn a_directive_turned_off_or_written_for_another_job_is_left_alone() {
    let script = "#!/bin/bash\n#SBATCH --exclusive\n##SBATCH -n4\nsbatch <<END\n#SBATCH -n2\nEND\n";
    assert_eq!(Bench::small(NEW).submit_script(script).findings, []);
}

#[test]
fn a_file_in_the_wrong_encoding_is_refused_at_its_line() {
    let cases = [
        ("\u{feff}#!/bin/bash\n#SBATCH -n2\n", 1, "byte-order mark"),
        ("\n#!/bin/bash\n", 1, "first line"),
        ("#!/bin/bash\ntrue\r\n", 2, "CRLF"),
    ];
    for (script, line, reason) in cases {
        let job = Bench::small(OLD).submit_script(script);
        assert_eq!(verdicts(&job.findings), ["error job-refused"]);
        assert_eq!(job.findings[0].line, Some(line));
        assert!(job.findings[0].message.contains(reason), "{}", job.findings[0].message);
    }
}

#[test]
fn a_faulty_directive_gets_a_correction_that_is_accepted() {
    let cases = [
        ("–ntasks=4", "--ntasks=4"),
        ("--ntasks = 4", "--ntasks=4"),
        ("--exclusive user", "--exclusive=user"),
        ("--ntasks-per-nod3=4", "--ntasks-per-node=4"),
        ("-n=4", "--ntasks=4"),
        ("--mem=1.5G", "--mem=1536M"),
        ("-t 0.5h", "--time=30"),
        ("-J 'a b", "-J 'a b'"),
        ("-N1 -n17", "--nodes=2 -n17"),
        ("--mem=16G", "--mem=16000M"),
        ("--gres=gpu:5", "--gres=gpu:4"),
    ];
    let bench = Bench::small(NEW);
    for (faulty, mended) in cases {
        let job = bench.submit(faulty);
        assert_eq!(
            (errors(&job), job.findings[0].line),
            (vec!["job-refused"], Some(2)),
            "{faulty}"
        );
        assert_eq!(correction(&job.findings), Some(&*format!("#SBATCH {mended}")));
        assert!(errors(&bench.submit(mended)).is_empty(), "{mended}");
    }
}

#[test]
fn a_refusal_gives_the_actual_reason() {
    let cases = [
        ("-N1 -n9 --hint=nomultithread", "holds 8, with 1 CPU each out of 8"),
        ("-c17", "17 CPUs for one task, and a node has 16"),
        ("--mem-per-cpu=9000", "18000M of memory on a node for 2 CPUs"),
        ("-N4", "needs 4 nodes and the partition has 3"),
        ("-p main,debug", "no partition `debug`"),
        ("-w n9", "no node n9"),
        ("-N1 -n5 --gpus-per-task=1", "4 GPUs"),
        ("-N1 --gpus=2 --cpus-per-gpu=9", "2 GPUs cannot be spread"),
        ("-n2 --gpus=4 --gpus-per-task=1", "--gpus to be its total"),
        ("--gres=gpus:1", "gpu:COUNT"),
        ("--mem=1G --mem-per-cpu=1G", "exclude each other"),
        ("--array=1-$N", "--array"),
        ("--mail-type=FINISH", "--mail-type"),
    ];
    for (header, reason) in cases {
        let job = Bench::small(NEW).submit(header);
        let error = job.findings.iter().find(|finding| finding.is_error()).expect(header);
        assert!(error.message.contains(reason), "{header}: {}", error.message);
        assert!(job.job.is_none());
    }
}

#[test]
fn a_job_above_the_time_limit_pends_and_is_still_followed() {
    let job = Bench::small(NEW).submit("--exclusive -t 2:00:00");
    assert_eq!(verdicts(&job.findings), ["error job-pends"]);
    assert!(job.job.is_some());
    let mended = correction(&job.findings).unwrap().strip_prefix("#SBATCH ").unwrap();
    assert_eq!(Bench::small(NEW).submit(mended).findings, []);
}

#[test]
fn the_releases_differ_in_what_they_refuse() {
    let cases: [(_, &[_], &[_]); 4] = [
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
    for header in ["-n2\n#SBATCH hetjob\n#SBATCH -n2", "-S0", "-N1,2", "--spread-job", "--gpus=1"] {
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
fn a_misfit_is_corrected_on_the_line_of_the_option_to_change() {
    let cases = [
        ("--ntasks-per-node=8 -c2\n#SBATCH --mem-per-cpu=2G", 3, "--mem-per-cpu=1000M"),
        ("-n100", 2, "--ntasks=48"),
        ("-N1\n#SBATCH -c17", 3, "--cpus-per-task=16"),
        ("-p mian", 2, "--partition=main"),
    ];
    for (header, line, mended) in cases {
        let findings = Bench::small(NEW).submit(header).findings;
        assert_eq!(correction(&findings), Some(&*format!("#SBATCH {mended}")), "{header}");
        assert_eq!(findings[0].line, Some(line), "{header}");
    }
}

#[test]
fn a_long_option_with_one_hyphen_is_pointed_out() {
    let findings = Bench::small(NEW).submit("--exclusive -output=log -n2").findings;
    assert_eq!(verdicts(&findings), ["warning silently-changed"]);
    assert_eq!(correction(&findings), Some("#SBATCH --exclusive --output=log -n2"));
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
