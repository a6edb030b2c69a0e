//! The values of `--map-by`, `--rank-by` and `--bind-to` in Open MPI 4.

use itertools::Itertools;
use rankplan_model::level::Level;
use rankplan_model::source::Text;

use crate::open_mpi::ranking::Ranking;
use crate::open_mpi::stop::{Reason, Stop};
use crate::open_mpi::values::{abbreviates, pieces, read_number};

const OBJECTS: [(&str, Level); 7] = [
    ("core", Level::Core),
    ("l1cache", Level::L1),
    ("l2cache", Level::L2),
    ("l3cache", Level::L3),
    ("socket", Level::Package),
    ("numa", Level::Numa),
    ("hwthread", Level::Hwthread),
];

fn object(word: &str) -> Option<Level> {
    OBJECTS.iter().find(|(name, _)| abbreviates(word, name)).map(|&(_, level)| level)
}

fn unknown_object(option: &'static str, value: &Text, word: &str, others: &[&'static str]) -> Stop {
    Stop::unknown_value(
        option,
        value,
        word,
        others.iter().copied().chain(OBJECTS.map(|(name, _)| name)),
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    Slot,
    Node,
    Object(Level),
    /// `ppr:N:OBJECT`
    Pattern(usize, Level),
    /// By a rankfile or a CPU list.
    Listed,
}

#[derive(Clone, Default)]
pub struct MapBy {
    /// Nothing if there are only modifiers.
    pub mapping: Option<Mapping>,
    pub span: bool,
    pub cpus_per_rank: Option<usize>,
    pub oversubscribe: Option<bool>,
    /// Modifiers that are dropped without a word.
    pub ignored: Option<Text>,
}

impl MapBy {
    pub fn parse(value: &Text) -> Result<Self, Stop> {
        let text = value.known()?;
        let (head, mut modifiers) = text.split_once(':').unwrap_or((text, ""));
        if text.ends_with(':') && modifiers.is_empty() {
            return Err(Reason::MissingValue(text.to_owned()).at(value));
        }
        let is = |name| abbreviates(head, name);
        let mapping = match head {
            "" => None,
            _ if is("ppr") && text.contains(':') => {
                let mut fields = modifiers.splitn(3, ':');
                let (each, word) = (fields.next().unwrap_or(""), fields.next().unwrap_or(""));
                modifiers = fields.next().unwrap_or("");
                Some(pattern(value, each, word)?)
            }
            _ if is("slot") => Some(Mapping::Slot),
            _ if is("node") => Some(Mapping::Node),
            _ if is("seq") || is("dist") => {
                return Err(Reason::unmodelled(format_args!("--map-by {head}")).at(value));
            }
            _ => {
                let level = object(head)
                    .ok_or_else(|| unknown_object("map-by", value, head, &["slot", "node", "ppr"]));
                Some(Mapping::Object(level?))
            }
        };

        let mut map_by = Self { mapping, ..Self::default() };
        for word in pieces(modifiers, ',') {
            if abbreviates(word, "span") {
                map_by.span = true;
            } else if abbreviates("pe", word) {
                let missing = || Reason::MissingValue("pe".to_owned()).at(value.place_of(word));
                let (_, count) = word.split_once('=').ok_or_else(missing)?;
                map_by.cpus_per_rank = Some(read_number(count));
                map_by.ignored = count.split_once(':').map(|(_, rest)| value.piece(rest));
            } else if abbreviates(word, "oversubscribe") || abbreviates(word, "nooversubscribe") {
                map_by.oversubscribe = Some(abbreviates(word, "oversubscribe"));
            } else if matches!(mapping, None | Some(Mapping::Pattern(..))) {
                map_by.ignored = Some(value.piece(word));
                break;
            } else {
                let known = ["pe=N", "span", "oversubscribe and nooversubscribe, joined by commas"];
                return Err(Stop::unknown_value("map-by", value, word, known));
            }
        }
        Ok(map_by)
    }
}

fn pattern(value: &Text, each: &str, word: &str) -> Result<Mapping, Stop> {
    let text = value.known()?;
    if word.contains(',') && text.split(':').count() > 3 {
        return Err(Reason::unmodelled("a ppr pattern of several levels").at(value));
    }
    let level = match word {
        "" => return Err(Stop::unknown_value("map-by", value, text, ["ppr:COUNT:OBJECT"])),
        _ if abbreviates(word, "node") => Level::Node,
        _ if abbreviates(word, "thread") => Level::Hwthread,
        _ if abbreviates(word, "skt") => Level::Package,
        _ => object(word).ok_or_else(|| unknown_object("map-by", value, word, &["node"]))?,
    };
    Ok(Mapping::Pattern(read_number(each), level))
}

pub fn rank_by(value: &Text) -> Result<Ranking, Stop> {
    let text = value.known()?;
    let (head, order): (_, fn(Level) -> Ranking) = match pieces(text, ':').collect_vec()[..] {
        [head] => (head, Ranking::Turns),
        [head, word] if abbreviates(word, "span") => (head, Ranking::Span),
        [head, word] if abbreviates(word, "fill") => (head, Ranking::Fill),
        _ => {
            return Err(Stop::unknown_value(
                "rank-by",
                value,
                text,
                ["OBJECT", "OBJECT:span", "OBJECT:fill"],
            ));
        }
    };
    match head {
        _ if abbreviates(head, "slot") => Ok(Ranking::Slot),
        _ if abbreviates(head, "node") || abbreviates(head, "board") => Ok(Ranking::BY_NODE),
        _ => object(head)
            .map(order)
            .ok_or_else(|| unknown_object("rank-by", value, head, &["slot", "node"])),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    None,
    Object(Level),
    CpuList,
}

#[derive(Clone, Copy, Default)]
pub struct BindTo {
    /// Nothing leaves it to the defaults, which give way where they do not fit.
    pub target: Option<Target>,
    pub overload: bool,
    pub ordered: bool,
}

impl BindTo {
    pub fn parse(value: &Text) -> Result<Self, Stop> {
        let text = value.known()?;
        if abbreviates("none", text) {
            return Ok(Self { target: Some(Target::None), ..Self::default() });
        }
        let mut fields = text.split(':');
        let head = fields.next().unwrap_or(text);
        let target = match head.to_lowercase().as_str() {
            "" => None,
            "board" => Some(Target::None),
            "cpu-list" | "cpulist" => Some(Target::CpuList),
            object => {
                let named = OBJECTS.iter().find(|(name, _)| *name == object);
                Some(Target::Object(
                    named.ok_or_else(|| unknown_object("bind-to", value, head, &["none"]))?.1,
                ))
            }
        };
        let mut bind_to = Self { target, ..Self::default() };
        for word in pieces(fields.next().unwrap_or(""), ',') {
            if abbreviates(word, "overload-allowed") || abbreviates(word, "oversubscribe-allowed") {
                bind_to.overload = true;
            } else if abbreviates(word, "ordered") {
                bind_to.ordered = true;
            } else if !abbreviates(word, "if-supported") {
                let known = ["overload-allowed", "if-supported", "ordered"];
                return Err(Stop::unknown_value("bind-to", value, word, known));
            }
        }
        Ok(bind_to)
    }
}
