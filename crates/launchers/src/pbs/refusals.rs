//! What qsub or the server refuses in a header. An error holds for PBS Pro, OpenPBS and Torque.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::closest;
use rankplan_model::source::Text;
use rankplan_model::units::TimeLimit;

use super::resources::{Resources, is_digits, items, walltime};
use super::respelling;
use crate::batch::{Flaw, Queue, Setting, slip_of, unless};
use crate::typos;

/// Beside `select` or `place`, the server takes these only inside a chunk.
const CHUNK_RESOURCES: &[&str] = &["nodes", "ncpus", "mem", "vmem", "mpiprocs", "ompthreads"];
/// The resources that shape a job, so that a slip in one's name matters.
const MAIN_RESOURCES: &[&str] =
    &["select", "place", "walltime", "nodes", "ncpus", "ngpus", "gpus", "mpiprocs", "ompthreads"];
const COUNTS: &[&str] = &["ncpus", "mpiprocs", "ompthreads"];
const PLACEMENTS: [&str; 8] =
    ["free", "pack", "scatter", "vscatter", "excl", "exclhost", "shared", "group"];

const IS_TORQUE: &str = "the site runs Torque";

/// Without `is_known_site`, the directives may be for another scheduler that reads them, as NQSV does.
pub fn of_words(flaws: &[Flaw], resources: &Resources, is_known_site: bool) -> Vec<Finding> {
    let judged = flaws.iter().flat_map(|flaw| match flaw {
        Flaw::UnknownOption { .. } if is_known_site => vec![flaw.refusal("qsub")],
        // Torque passes over stray words, and has no chunks to select.
        Flaw::SpacedEquals(_) if resources.0.has(&["select"]) => vec![flaw.refusal("qsub")],
        _ => flaw.doubted("qsub"),
    });
    judged.collect()
}

pub fn of_resources(resources: &Resources, queue: &Queue) -> Vec<Finding> {
    let mut findings = Vec::from_iter(misplaced(resources));
    let mut judge = |name, fault: fn(&Text) -> Option<Finding>| {
        let faults = resources.0.all(&[name]).map(|it| fault(&it.value)).collect_vec();
        let is_alone = faults.iter().all(Option::is_some);
        let escape = (!is_alone).then_some("PBS takes the job's other value for it");
        let last = faults.into_iter().next_back().flatten();
        findings.extend(last.into_iter().flat_map(|error| unless(error, escape)));
    };
    judge("walltime", bad_time);
    judge("place", bad_placement);
    judge("select", bad_chunk);
    findings.extend(days(resources).into_iter().flat_map(|error| unless(error, Some(IS_TORQUE))));
    findings.extend(misspelt(resources, queue));
    findings
}

fn misplaced(resources @ Resources(all): &Resources) -> Option<Finding> {
    let (beside, stray) =
        (all.last(&["select"]).or(all.last(&["place"]))?, all.last(CHUNK_RESOURCES)?);
    let message = format!("PBS refuses `-l {}` beside `{}`", stray.name, beside.name);
    let advice = "ask for all of a node's resources in `select`, as in select=2:ncpus=8:mem=4gb";
    // Beside `select`, it may have been meant for the whole job.
    let edits = respelling::into_chunk(resources, stray).unwrap_or_default();
    Some(Code::JobRefused.error(message).at(stray.place.clone()).fix(Safety::Unsafe, advice, edits))
}

fn bad_time(value: &Text) -> Option<Finding> {
    // An empty value only unsets it.
    let text = value.known().ok().filter(|text| !text.is_empty())?;
    walltime(text).is_none().then(|| {
        let error =
            Code::JobRefused.error(format!("PBS refuses `{value}` as a walltime")).at(value);
        match typos::minutes(text) {
            Some(meant) => typos::respelt(error, text, &respelling::walltime(meant), Safety::Safe),
            None => error.advice("write HOURS:MINUTES:SECONDS, as in 36:00:00"),
        }
    })
}

/// In a job that is written for PBS Pro.
fn days(Resources(all): &Resources) -> Option<Finding> {
    let value = &all.last(&["walltime"]).filter(|_| all.has(&["select"]))?.value;
    let text = value.known().ok().filter(|text| text.split(':').count() == 4)?;
    let TimeLimit::Minutes(minutes) = walltime(text)? else { return None };
    let error = Code::JobRefused.error("PBS Pro and OpenPBS take no days in a walltime").at(value);
    Some(typos::respelt(error, text, &respelling::walltime(minutes), Safety::Safe))
}

fn bad_placement(value: &Text) -> Option<Finding> {
    let is_wrong = |item: &Setting| !PLACEMENTS.contains(&item.name.as_str());
    let wrong = items(value, ':').find(is_wrong).filter(|_| value.is_known())?;
    let Setting { name, place, .. } = wrong;
    let error = Code::JobRefused.error(format!("PBS has no `place={name}`")).at(place);
    Some(match closest(&name, PLACEMENTS) {
        Some(meant) => typos::respelt(error, &name, meant, typos::safety(&name, meant)),
        None => error.advice(format!("it takes {}", PLACEMENTS.join(", "))),
    })
}

fn bad_chunk(list: &Text) -> Option<Finding> {
    if list.known().is_ok_and(str::is_empty) {
        return Some(Code::JobRefused.error("PBS refuses a `select` without a value").at(list));
    }
    // Quotes may hide a `+` or a `:`.
    if list.shown().contains(['"', '\'']) {
        return None;
    }
    let is_no_count = |value: &Text| value.known().is_ok_and(|text| !is_digits(text.trim()));
    chunks(list).find_map(|chunk| {
        let first = chunk.piece(chunk.shown().split(':').next()?);
        let (what, value) = match !first.shown().contains('=') && is_no_count(&first) {
            true => ("chunks".into(), first),
            false => items(&chunk, ':')
                .find(|item| COUNTS.contains(&item.name.as_str()) && is_no_count(&item.value))
                .map(|item| (format!("`{}`", item.name), item.value))?,
        };
        let message = format!("PBS refuses `{value}` as a number of {what}");
        Some(Code::JobRefused.error(message).at(&value).advice("write it as in select=2:ncpus=8"))
    })
}

/// Any other name may be that of a resource which the site has defined.
fn misspelt(Resources(all): &Resources, queue: &Queue) -> Vec<Finding> {
    let known = MAIN_RESOURCES.iter().copied().chain(queue.required()).collect_vec();
    let selected = all.last(&["select"]).into_iter().flat_map(|list| chunks(&list.value));
    let inside = selected.flat_map(|chunk| items(&chunk, ':').collect_vec());
    let others =
        all.0.iter().cloned().chain(inside).filter(|it| !known.contains(&it.name.as_str()));
    let slips =
        others.unique_by(|item| item.name.clone()).filter_map(|Setting { name, place, .. }| {
            let meant = slip_of(&name, known.iter().copied().filter(|own| own.len() > 4))?;
            let error = Code::JobRefused.error(format!("PBS has no resource `{name}`")).at(place);
            let escape = format!("the site has defined `{name}`");
            Some(unless(typos::respelt(error, &name, meant, Safety::Unsafe), Some(&escape)))
        });
    slips.flatten().collect()
}

fn chunks(list: &Text) -> impl Iterator<Item = Text> {
    list.shown().split('+').map(|chunk| list.piece(chunk))
}
