//! How a rank finds its place in the wrapper's arrays from its number.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_model::plan::{Deal, Plan};

/// Beyond these, arithmetic and an entry for every binding would make the function too long to pass.
const MAX_DEALS: usize = 64;
const MAX_BINDINGS: usize = 1024;
const RANKS_IN_A_VARIABLE: usize = 8192;
const RANKS_IN_A_LINE: usize = 24;

pub enum Places {
    Computed(Vec<Deal>),
    /// The place of every rank. It travels in variables, each of which has a limit of its own.
    Listed(Vec<usize>),
}

impl Places {
    /// `setups` has one for each of the plan's bindings. Also returns which of them get a place.
    pub fn new(plan: &Plan, setups: &[impl Eq + Hash]) -> (Self, Vec<usize>) {
        let deals = plan.deals();
        let is_regular = deals.len() <= MAX_DEALS && setups.len() <= MAX_BINDINGS;
        // A list of all ranks is no shorter where a few layouts cover many nodes.
        if is_regular || deals.len() + setups.len() < plan.rank_count() as usize / 64 {
            return (Self::Computed(deals), (0..setups.len()).collect());
        }
        let kept = (0..setups.len()).unique_by(|&index| &setups[index]).collect_vec();
        let place: HashMap<_, _> = kept.iter().map(|&index| &setups[index]).zip(0..).collect();
        let each = deals.iter().flat_map(|deal| {
            let node = &setups[deal.first_binding..][..deal.ranks_each as usize];
            std::iter::repeat_n(node, deal.nodes as usize).flatten()
        });
        (Self::Listed(each.map(|setup| place[setup]).collect()), kept)
    }

    pub fn variables(&self) -> impl Iterator<Item = (String, &[usize])> {
        let listed = if let Self::Listed(places) = self { places.as_slice() } else { &[] };
        let parts = listed.chunks(RANKS_IN_A_VARIABLE).enumerate();
        parts.map(|(part, places)| (format!("RANKPLAN_PLACES_{part}"), places))
    }

    /// The characters that each rank takes in the variables.
    pub fn width(&self) -> usize {
        let highest = self.variables().flat_map(|(_, places)| places).max();
        highest.map_or(0, |place| place.to_string().len() + 1)
    }

    pub fn write_variables(&self, out: &mut dyn Write) -> io::Result<()> {
        let width = self.width();
        for (name, places) in self.variables() {
            let line = |places: &[usize]| places.iter().map(|it| format!("{it:width$}")).join("");
            let lines = places.chunks(RANKS_IN_A_LINE).map(line).format("\\\n");
            writeln!(out, "\n# Each rank's place in the arrays of start_rank.")?;
            writeln!(out, "export {name}=\"\\\n{lines}\"")?;
        }
        Ok(())
    }

    /// Sets `place` from `rank`.
    pub fn write_lookup(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self::Computed(deals) = self else {
            let width = self.width();
            writeln!(out, "    local places=RANKPLAN_PLACES_$((rank / {RANKS_IN_A_VARIABLE}))")?;
            writeln!(out, "    places=${{!places:?}}")?;
            return writeln!(
                out,
                "    place=$((${{places:rank % {RANKS_IN_A_VARIABLE} * {width}:{width}}}))"
            );
        };
        let mut start = 0;
        for deal in deals {
            let offset = if start == 0 { "rank".to_owned() } else { format!("(rank - {start})") };
            let base = if deal.first_binding == 0 {
                String::new()
            } else {
                format!("{} + ", deal.first_binding)
            };
            let guard = if start == 0 { String::new() } else { format!("((rank < {start})) || ") };
            writeln!(out, "    {guard}place=$(({base}{offset} % {}))", deal.ranks_each)?;
            start += deal.ranks();
        }
        Ok(())
    }
}
