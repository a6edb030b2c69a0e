//! The cores or hardware threads that a job may use, numbered for an [`Inventory`].

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::job::{Reserve, Shape, Unit};
use rankplan_model::level::Level;
use rankplan_model::plan::{Binding, Machine};
use rankplan_model::topology::Topology;

use super::error::RequestError;
use super::inventory::{Inventory, RankUnits, UnitSpan};

pub struct Units<'a> {
    pub topology: &'a Topology,
    pub unit: Unit,
    pub reserved: CpuSet,
    /// The usable threads of each usable core.
    cores: Vec<Vec<Cpu>>,
    /// The threads of each unit.
    members: Vec<Vec<Cpu>>,
    /// The unit of each CPU, by its number.
    positions: Vec<Option<usize>>,
}

impl<'a> Units<'a> {
    pub fn of(machine: &'a Machine, shape: &Shape) -> Result<Self, RequestError> {
        let mut cores = machine.topology.threads_by_core();
        let named: Vec<_> =
            shape.reserve.iter().map(|r| named_by(r, machine, &cores)).try_collect()?;
        let named = CpuSet::union_of(&named);
        let is_reserved = |core: &mut Vec<Cpu>| core.iter().any(|&cpu| named.contains(cpu));
        let reserved = cores.extract_if(.., is_reserved).flatten().collect();
        if let Some(threads) = shape.threads_per_core {
            cores.iter_mut().for_each(|core| core.truncate(threads as usize));
        }
        Ok(Self::numbered(&machine.topology, shape.unit, reserved, cores))
    }

    fn numbered(
        topology: &'a Topology,
        unit: Unit,
        reserved: CpuSet,
        cores: Vec<Vec<Cpu>>,
    ) -> Self {
        let members = match unit {
            Unit::Core => cores.clone(),
            Unit::Hwthread => cores.iter().flatten().map(|&cpu| vec![cpu]).collect(),
        };
        let end = members.iter().flatten().max().map_or(0, |cpu| cpu.0 as usize + 1);
        let mut positions = vec![None; end];
        for (position, cpus) in members.iter().enumerate() {
            cpus.iter().for_each(|cpu| positions[cpu.0 as usize] = Some(position));
        }
        Self { topology, unit, reserved, cores, members, positions }
    }

    /// The same CPUs, counted in cores.
    pub fn whole_cores(&self) -> Self {
        Self::numbered(self.topology, Unit::Core, self.reserved.clone(), self.cores.clone())
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn threads_of_each_core(&self) -> impl Iterator<Item = usize> {
        self.cores.iter().map(Vec::len)
    }

    /// The units that hold any of `cpus`.
    pub fn covering(&self, cpus: impl IntoIterator<Item = Cpu>) -> RankUnits {
        let found = cpus.into_iter().filter_map(|cpu| *self.positions.get(cpu.0 as usize)?);
        found.sorted_unstable().dedup().collect()
    }

    /// From the first unit of `cpus` to the last; nothing if none of them is usable.
    pub fn span(&self, cpus: &CpuSet) -> Option<UnitSpan> {
        let units = self.covering(cpus.iter());
        Some(*units.first()?..units.last()? + 1)
    }

    /// An inventory whose edges are those of a clean layout, and those of `more`.
    pub fn inventory(&self, more: Option<Level>) -> Inventory {
        let class = |cpus: &Vec<Cpu>| {
            self.topology
                .speed_classes
                .iter()
                .position(|class| class.contains(cpus[0]))
                .unwrap_or(0)
        };
        let edges = Level::EDGES.into_iter().chain(more).flat_map(|level| {
            self.topology.objects(level).iter().filter_map(|cpus| self.span(cpus)).collect_vec()
        });
        Inventory::new(self.members.iter().map(class).collect(), edges)
    }

    pub fn cpus(&self, rank: &RankUnits) -> impl Iterator<Item = Cpu> {
        rank.iter().flat_map(|&unit| self.members[unit].iter().copied())
    }

    pub fn binding(&self, rank: &RankUnits) -> Binding {
        Binding {
            cpus: self.cpus(rank).collect(),
            threads: rank.len() as u32,
            ..Binding::default()
        }
    }
}

/// A CPU of each core that `reserve` means.
fn named_by(
    reserve: &Reserve,
    machine: &Machine,
    cores: &[Vec<Cpu>],
) -> Result<CpuSet, RequestError> {
    let Machine { name, topology } = machine;
    match *reserve {
        Reserve::Cpus(ref cpus) => {
            let unknown = cpus.without(&topology.cpus()).without(&topology.disallowed);
            if unknown.is_empty() {
                return Ok(cpus.clone());
            }
            Err(RequestError::ReservesNothing { cpus: unknown, machine: name.clone() })
        }
        Reserve::FirstOfEach(level, count) => {
            let domains = topology.domains(level);
            if domains.is_empty() {
                return Err(RequestError::NoSuchLevel {
                    flag: "--reserve",
                    level,
                    machine: name.clone(),
                });
            }
            let leaders = domains.iter().flat_map(|domain| {
                cores
                    .iter()
                    .map(|core| core[0])
                    .filter(|&cpu| domain.contains(cpu))
                    .take(count as usize)
            });
            Ok(leaders.collect())
        }
    }
}
