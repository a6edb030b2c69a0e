//! Open MPI 5. It binds each rank as it maps it, so free CPUs steer the mapping.

mod board;
mod directives;
mod listed;
mod map;
mod policy;
mod settings;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::release::Version;

use self::board::Board;
use self::directives::Mapping;
use self::policy::Policy;
use self::settings::Settings;
use super::host_lists::Name;
use super::pool::{HostRules, Pool};
use super::rankfile::Rankfile;
use super::stop::ListFault;
use super::{Placed, Request, Stop, check_size, leading_number, pieces};

/// The first release measured that refuses a `pe` that does not fit, and counts hardware threads
/// wherever it is told to.
const STRICT: Version = Version(5, 0, 8);

pub(super) fn place(request: &Request, remarks: &mut Vec<Finding>) -> Result<Placed, Stop> {
    let settings = Settings::read(request, remarks)?;
    let mut policy = Policy::resolve(&settings)?;
    let is_early = request.mpi.version < STRICT;
    let rankfile = match &policy.mapping {
        Mapping::Rankfile => Some(Rankfile::read(request, settings.rankfile()?, remarks)?),
        _ => None,
    };
    if let Some(file) = rankfile.as_ref().filter(|_| is_early)
        && let Some(entry) = file.entries.iter().find(|entry| entry.slots.is_none())
    {
        return Err(file.fault(entry, ListFault::NoSlots));
    }
    let pool = gather_hosts(request, &settings, &policy, rankfile.as_ref())?;
    let default_has_pe = settings.default_map_by.cpus_per_rank.is_some();
    if default_has_pe && pool.nodes.len() > 1 && request.mpi.version >= Version(5, 0, 11) {
        return Err(Stop::DefaultNotForwarded);
    }
    let counts = rank_counts(request, &policy, rankfile.as_ref(), &pool)?;
    let asked = request.line.programs.iter().all(|program| program.has("np"));
    let is_small = counts.iter().sum::<usize>() <= 2 || (rankfile.is_some() && !asked);
    policy.choose_binding(&settings, is_small)?;

    if is_early && policy.unit == Level::Hwthread {
        if rankfile.is_some() {
            policy.unit = Level::Core;
            let message =
                format!("{} ignores hwtcpus, and reads the slots as cores", request.mpi.title());
            remarks.push(Code::SilentlyChanged.warning(message));
        } else if policy.cpus_per_rank > 1 {
            return Err(Stop::unmodelled(format!("pe with hardware threads before {STRICT}")));
        }
    }

    let mut board = Board::new(&policy, pool);
    for (program, &ranks) in counts.iter().enumerate() {
        let outcome = match &rankfile {
            Some(file) => listed::by_rankfile(&mut board, file, program, ranks, remarks),
            None => map::map(&mut board, program, ranks),
        };
        match outcome {
            Err(Stop::OutOfCpus { .. } | Stop::PatternTooWide { .. })
                if is_early && policy.cpus_per_rank > 1 =>
            {
                return Err(Stop::NotModelled(format!(
                    "the CPUs that pe asks for do not fit; {} then gives some ranks fewer, or leaves \
                     them unbound, and which ones is not modelled",
                    request.mpi.title()
                )));
            }
            outcome => outcome?,
        }
    }
    remarks.extend(board.why_unbound().map(|why| Code::SilentlyChanged.warning(why)));
    board.into_ranked(&counts)
}

fn gather_hosts(
    request: &Request,
    settings: &Settings,
    policy: &Policy,
    rankfile: Option<&Rankfile>,
) -> Result<Pool, Stop> {
    let has_hosts = !request.nodes.granted.is_empty()
        || settings.default_hostfile.is_some()
        || request.line.options().any(|option| matches!(option.name, "host" | "hostfile"));
    let mut from_rankfile = rankfile.filter(|_| !has_hosts).map(Rankfile::hosts).transpose()?;
    // The daemons are started before the rankfile is read, so it can add no other host.
    from_rankfile.iter_mut().for_each(|hosts| hosts.entries.retain(|e| e.name == Name::Local));
    let slot =
        if request.line.first().has("use-hwthread-cpus") { Level::Hwthread } else { Level::Core };
    let (no_local, default_hostfile) = (policy.no_local, settings.default_hostfile);
    Pool::gather(request, HostRules { slot, no_local, default_hostfile, from_rankfile })
}

fn rank_counts(
    request: &Request,
    policy: &Policy,
    rankfile: Option<&Rankfile>,
    pool: &Pool,
) -> Result<Vec<usize>, Stop> {
    let programs = &request.line.programs;
    let mut counts = Vec::new();
    for (program, candidates) in programs.iter().zip(&pool.candidates) {
        let asked = program.values("np").next().unwrap_or_default();
        if asked.strip_prefix('-').is_some_and(|digits| leading_number(digits) > 0) {
            return Err(Stop::unknown("np", asked, ["a positive number"]));
        }
        let asked = leading_number(asked);
        if asked > 0 {
            counts.push(asked);
            continue;
        }
        if programs.len() > 1 {
            return Err(Stop::CountMissing);
        }
        let objects = |level| {
            candidates.iter().map(move |c| pool.nodes[c.node].hardware.objects(level).len())
        };
        let slots = candidates.iter().map(|c| c.listed_slots.unwrap_or(pool.nodes[c.node].slots));
        let slots = slots.sum();
        counts.push(match &policy.mapping {
            Mapping::Rankfile | Mapping::Pattern(_, Level::L3)
                if request.mpi.version <= Version(5, 0, 3) =>
            {
                return Err(Stop::CannotCount);
            }
            Mapping::Rankfile => rankfile.map_or(0, |file| file.entries.len()).max(1),
            &Mapping::Pattern(each, level) => match objects(level).sum() {
                0 if !candidates.is_empty() => return Err(Stop::NoSuchObject(level)),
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
