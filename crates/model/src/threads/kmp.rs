//! The syntax of `KMP_AFFINITY`.

use itertools::Itertools;

use super::places::{MAX_LISTED, cpu_list};
use super::variable::Unreadable;
use crate::level::Level;

#[derive(Clone, Debug)]
pub(super) struct KmpAffinity {
    /// Nothing if it has only modifiers.
    pub order: Option<Order>,
    /// A thread may run on the whole of the object that it is given a CPU of.
    pub granularity: Option<Level>,
    /// Of the levels, which are package, core and thread.
    pub permute: usize,
    pub offset: usize,
    /// Threads stay on the rank's CPUs.
    pub respects_mask: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Unpinned,
    Compact,
    Scatter,
    Balanced,
    /// The CPUs of each place.
    Explicit(Vec<Vec<u32>>),
}

impl KmpAffinity {
    /// The runtimes skip much of what they do not understand, so no value is called invalid.
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        Self::understood(text).ok_or(Unreadable::NotModelled)
    }

    fn understood(text: &str) -> Option<Self> {
        let mut is_in_list = false;
        let items = text.split(|c| {
            is_in_list = c == '[' || is_in_list && c != ']';
            c == ',' && !is_in_list
        });
        let (mut orders, mut numbers, mut list) = (Vec::new(), Vec::new(), None);
        let (mut granularity, mut respects_mask) = (None, true);
        for item in items.map(str::trim) {
            match item.split_once('=').map_or((item, ""), |(a, b)| (a.trim(), b.trim())) {
                ("verbose" | "noverbose" | "warnings" | "nowarnings" | "noreset", "") => {}
                (name @ ("respect" | "norespect"), "") => respects_mask = name == "respect",
                ("none" | "disabled", "") => orders.push(Order::Unpinned),
                ("compact", "") => orders.push(Order::Compact),
                ("scatter", "") => orders.push(Order::Scatter),
                ("balanced", "") => orders.push(Order::Balanced),
                ("explicit", "") => orders.push(Order::Explicit(Vec::new())),
                ("granularity" | "gran", "fine" | "thread") => granularity = Some(Level::Hwthread),
                ("granularity" | "gran", "core") => granularity = Some(Level::Core),
                ("granularity" | "gran", "socket" | "package") => {
                    granularity = Some(Level::Package)
                }
                ("proclist", value) => list = Some(processor_list(value)?),
                _ => numbers.push(usize::from(item.parse::<u16>().ok()?)),
            }
        }
        let order = match (orders.into_iter().at_most_one().ok()?, list) {
            (Some(Order::Explicit(_)) | None, Some(list)) => Some(Order::Explicit(list)),
            (Some(Order::Explicit(_)), None) => Some(Order::Unpinned),
            (order, _) => order,
        };
        (respects_mask || order.as_ref().is_some_and(|it| *it != Order::Unpinned)).then_some(())?;
        numbers.retain(|_| matches!(order, Some(Order::Compact | Order::Scatter)));
        let [permute, offset] = [0, 1].map(|index| numbers.get(index).copied().unwrap_or(0));
        Some(Self { order, granularity, permute, offset, respects_mask })
    }
}

/// Such as `[0,2-6:2,{8,9}]`.
fn processor_list(text: &str) -> Option<Vec<Vec<u32>>> {
    let mut places = Vec::new();
    for (index, part) in text.strip_prefix('[')?.strip_suffix(']')?.split(['{', '}']).enumerate() {
        let is_set = index % 2 == 1;
        if is_set {
            places.push(cpu_list(part).ok().filter(|_| !part.contains('-'))?);
        } else if part.contains(|c| c != ',' && c != ' ') {
            places.extend(cpu_list(part).ok()?.into_iter().map(|cpu| vec![cpu]));
        }
        (places.len() <= MAX_LISTED).then_some(())?;
    }
    Some(places).filter(|places| !places.is_empty())
}
