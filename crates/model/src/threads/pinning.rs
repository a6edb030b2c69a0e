//! The variables that pin OpenMP threads.

use serde::Serialize;

use super::gnu;
use super::kmp::{KmpAffinity, Order};
use super::llvm;
use super::places::{Places, cpu_list};
use super::request::{Bind, PlaceSource, Request};
use super::variable::{Lookup, Origin, Unreadable, Variable};
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;
use crate::topology::Topology;

/// A larger team is counted, and not placed.
const MAX_PINNED_THREADS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    #[strum(to_string = "GCC's OpenMP runtime")]
    Gnu,
    /// Intel's is of the same source.
    #[strum(to_string = "LLVM's or Intel's OpenMP runtime")]
    Llvm,
}

#[derive(Clone, Debug, Default)]
pub struct Pinning {
    bind: Variable<Bind>,
    places: Variable<Places>,
    gomp: Variable<Vec<u32>>,
    kmp: Variable<KmpAffinity>,
    has_subset: bool,
}

/// Where a team runs.
#[derive(Clone, Debug)]
pub struct Pinned<'a> {
    /// By thread. One that names no CPU of the node cannot start.
    pub cpus: Vec<CpuSet>,
    /// The variable that decides this most.
    pub origin: &'a Origin,
    /// A value for it that spreads the same threads over the rank's cores, if there is one.
    pub cure: Option<&'static str>,
}

impl Pinning {
    pub(super) fn read(lookup: Lookup) -> Self {
        // An empty value is a way to switch a variable off.
        let lookup = &|name: &str| lookup(name).filter(|value| !value.is_empty());
        Self {
            bind: Variable::read(lookup, "OMP_PROC_BIND", bind),
            places: Variable::read(lookup, "OMP_PLACES", Places::parse),
            gomp: Variable::read(lookup, "GOMP_CPU_AFFINITY", cpu_list),
            kmp: Variable::read(lookup, "KMP_AFFINITY", KmpAffinity::parse),
            has_subset: lookup("KMP_HW_SUBSET").or(lookup("KMP_PLACE_THREADS")).is_some(),
        }
    }

    /// Whether any variable asks for pinning.
    pub fn is_asked(&self) -> bool {
        let binds = self.bind.value().map(|&bind| bind != Bind::False);
        self.is_for_llvm()
            || binds.unwrap_or(
                self.places.value().is_some()
                    || self.places.invalid().is_some()
                    || self.gomp.value().is_some(),
            )
    }

    pub fn is_known(&self) -> bool {
        let Self { bind, places, gomp, kmp, has_subset } = self;
        !(bind.is_unknown()
            || places.is_unknown()
            || gomp.is_unknown()
            || kmp.is_unknown()
            || *has_subset)
    }

