//! Where a program's training numbers stand, so that findings and fixes can use its own words.

use itertools::Itertools;
use rankplan_model::finding::Fix;
use rankplan_model::job::WorkKey;
use rankplan_model::source::{Edit, Place, Span, Text};

/// An option and its new value. A switch has none.
pub type Change = (WorkKey, Option<String>);

#[derive(Default)]
pub struct Training {
    pub(crate) spellings: Vec<Spelling>,
    /// Where another flag can be written.
    pub(crate) room_for_flags: Option<Span>,
    /// What would make the numbers wrong, to follow "unless".
    pub doubt: Option<&'static str>,
    /// The `WORLD_SIZE` that the program is given.
    pub world_size: Option<Text>,
    /// It is a script of the user's, and nothing shows that it is itself a worker.
    pub may_start_workers: bool,
    /// No flag shows that it is Megatron-LM 0.9 or later.
    pub may_be_old_megatron: bool,
    /// Its variables give it a rank or a GPU.
    pub is_set_up: bool,
}

/// A program's name for one of rankplan's options.
pub struct Spelling {
    pub(crate) key: WorkKey,
    /// A flag with its dashes, or else a variable or a key of a file.
    pub(crate) name: &'static str,
    /// Each place that gives the value. A flag and a configuration may both have to.
    pub(crate) values: Vec<Text>,
    pub place: Place,
}

impl Spelling {
    pub fn is_given(&self) -> bool {
        !self.values.is_empty()
    }

    fn is_flag(&self) -> bool {
        self.name.starts_with('-')
    }

    fn with(&self, value: Option<&str>) -> String {
        match value {
            None => self.name.into(),
            Some(value) if self.is_flag() => format!("{} {value}", self.name),
            Some(value) => format!("{} to {value}", self.name),
        }
    }
}

impl Training {
    pub fn spelling(&self, key: WorkKey) -> Option<&Spelling> {
        self.spellings.iter().find(|spelling| spelling.key == key)
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.spellings.iter().map(|spelling| &spelling.place)
    }

    /// Nothing if the program has no name for one of the options. It has edits if all are clear.
    pub fn fix(&self, changes: &[Change]) -> Option<Fix> {
        let spelt =
            changes.iter().map(|(key, value)| Some((self.spelling(*key)?, value.as_deref())));
        let spelt: Vec<_> = spelt.collect::<Option<_>>()?;
        let verb = if spelt.first()?.0.is_flag() { "use" } else { "set" };
        let summary =
            format!("{verb} {}", spelt.iter().map(|(it, value)| it.with(*value)).join(" "));
        let edits = spelt.iter().map(|&(spelling, value)| self.edits(spelling, value));
        let edits = edits.collect::<Option<Vec<_>>>().unwrap_or_default().concat();
        Some(Fix { summary, edits, ..Fix::default() })
    }

    fn edits(&self, spelling: &Spelling, value: Option<&str>) -> Option<Vec<Edit>> {
        if !spelling.is_given() {
            let room = self.room_for_flags.clone().filter(|_| spelling.is_flag())?;
            return Some(vec![Edit::new(room, spelling.with(value) + " ")]);
        }
        let edit = |old: &Text| {
            let span = old.literal().filter(|span| uses(span) <= spelling.values.len())?;
            Some(Edit::new(span, value?))
        };
        spelling.values.iter().map(edit).dedup().collect()
    }
}

/// How often the script expands the variable that `value` is assigned to. One that also counts
/// the GPUs, say, must not be edited.
fn uses(value: &Span) -> usize {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let text = value.source().text();
    let before = text[..value.range().start].trim_end_matches(['"', '\'']);
    let Some(assigned) = before.strip_suffix('=') else { return 0 };
    let name = &assigned[assigned.trim_end_matches(is_in_name).len()..];
    if assigned.trim_end_matches(is_in_name).ends_with('-') {
        return 0;
    }
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split(|c| !is_in_name(c)));
    words.filter(|word| *word == name).count().saturating_sub(1)
}
