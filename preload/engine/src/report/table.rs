//! Chooses the report's rows, so that it is short whatever the program calls.

use bytemuck::Zeroable;
use rankplan_runtime::Collective;

use super::counted;
use super::profile::Profile;
use super::tally::{CLASSES, COLLECTIVES, Row, Tally, WAYS};
use crate::broadcast;
use crate::way::Way;

/// The share of the run from which a call that is only counted has its own row.
const NOTABLE: f64 = 0.01;
/// So many of the calls that are only counted have a row even below that share.
const FEWEST_COUNTED: usize = 5;

pub struct Line {
    pub name: String,
    /// Nothing in the line that sums up the rest.
    pub way: Option<Way>,
    pub row: Row,
    pub seconds: f64,
}

impl Line {
    fn new(name: String, way: Option<Way>) -> Self {
        Self { name, way, row: Row::zeroed(), seconds: 0.0 }
    }

    fn with(mut self, row: Row, seconds: f64) -> Self {
        self.row.absorb(row);
        self.seconds += seconds;
        self
    }

    fn joined(self, other: Self) -> Self {
        self.with(other.row, other.seconds)
    }
}

/// The longest come first. A collective's lines do not depend on the times, since they show what the
/// library did.
pub fn lines(profile: &Profile) -> Vec<Line> {
    let is_notable = |line: &Line| line.seconds >= NOTABLE * profile.run();
    let longest_first = |a: &Line, b: &Line| b.seconds.total_cmp(&a.seconds);
    let mut lines = Vec::new();
    for (collective, name) in COLLECTIVES {
        for way in WAYS {
            let classes = (0..CLASSES).map(|class| of_class(profile, collective, name, way, class));
            lines.extend(classes.filter(|line| line.row.calls > 0));
        }
    }
    let mut counted = counted_lines(profile);
    counted.sort_by(longest_first);
    let shown = counted.iter().filter(|line| is_notable(line)).count().max(FEWEST_COUNTED);
    // A sum of one would only hide its name.
    let rest = if counted.len() > shown + 1 { counted.split_off(shown) } else { Vec::new() };
    lines.append(&mut counted);
    lines.sort_by(longest_first);
    let sum = Line::new(format!("{} others", rest.len()), None);
    lines.extend((!rest.is_empty()).then(|| rest.into_iter().fold(sum, Line::joined)));
    lines
}

pub fn counted_lines(profile: &Profile) -> Vec<Line> {
    let called = Tally::counted().filter(|&(index, _)| profile.tally.rows[index].calls > 0);
    let line = |(index, name)| {
        Line::new(counted::spelt(name), Some(Way::Passed))
            .with(profile.tally.rows[index], profile.seconds[index])
    };
    called.map(line).collect()
}

fn of_class(profile: &Profile, collective: Collective, name: &str, way: Way, class: usize) -> Line {
    let tally = &profile.tally;
    let index = |way| Tally::index_of(collective, way, class);
    // Every broadcast is given to MPI as bytes, since no rank knows the others' datatypes. Only now
    // does it show whether that made a difference.
    let was_needed = collective != Collective::Broadcast
        || tally.balances[class] != 0
        || tally.rows[index(Way::Corrected)].largest > broadcast::PIECE as i64;
    let shown_as = |own| if own == Way::Corrected && !was_needed { Way::Passed } else { own };
    let indexes = WAYS.into_iter().filter(|&own| shown_as(own) == way).map(index);
    indexes.fold(Line::new(name.to_owned(), Some(way)), |line, index| {
        line.with(tally.rows[index], profile.seconds[index])
    })
}
