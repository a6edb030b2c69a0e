//! `check` on scripts for PBS, LSF, Flux and Grid Engine, and on the launchers that they use.

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, as_on_windows, list, text};

const OPEN_MPI: &str = "--topology genoa-2x24 --mpi openmpi@4.1.4";

const SITE: &str = r#"
scheduler = "pbs"
launcher = "pals"
[defaults]
topology = "genoa-2x24"
refuses = true
[partitions.small]
default = true
max-nodes = 2
max-time = "1:00:00"
memory = "64G"
[partitions.whole]
exclusive = true
cpu-bind = "none"
required = ["account", "filesystems"]
"#;

pub fn job(script: &str) -> Sandbox {
    Sandbox::new().file("job.sh", format!("#!/bin/bash\n{script}\n")).file("site.toml", SITE)
}

/// `8/2 4/1 warning[straddle]`: the ranks and nodes of each launch, then the findings.
/// What another release would do is left out.
fn outcome(sandbox: &Sandbox, arguments: &str) -> String {
    let report = sandbox.json(&format!("check {arguments}"));
    let sizes = list(&report["launches"]).iter().filter(|it| !it["rank_count"].is_null());
    let sizes = sizes.map(|it| format!("{}/{}", it["rank_count"], it["node_count"]));
    let findings = list(&report["findings"]).iter().filter(|it| it["code"] != "version-dependent");
    let labels = findings.map(|it| format!("{}[{}]", text(&it["severity"]), text(&it["code"])));
    sizes.chain(labels).join(" ")
}

#[track_caller]
pub fn assert_outcomes(surroundings: &str, cases: &[(&str, &str)]) {
    let arguments = format!("{surroundings} job.sh");
    let found = cases.iter().map(|&(script, _)| (script, outcome(&job(script), &arguments)));
    let wrong = found.zip(cases).filter(|((_, found), (_, expected))| found != expected);
    assert_eq!(wrong.map(|(found, _)| found).collect_vec(), []);
}

#[test]
fn pbs_grants_what_its_chunks_ask_for() {
    let run = "mpirun --bind-to core ./app";
    #[rustfmt::skip]
    let cases = [
        ("#PBS -l select=2:ncpus=4:mpiprocs=4", "8/2 note[assumed]"),
        ("#PBS -l select=2:ncpus=4:mpiprocs=4,place=scatter", "8/2"),
        ("#PBS -lselect=3:ncpus=4:mpiprocs=4\n#PBS -l place=pack", "12/1"),
        ("#PBS -l select=1:ncpus=4:mpiprocs=4 -l place=excl", "4/1 warning[idle-cores]"),
        ("#PBS -l select=1:ncpus=48:mpiprocs=48+2:ncpus=48:mpiprocs=48", "144/3"),
        ("#PBS -l ncpus=96", "96/2"),
        ("#PBS -l nodes=2:ppn=6,walltime=10:00 # two nodes", "12/2"),
        ("#PBS -l nodes=a1:ppn=2+a2:ppn=2", "4/2"),
        ("#PBS -l select=1:ncpus=2:mpiprocs=2\ndate\n#PBS -l select=9", "2/1 warning[ignored-directive]"),
        ("#PBS -l nodes=1:ppn=2\ncat >next.sh <<E\n#PBS -l nodes=9\nE", "2/1"),
        ("#PBS -l select=1:ncpus=48:mpiprocs=48\n#PBS -l mem=4gb", "48/1 error[job-refused]"),
        ("#PBS -l select=1:ncpus=64:mpiprocs=48", "48/1 error[job-pends]"),
        ("#PBS -l select=1:ncpus=8:mpiprocs=2:ompthreads=4", "2/1 warning[too-many-threads] warning[idle-cores]"),
    ];
    let scripts = cases.map(|(header, expected)| (format!("{header}\n{run}"), expected));
    assert_outcomes(OPEN_MPI, &scripts.each_ref().map(|(script, it)| (script.as_str(), *it)));
}

#[test]
fn no_error_rests_on_what_a_header_leaves_open() {
    #[rustfmt::skip]
    assert_outcomes(OPEN_MPI, &[
        ("#PBS -l select=1:ncpus=48\nmpirun -np 48 --bind-to core ./app", "48/1 warning[launcher-refuses] note[not-modelled]"),
        ("#PBS -l select=1:ncpus=48:mpiprocs=4\nmpirun -np 48 ./app", "error[launcher-refuses]"),
        ("#PBS -l select=<N>:ncpus=48:mpiprocs=48\nmpirun -np 96 --bind-to core ./app", "96/2 error[placeholder] note[not-modelled] note[not-modelled]"),
    ]);
}

