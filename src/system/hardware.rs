//! Has hwloc describe this host. Going through XML keeps one set of rules for captured and live
//! machines.

use std::io;

use rankplan_model::system::{HardwareError, HardwareXml};

#[cfg(feature = "hwloc")]
pub fn describe() -> Result<HardwareXml, HardwareError> {
    use hwlocality::topology::builder::{BuildFlags, TypeFilter};
    use hwlocality::topology::export::xml::XMLExportFlags;

    fn failed(cause: impl std::error::Error + Send + Sync + 'static) -> HardwareError {
        HardwareError::Failed { reader: "libhwloc".to_owned(), cause: io::Error::other(cause) }
    }
    let builder = hwlocality::Topology::builder();
    let builder = builder.with_flags(BuildFlags::INCLUDE_DISALLOWED).map_err(failed)?;
    let builder = builder.with_io_type_filter(TypeFilter::KeepImportant).map_err(failed)?;
    let host = builder.build().map_err(failed)?;
    let exported = host.export_xml(XMLExportFlags::empty()).map_err(failed)?;
    Ok(HardwareXml { text: exported.as_str().into(), name: "the XML from libhwloc".into() })
}

#[cfg(not(feature = "hwloc"))]
pub fn describe() -> Result<HardwareXml, HardwareError> {
    use rankplan_model::topology::excerpt;

    let found =
        ["lstopo-no-graphics", "lstopo"].into_iter().find_map(|name| which::which(name).ok());
    let lstopo = found.ok_or(HardwareError::NoLstopo)?;
    let failed = |cause| HardwareError::Failed { reader: lstopo.display().to_string(), cause };
    // The older name of `--disallowed`, which hwloc 1 knows too.
    let arguments = ["--whole-system", "--of", "xml"];
    let output = std::process::Command::new(&lstopo).args(arguments).output().map_err(failed)?;
    if !output.status.success() {
        let complaint = excerpt(&String::from_utf8_lossy(&output.stderr));
        return Err(failed(io::Error::other(format!("{complaint} ({})", output.status))));
    }
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    Ok(HardwareXml { text, name: format!("the output of {}", lstopo.display()) })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use itertools::Itertools;
    use rankplan_model::system::System;
    use rankplan_model::topology::this_host;

    use crate::system::RealSystem;

    #[test]
    #[ignore = "needs lstopo"]
    fn this_host_has_the_cpus_that_hwloc_sees() {
        let query = ["--quiet", "--physical-output", "--intersect", "pu", "all"];
        let theirs = RealSystem.run(Path::new("hwloc-calc"), &query).unwrap().stdout;
        assert_eq!(this_host(&RealSystem).unwrap().pus.iter().join(","), theirs.trim());
    }
}
