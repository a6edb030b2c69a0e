//! The limits that a job of whole nodes breaks.

use rankplan_launchers::policy::{self, Breach, JobSize, Measure};
use rankplan_launchers::write::DirectiveText;
use rankplan_model::finding::{Finding, Severity};
use rankplan_model::job::Partition;
use rankplan_model::plan::Plan;
use rankplan_model::prose::listed;
use rankplan_model::units::TimeLimit;

/// As `kind` counts it.
pub fn size(plan: &Plan, kind: &Partition, time: Option<TimeLimit>) -> JobSize {
    let mut size = JobSize { nodes: plan.node_count(), time, ..JobSize::default() };
    for run in &plan.nodes {
        let topology = plan.topology_of(&plan.layouts[run.layout]);
        let granted = kind.threads_per_core.map_or(usize::MAX, |threads| threads as usize);
        let cores = topology.threads_by_core();
        let cpus = cores.iter().map(|threads| threads.len().min(granted)).sum::<usize>() as u32;
        let gpus = kind.gpus.unwrap_or(0).max(topology.job_gpus().count() as u32);
        size.cpus_per_node = size.cpus_per_node.max(cpus);
        size.cpus = size.cpus.saturating_add(cpus.saturating_mul(run.count));
        size.gpus = size.gpus.saturating_add(gpus.saturating_mul(run.count));
    }
    size
}

/// Those of the partition and of the QOS.
pub fn broken(kind: &Partition, qos: Option<&str>, size: JobSize) -> Vec<Breach> {
    let qos = qos.or(kind.default_qos.as_deref()).and_then(|name| kind.qos.get_key_value(name));
    let mut all = policy::breaches(&kind.limits, size, &format!("partition {}", kind.name));
    if let Some((name, qos)) = qos {
        all.retain(|breach| !qos.lifts.iter().any(|key| breach.key.starts_with(key)));
        all.extend(policy::breaches(&qos.limits, size, &format!("QOS {name}")));
    }
    all
}

pub fn findings(kind: &Partition, qos: Option<&str>, size: JobSize) -> Vec<Finding> {
    let admits = |name: &&String| broken(kind, Some(name), size).is_empty();
    let admitting: Vec<String> = kind.qos.keys().filter(admits).cloned().collect();
    let each = |all: u32| all / size.nodes.max(1);
    let one_node = JobSize { nodes: 1, cpus: each(size.cpus), gpus: each(size.gpus), ..size };
    let of_one_node = broken(kind, qos, one_node);
    let told = |Breach { key, measure, limit, finding }| {
        let grants_part = key.starts_with("max") && of_one_node.iter().any(|it| it.key == key);
        let finding = doubted(finding, kind, key).advice(match measure {
            Measure::Time => format!("give --time {limit} or less"),
            Measure::Nodes => format!("give -N {limit}, or another partition with -p"),
            Measure::Cpus | Measure::Gpus if grants_part => {
                "a script asks for whole nodes, and a job gets only part of one here; give another \
                 partition with -p, or write the header yourself and use `rankplan run` in the job"
                    .into()
            }
            Measure::Cpus | Measure::Gpus => {
                "a script asks for whole nodes; give another -N, or another partition with -p"
                    .into()
            }
        });
        match admitting.is_empty() {
            true => finding,
            false => finding.advice(format!("give --qos, one of {}", listed(&admitting, 12))),
        }
    };
    broken(kind, qos, size).into_iter().map(told).collect()
}

/// For those of the user's `directives` that the site refuses.
pub fn refused_options(kind: &Partition, directives: &[DirectiveText]) -> Vec<Finding> {
    let refused = |directive: &DirectiveText| {
        let option = directive.as_str().strip_prefix("--")?;
        let (name, value) = option.split_once('=').map_or((option, None), |it| (it.0, Some(it.1)));
        let finding = policy::refused_option(kind, kind.refusal(name, value)?);
        Some(doubted(finding, kind, "refused-options"))
    };
    directives.iter().filter_map(refused).collect()
}

fn doubted(finding: Finding, kind: &Partition, key: &str) -> Finding {
    match kind.is_inferred(key) {
        true => Finding { severity: Severity::Warning, ..finding }
            .detail(format!("the site's `{key}` is only inferred")),
        false => finding,
    }
}
