//! Which words are to blame for what a mapper finds. The mappers themselves see only policies.

use rankplan_model::source::Place;

use super::parameters;
use super::request::Request;
use super::stop::{Reason, Stop};

/// The options that can set a mapping.
const MAPPING: &[&str] =
    &["map-by", "ppr", "npernode", "npersocket", "pernode", "rankfile", "cpu-list"];
const CPUS_PER_RANK: &[&str] = &["cpus-per-proc", "map-by"];
const BINDING: &[&str] = &["bind-to", "bind-to-core", "bind-to-socket", "map-by", "cpus-per-proc"];
pub const HOSTS: &[&str] = &["host", "hostfile", "default-hostfile"];

/// Gives `stop` a place, unless it has one.
pub fn locate(stop: Stop, request: &Request) -> Stop {
    let programs = &request.line.programs;
    let of = |options: &[&str]| setting(request, options);
    let place = match *stop.reason {
        Reason::UnknownValue { option, .. } | Reason::NoSuchObject { option, .. } => of(&[option]),
        Reason::Conflict(ref first, _) => of(&[first.trim_start_matches('-'), "map-by"]),
        Reason::CountMissing => {
            let uncounted = programs.iter().find(|program| !program.has("np"));
            uncounted.and_then(|program| program.words.first()).into()
        }
        Reason::TooFewSlots { program, .. } => {
            Place::from(request.obeyed(programs[program].all("np"))).or(of(MAPPING))
        }
        Reason::NodeFull { .. } => of(MAPPING).or(of(&["np"])),
        Reason::NoHosts => of(&["nolocal"]).or(of(HOSTS)),
        Reason::ObjectTooSmall { .. } | Reason::OutOfCpus { each: 2.., .. } => of(CPUS_PER_RANK),
        Reason::OutOfCpus { .. } | Reason::PatternCut { .. } => of(&["np"]).or(of(MAPPING)),
        Reason::BindsWider { .. }
        | Reason::BindingAgainstPe(_)
        | Reason::ThreadsNotCounted
        | Reason::Overload { .. } => of(BINDING),
        Reason::RankingNeedsObject => of(&["rank-by"]),
        Reason::PatternTooShort { .. }
        | Reason::PatternTooWide { .. }
        | Reason::GivesUp { .. }
        | Reason::CannotCount => of(MAPPING),
        Reason::ListTooShort { .. } | Reason::ListSpansPackages(_) | Reason::InOption(_) => {
            of(&["cpu-list", "map-by", "bind-to"])
        }
        _ => Place::default(),
    };
    stop.at(place)
}

/// The first of `options` that is on the line, or else the value of an MCA parameter for one.
pub fn setting(request: &Request, options: &[&str]) -> Place {
    let on_line = options.iter().find_map(|name| request.obeyed(request.line.all(name)));
    let parameter = || {
        let parameters = parameters::in_force(request).ok()?.into_iter();
        let means = |name| parameters::option_for(request.runtime(), name);
        let mut fitting =
            parameters.filter(|it| means(it.name).is_some_and(|o| options.contains(&o)));
        fitting.next_back().map(|parameter| parameter.value.place())
    };
    on_line.map(Place::from).or_else(parameter).unwrap_or_default()
}
