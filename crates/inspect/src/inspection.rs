//! A running job with its findings.

use rankplan_model::finding::{Code, Finding, Graded, Severities};
use rankplan_model::prose::{count, listed};
use rankplan_planner::PlanningError;

use crate::launch::Launch;
use crate::rules;
use crate::scene::{Scene, Survey};

pub struct Inspection {
    pub scene: Scene,
    /// Errors first.
    pub findings: Vec<Finding>,
    pub silenced: Vec<Finding>,
    /// For each launch, those about its plan alone.
    pub of_launches: Vec<Vec<Finding>>,
}

impl Inspection {
    pub fn new(survey: Survey, severities: &Severities) -> Result<Self, PlanningError> {
        let scene = Scene::new(survey)?;
        let Graded { findings, silenced } = severities.grade(rules::findings(&scene));
        let of_launch = |launch| severities.grade(rules::of_launch(launch)).findings;
        let of_launches = scene.launches.iter().map(of_launch).collect();
        Ok(Self { scene, findings, silenced, of_launches })
    }

    /// What could not be read, and could change the result.
    pub fn gaps(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.silenced).filter(|it| it.code == Code::NotModelled)
    }

    /// What lies outside the inspection.
    pub fn unexamined(&self) -> Vec<String> {
        let Scene { survey, launches } = &self.scene;
        let unseen: usize = launches.iter().map(Launch::unseen_ranks).sum();
        let ranks = (unseen > 0)
            .then(|| format!("{} on other hosts, ended or not yet started", count(unseen, "rank")));
        let ended = Some(self.scene.ended_ranks()).filter(|&ended| ended > unseen);
        let ranks = ended.map(|it| format!("{} that ended meanwhile", count(it, "rank"))).or(ranks);
        let unmatched = survey.nodes.iter().filter(|it| {
            it.topology.numa.len() > 1 && !it.ranks.is_empty() && !it.has_its_numa_nodes
        });
        let unmatched = listed(unmatched.map(|node| &node.host), 3);
        let memory = (!unmatched.is_empty()).then(|| {
            format!("how near memory is on {unmatched}, where the kernel has other NUMA nodes than hwloc")
        });
        ranks.into_iter().chain(memory).collect()
    }
}
