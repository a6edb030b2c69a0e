//! Inputs, folders and outputs.

use super::*;

#[test]
fn every_usual_way_to_make_a_file_counts() {
    let ways = [
        ("cp -r data new/", "new/input"),
        ("mv data new/", "new/input"),
        ("cp -rT data new/", "new/input"),
        ("cp -rt new data input", "new/data/input"),
        ("cp --target-directory=new input app", "new/input"),
        ("cp --parents data/input app new", "new/data/input"),
        ("rsync -a data/ new --exclude x", "new/input"),
        ("awk '{print > \"part\" NR}' input", "part1"),
        ("sed -i.old s/1/2/ input", "input.old"),
        ("date 2> err", "err"),
        ("exec 3> log", "log"),
        ("env time -o seconds date", "seconds"),
        ("cc -c a.c", "a.o"),
        ("sbatch --wait first.sh", "made"),
        ("#SBATCH -o %x-%j.log", "job.sh-$SLURM_JOB_ID.log"),
    ];
    let scripts = ways
        .map(|(way, path)| [format!("srun ./app < {path}"), format!("{way}\nsrun ./app < {path}")]);
    let pairs = scripts.each_ref().map(|[without, with]| (&**without, NO_FILE, &**with));
    assert_pairs(&host().tool("time", ""), GENOA, &pairs);
    let pairs = [
        ("srun ./app > o/log", NO_OUTPUT, "L=o/log; mkdir -p $(dirname $L); srun ./app > $L"),
        ("cp app new/; srun new/inner", NO_PROGRAM, "cp -r data new/; srun new/inner"),
        ("install -d p q; srun ./app > o/log", NO_OUTPUT, "install -d o p; srun ./app > o/log"),
        ("#SBATCH -o p/%j\nsrun ./app > o/log", NO_OUTPUT, "#SBATCH -o o/%j\nsrun ./app > o/log"),
        ("awk '$1 > 0 {print}' input; srun ./app < gone", NO_FILE, "cat slurm-$SLURM_JOB_ID.out"),
        ("numactl -H; ibstat; srun ./gone", NO_PROGRAM, "numactl -H; ibstat; srun ./app"),
    ];
    assert_pairs(&host().tool("numactl", ""), &format!("{GENOA} --slurm 23.02"), &pairs);
}

