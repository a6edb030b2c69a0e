//! Open MPI's mpirun.
//!
//! It maps ranks to nodes and objects, numbers them, and binds them. Series 4 does this with ORTE
//! and series 5 with PRRTE, which share their syntax and little else, so each has its own module.

mod collectives;
mod corrections;
mod exports;
mod hardware;
mod host_lists;
pub(crate) mod launcher;
mod line;
mod options;
mod orte;
mod parameters;
mod pool;
mod prrte;
mod rankfile;
mod ranking;
mod slot_list;
mod stop;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Mpi, Version};

pub use collectives::collective_parameters;

use self::hardware::Span;
use self::line::Line;
use self::pool::Pool;
use self::stop::Stop;
use super::{Launched, Nodes, StartedRank, shared};
use crate::plain::Call;

pub fn launch(call: &Call, nodes: &Nodes, mpi: Mpi) -> Launched {
    let mut remarks = Vec::new();
    if !matches!(mpi.version, Version(4, 1, _) | Version(5, 0, _)) {
        let nearest = if Runtime::of(mpi) == Runtime::Orte { "4.1" } else { "5.0" };
        let message =
            format!("{} is not modelled; this is what Open MPI {nearest} does", mpi.title());
        remarks.push(Code::NotModelled.note(message));
    }
    let launched = follow(call, nodes, mpi, &mut remarks)
        .unwrap_or_else(|stop| Launched::stopped(corrections::explain(&stop, call, nodes, mpi)));
    launched.with(remarks)
}

fn follow(
    call: &Call,
    nodes: &Nodes,
    mpi: Mpi,
    remarks: &mut Vec<Finding>,
) -> Result<Launched, Stop> {
    let line = Line::parse(call.words, mpi)?;
    if line.options().any(|option| matches!(option.name, "help" | "version")) {
        return Ok(Launched::default());
    }
    options::check_modelled(&line, remarks)?;
    if line.programs.iter().any(|program| program.words.is_empty()) {
        return Err(Stop::NoProgram);
    }

    let request = Request { call, line: &line, nodes, mpi };
    let (pool, seats) = match Runtime::of(mpi) {
        Runtime::Orte => orte::place(&request, remarks)?,
        Runtime::Prrte => prrte::place(&request, remarks)?,
    };
    let ranks = seats.into_iter().map(|seat| StartedRank {
        node: seat.node,
        unbound: seat.cpus.is_none(),
        cpus: seat.cpus.unwrap_or_else(|| pool.nodes[seat.node].hardware.all_cpus.clone()),
        program: seat.program,
        gpus: Vec::new(),
    });
    let hosts = pool.nodes.iter().map(|node| node.host.clone()).collect_vec();
    let programs = line.programs.iter().map(|program| program.words.to_vec()).collect();
    let launched = Launched::started(&nodes.machine, &hosts, ranks.collect(), programs);
    remarks.extend(exports::left_behind(&request, launched.hosts.len()));
    Ok(launched.passing(exports::assignments(&request)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Runtime {
    Orte,
    Prrte,
}

impl Runtime {
    fn of(mpi: Mpi) -> Self {
        if mpi.version.0 < 5 { Self::Orte } else { Self::Prrte }
    }
}

/// Everything that mpirun knows when it starts.
struct Request<'a> {
    call: &'a Call<'a>,
    line: &'a Line<'a>,
    nodes: &'a Nodes,
    mpi: Mpi,
}

impl Request<'_> {
    fn read(&self, what: &str, path: &str) -> Result<String, Stop> {
        (self.call.read_file)(path)
            .ok_or_else(|| Stop::NotModelled(format!("the {what} `{path}` cannot be read here")))
    }
}

/// The place of one rank.
#[derive(Clone, Debug)]
struct Seat {
    /// An index into the pool.
    node: usize,
    program: usize,
    /// The object that the rank is mapped to.
    locale: Span,
    /// Nothing while it is unbound.
    cpus: Option<CpuSet>,
}

/// The nodes, and the seats in the order of their ranks.
type Placed = (Pool, Vec<Seat>);

/// The number that `text` starts with, or 0. Open MPI reads most numbers this way.
fn leading_number(text: &str) -> usize {
    shared::atoi(text) as usize
}

/// Whether `word` is `name` or a start of it, in any case.
fn abbreviates(word: &str, name: &str) -> bool {
    name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The pieces between separators. Open MPI drops empty ones.
fn pieces(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).filter(|piece| !piece.is_empty())
}

/// `total` in `parts` shares that differ by at most one, the larger ones first.
fn even_shares(total: usize, parts: usize) -> impl Iterator<Item = usize> {
    (0..parts).map(move |part| total / parts + usize::from(part < total % parts))
}

fn check_size(ranks: usize) -> Result<usize, Stop> {
    let most = Launched::MAX_RANKS;
    let too_many = || Stop::NotModelled(format!("a job of more than {most} ranks is not modelled"));
    Some(ranks).filter(|&ranks| ranks <= most).ok_or_else(too_many)
}
