//! How many threads the variables ask for.

use super::variable::{Lookup, Origin, Unreadable, Variable, number, positive};

pub const OPEN_MP_COUNT: &str = "OMP_NUM_THREADS";

/// Each sizes the pool of one library or language, whatever OpenMP is told.
const LIBRARY_COUNTS: [&str; 9] = [
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
];

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// The size of a team at each level of nesting that is active. At least one.
    pub levels: Variable<Vec<u32>>,
    /// Of all levels together.
    pub limit: Variable<u32>,
    /// The runtime starts no more threads than the rank has CPUs.
    pub is_dynamic: bool,
    /// The largest pool of a library. They take turns, so their sizes do not add up.
    pub library: Option<(u32, Origin)>,
}

impl Counts {
    pub(super) fn read(lookup: Lookup) -> Self {
        let switch = |name| Variable::read(lookup, name, boolean).value().copied();
        let depth = Variable::<usize>::read(lookup, "OMP_MAX_ACTIVE_LEVELS", number);
        let depth = depth.value().copied().or((switch("OMP_NESTED") == Some(false)).then_some(1));
        let levels = Variable::read(lookup, OPEN_MP_COUNT, |list| {
            let mut levels: Vec<u32> = list.split(',').map(positive).collect::<Result<_, _>>()?;
            levels.truncate(depth.unwrap_or(usize::MAX));
            Ok(if levels.is_empty() { vec![1] } else { levels })
        });
        let libraries = LIBRARY_COUNTS.into_iter().rev().filter_map(|name| {
            let count = Variable::read(lookup, name, positive);
            count.get().map(|(&count, origin)| (count, origin.clone()))
        });
        Self {
            levels,
            limit: Variable::read(lookup, "OMP_THREAD_LIMIT", positive),
            is_dynamic: switch("OMP_DYNAMIC") == Some(true),
            library: libraries.max_by_key(|&(count, _)| count),
        }
    }
}

fn boolean(text: &str) -> Result<bool, Unreadable> {
    text.parse().map_err(|_| Unreadable::Invalid)
}
