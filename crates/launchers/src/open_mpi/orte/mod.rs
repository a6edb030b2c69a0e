//! Open MPI 4. It maps all ranks first, and then each node binds its own.

mod bind;
mod directives;
mod listed;
mod map;
mod policy;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;

use self::directives::{BindTo, MapBy, Mapping};
use self::policy::Policy;
use super::blame;
use super::list_file::ListFile;
use super::pool::{HostRules, Pool};
use super::rankfile::Rankfile;
use super::ranking::Ranking;
use super::request::Request;
use super::seat::{Placed, Seat, check_size};
use super::stop::{Reason, Stop};
use super::values::{known_part, read_number};

pub(super) fn place(request: &Request, findings: &mut Vec<Finding>) -> Result<Placed, Stop> {
    check_counts(request)?;
    let policy = Policy::resolve(request, findings)?;
    let file =
        policy.rankfile.map(|path| ListFile::read(request.call, "rankfile", path)).transpose()?;
    let rankfile =
        file.as_ref().map(|file| Rankfile::read(file, request.mpi, findings)).transpose()?;
    let names_hosts = request.nodes.granted.is_empty();
    let rules = HostRules {
        slot: policy.slot,
        no_local: policy.no_local,
        default_hostfile: policy.default_hostfile,
        from_rankfile: rankfile
            .as_ref()
            .filter(|_| names_hosts)
            .map(Rankfile::hosts)
            .transpose()?,
    };
    let mut pool = Pool::gather(request, rules)?;
    pool.candidates.iter_mut().for_each(|list| list.sort_by_key(|candidate| candidate.node));
    let counts = rank_counts(request, &policy, &pool)?;

    if policy.mapping == Some(Mapping::Listed) {
        let seats = listed::place(&policy, rankfile.as_ref(), &counts, &mut pool, findings)?;
        return Ok((pool, seats));
    }

    // Where the count is left to the mapper, the defaults are those of a small job.
    let is_small = counts.iter().flatten().sum::<usize>() <= 2;
    let mut mapping = policy.mapping.unwrap_or(policy.default_mapping(is_small));
    let mut seats = map::map(&policy, &mut mapping, &counts, &mut pool)?;
    if let Some(why) = bind::bind(&policy, mapping, is_small, &pool, &mut seats)? {
        findings.push(Code::SilentlyChanged.warning(why).at(blame::setting(request, &["np"])));
    }

    let level = policy.ranking.level();
    let ranking = match pool.nodes.iter().any(|node| node.hardware.objects(level).is_empty()) {
        true if policy.ranking_given => {
            return Err(Reason::NoSuchObject { option: "rank-by", level }.into());
        }
        true => Ranking::Slot,
        false => policy.ranking,
    };
    let node_order = node_order(&pool, &seats);
    let mut seats = ranking.sort(seats, &pool, &node_order);
    bind::bind_to_cpu_list(&policy, &pool, &mut seats)?;
    Ok((pool, seats))
}

/// Each can fail whatever else is unknown.
pub(super) fn independent_checks(request: &Request) -> Vec<Result<(), Stop>> {
    let line = request.line;
    // A later option replaces an earlier one before its value is read.
    let last = |name| line.last(name).filter(|_| line.open_end.is_none()).map(known_part);
    let checks = [
        Some(check_counts(request)),
        last("bind-to").map(|value| BindTo::parse(&value).map(drop)),
        last("map-by").map(|value| MapBy::parse(&value).map(drop)),
        last("rank-by").map(|value| directives::rank_by(&value).map(drop)),
    ];
    checks.into_iter().flatten().collect()
}

fn check_counts(request: &Request) -> Result<(), Stop> {
    let mut counts = request.line.all("np").map(|option| &option.value);
    match counts.find(|count| !count.known_start().bytes().all(|byte| byte.is_ascii_digit())) {
        Some(count) => Err(Stop::unknown_value("np", count, count.shown(), ["a number"])),
        None => Ok(()),
    }
}

/// By program. Nothing leaves the count to the mapper.
fn rank_counts(
    request: &Request,
    policy: &Policy,
    pool: &Pool,
) -> Result<Vec<Option<usize>>, Stop> {
    let mut counts = Vec::new();
    for (program, candidates) in request.line.programs.iter().zip(&pool.candidates) {
        let asked = program.all("np").next_back().map_or(Ok("0"), |option| option.value.known())?;
        let nodes = candidates.iter().map(|candidate| &pool.nodes[candidate.node]);
        counts.push(match (read_number(asked), policy.mapping) {
            (0, Some(Mapping::Pattern(each, level @ (Level::Node | Level::Package)))) => {
                Some(each * nodes.map(|node| node.hardware.with_cpus(level).count()).sum::<usize>())
            }
            (0, _) if pool.managed => None,
            (0, _) => Some(nodes.map(|node| node.slots).sum()),
            (asked, _) => Some(asked),
        });
    }
    check_size(counts.iter().flatten().fold(0, |sum, &count| count.saturating_add(sum)))?;
    Ok(counts)
}

/// Nodes come in the order of the pool, but those of an earlier program first.
fn node_order(pool: &Pool, seats: &[Seat]) -> Vec<usize> {
    let mut order = vec![0; pool.nodes.len()];
    let used = seats.iter().map(|seat| (seat.program, seat.node)).sorted_unstable();
    for (position, node) in used.map(|(_, node)| node).unique().enumerate() {
        order[node] = position;
    }
    order
}
