//! Which words of a launch line place the ranks, and which are the program's.
//!
//! This needs no model, since the lines that get findings are often those that no model can read.

use rankplan_launchers::registry;
use rankplan_model::quoting::PASTED_DASHES;
use rankplan_model::source::Word;

/// An option with one of these in its name takes counts, CPUs or hosts.
const PLACING_STEMS: &str = "affinity bind core cpu depth dist domain gpu gres host map mem node \
    np numa pin ppn proc rank slot socket task thread";
const PLACING_LETTERS: [&str; 9] = ["n", "N", "c", "w", "H", "m", "B", "G", "d"];
/// Other options, by the number of words that they take.
const VALUED: [&str; 2] = [
    "x f o e p t A J mpi export wdir chdir output error partition time account job-name",
    "mca gmca omca pmixmca prtemca env genv",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An option that places ranks, or its value.
    Placing,
    /// Any other word up to the program.
    Setting,
    /// The program or an argument, or a word that may be one.
    Program,
}

pub fn is_option(word: &str) -> bool {
    word.starts_with('-') || word.starts_with(PASTED_DASHES)
}

fn name_of(option: &str) -> &str {
    let name = option.trim_start_matches(|c| c == '-' || PASTED_DASHES.contains(&c));
    name.split('=').next().unwrap_or(name)
}

/// For the name of an option or of a variable.
pub fn places_ranks(name: &str) -> bool {
    let lower = name.to_lowercase();
    PLACING_LETTERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()))
        || PLACING_STEMS.split(' ').any(|stem| lower.contains(stem))
}

/// An option that places ranks may take no value, so `is_term` says what can be one.
pub fn of(line: &[Word], is_term: impl Fn(&str) -> bool) -> Vec<Role> {
    let words: Vec<&str> = line.iter().map(|word| word.shown()).collect();
    let names_launcher = |&(start, end): &(usize, usize)| {
        line.get(start..=end).and_then(registry::recognise_words).is_some()
    };
    // A launcher's name may be two words.
    let mut names = (0..line.len()).flat_map(|start| [(start, start), (start, start + 1)]);
    let first = names.find(names_launcher).map_or(line.len(), |(_, end)| end);
    let (mut roles, mut owed) = (Vec::<Role>::new(), 0);
    for (position, &word) in words.iter().enumerate() {
        let before = position.checked_sub(1).map_or("", |before| words[before]);
        let is_value = is_option(before) && !before.contains('=');
        let role = match roles.last() {
            _ if position <= first || word == ":" => Role::Setting,
            Some(Role::Program) => Role::Program,
            _ if owed > 0 => {
                owed -= 1;
                Role::Setting
            }
            _ if is_option(word) => {
                let is_it = |names: &&str| names.split(' ').any(|name| name == name_of(word));
                let values = VALUED.iter().position(is_it).filter(|_| !word.contains('='));
                owed = values.map_or(0, |index| index + 1);
                if places_ranks(name_of(word)) { Role::Placing } else { Role::Setting }
            }
            Some(&role) if is_value && is_term(word) => role,
            _ => Role::Program,
        };
        roles.push(role);
    }
    roles
}
