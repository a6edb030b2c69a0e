//! PALS and Flux.

use itertools::Itertools;
use rankplan_model::hostlist;
use rankplan_model::plan::Block;
use rankplan_model::release::Launcher;

use super::{Attachment, EmitError, Hosts, LaunchLine, MAX_WORD, Target, Word};

pub fn pals<'a>(target: &Target<'a>) -> Result<LaunchLine<'a>, EmitError> {
    if !target.fills_in_order() {
        return Err(EmitError::Distribution(Launcher::Pals));
    }
    let mut line = LaunchLine::new(target, "mpiexec", "PALS_RANKID");
    line.push_option("-n", target.plan.rank_count());
    line.push_option("--ppn", target.fullest());
    if let Hosts::Listed(hosts) = target.hosts {
        match hosts.iter().join(",") {
            list if list.len() < MAX_WORD => line.push_option("--hosts", list),
            _ => {
                line.push(["--hostfile"]);
                line.words.push(Word::PATH);
                line.attachment = Some(Attachment::HostNames);
            }
        }
    }
    let lists = target.common_bindings().map(|ranks| ranks.iter().map(|rank| &rank.cpus).join(":"));
    line.ranks_bind_themselves = lists.is_none();
    line.push([
        lists.map_or("--cpu-bind=none".to_owned(), |lists| format!("--cpu-bind=list:{lists}"))
    ]);
    Ok(line)
}

pub fn flux<'a>(target: &Target<'a>) -> Result<LaunchLine<'a>, EmitError> {
    // Flux's scheduler decides which node is first, and that is known only inside an allocation.
    let is_regular = target.spreads_evenly() && target.plan.machines.len() == 1;
    if !is_regular && !matches!(target.hosts, Hosts::Granted(_)) {
        return Err(EmitError::Distribution(Launcher::Flux));
    }
    let mut line = LaunchLine::new(target, "flux", "FLUX_TASK_RANK");
    line.push(["run", "--exclusive"]);
    line.push([
        format!("--nodes={}", target.plan.node_count()),
        format!("--ntasks={}", target.plan.rank_count()),
    ]);
    if !is_regular {
        let block =
            |it: Block| format!("[{},{},{},{}]", it.first_node, it.nodes, it.ranks_each, it.repeat);
        line.push([format!(
            "--taskmap=manual:[{}]",
            target.plan.order.blocks().map(block).format(",")
        )]);
    }
    line.push(
        target.hosts.names().map(|hosts| format!("--requires=host:{}", hostlist::compress(hosts))),
    );
    let lists = target.common_bindings().map(|ranks| ranks.iter().map(|rank| &rank.cpus).join(";"));
    line.ranks_bind_themselves = lists.is_none();
    line.push_option(
        "-o",
        lists.map_or("cpu-affinity=off".to_owned(), |lists| format!("cpu-affinity=map:{lists}")),
    );
    if target.plan.bindings().any(|rank| !rank.gpus.is_empty()) {
        line.push_option("-o", "gpu-affinity=off");
    }
    Ok(line)
}
