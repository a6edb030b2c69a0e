//! Programs and their libraries.

use super::*;

#[test]
fn a_program_that_would_not_start_is_found() {
    let pairs = [
        ("srun ./gone", NO_PROGRAM, "srun ./app"),
        ("srun gone", NO_PROGRAM, "srun app"),
        ("app", NO_PROGRAM, "./app"),
        ("srun $SLURM_SUBMIT_DIR/gone", NO_PROGRAM, "srun $NOT_SET/gone"),
        ("srun ./unmarked", NO_PROGRAM, "chmod +x unmarked; srun ./unmarked"),
        ("chmod +x gone; srun ./gone", NO_PROGRAM, "cp app gone; srun ./gone"),
        ("srun ./data", NO_PROGRAM, "srun data/inner"),
        ("cd data; srun ./app", NO_PROGRAM, "cd data; srun ../app"),
        ("srun inner", NO_PROGRAM, "export PATH=$PWD/data:$PATH; srun inner"),
        ("PATH=/opt/none; mpirun ./app", NO_PROGRAM, "PATH=$TOOLS/bin; mpirun ./app"),
        ("mpiexec ./app", NO_PROGRAM, "mpirun ./app"),
        ("mpirun -np $N ./gone", NO_PROGRAM, "mpirun -np $N ./app"),
        ("srun -n 999 ./gone", NO_PROGRAM, "srun -n 999 ./app"),
        ("mpirun -np 1 ./app : -np 1 ./gone", NO_PROGRAM, "mpirun -np 1 ./app : -np 1 ./app"),
        ("mpirun -wdir data ./app", NO_PROGRAM, "mpirun -wdir data ./inner"),
        ("srun ./wrap ./gone", NO_PROGRAM, "srun ./wrap ./app"),
        ("srun env A=1 taskset -c 0 ./gone", NO_PROGRAM, "srun env A=1 taskset -c 0 ./app"),
        ("srun bash -c 'cd data; ./app'", NO_PROGRAM, "srun bash -c 'cd data; ./inner'"),
        ("srun ./gone > /dev/null 2>&1", NO_PROGRAM, "gone 2> /dev/null; srun ./app"),
        ("srun ./windows", NO_PROGRAM, "dos2unix windows; srun ./windows"),
        ("srun ./windows.py", NO_PROGRAM, "srun python windows.py"),
        ("srun ./old.py", NO_PROGRAM, "srun ./new.py"),
        ("srun ./lost.pl", NO_PROGRAM, "srun ./wrap ./bare"),
        ("srun ./bare", NO_PROGRAM, "./bare"),
        (
            "echo '#!/bin/sh' > own; srun ./own",
            NO_PROGRAM,
            "echo '#!/bin/sh' > own; chmod +x own; srun ./own",
        ),
        (
            "srun ./gone; srun ./lost",
            "error[missing-program] error[missing-program]",
            "srun ./app; srun ./app",
        ),
    ];
    assert_pairs(&host(), GENOA, &pairs);
}

#[test]
fn a_binary_for_another_mpi_or_processor_or_with_a_missing_library_is_found() {
    let sandbox = prepared(&format!("{BUILD_STAND_INS}; {WRITE_FOREIGN}"));
    let (library, mpi) = ("error[missing-library]", "error[wrong-mpi]");
    let pairs = [
        ("mpirun moved/for-mpi", library, "LD_LIBRARY_PATH=libs mpirun moved/for-mpi"),
        (
            "mpirun -x LD_LIBRARY_PATH=data moved/for-mpi",
            library,
            "mpirun -x LD_LIBRARY_PATH=libs moved/for-mpi",
        ),
        ("moved/for-mpi", library, "cp -r libs moved; moved/for-mpi"),
        ("mpirun ./for-mpich", mpi, "mpirun ./for-mpi"),
        ("mpirun ./wrap ./for-mpich", mpi, "mpirun -np 1 ./for-mpich"),
        ("chmod +x for-mpich; mpirun ./for-mpich", mpi, "make; mpirun ./for-mpich"),
        ("srun --mpi=pmix ./for-mpich", mpi, "srun --mpi=pmi2 ./for-mpich"),
        ("SLURM_MPI_TYPE=pmi2 srun ./for-mpi", mpi, "srun --mpi=pmix_v4 ./for-mpi"),
        ("srun --mpi=none ./for-mpich", "warning[wrong-mpi]", "srun ./for-mpich"),
        ("srun --mpi=pmi ./app", mpi, "srun --mpi=$PLUGIN ./app"),
        ("srun ./foreign", "warning[wrong-processor]", "srun ./for-mpi"),
    ];
    assert_pairs(&sandbox, GENOA, &pairs);
    let alone = check(&sandbox, &format!("--preflight {GENOA}"), "mpirun ./foreign\n");
    assert_eq!(faults_in(&alone), "error[wrong-processor]");

    let site = |processor: &str| {
        let profile = format!(
            "mpi-default = 'none'\n[partitions.a]\ntopology = 'genoa-2x24'\nprocessor = '{processor}'"
        );
        fs::write(sandbox.path("site.toml"), profile).unwrap();
    };
    site(std::env::consts::ARCH);
    let pairs = [
        ("srun ./for-mpich", mpi, "srun --mpi=pmi2 ./for-mpich"),
        ("srun ./foreign", "error[wrong-processor]", "srun ./app"),
    ];
    assert_pairs(&sandbox, "--site site.toml", &pairs);
    site("s390x");
    assert_pairs(
        &sandbox,
        "--site site.toml",
        &[("srun ./for-mpi", "error[wrong-processor]", "srun ./foreign")],
    );
}

#[test]
fn a_damaged_binary_never_stops_the_check() {
    let sandbox = prepared(BUILD_STAND_INS);
    let sound = fs::read(sandbox.path("for-mpi")).unwrap();
    // The headers and the dynamic tables are at the start, and the sections' headers at the end.
    let places = (0..1500).step_by(5).chain((sound.len() - 2000..sound.len()).step_by(7));
    let lines = places.map(|place| {
        let mut bytes = sound.clone();
        bytes[place] ^= 0xff;
        bytes.truncate(if place % 4 == 0 { place } else { sound.len() });
        let path = sandbox.path(&place.to_string());
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        format!("./{place} --version\n")
    });
    let faults =
        faults_in(&check(&sandbox, &format!("--preflight {GENOA}"), &lines.collect::<String>()));
    assert!(faults.contains("missing-library") && faults.contains("missing-program"), "{faults}");
}
