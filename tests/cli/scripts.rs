//! Scripts as people have them: not filled in, broken, for another shell, or leaning on other files.

use itertools::Itertools;

use crate::support::{GENOA, Sandbox, list, text};

const HEADER: &str = "#!/bin/bash\n#SBATCH -N1 --exclusive\n";
const ON_POLARIS: &str =
    "#!/bin/bash\n#PBS -A a -q debug -l select=2,walltime=10:00,filesystems=home\n";
const BY_DEPTH: &str = "--depth=8 --cpu-bind depth";

pub fn script(content: &str) -> Sandbox {
    Sandbox::new().file("job.sh", content)
}

pub fn job(body: &str) -> Sandbox {
    script(&format!("{HEADER}{body}\n"))
}

/// The exit status, each launch's ranks, `partial` if it is, and the codes of the errors.
pub fn outcome_on(sandbox: &Sandbox, flags: &str) -> String {
    let line = format!("check job.sh {flags}");
    let report = sandbox.json(&line);
    let ranks =
        list(&report["launches"]).iter().map(|launch| launch["rank_count"].as_u64().unwrap_or(0));
    let errors = list(&report["findings"]).iter().filter(|finding| finding["severity"] == "error");
    let partial = (report["partial"] == true).then_some("partial");
    let marks = partial.into_iter().chain(errors.map(|error| text(&error["code"])));
    format!("{} {:?} {}", sandbox.run(&line).status, ranks.collect_vec(), marks.format(" "))
        .trim_end()
        .to_owned()
}

pub fn outcome(sandbox: &Sandbox) -> String {
    outcome_on(sandbox, GENOA)
}

pub fn message(sandbox: &Sandbox, code: &str) -> String {
    text(&sandbox.finding(&format!("check job.sh {GENOA}"), code)["message"]).to_owned()
}

#[test]
fn placeholders_are_one_error_and_the_check_goes_on() {
    for (body, expected) in [
        ("#SBATCH -A [my budget]\nsrun -n 48 ./app", "1 [48] placeholder"),
        (
            "#SBATCH --mail-user=<your email id> (2)\nsrun -n 8 <executable> <args>",
            "1 [8] placeholder",
        ),
        (
            "cd /scratch/<project>\nsrun -n 8 --cpu-bind=coers ./app ...",
            "1 [0] placeholder launcher-refuses",
        ),
        ("#SBATCH --account= <project>\n#SBATCH -n6\nsrun ./app", "1 [6] placeholder"),
        ("N=\"<number of ranks>\"\nsrun -n $N ./app", "1 [0] partial placeholder"),
        ("srun <options> ./app", "1 [0] partial placeholder"),
        ("#SBATCH -A YOUR_ACCOUNT\nsrun -n 48 ./app <in >out", "0 [48]"),
    ] {
        assert_eq!(outcome(&job(body)), expected, "{body}");
    }
    let needed = job("N={{ nodes }}\nsrun -n $((N * 4)) ./app <input file>");
    assert!(
        message(&needed, "placeholder")
            .ends_with("`{{ nodes }}` (line 3) and `<input file>` (line 4)")
    );
    let doubt = needed.finding(&format!("check job.sh {GENOA}"), "not-modelled");
    assert!(text(&doubt["message"]).starts_with("{{ nodes }} is not filled in"), "{doubt}");
    assert!(list(&doubt["fixes"]).is_empty());
}

#[test]
fn only_what_bash_would_refuse_is_a_syntax_error() {
    for (body, expected) in [
        ("args=\"--size 4\nsrun ./app $args", "1 [] script-error"),
        ("srun -n 4 ./app\nif true; then\nsrun -n 8 ./app", "1 [4] script-error"),
        ("srun -n 4 ./app\nexit\nnotes (not for the shell)", "0 [4]"),
        ("srun -n 4 ./app\nfor n in 1; { srun ./app; }", "0 [4] partial"),
    ] {
        assert_eq!(outcome(&job(body)), expected, "{body}");
    }
    assert_eq!(outcome(&script(" \n")), "1 [] script-error");
    assert!(message(&job("cat <<E\na\n E\nsrun ./app"), "script-error").contains("here-document"));
}

#[test]
fn a_script_for_another_interpreter_has_its_header_checked() {
    for (interpreter, rest, expected) in [
        ("/bin/tcsh", "\nset n = 6\nsrun -n $n ./app\nforeach f (a b)\nend", "0 [6] partial"),
        ("/bin/zsh", "\nsrun -n 6 ./app", "0 [6]"),
        ("/usr/bin/env python3", "\nprint('a')", "0 [] partial"),
        ("/usr/bin/env python3", " --mem=lots\nprint('a')", "1 [] partial job-refused"),
    ] {
        let sandbox = script(&format!("#!{interpreter}\n#SBATCH -N1 --exclusive{rest}\n"));
        assert_eq!(outcome(&sandbox), expected, "{interpreter}{rest}");
    }
}

#[test]
fn what_cannot_change_the_launch_leaves_the_check_whole() {
    for body in [
        "srun -n 48 $(which python) a.py --out /scratch/$USER",
        "$(command -v srun) -n 48 $APP input",
        "sbatch --dependency=singleton $0\nscontrol requeue $SLURM_JOB_ID\nsrun -n 48 ./app",
        "[ -n \"${INPUT:-}\" ] || exit 1\ncd $SCRATCH || exit\nsrun -n 48 ./app ${1:?}",
        "source ~/.bashrc\nsource venv/bin/activate\nsrun -n ${NP:-48} ./app",
        "source env.sh\n$MONITOR --start\nsrun -n 48 ./app ${INPUT:-a}\n./tidy.sh",
        "while true; do free >> log; sleep 5; done &\nperf-report srun -n 48 ./app",
        "visit -nowin -l srun -np 48 -nn 1 -s a.py",
        "#sbatch --dependency=afterany:$SLURM_JOB_ID next.sh\nsrun -n 48 ./app",
    ] {
        assert_eq!(outcome(&job(body)), "0 [48]", "{body}");
        assert!(!job(body).verdict(&format!("check job.sh {GENOA}")).contains("warning"), "{body}");
    }
}

