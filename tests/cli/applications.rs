//! Known applications behind wrappers and containers, in our own launches, and in an all-clear.

use crate::support::{Sandbox, list, text};

const MACHINE: &str = "--topology 'core:8 pu:1'";
const REFUSES: &str = "error[program-refuses]";

fn job(commands: &str) -> Sandbox {
    let header = "#!/bin/bash\n#SBATCH -N 1\n#SBATCH -n 4\n#SBATCH -c 2\n#SBATCH --exclusive";
    Sandbox::new().file("job.sh", format!("{header}\n{commands}\n"))
}

fn is_refused(sandbox: &Sandbox) -> bool {
    sandbox.verdict(&format!("check {MACHINE} job.sh")).contains(REFUSES)
}

#[test]
fn an_all_clear_names_each_unread_input_and_never_its_path() {
    let rows = [
        ("srun ./wrf.exe", "WRF's namelist.input"),
        ("srun ./xhpl", "HPL's HPL.dat"),
        ("srun icoFoam -parallel -case $SECRET", "OpenFOAM's decomposeParDict"),
        ("srun lmp < in.melt", "LAMMPS's input script"),
        ("srun bash -c \"lmp -in $SECRET\"", "LAMMPS's input script"),
        (
            "srun bash -c \"python a.py --deepspeed_config=$SECRET.json\"",
            "DeepSpeed's configuration",
        ),
    ];
    for (commands, input) in rows {
        let report = job(commands).json(&format!("check {MACHINE} --env SECRET=hunter2 job.sh"));
        assert_eq!(text(&list(&report["unexamined"])[0]), input);
        assert!(!report.to_string().contains("hunter2"), "{commands}");
    }
}

#[test]
fn an_application_is_judged_behind_profilers_and_wrappers() {
    let lines = [
        "nsys profile -o lmp_profile pw.x -nk POOLS",
        "valgrind --tool=memcheck pw.x -nk POOLS",
        "./set_affinity_gpu_polaris.sh pw.x -nk POOLS",
        "bash -c 'pw.x -nk POOLS > out; python plot.py'",
    ];
    for line in lines {
        let on = |pools| is_refused(&job(&format!("srun {}", line.replace("POOLS", pools))));
        assert_eq!(["3", "2"].map(on), [true, false], "{line}");
    }
    assert!(!is_refused(&job("srun nsys profile -o lmp_profile ./app -p 3")));
    assert!(!is_refused(&job("srun ./farm.sh pw.x -nk 3")));
}

#[test]
fn mdruns_pinning_is_not_judged_behind_a_wrapper_that_is_not_at_hand() {
    let is_moved = |wrapper: &str| {
        let line = format!("srun -n 2 {wrapper} gmx_mpi mdrun -ntomp 2 -pin on -pinoffset 4");
        job(&line).verdict(&format!("check {MACHINE} job.sh")).contains("[silently-changed]")
    };
    assert_eq!(["", "./mps-wrapper.sh"].map(is_moved), [true, false]);
}

#[test]
fn a_containers_working_directory_is_found_through_its_binds() {
    let on = |options: &str| {
        let sandbox = job(&format!("srun apptainer exec {options} a.sif lmp -in in.melt"));
        is_refused(&sandbox.file("case/in.melt", "processors 3 1 1\n"))
    };
    assert!(on("-B $PWD/case:/work --pwd /work"));
    assert!(on("--bind=/a,$PWD:/work:ro --cwd /work/case"));
    assert!(!on("-B $PWD/case:/work --pwd /workshop"));
    assert!(!on("-B $PWD/other:/work/case -B $PWD:/work --pwd /work/case"));
}

#[test]
fn old_mdruns_have_replicas_without_folders() {
    assert!(!is_refused(&job("srun mdrun_mpi -multi 4 -replex 100")));
    assert!(is_refused(&job("srun mdrun_mpi -replex 100")));
}

#[test]
fn our_own_launch_warns_of_a_clean_environment() {
    let warns = |ranks: u32, options: &str| {
        let line = format!(
            "script {MACHINE} -n {ranks} --launcher srun -- apptainer exec {options} a.sif ./app"
        );
        Sandbox::new().run(&line).stderr.contains("warning[cut-off]")
    };
    assert_eq!(
        [warns(2, "--cleanenv"), warns(1, "--cleanenv"), warns(2, "")],
        [true, false, false]
    );
}
