//! Launchers and containers that a rank starts, and that are not followed.

use itertools::Itertools;
use rankplan_launchers::registry;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Word;
use rankplan_shell::Invocation;

const OTHER_CONTAINERS: [&str; 5] = ["docker", "enroot", "podman", "podman-hpc", "sarus"];

pub fn doubt(words: &[Word]) -> Option<String> {
    let name = words[0].base_name();
    if OTHER_CONTAINERS.contains(&name) {
        return Some(format!("what runs in {name}'s container is not followed"));
    }
    if registry::starts_workers(words) {
        return None;
    }
    let mut starts = 0..words.len().saturating_sub(1).max(1);
    let start = starts.find(|&start| registry::recognise_inside(&words[start..]).is_some())?;
    let name = words[start].base_name();
    Some(format!("{name} may start processes of its own in each rank, and is not followed"))
}

/// Several ranks that each start the very same MPI job.
pub fn copies<'a>(
    commands: impl Iterator<Item = &'a Invocation> + Clone,
    ranks: u32,
) -> Option<Finding> {
    let first = commands.clone().next().filter(|_| ranks > 1)?;
    registry::recognise_words(&first.words)?.launcher.library()?;
    let are_alike =
        commands.map(|it| (&it.words, &it.state.folders, it.is_conditional)).all_equal();
    (are_alike && !first.is_conditional).then(|| {
        let name = first.words[0].base_name();
        let message = format!("{ranks} copies of {name} start, and each starts a job of its own");
        Code::SilentlyChanged.warning(message).at(&first.words[0]).advice("use one launcher")
    })
}
