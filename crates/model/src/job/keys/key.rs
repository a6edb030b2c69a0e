//! What is known of an option apart from its value.

#[derive(Debug)]
pub struct Key {
    /// The key in a file, and the long flag without its dashes.
    pub name: &'static str,
    pub help: &'static str,
    /// The section of `--help` that lists it.
    pub heading: &'static str,
    /// How the help writes its value, such as `N` or `FILE`.
    pub value: &'static str,
    pub short: Option<char>,
    /// rankplan writes the long flag, although there is a short one.
    pub is_spelt_out: bool,
    pub aliases: &'static [&'static str],
    /// Accepted, but left out of the help.
    pub hidden_aliases: &'static [&'static str],
    /// For a number, which is at least 1.
    pub most: u64,
    pub is_path: IsPath,
    /// What joins the items of an array that is given for one value.
    pub separator: &'static str,
}

/// When a value names a file, so that a job file gives it relative to itself.
#[derive(Clone, Copy, Debug)]
pub enum IsPath {
    Never,
    Always,
    IfTheFileExists,
    /// A word with no dot or slash may name something built in.
    UnlessItIsAName,
    /// As for a program, which is otherwise looked for on PATH.
    IfItHasASlash,
}

impl Key {
    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help: help.trim_ascii(),
            heading: "",
            value: "",
            short: None,
            is_spelt_out: false,
            aliases: &[],
            hidden_aliases: &[],
            most: u64::MAX,
            is_path: IsPath::Never,
            separator: ",",
        }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().chain(self.hidden_aliases).copied())
    }

    /// The flag as rankplan writes it.
    pub fn flag(&self) -> String {
        match self.short {
            Some(short) if !self.is_spelt_out => format!("-{short}"),
            _ => format!("--{}", self.name),
        }
    }
}

/// The key of a field, from its name, its doc comment and its other properties.
macro_rules! key {
    ($field:ident, $($help:literal)*, $($property:ident = $value:expr),*) => {
        const {
            const FIELD: &str = stringify!($field);
            const BYTES: [u8; FIELD.len()] = $crate::job::keys::kebab_case(FIELD);
            let Ok(name) = str::from_utf8(&BYTES) else { unreachable!() };
            $crate::job::keys::Key {
                $($property: $value,)*
                ..$crate::job::keys::Key::new(name, concat!($($help),*))
            }
        }
    };
}
pub(in crate::job) use key;

pub const fn kebab_case<const N: usize>(snake_case: &str) -> [u8; N] {
    let (mut bytes, mut at) = ([b'-'; N], 0);
    while at < N {
        if snake_case.as_bytes()[at] != b'_' {
            bytes[at] = snake_case.as_bytes()[at];
        }
        at += 1;
    }
    bytes
}
