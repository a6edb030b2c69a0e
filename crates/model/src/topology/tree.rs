//! The tree of objects that both readers build, and its reduction to a [`Topology`].
//!
//! No object stores CPUs. Each gets those of the PUs below it, so sets nest whatever the input
//! claims.

use std::mem;

use super::limits::Limit;
use super::model::{NumaNode, Topology};
use super::pci::PciFunction;
use super::validate::InvalidTopology;
use super::{gpus, nics};
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectId(usize);

/// An object on the CPU side of the tree.
#[derive(Default)]
pub struct Object {
    level: Option<Level>,
    cpu: Option<Cpu>,
    /// Orders siblings. It counts offline and disallowed CPUs too.
    lowest_cpu: Option<u32>,
    children: Vec<ObjectId>,
    pub memory: Vec<NumaNode>,
    pub functions: Vec<PciFunction>,
    /// Some device that hwloc keeps hangs here, so the object stays even without CPUs.
    pub has_io: bool,
}

pub struct Tree {
    objects: Vec<Object>,
    /// By OS index.
    has_cpu: Vec<bool>,
}

impl Tree {
    pub const ROOT: ObjectId = ObjectId(0);

    pub fn new() -> Self {
        Self { objects: vec![Object::default()], has_cpu: Vec::new() }
    }

    pub fn object(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0]
    }

    /// Adds a container: of a level that planning knows, or a plain group.
    pub fn add(&mut self, parent: ObjectId, level: Option<Level>, lowest: Option<u32>) -> ObjectId {
        let id = ObjectId(self.objects.len());
        self.objects.push(Object { level, lowest_cpu: lowest, ..Object::default() });
        self.object(parent).children.push(id);
        id
    }

    pub fn add_cpu(&mut self, parent: ObjectId, cpu: Cpu) -> Result<ObjectId, InvalidTopology> {
        let index = cpu.0 as usize;
        Limit::Cpus.check(index.saturating_add(1))?;
        self.has_cpu.resize(self.has_cpu.len().max(index + 1), false);
        if mem::replace(&mut self.has_cpu[index], true) {
            return Err(InvalidTopology::DuplicateCpu(cpu));
        }
        let id = self.add(parent, None, Some(cpu.0));
        self.object(id).cpu = Some(cpu);
        Ok(id)
    }

    /// Puts children in hwloc's order: by lowest CPU, those without one last.
    pub fn sort_children(&mut self, id: ObjectId) {
        let mut children = mem::take(&mut self.object(id).children);
        let key = |child: &ObjectId| self.objects[child.0].lowest_cpu.unwrap_or(u32::MAX);
        if !children.is_sorted_by_key(key) {
            // When hwloc has to sort, it reverses ties. That decides the order of CPU-less nodes.
            children.reverse();
            children.sort_by_key(key);
        }
        self.object(id).children = children;
    }

    /// Lists what remains in logical order, once disallowed CPUs and NUMA nodes are dropped.
    pub fn reduce(
        self,
        allows_cpu: &dyn Fn(u32) -> bool,
        allows_node: &dyn Fn(u32) -> bool,
    ) -> Result<Topology, InvalidTopology> {
        let mut walk = Walk {
            objects: self.objects,
            allows_cpu,
            allows_node,
            enclosing: Vec::new(),
            set_members: 0,
            functions: Vec::new(),
            topology: Topology::default(),
        };
        walk.visit(Self::ROOT)?;
        let Walk { topology, functions, .. } = walk;
        if topology.pus.is_empty() {
            return Err(InvalidTopology::NoCpus);
        }
        Ok(Topology { gpus: gpus::among(&functions), nics: nics::among(&functions), ..topology })
    }
}

struct Walk<'a> {
    objects: Vec<Object>,
    allows_cpu: &'a dyn Fn(u32) -> bool,
    allows_node: &'a dyn Fn(u32) -> bool,
    enclosing: Vec<Level>,
    set_members: usize,
    functions: Vec<PciFunction>,
    topology: Topology,
}

impl Walk<'_> {
    /// Visits CPU children, then memory, then I/O, as hwloc does. Says whether the object stays.
    fn visit(&mut self, id: ObjectId) -> Result<bool, Limit> {
        let mut object = mem::take(&mut self.objects[id.0]);
        let first = self.topology.pus.len();
        match object.cpu {
            Some(cpu) if (self.allows_cpu)(cpu.0) => self.topology.pus.push(cpu),
            Some(cpu) => self.topology.disallowed.insert(cpu),
            None => {}
        }

        // The objects of a level must be disjoint, so a core inside a core is only a group.
        let level = object.level.filter(|level| !self.enclosing.contains(level));
        let depth = self.enclosing.len();
        self.enclosing.extend(level);
        let mut stays = object.has_io;
        for &child in &object.children {
            stays |= self.visit(child)?;
        }
        self.enclosing.truncate(depth);

        object.memory.retain(|node| (self.allows_node)(node.os_index));
        stays |= self.topology.pus.len() > first || !object.memory.is_empty();
        if let Some(level) = level.filter(|_| stays) {
            let cpus = self.cpus_since(first)?;
            self.list(level, cpus);
        }
        for node in object.memory {
            let cpus = self.cpus_since(first)?;
            self.topology.numa.push(NumaNode { cpus, ..node });
        }
        for function in object.functions {
            if gpus::is_gpu(&function) || nics::is_nic(&function) {
                let cpus = self.cpus_since(first)?;
                self.functions.push(PciFunction { cpus, ..function });
            }
        }
        Ok(stays)
    }

    fn cpus_since(&mut self, first: usize) -> Result<CpuSet, Limit> {
        let stretch = &self.topology.pus[first..];
        self.set_members += stretch.len();
        Limit::SetMembers.check(self.set_members)?;
        Ok(stretch.iter().copied().collect())
    }

    fn list(&mut self, level: Level, cpus: CpuSet) {
        match level {
            Level::Package => self.topology.packages.push(cpus),
            Level::L3 => self.topology.l3.push(cpus),
            Level::L2 => self.topology.l2.push(cpus),
            Level::L1 => self.topology.l1.push(cpus),
            Level::Core => self.topology.cores.push(cpus),
            Level::Node | Level::Numa | Level::Hwthread => {}
        }
    }
}
