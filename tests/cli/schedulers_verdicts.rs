//! What `check` refuses, doubts and lets pass under PBS, LSF and Flux.

use crate::schedulers::{assert_outcomes, job};
use crate::support::{GENOA, text};

const REFUSED: &str = "error[job-refused]";
const DOUBTED: &str = "warning[job-refused] note[not-modelled]";
const POLARIS_HEADER: &str = "#PBS -A x -q debug -l filesystems=home";

/// Each case's directive stands between `header` and `launch`, which gives `size`.
#[track_caller]
fn assert_headers(machine: &str, [header, launch, size]: [&str; 3], cases: &[(&str, &str)]) {
    let whole = |&(line, findings): &(&str, &str)| {
        (format!("{header} {line}\n{launch}"), format!("{size} {findings}").trim().to_owned())
    };
    let cases: Vec<_> = cases.iter().map(whole).collect();
    let cases: Vec<_> = cases.iter().map(|(script, it)| (script.as_str(), it.as_str())).collect();
    assert_outcomes(machine, &cases);
}

#[test]
fn pbs_refuses_options_and_values_that_none_of_its_kinds_takes() {
    let around = [POLARIS_HEADER, "mpiexec -n 1 ./a", "1/1"];
    #[rustfmt::skip]
    assert_headers("--topology polaris", around, &[
        ("-l select=1,walltime=1-00:00:00", REFUSED),
        ("-l select=1,walltime=2h", REFUSED),
        ("-l select=1,walltime=1.5h", REFUSED),
        ("-l select=1,walltime=5:00 -Z foo", REFUSED),
        ("-l select=1,walltime=5:00 --nodes=2", REFUSED),
        ("-l select=1,walltime=5:00,place=scater", REFUSED),
        ("-l walltime=5:00 -l select = 1", REFUSED),
        ("-l select=two,walltime=5:00", "error[job-refused] note[not-modelled]"),
        ("-l select=1:ncpus=all,walltime=5:00", "error[job-refused] note[not-modelled]"),
        ("-l select=1:ncpu=4,walltime=5:00", DOUBTED),
        ("-l select=1,walltime=5:00,filesystem=eagle", DOUBTED),
        ("-l select=1,walltime=0:00:30:00", DOUBTED),
        ("-l select=1,walltime=5:00 -l walltime=2h", DOUBTED),
        ("-l select=1,walltime=5:00 -N my job", DOUBTED),
        ("-l select=1:system=polaris:NCPUS=64,walltime=5:00.5,place=Scatter:group=tier0", ""),
        ("-l select=1,walltime=300 -p -10 -Vz -koed -W umask=022 # a comment", ""),
    ]);
    let elsewhere = ["#PBS -l nodes=1:ppn=1", "mpiexec -n 1 --cpu-bind core ./a", "1/1"];
    let cases = [("--venode=2", DOUBTED), ("-l walltime=1:00:00:00 -t 1-4 -d /tmp", "")];
    assert_headers(GENOA, elsewhere, &cases);
}

#[test]
fn bsub_and_flux_may_have_options_of_the_site() {
    let lsf = ["#BSUB -nnodes 1", "jsrun -n 4 -c 10 -g 1 -b rs ./a", "4/1"];
    #[rustfmt::skip]
    assert_headers("--topology lassen", lsf, &[
        ("-W 1h", DOUBTED),
        ("-Z 1", DOUBTED),
        ("-alloc_flag smt1", DOUBTED),
        ("-W 1:30/host -Jname -oo out -rn -ptl 5", ""),
    ]);
    let flux = ["#FLUX: -N 1", "flux run -N1 -o cpu-affinity=per-task ./a", "1/1"];
    #[rustfmt::skip]
    assert_headers(GENOA, flux, &[
        ("--bogus", DOUBTED),
        ("-t 1:00:00", REFUSED),
        ("--time=30min", REFUSED),
        ("--time=30 --job-name x -xu", ""),
        ("-t 1.5h", ""),
        ("-t inf", ""),
        ("\n#FLUX: --conf='''\n#FLUX: a = 1\n#FLUX: '''", "note[not-modelled]"),
    ]);
}

#[test]
fn a_fault_in_a_header_is_named_with_what_was_meant() {
    let report = |script: &str| job(script).run("check --topology polaris job.sh").stdout;
    for (script, phrase) in [
        ("#PBS -l select = 2", "write select=2"),
        ("#PBS -l select=1:ncpu=4", "write `ncpus` in place of `ncpu`"),
        ("#PBS -l select=1,place=scater", "write `scatter` in place of `scater`"),
        ("#BSUB -nnode 2", "write `-nnodes` in place of `-nnode`"),
        ("#flux: -N1 --exclusve", "write `--exclusive` in place of `--exclusve`"),
        ("#PBS -l select=<N>\nmpiexec -n 8 --ppn 4 ./a", "has one node, or whether PBS gives"),
    ] {
        assert!(report(script).contains(phrase), "{}", report(script));
    }
}

