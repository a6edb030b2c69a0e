//! Decides when a group gets a runtime, and starts it.

use std::cell::RefMut;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rankplan_runtime::{Communicator, Domain, Options};
use rankplan_settings::{SplitLevel, Take};

use crate::abi::{self, Result};
use crate::budget::Share;
use crate::fault::abort;
use crate::group::{Group, Started};
use crate::lanes::{self, MpiLane};
use crate::settings::SETTINGS;
use crate::world::{self, World};
use crate::{channel, freeing};

/// Starting a runtime costs what about a thousand short calls save. A program's first communicators
/// inside a node get one at once. Others have to earn it, since many are made for a single call.
const FREE_STARTS: usize = 16;
const CALLS_TO_EARN: usize = 1000;
const BYTES_WORTH_A_CALL: usize = 8 << 10;

static STARTS: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn if_started(group: &Group) -> Option<RefMut<'_, Started>> {
    RefMut::filter_map(group.started.borrow_mut(), Option::as_mut).ok()
}

/// The group's runtime, for a call of this size that it could take. All ranks ask in the same calls with
/// the same size, may wait for each other, and get the same answer.
#[inline(always)]
pub fn of(group: &Group, bytes: usize) -> Result<Option<RefMut<'_, Started>>> {
    if group.started.borrow().is_none() {
        consider_starting(group, bytes)?;
    }
    Ok(if_started(group))
}

/// That of the world, in `MPI_Init`.
pub fn start_first(group: &Group, world: &World) -> Result<()> {
    let share = Share::full().expect("none has been taken");
    start(group, world, share, true)
}

#[cold]
fn consider_starting(group: &Group, bytes: usize) -> Result<()> {
    let debt = group.debt.get().map(|debt| debt.saturating_sub(1 + bytes / BYTES_WORTH_A_CALL));
    if debt.is_some_and(|debt| debt > 0) {
        group.debt.set(debt);
        return Ok(());
    }
    group.debt.set(Some(CALLS_TO_EARN));
    let is_due =
        debt.is_some() || bytes / BYTES_WORTH_A_CALL >= CALLS_TO_EARN || SETTINGS.take == Take::All;
    // Between nodes even the vote costs more than a call saves.
    let Some(world) = world::get().filter(|_| is_due || group.is_on_one_node) else {
        return Ok(());
    };
    let may_collide = !group.is_on_one_node && lanes::may_collide(world);
    let is_of_use = !may_collide || SETTINGS.take == Take::All;
    let is_earned = is_due || STARTS.load(Relaxed) < FREE_STARTS;
    // A delete callback may run inside MPI's handling of a message, where no other can arrive.
    let may_start = is_of_use && is_earned && freeing::slot_of(group.comm)?.is_none();
    let shares = [Share::full(), Share::small()].map(|share| share.filter(|_| may_start));
    let [lacks_full, lacks_small] = shares.each_ref().map(Option::is_none);
    let [lack_full, lack_small, collide] = any_of(group, [lacks_full, lacks_small, may_collide])?;
    let common = shares.into_iter().zip([lack_full, lack_small]).find(|&(_, lack)| !lack);
    let Some((Some(share), _)) = common else { return Ok(()) };
    start(group, world, share, !collide)
}

/// For each question, whether any rank says yes.
fn any_of(group: &Group, own: [bool; 3]) -> Result<[bool; 3]> {
    if !cfg!(open_mpi) {
        return Ok(abi::poll(group.comm, own)?.map(|count| count > 0));
    }
    let bits = own.iter().rfold(0, |bits, &yes| bits << 1 | c_int::from(yes));
    let all = abi::exchange(group.comm, group.size, [bits, 0])?;
    Ok([1, 2, 4].map(|bit| all.iter().any(|[bits, _]| bits & bit != 0)))
}

fn start(group: &Group, world: &World, share: Share, may_split: bool) -> Result<()> {
    STARTS.fetch_add(1, Relaxed);
    let (link, tag) = channel::open(group, world)?;
    let options = options().chunk_limit(share.chunk).as_guest();
    // SAFETY: the runtime is used as its group is, and keeps its tag.
    let runtime = unsafe { Communicator::from_link(link, &options) };
    // The other ranks have started theirs, and would wait for this one.
    let runtime = runtime.unwrap_or_else(|error| abort(&error.to_string()));
    let has_two_levels = (2..group.size).contains(&runtime.nodes());
    let wants_lanes = may_split && has_two_levels && !group.is_on_one_node;
    let lane = if wants_lanes { MpiLane::open(group.comm, &runtime)? } else { None };
    group.started.replace(Some(Started::new(runtime, lane, share, tag)));
    Ok(())
}

fn options() -> Options {
    SETTINGS.domains.map_or_else(Options::default, |domains| {
        let [numa, l3] = [SplitLevel::Numa, SplitLevel::L3].map(|it| domains[it as usize] as u32);
        Options::default().domain(Domain { numa, l3 })
    })
}
