//! The `processors` command.

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::prose::count;
use rankplan_model::source::Place;

use crate::simulation::verdicts::refusal;

#[derive(Clone)]
pub struct Grid {
    /// Nothing for a side that LAMMPS chooses.
    sides: [Option<u32>; 3],
    /// Of `grid twolevel`.
    ranks_of_node: Option<u32>,
    /// A box was made with it.
    is_applied: bool,
    is_flat: bool,
    pub place: Place,
}

impl Grid {
    /// Nothing if it is not understood.
    pub fn of(arguments: &[&str], place: &Place) -> Option<Self> {
        let side = |word: &&str| match *word {
            "*" => Some(None),
            number => number.parse().ok().map(|side| Some(side).filter(|&side| side > 0)),
        };
        let ([x, y, z], keywords) = arguments.split_first_chunk()?;
        let mut pairs = keywords.iter().tuple_windows();
        let ranks_of_node = match pairs.find(|(name, _)| **name == "twolevel") {
            Some((_, number)) => side(number)?,
            None => None,
        };
        let (sides, place) = ([side(x)?, side(y)?, side(z)?], place.clone());
        Some(Self { sides, ranks_of_node, is_applied: false, is_flat: false, place })
    }

    pub fn apply(&mut self, is_flat: bool) {
        (self.is_applied, self.is_flat) = (true, is_flat);
    }

    /// LAMMPS tests a whole grid at once, and one with a `*` only when it makes the box.
    pub fn can_be_replaced(&self) -> bool {
        !self.is_applied && self.sides.contains(&None)
    }

    /// The product of the sides that are given.
    pub fn least(&self) -> u64 {
        self.sides.iter().flatten().fold(1, |product, &side| product.saturating_mul(side.into()))
    }

    /// `whose` is what has the `ranks`.
    pub fn judge(&self, ranks: u32, whose: &str) -> Option<Finding> {
        let [x, y, z] = self.sides;
        let is_open = x.is_none() || y.is_none() || z.is_none() && !self.is_flat;
        let (least, has) = (self.least(), format!("{whose} has {}", count(ranks, "rank")));
        let fault = if self.is_flat && z > Some(1) {
            "has more than one layer, and the system has two dimensions".to_owned()
        } else if is_open && !u64::from(ranks).is_multiple_of(least) {
            format!("needs a multiple of {least} ranks, and {has}")
        } else if !is_open && u64::from(ranks) != least {
            format!("needs {}, and {has}", count(least, "rank"))
        } else {
            let each = self.ranks_of_node.filter(|&each| !ranks.is_multiple_of(each))?;
            format!("has nodes of {each} ranks, and {has}")
        };
        let sides = self.sides.map(|side| side.map_or("*".to_owned(), |side| side.to_string()));
        let finding = refusal(format!("LAMMPS's grid of {} {fault}", sides.join(" x ")));
        Some(finding.at(self.place.clone()).advice("let LAMMPS choose, with `processors * * *`"))
    }
}
