//! A job's traffic before and after its ranks are put in order.

use std::rc::Rc;

use rankplan_model::job::Job;
use rankplan_model::plan::{Plan, RankOrder};
use rankplan_model::traffic::Traffic;
use serde::Serialize;

use super::orderer::Orderer;
use super::spread::Spread;

/// Traffic that fits a subject's plan.
#[derive(Clone)]
pub struct JobTraffic {
    orderer: Rc<Orderer>,
    /// For each node, or none if they are not known.
    switches: Vec<u32>,
    /// The order that the plan had before, if a better one was looked for.
    plain_order: Option<RankOrder>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Comparison {
    #[serde(skip)]
    pub traffic: Rc<Traffic>,
    /// Bytes of a matrix, or the weights of links in a grid. What a rank sends itself is left out.
    pub total: f64,
    /// The plan has the order of `after`. Otherwise it has that of `before`, and could have the other.
    pub applied: bool,
    pub before: Spread,
    pub after: Spread,
    /// Before and after.
    #[serde(skip)]
    pub orders: [RankOrder; 2],
}

impl JobTraffic {
    pub(crate) fn new(orderer: Rc<Orderer>, switches: Vec<u32>) -> Self {
        Self { orderer, switches, plain_order: None }
    }

    pub(crate) fn put_in_order(&mut self, job: &Job, plan: &mut Plan) {
        let best = self.orderer.best_order(job, plan, &self.switches);
        self.plain_order = Some(std::mem::replace(&mut plan.order, best));
    }

    /// Whether `plan` has another order for the sake of the traffic.
    pub fn has_reordered(&self, plan: &Plan) -> bool {
        self.plain_order.as_ref().is_some_and(|plain| *plain != plan.order)
    }

    pub(crate) fn compare(&self, job: &Job, plan: &Plan, knows_cpus: bool) -> Comparison {
        let Self { orderer, switches, plain_order } = self;
        let orders = match plain_order {
            Some(plain) => [plain.clone(), plan.order.clone()],
            None => [plan.order.clone(), orderer.best_order(job, plan, switches)],
        };
        let [before, after] = orders.each_ref().map(|order| {
            let spread = Spread::of(orderer, plan, order, switches);
            if knows_cpus {
                spread
            } else {
                Spread { inside_l3: None, inside_numa: None, ..spread }
            }
        });
        let (traffic, applied) = (orderer.traffic.clone(), plain_order.is_some());
        Comparison { traffic, total: before.total(), applied, before, after, orders }
    }
}
