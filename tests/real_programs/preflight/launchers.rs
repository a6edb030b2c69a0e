//! Each MPI's program under each launcher.

use std::{env, fs};

use itertools::Itertools;
use rankplan_testing::rigs::{rig, write_xml};

use super::{Folder, RANKPLAN, findings, has};

/// Its launcher, and the command that compiles for it.
type Mpi = (String, String);

const PROGRAM: &str = r#"#include <mpi.h>
#include <stdio.h>
int main(int count, char **words) {
    int size;
    MPI_Init(&count, &words);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("size %d\n", size);
    return MPI_Finalize();
}"#;
const SETTINGS: &str =
    "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 I_MPI_FABRICS=shm
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe";

fn of_debian() -> Vec<Mpi> {
    ["openmpi", "mpich"].map(|name| (format!("mpiexec.{name}"), format!("mpicc.{name} a.c"))).into()
}

/// Intel's package has no header, and MPICH's will do.
fn all() -> Vec<Mpi> {
    let [open_mpi, mpich, intel] =
        ["OPENMPI5", "MPICH5", "INTEL"].map(|it| env::var(format!("RANKPLAN_TEST_{it}")).unwrap());
    let own =
        [(&open_mpi, &open_mpi), (&mpich, &mpich), (&intel, &mpich)].map(|(prefix, header)| {
            let build =
                format!("cc a.c -I{header}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib -lmpi");
            (format!("{prefix}/bin/mpiexec"), build)
        });
    of_debian().into_iter().chain(own).collect()
}

/// With a program for each, named after its position.
fn built(mpis: &[Mpi]) -> Folder {
    let folder = Folder::new();
    folder.write("a.c", PROGRAM);
    let builds = mpis.iter().enumerate().map(|(number, (_, build))| format!("{build} -o {number}"));
    folder.prepare(&builds.format("\n").to_string());
    folder
}

fn is_one_job(output: &[u8]) -> bool {
    String::from_utf8_lossy(output).matches("size 2").count() == 2
}

fn compare_mpiruns(mpis: &[Mpi]) {
    let folder = built(mpis);
    for ((launcher, _), program) in mpis.iter().cartesian_product(0..mpis.len()) {
        folder.write("job.sh", &format!("{launcher} -n 2 ./{program}\n"));
        let real = folder.bash(&format!("{SETTINGS}; bash job.sh"));
        let findings = folder.check("");
        assert_eq!(
            has(&findings, "wrong-mpi"),
            !is_one_job(&real.stdout),
            "{launcher} {program}: {real:?}"
        );
    }
}

/// Slurm itself tells `check` its default and its release.
fn compare_sruns(mpis: &[Mpi]) {
    let folder = built(mpis);
    write_xml("pack:1 [numa] core:2 pu:1", &folder.path("node.xml"));
    let options = ["", "--mpi=pmi2", "--mpi=pmix"].into_iter().cartesian_product(0..mpis.len());
    let lines = options.map(|(option, program)| format!("{option} ./{program}"));
    let others = [
        "--mpi=pmix_v1 ./0",
        "--mpi=pmix 0",
        "--mpi=pmix -o gone/out ./0",
        "--mpi=pmix -i gone ./0",
    ];
    let lines = lines.chain(others.map(str::to_owned)).collect_vec();
    for (number, line) in lines.iter().enumerate() {
        folder
            .write(&format!("{number}.sh"), &format!("#!/bin/sh\n#SBATCH -n2\nsrun -n2 {line}\n"));
    }
    let each = format!(
        "{SETTINGS}; for job in *.sh; do
            {RANKPLAN} check --format json $job > $job.json; timeout 30 sh $job > $job.out
        done; true"
    );
    let mut slurm = rig("on-slurm.sh", 240, ["a:1:node.xml", "--", "bash", "-c", &each]);
    let output =
        slurm.current_dir(folder.path("")).env("XDG_CACHE_HOME", folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for (number, line) in lines.iter().enumerate() {
        let read = |ending| fs::read(folder.path(&format!("{number}.sh.{ending}"))).unwrap();
        let findings = findings(&read("json"));
        let has_error = findings.iter().any(|it| it["severity"] == "error");
        assert_eq!(has_error, !is_one_job(&read("out")), "{line}: {findings:?}");
    }
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn ranks_form_one_job_unless_check_finds_another_mpi() {
    compare_mpiruns(&of_debian());
}

#[test]
#[ignore = "needs Open MPI, MPICH and the rigs"]
fn steps_form_one_job_unless_check_has_an_error() {
    compare_sruns(&of_debian());
}

#[test]
#[ignore = "needs all five MPIs and the rigs"]
fn so_it_is_with_conda_and_intel_mpis() {
    compare_mpiruns(&all());
    compare_sruns(&all());
}

#[test]
#[ignore = "needs Open MPI and MPICH"]
fn run_refuses_a_program_of_another_mpi() {
    let folder = built(&of_debian());
    let run = |launcher: &str, program: usize| {
        let job =
            format!("run -n 2 --launcher-path /usr/bin/mpiexec.{launcher} --topology genoa-2x24");
        folder.bash(&format!("{RANKPLAN} {job} -w node --dry-run -- ./{program}"))
    };
    for (launcher, own) in [("openmpi", 0), ("mpich", 1)] {
        assert!(run(launcher, own).status.success());
        let refused = run(launcher, 1 - own);
        assert_eq!(refused.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&refused.stderr).contains("error[wrong-mpi]"));
    }
}