#[test]
fn a_pbs_job_that_asks_for_no_nodes_is_taken_to_have_one() {
    let header = format!("{POLARIS_HEADER},walltime=5:00\nn=$(wc -l < $PBS_NODEFILE)");
    #[rustfmt::skip]
    assert_headers("--topology polaris", [&header, "", ""], &[
        ("; mpiexec -n $((n * 32)) --ppn 32 ./a", "32/1 note[not-modelled]"),
        ("; mpiexec -n 64 --ppn 32 ./a", "64/2 note[not-modelled] note[not-modelled]"),
        ("; mpiexec -n $((n / 2)) ./a", "note[not-modelled] note[not-modelled]"),
    ]);
}

#[test]
fn a_launch_of_no_ranks_or_of_more_than_fit_is_refused() {
    #[rustfmt::skip]
    assert_outcomes(GENOA, &[
        ("#flux: -N 2\nflux run -n 200 ./a", "error[launcher-refuses]"),
        ("#flux: -N 2\nflux run -n 3 -c 25 ./a", "error[launcher-refuses]"),
        ("#flux: -N 2\nflux run -n 96 -o cpu-affinity=per-task ./a", "96/2"),
        ("#PBS -l select=1\nmpiexec -n 0 --cpu-bind core ./a", "error[launcher-refuses]"),
    ]);
}

#[test]
fn core_isolation_decides_the_cores_of_a_job() {
    let script = |isolation: &str, cores: u32| {
        format!("#BSUB -nnodes 1 -core_isolation {isolation}\njsrun -n 2 -c {cores} -g 2 -b rs ./a")
    };
    #[rustfmt::skip]
    assert_outcomes("--topology lassen", &[
        (&script("0", 22), "2/1"),
        (&script("0", 23), "error[launcher-refuses]"),
        (&script("1", 21), "2/1"),
        (&script("1", 22), "error[launcher-refuses]"),
        (&script("2", 21), "error[launcher-refuses]"),
        (&script("$N", 22), "2/1 note[not-modelled]"),
    ]);
    let cpus = job(&script("1", 21)).column("check --topology lassen job.sh", "cpus");
    assert_eq!(cpus, "4-87 92-175");
    let site = "scheduler = 'lsf'\n[partitions.batch]\ndefault = true\ntopology = 'lassen'";
    let undescribed = job(&script("0", 22)).file("site.toml", site);
    let verdict = undescribed.verdict("check --site site.toml job.sh");
    assert_eq!(verdict, "note[not-modelled] note[not-modelled]");
}

#[test]
fn jsrun_takes_words_for_all_and_any_arguments_for_its_mpi() {
    let sets = "-n 4 -c 10 -g 1 -b rs";
    #[rustfmt::skip]
    assert_headers("--topology lassen", ["#BSUB -nnodes 1\njsrun", "", "4/1"], &[
        ("-n 1 -c ALL_CPUS -g ALL_GPUS -a 4 -b packed:10 ./a", ""),
        ("-n ALL_HOSTS -r 4 -c 10 -g 1 -b rs ./a", ""),
        (&format!("--smpiargs=\"$X\" {sets} ./a"), ""),
        (&format!("--smpiargs \"-gpu $X\" {sets} ./a"), ""),
        (&format!("${{SMPIARGS}} {sets} ./a"), "note[assumed]"),
        (&format!("{sets} $SMPI_ARGS ./a"), "note[assumed]"),
    ]);
    let unknown = format!("#BSUB -nnodes 1\njsrun $FLAGS {sets} ./a");
    assert_outcomes("--topology lassen", &[(&unknown, "note[not-modelled]")]);
}

#[test]
fn launches_that_use_all_nodes_between_them_leave_none_idle() {
    let script = |hosts: &str| {
        let launch = "mpiexec -n 4 --ppn 4 --cpu-bind numa --hosts $h ./a";
        job(&format!("#PBS -l select=3\nfor h in $({hosts} $PBS_NODEFILE); do {launch}; done"))
    };
    let warns =
        |hosts| script(hosts).verdict(&format!("check {GENOA} job.sh")).contains("idle-nodes");
    assert_eq!(["cat", "head -n 2"].map(warns), [false, true]);
}

#[test]
fn crossing_a_cache_of_two_cores_matters_only_to_a_program_that_splits() {
    let sandbox = job("#BSUB -nnodes 1\njsrun -r 4 -a 1 -g 1 -c 7 -b rs ./a");
    let severity = |more: &str| {
        let finding =
            sandbox.finding(&format!("check --topology lassen job.sh {more}"), "straddle");
        text(&finding["severity"]).to_owned()
    };
    assert_eq!(["", "--split l3"].map(severity), ["note", "warning"]);
}
