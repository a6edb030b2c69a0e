//! Where a job's traffic goes, before and after its ranks are put in order.

mod drawing;
mod mosaic;

use rankplan_model::plan::Plan;
use rankplan_model::traffic::Traffic;
use rankplan_model::units::bytes;
use rankplan_planner::order::{Comparison, Portion, Spread};

pub use self::mosaic::Mosaic;
use super::Table;
use super::document::Part;

type Row = (&'static str, fn(&Spread) -> Option<Portion>);

const ROWS: [Row; 6] = [
    ("inside an L3", |spread| spread.inside_l3),
    ("inside a NUMA node", |spread| spread.inside_numa),
    ("inside a node", |spread| Some(spread.inside_node)),
    ("between nodes", |spread| Some(spread.between_nodes)),
    ("between switches", |spread| spread.between_switches),
    ("to and from the busiest node", |spread| Some(spread.busiest_node)),
];

/// The table and the picture.
pub fn parts(comparison: &Comparison, plan: &Plan) -> Vec<Part<'static>> {
    let mosaic = Mosaic::of(comparison, plan, &titles(comparison));
    let picture = mosaic.into_iter().flat_map(|it| [Part::Gap, Part::Mosaic(it)]);
    [Part::Gap].into_iter().chain(summary("", comparison)).chain(picture).collect()
}

/// The table alone, over a sentence that begins with `place`.
pub fn summary(place: &str, comparison: &Comparison) -> Vec<Part<'static>> {
    let Comparison { before, after, .. } = comparison;
    let titles = titles(comparison);
    let cell = |portion: Portion| {
        format!("{} ({})", percent(portion.share), amount(comparison, portion.amount))
    };
    let rows = ROWS.iter().filter_map(|(name, portion)| {
        let after = portion(after).filter(|_| titles.len() > 1).map(cell);
        Some([name.to_string(), cell(portion(before)?), after.unwrap_or_default()])
    });
    let table = Table::new(["Traffic", titles[0], titles.get(1).unwrap_or(&"")], rows);
    vec![Part::Table("Traffic", table), Part::Line(format!("{place}{}", headline(comparison)))]
}

/// Of the columns. There is only one if no better order was found.
fn titles(Comparison { orders: [before, after], applied, .. }: &Comparison) -> Vec<&'static str> {
    match (before == after, applied) {
        (true, _) => vec!["Share"],
        (false, true) if before.is_sequential() => vec!["In plain order", "In this plan"],
        (false, true) => vec!["Before", "In this plan"],
        (false, false) => vec!["As it is", "Reordered"],
    }
}

fn headline(comparison: &Comparison) -> String {
    let Comparison { traffic, before, after, applied, orders, .. } = comparison;
    let (new_order_has, old_order) = match applied {
        true if orders[0].is_sequential() => ("this order has", "plain order"),
        true => ("this order has", "the one before"),
        false => ("another order would have", "this one"),
    };
    let [old, new] = [before, after].map(|spread| spread.between_nodes.amount);
    let gain = if orders[0] == orders[1] {
        return format!("For {traffic}, no order was found with less traffic than {old_order}.");
    } else if new < old {
        format!("{} less traffic between nodes", percent(1.0 - new / old))
    } else if before.between_switches != after.between_switches {
        "less traffic between switches".to_owned()
    } else {
        "less traffic between a node's packages, NUMA nodes or L3s".to_owned()
    };
    format!("For {traffic}, {new_order_has} {gain} than {old_order}.")
}

/// Never rounded to none or all.
fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".to_owned(),
        ..0.1 => "under 0.1%".to_owned(),
        100.0.. => "100%".to_owned(),
        percent => format!("{:.1}%", percent.min(99.9)),
    }
}

fn amount(comparison: &Comparison, amount: f64) -> String {
    match &*comparison.traffic {
        Traffic::Grid(grid) if grid.is_weighted() => format!("weight {}", amount as f32),
        Traffic::Grid(_) => rankplan_model::prose::count(amount, "link"),
        Traffic::Matrix(_) => bytes(amount.round() as u64),
    }
}
