//! Chooses the way of each collective.
//!
//! This and `take` are inlined into each entry point, where the collective is a constant. A short
//! call lasts so few nanoseconds that the choices would otherwise show.

use std::ffi::c_int;

use rankplan_runtime::Collective;
use rankplan_settings::Take;

use crate::abi::{Result, SUCCESS, code_of};
use crate::call::{Call, Message};
use crate::faster::{self, is_worth_taking};
use crate::fault::guarded;
use crate::group::{Group, Started};
use crate::report::Timer;
use crate::settings::SETTINGS;
use crate::take::Answer;
use crate::way::Way;
use crate::{broadcast, direct, registry, report, runtimes, take, take_across};

/// Does the collective, or has `native` do it. The program's error handler may throw from `native`,
/// so that runs outside the guard.
#[inline(always)]
pub fn collective(call: &Call, native: impl FnOnce() -> c_int) -> c_int {
    if report::is_counting() {
        return timed(call, native);
    }
    match guarded(
        #[inline(always)]
        || attempt(call, || registry::group_of(call.comm)),
    ) {
        Ok(Way::Passed) => native(),
        outcome => code_of(outcome.map(drop)),
    }
}

#[cold]
fn timed(call: &Call, native: impl FnOnce() -> c_int) -> c_int {
    let timer = Timer::start();
    let (group, way) = match guarded(|| attempt_out_of_line(call)) {
        Ok(done) => done,
        Err(failure) => return failure.0,
    };
    let code = if way == Way::Passed { native() } else { SUCCESS };
    if let Some(timer) = timer.filter(|_| code == SUCCESS) {
        timer.stop(|counts, ticks| report::record(counts, call, group, way, ticks));
    }
    code
}

/// Also gives the group, if the choice needed it.
#[inline(never)]
fn attempt_out_of_line(call: &Call) -> Result<(Option<&Group>, Way)> {
    let mut found = None;
    let way = attempt(call, || registry::group_of(call.comm).inspect(|&group| found = group))?;
    Ok((found, way))
}

/// Arguments that are not valid are passed on, for MPI to refuse in its own way.
#[inline(always)]
fn attempt<'a>(call: &Call, group: impl FnOnce() -> Result<Option<&'a Group>>) -> Result<Way> {
    if call.op.is_some() && call.operation().is_none() {
        return Ok(Way::Passed);
    }
    let is_shared = |group: &&Group| group.is_ours && group.size > 1;
    let Some(group) = group()?.filter(is_shared) else {
        return Ok(Way::Passed);
    };
    let has_root = usize::try_from(call.root).is_ok_and(|root| root < group.size);
    let Some(part) = call.part(group.rank).message().filter(|_| has_root) else {
        return Ok(Way::Passed);
    };
    let is_empty = part.bytes == 0 && call.collective != Collective::Barrier;
    if is_empty || call.op.is_some() && call.reduction(part.datatype).is_none() {
        return Ok(Way::Passed);
    }
    let overflows = part.bytes.saturating_mul(group.size) > c_int::MAX as usize;
    match (offer(call, part, group)?, call.collective) {
        (Answer::Done, _) => Ok(Way::Taken),
        (Answer::SizesDiffer, _) => Ok(Way::Passed),
        (_, Collective::Broadcast) => broadcast::correct(call, part, group),
        (_, Collective::Gather | Collective::Scatter | Collective::Allgather) if overflows => {
            direct::correct(call, part, group)
        }
        _ => Ok(Way::Passed),
    }
}

#[inline(always)]
fn offer(call: &Call, part: Message, group: &Group) -> Result<Answer> {
    let started = match (SETTINGS.take, call.is_rooted()) {
        (Take::None, _) => None,
        (Take::All, true) => runtimes::of(group, 0)?,
        (Take::Faster, true) => return offer_if_long(call, part, group),
        (Take::Faster, _) if !is_worth_taking(call.collective, part.bytes, group) => None,
        _ => runtimes::of(group, part.bytes)?,
    };
    let Some(mut started) = started else { return Ok(Answer::Declined) };
    hand_over(&mut started, call, part, group)
}

/// MPI lets a receiver give a larger size than the sender, so a rank cannot tell from its own size
/// which way the others go. Those with a long message ask, and the rest do not wait for the answer.
#[inline(always)]
fn offer_if_long(call: &Call, part: Message, group: &Group) -> Result<Answer> {
    let Some(mut started) = runtimes::if_started(group) else { return Ok(Answer::Declined) };
    let is_wanted = is_worth_taking(call.collective, part.bytes, group);
    // The correction of a long broadcast would wait for the ranks that think it short.
    let asks = is_wanted || call.collective == Collective::Broadcast && broadcast::is_long(part);
    match started.runtime.all_give(asks.then_some(part.bytes)) {
        Some(true) if is_wanted => hand_over(&mut started, call, part, group),
        Some(false) if asks => Ok(Answer::SizesDiffer),
        // On several nodes nobody can ask, but no MPI lets the sizes of a reduction differ.
        None if is_wanted && call.collective == Collective::Reduce => {
            hand_over(&mut started, call, part, group)
        }
        _ => Ok(Answer::Declined),
    }
}

#[inline(always)]
fn hand_over(started: &mut Started, call: &Call, part: Message, group: &Group) -> Result<Answer> {
    let Started { runtime, lane, .. } = started;
    let lane = lane.as_ref().filter(|_| take_across::can_do(call.collective));
    let suits = || match lane {
        Some(_) => faster::suit_lanes(part.bytes, runtime),
        None => !runtime.prefers_native(call.collective, part.bytes),
    };
    let backoff = &group.backoffs[call.collective as usize];
    if SETTINGS.take != Take::All && !(suits() && backoff.is_due()) {
        return Ok(Answer::Declined);
    }
    let answer = match lane {
        Some(lane) => take_across::attempt(runtime, lane, call, part)?,
        None => take::attempt(runtime, call, part)?,
    };
    backoff.note(answer == Answer::Done);
    Ok(answer)
}
