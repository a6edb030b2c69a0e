//! The values of `--map-by`, `--rank-by` and `--bind-to` in Open MPI 5.

use rankplan_model::level::Level;
use rankplan_model::source::Text;

use crate::open_mpi::stop::{Reason, Stop};
use crate::open_mpi::values::{abbreviates, pieces, read_number};

const OBJECTS: [(&str, Level); 8] = [
    ("core", Level::Core),
    ("l1cache", Level::L1),
    ("l2cache", Level::L2),
    ("l3cache", Level::L3),
    ("numa", Level::Numa),
    ("package", Level::Package),
    ("hwthread", Level::Hwthread),
    ("socket", Level::Package),
];

/// PRRTE compares only as many letters as both have, so `pack` and `packages` mean `package`.
fn means(word: &str, name: &str) -> bool {
    let fits = |(word, name)| abbreviates(word, name) || abbreviates(name, word);
    !word.is_empty()
        && word.split('-').count() <= name.split('-').count()
        && word.split('-').zip(name.split('-')).all(fits)
}

/// `socket` is rewritten before PRRTE reads it, and only if it is spelt out.
fn object(word: &str) -> Option<Level> {
    let fits =
        |name: &str| if name == "socket" { abbreviates(name, word) } else { means(word, name) };
    OBJECTS.iter().find(|(name, _)| fits(name)).map(|&(_, level)| level)
}

fn unknown_object(option: &'static str, value: &Text, word: &str, others: &[&'static str]) -> Stop {
    Stop::unknown_value(
        option,
        value,
        word,
        others.iter().copied().chain(OBJECTS.map(|(name, _)| name)),
    )
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    Slot,
    Node,
    Object(Level),
    /// `ppr:N:OBJECT`
    Pattern(usize, Level),
    /// `pe-list=0,2-3`
    CpuList(String),
    Rankfile,
}

#[derive(Clone, Default)]
pub struct MapBy {
    /// Nothing if there are only qualifiers.
    pub mapping: Option<Mapping>,
    pub span: bool,
    pub ordered: bool,
    pub no_local: bool,
    pub oversubscribe: Option<bool>,
    pub cpus_per_rank: Option<usize>,
    /// What counts as a CPU.
    pub unit: Option<Level>,
    pub file: Option<Text>,
}

impl MapBy {
    pub fn parse(value: &Text) -> Result<Self, Stop> {
        let text = value.known()?;
        let mut fields = pieces(text, ':');
        let mapping = match text.starts_with(':') {
            true => None,
            false => fields.next().map(|head| mapping(value, head, &mut fields)).transpose()?,
        };
        let mut map_by = Self { mapping, ..Self::default() };
        fields.try_for_each(|word| map_by.qualify(value, word))?;
        if map_by.mapping == Some(Mapping::Object(Level::Hwthread)) {
            map_by.unit = Some(Level::Hwthread);
        }
        Ok(map_by)
    }

    fn qualify(&mut self, value: &Text, word: &str) -> Result<(), Stop> {
        const KNOWN: [&str; 11] = [
            "span",
            "oversubscribe",
            "nooversubscribe",
            "nolocal",
            "ordered",
            "pe=",
            "inherit",
            "noinherit",
            "hwtcpus",
            "corecpus",
            "file=",
        ];
        let (key, argument) = word.split_at(word.find('=').map_or(word.len(), |at| at + 1));
        let unknown = || Stop::unknown_value("map-by", value, word, KNOWN);
        match KNOWN.into_iter().find(|name| means(key, name)).ok_or_else(unknown)? {
            "span" => self.span = true,
            "nolocal" => self.no_local = true,
            "ordered" => self.ordered = true,
            name @ ("oversubscribe" | "nooversubscribe") => {
                let allowed = name == "oversubscribe";
                if *self.oversubscribe.get_or_insert(allowed) != allowed {
                    return Err(Reason::conflict("oversubscribe", "nooversubscribe")
                        .at(value.place_of(word)));
                }
            }
            name @ ("hwtcpus" | "corecpus") => {
                let unit = if name == "hwtcpus" { Level::Hwthread } else { Level::Core };
                if *self.unit.get_or_insert(unit) != unit {
                    return Err(Reason::conflict("hwtcpus", "corecpus").at(value.place_of(word)));
                }
            }
            "pe=" => {
                let count = argument.parse::<u16>().ok().filter(|&count| count > 0);
                let wrong = || {
                    Stop::unknown_value("map-by", value, word, ["pe=N", "with `:` before the next"])
                };
                self.cpus_per_rank = Some(count.ok_or_else(wrong)?.into());
            }
            "file=" if argument.is_empty() => {
                return Err(Reason::MissingValue(word.to_owned()).at(value.place_of(word)));
            }
            "file=" => self.file = Some(value.piece(argument)),
            _ => {}
        }
        Ok(())
    }
}

