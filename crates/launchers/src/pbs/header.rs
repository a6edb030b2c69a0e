//! Directives for `qsub`.

use itertools::Itertools;
use rankplan_model::choice::Choice;
use rankplan_model::plan::NodeRun;

use super::scheduler::Pbs;
use crate::header::{HeaderFormat, HeaderWriter};
use crate::write::{BatchRequest, Target};

pub const HEADER: &dyn HeaderWriter = &Pbs;

impl HeaderWriter for Pbs {
    fn format(&self) -> &'static HeaderFormat {
        &HeaderFormat {
            name: Choice { name: "pbs", aliases: &[], help: Some("#PBS lines") },
            mark: "#PBS",
            prologue: Some(r#"cd "$PBS_O_WORKDIR" || exit"#),
            list_hosts: Some(r#"uniq "$PBS_NODEFILE""#),
            limits_memory: true,
            takes_unlimited_time: false,
            takes_several_queues: false,
            takes_qos_and_kind: false,
        }
    }

    fn directives(&self, target: &Target, request: &BatchRequest) -> Vec<String> {
        let (plan, chunk) = (target.plan, |run| chunk(target, request, run));
        let select = match target.hosts.names() {
            Some(hosts) => (plan.each_node().zip(hosts))
                .map(|(run, host)| format!("1:host={host}:{}", chunk(run)))
                .join("+"),
            None => plan.nodes.iter().map(|&run| format!("{}:{}", run.count, chunk(run))).join("+"),
        };
        let walltime = |minutes| format!("-l walltime={:02}:{:02}:00", minutes / 60, minutes % 60);
        let mut options = request.labels(["-N ", "-A ", "-q "]);
        options.extend(request.minutes().map(walltime));
        options.extend([format!("-l select={select}"), "-l place=scatter:excl".into()]);
        request.with_further(options)
    }
}

/// The resources of one node.
fn chunk(target: &Target, request: &BatchRequest, run: NodeRun) -> String {
    let layout = &target.plan.layouts[run.layout];
    let cores = target.plan.topology_of(layout).threads_by_core().len();
    // PBS sets OMP_NUM_THREADS from ompthreads, which would otherwise be all the cores.
    let threads = layout.ranks.iter().map(|rank| rank.threads).min().unwrap_or(1);
    let gpus = target.gpus_to_ask(layout.machine).filter(|_| !request.has_gpus_unasked);
    let gpus = gpus.map(|gpus| format!(":ngpus={gpus}")).unwrap_or_default();
    let memory = request.memory.get(layout.machine).and_then(|memory| memory.size());
    let memory = memory.map(|size| format!(":mem={}mb", size.0)).unwrap_or_default();
    format!("ncpus={cores}:mpiprocs={}:ompthreads={threads}{gpus}{memory}", run.ranks)
}
