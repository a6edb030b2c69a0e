//! The machine that rankplan runs on.

use std::ffi::OsString;
use std::path::Path;
use std::{env, io};

use super::error::TopologyError;
use super::model::{Numbering, Topology};
use super::{drivers, source, synthetic, xml};

/// This host, with the CPUs outside its cgroup as `disallowed`.
///
/// As in every hwloc program, `HWLOC_SYNTHETIC` or else `HWLOC_XMLFILE` stands in for it.
pub fn this_host() -> Result<Topology, TopologyError> {
    let mut host = from_environment(env::var_os).unwrap_or_else(discover)?;
    host.numbering = Numbering::Known;
    drivers::complete(&mut host.gpus);
    Ok(host)
}

fn from_environment(
    lookup: impl Fn(&'static str) -> Option<OsString>,
) -> Option<Result<Topology, TopologyError>> {
    let read_with = |variable, read: fn(OsString) -> Result<Topology, TopologyError>| {
        let value = lookup(variable).filter(|value| !value.is_empty())?;
        Some(
            read(value)
                .map_err(|cause| TopologyError::Environment { variable, cause: cause.into() }),
        )
    };
    read_with("HWLOC_SYNTHETIC", |description| synthetic::read(&description.to_string_lossy()))
        .or_else(|| read_with("HWLOC_XMLFILE", |path| source::read_file(Path::new(&path))))
}

#[cfg(feature = "hwloc")]
fn discover() -> Result<Topology, TopologyError> {
    use hwlocality::topology::builder::{BuildFlags, TypeFilter};
    use hwlocality::topology::export::xml::XMLExportFlags;

    fn failed(cause: impl std::error::Error + Send + Sync + 'static) -> TopologyError {
        TopologyError::Host { reader: "libhwloc".to_owned(), cause: io::Error::other(cause) }
    }

    let builder = hwlocality::Topology::builder();
    let builder = builder.with_flags(BuildFlags::INCLUDE_DISALLOWED).map_err(failed)?;
    let builder = builder.with_io_type_filter(TypeFilter::KeepImportant).map_err(failed)?;
    let host = builder.build().map_err(failed)?;
    // Going through XML keeps one set of rules for captured and live machines.
    let exported = host.export_xml(XMLExportFlags::empty()).map_err(failed)?;
    xml::read(exported.as_str(), "the XML from libhwloc")
}

#[cfg(not(feature = "hwloc"))]
fn discover() -> Result<Topology, TopologyError> {
    use std::process::Command;

    use super::error::excerpt;
    use crate::text;

    let found =
        ["lstopo-no-graphics", "lstopo"].into_iter().find_map(|name| which::which(name).ok());
    let lstopo = found.ok_or(TopologyError::NoLstopo)?;
    let failed = |cause| TopologyError::Host { reader: lstopo.display().to_string(), cause };
    // The older name of `--disallowed`, which hwloc 1 knows too.
    let arguments = ["--whole-system", "--of", "xml"];
    let output = Command::new(&lstopo).args(arguments).output().map_err(failed)?;
    if !output.status.success() {
        let complaint = excerpt(&String::from_utf8_lossy(&output.stderr));
        return Err(failed(io::Error::other(format!("{complaint} ({})", output.status))));
    }
    let name = format!("the output of {}", lstopo.display());
    xml::read(&text::read(&output.stdout[..], name.clone())?, &name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Option<Result<Topology, TopologyError>> {
        from_environment(|wanted| {
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
        })
    }

    #[test]
    fn hwloc_variables_stand_in_for_the_host() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/topologies/genoa-2x24.xml");
        let cpus = |variables| with(variables).map(|host| host.unwrap().pus.len());
        let both = [("HWLOC_XMLFILE", file), ("HWLOC_SYNTHETIC", "core:3 pu:2")];
        assert_eq!(cpus(&both[..1]), Some(48));
        assert_eq!(cpus(&both), Some(6));
        assert_eq!(cpus(&[("HWLOC_XMLFILE", "")]), None);
    }

    #[test]
    fn a_wrong_variable_is_named() {
        let error = with(&[("HWLOC_XMLFILE", "gone.xml")]).unwrap().unwrap_err().to_string();
        assert!(error.starts_with("HWLOC_XMLFILE is set: the topology file gone.xml"), "{error}");
    }
}
