//! What a script's values rest on: its node, its folder, its defaults and its array's index.

use crate::scripts::{job, message, outcome, outcome_on, script};
use crate::support::{GENOA, Sandbox};

#[test]
fn processors_are_those_of_the_jobs_node() {
    for count in [
        "grep -c ^processor /proc/cpuinfo",
        "cat /proc/cpuinfo | grep processor | wc -l",
        "nproc --all",
        "getconf _NPROCESSORS_ONLN",
    ] {
        let body = format!("#SBATCH -C cpu -A a -t 5\nn=$({count})\nsrun -n $((n/4)) -c 4 ./a");
        assert_eq!(outcome_on(&job(&body), "--topology perlmutter-cpu"), "0 [64]", "{count}");
    }
    let unnamed = job("srun -n $(( $(nproc) > 0 ? 2 : 1 )) ./a");
    assert_eq!(outcome_on(&unnamed, ""), "0 [0] partial");
}

#[test]
fn this_hosts_own_files_are_not_the_nodes() {
    for count in [
        "grep -c 'cpu cores' /proc/cpuinfo",
        "wc -l < /proc/cpuinfo",
        "cat /proc/sys/kernel/pid_max",
        "cd /sys/devices/system/cpu; cat kernel_max",
        "wc -l < /etc/passwd",
    ] {
        assert_eq!(outcome(&job(&format!("srun -n $({count}) ./a"))), "0 [0] partial", "{count}");
    }
    let beside = Sandbox::new().file("n", "6\n");
    let text =
        format!("#!/bin/bash\n#SBATCH -n8\nsrun -n $(cat {}) ./a\n", beside.path("n").display());
    assert_eq!(outcome(&beside.file("job.sh", text)), "0 [6]");
}

#[test]
fn files_are_found_where_the_script_has_gone() {
    let with_files = |job: Sandbox| job.file("cfg.sh", "N=999\n").file("sub/cfg.sh", "N=6\n");
    for (way, expected) in [
        ("cd sub", "0 [6]"),
        ("cd $SLURM_SUBMIT_DIR/sub", "0 [6]"),
        ("pushd sub; pushd $SCRATCH; popd", "0 [6]"),
        ("cd $SCRATCH", "0 [0] partial"),
        ("cd $SCRATCH/..", "0 [0] partial"),
        ("cd", "0 [0] partial"),
        ("cd missing", "0 [0] partial"),
        ("(cd sub)", "1 [0] launcher-refuses"),
        ("cd $SCRATCH; cd $SLURM_SUBMIT_DIR", "1 [0] launcher-refuses"),
    ] {
        let sandbox = with_files(job(&format!("{way}\nsource ./cfg.sh\nsrun -n $N ./a")));
        assert_eq!(outcome(&sandbox), expected, "{way}");
    }
    let back = "#PBS -l select=1:ncpus=8:mpiprocs=8\ncd $TMPDIR\ncd $PBS_O_WORKDIR/sub\n. ./cfg.sh\nmpirun -n $N ./a\n";
    assert_eq!(outcome(&with_files(script(back))), "0 [6]");
    let hosts = |way: &str| {
        let text = format!("{way}\nmpirun -n 2 --hostfile hosts ./a\n");
        outcome(&script(&text).file("hosts", "a slots=1\n").file("sub/hosts", "a slots=2\n"))
    };
    assert_eq!([hosts("cd sub"), hosts("cd $RUN")], ["0 [2]", "0 [0] partial"]);
}

#[test]
fn an_error_that_rests_on_a_default_is_a_warning() {
    for (body, name) in [
        ("n=${1:-999}; srun -n $n ./a", "$1"),
        ("x=${OTHER:-1}; srun -n ${NP:-999} ./a", "for $NP is"),
        ("[ -z \"$NP\" ] && NP=999; srun -n $((NP + 1)) ./a", "$NP"),
        ("n=4; [ ${BIG:-y} = y ] && n=999; srun -n $n ./a", "$BIG"),
    ] {
        assert_eq!(outcome(&job(body)), "0 [0] partial", "{body}");
        assert!(message(&job(body), "not-modelled").contains(name), "{body}");
    }
    for body in ["srun -n 999 ./a ${IN:-x}", "srun -n 999 -o ${LOG:-x} ${EXE:-a}"] {
        assert_eq!(outcome(&job(body)), "1 [0] launcher-refuses", "{body}");
    }
    let sandbox = job("srun -n ${1:-999} ./a");
    assert_eq!(sandbox.run(&format!("check {GENOA} -- sbatch job.sh")).status, 1);
    let sandbox = job("srun -n ${NP:-999} ./a");
    assert_eq!(outcome_on(&sandbox, &format!("{GENOA} --env NP=")), "1 [0] launcher-refuses");
}