#[test]
fn a_script_is_told_about_its_job() {
    #[rustfmt::skip]
    assert_outcomes("--topology genoa-2x24 --mpi mpich", &[
        ("#PBS -l select=1:ncpus=6\nmpiexec -n $NCPUS -bind-to core ./app", "6/1"),
        ("#PBS -l ncpus=96,ngpus=8\nmpiexec -n $PBS_NGPUS -ppn 4 -bind-to core ./app", "8/2"),
        ("#PBS -l nodes=2:ppn=3\nmpiexec -n $PBS_NP -bind-to core ./app", "6/2"),
        ("#PBS -l nodes=2:ppn=3 -v N=6\nmpiexec -f $PBS_NODEFILE -n $N -bind-to core ./app", "6/2"),
        ("#BSUB -n 6 -R span[ptile=3]\nmpiexec -n $LSB_DJOB_NUMPROC -f $LSB_DJOB_HOSTFILE -bind-to core ./app", "6/2"),
        ("#$ -cwd -pe mpi 96\nmpiexec -n $NSLOTS -bind-to core ./app", "96/2 note[not-modelled]"),
    ]);
}

#[test]
fn the_submitting_command_overrides_the_header() {
    let pbs = job("#PBS -l nodes=1:ppn=2\nmpirun --bind-to core ./app");
    assert_eq!(outcome(&pbs, &format!("{OPEN_MPI} -- qsub -V -l nodes=3:ppn=2 job.sh")), "6/3");
    let lsf = job("#BSUB -n 2 -R 'span[ptile=2]'\nmpirun --bind-to core ./app");
    assert_eq!(outcome(&lsf, &format!("{OPEN_MPI} -- 'bsub -n 6 < job.sh'")), "6/3");
    let flux = job("#flux: -N1\nflux run -N3 -o cpu-affinity=per-task ./app");
    assert_eq!(outcome(&flux, &format!("{GENOA} -- flux batch -N 3 job.sh")), "3/3");
}

#[test]
fn a_queue_has_its_limits_and_demands() {
    let run = "mpiexec -n 2 --ppn 2 ./app";
    #[rustfmt::skip]
    let cases = [
        ("select=1:ncpus=2", "2/1"),
        ("select=1:ncpus=2,walltime=2:00:00", "2/1 error[job-refused]"),
        ("select=3:ncpus=2,place=scatter", "2/1 error[job-refused] warning[idle-nodes]"),
        ("select=1:ncpus=2:mem=100gb", "2/1 error[job-pends]"),
        ("select=1:ncpus=2 -q other", "2/1 error[job-refused]"),
        ("select=1:ncpus=2 -q whole@server -A x", "2/1 warning[job-refused] note[shared-cores]"),
        ("select=1:ncpus=2,filesystems=home -q whole -A x", "2/1 note[shared-cores]"),
    ];
    let scripts = cases.map(|(header, expected)| (format!("#PBS -l {header}\n{run}"), expected));
    assert_outcomes(
        "--site site.toml",
        &scripts.each_ref().map(|(script, it)| (script.as_str(), *it)),
    );
    let script =
        "#PBS -A x -q other -l select=1,walltime=5:00,filesystems=home\nmpiexec -n 32 ./app";
    assert_outcomes("--topology polaris", &[(script, "32/1 note[assumed]")]);
}

#[test]
fn lsf_and_flux_headers_give_their_nodes() {
    #[rustfmt::skip]
    assert_outcomes(OPEN_MPI, &[
        ("#BSUB -n 16\n#BSUB -R \"span[ptile=4]\"\nmpirun --bind-to core ./app", "16/4"),
        ("#BSUB -n16 -R 'rusage[mem=4] span[hosts=1]'\nmpirun --bind-to core ./app", "16/1"),
        ("#BSUB -n 64 -R span[hosts=1]\nmpirun -np 48 --bind-to core ./app", "48/1 error[job-pends]"),
        ("#BSUB -n 96\nmpirun --bind-to core ./app", "96/2 note[assumed]"),
        ("#flux: --nodes=2\nflux run -N2 -n4 -c24 -o cpu-affinity=per-task ./app", "4/2"),
        ("#flux: -N 2\nn=($(flux resource info))\nflux run -N$n -o cpu-affinity=per-task ./app", "2/2"),
        ("#flux: -N 3\nflux run -N$(flux resource list -s up -no {nnodes}) -o cpu-affinity=per-task ./app", "3/3"),
        ("#BSUB -n 1\n./serial", ""),
        ("#flux: -N 2\nflux run -N3 ./app", "error[launcher-refuses]"),
    ]);
    #[rustfmt::skip]
    assert_outcomes("--topology lassen", &[
        ("#BSUB -nnodes 2\njsrun -n 8 -a 1 -c 10 -g 1 -b rs ./app", "8/2"),
        ("#BSUB -nnodes 2\njsrun -n 9 -g 1 ./app", "error[launcher-refuses]"),
        ("#BSUB -nnodes 2\nlrun -M -gpu -T4 ./app", "8/2 note[not-modelled]"),
    ]);
    let one_thread = job("#BSUB -nnodes 1 -alloc_flags \"gpumps smt1\"\njsrun -n 4 -g 1 ./app");
    assert_eq!(one_thread.column("check --topology lassen job.sh", "cpus"), "8 12 96 100");
}

