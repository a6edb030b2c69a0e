//! Directives for `flux batch`.

use rankplan_model::choice::Choice;

use super::scheduler::Flux;
use super::writer::required_hosts;
use crate::header::{HeaderFormat, HeaderWriter};
use crate::write::{BatchRequest, Target};

pub const HEADER: &dyn HeaderWriter = &Flux;

impl HeaderWriter for Flux {
    fn format(&self) -> &'static HeaderFormat {
        &HeaderFormat {
            name: Choice { name: "flux", aliases: &[], help: Some("#flux: lines, for flux batch") },
            mark: "#flux:",
            prologue: None,
            list_hosts: None,
            limits_memory: false,
            rations_memory: false,
            takes_unlimited_time: false,
            takes_several_queues: false,
            takes_qos_and_kind: false,
        }
    }

    fn directives(&self, target: &Target, request: &BatchRequest) -> Vec<String> {
        let mut options = request.labels(["--job-name=", "--bank=", "--queue="]);
        options.extend(request.minutes().map(|minutes| format!("--time-limit={minutes}m")));
        options.push(format!("--nodes={}", target.plan.node_count()));
        options.extend(required_hosts(target));
        options.push("--exclusive".into());
        request.with_further(options)
    }

    fn gives_gpus_unasked(&self, _: &BatchRequest) -> bool {
        true
    }

    fn named_hosts(&self, target: &Target) -> Option<String> {
        required_hosts(target)
    }

    fn count_nodes(&self, _: u32) -> String {
        "$(flux getattr size)".into()
    }
}
