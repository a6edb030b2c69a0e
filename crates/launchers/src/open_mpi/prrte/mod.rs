//! Open MPI 5. It binds each rank as it maps it, so free CPUs steer the mapping.

mod directives;
mod listed;
mod map;
mod mapper;
mod policy;
mod settings;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::release::Version;

use self::directives::{BindTo, MapBy, Mapping, RankBy};
use self::mapper::Mapper;
use self::policy::Policy;
use self::settings::Settings;
use super::blame;
use super::host_lists::HostName;
use super::list_file::ListFile;
use super::pool::{HostRules, Pool};
use super::rankfile::Rankfile;
use super::request::Request;
use super::seat::{Placed, check_size};
use super::stop::{ListFault, Reason, Stop};
use super::values::{known_part, pieces, read_number};

/// The first release measured that refuses a `pe` that does not fit, and counts hardware threads
/// wherever it is told to.
const CHECKS_PE: Version = Version(5, 0, 8);
/// The first release measured whose other daemons cannot read a default mapping with `=`.
const GARBLES_DEFAULT_MAPPING: Version = Version(5, 0, 11);
/// The last release measured that takes neither ranks nor slots from a rankfile's lines, and that
/// cannot count the ranks of a pattern of L3 caches.
const LAST_TO_MISCOUNT: Version = Version(5, 0, 3);

pub(super) fn place(request: &Request, findings: &mut Vec<Finding>) -> Result<Placed, Stop> {
    let settings = Settings::read(request, findings)?;
    check_default_mapping(request, &settings)?;
    let mut policy = Policy::resolve(&settings)?;
    let is_early = request.mpi.version < CHECKS_PE;
    let mapping = || blame::setting(request, &["map-by", "rankfile", "cpus-per-proc"]);
    let file = match (&policy.mapping, settings.rankfile()) {
        (Mapping::Rankfile, Some(path)) => Some(ListFile::read(request.call, "rankfile", path)?),
        (Mapping::Rankfile, None) => {
            return Err(Reason::MissingValue("rankfile:file=".to_owned()).at(mapping()));
        }
        _ => None,
    };
    let rankfile =
        file.as_ref().map(|file| Rankfile::read(file, request.mpi, findings)).transpose()?;
    if let Some(file) = rankfile.as_ref().filter(|_| is_early)
        && let Some(entry) = file.entries.iter().find(|entry| entry.slots.is_none())
    {
        return Err(file.fault(entry, ListFault::NoSlots));
    }
    let pool = gather_hosts(request, &settings, policy.no_local, rankfile.as_ref())?;
    let counts = rank_counts(request, &policy, rankfile.as_ref(), &pool)?;
    let asked = request.line.programs.iter().all(|program| program.has("np"));
    let is_small = counts.iter().sum::<usize>() <= 2 || (rankfile.is_some() && !asked);
    policy.choose_binding(&settings, is_small)?;

    if is_early && policy.unit == Level::Hwthread {
        if rankfile.is_some() {
            policy.unit = Level::Core;
            let message =
                format!("{} ignores hwtcpus, and reads the slots as cores", request.mpi.title());
            findings.push(Code::SilentlyChanged.warning(message).at(mapping()));
        } else if policy.cpus_per_rank > 1 {
            let what = format!("pe with hardware threads before {CHECKS_PE}");
            return Err(Reason::unmodelled(what).at(mapping()));
        }
    }

    let mut mapper = Mapper::new(&policy, pool);
    for (program, &ranks) in counts.iter().enumerate() {
        if let Some(file) = &rankfile {
            listed::by_rankfile(&mut mapper, file, program, ranks, findings)?;
            continue;
        }
        match map::map(&mut mapper, program, ranks) {
            Err(Reason::OutOfCpus { .. } | Reason::PatternTooWide { .. })
                if is_early && policy.cpus_per_rank > 1 =>
            {
                let doubt = format!(
                    "the CPUs that pe asks for do not fit; {} then gives some ranks fewer, or leaves \
                     them unbound, and which ones is not modelled",
                    request.mpi.title()
                );
                return Err(Reason::NotModelled(doubt).at(mapping()));
            }
            outcome => outcome?,
        }
    }
    if let Some((why, options)) = mapper.why_unbound() {
        findings.push(Code::SilentlyChanged.warning(why).at(blame::setting(request, options)));
    }
    Ok(mapper.into_ranked(&counts)?)
}