    /// Those that the program may have. A runtime's own variable is taken as a sign of it.
    pub fn runtimes(&self) -> &'static [Runtime] {
        match (self.gomp.value().is_some(), self.is_for_llvm()) {
            (true, false) => &[Runtime::Gnu],
            (false, true) => &[Runtime::Llvm],
            _ => &[Runtime::Gnu, Runtime::Llvm],
        }
    }

    fn is_for_llvm(&self) -> bool {
        self.kmp.value().and_then(|kmp| kmp.order.as_ref()).is_some_and(|it| *it != Order::Unpinned)
    }

    /// Whether the runtime counts the rank's CPUs, and not others.
    pub fn sees_own_cpus(&self) -> bool {
        !self.has_subset && self.kmp.value().is_none_or(|kmp| kmp.respects_mask)
    }

    /// Whether a rank's threads share one place, whichever CPUs it has.
    pub fn is_on_one_place(&self) -> bool {
        self.bind.value() == Some(&Bind::Primary)
    }

    pub fn invalid(&self) -> impl Iterator<Item = &Origin> {
        [self.bind.invalid(), self.places.invalid(), self.gomp.invalid()].into_iter().flatten()
    }

    /// The variable that names CPUs by number for `runtime`, and all of those.
    pub fn list(&self, runtime: Runtime) -> Option<(CpuSet, &Origin)> {
        let numbers = |cpus: &[u32]| cpus.iter().copied().map(Cpu).collect();
        let of_kmp = || match self.kmp.get().filter(|_| runtime == Runtime::Llvm)? {
            (KmpAffinity { order: Some(Order::Explicit(list)), .. }, origin) => {
                Some((numbers(&list.concat()), origin))
            }
            _ => None,
        };
        let of_places = || match self.places.get()? {
            (Places::Listed(list), origin) => {
                Some((CpuSet::union_of(&gnu::listed(list, u32::MAX)?), origin))
            }
            _ => None,
        };
        let of_gomp = || self.gomp.get().map(|(list, origin)| (numbers(list), origin));
        match runtime {
            _ if !self.is_asked() => None,
            Runtime::Llvm if self.is_for_llvm() => of_kmp(),
            Runtime::Gnu if self.places.value().is_some() => of_places(),
            _ => of_gomp().or_else(of_places),
        }
    }

    /// For a rank that starts on `cpus`. `is_default` says that nothing gave the count of `threads`.
    /// Nothing if its threads are not pinned, or if that is not known.
    pub fn pin(
        &self,
        runtime: Runtime,
        topology: &Topology,
        cpus: &CpuSet,
        threads: u32,
        is_default: bool,
    ) -> Option<Pinned<'_>> {
        let can_tell = self.is_known() && (1..=MAX_PINNED_THREADS).contains(&threads);
        can_tell.then_some(())?;
        let request = Request {
            topology,
            cpus,
            threads: threads as usize,
            is_default,
            bind: match self.bind {
                Variable::Invalid(_) if runtime == Runtime::Llvm => Some(Bind::False),
                _ => self.bind.value().copied(),
            },
            places: match self.places {
                Variable::Invalid(_) if runtime == Runtime::Llvm => {
                    Some(&Places::Abstract(Level::Core, usize::MAX))
                }
                _ => self.places.value(),
            },
            gomp: self.gomp.value().map(Vec::as_slice),
            kmp: self.kmp.value(),
        };
        let (cpus, source) = match runtime {
            Runtime::Gnu => gnu::pin(&request),
            Runtime::Llvm => llvm::pin(&request),
        }?;
        let has_few_places = matches!(request.places, Some(Places::Abstract(_, ..usize::MAX)));
        let (origin, cure) = match source {
            PlaceSource::Kmp => (self.kmp.origin()?, Some("scatter")),
            _ if request.bind == Some(Bind::Primary) => (self.bind.origin()?, Some("spread")),
            PlaceSource::Gomp => (self.gomp.origin()?, None),
            PlaceSource::List => (self.places.origin()?, Some("cores")),
            PlaceSource::Level if has_few_places || request.bind.is_none() => {
                (self.places.origin().or(self.places.invalid())?, Some("cores"))
            }
            PlaceSource::Level => (self.bind.origin()?, Some("spread")),
        };
        Some(Pinned { cpus, origin, cure })
    }
}

/// Only the outermost level counts.
fn bind(text: &str) -> Result<Bind, Unreadable> {
    let policy = |name: &str| match name.trim() {
        "master" | "primary" => Ok(Bind::Primary),
        "close" => Ok(Bind::Close),
        "spread" => Ok(Bind::Spread),
        "intel" | "disabled" | "on" | "off" | "yes" | "no" | "0" | "1" => {
            Err(Unreadable::NotModelled)
        }
        _ => Err(Unreadable::Invalid),
    };
    match text {
        "false" => Ok(Bind::False),
        "true" => Ok(Bind::True),
        list => Ok(list.split(',').map(policy).collect::<Result<Vec<_>, _>>()?[0]),
    }
}
