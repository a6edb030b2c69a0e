//! A collective that the program calls: `OP:SIZE[:OPTION...]`.

use std::fmt;
use std::str::FromStr;

use serde_with::SerializeDisplay;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::prose::{UnknownName, pick};
use crate::units::{Bytes, UnitError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay)]
pub struct Collective {
    pub op: Op,
    /// What one rank contributes or is sent; in an all-to-all, what it sends to each peer.
    pub bytes: u64,
    pub element: Element,
    /// Objects packed into bytes by a library such as Boost.MPI or mpi4py, which adds up their sizes in an int.
    pub serialized: bool,
    /// Ranks describe the buffer with different counts and datatypes.
    pub mixed_types: bool,
    pub nonblocking: bool,
    /// The `v` form, which takes displacements.
    pub varying: bool,
    /// The `_c` form of MPI 4.
    pub large_count: bool,
    /// The program calls it in rounds of at most this many bytes.
    pub chunk: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Op {
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Gather,
    Allgather,
    Scatter,
    Alltoall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Element {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CollectiveError {
    #[error("expected OP:SIZE[:OPTION...], such as gather:1GiB:serialized")]
    Form,
    #[error("mixed-types is modelled for bcast only")]
    MixedTypes,
    #[error("a chunk must hold at least one element")]
    EmptyChunk,
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Size(#[from] UnitError),
}

impl Op {
    pub fn reduces(self) -> bool {
        matches!(self, Self::Reduce | Self::Allreduce | Self::ReduceScatter)
    }

    /// Whether some buffer holds a part for every rank.
    pub fn joins_parts(self) -> bool {
        matches!(self, Self::Gather | Self::Allgather | Self::Scatter | Self::Alltoall)
    }

    fn usual_element(self) -> Element {
        if self.reduces() { Element::F32 } else { Element::U8 }
    }
}

impl Element {
    pub fn bytes(self) -> u64 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

impl Collective {
    /// The bytes of one call.
    pub fn call_bytes(self) -> u64 {
        self.bytes.min(self.chunk.unwrap_or(u64::MAX))
    }

    /// The count that one call passes to MPI.
    pub fn count(self) -> u64 {
        self.call_bytes().div_ceil(if self.serialized { 1 } else { self.element.bytes() })
    }
}

/// What an option changes.
#[derive(Clone, Copy)]
enum Setting {
    Element(Element),
    Serialized,
    MixedTypes,
    Nonblocking,
    LargeCount,
}

impl FromStr for Collective {
    type Err = CollectiveError;

    fn from_str(text: &str) -> Result<Self, CollectiveError> {
        let mut fields = text.split(':').map(str::trim);
        let (name, size) = fields.next().zip(fields.next()).ok_or(CollectiveError::Form)?;
        let name = name.to_ascii_lowercase().replace('_', "-").replace("broadcast", "bcast");
        let name = name.trim_start_matches("mpi-");
        let (nonblocking, name) = name.strip_prefix('i').map_or((false, name), |rest| (true, rest));
        let (varying, name) = name.strip_suffix('v').map_or((false, name), |rest| (true, rest));
        let op = pick("collective", name, Op::iter().map(|op| (op.into(), op)))?;
        let mut collective = Self {
            op,
            bytes: size.parse::<Bytes>()?.0,
            element: op.usual_element(),
            serialized: false,
            mixed_types: false,
            nonblocking,
            varying: varying && op.joins_parts(),
            large_count: false,
            chunk: None,
        };

        let named = [
            ("serialized", Setting::Serialized),
            ("mixed-types", Setting::MixedTypes),
            ("nonblocking", Setting::Nonblocking),
            ("large-count", Setting::LargeCount),
            ("byte", Setting::Element(Element::U8)),
            ("int", Setting::Element(Element::I32)),
            ("float", Setting::Element(Element::F32)),
            ("double", Setting::Element(Element::F64)),
        ];
        for option in fields {
            if let Some(size) = option.strip_prefix("chunk=") {
                collective.chunk = Some(size.parse::<Bytes>()?.0);
                continue;
            }
            let elements =
                Element::iter().map(|element| (element.into(), Setting::Element(element)));
            match pick("option", option, named.into_iter().chain(elements))? {
                Setting::Element(element) => collective.element = element,
                Setting::Serialized => collective.serialized = true,
                Setting::MixedTypes if op == Op::Bcast => collective.mixed_types = true,
                Setting::MixedTypes => return Err(CollectiveError::MixedTypes),
                Setting::Nonblocking => collective.nonblocking = true,
                Setting::LargeCount => collective.large_count = true,
            }
        }
        let is_empty = collective.chunk.is_some_and(|chunk| chunk < collective.element.bytes());
        if is_empty { Err(CollectiveError::EmptyChunk) } else { Ok(collective) }
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}:{}", self.op, if self.varying { "v" } else { "" }, Bytes(self.bytes))?;
        let options = [
            (self.element != self.op.usual_element()).then(|| self.element.to_string()),
            self.serialized.then(|| "serialized".to_owned()),
            self.mixed_types.then(|| "mixed-types".to_owned()),
            self.nonblocking.then(|| "nonblocking".to_owned()),
            self.large_count.then(|| "large-count".to_owned()),
            self.chunk.map(|chunk| format!("chunk={}", Bytes(chunk))),
        ];
        options.into_iter().flatten().try_for_each(|option| write!(f, ":{option}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_become_one_that_reads_back_the_same() {
        let cases = [
            ("Gather:1GiB:serialized", "gather:1GiB:serialized"),
            ("gather:540MB:u8", "gather:540MB"),
            ("MPI_Ibcast:1048600:int:mixed-types", "bcast:1048600:i32:mixed-types:nonblocking"),
            ("allgatherv:1.5GiB:double:chunk=64MiB", "allgatherv:1536MiB:f64:chunk=64MiB"),
        ];
        for (written, plain) in cases {
            let collective: Collective = written.parse().unwrap();
            assert_eq!((collective.to_string().as_str(), plain.parse()), (plain, Ok(collective)));
        }
    }
}
