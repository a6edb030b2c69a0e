//! The edits of several fixes, to be made at once.

use rankplan_model::source::Edit;

#[derive(Default)]
pub struct Batch {
    pub edits: Vec<Edit>,
}

impl Batch {
    /// Refuses edits on a line that has others, since together they may mean something else.
    pub fn add(&mut self, edits: &[Edit]) -> bool {
        let new: Vec<_> = edits.iter().filter(|edit| !self.edits.contains(edit)).cloned().collect();
        let is_clear = |edit: &Edit| {
            let lines = edit.span.continued_lines();
            !self.edits.iter().any(|other| other.span.touches(&lines))
        };
        let fits = new.iter().all(is_clear);
        self.edits.extend(new.into_iter().filter(|_| fits));
        fits
    }
}
