//! What each kind of refusal points at, and what its fix makes of the text.

use rankplan_model::finding::{Finding, Safety};
use rankplan_model::source::Span;
use rankplan_testing::commands::{blamed, command, fixed};

use super::{Bench, NEW, OLD, first_fix, verdicts};
use crate::Call;
use crate::slurm::srun_together;

const SAFE: Safety = Safety::Safe;
const UNSAFE: Safety = Safety::Unsafe;

/// The text after the first fix that has edits, and whether it is safe.
fn fix_of(finding: &Finding) -> Option<(String, Safety)> {
    finding.fixes.iter().find_map(|fix| Some((fixed(fix)?, fix.safety)))
}

fn the_error(findings: &[Finding]) -> &Finding {
    findings.iter().find(|finding| finding.is_error()).expect("an error")
}

#[test]
fn a_faulty_directive_is_pointed_at_and_gets_a_fix_that_is_accepted() {
    let cases = [
        ("–ntasks=4", "–ntasks=4", Some(("--ntasks=4", SAFE))),
        ("--ntasks = 4  # a = b", "=", Some(("--ntasks=4  # a = b", SAFE))),
        ("--job-name = a", "a", Some(("--job-name=a", SAFE))),
        ("--exclusive user", "user", Some(("--exclusive=user", SAFE))),
        ("ntasks=4", "ntasks=4", Some(("--ntasks=4", SAFE))),
        ("--ntasks-per-nod3=4", "--ntasks-per-nod3", Some(("--ntasks-per-node=4", SAFE))),
        ("-n=4", "=4", Some(("-n4", SAFE))),
        ("--mem='1.5G'", "1.5G", Some(("--mem='1536M'", SAFE))),
        ("-t 0.5h # short", "0.5h", Some(("-t 00:30:00 # short", SAFE))),
        ("-t 1h30m", "1h30m", None),
        ("-t x -t 5", "x", None),
        ("--gres=gpus:1", "gpus:1", Some(("--gres=gpu:1", SAFE))),
        ("-J 'a b ", "'a b", Some(("-J 'a b' ", SAFE))),
        ("--nt=4", "--nt", None),
        ("-n4 -Y", "-Y", None),
        ("--hold=1", "--hold=1", None),
        ("-n4 --time", "--time", None),
        ("--mem=1G --mem-per-cpu 1G", "--mem-per-cpu 1G", Some(("--mem=1G", UNSAFE))),
        ("-n2 --gpus=4 --gpus-per-task=1", "--gpus-per-task=1", None),
        ("-N1 -n17", "-N1", Some(("-N2 -n17", UNSAFE))),
        ("-n100", "-n100", Some(("-n48", UNSAFE))),
        ("-N1\n#SBATCH -c17", "-c17", Some(("-N1\n#SBATCH -c16", UNSAFE))),
        (
            "--tasks-per-node=17",
            "--tasks-per-node=17",
            Some(("--tasks-per-node=9\n#SBATCH --nodes=2\n#SBATCH --ntasks=17", UNSAFE)),
        ),
        ("--mem=16G", "--mem=16G", Some(("--mem=16000M", UNSAFE))),
        (
            "--ntasks-per-node=8 -c2 --mem-per-cpu=2G",
            "--mem-per-cpu=2G",
            Some(("--ntasks-per-node=8 -c2 --mem-per-cpu=1000M", UNSAFE)),
        ),
        (
            "--gres=tmp:1,gpu:a100:5",
            "--gres=tmp:1,gpu:a100:5",
            Some(("--gres=tmp:1,gpu:a100:4", UNSAFE)),
        ),
        ("-N1 --gpus=5", "--gpus=5", Some(("-N2 --gpus=5", UNSAFE))),
        ("-p mian", "mian", Some(("-p main", UNSAFE))),
        ("-w n1,n[8-9]", "n[8-9]", None),
        ("-w n1,n2 -x n2", "n2", None),
        ("-t 2:00:00", "-t 2:00:00", Some(("-t 01:00:00", UNSAFE))),
        ("-J a\n#PBS -l nodes=4", "-l nodes=4", None),
    ];
    let bench = Bench::small(NEW);
    for (faulty, text, fix) in cases {
        let findings = bench.submit(faulty).findings;
        let error = the_error(&findings);
        let script = |(header, safety)| (format!("#!/bin/bash\n#SBATCH {header}\n"), safety);
        assert_eq!((blamed(error), fix_of(error)), (Some(text), fix.map(script)), "{faulty}");
        let after = fix.into_iter().flat_map(|(header, _)| bench.submit(header).findings);
        assert_eq!(after.filter(Finding::is_error).count(), 0, "{faulty}");
    }
}

