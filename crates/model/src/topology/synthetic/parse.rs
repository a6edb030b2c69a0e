//! The syntax of synthetic strings: `package:2 [numa(memory=64GiB)] core:8 pu:2(indexes=core)`.

use std::{iter, mem};

use super::error::SyntheticError;
use crate::topology::excerpt::excerpt;
use crate::topology::limits::Limit;
use crate::topology::object_type::ObjectType;

/// One level of a symmetric tree. The first is the machine, and the last the PUs.
pub struct Tier<'a> {
    pub object_type: ObjectType,
    /// The type as written; empty for a bare number.
    pub name: &'a str,
    /// How many of these each object above holds.
    pub arity: usize,
    /// How many the machine has.
    pub width: usize,
    pub attributes: Attributes<'a>,
    /// The `[numa]` nodes that each of these has.
    pub attached: Vec<Attributes<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    pub memory: u64,
    pub indexes: Option<&'a str>,
}

pub fn tiers(description: &str) -> Result<Vec<Tier<'_>>, SyntheticError> {
    // hwloc accepts attributes for the machine, and uses none of them.
    let (_, mut rest) = attributes(description.trim_start())?;
    let mut tiers = Vec::new();
    let mut last = Tier::new(ObjectType::Machine, "machine", 1, 1);
    let mut objects = 1usize;
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            break;
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (inside, after) = bracketed.split_once(']').ok_or(SyntheticError::Unclosed('['))?;
            last.attached.push(attached_node(inside.trim())?);
            rest = after;
        } else {
            let (tier, after) = tier(rest, last.width)?;
            tiers.push(mem::replace(&mut last, tier));
            rest = after;
        }
        objects += last.width;
        Limit::Objects.check(objects)?;
        Limit::Depth.check(tiers.len())?;
    }
    tiers.push(last);
    infer_types(&mut tiers)?;
    check_types(&tiers)?;
    Ok(tiers)
}

impl<'a> Tier<'a> {
    fn new(object_type: ObjectType, name: &'a str, arity: usize, width: usize) -> Self {
        let (attributes, attached) = Default::default();
        Self { object_type, name, arity, width, attributes, attached }
    }
}

/// Reads `type:count(attributes)` or a bare count, and returns what follows.
fn tier(text: &str, parents: usize) -> Result<(Tier<'_>, &str), SyntheticError> {
    let word = text.split_whitespace().next().unwrap_or(text);
    let bad_count = || SyntheticError::BadCount(excerpt(word));
    let (name, counted) = match text.split_once(':') {
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => ("", text),
        Some((name, counted)) if !name.trim().is_empty() => (name.trim(), counted.trim_start()),
        _ => return Err(bad_count()),
    };
    let object_type = match ObjectType::from_name(name) {
        None if name.is_empty() => ObjectType::Group,
        None if name.contains(char::is_whitespace) => return Err(bad_count()),
        Some(object_type) if can_be_a_tier(object_type) => object_type,
        _ => return Err(SyntheticError::UnknownType(excerpt(name))),
    };
    let (arity, rest) = number(counted).filter(|&(arity, _)| arity > 0).ok_or_else(bad_count)?;
    let arity = usize::try_from(arity).unwrap_or(usize::MAX);
    let width = arity.saturating_mul(parents);
    Limit::Cpus.check(width)?;
    let (attributes, rest) = attributes(rest)?;
    Ok((Tier { attributes, ..Tier::new(object_type, name, arity, width) }, rest))
}

fn can_be_a_tier(object_type: ObjectType) -> bool {
    use ObjectType::*;
    !matches!(object_type, Machine | MemoryCache | Misc | Bridge | PciFunction | OsDevice)
}

fn attached_node(text: &str) -> Result<Attributes<'_>, SyntheticError> {
    let (name, rest) = text.split_at(text.find('(').unwrap_or(text.len()));
    match (ObjectType::from_name(name.trim()), attributes(rest)?) {
        (Some(ObjectType::Numa), (attributes, "")) => Ok(attributes),
        _ => Err(SyntheticError::BadAttachment(excerpt(text))),
    }
}

