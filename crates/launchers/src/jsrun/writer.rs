//! A plan for jsrun: one resource set for each node, in which the ranks bind themselves.

use rankplan_model::hostlist::Host;

use super::launcher::{Jsrun, NAME};
use crate::lsf;
use crate::plain::Form;
use crate::write::{Hosts, LaunchLine, LineError, Properties, Target, Tie};
use crate::writer::{Dealing, Writer};

pub const WRITER: &dyn Writer = &Jsrun;

const PROPERTIES: Properties = Properties {
    scheduler: Some(Tie::UsuallyUnder(lsf::scheduler::NAME)),
    needs_header: true,
    reorders_hosts: true,
    ..Properties::of("jsrun")
};

#[derive(Debug, thiserror::Error)]
#[error("jsrun takes its nodes from the job, and cannot be told their names")]
struct NamedHosts;

impl Writer for Jsrun {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        if !target.spreads_evenly() {
            return Err(LineError::cannot_deal(NAME.name, target));
        }
        if matches!(target.hosts, Hosts::Listed(_)) {
            let advice = "give a number of nodes with -N";
            return Err(LineError::Own { cause: Box::new(NamedHosts), advice });
        }
        whole_nodes(target.plan.node_count() as usize, target.plan.rank_count(), line);
        // Only a resource file names each rank's CPUs, and OLCF's guide warns that those fail.
        line.ranks_bind_themselves = true;
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        // A resource set has only the GPUs that it asks for.
        let has_gpus = form.options().any(|option| option.name == "--gpu_per_rs");
        (has_gpus && !matches!(target.hosts, Hosts::Listed(_))).then(|| line.push_form(form))
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        whole_nodes(hosts.len(), hosts.len(), line);
    }

    fn dealing(&self, _: bool) -> Option<Dealing> {
        Some(Dealing::Spreading)
    }
}

fn whole_nodes(nodes: usize, ranks: impl ToString, line: &mut LaunchLine) {
    line.push_option("--nrs", nodes);
    line.push_option("--rs_per_host", 1);
    line.push_option("--np", ranks);
    line.push_option("--cpu_per_rs", "ALL_CPUS");
    line.push_option("--gpu_per_rs", "ALL_GPUS");
    line.push_option("--launch_distribution", "packed");
    line.push_option("--bind", "none");
}