/// Each can fail whatever else is unknown.
pub(super) fn independent_checks(request: &Request) -> Vec<Result<(), Stop>> {
    let first = |name| request.line.first().value(name).map(known_part);
    let policies = || {
        let settings = Settings::read(request, &mut Vec::new())?;
        // The size of the job only chooses among defaults, which always fit.
        Ok(Policy::resolve(&settings)?.choose_binding(&settings, false)?)
    };
    let checks = [
        Some(settings::check_repeats(request)),
        first("map-by").map(|value| MapBy::parse(&value).map(drop)),
        first("rank-by").map(|value| RankBy::parse(&value).map(drop)),
        first("bind-to").map(|value| BindTo::parse(&value).map(drop)),
        request.line.open_end.is_none().then(policies),
    ];
    checks.into_iter().flatten().collect()
}

/// The daemons start before the mapping is looked at.
fn check_default_mapping(request: &Request, settings: &Settings) -> Result<(), Stop> {
    if request.mpi.version >= GARBLES_DEFAULT_MAPPING
        && settings.default_map_by.cpus_per_rank.is_some()
        && gather_hosts(request, settings, false, None).is_ok_and(|pool| pool.nodes.len() > 1)
    {
        return Err(Reason::DefaultNotForwarded.at(settings.default_mapping));
    }
    settings.check_default_pattern()
}

fn gather_hosts(
    request: &Request,
    settings: &Settings,
    no_local: bool,
    rankfile: Option<&Rankfile>,
) -> Result<Pool, Stop> {
    let has_hosts = !request.nodes.granted.is_empty()
        || settings.default_hostfile.is_some()
        || request.line.options().any(|option| matches!(option.name, "host" | "hostfile"));
    let mut from_rankfile = rankfile.filter(|_| !has_hosts).map(Rankfile::hosts).transpose()?;
    if let Some(hosts) = &mut from_rankfile {
        // The daemons are started before the rankfile is read, so it can add no other host.
        hosts.entries.retain(|entry| entry.name == HostName::Local);
        if request.mpi.version <= LAST_TO_MISCOUNT {
            hosts.entries.iter_mut().for_each(|entry| entry.slots = None);
        }
    }
    let slot =
        if request.line.first().has("use-hwthread-cpus") { Level::Hwthread } else { Level::Core };
    let default_hostfile = settings.default_hostfile;
    Pool::gather(request, HostRules { slot, no_local, default_hostfile, from_rankfile })
}

fn rank_counts(
    request: &Request,
    policy: &Policy,
    rankfile: Option<&Rankfile>,
    pool: &Pool,
) -> Result<Vec<usize>, Stop> {
    let programs = &request.line.programs;
    let miscounts = request.mpi.version <= LAST_TO_MISCOUNT;
    let mut counts = Vec::new();
    for (program, candidates) in programs.iter().zip(&pool.candidates) {
        let value = program.value("np").cloned().unwrap_or_default();
        let asked = value.known()?;
        if asked.strip_prefix('-').is_some_and(|digits| read_number(digits) > 0) {
            return Err(Stop::unknown_value("np", &value, asked, ["a positive number"]));
        }
        let asked = read_number(asked);
        if asked > 0 {
            counts.push(asked);
            continue;
        }
        if programs.len() > 1 {
            return Err(Reason::CountMissing.into());
        }
        let objects = |level| {
            candidates.iter().map(move |c| pool.nodes[c.node].hardware.objects(level).len())
        };
        let slots = candidates.iter().map(|c| c.listed_slots.unwrap_or(pool.nodes[c.node].slots));
        let slots: usize = slots.sum();
        counts.push(match &policy.mapping {
            Mapping::Pattern(_, Level::L3) if miscounts => return Err(Reason::CannotCount.into()),
            Mapping::Rankfile if miscounts => slots.max(1),
            Mapping::Rankfile => rankfile.map_or(0, |file| file.entries.len()).max(1),
            &Mapping::Pattern(each, level) => match objects(level).sum() {
                0 if !candidates.is_empty() => {
                    return Err(Reason::NoSuchObject { option: "map-by", level }.into());
                }
                objects => each.max(1).saturating_mul(objects),
            },
            Mapping::CpuList(list) => pieces(list, ',').count().max(1),
            _ if policy.cpus_per_rank > 1 => {
                let fitting = objects(policy.unit).map(|cpus| cpus / policy.cpus_per_rank);
                fitting.sum::<usize>().min(slots).max(1)
            }
            _ => slots.max(1),
        });
    }
    check_size(counts.iter().sum())?;
    Ok(counts)
}
