//! The attributes of an `<object>`, with the differences between versions smoothed over.

use std::str::FromStr;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use quick_xml::events::attributes::Attribute;

use super::bitmap::{Bitmap, lowest_bit};
use super::error::XmlError;
use crate::topology::excerpt::excerpt;
use crate::topology::object_type::ObjectType;
use crate::topology::pci::{OsRole, PciId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1,
    V2,
    V3,
}

#[derive(Default)]
pub struct Element {
    pub object_type: ObjectType,
    pub os_index: Option<u32>,
    /// What hwloc orders the object by.
    pub lowest_cpu: Option<u32>,
    /// Only in v1, where it decides what becomes of a NUMA node.
    pub complete_cpuset: Option<Bitmap>,
    pub allowed_cpuset: Option<Bitmap>,
    pub allowed_nodeset: Option<Bitmap>,
    pub local_memory: u64,
    pub subtype: Option<String>,
    pub name: String,
    /// On the PCI bus, on the link for a network interface, or a GPU's UUID.
    pub address: Option<String>,
    pub pci_id: PciId,
    pub link_speed: f64,
    pub os_role: OsRole,
    /// The numbers of the ports that are up, if the file tells.
    pub active_ports: Option<Vec<u32>>,
}

impl Element {
    pub fn read(tag: &BytesStart, version: Version, is_root: bool) -> Result<Self, XmlError> {
        let mut element = Self { object_type: object_type(tag, version)?, ..Self::default() };
        match element.object_type {
            _ if is_root => element.read_all(tag, version, is_root)?,
            // Nearly every object is one of the next three cases, so these read the least.
            ObjectType::InstructionCache(_) => {}
            ObjectType::Pu => element.os_index = Some(parse(&required(tag, "os_index")?)?),
            ObjectType::Cache(_) | ObjectType::Core if version > Version::V1 => {
                element.lowest_cpu = lowest_in(tag, "complete_cpuset")?;
            }
            _ => element.read_all(tag, version, is_root)?,
        }
        Ok(element)
    }

    fn read_all(&mut self, tag: &BytesStart, version: Version, root: bool) -> Result<(), XmlError> {
        for attribute in tag.attributes().with_checks(false) {
            let attribute = &attribute.map_err(quick_xml::Error::from)?;
            match attribute.key.0 {
                "os_index" => self.os_index = attribute.value.parse().ok(),
                "complete_cpuset" if version == Version::V1 => {
                    self.complete_cpuset = Some(bitmap(attribute)?);
                }
                "allowed_cpuset" if root => self.allowed_cpuset = Some(bitmap(attribute)?),
                "allowed_nodeset" if root => self.allowed_nodeset = Some(bitmap(attribute)?),
                "local_memory" => self.local_memory = parse(attribute)?,
                "subtype" => self.subtype = Some(text(attribute)?),
                "name" => self.name = text(attribute)?,
                "pci_busid" => self.address = Some(text(attribute)?),
                "pci_type" => {
                    self.pci_id = PciId::parse(&attribute.value).ok_or_else(|| bad(attribute))?;
                }
                // Old releases wrote this in the user's locale, and it is only a hint.
                "pci_link_speed" => self.link_speed = attribute.value.parse().unwrap_or(0.0),
                "osdev_type" => self.os_role = os_role(&attribute.value, version),
                _ => {}
            }
        }
        // The group that hwloc makes of a v1 NUMA node knows only the CPUs that are present.
        let is_v1_node = version == Version::V1 && self.object_type == ObjectType::Numa;
        self.lowest_cpu = lowest_in(tag, if is_v1_node { "cpuset" } else { "complete_cpuset" })?;
        Ok(())
    }

    pub fn note_info(&mut self, name: &str, value: String, version: Version) {
        match name {
            "Type" | "CoProcType" if version == Version::V1 => self.subtype = Some(value),
            "Address" | "NVIDIAUUID" | "AMDUUID" if self.object_type == ObjectType::OsDevice => {
                self.address = Some(value);
            }
            _ => {
                let port = name.strip_prefix("Port").and_then(|rest| rest.strip_suffix("State"));
                if let Some(port) = port.and_then(|number| number.parse::<u32>().ok()) {
                    self.active_ports
                        .get_or_insert_default()
                        .extend((value == PORT_ACTIVE).then_some(port));
                }
            }
        }
    }
}

/// InfiniBand's number for the state.
const PORT_ACTIVE: &str = "4";

fn object_type(tag: &BytesStart, version: Version) -> Result<ObjectType, XmlError> {
    let name = required(tag, "type")?.value;
    Ok(match ObjectType::from_name(&name) {
        Some(ObjectType::Misc) if version == Version::V1 && find(tag, "cpuset")?.is_some() => {
            ObjectType::Group
        }
        Some(known) => known,
        None if name.eq_ignore_ascii_case("Cache") => {
            let depth = parse(&required(tag, "depth")?)?;
            match find(tag, "cache_type")? {
                Some(cache_type) if cache_type.value == "2" => ObjectType::InstructionCache(depth),
                _ => ObjectType::Cache(depth),
            }
        }
        // A type from a later hwloc still groups the CPUs below it.
        None => ObjectType::Group,
    })
}

/// `osdev_type` is an enumeration until v3, and then a bit mask.
fn os_role(osdev_type: &str, version: Version) -> OsRole {
    match (version, osdev_type.parse::<u64>()) {
        (Version::V3, Ok(bits)) if bits & 32 != 0 => OsRole::OpenFabrics,
        (Version::V3, Ok(bits)) if bits & 16 != 0 => OsRole::Network,
        (Version::V3, Ok(64)) => OsRole::Dma,
        (Version::V3, _) => OsRole::Other,
        (_, Ok(2)) => OsRole::Network,
        (_, Ok(3)) => OsRole::OpenFabrics,
        (_, Ok(4)) => OsRole::Dma,
        _ => OsRole::Other,
    }
}

/// The lowest bit of the named bitmap, or of `cpuset` in a file that leaves the other out.
fn lowest_in(tag: &BytesStart, name: &str) -> Result<Option<u32>, XmlError> {
    match find(tag, name)? {
        Some(set) => lowest_bit(&set.value).map_err(|_| bad(&set)),
        None if name != "cpuset" => lowest_in(tag, "cpuset"),
        None => Ok(None),
    }
}

/// Stops at the attribute, so those after it cost nothing.
pub fn find<'a>(tag: &'a BytesStart, name: &str) -> Result<Option<Attribute<'a>>, XmlError> {
    Ok(tag.try_get_attribute(name).map_err(quick_xml::Error::from)?)
}

pub fn required<'a>(tag: &'a BytesStart, name: &'static str) -> Result<Attribute<'a>, XmlError> {
    find(tag, name)?.ok_or(XmlError::MissingAttribute(name))
}

pub fn text(attribute: &Attribute) -> Result<String, XmlError> {
    Ok(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
}

pub fn bitmap(attribute: &Attribute) -> Result<Bitmap, XmlError> {
    Bitmap::parse(&attribute.value).map_err(|_| bad(attribute))
}

fn parse<T: FromStr>(attribute: &Attribute) -> Result<T, XmlError> {
    attribute.value.parse().map_err(|_| bad(attribute))
}

fn bad(attribute: &Attribute) -> XmlError {
    XmlError::BadValue { name: attribute.key.0.to_owned(), value: excerpt(&attribute.value) }
}
