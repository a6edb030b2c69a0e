//! Communicators built from the plan, and collectives over them with every value checked.

use mpi::topology::Color;
use mpi::traits::Communicator;
use rankplan_model::job::{Element, Op};
use rankplan_model::level::Level;
use rankplan_model::plan::Plan;

use crate::error::Result;
use crate::team::{self, Team};
use crate::trial::{Call, Carrier, Exchange, Trial};

const LEVELS: [Level; 3] = [Level::L3, Level::Numa, Level::Node];
/// Long enough to leave the paths for tiny messages.
const BYTES: usize = 80_000;

pub struct Outcome {
    pub level: Level,
    pub groups: u64,
    /// Over all ranks, in allreduce, broadcast and gather.
    pub wrong_values: [u64; 3],
}

pub fn exercise(world: &Team, plan: &Plan) -> Result<Vec<Outcome>> {
    let rank = world.rank() as u32;
    let exercise_level = |level| {
        let members = plan.group_of(rank, level);
        let color = Color::with_value(members[0] as i32);
        let group = world.mpi.split_by_color(color).expect("the colour is defined");
        let mut group = Team::new(group, &team::options(plan, rank))?;
        assert_eq!(group.size(), members.len(), "the plan does not have the group of rank {rank}");

        let mut own = vec![u64::from(group.is_first())];
        for op in [Op::Allreduce, Op::Bcast, Op::Gather] {
            let call = Call { root: group.size() - 1, ..Call::new(op, Element::U64, BYTES) };
            own.push(Exchange::new(&mut group, call, Carrier::Runtime)?.once(&mut group)?);
        }
        let all = world.sum(&own);
        Ok(Outcome { level, groups: all[0], wrong_values: [all[1], all[2], all[3]] })
    };
    LEVELS.into_iter().map(exercise_level).collect()
}
