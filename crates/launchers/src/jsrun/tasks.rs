//! The tasks of jsrun's resource sets, and their CPUs.

use itertools::Itertools;
use rankplan_model::plan::Binding;

use super::sets::{ResourceSet, SetShape};
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::{Outcome, RoundRobin, not_modelled};

/// For each rank, its set and its position there.
pub fn deal(line: &Line, sets: usize) -> Outcome<Vec<(usize, usize)>> {
    let each = line.count(Role::RanksPerSet, "tasks")?;
    let total = each.map(|each| each.saturating_mul(sets as u32));
    let total = total.or(line.count(Role::Ranks, "tasks")?).unwrap_or(sets as u32);
    let total = RoundRobin::total(&[total])? as usize;
    let seats = (0..total).map(|task| (task % sets, task / sets));
    let order = line.last(Role::Mapping).map(|option| &option.value);
    let text = order.map_or(Ok("packed"), |order| order.known())?;
    let turn = match text {
        "packed" => Some(usize::MAX),
        "cyclic" => Some(1),
        _ => text.strip_prefix("plane:").and_then(|size| size.parse().ok()).filter(|&it| it > 0),
    };
    let turn = turn.ok_or_else(|| not_modelled(format!("`-d {text}` is not modelled"), order))?;
    Ok(seats.sorted_by_key(|&(set, task)| (task / turn, set, task)).collect())
}

/// What a task gets of its set.
pub enum Bind {
    All,
    Cores(usize),
    Threads(usize),
}

impl Bind {
    pub fn read(line: &Line, shape: &SetShape) -> Outcome<Self> {
        let Some(value) = line.last(Role::Binding).map(|option| &option.value) else {
            return Ok(Self::Cores(1));
        };
        let text = value.known()?;
        let size = |prefix| text.strip_prefix(prefix)?.parse().ok().filter(|&size| size > 0);
        let bind = match text {
            // A set is a cgroup, which confines its tasks all the same.
            "rs" | "none" => Some(Self::All),
            _ => (size("packed:").filter(|&cores| cores <= shape.cores as usize).map(Self::Cores))
                .or(size("packed:smt:").map(Self::Threads)),
        };
        bind.ok_or_else(|| {
            not_modelled(
                format!("`-b {text}` in a set of {} is not modelled", shape.describe()),
                value,
            )
        })
    }

    /// Tasks start over where a set's cores run out.
    pub fn task(&self, set: &ResourceSet, task: usize) -> Binding {
        let turn = |size: usize, all: usize| {
            (0..size.min(all)).map(move |at| (task * size.min(all) + at) % all)
        };
        let threads = set.cores.concat();
        let cpus = match *self {
            Self::All => threads.into_iter().collect(),
            Self::Cores(size) => {
                turn(size, set.cores.len()).flat_map(|at| set.cores[at].clone()).collect()
            }
            Self::Threads(size) => turn(size, threads.len()).map(|at| threads[at]).collect(),
        };
        Binding { cpus, gpus: set.gpus.clone(), ..Binding::default() }
    }
}
