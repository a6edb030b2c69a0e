//! A PCI function and the OS devices below it: the evidence for telling GPUs and NICs.

use crate::cpuset::CpuSet;

pub struct PciFunction {
    /// `domain:bus:device.function`, in hexadecimal.
    pub address: String,
    pub id: PciId,
    /// In GB/s; 0 when unknown.
    pub link_speed: f64,
    pub devices: Vec<OsDevice>,
    pub bridges: Vec<u32>,
    pub cpus: CpuSet,
}

#[derive(Clone, Copy, Default)]
pub struct PciId {
    pub class: u16,
    pub vendor: u16,
    pub device: u16,
}

pub struct OsDevice {
    pub name: String,
    pub role: OsRole,
    pub subtype: Option<String>,
    /// The link-layer address of a network interface, or the UUID of a GPU.
    pub address: Option<String>,
    /// The numbers of the ports that are up, if the file tells.
    pub active_ports: Option<Vec<u32>>,
}

/// What matters of `osdev_type`. Its GPU and coprocessor values are too unreliable to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OsRole {
    Network,
    OpenFabrics,
    Dma,
    #[default]
    Other,
}

impl PciId {
    /// Reads the start of `0302 [10de:20b0] [10de:134f] a1`.
    pub fn parse(pci_type: &str) -> Option<Self> {
        let fields = pci_type.split([' ', '[', ':', ']']).filter(|field| !field.is_empty());
        let mut numbers = fields.map(|field| u16::from_str_radix(field, 16).ok());
        Some(Self { class: numbers.next()??, vendor: numbers.next()??, device: numbers.next()?? })
    }

    pub fn is_display(self) -> bool {
        self.class >> 8 == 0x03
    }

    /// Whether hwloc keeps a function of this class when asked for the important ones.
    pub fn is_important(self) -> bool {
        matches!(self.class >> 8, 0x00..=0x03 | 0x06 | 0x0b | 0x12)
            || matches!(self.class, 0x0502 | 0x0c04 | 0x0c06)
    }
}

impl PciFunction {
    pub fn names(&self) -> Vec<String> {
        self.devices.iter().map(|device| device.name.clone()).collect()
    }

    /// The `N` of every OS device named exactly `prefixN`.
    pub fn numbers(&self, prefix: &str) -> impl Iterator<Item = u32> {
        self.devices.iter().filter_map(move |device| device.name.strip_prefix(prefix)?.parse().ok())
    }

    pub fn has_numbered(&self, prefix: &str) -> bool {
        self.numbers(prefix).next().is_some()
    }
}

/// Sorts as addresses do. The text does not, since a domain can have five digits.
pub fn address_order(address: &str) -> Vec<Option<u32>> {
    address.split([':', '.']).map(|field| u32::from_str_radix(field, 16).ok()).collect()
}
