//! Scripts that a real Slurm refuses, and then runs once `check --fix` has edited them.

use std::fs;

use crate::rig::{GENOA, Rig};

#[test]
#[ignore = "needs Slurm; see tests/real.sh"]
fn a_refused_script_has_all_its_ranks_after_the_fix() {
    let cases = [
        ("#SBATCH -N 1\nsrun -n 6", 6),
        ("#SBATCH -N 2\nsrun -n 4 -c 3", 4),
        ("#SBATCH -N 1\n#SBATCH -n 2\nmpirun.openmpi -np 5", 5),
        ("#SBATCH -N 1\n#SBATCH --ntasks-per-node=4\n#SBATCH -c 24\nsrun -c 24", 4),
        ("#SBATCH -J my job\n#SBATCH --walltime=5\ncd .\n#SBATCH -n 3\nsrun", 3),
    ];
    let (rig, mut commands) = (Rig::slurm(&[("cpu", 2, GENOA)]), String::new());
    for (index, (start, _)) in cases.iter().enumerate() {
        fs::write(rig.file(&format!("{index}.sh")), format!("#!/bin/bash\n{start} echo rank\n"))
            .unwrap();
        commands += &format!(
            "echo before $(submit {index}.sh | grep -c rank)
             rankplan check --topology genoa-2x24 --fix --unsafe-fixes {index}.sh >&2
             echo after $(submit {index}.sh | grep -c rank)\n"
        );
    }
    let expected: String =
        cases.iter().map(|(_, ranks)| format!("before 0\nafter {ranks}\n")).collect();
    rig.shell(&commands).exits(0).prints(&expected);
}
