//! Directives for `bsub`. They follow IBM's and LLNL's manuals, and were not run.

use itertools::Itertools;
use rankplan_model::choice::Choice;

use super::scheduler::Lsf;
use crate::header::{HeaderFormat, HeaderWriter};
use crate::write::{BatchRequest, Target};

pub const HEADER: &dyn HeaderWriter = &Lsf;

/// Those of IBM's CSM clusters, where a job asks for nodes and not for slots.
const CSM_LAUNCHERS: [&str; 2] = ["jsrun", "lrun"];

impl HeaderWriter for Lsf {
    fn format(&self) -> &'static HeaderFormat {
        &HeaderFormat {
            name: Choice { name: "bsub", aliases: &["lsf"], help: Some("#BSUB lines, for LSF") },
            mark: "#BSUB",
            prologue: None,
            // Under CSM the first host is a launch node.
            list_hosts: Some(
                r#"uniq "$LSB_DJOB_HOSTFILE" | tail -n "+$((${CSM_ALLOCATION_ID:+1} + 1))""#,
            ),
            // The unit of LSF's memory requests, and what they count, differ from site to site.
            limits_memory: false,
            rations_memory: false,
            takes_unlimited_time: false,
            takes_several_queues: false,
            takes_qos_and_kind: false,
        }
    }

    fn directives(&self, target: &Target, request: &BatchRequest) -> Vec<String> {
        let (nodes, each) = (target.plan.node_count(), target.fullest());
        let mut options = request.labels(["-J ", "-P ", "-q "]);
        options.extend(request.minutes().map(|minutes| format!("-W {minutes}")));
        options
            .extend(target.hosts.names().map(|hosts| format!("-m \"{}\"", hosts.iter().join(" "))));
        if request.launchers.iter().any(|name| CSM_LAUNCHERS.contains(&name.as_str())) {
            options.push(format!("-nnodes {nodes}"));
            return request.with_further(options);
        }
        let slots = u64::from(nodes) * u64::from(each);
        options.extend([format!("-n {slots}"), format!("-R \"span[ptile={each}]\""), "-x".into()]);
        let gpus = (0..target.plan.machines.len()).filter_map(|it| target.gpus_to_ask(it)).max();
        options.extend(gpus.map(|gpus| format!("-gpu \"num={gpus}\"")));
        request.with_further(options)
    }
}