#[test]
fn an_array_whose_launches_differ_is_checked_only_in_part() {
    let by_index = "srun -n $((SLURM_ARRAY_TASK_ID * 24)) ./a";
    for (indexes, body, expected) in [
        ("1-3", by_index, "0 [24] partial"),
        ("2,1", by_index, "0 [48] partial"),
        ("1", by_index, "0 [24]"),
        ("1-3:5%2", by_index, "0 [24]"),
        ("1-3", "srun -n 48 -o $SLURM_ARRAY_TASK_ID.log ./a $SLURM_ARRAY_TASK_ID", "0 [48]"),
        ("0-1", "sizes=(4 999); srun -n ${sizes[$SLURM_ARRAY_TASK_ID]} ./a", "0 [4] partial"),
        (
            "1-2",
            "if [ $SLURM_ARRAY_TASK_ID = 1 ]; then srun -n 4 ./a; else srun -n 999 ./a; fi",
            "0 [4] partial",
        ),
    ] {
        let sandbox = job(&format!("#SBATCH --array={indexes}\n{body}"));
        assert_eq!(outcome(&sandbox), expected, "{indexes} {body}");
    }
    for (header, index) in [
        ("#PBS -l select=1:ncpus=8:mpiprocs=8 -J 2-9", "PBS_ARRAY_INDEX"),
        ("#BSUB -n 8 -J \"a[2-9]%3\"", "LSB_JOBINDEX"),
    ] {
        let sandbox = script(&format!("{header}\nmpirun -n ${index} ./a\n"));
        assert_eq!(outcome(&sandbox), "0 [2] partial", "{header}");
        assert!(message(&sandbox, "not-modelled").contains("first index"), "{header}");
    }
}

#[test]
fn a_launch_that_cannot_be_seen_makes_the_result_partial() {
    for (body, phrase) in [
        ("cat <<E >in\n  x\n  E\nsrun -n 999 ./a", "here-document"),
        ("./tests.py --mpiexec=srun", "may start srun"),
        ("./tests.py --launcher 'srun -n 4'", "may start srun"),
        ("MPIEXEC=/usr/bin/mpirun ./configure", "may start mpirun"),
        ("charmrun +p8 ./a", "charmrun"),
    ] {
        assert!(outcome(&job(body)).ends_with("] partial"), "{body}");
        assert!(message(&job(body), "not-modelled").contains(phrase), "{body}");
    }
    assert_eq!(outcome(&job("echo no srun here # --mpiexec=srun\n./a")), "0 []");
    assert_eq!(outcome(&job("MPIEXEC=srun ./configure\nsrun -n 48 ./a")), "0 [48]");
}

#[test]
fn housekeeping_suits_any_binding() {
    let verdict = |step: &str| {
        job(&format!("#SBATCH -N2\nexport OMP_NUM_THREADS=7\n{step}"))
            .verdict(&format!("check job.sh {GENOA} --mpi openmpi@5.0"))
    };
    for step in [
        "srun -n 2 -c 1 rm -rf x",
        "srun -N1 -n 4 -c 5 /bin/mkdir x",
        "mpirun -n 2 cp a b &\nmpirun -n 2 tar xf c &\nwait",
    ] {
        assert_eq!(verdict(step), "", "{step}");
    }
    assert!(verdict("srun -n 2 -c 1 ./rm").contains("too-many-threads"));
    assert_eq!(verdict("srun -n 999 hostname"), "error[launcher-refuses]");
}

#[test]
fn common_idioms_leave_nothing_open() {
    assert_eq!(outcome(&job("rocprof --stats srun -n 48 ./a")), "0 [48]");
    for filter in ["grep -v login | grep -v batch", "grep -vE 'login|batch'"] {
        let count = format!("cat $LSB_DJOB_HOSTFILE | sort | uniq | {filter} | wc -l");
        let sandbox = script(&format!("#BSUB -nnodes 3\njsrun -n $({count}) -r 1 ./a\n"));
        assert_eq!(outcome_on(&sandbox, "--topology lassen"), "0 [3]", "{filter}");
    }
}
