//! A node as placement sees it: numbered units inside nested ranges.

use std::cmp::Reverse;
use std::iter::Peekable;
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;

/// The units of one rank, by their number in the inventory.
pub type RankUnits = Vec<usize>;
pub type UnitSpan = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Free,
    /// Not on offer, though no rank has it.
    Withheld,
    Used,
}

#[derive(Clone, Debug)]
pub struct Inventory {
    /// The domains, parents before their children.
    edges: Rc<[UnitSpan]>,
    /// The speed class of each unit; 0 is the fastest.
    classes: Rc<[usize]>,
    states: Vec<State>,
}

/// A domain with its free units, or one free unit.
#[derive(Debug)]
pub struct Domain {
    pub span: UnitSpan,
    pub units: Vec<usize>,
    /// The domains directly inside, and each unit outside them. Empty for a unit.
    pub parts: Vec<Domain>,
    /// No rank is in it yet, so one rank could have it to itself.
    pub vacant: bool,
}

impl Inventory {
    /// Any two of `edges` must be nested or disjoint.
    pub fn new(classes: Vec<usize>, edges: impl IntoIterator<Item = UnitSpan>) -> Self {
        let edges = edges.into_iter().sorted_by_key(|edge| (edge.start, Reverse(edge.end))).dedup();
        Self {
            edges: edges.collect(),
            states: vec![State::Free; classes.len()],
            classes: classes.into(),
        }
    }

    pub fn class(&self, unit: usize) -> usize {
        self.classes[unit]
    }

    pub fn class_count(&self) -> usize {
        self.classes.iter().max().map_or(0, |slowest| slowest + 1)
    }

    pub fn is_free(&self, unit: usize) -> bool {
        self.states[unit] == State::Free
    }

    pub fn free_count(&self) -> usize {
        self.states.iter().filter(|&&state| state == State::Free).count()
    }

    /// This inventory with only some of its units on offer.
    pub fn only(&self, offered: impl Fn(usize) -> bool) -> Self {
        let mut inventory = self.clone();
        (0..self.states.len())
            .filter(|&unit| !offered(unit))
            .for_each(|unit| inventory.withhold(unit));
        inventory
    }

    fn withhold(&mut self, unit: usize) {
        if self.is_free(unit) {
            self.states[unit] = State::Withheld;
        }
    }

    /// Marks the units of `ranks` as used, and withholds what they need to stay clean.
    pub fn take(&mut self, ranks: &[RankUnits]) {
        for rank in ranks {
            self.claims(rank).into_iter().for_each(|unit| self.withhold(unit));
        }
        self.take_units(ranks);
    }

    /// Marks the units of `ranks` as used, and no others.
    pub fn take_units(&mut self, ranks: &[RankUnits]) {
        ranks.iter().flatten().for_each(|&unit| self.states[unit] = State::Used);
    }

    /// The units of the domains that a rank touches without lying inside: it is clean only
    /// while it has those to itself.
    pub fn claims(&self, rank: &RankUnits) -> Vec<usize> {
        let crossed = self.edges.iter().filter(|edge| {
            let inside = rank.iter().filter(|&unit| edge.contains(unit)).count();
            0 < inside && inside < rank.len()
        });
        crossed.flat_map(Clone::clone).sorted_unstable().dedup().collect()
    }

    pub fn tree(&self) -> Domain {
        self.subtree(0..self.states.len(), &mut self.edges.iter().peekable())
    }

    fn subtree<'a>(
        &self,
        span: UnitSpan,
        edges: &mut Peekable<impl Iterator<Item = &'a UnitSpan>>,
    ) -> Domain {
        let mut parts = Vec::new();
        let mut at = span.start;
        while at < span.end {
            let part = match edges.next_if(|edge| edge.start == at) {
                Some(edge) => self.subtree(at..edge.end.min(span.end), edges),
                None => self.domain(at..at + 1, Vec::new()),
            };
            at = part.span.end;
            parts.extend((part.size() > 0).then_some(part));
        }
        self.domain(span, parts)
    }

    fn domain(&self, span: UnitSpan, parts: Vec<Domain>) -> Domain {
        let units = span.clone().filter(|&unit| self.is_free(unit)).collect();
        let vacant = !self.states[span.clone()].contains(&State::Used);
        Domain { span, units, parts, vacant }
    }
}

impl Domain {
    pub fn size(&self) -> usize {
        self.units.len()
    }

    pub fn is_unit(&self) -> bool {
        self.parts.is_empty()
    }

    /// The units that are in no domain below this one.
    pub fn loose_units(&self) -> Vec<usize> {
        self.parts.iter().filter(|part| part.is_unit()).map(|part| part.span.start).collect()
    }

    /// This domain and every domain below it, parents first.
    pub fn domains(&self) -> Vec<&Domain> {
        let below = self.parts.iter().filter(|part| !part.is_unit()).flat_map(Domain::domains);
        [self].into_iter().chain(below).collect()
    }

    /// The parts that can hold a whole rank, and the smaller ones that a rank can have to itself.
    ///
    /// A rank that spans parts gains nothing from a large one: it could lie inside that instead.
    pub fn large_and_small_parts(&self, size: usize) -> (Vec<&Domain>, Vec<&Domain>) {
        let usable = self.parts.iter().filter(|part| part.size() >= size || part.vacant);
        usable.partition(|part| part.size() >= size)
    }

    /// How many of `spans` lie inside this domain.
    pub fn holds(&self, spans: &[UnitSpan]) -> usize {
        spans
            .iter()
            .filter(|span| self.span.start <= span.start && span.end <= self.span.end)
            .count()
    }
}