fn mapping<'a>(
    value: &Text,
    head: &str,
    fields: &mut impl Iterator<Item = &'a str>,
) -> Result<Mapping, Stop> {
    let (name, list) = head.split_once('=').unwrap_or((head, ""));
    Ok(match name {
        _ if name.eq_ignore_ascii_case("ppr") => {
            let each = fields.next().filter(|each| each.bytes().all(|byte| byte.is_ascii_digit()));
            let (Some(each), Some(word)) = (each, fields.next()) else {
                return Err(Stop::unknown_value("map-by", value, head, ["ppr:COUNT:OBJECT"]));
            };
            let level = match word {
                _ if abbreviates(word, "node") => Level::Node,
                _ if abbreviates(word, "skt") || abbreviates("socket", word) => Level::Package,
                _ => {
                    let named = OBJECTS.iter().find(|(name, _)| abbreviates(word, name));
                    named.ok_or_else(|| unknown_object("map-by", value, word, &["node"]))?.1
                }
            };
            Mapping::Pattern(read_number(each), level)
        }
        _ if means(name, "slot") => Mapping::Slot,
        _ if means(name, "node") => Mapping::Node,
        _ if means(name, "seq") => return Err(Reason::unmodelled("--map-by seq").at(value)),
        _ if means(name, "rankfile") => Mapping::Rankfile,
        _ if means(name, "pe-list") && object(name).is_none() => {
            if list.is_empty() || !list.bytes().all(|b| b.is_ascii_digit() || b",-".contains(&b)) {
                return Err(Stop::unknown_value(
                    "map-by",
                    value,
                    head,
                    ["a list such as pe-list=0,2,4"],
                ));
            }
            Mapping::CpuList(list.to_owned())
        }
        _ => {
            let others = ["slot", "node", "ppr", "pe-list", "rankfile"];
            Mapping::Object(
                object(name).ok_or_else(|| unknown_object("map-by", value, head, &others))?,
            )
        }
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RankBy {
    Slot,
    Node,
    Fill,
    Span,
}

impl RankBy {
    pub fn parse(value: &Text) -> Result<Self, Stop> {
        let text = value.known()?;
        let known = [
            ("slot", Self::Slot),
            ("node", Self::Node),
            ("fill", Self::Fill),
            ("span", Self::Span),
        ];
        let found = known.iter().find(|(name, _)| means(text, name) && !text.contains(':'));
        Ok(found
            .ok_or_else(|| {
                Stop::unknown_value("rank-by", value, text, known.map(|(name, _)| name))
            })?
            .1)
    }
}

#[derive(Clone, Copy, Default)]
pub struct BindTo {
    /// Nothing for `none`.
    pub level: Option<Level>,
    pub overload: bool,
    /// A rank for which no object is free stays unbound.
    pub if_supported: bool,
}

impl BindTo {
    pub fn level(level: Level) -> Self {
        Self { level: Some(level), ..Self::default() }
    }

    pub fn parse(value: &Text) -> Result<Self, Stop> {
        let text = value.known()?;
        let (head, qualifiers) = text.split_once(':').unwrap_or((text, ""));
        let level = match head {
            _ if head.is_empty() || means(head, "none") => None,
            _ => Some(
                object(head).ok_or_else(|| unknown_object("bind-to", value, head, &["none"]))?,
            ),
        };
        let mut bind_to = Self { level, ..Self::default() };
        let known = ["if-supported", "overload-allowed", "no-overload"];
        for word in pieces(qualifiers, ':') {
            match known.into_iter().find(|name| means(word, name)) {
                Some("if-supported") => bind_to.if_supported = true,
                Some(name) => bind_to.overload = name == "overload-allowed",
                None => return Err(Stop::unknown_value("bind-to", value, word, known)),
            }
        }
        Ok(bind_to)
    }
}
