//! Directives for `qsub`.

use itertools::Itertools;
use rankplan_model::choice::Choice;
use rankplan_model::plan::NodeRun;

use super::resources::walltime;
use super::scheduler::Pbs;
use crate::header::{HeaderFormat, HeaderWriter};
use crate::write::{BadDirective, BatchRequest, Directive, DirectiveText, Target};

pub const HEADER: &dyn HeaderWriter = &Pbs;

impl HeaderWriter for Pbs {
    fn format(&self) -> &'static HeaderFormat {
        &HeaderFormat {
            name: Choice { name: "pbs", aliases: &[], help: Some("#PBS lines") },
            mark: "#PBS",
            prologue: Some(r#"cd "$PBS_O_WORKDIR" || exit"#),
            list_hosts: Some(r#"uniq "$PBS_NODEFILE""#),
            limits_memory: true,
            rations_memory: false,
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

    fn read(&self, line: &DirectiveText) -> Result<Vec<Directive>, BadDirective> {
        line.options()?.iter().map(|option| read(option)).flatten_ok().collect()
    }
}

fn read(option: &str) -> Result<Vec<Directive>, BadDirective> {
    let resource = |item: &str| match item.strip_prefix("walltime=").map(walltime) {
        Some(limit) => {
            limit.map(Directive::Time).ok_or_else(|| BadDirective::WrongValue(option.into()))
        }
        None => format!("-l {item}").parse().map(Directive::Other),
    };
    match option.split_at_checked(2).map(|(name, value)| (name, value.trim())) {
        Some(("-A" | "-q" | "-l", "")) => Err(BadDirective::NoValue(option.into())),
        Some(("-A", name)) => Ok(vec![Directive::Account(name.parse()?)]),
        Some(("-q", name)) => Ok(vec![Directive::Partition(name.parse()?)]),
        Some(("-l", list)) => list.split(',').map(str::trim).map(resource).collect(),
        _ => Ok(vec![Directive::Other(option.parse()?)]),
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
