//! One way in which all that the input leaves open may be.

use itertools::Itertools;
use rankplan_launchers::OtherPolicy;
use rankplan_model::release::{Mpi, SlurmVersion};

use crate::stand_in;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// Without one, each line finds its own.
    pub mpi: Option<Mpi>,
    pub slurm: SlurmVersion,
    /// For the lines whose MPI is a guess, as far as it agrees with them.
    pub mpi_for_a_guess: Option<Mpi>,
    pub otherwise: Vec<OtherPolicy>,
    /// As [`rankplan_launchers::Cluster::first_kind`].
    pub first_kind: usize,
    /// The node of a batch job, where nothing describes it.
    pub stand_in: &'static str,
}

/// One assumption, made otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alternative {
    Policy(OtherPolicy),
    Slurm(SlurmVersion),
    Mpi(Mpi),
    Kind(usize),
}

impl Scenario {
    pub fn new(mpi: Option<Mpi>, slurm: SlurmVersion) -> Self {
        Self {
            mpi,
            slurm,
            mpi_for_a_guess: None,
            otherwise: Vec::new(),
            first_kind: 0,
            stand_in: stand_in::LARGE[0],
        }
    }

    pub fn with(&self, alternatives: &[Alternative]) -> Self {
        let mut scenario = self.clone();
        for &alternative in alternatives {
            match alternative {
                Alternative::Policy(other) => scenario.otherwise.push(other),
                Alternative::Slurm(version) => scenario.slurm = version,
                Alternative::Mpi(mpi) => scenario.mpi_for_a_guess = Some(mpi),
                Alternative::Kind(first) => scenario.first_kind = first,
            }
        }
        scenario
    }
}

impl Alternative {
    /// The sets of up to `most` that can hold together, the smallest first.
    pub fn combinations(all: &[Self], most: usize) -> impl Iterator<Item = Vec<Self>> {
        let sets = (1..=most).flat_map(|size| all.iter().copied().combinations(size));
        sets.filter(|set| set.iter().tuple_combinations().all(|(a, b)| !a.excludes(*b)))
    }

    fn excludes(self, other: Self) -> bool {
        use std::mem::discriminant;
        match (self, other) {
            (Self::Policy(own), Self::Policy(other)) => discriminant(&own) == discriminant(&other),
            _ => discriminant(&self) == discriminant(&other),
        }
    }
}