/// Reads `(name=value ...)` if the text starts with it, and returns what follows.
fn attributes(text: &str) -> Result<(Attributes<'_>, &str), SyntheticError> {
    let mut attributes = Attributes::default();
    let Some(opened) = text.strip_prefix('(') else { return Ok((attributes, text)) };
    let (inside, rest) = opened.split_once(')').ok_or(SyntheticError::Unclosed('('))?;
    for attribute in inside.split_whitespace() {
        let bad = || SyntheticError::BadAttribute(excerpt(attribute));
        match attribute.split_once('=').ok_or_else(bad)? {
            ("memory", size) => attributes.memory = bytes(size).ok_or_else(bad)?,
            ("indexes", indexes) => attributes.indexes = Some(indexes),
            ("size" | "memorysidecachesize", size) if bytes(size).is_some() => {}
            _ => return Err(bad()),
        }
    }
    Ok((attributes, rest))
}

fn bytes(size: &str) -> Option<u64> {
    let (count, unit) = number(size)?;
    let (base, power): (u64, _) = match unit.to_ascii_lowercase().as_bytes() {
        [] => return Some(count),
        [prefix, b'b'] => (1000, b"kmgt".iter().position(|known| known == prefix)?),
        [prefix, b'i', b'b'] => (1024, b"kmgt".iter().position(|known| known == prefix)?),
        _ => return None,
    };
    count.checked_mul(base.pow(power as u32 + 1))
}

/// Reads a leading number as C does, so `0x10` and `020` are 16, and returns what follows.
pub fn number(text: &str) -> Option<(u64, &str)> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let end = digits.find(|c: char| !c.is_digit(radix)).unwrap_or(digits.len());
    Some((u64::from_str_radix(&digits[..end], radix).ok()?, &digits[end..]))
}

/// Gives bare numbers the types that hwloc gives them.
fn infer_types(tiers: &mut [Tier]) -> Result<(), SyntheticError> {
    use ObjectType::*;
    const MOST_WANTED_FIRST: [ObjectType; 7] =
        [Numa, Package, Core, Cache(2), Cache(1), Cache(3), InstructionCache(1)];
    const OUTERMOST_FIRST: [ObjectType; 7] =
        [Package, Numa, Cache(3), Cache(2), Cache(1), InstructionCache(1), Core];

    let has_attached = tiers.iter().any(|tier| !tier.attached.is_empty());
    let [_machine, between @ .., last] = tiers else { return Err(SyntheticError::NoPus) };
    if last.name.is_empty() {
        last.object_type = Pu;
    }
    match between.iter().filter(|tier| tier.name.is_empty()).count() {
        0 => return Ok(()),
        bare if bare < between.len() => return Err(SyntheticError::PartlyTyped),
        _ => {}
    }
    let wanted = &MOST_WANTED_FIRST[usize::from(has_attached)..];
    let chosen = &wanted[..wanted.len().min(between.len())];
    let types = iter::repeat_n(Group, between.len() - chosen.len())
        .chain(OUTERMOST_FIRST.into_iter().filter(|object_type| chosen.contains(object_type)));
    between.iter_mut().zip(types).for_each(|(tier, object_type)| tier.object_type = object_type);
    Ok(())
}

fn check_types(tiers: &[Tier]) -> Result<(), SyntheticError> {
    use ObjectType::*;
    let of_type = |wanted| tiers.iter().filter(move |tier| tier.object_type == wanted);
    if tiers.last().is_none_or(|last| last.object_type != Pu) {
        return Err(SyntheticError::NoPus);
    }
    for unique in [Package, Die, Numa, Core, Pu] {
        if let (Some(first), Some(_)) = (of_type(unique).next(), of_type(unique).nth(1)) {
            return Err(SyntheticError::Repeated(excerpt(first.name)));
        }
    }
    if of_type(Numa).next().is_some() && tiers.iter().any(|tier| !tier.attached.is_empty()) {
        return Err(SyntheticError::NumaBothWays);
    }
    Ok(())
}
