//! MPICH's `mpiexec`, which is called Hydra.

mod binding;
mod hosts;
pub(crate) mod forms;
pub(crate) mod launcher;
pub(crate) mod writer;
mod objects;
mod options;
pub(crate) mod rebinding;
mod request;
#[cfg(test)]
mod tests;
mod user_list;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Mpi, Version};
use rankplan_model::source::Text;

use self::binding::Policy;
use self::request::Request;
use crate::call::{Call, Nodes};
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::mpiexec::hosts::total_slots;
use crate::mpiexec::line::{Role, Style};
use crate::mpiexec::{self, LocalRanks, Outcome, RoundRobin, conclude};
use crate::numbers::atoi;

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    let works = |changed: &Call| {
        !simulate(changed, nodes, mpi.version, &|_| false).findings.iter().any(Finding::is_error)
    };
    simulate(call, nodes, mpi.version, &works)
}

pub(crate) fn editor<'a>(call: &Call<'a>, version: Version) -> Option<LineEditor<'a>> {
    mpiexec::editor(call, 1, options::table(version), Style::Mpiexec)
}

fn simulate(
    call: &Call,
    nodes: &Nodes,
    version: Version,
    works: &dyn Fn(&Call) -> bool,
) -> Launched {
    conclude(|findings| {
        let words = &options::with_config_file(call, version)?;
        let line = &options::read(words, version);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        let request = Request { call: &Call { words, ..*call }, line, version, works };
        let started = start(&request, nodes, findings).and_then(|launched| {
            let error = launched.is_binding_unknown.then(|| certain_errors(&request).next());
            error.flatten().map_or(Ok(launched), Err)
        });
        started.map_err(|stop| {
            let mut errors = certain_errors(&request);
            let stop = if stop.is_error() { stop } else { errors.next().unwrap_or(stop) };
            findings.extend(errors.map(|error| *error));
            stop
        })
    })
}

/// What is wrong whatever else is, or is unknown.
fn certain_errors(request: &Request) -> impl Iterator<Item = Box<Finding>> {
    let checks = [
        options::refuse_repeats(request),
        hosts::listed(request).map(drop),
        Policy::new(request).check_spelling(),
    ];
    checks.into_iter().filter_map(Result::err).filter(|stop| stop.is_error())
}

fn start(request: &Request, nodes: &Nodes, findings: &mut Vec<Finding>) -> Outcome<Launched> {
    let line = request.line;
    options::check(request)?;
    let entries = hosts::entries(request, nodes)?;
    let mut ranks = Vec::new();
    for count in line.by_program(Role::Ranks) {
        let count = count.map(Text::known).transpose()?.map(atoi);
        // A program without a count gets a rank for every slot.
        ranks.push(count.filter(|&count| count > 0).unwrap_or_else(|| total_slots(&entries)));
    }

    hosts::refuse_extra_proxies(request, nodes, &entries, RoundRobin::total(&ranks)?)?;

    let policy = Policy::new(request);
    findings.extend(policy.unused_mapping(&entries));
    findings.extend(policy.doubtful_variables(&entries, nodes));
    if let Some(option) = line.last(Role::Gpus) {
        let limit = format!("the GPUs of `-{}` are not modelled", option.name);
        findings.push(Code::NotModelled.note(limit).at(option));
    }

    let programs = line.programs.clone();
    RoundRobin { entries, local_ranks: LocalRanks::ByEntry, programs, ranks, gpus: Vec::new() }
        .start(nodes, |group| policy.bind(group, findings))
        .map(|launched| Launched { variables: line.variables(), ..launched })
}
