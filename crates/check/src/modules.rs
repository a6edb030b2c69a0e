//! The MPI that an environment module's name stands for.

use rankplan_model::release::{Library, Mpi};

/// Modules that bring an MPI without being named after it: EasyBuild's toolchains, and NVIDIA's builds.
const BUNDLES: [(&str, Library); 8] = [
    ("foss", Library::OpenMpi),
    ("gompi", Library::OpenMpi),
    ("iomkl", Library::OpenMpi),
    ("iompi", Library::OpenMpi),
    ("hpcx", Library::OpenMpi),
    ("nvhpc-hpcx", Library::OpenMpi),
    ("nvhpc-openmpi", Library::OpenMpi),
    ("iimpi", Library::Intel),
];

pub struct MpiModule {
    /// The newest release, if the name tells none.
    pub mpi: Mpi,
    pub names_release: bool,
}

/// Of a name such as `OpenMPI/4.1.4-GCC-12.2.0`, `mpi/openmpi-5.0`, `openmpi/gcc/64/4.1.5` or `foss/2023a`.
pub fn mpi_of(module: &str) -> Option<MpiModule> {
    let module = module.to_lowercase().replace('_', "-");
    let parts: Vec<&str> = module.split('/').collect();
    let bundle = BUNDLES.iter().find(|(name, _)| parts.contains(name));
    let bundled =
        bundle.map(|&(_, library)| MpiModule { mpi: Mpi::newest(library), names_release: false });
    let named = parts.iter().enumerate().find_map(|(position, part)| {
        let (library, rest) = library_of(part)?;
        let mut versions = [rest].into_iter().chain(parts[position + 1..].iter().copied());
        let releases =
            versions.by_ref().filter_map(|text| Some((text, Mpi::of(library, text).ok()?)));
        // `openmpi4/4.1.5` has its series in the name.
        let release =
            releases.filter(|(_, mpi)| mpi.exists()).min_by_key(|(text, _)| !text.contains('.'));
        let mpi = release.map_or(Mpi::newest(library), |(_, mpi)| mpi);
        Some(MpiModule { mpi, names_release: release.is_some() })
    });
    bundled.or(named)
}

/// With what follows the library's name, as `4.1.5-gcc` does in `openmpi-4.1.5-gcc`.
fn library_of(part: &str) -> Option<(Library, &str)> {
    let is_intels = ["intel-oneapi-mpi", "oneapi-mpi"].iter().any(|name| part.starts_with(name));
    let part = if is_intels { "impi" } else { part };
    let is_end =
        |&end: &usize| part.is_char_boundary(end) && !part[end..].starts_with(char::is_alphabetic);
    let mut ends = (1..=part.len()).rev().filter(is_end);
    ends.find_map(|end| {
        // A module named `intel` is the compiler.
        let name = Some(&part[..end]).filter(|&name| name != "intel")?;
        let mpi: Mpi = name.replace("intel-mpi", "impi").parse().ok()?;
        Some((mpi.library, part[end..].trim_start_matches('-')))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_found_wherever_the_name_has_it() {
        let read = |name| mpi_of(name).map(|it| format!("{} {}", it.mpi, it.names_release));
        let spellings = [
            "OpenMPI/4.1.5-GCC-12.2.0",
            "openmpi/gcc/64/4.1.5",
            "openmpi/gcc-11.2/4.1.5",
            "mpi/openmpi-4.1.5-gcc",
            "openmpi4/4.1.5",
            "gcc/12.1/openmpi/4.1.5",
        ];
        for name in spellings {
            assert_eq!(read(name).unwrap(), "openmpi@4.1.5 true", "{name}");
        }
        assert_eq!(read("intel-mpi/intel/2021.3.1").unwrap(), "intel@2021.3.1 true");
        assert_eq!(read("intel-oneapi-mpi/2021.9").unwrap(), "intel@2021.9.0 true");
        assert_eq!(read("mpich/51.2/icc-all").unwrap(), "mpich@5.0.2 false");
        assert_eq!(read("foss/2023a").unwrap(), "openmpi@5.0.11 false");
        assert_eq!(
            ["intel/2021.4", "mpi4py", "intel-oneapi-mkl", "impish"].map(read),
            [None, None, None, None]
        );
    }
}
