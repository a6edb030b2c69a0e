//! What to do about a line that starts no rank. Each fix is put through the model before it is shown.

use rankplan_model::finding::{Finding, Fix, Safety};
use rankplan_model::level::Level;
use rankplan_model::quoting;
use rankplan_model::release::Mpi;

use super::host_lists::{HostList, colon_count};
use super::line::Line;
use super::list_file::ListFile;
use super::options::is_of_other_series;
use super::placement;
use super::proposals::{self, Effect, Proposal};
use super::request::Request;
use super::runtime::Runtime;
use super::seat::Placed;
use super::stop::{ListFault, Reason, Stop};
use crate::call::{Call, Nodes};
use crate::file_fix;

pub fn explain(stop: Stop, call: &Call, nodes: &Nodes, mpi: Mpi) -> Finding {
    let (finding, reason) = (stop.finding(mpi), &*stop.reason);
    // A line that cannot be read has no options to change.
    let line = &Line::parse(call.words, mpi).unwrap_or_default();
    let request = &Request { call, line, nodes, mpi };
    let working = proposals::against(reason, request)
        .into_iter()
        .filter_map(|proposal| Some((safety(&proposal, request)?, proposal)));
    let finding = with_advice(finding, reason, request);
    working.take(Fix::MOST).fold(finding, |finding, (safety, proposal)| {
        let Proposal { summary, words, option, effect } = proposal;
        let edits = call.edits(&words);
        // Without an edited line to show, the summary has to say how.
        let says_how =
            edits.is_empty() && !option.is_empty() && !matches!(effect, Effect::Respells(_));
        let summary = if says_how { format!("{summary}, with {option}") } else { summary };
        match effect {
            Effect::ChangesJob(loss) => finding.lossy_fix(loss, summary, edits),
            _ => finding.fix(safety, summary, edits),
        }
    })
}

fn try_out(call: &Call, &Request { nodes, mpi, .. }: &Request) -> Result<Placed, Stop> {
    let line = &Line::parse(call.words, mpi)?;
    placement::place(&Request { call, line, nodes, mpi }, &mut Vec::new())
}

/// Nothing if the proposal does not work.
fn safety(proposal: &Proposal, request: &Request) -> Option<Safety> {
    let outcome = try_out(&Call { words: &proposal.words, ..*request.call }, request);
    match (proposal.effect, outcome) {
        (_, Err(stop)) if stop.is_refusal() => None,
        // The spelling is right, even if the rest of the line cannot be followed.
        (Effect::Respells(safety), _) => Some(safety),
        (_, Err(_)) => None,
        (Effect::MovesRanks, Ok((pool, _))) => {
            let keeps_ranks = request.line.programs.iter().all(|program| program.has("np"));
            let keeps_nodes = pool.nodes.iter().all(|node| node.ranks > 0);
            Some(if keeps_ranks && keeps_nodes { Safety::Safe } else { Safety::Unsafe })
        }
        (Effect::ChangesJob(_), Ok(_)) => Some(Safety::Unsafe),
    }
}

fn with_advice(finding: Finding, reason: &Reason, request: &Request) -> Finding {
    match reason {
        Reason::UnknownOption { word, .. }
            if is_of_other_series(word.trim_start_matches('-'), request.runtime()) =>
        {
            let other = if request.runtime() == Runtime::Orte { 5 } else { 4 };
            finding.detail(format!("that is an option of Open MPI {other}"))
        }
        Reason::InFile { path, fault } => with_fix_of_file(finding, path, fault, request),
        Reason::TooFewSlots { .. } | Reason::NodeFull { .. } => {
            let finding = finding.detail(
                "slots are the allocation's tasks, the counts in -H (1 for a bare name) or a hostfile, or else the cores",
            );
            more_slots_in_hostfile(reason, request).into_iter().fold(finding, Finding::advice)
        }
        _ => finding,
    }
}

fn with_fix_of_file(finding: Finding, path: &str, fault: &ListFault, request: &Request) -> Finding {
    // A mistake tends to be on every line, so `old` gives the piece to replace in each.
    let replace = |finding: Finding, summary: &str, old: fn(&str) -> Option<&str>, new| {
        let file = (request.call.read_file)(path).unwrap_or_default();
        let pieces = file.known_start().split_inclusive('\n').filter_map(old);
        let works = |call: &Call| !try_out(call, request).is_err_and(|stop| stop.is_refusal());
        let edits = file_fix::tried(request.call, path, &file, pieces.map(|it| (it, new)), works);
        finding.fix(Safety::Safe, summary, edits.unwrap_or_default())
    };
    match *fault {
        ListFault::CarriageReturn => {
            let sed = quoting::join(["sed", "-i", r"s/\r$//", path]);
            replace(
                finding,
                &format!("convert the file: {sed}"),
                |line| line.matches('\r').next(),
                "",
            )
        }
        ListFault::ByteOrderMark => {
            let summary = "save the file as UTF-8 without a byte-order mark";
            replace(finding, summary, |line| line.matches('\u{feff}').next(), "")
        }
        ListFault::ColonCount(_) => {
            replace(finding, "give each count as slots=N", colon_count, " slots=")
        }
        ListFault::TooLong(_) => {
            finding.advice("write ranges such as 0-7, or name the host +n0 in an allocation")
        }
        ListFault::CpuAsSlot { cpu, unit, slot, thread, .. } => {
            let place = match unit {
                Level::Core => format!("hardware thread {thread} of logical core {slot}"),
                _ => format!("logical hardware thread {slot}"),
            };
            finding
                .detail(format!("OS CPU {cpu} is {place}"))
                .advice(format!("if OS CPU {cpu} was meant, write slot={slot}"))
        }
        _ => finding,
    }
}

/// In an allocation, a hostfile can only lower the slots.
fn more_slots_in_hostfile(reason: &Reason, request: &Request) -> Option<String> {
    let path = request.line.first().value("hostfile")?;
    let file = ListFile::read(request.call, "hostfile", path).ok();
    let hosts =
        HostList::from_file(&file.filter(|_| request.nodes.granted.is_empty())?).ok()?.entries;
    let raise = match *reason {
        Reason::TooFewSlots { ranks, .. } if !hosts.is_empty() => {
            format!("set slots={} on each host", ranks.div_ceil(hosts.len()))
        }
        _ => "raise each host's slots=".to_owned(),
    };
    let has_limits = hosts.iter().any(|host| host.max_slots.is_some());
    Some(format!("{raise} in {path}{}", if has_limits { "; max_slots does not count" } else { "" }))
}
