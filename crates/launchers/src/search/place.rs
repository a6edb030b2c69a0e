//! What is known of where a line will run.

use std::rc::Rc;

use rankplan_model::job::{Job, Partition, Site};
use rankplan_model::plan::{Machine, Plan};
use rankplan_model::topology::Numbering;

use crate::header::HeaderWriter;
use crate::write::BatchRequest;
use crate::writer::Writer;

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub job: &'a Job,
    pub site: Option<&'a Site>,
    /// The script's header. Without one, the line may meet any job of whole nodes.
    pub header: Option<(&'a dyn HeaderWriter, &'a BatchRequest)>,
}

impl<'a> Place<'a> {
    /// Nothing if its profile is about another scheduler than the header's.
    pub(super) fn known_site(&self) -> Option<&'a Site> {
        let applies = |site: &&Site| self.header.is_none_or(|(it, _)| site.runs(it.name()));
        self.site.filter(|site| !site.is_published() || applies(site))
    }

    /// The policy of the partition that the header names, which need not be the one planned for.
    pub(super) fn policy(&self) -> Partition {
        let planned = self.job.groups.iter().find_map(|group| group.partition.as_ref());
        let Some((site, planned)) = self.known_site().zip(planned) else {
            return Partition::default().as_unknown("");
        };
        let named = self.header.and_then(|(_, request)| request.partition.as_ref());
        let Some(name) = named.map(|it| it.as_str()).filter(|&name| name != planned.name) else {
            return planned.clone();
        };
        let mut kinds = site.partitions.get(name).into_iter().flat_map(Partition::each_kind);
        let alike = kinds.find(|kind| kind.describes_same_nodes(planned));
        alike.cloned().unwrap_or_else(|| planned.as_unknown(name))
    }

    /// The node as the launcher will find it. Plain options count over the CPUs that are there,
    /// so there is none if nothing is known to keep the launcher off those that the plan lacks.
    pub(super) fn machine(&self, writer: &dyn Writer, plan: &Plan) -> Option<Rc<Machine>> {
        let ([group], machine) = (self.job.groups.as_slice(), plan.machines.first()?) else {
            return None;
        };
        let topology = &machine.topology;
        let policy = group.partition.as_ref().filter(|_| self.known_site().is_some());
        let kept = policy.map_or(&[][..], |policy| &policy.reserve);
        let is_whole = topology.disallowed.is_empty() && kept.is_empty();
        // A scheduler's launcher knows what the site keeps, with or without cgroups.
        let is_as_granted = policy.is_some_and(|policy| {
            (&policy.allowed_cpus, kept) == (&group.options.allowed_cpus, &group.shape.reserve)
                && writer.properties().scheduler.is_some()
        });
        if topology.numbering == Numbering::Overruled || !is_whole && !is_as_granted {
            return None;
        }
        if kept.is_empty() {
            return Some(machine.clone());
        }
        let topology =
            topology.restricted(&topology.cpus().without(&plan.layouts.first()?.reserved));
        Some(Rc::new(Machine { name: machine.name.clone(), topology }))
    }
}
