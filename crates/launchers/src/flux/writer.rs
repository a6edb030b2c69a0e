//! A plan for `flux run`.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::Allocation;
use rankplan_model::plan::Block;
use rankplan_model::system::System;

use super::launcher::{FluxRun, NAME};
use super::scheduler;
use crate::plain::Form;
use crate::write::{Hosts, LaunchLine, LineError, Properties, Target, Tie};
use crate::writer::{Claim, Dealing, PROBE_JOB_NAME, Writer};

pub const WRITER: &dyn Writer = &FluxRun;

const PROPERTIES: Properties = Properties {
    scheduler: Some(Tie::PartOf(scheduler::NAME)),
    reorders_hosts: true,
    first_host_in_rank: Some("$(flux hostlist --nth=0 local)"),
    ..Properties::of("flux")
};

impl Writer for FluxRun {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        let plan = target.plan;
        let is_regular = target.spreads_evenly() && plan.machines.len() == 1;
        if !is_regular && self.dealing(matches!(target.hosts, Hosts::Granted(_))).is_some() {
            return Err(LineError::cannot_deal(NAME.name, target));
        }
        line.push(["run", "--exclusive"]);
        line.keeps_to_grant = true;
        line.push([
            format!("--nodes={}", plan.node_count()),
            format!("--ntasks={}", plan.rank_count()),
        ]);
        if !is_regular {
            let block = |it: Block| {
                format!("[{},{},{},{}]", it.first_node, it.nodes, it.ranks_each, it.repeat)
            };
            line.push([format!("--taskmap=manual:[{}]", plan.order.blocks().map(block).join(","))]);
        }
        line.push(required_hosts(target));
        let lists = target.common_bindings().map(|ranks| ranks.iter().map(|it| &it.cpus).join(";"));
        line.ranks_bind_themselves = lists.is_none();
        let affinity = lists.map_or("off".to_owned(), |lists| format!("map:{lists}"));
        line.push_option("-o", format!("cpu-affinity={affinity}"));
        show_all_gpus(target, line);
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        line.push(["run"]);
        line.push_form(form);
        line.push(required_hosts(target));
        show_all_gpus(target, line);
        line.keeps_to_grant = true;
        Some(())
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        line.push(["run", "--exclusive"]);
        line.push_option("-N", hosts.len());
        line.push_option("-n", hosts.len());
        line.push([format!("--job-name={PROBE_JOB_NAME}")]);
    }

    /// Flux's scheduler decides which node is first, and that is known only inside an allocation.
    fn dealing(&self, is_in_allocation: bool) -> Option<Dealing> {
        (!is_in_allocation).then_some(Dealing::Spreading)
    }

    fn claim(&self, system: &dyn System, _: Option<&Allocation>) -> Option<Claim> {
        system.variable("FLUX_URI").map(|_| Claim::Needed)
    }

    fn allocates_nodes(&self, around: Option<&Allocation>) -> bool {
        around.is_none_or(|allocation| allocation.scheduler != scheduler::NAME)
    }

    fn hosts_in_rank(&self, system: &dyn System) -> Option<Vec<Host>> {
        let output = system.run(Path::new(PROPERTIES.command), &["hostlist", "local"]).ok()?;
        hostlist::expand(output.stdout.trim()).ok()
    }
}

fn show_all_gpus(target: &Target, line: &mut LaunchLine) {
    if target.has_gpus() {
        line.push_option("-o", "gpu-affinity=off");
    }
}

/// The option for a job or a batch header whose hosts are named.
pub fn required_hosts(target: &Target) -> Option<String> {
    Some(format!("--requires=host:{}", hostlist::compress(target.hosts.names()?)))
}
