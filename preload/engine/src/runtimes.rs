//! Decides when a group gets a runtime, and starts it.

use std::cell::RefMut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rankplan_runtime::{Communicator, Domain, Options};
use rankplan_settings::{SplitLevel, Take};

use crate::abi::{self, Result};
use crate::budget::Share;
use crate::fault::abort;
use crate::group::{Group, Started};
use crate::settings::SETTINGS;
use crate::{channel, freeing, world};

/// Starting a runtime costs what about a thousand short calls save. A program's first communicators
/// get one at once. Later ones have to earn it, since many are made for a single call.
const FREE_STARTS: usize = 16;
const CALLS_TO_EARN: usize = 1000;
const BYTES_WORTH_A_CALL: usize = 8 << 10;

static STARTS: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn if_started(group: &Group) -> Option<RefMut<'_, Communicator>> {
    RefMut::filter_map(group.started.borrow_mut(), |it| Some(&mut it.as_mut()?.runtime)).ok()
}

/// The group's runtime, for a call of this size that it could take. All ranks ask in the same calls with
/// the same size, may wait for each other, and get the same answer.
#[inline(always)]
pub fn of(group: &Group, bytes: usize) -> Result<Option<RefMut<'_, Communicator>>> {
    if group.started.borrow().is_none() {
        consider_starting(group, bytes)?;
    }
    Ok(if_started(group))
}

#[cold]
fn consider_starting(group: &Group, bytes: usize) -> Result<()> {
    let debt = group.debt.get().map(|debt| debt.saturating_sub(1 + bytes / BYTES_WORTH_A_CALL));
    if debt.is_some_and(|debt| debt > 0) {
        group.debt.set(debt);
        return Ok(());
    }
    group.debt.set(Some(CALLS_TO_EARN));
    let is_earned = debt.is_some()
        || bytes / BYTES_WORTH_A_CALL >= CALLS_TO_EARN
        || STARTS.load(Relaxed) < FREE_STARTS
        || SETTINGS.take == Take::All;
    // A delete callback may run inside MPI's handling of a message, where no other can arrive.
    let may_start = is_earned && freeing::slot_of(group.comm)?.is_none();
    let shares = [Share::full(), Share::small()].map(|share| share.filter(|_| may_start));
    let lacks = shares.each_ref().map(|share| share.is_none().into());
    let lacking = if cfg!(open_mpi) {
        let votes = abi::exchange(group.comm, group.size, lacks)?;
        [0, 1].map(|share| votes.iter().map(|vote| vote[share]).sum())
    } else {
        abi::poll(group.comm, lacks.map(|lack| lack != 0))?
    };
    let common = shares.into_iter().zip(lacking).find(|&(_, lacking)| lacking == 0);
    let (Some((Some(share), _)), Some(world)) = (common, world::get()) else { return Ok(()) };
    STARTS.fetch_add(1, Relaxed);
    let (link, tag) = channel::open(group, world)?;
    let options = options().chunk_limit(share.chunk).as_guest();
    // SAFETY: the runtime is used as its group is, and keeps its tag.
    let runtime = unsafe { Communicator::from_link(link, &options) };
    // The other ranks have started theirs, and would wait for this one.
    let runtime = runtime.unwrap_or_else(|error| abort(&error.to_string()));
    group.started.replace(Some(Started::new(runtime, share, tag)));
    Ok(())
}

fn options() -> Options {
    SETTINGS.domains.map_or_else(Options::default, |domains| {
        let [numa, l3] = [SplitLevel::Numa, SplitLevel::L3].map(|it| domains[it as usize] as u32);
        Options::default().domain(Domain { numa, l3 })
    })
}