#[test]
fn a_file_in_the_wrong_encoding_is_refused_at_its_line() {
    let cases = [
        ("\u{feff}#!/bin/sh\n", 1, "byte-order mark", Some("#!/bin/sh\n")),
        ("\n#!/bin/sh\n", 1, "first line", Some("#!/bin/sh\n")),
        ("#!/bin/sh\ntrue\r\nfalse\r\n", 2, "CRLF", Some("#!/bin/sh\ntrue\nfalse\n")),
        ("#!/bin/sh\n\n\0", 3, "NUL", None),
    ];
    for (script, line, reason, after) in cases {
        let mut findings = Bench::small(OLD).submit_script(script).findings;
        findings.retain(Finding::is_error);
        assert_eq!(verdicts(&findings), ["error job-refused"]);
        assert_eq!(findings[0].place.span.as_ref().map(Span::line), Some(line));
        assert!(findings[0].message.contains(reason), "{}", findings[0].message);
        assert_eq!(first_fix(&findings).as_deref(), after);
    }
}

#[test]
fn a_fix_of_a_directive_keeps_the_line_ends() {
    let findings = Bench::small(NEW).submit_script("#!/bin/sh\r\n #SBATCH -n2 # two\r\n").findings;
    assert_eq!(fix_of(findings.last().unwrap()).unwrap().0, "#!/bin/sh\r\n#SBATCH -n2 # two\r\n");
}

#[test]
fn a_misfit_on_the_command_line_of_sbatch_is_fixed_there() {
    let (environment, options) = command("-J a --nodes 4");
    let findings =
        Bench::small(NEW).sbatch("#!/bin/sh\n#SBATCH -N1\n", &options, &environment).0.findings;
    assert_eq!(blamed(&findings[0]), Some("--nodes 4"));
    assert_eq!(first_fix(&findings).unwrap(), "-J a --nodes 3");
}

#[test]
fn a_refused_srun_line_is_pointed_at_and_gets_a_fix_that_starts() {
    let whole = "-N1 --exclusive";
    let cases = [
        (whole, "--ntsks=2", "--ntsks", Some(("--ntasks=2", SAFE))),
        (whole, "–ntasks=2", "–ntasks=2", Some(("--ntasks=2", SAFE))),
        (whole, "--cpu-bind=v,coers", "coers", Some(("--cpu-bind=v,cores", SAFE))),
        (whole, "-np 2 --bind-to core", "p", Some(("-n 2 --cpu-bind core", SAFE))),
        (whole, "-n x -n 2", "x", None),
        (whole, "--exact --whole", "--whole", Some(("--exact", UNSAFE))),
        (whole, "-N1 -m arbitrary -w n1", "-N1", None),
        (whole, "-n2 -m arbitrary -w n1", "-n2", None),
        (whole, "-w n1,n3", "n3", None),
        (whole, "-n3 --mem-bind=map_mem:0,1,2", "--mem-bind=map_mem:0,1,2", None),
        (whole, "-n2 -c2 --cpu-bind=map_cpu:0,3", "3", Some(("-n2 --cpu-bind=map_cpu:0,3", SAFE))),
        (whole, "--gres=gpu:5", "--gres=gpu:5", Some(("--gres=gpu:4", UNSAFE))),
        ("-N1 -n2", "--cpu-bind=rank_ldom", "--cpu-bind=rank_ldom", None),
        ("-N1 -n8", "-n12", "-n12", Some(("-n8", UNSAFE))),
        ("-N1 -c8", "-n4", "-n4", Some(("--cpus-per-task=2 -n4", UNSAFE))),
        ("-N2 -n4", "-N 3", "-N 3", Some(("-N 2", UNSAFE))),
        ("-N3 --exclusive", "--gpus=2", "--gpus=2", Some(("--nodes=2 --gpus=2", UNSAFE))),
        ("-n2 --mem=1G", "--mem=2G", "--mem=2G", Some(("--mem=1024M", UNSAFE))),
        (
            "--threads-per-core=1",
            "--threads-per-core=2",
            "--threads-per-core=2",
            Some(("--threads-per-core=1", UNSAFE)),
        ),
    ];
    let bench = Bench::small(NEW);
    for (header, options, text, fix) in cases {
        let findings = bench.run(header, options).findings;
        let line = |(options, safety)| (format!("srun {options} app"), safety);
        let error = the_error(&findings);
        assert_eq!((blamed(error), fix_of(error)), (Some(text), fix.map(line)), "{options}");
        assert!(
            fix.is_none_or(|(options, _)| bench.run(header, options).plan.is_some()),
            "{options}"
        );
    }
}

