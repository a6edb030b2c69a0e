//! The nodes that the schedulers' models ask for, by their kind.

use std::cell::RefCell;
use std::rc::Rc;

use rankplan_model::job::{JobOptions, Partition, Shape};
use rankplan_model::plan::Machine;
use rankplan_planner::PlanningError;
use rankplan_planner::place::reserved_cpus;

use crate::checker::Checker;
use crate::stand_in;

pub struct Machines<'a> {
    checker: &'a Checker<'a>,
    stand_in: Option<&'a str>,
    /// The nodes of a job that names no partition.
    pub usual: Rc<Machine>,
    /// Each with the policy under which it was last asked for, the latest last.
    known: RefCell<Vec<(Partition, Rc<Machine>)>>,
    /// A model cannot pass this on, and goes on with the usual nodes.
    failure: RefCell<Option<PlanningError>>,
}

impl<'a> Machines<'a> {
    /// `stand_in` is for nodes that nothing describes, which are otherwise taken for this host.
    pub fn new(checker: &'a Checker<'a>, stand_in: Option<&'a str>) -> Result<Self, PlanningError> {
        let (site, named) =
            (checker.planner.site.as_ref(), checker.options.node.partition.as_deref());
        let kind = match site.map(|site| (site, site.partition(named))) {
            Some((_, Ok(found))) => {
                found.map_or(Partition::default().as_unknown(""), |it| it.each_kind()[0].clone())
            }
            // A script may name the one partition of a site that has no default.
            Some((site, Err(_))) if named.is_none() => {
                site.each_kind().next().cloned().unwrap_or_default()
            }
            Some((_, Err(unknown))) => return Err(unknown.into()),
            None => Partition::default().as_unknown(""),
        };
        let usual = granted(checker, &kind, stand_in)?;
        let known = RefCell::new(vec![(kind, usual.clone())]);
        Ok(Self { checker, stand_in, usual, known, failure: RefCell::default() })
    }

    pub fn of(&self, kind: &Partition) -> Rc<Machine> {
        let is_same = |own: &Partition| {
            (&own.name, own.hosts.first(), &own.features)
                == (&kind.name, kind.hosts.first(), &kind.features)
                && own.describes_same_nodes(kind)
        };
        let mut known = self.known.borrow_mut();
        let earlier = known.iter().position(|(own, _)| is_same(own)).map(|at| known.remove(at).1);
        let machine = earlier.unwrap_or_else(|| {
            granted(self.checker, kind, self.stand_in).unwrap_or_else(|error| {
                self.failure.replace(Some(error));
                self.usual.clone()
            })
        });
        known.push((kind.clone(), machine.clone()));
        machine
    }

    pub fn kind_of(&self, machine: &Rc<Machine>) -> Option<Partition> {
        let known = self.known.borrow();
        known.iter().find(|(_, own)| Rc::ptr_eq(own, machine)).map(|(kind, _)| kind.clone())
    }

    pub fn last_kind(&self) -> Option<Partition> {
        self.known.borrow().last().map(|(kind, _)| kind.clone())
    }

    /// The user's options, for a job on `machine`.
    pub fn options_on(&self, machine: &Rc<Machine>) -> JobOptions {
        let (mut options, site) =
            (self.checker.options.clone(), self.checker.planner.site.as_ref());
        let Some((kind, site)) = self.kind_of(machine).zip(site) else { return options };
        let Some(partition) = site.partitions.get(&kind.name) else { return options };
        if !partition.default || options.node.partition.is_some() {
            options.node.partition = Some(kind.name);
        }
        if kind.topology != partition.topology && !self.checker.overrules_site() {
            options.node.topology = kind.topology;
        }
        options
    }

    pub fn into_failure(self) -> Option<PlanningError> {
        self.failure.into_inner()
    }
}

/// As a scheduler grants it: without the cores that the site keeps.
fn granted(
    checker: &Checker,
    kind: &Partition,
    stand_in: Option<&str>,
) -> Result<Rc<Machine>, PlanningError> {
    let mut node = checker.options.node.clone();
    node.topology.take_if(|_| !checker.overrules_site());
    let mut node = kind.complete(node);
    let stand_in = stand_in.filter(|_| node.topology.is_none());
    node.topology = node.topology.or(stand_in.map(Into::into));
    let whole = checker.planner.machine(&node)?;
    let kept = reserved_cpus(&whole, &Shape { reserve: node.reserve, ..Shape::default() })?;
    let topology = whole.topology.restricted(&whole.topology.cpus().without(&kept));
    let name = stand_in.map_or(whole.name.clone(), |_| stand_in::NAME.into());
    match topology.pus.is_empty() {
        true => Err(PlanningError::NothingAllowed { allowed: Default::default(), machine: name }),
        false => Ok(Rc::new(Machine { name, topology })),
    }
}
