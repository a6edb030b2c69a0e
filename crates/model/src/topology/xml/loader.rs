//! Builds the tree from nested `<object>` elements, rewriting them as hwloc's loader does.

use super::bitmap::Bitmap;
use super::element::{Element, Version};
use super::error::XmlError;
use crate::cpuset::{Cpu, CpuSet};
use crate::topology::limits::Limit;
use crate::topology::model::{NumaNode, Topology};
use crate::topology::object_type::ObjectType;
use crate::topology::pci::{OsDevice, OsRole, PciFunction};
use crate::topology::tree::{ObjectId, Tree};

pub struct Loader {
    version: Version,
    tree: Tree,
    /// One for each element that is open, outermost first.
    open: Vec<Scope>,
    /// What the root element says of the whole machine.
    machine: Option<RootObject>,
    has_numa: bool,
    objects: usize,
    devices: usize,
}

struct RootObject {
    allowed_cpus: Option<Bitmap>,
    allowed_nodes: Option<Bitmap>,
    memory: u64,
}

/// What an open element means for those inside it.
enum Scope {
    /// An object on the CPU side, to which they attach.
    Container {
        id: ObjectId,
        complete_cpuset: Option<Bitmap>,
    },
    Bridge(u32),
    /// By its place among the functions of the closest container.
    Function(ObjectId, usize),
    /// Nothing: they move up.
    Transparent,
}

impl Loader {
    pub fn new(version: Version) -> Self {
        let (tree, open) = (Tree::new(), Vec::new());
        Self { version, tree, open, machine: None, has_numa: false, objects: 0, devices: 0 }
    }

    pub fn enter(&mut self, mut element: Element) -> Result<(), XmlError> {
        self.objects += 1;
        Limit::Objects.check(self.objects)?;
        if self.open.is_empty() {
            let machine = RootObject {
                allowed_cpus: element.allowed_cpuset.take(),
                allowed_nodes: element.allowed_nodeset.take(),
                memory: element.local_memory,
            };
            if self.machine.replace(machine).is_some() {
                return Err(XmlError::SecondMachine);
            }
        }
        let (parent, _) = self.container();
        let scope = match element.object_type {
            ObjectType::InstructionCache(_) | ObjectType::MemoryCache | ObjectType::Misc => {
                Scope::Transparent
            }
            ObjectType::Numa => self.add_numa(element)?,
            ObjectType::Bridge => Scope::Bridge(self.objects as u32),
            ObjectType::PciFunction => self.add_function(parent, element)?,
            ObjectType::OsDevice => self.add_os_device(parent, element)?,
            ObjectType::Pu => {
                let cpu = Cpu(element.os_index.ok_or(XmlError::MissingAttribute("os_index"))?);
                Scope::Container { id: self.tree.add_cpu(parent, cpu)?, complete_cpuset: None }
            }
            container => Scope::Container {
                id: self.tree.add(parent, container.level(), element.lowest_cpu),
                complete_cpuset: element.complete_cpuset,
            },
        };
        self.open.push(scope);
        Ok(())
    }

    pub fn leave(&mut self) {
        if let Some(Scope::Container { id, .. }) = self.open.pop() {
            self.tree.sort_children(id);
        }
    }

    pub fn allow_everything(&mut self) {
        if let Some(machine) = &mut self.machine {
            (machine.allowed_cpus, machine.allowed_nodes) = (None, None);
        }
    }

    pub fn finish(mut self) -> Result<Topology, XmlError> {
        let machine = self.machine.ok_or(XmlError::NoMachine)?;
        if !self.has_numa {
            let node = numa_node(0, machine.memory, None);
            self.tree.object(Tree::ROOT).memory.push(node);
        }
        let allows =
            |set: &Option<Bitmap>, index| set.as_ref().is_none_or(|set| set.contains(index));
        let allows_cpu = |cpu| allows(&machine.allowed_cpus, cpu);
        let allows_node = |node| !self.has_numa || allows(&machine.allowed_nodes, node);
        Ok(self.tree.reduce(&allows_cpu, &allows_node)?)
    }

    /// The closest open object on the CPU side, and its `complete_cpuset` in v1.
    fn container(&self) -> (ObjectId, Option<&Bitmap>) {
        let closest = self.open.iter().rev().find_map(|scope| match scope {
            Scope::Container { id, complete_cpuset } => Some((*id, complete_cpuset.as_ref())),
            _ => None,
        });
        closest.unwrap_or((Tree::ROOT, None))
    }

    /// From v2 on, a NUMA node is a leaf that has its parent's CPUs. In v1 it contains its CPUs,
    /// and needs a group of its own unless they are all the parent's.
    fn add_numa(&mut self, element: Element) -> Result<Scope, XmlError> {
        let os_index = element.os_index.ok_or(XmlError::MissingAttribute("os_index"))?;
        self.has_numa = true;
        let (parent, parent_cpus) = self.container();
        let is_leaf = self.version > Version::V1
            || parent_cpus.is_some() && parent_cpus == element.complete_cpuset.as_ref()
            || is_mcdram_beside_ddr(&element, &self.tree.object(parent).memory);
        let node = numa_node(os_index, element.local_memory, element.subtype);
        if is_leaf {
            self.tree.object(parent).memory.push(node);
            return Ok(Scope::Transparent);
        }
        let id = self.tree.add(parent, None, element.lowest_cpu);
        self.tree.object(id).memory.push(node);
        Ok(Scope::Container { id, complete_cpuset: element.complete_cpuset })
    }

    fn add_function(&mut self, parent: ObjectId, element: Element) -> Result<Scope, XmlError> {
        self.count_device()?;
        let bridges = self.open.iter().filter_map(|scope| match scope {
            Scope::Bridge(number) => Some(*number),
            _ => None,
        });
        let function = PciFunction {
            address: element.address.ok_or(XmlError::MissingAttribute("pci_busid"))?,
            id: element.pci_id,
            link_speed: element.link_speed,
            devices: Vec::new(),
            bridges: bridges.collect(),
            cpus: CpuSet::default(),
        };
        let object = self.tree.object(parent);
        object.has_io |= function.id.is_important();
        object.functions.push(function);
        Ok(Scope::Function(parent, object.functions.len() - 1))
    }

    fn add_os_device(&mut self, parent: ObjectId, element: Element) -> Result<Scope, XmlError> {
        self.count_device()?;
        let Element { name, os_role: role, subtype, address, active_ports, .. } = element;
        if role != OsRole::Dma {
            self.tree.object(parent).has_io = true;
            let function = self.open.iter().rev().find_map(|scope| match *scope {
                Scope::Function(holder, position) => Some((holder, position)),
                _ => None,
            });
            if let Some((holder, position)) = function {
                let devices = &mut self.tree.object(holder).functions[position].devices;
                devices.push(OsDevice { name, role, subtype, address, active_ports });
            }
        }
        Ok(Scope::Transparent)
    }

    fn count_device(&mut self) -> Result<(), Limit> {
        self.devices += 1;
        Limit::Devices.check(self.devices)
    }
}

fn numa_node(os_index: u32, memory: u64, subtype: Option<String>) -> NumaNode {
    NumaNode { os_index, cpus: CpuSet::default(), memory, subtype }
}

/// v1 wrote the fast memory of Knights Landing without CPUs, although it shares its sibling's.
fn is_mcdram_beside_ddr(node: &Element, siblings: &[NumaNode]) -> bool {
    node.subtype.as_deref() == Some("MCDRAM")
        && node.lowest_cpu.is_none()
        && matches!(siblings, [NumaNode { subtype: None, .. }])
}
