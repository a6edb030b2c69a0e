//! Values that are one of a few names.

use strum::{EnumMessage, VariantArray};

use crate::prose::{UnknownName, pick};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub help: Option<&'static str>,
}

/// An enum whose variants users name. A variant's doc comment is its help.
pub trait Choices: VariantArray + EnumMessage + Copy {
    fn choice(self) -> Choice {
        // strum lists `to_string` after each `serialize`.
        let (name, aliases) = self.get_serializations().split_last().unwrap_or((&"", &[]));
        Choice { name, aliases, help: self.get_documentation() }
    }

    fn choices() -> Vec<Choice> {
        Self::VARIANTS.iter().map(|variant| variant.choice()).collect()
    }

    fn named(name: &str) -> Result<Self, UnknownName> {
        let spellings = Self::VARIANTS.iter().flat_map(|&variant| {
            variant.get_serializations().iter().rev().map(move |&spelling| (spelling, variant))
        });
        pick("choice", name, spellings)
    }
}

impl<T: VariantArray + EnumMessage + Copy> Choices for T {}
