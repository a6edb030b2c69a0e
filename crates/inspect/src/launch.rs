//! One MPI world as a plan.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::{JobOptions, Unit};
use rankplan_model::plan::{Binding, Layout, Machine, Plan, RankOrder};
use rankplan_model::system::MemorySystem;
use rankplan_planner::{Planner, PlanningError, Subject};

use crate::node::{Node, Rank};
use crate::worlds::{Place, World};

pub struct Launch {
    pub name: String,
    pub step: Option<u32>,
    pub copy: Option<u32>,
    /// The ranks that its launcher started, seen or not.
    pub size: Option<u32>,
    /// Whether a launcher numbered its ranks.
    pub is_numbered: bool,
    pub subject: Subject,
    /// In the order of their numbers.
    pub(crate) places: Vec<(u32, Place)>,
}

/// A rank with its number, on its node.
#[derive(Clone, Copy)]
pub struct SeatedRank<'a> {
    pub number: u32,
    pub launch: &'a Launch,
    pub node: &'a Node,
    pub rank: &'a Rank,
}

/// The machine of each node. Like nodes have one, which is named after them.
pub(crate) fn machines(nodes: &[Node]) -> Vec<Rc<Machine>> {
    let mut kinds: Vec<Vec<&Node>> = Vec::new();
    let kind_of = nodes.iter().map(|node| {
        let known = kinds.iter().position(|kind| kind[0].topology.is_like(&node.topology));
        let kind = known.unwrap_or(kinds.len());
        kinds.resize_with(kinds.len().max(kind + 1), Vec::new);
        kinds[kind].push(node);
        kind
    });
    let kind_of = kind_of.collect_vec();
    let machine = |kind: &Vec<&Node>| {
        let name =
            hostlist::compress(&kind.iter().flat_map(|node| node.host.parse()).collect_vec());
        Rc::new(Machine { name, topology: kind[0].topology.clone() })
    };
    let machines = kinds.iter().map(machine).collect_vec();
    kind_of.into_iter().map(|kind| machines[kind].clone()).collect()
}

impl Launch {
    /// `machines` has one for each of `nodes`.
    pub(crate) fn new(
        name: String,
        world: World,
        nodes: &[Node],
        machines: &[Rc<Machine>],
    ) -> Result<Self, PlanningError> {
        let places = world.ranks.into_iter().collect_vec();
        let rank_at = |(node, rank): Place| &nodes[node].ranks[rank];
        let programs =
            places.iter().map(|&(_, place)| &rank_at(place).program).unique().collect_vec();
        let by_node = places.iter().map(|&(_, place)| (place.0, place.1)).into_group_map();
        let used = by_node.keys().copied().sorted().collect_vec();
        let own_machines = used.iter().map(|&node| &machines[node]).unique_by(|it| Rc::as_ptr(it));
        let own_machines = own_machines.cloned().collect_vec();

        let layouts = used.iter().map(|&index| {
            let node = &nodes[index];
            let binding = |&rank: &usize| {
                let rank @ Rank { cpus, program, gpus, .. } = &node.ranks[rank];
                Binding {
                    local_copy: 0,
                    cpus: cpus.clone(),
                    threads: node.topology.cores_of(cpus).len() as u32,
                    unbound: node.leaves_unbound(rank),
                    program: programs.iter().position(|it| *it == program).unwrap_or(0),
                    gpus: gpus.clone().unwrap_or_default(),
                    nics: Vec::new(),
                }
            };
            let ranks = by_node[&index].iter().map(binding).collect_vec();
            let bound = node.ranks.iter().filter(|rank| !node.leaves_unbound(rank));
            let of_others = CpuSet::union_of(bound.map(|rank| &rank.cpus))
                .without(&CpuSet::union_of(ranks.iter().map(|rank| &rank.cpus)));
            let machine = own_machines.iter().position(|it| Rc::ptr_eq(it, &machines[index]));
            Layout {
                machine: machine.unwrap_or(0),
                reserved: node.topology.cpus().without(&node.granted).union(&of_others),
                unit: Unit::Core,
                ranks,
            }
        });
        let node_of = |&(_, (node, _)): &(u32, Place)| used.partition_point(|&it| it < node) as u32;
        let order = RankOrder::from_nodes(places.iter().map(node_of));
        let plan = Plan::from_nodes(own_machines.clone(), layouts, order);

        // No site or allocation has a say in what was seen.
        let (nowhere, options) = (MemorySystem::new(), JobOptions::default());
        let subject = Planner::new(&nowhere, &options)?.adopt(options, plan)?;
        let hosts: Result<Vec<Host>, _> = used.iter().map(|&it| nodes[it].host.parse()).collect();
        let world_ranks = Some(places.iter().map(|&(number, _)| number).collect());
        Ok(Self {
            name,
            step: world.step,
            copy: world.key.and_then(|key| key.copy),
            size: world.key.and_then(|key| key.size),
            is_numbered: world.key.is_some(),
            subject: Subject { hosts: hosts.unwrap_or_default(), world_ranks, ..subject },
            places,
        })
    }

    pub fn rank_count(&self) -> usize {
        self.places.len()
    }

    /// Those that are on other nodes, have ended or have yet to start.
    pub fn unseen_ranks(&self) -> usize {
        self.size.map_or(0, |size| (size as usize).saturating_sub(self.rank_count()))
    }
}