#[test]
fn a_missing_input_or_folder_is_found() {
    let warning = "warning[missing-file]";
    let pairs = [
        ("srun ./app < gone", NO_FILE, "srun ./app < input"),
        ("date > other; srun ./app < gone", NO_FILE, "srun ./app; srun ./app < gone"),
        (
            "#SBATCH -d singleton\nsrun ./app < gone",
            NO_FILE,
            "#SBATCH -d afterok:1\nsrun ./app < gone",
        ),
        (
            "cd gone; cd $SLURM_SUBMIT_DIR; mkdir gone; cd gone; srun ../app",
            warning,
            "cd; srun ./app",
        ),
        ("srun python -u gone.py", NO_FILE, "srun python -u train.py gone.py"),
        ("python gone.py", NO_FILE, "python -m gone"),
        ("srun bash gone.sh", NO_FILE, "srun bash wrap ./app"),
        ("srun -i gone ./app", NO_FILE, "srun -i none ./app"),
        ("cp gone data; srun ./app", warning, "cp gone* data; srun ./app"),
        ("source gone.sh; srun ./app", warning, "[ -f gone.sh ] && . gone.sh; srun ./app"),
        (
            "source gone.sh; srun gone",
            "error[missing-file] error[missing-program]",
            ". ./unmarked; srun app",
        ),
        ("cd gone; srun ./app", warning, "mkdir -p gone/a; cd gone; srun ../app"),
        ("cd gone || exit; srun ./app", NO_FILE, "cd data || exit; srun ./inner"),
        (
            "cd dta; srun ./inner",
            "error[missing-file] error[missing-program]",
            "cd $WORK; srun ./inner",
        ),
        ("cd input && srun ./app", NO_FILE, "cd /tmp/gone && srun ./app"),
        ("mpirun -wdir gone ./app", NO_FILE, "mkdir gone; mpirun -wdir gone ../app"),
        ("mpirun -hostfile gone ./app", NO_FILE, "hostname > h; mpirun -hostfile h ./app"),
        ("W=/opt/$SLURM_JOB_ID; cd $W || exit", warning, "cd /opt/$SLURM_JOB_ID; srun ./a > log"),
        ("srun --chdir=gone ./app", warning, "srun --chdir=data ./inner"),
        ("#SBATCH --chdir=gone\nsrun ./app", warning, "#SBATCH --chdir=data\nsrun ./inner"),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

#[test]
fn an_applications_input_is_looked_for_and_is_doubted_after_what_may_change_it() {
    let grid = "processors 5 1 1\n";
    let sandbox = host().tool("lmp", "").tool("xhpl", "").file("in.grid", grid);
    let pairs = [
        ("srun lmp -in in.gone", NO_FILE, "prepare; srun lmp -in in.gone"),
        ("lmp -in in.gone", NO_FILE, "lmp -in in.gone -h"),
        ("srun xhpl", NO_FILE, "cp input HPL.dat; srun xhpl"),
    ];
    assert_pairs(&sandbox, GENOA, &pairs);
    for line in ["srun lmp -in in.grid", "srun lmp < in.grid"] {
        let after = |before: &str| {
            let report = check(&sandbox, GENOA, &format!("{HEADER}{before}\n{line}\n"));
            let refusals =
                list(&report["findings"]).iter().filter(|it| it["code"] == "program-refuses");
            (refusals.map(|it| text(&it["severity"])).join(" "), report["partial"] == true)
        };
        assert_eq!(
            after("date > log; chmod 644 in.grid; cp in.grid saved"),
            ("error".into(), false)
        );
        assert_eq!(after("prepare"), ("warning".into(), true));
        assert_eq!([after("cp other in.grid").0, after("prepare in.grid").0], ["", ""]);
    }
}

#[test]
fn an_output_that_cannot_be_written_is_found() {
    let pairs = [
        ("srun ./app > gone/out", NO_OUTPUT, "mkdir gone; srun ./app > gone/out"),
        ("srun ./app 2> gone/$SLURM_JOB_ID", NO_OUTPUT, "srun ./app 2> data/$SLURM_JOB_ID"),
        ("{ srun ./app; } &> input/out", NO_OUTPUT, "srun ./app &> $LOGS/out"),
        ("srun ./app | tee gone/out", "warning[cannot-write]", "srun ./app | tee -a data/out"),
        ("srun ./app > data", NO_OUTPUT, "srun ./app >> input"),
        ("echo > gone/out; srun ./app", "warning[cannot-write]", "echo > /dev/stderr; srun ./app"),
        ("#SBATCH -o input/%j\nsrun ./app", NO_OUTPUT, "#SBATCH -o gone/%j\nsrun ./app"),
        ("#SBATCH -o ~/out\nsrun ./app", "warning[cannot-write]", "srun -o gone/out ./app"),
    ];
    let sandbox = host();
    assert_pairs(&sandbox, &format!("{GENOA} --slurm 23.02"), &pairs);
    let older = [
        ("#SBATCH -o gone/%j\nmkdir gone; srun ./app", NO_OUTPUT, "#SBATCH -o data/%j\nsrun ./app"),
        ("#SBATCH -e data/%j/err\nsrun ./app", NO_OUTPUT, "#SBATCH -e data/%x/err\nsrun ./app"),
        ("srun -o gone/out ./app", NO_OUTPUT, "mkdir gone; srun -o gone/out ./app"),
        ("#SBATCH -D gone\nsrun ./app", NO_FILE, "#SBATCH -D data -o out\nsrun ./inner"),
    ];
    assert_pairs(&sandbox, &format!("{GENOA} --slurm 22.05"), &older);

    let flags = format!("--preflight {GENOA}");
    let unknown = check(&sandbox, &flags, &format!("{HEADER}#SBATCH -o gone/out\nsrun ./app\n"));
    assert!(unknown["findings"].to_string().contains("Slurm before 23.02 does not create it"));
    assert_eq!(faults_in(&unknown), "");
    let pbs = |path| {
        faults_in(&check(&sandbox, &flags, &format!("#PBS -l select=1\n#PBS -o {path}\n./app\n")))
    };
    assert_eq!([pbs("gone/out"), pbs("data/out")], ["warning[cannot-write]", ""]);
}
