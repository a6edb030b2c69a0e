//! How a rank finds its binding from its number alone.
//!
//! This travels to the ranks in variables, of which Linux allows about 2 MiB. So it leaves out
//! the nodes: a rank knows where it is, and naming a binding takes far fewer bits.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::model::Plan;
use super::order::Grid;
use super::seats::Deal;

/// So few deals are shorter than any other form needs to be.
const FEW_DEALS: usize = 64;
/// A deal is about as long as this many ranks of a list.
const RANKS_FOR_A_DEAL: usize = 64;

/// Gives each rank an index into [`Plan::bindings`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindingLookup {
    Deals(Vec<Deal>),
    /// All nodes have the first layout, so the index is the local rank.
    Grid(Grid),
    /// By rank.
    List(PackedNumbers),
}

impl BindingLookup {
    pub fn of(plan: &Plan) -> Self {
        let grid = plan.order.grid().filter(|_| plan.nodes.iter().all(|run| run.layout == 0));
        let ranks = if grid.is_some() { 0 } else { plan.rank_count() as usize };
        let most_deals = FEW_DEALS.max(ranks / RANKS_FOR_A_DEAL);
        match (plan.deals().take(most_deals + 1).collect_vec(), grid) {
            (deals, _) if deals.len() <= most_deals => Self::Deals(deals),
            (_, Some(grid)) => Self::Grid(grid.clone()),
            (_, None) => {
                Self::List(PackedNumbers::new(plan.binding_indexes(), plan.bindings().count()))
            }
        }
    }

    /// Nothing for a rank outside the job.
    pub fn get(&self, mut rank: u32) -> Option<usize> {
        match self {
            Self::Deals(deals) => {
                for deal in deals {
                    if rank < deal.ranks() {
                        return Some(deal.first_binding + (rank % deal.ranks_each) as usize);
                    }
                    rank -= deal.ranks();
                }
                None
            }
            Self::Grid(grid) => Some(grid.position(rank)?.local_rank as usize),
            Self::List(indexes) => indexes.get(rank as usize),
        }
    }
}

impl Plan {
    /// For each rank in turn, its index into [`Self::bindings`].
    pub fn binding_indexes(&self) -> impl Iterator<Item = usize> {
        self.deals().flat_map(|deal| {
            let node = deal.first_binding..deal.first_binding + deal.ranks_each as usize;
            std::iter::repeat_n(node, deal.nodes as usize).flatten()
        })
    }
}

/// Numbers of `bits` bits each, end to end and highest bit first, as text that bash can calculate with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackedNumbers {
    count: usize,
    bits: usize,
    digits: String,
}

impl PackedNumbers {
    pub const BITS_IN_A_DIGIT: usize = 6;
    /// Those of bash's base 64.
    const DIGITS: &[u8; 64] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";

    /// Each of `numbers` is below `limit`.
    pub fn new(numbers: impl Iterator<Item = usize>, limit: usize) -> Self {
        let bits = limit.max(2).next_power_of_two().ilog2() as usize;
        let (mut count, mut digits) = (0, String::new());
        let (mut pending, mut pending_bits) = (0_u64, 0);
        let digit = |value: u64| char::from(Self::DIGITS[value as usize % Self::DIGITS.len()]);
        for number in numbers {
            count += 1;
            (pending, pending_bits) = (pending << bits | number as u64, pending_bits + bits);
            while pending_bits >= Self::BITS_IN_A_DIGIT {
                pending_bits -= Self::BITS_IN_A_DIGIT;
                digits.push(digit(pending >> pending_bits));
            }
        }
        if pending_bits > 0 {
            digits.push(digit(pending << (Self::BITS_IN_A_DIGIT - pending_bits)));
        }
        Self { count, bits, digits }
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    pub fn digits(&self) -> &str {
        &self.digits
    }

    pub fn get(&self, index: usize) -> Option<usize> {
        let first = (index < self.count).then(|| index * self.bits)?;
        (first..first + self.bits).try_fold(0, |number, bit| {
            let digit = self.digits.as_bytes().get(bit / Self::BITS_IN_A_DIGIT)?;
            let value = Self::DIGITS.iter().position(|other| other == digit)?;
            let shift = Self::BITS_IN_A_DIGIT - 1 - bit % Self::BITS_IN_A_DIGIT;
            Some(number << 1 | value >> shift & 1)
        })
    }
}
