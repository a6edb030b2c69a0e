//! The indexes of a job array, which all schedulers write like `1-9:2,20%4`.

use rankplan_model::source::Text;

use crate::surroundings::Grant;

pub fn first(indexes: &Text) -> Text {
    indexes.slice(0..indexes.known_start().find(['-', ',', '%', ']']).unwrap_or(indexes.len()))
}

/// A list that cannot be read may have several.
pub fn has_several(indexes: &Text) -> bool {
    let is_single = || {
        let list = indexes.known().ok()?.split(['%', ']']).next()?;
        let (range, step) = list.split_once(':').unwrap_or((list, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last, step] = [first, last, step].map(|it| it.parse::<u64>().ok());
        Some(last?.checked_sub(first?)? < step?)
    };
    is_single() != Some(true)
}

impl Grant {
    /// As the first job gets it, if the script is an array with these `indexes`.
    pub(crate) fn in_array(mut self, variable: &'static str, indexes: Option<&Text>) -> Self {
        if let Some(indexes) = indexes {
            self.environment.insert(variable.to_owned(), first(indexes));
            self.array_index = has_several(indexes).then_some(variable);
        }
        self
    }
}
