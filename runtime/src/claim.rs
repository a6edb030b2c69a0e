//! What each rank says about the call that it is in, so that all learn whether they agree.
//!
//! Claims merge in any order, have a fixed size for any number of ranks, and travel with the first
//! data. Sizes are checked by double entry: the sender of a message adds a hash of its ends and
//! length, the receiver subtracts the same, and the sum over all ranks must be zero.

use bytemuck::{Pod, Zeroable};

use crate::error::{Error, Result};
use crate::table::Collective;

/// Two words, which stay in registers. A copy of narrower fields would wait until every earlier store
/// had reached the cache, and one of those is to a line that another core has.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Claim {
    balance: u64,
    /// From the low end, a byte each: the routes that suit every rank merged so far, the faults, the
    /// reduction and the call. Then the root.
    fields: u64,
}

/// What a rank is doing.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Bytes(Collective),
    Values(Collective),
    Allocate,
    Step,
}

/// A set of ways in which data can travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routes(u8);

impl Routes {
    /// Copied into the sender's slot, and out again. This is always possible.
    pub const STAGED: Self = Self(1);
    /// Read from the sender's shared buffer.
    pub const LENT: Self = Self(2);
    /// Read from and written to the shared buffers of all ranks.
    pub const POOLED: Self = Self(4);
    /// Moved by the transport's own collective.
    pub const NATIVE: Self = Self(8);
    /// Added to a route by a rank that has nothing left for another round.
    pub const LAST: Self = Self(16);
    /// Added to a route by a rank that has put nothing in its cells for pairs.
    pub const NO_MAIL: Self = Self(32);
    /// What suits a rank that sends nothing.
    pub const STAGED_OR_LENT: Self = Self(Self::STAGED.0 | Self::LENT.0);
    pub const ANY: Self = Self(u8::MAX);

    pub fn with(self, mark: Self, applies: bool) -> Self {
        if applies { Self(self.0 | mark.0) } else { self }
    }

    pub fn allow(self, route: Self) -> bool {
        self.0 & route.0 != 0
    }
}

const ROUTES: u64 = 0xff;
const CALLS_DIFFER: u64 = 1 << 8;
const FAILED: u64 = 2 << 8;
const FAULTS: u64 = CALLS_DIFFER | FAILED;
/// What must be equal on all ranks.
const TERMS: u64 = u64::MAX << 16;

impl Claim {
    pub fn new(call: Call) -> Self {
        let call = match call {
            Call::Bytes(collective) => collective as u8,
            Call::Values(collective) => 0x40 | collective as u8,
            Call::Allocate => 0x80,
            Call::Step => 0x81,
        };
        Self { balance: 0, fields: u64::from(call) << 24 }.by(Routes::ANY)
    }

    pub fn of(collective: Collective) -> Self {
        Self::new(Call::Bytes(collective))
    }

    pub fn rooted(self, root: usize) -> Self {
        self.adding((root as u64) << 32)
    }

    pub fn reducing(self, code: u8) -> Self {
        self.adding(u64::from(code) << 16)
    }

    pub fn by(self, routes: Routes) -> Self {
        Self { fields: self.fields & !ROUTES, ..self }.adding(routes.0.into())
    }

    /// The rank cannot make the call, and takes part only to say so.
    pub fn failed(self) -> Self {
        self.adding(FAILED)
    }

    fn adding(self, bits: u64) -> Self {
        Self { fields: self.fields | bits, ..self }
    }

    pub fn sending(self, from: usize, to: usize, len: usize) -> Self {
        Self { balance: self.balance.wrapping_add(entry(from, to, len)), ..self }
    }

    pub fn receiving(self, from: usize, to: usize, len: usize) -> Self {
        Self { balance: self.balance.wrapping_sub(entry(from, to, len)), ..self }
    }

    /// All ranks must give the same `value`: each tells it to the next, round a ring.
    pub fn matching(self, value: usize, rank: usize, ranks: usize) -> Self {
        let next = if rank + 1 == ranks { 0 } else { rank + 1 };
        self.sending(next, next, value).receiving(rank, rank, value)
    }

    /// A claim to the same call that changes nothing when it is merged.
    pub fn neutral(self) -> Self {
        Self { balance: 0, fields: self.fields & TERMS }.by(Routes::ANY)
    }

    pub fn merge(self, other: Self) -> Self {
        let differ = if (self.fields ^ other.fields) & TERMS == 0 { 0 } else { CALLS_DIFFER };
        Self {
            balance: self.balance.wrapping_add(other.balance),
            fields: self.fields & (other.fields | !ROUTES) | other.fields & FAULTS | differ,
        }
    }

    /// Once every rank's claim is merged: the routes that suit them all, if they agree.
    pub fn verdict(self) -> Result<Routes> {
        match (self.fields & FAULTS, self.balance) {
            (0, 0) => Ok(Routes(self.fields as u8)),
            (0, _) => Err(Error::SizesDiffer),
            (CALLS_DIFFER, _) => Err(Error::CallsDiffer),
            _ => Err(Error::Elsewhere),
        }
    }
}

fn entry(from: usize, to: usize, len: usize) -> u64 {
    mix(mix((from as u64) << 32 | to as u64) ^ len as u64)
}

/// One number that stands for a list, for [`Claim::matching`].
pub fn digest(values: impl IntoIterator<Item = usize>) -> usize {
    values.into_iter().fold(1, |digest, value| mix(mix(digest) ^ value as u64)) as usize
}

/// A bijection in which every bit depends on every other.
fn mix(value: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let fold = |value: u64| value ^ value >> 32;
    fold(fold(fold(value).wrapping_mul(GOLDEN_RATIO)).wrapping_mul(GOLDEN_RATIO))
}
