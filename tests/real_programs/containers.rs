//! Open MPI and Apptainer, with a container that is a folder over this host's `/usr` and `/etc`.

mod applications {
    use std::os::unix::fs::symlink;
    use std::path::Path;
    use std::process::Command;
    use std::{env, fs};

    use itertools::iproduct;

    const OPTIONS: [&str; 12] = [
        "",
        "-e",
        "--cleanenv",
        "--cleanenv=false",
        "-C",
        "--containall",
        "--compat",
        "-ie",
        "-eB /var/tmp",
        "--env OMP_NUM_THREADS=99",
        "-e --env A=1,OMP_NUM_THREADS=99",
        "-e --env-file variables",
    ];
    const VARIABLES: [&str; 4] =
        ["", "OMP_NUM_THREADS=99", "SINGULARITYENV_OMP_NUM_THREADS=99", "APPTAINER_CLEANENV=1"];
    const PROGRAM: &str = "import os\nfrom mpi4py import MPI\n\
        print(f'size={MPI.COMM_WORLD.size} threads={os.environ.get(\"OMP_NUM_THREADS\")}')\n";

    fn printed(folder: &Path, line: &str) -> String {
        let apptainer = env::var("RANKPLAN_TEST_APPTAINER").expect("it names Apptainer's prefix");
        let output = Command::new("timeout")
            .args(["--kill-after=5", "60", "bash", "-c", line])
            .current_dir(folder)
            .env("PATH", format!("/usr/bin:{apptainer}/bin"))
            .env("RANKPLAN", env!("CARGO_BIN_EXE_rankplan"))
            .envs(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|it| (it, "1")))
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    #[ignore = "needs Apptainer; see tests/real.sh --applications"]
    fn ranks_in_a_container_have_the_world_and_the_threads_that_check_foresees() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, image) = (folder.path(), folder.path().join("box"));
        for name in ["usr", "etc", "tmp", "proc", "sys", "dev", "root", "var/tmp"] {
            fs::create_dir_all(image.join(name)).unwrap();
        }
        for name in ["bin", "lib", "lib64"] {
            symlink(format!("usr/{name}"), image.join(name)).unwrap();
        }
        fs::write(folder.join("variables"), "OMP_NUM_THREADS=99\n").unwrap();
        let program = shlex::try_quote(PROGRAM).unwrap();
        for (variables, options) in iproduct!(VARIABLES, OPTIONS) {
            let line = format!(
                "{variables} mpirun.openmpi -np 2 --oversubscribe apptainer -s exec --userns \
                 -B /usr -B /etc {options} box /usr/bin/python3 -c {program}"
            );
            fs::write(folder.join("job.sh"), &line).unwrap();
            let check = "$RANKPLAN check --topology 'core:2 pu:1' --mpi openmpi@4.1.4 job.sh";
            let (real, foreseen) = (printed(folder, &line), printed(folder, check));
            assert!(real.contains("size="), "{line}: {real}");
            assert_eq!(real.contains("size=1"), foreseen.contains("[cut-off]"), "{line}");
            let has_threads = foreseen.contains("warning[too-many-threads]");
            assert_eq!(real.contains("threads=99"), has_threads, "{line}");
        }
    }
}