#[test]
fn a_header_saved_on_windows_asks_for_the_same_nodes() {
    for header in ["#PBS -l nodes=2:ppn=4", "#BSUB -n 8 -R span[ptile=4]"] {
        let script = as_on_windows(&format!("{header}\nmpirun --bind-to core ./app\n"));
        let found = outcome(&Sandbox::new().file("job.sh", script), &format!("{OPEN_MPI} job.sh"));
        assert_eq!(found, "8/2 error[script-error]", "{header}");
    }
}

#[test]
fn ranks_and_nodes_are_given_where_the_binding_is_not_known() {
    let tacc = "#SBATCH -N 2 -n 8\n";
    #[rustfmt::skip]
    assert_outcomes(OPEN_MPI, &[
        (&format!("{tacc}#SBATCH --exclusive\nibrun -n 4 -o 2 task_affinity ./app"), "4/2 note[not-modelled]"),
        (&format!("{tacc}#SBATCH --exclusive\nibrun -n 4 -o 4 ./app"), "4/1 warning[idle-nodes] note[not-modelled]"),
        ("#PBS -l nodes=2\naprun -n 8 -N 4 -d 4 -ss -cc depth ./app", "8/2 note[not-modelled]"),
        ("#PBS -l nodes=2\naprun -n 12 -N 4 ./app", "error[launcher-refuses]"),
        ("mpirun -np 4 --bind-to $HOW ./app", "4/1 note[not-modelled]"),
    ]);
    let sandbox = job(&format!("{tacc}#SBATCH --exclusive\nibrun ./app"));
    let line = format!("check {OPEN_MPI} job.sh --batch-size 4 --split l3");
    assert_eq!(sandbox.verdict(&line), "error[batch-too-small] note[not-modelled]");
    assert_eq!(sandbox.column(&line, "node"), "0 0 0 0 1 1 1 1");
    assert_eq!(sandbox.column(&line, "cpus").trim(), "");
    assert!(sandbox.json(&line)["launches"][0].get("plan").is_none());
    let table = sandbox.run(&format!("{line} -v")).stdout;
    assert!(table.contains("4 ranks each\nWhich CPUs each rank gets is not known."), "{table}");
}

#[test]
fn mvapich_binds_ranks_again_unless_it_is_told_not_to() {
    let cpus = |variables: &str| {
        let line =
            format!("module load mvapich2/2.3.7\n{variables} mpiexec -n 2 -bind-to core ./app");
        job(&line).column(&format!("check {GENOA} job.sh"), "cpus")
    };
    let settings = ["", "MV2_ENABLE_AFFINITY=0", "MV2_CPU_MAPPING=4-5:8"];
    assert_eq!(settings.map(cpus), [" ", "0 1", "4-5 8"]);
    let rsh = job(
        "#PBS -l nodes=2:ppn=1\nmpirun_rsh -np 2 -hostfile $PBS_NODEFILE MV2_ENABLE_AFFINITY=0 ./app",
    );
    assert_eq!(outcome(&rsh, &format!("{GENOA} --mpi mvapich2 job.sh")), "2/2");
    let written = Sandbox::new().run(&format!("script {GENOA} -n 2 --mpi mvapich -- ./app")).stdout;
    assert!(written.contains("MVP_ENABLE_AFFINITY=0") && written.contains("core:24"), "{written}");
}

#[test]
fn launches_at_the_same_time_share_cores_only_on_one_host() {
    let script = |second: u32| {
        let launch = |host| format!("mpiexec -host ${{h[{host}]}} -n 1 --cpu-bind list:0-3 ./a &");
        format!(
            "#PBS -l select=2\nh=($(uniq $PBS_NODEFILE))\n{}\n{}\nwait",
            launch(0),
            launch(second)
        )
    };
    assert_outcomes(
        GENOA,
        &[(&script(1), "1/1 1/1"), (&script(0), "1/1 1/1 warning[shared-cores]")],
    );
}

#[test]
fn a_report_shows_neither_unasked_splits_nor_reserved_cores() {
    let sandbox = job("#PBS -l nodes=1:ppn=4\nmpirun --bind-to core ./app");
    let table = |more: &str| sandbox.run(&format!("check {OPEN_MPI} job.sh -v {more}")).stdout;
    assert!(["Split", "reserved", "idle"].iter().all(|word| !table("").contains(word)));
    assert!(table("--split l3").contains("Split"));
}

#[test]
fn an_option_that_only_one_mpiexec_has_names_it() {
    let release = |options: &str| {
        let report = Sandbox::new().json(&format!("check {GENOA} -- mpiexec -n 2 {options} ./app"));
        text(&report["launches"][0]["release"]).split(' ').next().unwrap().to_owned()
    };
    let options = ["--pmi=pmix", "-d 2", "--line-buffer", "--ppn 2", "-gpus-per-proc=1", "-d"];
    assert_eq!(options.map(release), ["PALS", "PALS", "PALS", "MPICH", "MPICH", "Open"]);
}