#[test]
fn what_may_hold_or_change_a_launch_is_named() {
    for (body, expected, phrase) in [
        ("source run_all.sh", "0 [] partial", "`run_all.sh` cannot be read"),
        ("bash steps.sh", "0 [] partial", "`steps.sh` cannot be read"),
        (
            "source env.sh\nn=${NP:-900}\nsrun -n $n ./app",
            "0 [0] partial",
            "`env.sh` cannot be read",
        ),
        ("exit\nsrun ./app", "0 [] partial", "ends here"),
        ("srun -n 48 ./numa_bind.sh ./app", "0 [48] partial", "wrapper cannot be read"),
        ("visit -l srun -la -c2 -np 8 -s a.py", "0 [0] partial", "visit"),
    ] {
        assert_eq!(outcome(&job(body)), expected, "{body}");
        assert!(message(&job(body), "not-modelled").contains(phrase), "{body}");
    }
    for submits in ["sbatch a.sh\n", "#!/bin/bash\nsbatch <<E\n#SBATCH -N1\nsrun ./app\nE\n"] {
        assert!(message(&script(submits), "not-modelled").contains("only submits"), "{submits}");
    }
    assert_eq!(outcome(&job("sbatch next.sh")), "0 []");
    let beside = job("source $SLURM_SUBMIT_DIR/run_all.sh").file("run_all.sh", "srun -n 6 ./app\n");
    assert_eq!(outcome(&beside), "0 [6]");
}

#[test]
fn gpus_are_counted_and_the_node_file_is_divided() {
    let counted = format!("g=$(nvidia-smi -L | wc -l)\nmpiexec -n $g --ppn $g {BY_DEPTH} ./app");
    let divided = format!(
        "split -l 1 -d $PBS_NODEFILE part.\nfor f in part.*; do\n\
         mpiexec -n 4 --ppn 4 --hostfile $f {BY_DEPTH} ./app &\ndone\nwait"
    );
    let elsewhere = format!(
        "f=$SCRATCH/hosts; tail -n1 $PBS_NODEFILE > $f\nmpiexec -n 2 --ppn 2 --hostfile $f {BY_DEPTH} ./app"
    );
    for (body, expected) in [(counted, "0 [4]"), (elsewhere, "0 [2]"), (divided, "0 [4, 4]")] {
        let sandbox = script(&format!("{ON_POLARIS}{body}\n"));
        assert_eq!(outcome_on(&sandbox, "--topology polaris"), expected, "{body}");
        assert!(!sandbox.verdict("check job.sh --topology polaris").contains("shared-cores"));
    }
    let listed =
        job("#SBATCH -n6\nsrun hostname -s | sort > hosts\nsrun -n $(wc -l < hosts) ./app");
    assert_eq!(outcome(&listed), "0 [6, 6]");
    let on_amd = job("srun -n $(rocm-smi --showuniqueid | grep -c GPU) ./app");
    assert_eq!(on_amd.column("check job.sh --topology frontier", "rank"), "0 1 2 3 4 5 6 7");
}

#[test]
fn a_wrapper_picks_gpus_as_its_variables_count_them() {
    let gpus = |machine: &str, before: &str, wrapper: &str| {
        let body = format!("{before}\nmpiexec -n 3 --ppn 3 {BY_DEPTH} {wrapper} ./app\n");
        script(&format!("{ON_POLARIS}{body}"))
            .column(&format!("check job.sh --topology {machine}"), "gpus")
    };
    let written = "cat > $PWD/pick <<E\n#!/bin/bash\nexport LOG=$HOME/log ZE_AFFINITY_MASK=\\$PALS_LOCAL_RANKID\nexec \\$@\nE";
    assert_eq!(gpus("aurora", written, "./pick"), "0 1 2");
    assert_eq!(
        gpus("aurora", &format!("module load frameworks/2025\n{written}"), "./pick"),
        "0.0 0.1 1.0"
    );
    assert_eq!(
        gpus("aurora", &format!("ml frameworks; module reset\n{written}"), "./pick"),
        "0 1 2"
    );
    assert_eq!(gpus("aurora", "", "$(which gpu_tile_compact.sh)"), "0.0 0.1 1.0");
    assert_eq!(gpus("polaris", "", "./set_affinity_gpu_polaris.sh"), "3 2 1");
}

#[test]
fn what_another_file_says_is_in_no_report() {
    let body = "source keys.env\nsource $VAULT\nread -r key < pw.txt\n\
                srun -n 2 ./$key-gpu.sh --token $TOKEN --password \"$(sed -n 1p pw.txt)\"\n\
                srun -n $(cut -d- -f2 pw.txt) ./app\nsrun -n $((TOKEN + 1)) ./app\nsrun -n $(ls $TOKEN) ./app";
    let keys = "TOKEN=zebra1\nVAULT=zebra2.cfg\n";
    let sandbox = job(body).file("keys.env", keys).file("pw.txt", "zebra3-zebra4\n");
    for format in ["table", "json", "html"] {
        let report = sandbox.run(&format!("check job.sh {GENOA} --format {format}")).stdout;
        assert!(report.contains("$TOKEN") && !report.contains("zebra"), "{report}");
    }
}
