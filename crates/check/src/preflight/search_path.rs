//! Variables that are lists of folders.

use itertools::Itertools;
use rankplan_model::source::Text;
use rankplan_shell::State;

/// Splits at the colons that are known.
pub fn entries(list: &Text) -> Vec<Text> {
    let (mut entries, mut start, mut offset) = (Vec::new(), 0, 0);
    for stretch in list.stretches() {
        for (colon, _) in stretch.text.match_indices(':').filter(|_| stretch.is_known) {
            entries.push(list.slice(start..offset + colon));
            start = offset + colon + 1;
        }
        offset += stretch.text.len();
    }
    entries.extend((!list.is_empty()).then(|| list.slice(start..offset)));
    entries
}

/// Does to the script's variable what took the module system's from `old` to `new`.
pub fn apply(name: &str, old: Option<&str>, new: Option<&str>, state: &mut State) {
    let own = state.get(name).filter(|own| name.ends_with("PATH") && Some(own.shown()) != old);
    let value = match own {
        Some(own) => Some(edited(own, old.unwrap_or_default(), new.unwrap_or_default())),
        None => new.map(Text::from),
    };
    match value {
        Some(value) => state.export(name, value),
        None => _ = state.variables.insert(name.to_owned(), Default::default()),
    }
}

fn edited(own: &Text, old: &str, new: &str) -> Text {
    let [old, new] =
        [old, new].map(|list| list.split(':').filter(|it| !it.is_empty()).collect_vec());
    let appended = new.iter().rev().take_while(|it| !old.contains(it)).count();
    let (rest, last) = new.split_at(new.len() - if appended < new.len() { appended } else { 0 });
    // What follows the new start is in the old order.
    let mut older = old.iter().rev();
    let kept = rest.iter().rev().take_while(|it| older.any(|old| old == *it)).count();
    let first = &rest[..rest.len() - kept];
    let stays = |entry: &Text| {
        let entry = &entry.shown();
        !first.contains(entry) && (new.contains(entry) || !old.contains(entry))
    };
    let [first, last] = [first, last].map(|added| added.iter().copied().map(Text::from));
    Text::joined(
        &first.chain(entries(own).into_iter().filter(stays)).chain(last).collect_vec(),
        ":",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_own_folders_keep_their_place_among_a_modules() {
        let edit = |old, new| edited(&"own:a:b".into(), old, new).to_string();
        assert_eq!(edit("a:b", "m:a:b:z"), "m:own:a:b:z");
        assert_eq!(edit("a:b", "b"), "own:b");
        assert_eq!(edit("a:b", "b:a"), "b:own:a");
        assert_eq!(edit("", "m:n"), "m:n:own:a:b");
        assert_eq!(edit("a:b", ""), "own");
    }
}
