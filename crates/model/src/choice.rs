//! Values that are one of a few names.

use strum::{EnumMessage, VariantArray};

use crate::prose::{UnknownName, pick};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub help: Option<&'static str>,
}

impl Choice {
    /// The value whose choice has this name or alias.
    pub fn pick<T: Copy>(
        name: &str,
        choices: impl IntoIterator<Item = (Self, T)>,
    ) -> Result<T, UnknownName> {
        let spellings = choices.into_iter().flat_map(|(choice, value)| {
            let own = [choice.name].into_iter().chain(choice.aliases.iter().copied());
            own.map(move |spelling| (spelling, value))
        });
        pick("choice", name, spellings)
    }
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
        Choice::pick(name, Self::VARIANTS.iter().map(|&variant| (variant.choice(), variant)))
    }
}

impl<T: VariantArray + EnumMessage + Copy> Choices for T {}
