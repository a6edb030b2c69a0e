//! Variables that the OpenMP runtime cannot follow.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::closest;
use rankplan_model::threads::{OPEN_MP_COUNT, Origin, Runtime};

use super::pools;
use super::proposal::Proposal;
use super::rule::Rule;
use crate::predict::threads::{Cause, Seats, Team};
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::ThreadSetting, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let (mut invalid, mut stray, mut unseen) = (Vec::new(), None, None);
    for kind in subject.kinds() {
        let teams = subject.teams(&kind);
        invalid.extend(teams.iter().flat_map(invalid_variables).unique_by(|origin| origin.name));
        unseen = unseen.or_else(|| teams.iter().find_map(unexported));
        if !subject.is_binding_unknown && stray.is_none() {
            stray = missing_cpus(&kind, &teams).or_else(|| foreign_list(&kind, &teams));
        }
    }
    invalid
        .into_iter()
        .unique_by(|origin| origin.name)
        .map(of_invalid)
        .chain(stray)
        .chain(unseen)
        .collect()
}

fn invalid_variables<'a>(team: &Team<'a>) -> Vec<&'a Origin> {
    let Some(settings) = team.given.map(|given| &given.settings) else { return Vec::new() };
    let count = settings.counts.levels.invalid().filter(|_| matches!(team.cause, Cause::EachCpu));
    count.into_iter().chain(settings.pinning.invalid()).collect()
}

fn of_invalid(origin: &Origin) -> Finding {
    let name = origin.name;
    let finding = match name {
        // That is often what was meant.
        OPEN_MP_COUNT => Code::ThreadSetting
            .note(format!("{name} has no count, so a rank starts a thread for each of its CPUs"))
            .detail("LLVM's OpenMP runtime stops if the value is empty"),
        _ => Code::ThreadSetting
            .warning(format!("OpenMP ignores {name}, whose value it cannot read")),
    };
    let form = match name {
        OPEN_MP_COUNT => "a positive number",
        "OMP_PROC_BIND" => "spread, close, primary, true or false",
        "OMP_PLACES" => {
            "threads, cores, ll_caches, numa_domains, sockets, or a list such as {0:4},{4:4}"
        }
        _ => "a list such as 0-3,8",
    };
    with_valid_value(finding, origin).advice(format!("give it {form}")).at(origin.beside_launch())
}

/// With the value that was probably meant, or else the most usual one.
fn with_valid_value(finding: Finding, origin: &Origin) -> Finding {
    let values: &[&str] = match origin.name {
        OPEN_MP_COUNT => return finding,
        "OMP_PROC_BIND" => &["spread", "close", "primary", "true", "false"],
        "OMP_PLACES" => &["cores", "threads", "sockets", "ll_caches", "numa_domains"],
        _ => return with_places_of_cores(finding, origin),
    };
    let meant = origin.written_value().and_then(|written| closest(written, values.iter().copied()));
    let (value, safety) = meant.map_or((values[0], Safety::Unsafe), |value| (value, Safety::Safe));
    finding.fix(safety, format!("set {}={value}", origin.name), origin.edits(value))
}

/// Only a note, since many centres export the variable at login, and an assignment keeps that.
fn unexported(team: &Team) -> Option<Finding> {
    let origin =
        team.given?.unexported.as_ref().filter(|_| matches!(team.cause, Cause::EachCpu))?;
    let message = format!("{} is not exported, so the ranks may not see it", origin.name);
    Some(
        Code::ThreadSetting
            .note(message)
            .fix(Safety::Safe, "write `export` before it", origin.edits_to_export())
            .at(origin.beside_launch()),
    )
}

/// libgomp takes its own list as it stands, and stops if the kernel refuses a CPU.
fn missing_cpus(kind: &NodeKind, teams: &[Team]) -> Option<Finding> {
    let held = kind.topology().cpus().without(&kind.layout.reserved);
    teams.iter().filter(|team| team.runtimes() == [Runtime::Gnu]).find_map(|team| {
        let pinned = team.pinned(Runtime::Gnu, kind.topology())?;
        // It goes on if the first thread cannot be pinned.
        let missing = CpuSet::union_of(&pinned.cpus[1..]).without(&held);
        let name = Some(pinned.origin.name).filter(|_| !missing.is_empty())?;
        let message = format!("{name} names CPUs {missing}, which the job does not hold");
        Some(by_position(Code::ThreadSetting.warning(message), pinned.origin).detail(
            "GCC's OpenMP runtime stops with `Thread creation failed` if the kernel refuses a CPU",
        ))
    })
}

/// One list cannot suit ranks that have different CPUs.
fn foreign_list(kind: &NodeKind, teams: &[Team]) -> Option<Finding> {
    fn foreign<'a>(team: &Team<'a>) -> Option<&'a Origin> {
        let (cpus, origin) = team.given?.settings.pinning.list(*team.runtimes().first()?)?;
        (!cpus.intersects(&team.binding.cpus)).then_some(origin)
    }
    let alike =
        teams.iter().into_group_map_by(|it| (it.given.map(std::ptr::from_ref), &it.binding.cpus));
    let strangers = alike.values().filter_map(|teams| Some((teams, foreign(teams[0])?)));
    let strangers = strangers.sorted_by_key(|(teams, _)| teams[0].rank).collect_vec();
    let (first, origin) = strangers.first()?;
    // libgomp follows its own list all the same, and `piled-threads` says what comes of that.
    if first[0].runtimes() == [Runtime::Gnu]
        && Seats::of(teams, Runtime::Gnu, kind.topology()).crowd().is_some()
    {
        return None;
    }
    let ranks = pools::ranks(strangers.iter().flat_map(|(teams, _)| teams.iter().copied()));
    let message = format!("{} names none of the CPUs of {ranks}", origin.name);
    let detail = format!("rank {} has CPUs {}", first[0].rank, first[0].binding.cpus);
    Some(by_position(Code::ThreadSetting.warning(message).detail(detail), origin))
}

fn by_position(finding: Finding, origin: &Origin) -> Finding {
    let (name, finding) = (origin.name, finding.at(origin.beside_launch()));
    let value = match name {
        "OMP_PLACES" => "cores",
        "KMP_AFFINITY" => "scatter",
        _ => return with_places_of_cores(finding, origin),
    };
    let summary = format!("set {name}={value}, which follows each rank's CPUs");
    finding.fix(Safety::Safe, summary, origin.edits(value))
}

/// For a variable that can only list CPUs by number.
pub fn with_places_of_cores(finding: Finding, origin: &Origin) -> Finding {
    let name = origin.name;
    let summary =
        format!("set OMP_PLACES=cores in the place of {name}, since that follows each rank's CPUs");
    finding.fix(Safety::Safe, summary, origin.edits_for_other("OMP_PLACES", "cores"))
}
