//! Why a line starts no rank.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::prose::count;
use rankplan_model::release::Mpi;
use rankplan_model::source::{Place, Text, Unknown};

#[derive(Debug)]
pub struct Stop {
    pub reason: Box<Reason>,
    /// What is to blame.
    pub place: Place,
}

/// All but the first two are mpirun's refusals.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    #[error(transparent)]
    Unknown(#[from] Unknown),
    #[error("{0}")]
    NotModelled(String),

    #[error("it has no option `{word}`")]
    UnknownOption { word: String, position: usize },
    #[error("`{0}` lacks its value")]
    MissingValue(String),
    #[error("no program follows the options")]
    NoProgram,
    #[error("--{0} is given more than once")]
    Repeated(&'static str),
    #[error("the MCA parameter {0} is given more than once; join its values with commas")]
    RepeatedParameter(String),
    #[error("--{option} does not take `{word}`; it takes {choices}")]
    UnknownValue { option: &'static str, word: String, choices: String },
    #[error("{0} and {1} contradict each other")]
    Conflict(String, String),
    #[error("its daemons on other hosts cannot read a default mapping with `=`; use --map-by")]
    DefaultNotForwarded,
    #[error("with several programs, each needs its own -np")]
    CountMissing,

    #[error("{} asked for, and the hosts have {}", count(ranks, "rank"), count(slots, "free slot"))]
    TooFewSlots { program: usize, ranks: usize, slots: usize },
    #[error("{host} has {}, and the mapping puts more ranks there", count(slots, "slot"))]
    NodeFull { host: String, slots: usize },
    #[error("no host is left to run on")]
    NoHosts,

    #[error("the machine has no {}", level.noun())]
    NoSuchObject { option: &'static str, level: Level },
    #[error("pe={wanted} asks for more CPUs than the {has} of the {} that a rank is mapped to", level.noun())]
    ObjectTooSmall { level: Level, wanted: usize, has: usize },
    #[error("ranks mapped by {} cannot be bound to the wider {}", mapped.noun(), bound.noun())]
    BindsWider { mapped: Level, bound: Level },
    #[error("with pe, ranks can only be bound to a {}", .0.noun())]
    BindingAgainstPe(Level),
    #[error("--rank-by span and fill need a mapping by an object, such as package")]
    RankingNeedsObject,
    #[error("hardware threads count as CPUs only with --use-hwthread-cpus, so none is free")]
    ThreadsNotCounted,
    #[error(
        "only {placed} of {ranks} ranks find {}{}",
        count(each, &format!("free {}", unit.noun())),
        if within < unit { format!(" in one {}", within.noun()) } else { String::new() }
    )]
    OutOfCpus { placed: usize, ranks: usize, each: usize, unit: Level, within: Level },
    #[error("a {} of {host} would be bound to more ranks than it has CPUs", level.noun())]
    Overload { host: String, level: Level },
    #[error("{each} per {} places only {placed} of {ranks} ranks", level.noun())]
    PatternTooShort { each: usize, level: Level, placed: usize, ranks: usize },
    #[error(
        "{} x {} do not fit in one {}",
        count(each, "rank"), count(cpus_per_rank, unit.noun()), level.noun()
    )]
    PatternTooWide { each: usize, cpus_per_rank: usize, unit: Level, level: Level },
    #[error("it gives up after two rounds over the nodes, with {placed} of {ranks} ranks placed")]
    GivesUp { placed: usize, ranks: usize },
    #[error("-np {ranks} ends part of the way through the {each} ranks of one {}", level.noun())]
    PatternCut { each: usize, level: Level, ranks: usize },
    #[error("it cannot count the ranks of this mapping without -np")]
    CannotCount,
    #[error(
        "the CPU list places only {placed} of {ranks} ranks: one for each of its items on a node"
    )]
    ListTooShort { placed: usize, ranks: usize },
    #[error("the CPU list `{0}` lies in more than one package")]
    ListSpansPackages(String),

    #[error(transparent)]
    InOption(#[from] ListFault),
    #[error("{fault}")]
    InFile { path: String, fault: ListFault },
}

