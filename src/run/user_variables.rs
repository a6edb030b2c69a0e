//! The variables that the user has set, which win over the plan's.

use std::env;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::listed;

pub fn users_value(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A warning if the user's `own` value is not what every rank would get.
pub fn conflict<'a>(
    name: &str,
    own: &str,
    planned: impl IntoIterator<Item = &'a str>,
) -> Option<Finding> {
    let planned = planned.into_iter().unique().collect_vec();
    planned.iter().any(|value| *value != own).then(|| {
        let planned = listed(planned.iter().filter(|value| !value.is_empty()), 4);
        let message = format!("{name} is set to `{own}`, which wins over the plan's {planned}");
        Code::EnvConflict.warning(message).advice(format!("unset {name}"))
    })
}
