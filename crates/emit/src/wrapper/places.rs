//! How a rank finds its place in the wrapper's arrays from its number.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_launchers::write::MAX_WORD;
use rankplan_model::plan::{BindingLookup, Deal, Grid, PackedNumbers, Plan};

/// Beyond this, an entry for every binding would make the function too long to pass.
const MAX_BINDINGS: usize = 1024;
/// An entry is about as long as this many ranks of a list.
const RANKS_FOR_AN_ENTRY: usize = 64;
const DIGIT: usize = PackedNumbers::BITS_IN_A_DIGIT;
/// Each variable has a limit of its own. This many ranks end with a whole digit.
const RANKS_IN_A_VARIABLE: usize = 4096 * DIGIT;
const DIGITS_IN_A_LINE: usize = 96;

/// With more deals than this, each copy is better told the places of its own ranks.
const MAX_DEALS_OF_COPIES: usize = 2;
pub const PLACES_OF_COPY: &str = "RANKPLAN_PLACES";

pub enum Places {
    ByRank(BindingLookup),
    /// The script's loop lists them for each copy, which has so many ranks.
    OfEachCopy(u32),
}

impl Places {
    /// `setups` has one for each of the plan's bindings. Also returns which of them get a place.
    pub fn new(plan: &Plan, setups: &[impl Eq + Hash]) -> (Self, Vec<usize>) {
        let listed = plan.ranks_per_copy() as usize * format!("{} ", setups.len()).len();
        if plan.copies > 1 && plan.deals().nth(MAX_DEALS_OF_COPIES).is_some() && listed < MAX_WORD {
            return (Self::OfEachCopy(plan.ranks_per_copy()), (0..setups.len()).collect());
        }
        let lookup = BindingLookup::of(plan);
        let most = MAX_BINDINGS.max(plan.rank_count() as usize / RANKS_FOR_AN_ENTRY);
        if setups.len() <= most && !matches!(lookup, BindingLookup::List(_)) {
            return (Self::ByRank(lookup), (0..setups.len()).collect());
        }
        // With a list, bindings that are alike can share a place.
        let kept = (0..setups.len()).unique_by(|&index| &setups[index]).collect_vec();
        let place: HashMap<_, _> = kept.iter().map(|&index| &setups[index]).zip(0..).collect();
        let places = setups.iter().map(|setup| place[setup]).collect_vec();
        let list = PackedNumbers::new(plan.binding_indexes().map(|it| places[it]), kept.len());
        (Self::ByRank(BindingLookup::List(list)), kept)
    }

    /// The variables in which a list travels, with their values.
    pub fn variables(&self) -> impl Iterator<Item = (String, &[u8])> {
        let list =
            if let Self::ByRank(BindingLookup::List(list)) = self { Some(list) } else { None };
        let parts = list.into_iter().flat_map(|list| {
            list.digits().as_bytes().chunks(RANKS_IN_A_VARIABLE * list.bits() / DIGIT)
        });
        parts.enumerate().map(|(part, digits)| (format!("RANKPLAN_PLACES_{part}"), digits))
    }

    pub fn write_variables(&self, out: &mut dyn Write) -> io::Result<()> {
        for (name, digits) in self.variables() {
            let lines = digits.chunks(DIGITS_IN_A_LINE).map(<[u8]>::escape_ascii).format("\\\n");
            writeln!(out, "# Each rank's place in the arrays of start_rank, in base 64.")?;
            writeln!(out, "export {name}=\"\\\n{lines}\"")?;
        }
        Ok(())
    }

    /// Sets `place` from `rank`.
    pub fn write_lookup(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::ByRank(BindingLookup::Deals(deals)) => write_deals(deals, out),
            Self::ByRank(BindingLookup::Grid(grid)) => write_grid(grid, out),
            Self::ByRank(BindingLookup::List(list)) => write_list(list.bits(), out),
            Self::OfEachCopy(ranks) => {
                writeln!(out, "    read -ra places <<<\"${PLACES_OF_COPY}\"")?;
                writeln!(out, "    place=${{places[rank % {ranks}]}}")
            }
        }
    }
}

fn write_deals(deals: &[Deal], out: &mut dyn Write) -> io::Result<()> {
    let mut start = 0;
    for deal in deals {
        let (guard, offset) = match start {
            0 => (String::new(), "rank".to_owned()),
            _ => (format!("((rank < {start})) || "), format!("(rank - {start})")),
        };
        let base = match deal.first_binding {
            0 => String::new(),
            first => format!("{first} + "),
        };
        writeln!(out, "    {guard}place=$(({base}{offset} % {}))", deal.ranks_each)?;
        start += deal.ranks();
    }
    Ok(())
}

fn write_grid(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    let each = grid.ranks_per_node();
    // An axis that leads from node to node adds nothing to the local rank.
    let inside = grid.steps().filter(|(_, axis)| !axis.stride.is_multiple_of(each));
    writeln!(out, "    place=0")?;
    for (step, axis) in inside {
        let (size, stride) = (axis.size, axis.stride);
        writeln!(out, "    place=$(((place + rank / {step} % {size} * {stride}) % {each}))")?;
    }
    Ok(())
}

/// Reads the digits that hold the rank's bits, and drops the bits of its neighbours.
fn write_list(bits: usize, out: &mut dyn Write) -> io::Result<()> {
    let digits = (bits + DIGIT - 1).div_ceil(DIGIT);
    let (padding, after, limit) = ("0".repeat(digits), digits * DIGIT - bits, 1 << bits);
    writeln!(out, "    local places=RANKPLAN_PLACES_$((rank / {RANKS_IN_A_VARIABLE}))")?;
    writeln!(out, "    local bit=$((rank % {RANKS_IN_A_VARIABLE} * {bits}))")?;
    writeln!(out, "    places=${{!places:?}}{padding}")?;
    writeln!(out, "    place=$((64#${{places:bit / {DIGIT}:{digits}}}))")?;
    writeln!(out, "    place=$(((place >> ({after} - bit % {DIGIT})) % {limit}))")
}