/// What is wrong in a list of hosts or CPUs, or in a file of them.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ListFault {
    #[error("the line ends in CRLF")]
    CarriageReturn,
    #[error("the file starts with a byte-order mark")]
    ByteOrderMark,
    #[error("the character `{}` is not allowed", .0.escape_default())]
    Character(String),
    #[error("expected a line such as `{0}`")]
    Syntax(&'static str),
    #[error("a comment on the last line must end in a newline")]
    OpenComment,
    #[error("`{0}` is taken for a host's name; write HOST slots=N")]
    ColonCount(String),
    #[error("{0} has a slot count already")]
    SlotsTwice(String),
    #[error("max_slots is less than slots")]
    MaxBelowSlots,
    #[error("+n{0} counts the nodes of an allocation, and there is none")]
    RelativeHost(usize),
    #[error("+n{index} is beyond the job's {}, which count from +n0", count(nodes, "node"))]
    NoSuchNode { index: usize, nodes: usize },
    #[error("rank 0 must be on the first line, and only there")]
    RankZeroLate,
    #[error("rank {0} has no line")]
    MissingRank(usize),
    #[error("the line has no slot=")]
    NoSlots,
    #[error("host name and slot list have {0} characters, and more than 57 overflow a buffer")]
    TooLong(usize),
    #[error("there is no {} {index}; they count from 0, and there are {has}", level.noun())]
    NoSuchObject { level: Level, index: usize, has: usize },
    #[error("there is no slot {cpu}: slots are logical {}s, here 0-{last}", unit.noun())]
    CpuAsSlot { cpu: usize, unit: Level, last: usize, slot: usize, thread: usize },
    #[error("there is no CPU with the OS index {0}")]
    NoSuchCpu(usize),
    #[error("`{0}` is not a number or a range")]
    Range(String),
    #[error("{0} is not among the job's hosts; name it with -H, with its slots")]
    UnlistedHost(String),
    #[error("rank {rank} needs CPUs {cpus}, which earlier ranks have")]
    Taken { rank: usize, cpus: CpuSet },
    #[error("earlier ranks have used up the CPUs of {host}, and rank {rank} is to run there too")]
    AllTaken { rank: usize, host: String },
}

impl Reason {
    pub fn conflict(first: impl Into<String>, second: impl Into<String>) -> Self {
        Self::Conflict(first.into(), second.into())
    }

    pub fn unmodelled(what: impl std::fmt::Display) -> Self {
        Self::NotModelled(format!("{what} is not modelled"))
    }

    pub fn at(self, place: impl Into<Place>) -> Stop {
        Stop { reason: self.into(), place: place.into() }
    }
}

impl<T: Into<Reason>> From<T> for Stop {
    fn from(reason: T) -> Self {
        reason.into().at(Place::default())
    }
}

impl Stop {
    /// `word` is a piece of `value`.
    pub fn unknown_value<'a>(
        option: &'static str,
        value: &Text,
        word: &str,
        choices: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let choices = choices.into_iter().collect::<Vec<_>>().join(", ");
        Reason::UnknownValue { option, word: word.to_owned(), choices }.at(value.place_of(word))
    }

    /// Blames `place`, unless something is blamed already.
    pub fn at(self, place: impl Into<Place>) -> Self {
        Self { place: self.place.or(place.into()), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        !matches!(*self.reason, Reason::Unknown(_) | Reason::NotModelled(_))
    }

    pub fn finding(&self, mpi: Mpi) -> Finding {
        let (mpi, reason) = (mpi.title(), &*self.reason);
        let finding = match reason {
            Reason::Unknown(unknown) => unknown.clone().into(),
            Reason::NotModelled(what) => Code::NotModelled.note(what),
            Reason::PatternCut { .. } => {
                Code::StartsNothing.error(format!("{mpi} starts no rank and exits 0: {reason}"))
            }
            _ => Code::LauncherRefuses.error(format!("{mpi} refuses this: {reason}")),
        };
        finding.at(self.place.clone())
    }
}
