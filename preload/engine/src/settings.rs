//! What `rankplan` tells the library through each rank's environment.

use std::env;
use std::ffi::c_int;
use std::sync::LazyLock;

use rankplan_runtime::{Domain, Options};

use crate::fault::abort;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    Settings::read(|name| env::var(name).ok().filter(|value| !value.is_empty()))
        .unwrap_or_else(|name| abort(&format!("{name} has a value that rankplan does not write")))
});

/// Which calls the runtime takes. The corrections apply in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Take {
    None,
    Faster,
    All,
}

/// In the order of the numbers in `RANKPLAN_PRELOAD_DOMAINS`, which is the order in which Open MPI's
/// unguided split tries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Numa,
    Package,
    L3,
    L2,
    L1,
    Core,
    Hwthread,
}

impl Level {
    /// With rankplan's name for each.
    pub const ALL: [(Self, &str); 7] = [
        (Self::Numa, "numa"),
        (Self::Package, "package"),
        (Self::L3, "l3"),
        (Self::L2, "l2"),
        (Self::L1, "l1"),
        (Self::Core, "core"),
        (Self::Hwthread, "hwthread"),
    ];
}

#[derive(Debug, PartialEq, Eq)]
pub struct Settings {
    pub take: Take,
    pub reports: bool,
    /// At each level, the domain of this rank's first core.
    pub domains: Option<[c_int; Level::ALL.len()]>,
    /// The levels at which MPI would split the ranks of this node wrongly.
    pub corrected: Vec<Level>,
}

impl Settings {
    /// The error is the name of the variable that is wrong.
    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, &'static str> {
        fn parsed<T>(
            (name, value): (&'static str, Option<String>),
            parse: impl FnOnce(&str) -> Option<T>,
        ) -> Result<Option<T>, &'static str> {
            value.map(|value| parse(&value).ok_or(name)).transpose()
        }
        let named = |name| (name, variable(name));
        let take = parsed(named("RANKPLAN_PRELOAD_TAKE"), |text| match text {
            "none" => Some(Take::None),
            "faster" => Some(Take::Faster),
            "all" => Some(Take::All),
            _ => None,
        })?;
        let reports = parsed(named("RANKPLAN_PRELOAD_REPORT"), |text| text.parse::<u8>().ok())?;
        let domains = parsed(named("RANKPLAN_PRELOAD_DOMAINS"), |text| {
            let numbers = text.split('.').map(|number| number.parse::<u16>().ok().map(c_int::from));
            numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
        })?;
        let corrected = parsed(named("RANKPLAN_PRELOAD_SPLITS"), |text| {
            let level = |name| Some(Level::ALL.iter().find(|&&(_, own)| own == name)?.0);
            domains.and_then(|_| text.split('.').map(level).collect())
        })?;
        Ok(Self {
            take: take.unwrap_or(Take::Faster),
            reports: reports.is_some_and(|number| number > 0),
            domains,
            corrected: corrected.unwrap_or_default(),
        })
    }

    pub fn runtime_options(&self) -> Options {
        self.domains.map_or_else(Options::default, |domains| {
            let [numa, l3] = [Level::Numa, Level::L3].map(|level| domains[level as usize] as u32);
            Options::default().domain(Domain { numa, l3 })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings, &'static str> {
        Settings::read(|name| {
            let found = variables.iter().find(|(own, _)| name.ends_with(own));
            found.map(|&(_, value)| value.to_owned())
        })
    }

    #[test]
    fn a_rank_learns_its_domains_and_the_splits_to_correct() {
        let settings = read(&[("DOMAINS", "1.1.4.33.33.33.66"), ("SPLITS", "numa.l3")]).unwrap();
        assert_eq!(settings.domains.unwrap()[Level::L3 as usize], 4);
        assert_eq!(
            (settings.corrected, settings.take),
            (vec![Level::Numa, Level::L3], Take::Faster)
        );
    }

    #[test]
    fn a_wrong_value_is_named() {
        assert_eq!(read(&[("TAKE", "some")]), Err("RANKPLAN_PRELOAD_TAKE"));
        assert_eq!(read(&[("DOMAINS", "1.2")]), Err("RANKPLAN_PRELOAD_DOMAINS"));
        assert_eq!(read(&[("SPLITS", "l3")]), Err("RANKPLAN_PRELOAD_SPLITS"));
    }
}
