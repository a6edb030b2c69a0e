//! Compiles the handles that are macros in `mpi.h`, and tells the crate which family that is from.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(open_mpi)");
    println!("cargo::rerun-if-changed=src/handles.c");
    #[cfg(feature = "mpi")]
    compile_handles();
}

#[cfg(feature = "mpi")]
fn compile_handles() {
    // mpi-sys does not notice another MPI. This script runs again whenever that crate's does, and
    // so takes the same one.
    let mpi = build_probe_mpi::probe().expect("mpi-sys has found an MPI in the same way");
    for directory in &mpi.lib_paths {
        // This is only a last resort: the engine takes the MPI that the program has loaded.
        println!("cargo::rustc-link-arg=-Wl,--enable-new-dtags,-rpath,{}", directory.display());
    }
    let mut build = cc::Build::new();
    build.file("src/handles.c").includes(&mpi.include_paths);
    if let Some(mpicc) = &mpi.mpicc {
        build.compiler(mpicc);
    }
    let expanded = String::from_utf8_lossy(&build.expand()).into_owned();
    let families = ["openmpi", "mpich"];
    let family = families.into_iter().find(|it| expanded.contains(&format!("family_is_{it}")));
    println!("cargo::rustc-env=RANKPLAN_MPI_FAMILY={}", family.unwrap_or("another"));
    if family == Some("openmpi") {
        println!("cargo::rustc-cfg=open_mpi");
    }
    build.compile("handles");
}