#[test]
fn a_fix_leaves_the_programs_own_words_alone() {
    let (launched, _) = Bench::small(NEW).launch(Some("-n2"), "srun -np 2 app -np 3", |_| {});
    assert_eq!(first_fix(&launched.findings).unwrap(), "srun -n 2 app -np 3");
}

#[test]
fn a_variable_is_blamed_at_its_value_and_a_missing_program_nowhere() {
    let cases = [
        ("SLURM_CPU_BIND=v,coers srun app", Some("coers")),
        ("SLURM_CPUS_PER_TASK=3 srun app", Some("3")),
        ("srun -n1", None),
    ];
    for (line, text) in cases {
        let (launched, _) = Bench::small(NEW).launch(Some("-c2"), line, |_| {});
        assert_eq!(blamed(the_error(&launched.findings)), text, "{line}");
    }
}

#[test]
fn what_a_line_inherits_is_shown_on_the_line_with_its_origin_in_the_header() {
    let line = "OMP_NUM_THREADS=2 srun app";
    let findings = Bench::small(NEW).launch(Some("--export=NONE"), line, |_| {}).0.findings;
    assert_eq!(blamed(&findings[0]), Some("srun app"));
    assert_eq!(findings[0].place.origin.as_ref().map(Span::text), Some("NONE"));
    assert_eq!(first_fix(&findings).unwrap(), "OMP_NUM_THREADS=2 srun --export=ALL app");
}

#[test]
fn a_host_file_is_blamed_at_its_line() {
    let bench = Bench { host_file: Some("n1 # n3\r\nn3\r\n".into()), ..Bench::small(NEW) };
    let findings = bench.run("-N2 --exclusive", "-n2").findings;
    let span = the_error(&findings).place.span.as_ref().unwrap();
    assert_eq!((span.source().name.as_deref(), span.line(), span.text()), (Some("hosts"), 2, "n3"));
}

#[test]
fn steps_that_wait_for_each_other_are_all_fixed() {
    let bench = Bench::small(NEW);
    let job = bench.submit("-N1 --exclusive").job.unwrap();
    let (_, words) = command("srun -n1 a srun -n2 b");
    let call = |words| Call { words, environment: &job.environment, read_file: &|_| None };
    let calls = [call(&words[..3]), call(&words[3..]), call(&words[3..])];
    let finding = bench.on_cluster(|cluster| srun_together(&calls, &job, cluster)).unwrap();
    assert_eq!(fix_of(&finding), Some(("srun --exact -n1 a srun --exact -n2 b".into(), SAFE)));
    assert_eq!(finding.fixes[0].edits.len(), 2);
}
