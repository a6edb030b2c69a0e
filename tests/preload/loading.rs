//! Which processes get the library, and which are refused it.

use rankplan_settings::PreloadSettings;

use crate::mpi::Mpi;
use crate::rig::{GENOA, RIGS};
use crate::site::{FOR_MPICH, FOR_OPEN_MPI, PROGRAMS, Site};

test_under!([openmpi4, mpich4]: a_library_for_the_other_family_is_refused);
test_under!([openmpi4]:
    a_program_without_mpi_is_left_alone,
    a_program_finds_only_the_functions_that_it_would_without,
    a_program_tells_its_family_where_the_launcher_does_not,
    a_path_with_a_space_works_in_runs_and_scripts,
    a_script_stops_when_the_library_has_gone,
    a_stored_script_runs_only_with_a_library_of_its_version,
    rankplan_mpi_expects_the_corrected_splits,
);
test_under!([conda_mpich5]: a_program_with_a_third_interface_is_refused);

fn a_library_for_the_other_family_is_refused(mpi: Mpi) {
    let (library, family) = match mpi {
        Mpi::OpenMpi4 => (FOR_MPICH.clone(), "was built for MPICH"),
        _ => (FOR_OPEN_MPI.clone(), "was built for Open MPI"),
    };
    let mut site = Site::one_host(mpi).with_probe("mixed-bcast");
    site.library = library;
    site.run("-n 2 --preload", "touch started").exits(2).says(family);
    assert!(!site.rig.file("started").exists());

    // Here rankplan is not asked, so the library has to notice.
    let preload = "env LD_PRELOAD=$RANKPLAN_PRELOAD_DIR/librankplan_preload.so";
    site.run("-n 2", &format!("{preload} ./mixed-bcast 10")).fails().says(family);
}

/// MPICH 5 also has the interface of the standard, under the same launcher.
fn a_program_with_a_third_interface_is_refused(mpi: Mpi) {
    let build = mpi.build("mixed-bcast").replace("bin/mpicc", "bin/mpicc_abi");
    let site = Site::one_host(mpi).prepare(&build);
    let refusal = "neither Open MPI's binary interface nor MPICH's";
    site.run("-n 2", "./mixed-bcast 10").exits(0);
    for command in ["run", "script"] {
        site.shell(&format!(
            "rankplan {command} {} -- ./mixed-bcast 10",
            site.job("-n 2 --preload")
        ))
        .exits(2)
        .says("libmpi_abi.so")
        .says(refusal);
    }
    // Behind another program, it is the library that notices.
    site.run("-n 2 --preload", "env ./mixed-bcast 10").fails().says(refusal);
}

fn a_program_tells_its_family_where_the_launcher_does_not(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("mixed-bcast").prepare(&format!(
        "{} -o foreign {RIGS}/mixed-bcast.c; mkdir bin; ln -s $(which rankplan) bin",
        Mpi::Mpich4.command("mpicc")
    ));
    let script = |program: &str| {
        let job = format!("--topology {GENOA} -n 2 --launcher srun --preload");
        site.shell(&format!("PATH=$PWD/bin rankplan script {job} -- {program}"))
    };
    script("./mixed-bcast").exits(0).prints("librankplan_preload.so");
    script("./foreign").exits(2).says("built for Open MPI, but ./foreign uses");
    script("./absent").exits(2).says("needs to know the job's MPI");
}

fn a_program_finds_only_the_functions_that_it_would_without(mpi: Mpi) {
    let compile = format!("cc -Wall -Wextra -Werror {PROGRAMS}/optional-mpi.c");
    let site = Site::one_host(mpi).prepare(&format!(
        "{compile} -DLIBRARY -shared -fPIC -o own.so; {compile} ./own.so -o optional-mpi"
    ));
    for flags in ["", "--preload"] {
        site.run(&format!("-n 1 {flags}"), "./optional-mpi").exits(0).prints("serial, 2.5");
    }
}

fn a_program_without_mpi_is_left_alone(mpi: Mpi) {
    let outcome = Site::one_host(mpi).run("-n 1 --preload-report", "cat /proc/self/maps");
    let outcome = outcome.exits(0).prints("librankplan_preload.so").prints("fake-affinity");
    assert!(!outcome.stdout.contains("libmpi") && !outcome.stdout.contains("engine"), "{outcome}");
    assert!(!outcome.stderr.contains("rankplan-preload"), "{outcome}");
}

fn with_copy_in(mpi: Mpi, directory: &str) -> Site {
    let mut site = Site::one_host(mpi).with_probe("mixed-bcast");
    let copy = format!("mkdir '{directory}'; cp {}/*.so '{directory}'", site.library.display());
    site.library = directory.into();
    site.prepare(&copy)
}

fn a_path_with_a_space_works_in_runs_and_scripts(mpi: Mpi) {
    let site = with_copy_in(mpi, "my tools");
    let arguments = format!("{} -- ./mixed-bcast 10", site.job("-n 2 --preload-report"));
    for (command, then) in [("run", ""), ("script", "> job.sh; bash job.sh")] {
        site.shell(&format!("rankplan {command} {arguments} {then}"))
            .exits(0)
            .reports("bcast mended");
    }
}

fn a_script_stops_when_the_library_has_gone(mpi: Mpi) {
    let site = with_copy_in(mpi, "lib");
    let job = site.job("-n 2 --preload");
    site.shell(&format!(
        "rankplan script -o job.sh {job} -- touch started; rm -r lib; bash job.sh"
    ))
    .fails()
    .says("cannot read");
    assert!(!site.rig.file("started").exists());
}

fn a_stored_script_runs_only_with_a_library_of_its_version(mpi: Mpi) {
    let site = Site::one_host(mpi).with_probe("mixed-bcast");
    let engine = std::fs::read(site.library.join("librankplan_preload_engine.so")).unwrap();
    assert!(String::from_utf8_lossy(&engine).contains(PreloadSettings::LIBRARY_MARK));

    let job = site.job("-n 2 --preload-report");
    site.shell(&format!("rankplan script -o job.sh {job} -- ./mixed-bcast 10")).exits(0);
    let edited = |to: &str| {
        site.shell(&format!("sed 's/RANKPLAN_PRELOAD_VERSION=1/{to}/' job.sh > it.sh; bash it.sh"))
    };
    edited("UNVERSIONED=1").exits(0).reports("bcast mended");
    edited("RANKPLAN_PRELOAD_VERSION=9").fails().says("settings have version 9");
}

fn rankplan_mpi_expects_the_corrected_splits(mpi: Mpi) {
    Site::one_host(mpi)
        .run("--rank-cpus 0-5:6-9:10-13 --preload", "")
        .exits(0)
        .prints("All 3 ranks are as planned");
}
