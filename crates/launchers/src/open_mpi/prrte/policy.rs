//! The defaults of Open MPI 5, and the combinations that it refuses.

use rankplan_model::level::Level;

use super::directives::{BindTo, Mapping, RankBy};
use super::settings::Settings;
use crate::open_mpi::ranking::Ranking;
use crate::open_mpi::stop::Reason;

pub struct Policy {
    pub mapping: Mapping,
    pub span: bool,
    pub ordered: bool,
    pub no_local: bool,
    pub oversubscribe: bool,
    pub cpus_per_rank: usize,
    /// What counts as a CPU.
    pub unit: Level,
    pub ranking: Ranking,
    pub binding: BindTo,
    /// A default binding gives way where a node's slots outnumber its CPUs.
    pub binding_given: bool,
    has_pe: bool,
}

impl Policy {
    /// All but the binding, which depends on the size of the job.
    pub fn resolve(settings: &Settings) -> Result<Self, Reason> {
        let (given, default) = (&settings.map_by, &settings.default_map_by);
        // A default mapping brings its own qualifiers, and drops most of those on the line.
        let chosen =
            if given.mapping.is_none() && default.mapping.is_some() { default } else { given };
        let pe = chosen.cpus_per_rank.or(given.cpus_per_rank);
        let cpus_per_rank = pe.unwrap_or(1);
        let unit = given.unit.or(default.unit).unwrap_or(Level::Core);
        let mapping = chosen.mapping.clone().unwrap_or(match settings.bind_to {
            _ if cpus_per_rank > 1 => Mapping::Slot,
            Some(bind_to) => bind_to.level.map_or(Mapping::Slot, Mapping::Object),
            None => Mapping::Object(unit),
        });
        if let Mapping::Object(level) = mapping
            && level >= unit
            && cpus_per_rank > 1
        {
            return Err(Reason::ObjectTooSmall { level, wanted: cpus_per_rank, has: 1 });
        }

        let rank_by = settings.rank_by.or(settings.default_rank_by).unwrap_or(match mapping {
            Mapping::Node => RankBy::Node,
            Mapping::Slot => RankBy::Slot,
            _ if chosen.span => RankBy::Span,
            Mapping::Object(_) => RankBy::Fill,
            _ => RankBy::Slot,
        });
        let ranking = match (rank_by, mapping.level()) {
            _ if mapping == Mapping::Rankfile => Ranking::Slot,
            (RankBy::Slot, _) => Ranking::Slot,
            (RankBy::Node, _) => Ranking::BY_NODE,
            (_, Level::Node) => return Err(Reason::RankingNeedsObject),
            (RankBy::Fill, level) => Ranking::Fill(level),
            (RankBy::Span, level) => Ranking::Span(level),
        };
        Ok(Self {
            mapping,
            span: chosen.span,
            ordered: chosen.ordered,
            no_local: chosen.no_local || default.no_local,
            oversubscribe: chosen.oversubscribe.or(default.oversubscribe).unwrap_or(false),
            cpus_per_rank,
            unit,
            ranking,
            binding: BindTo::default(),
            binding_given: false,
            has_pe: pe.is_some(),
        })
    }

    pub fn choose_binding(&mut self, settings: &Settings, is_small: bool) -> Result<(), Reason> {
        // Merely allowing oversubscription turns every default binding off.
        let given = settings.bind_to.or(settings.default_bind_to.filter(|_| !self.oversubscribe));
        let mapped = self.mapping.level();
        let level = match self.mapping {
            _ if self.oversubscribe => None,
            _ if self.has_pe => Some(self.unit),
            Mapping::CpuList(_) => Some(self.unit),
            _ if mapped != Level::Node => Some(mapped),
            _ => Some(if is_small { self.unit } else { Level::Numa }),
        };
        self.binding = given.unwrap_or(BindTo { level, overload: false, if_supported: true });
        self.binding_given = given.is_some();
        if let Some(bound) = self.binding.level.filter(|&bound| bound < mapped) {
            return Err(Reason::BindsWider { mapped, bound });
        }

        if self.cpus_per_rank > 1 || self.ordered {
            // A binding that was asked for decides what counts as a CPU, even against hwtcpus.
            match given.map(|given| given.level) {
                Some(Some(unit @ (Level::Core | Level::Hwthread))) => self.unit = unit,
                Some(_) => return Err(Reason::BindingAgainstPe(self.unit)),
                None => self.binding.level = Some(self.unit),
            }
            self.binding_given = true;
        }
        Ok(())
    }
}

impl Mapping {
    /// What a rank is mapped to.
    pub fn level(&self) -> Level {
        match *self {
            Self::Object(level) | Self::Pattern(_, level) => level,
            _ => Level::Node,
        }
    }
}
