//! Directives for `sbatch`, and the same options for `salloc`.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::choice::Choice;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist;
use rankplan_model::quoting::quote;

use super::inherited::CPU_COUNTS;
use super::scheduler::{NAME, Slurm};
use super::{mpirun, respelling};
use crate::header::{AllocationCommand, HeaderFormat, HeaderWriter};
use crate::write::{
    BadDirective, BatchRequest, Directive, DirectiveText, LaunchLine, Memory, Selection, Target,
    Unaskable,
};

pub const HEADER: &dyn HeaderWriter = &Slurm;

const ALL_THREADS: &str = "--hint=multithread";

impl HeaderWriter for Slurm {
    fn format(&self) -> &'static HeaderFormat {
        &HeaderFormat {
            name: Choice {
                name: "sbatch",
                aliases: &["slurm"],
                help: Some("#SBATCH lines, for Slurm"),
            },
            mark: "#SBATCH",
            prologue: None,
            list_hosts: Some("scontrol show hostnames"),
            limits_memory: true,
            rations_memory: true,
            takes_unlimited_time: true,
            takes_several_queues: true,
            takes_qos_and_kind: true,
        }
    }

    fn directives(&self, target: &Target, request: &BatchRequest) -> Vec<String> {
        let mut options = request.labels(["--job-name=", "--account=", "--partition="]);
        options.extend(request.time.map(|time| format!("--time={time}")));
        options.extend(whole_nodes(target, request));
        let quoted = |option: String| match option.split_once('=') {
            Some((name, value)) if value.contains([' ', '#']) && !value.starts_with('\'') => {
                format!("{name}={}", quote(value))
            }
            _ => option,
        };
        request.with_further(options).into_iter().map(quoted).collect()
    }

    fn read(&self, line: &DirectiveText) -> Result<Vec<Directive>, BadDirective> {
        line.options()?.iter().map(|option| respelling::read(option)).flatten_ok().collect()
    }

    fn vet(&self, target: &Target) -> Result<(), Unaskable> {
        gpus_per_node(target).map(drop)
    }

    fn adapt(&self, line: &mut LaunchLine, target: &Target) {
        if tasks_per_node(target) < target.fullest() {
            mpirun::announce_slots(line, target.plan.node_count() as usize);
        }
        mpirun::bootstrap(line, target);
    }

    fn share_job(&self, line: &mut LaunchLine) {
        mpirun::overlap(line);
    }

    fn gives_gpus_unasked(&self, request: &BatchRequest) -> bool {
        request.gpu_directive.as_deref() == Some("")
    }

    fn named_hosts(&self, target: &Target) -> Option<String> {
        target.hosts.names().map(|hosts| format!("--nodelist={}", hostlist::compress(hosts)))
    }

    fn all_threads(&self, target: &Target, request: &BatchRequest, header: &[&str]) -> Vec<String> {
        let cores = target.plan.machines.iter().flat_map(|machine| &machine.topology.cores);
        let threads = cores.map(CpuSet::len).max().unwrap_or(1);
        let has =
            |part| header.iter().any(|line| line.starts_with("#SBATCH") && line.contains(part));
        let of_site = request.further.iter().any(|it| it.as_str() == ALL_THREADS);
        let is_counted = has("--threads-per-core") || request.threads_per_core.is_some();
        match is_counted && !has("nomultithread") {
            true => vec![format!("--threads-per-core={threads}")],
            false => Vec::from_iter((of_site || has("nomultithread")).then(|| ALL_THREADS.into())),
        }
    }

    fn count_nodes(&self, planned: u32) -> String {
        format!("${{SLURM_JOB_NUM_NODES:-{planned}}}")
    }

    fn inherited(&self, line: &LaunchLine, directives: &[String]) -> &'static [&'static str] {
        let has = |start: &str| directives.iter().any(|it| it.contains(start));
        let is_counted = has(" --ntasks-per-node=") && !has(" --ntasks=");
        match line.launcher.part_of() == Some(NAME) && is_counted {
            true => &["--nodes=", "--ntasks="],
            false => &[],
        }
    }

    /// Where Slurm has no cgroups, any launcher but srun can bind outside the job.
    fn grant_check(&self, cpus: &CpuSet) -> Option<String> {
        let unset = CPU_COUNTS.join(" ") + " SLURM_NTASKS_PER_GPU";
        Some(format!(
            r#"# Inside a job of Slurm's, each node must grant the plan's CPUs. Any others are another job's.
each_cpu() {{ tr , '\n' | awk -F- '{{ for (cpu = $1 + 0; cpu <= $NF; cpu++) print cpu }}'; }}
[[ -z ${{SLURM_JOB_ID:-}} ]] || for granted in $(
    unset {unset}
    srun --overlap --mpi=none --gres=none --cpu-bind=none --ntasks="$SLURM_JOB_NUM_NODES" \
        --ntasks-per-node=1 sh -c 'taskset -cp $$' </dev/null | sed 's/.* //'); do
    each_cpu <<<{cpus} | grep -qvxFf <(each_cpu <<<"$granted") || continue
    echo "error: this script needs CPUs {cpus}; ask for whole nodes, or use rankplan run" >&2
    exit 1
done"#
        ))
    }

    /// srun's own `--exclusive` also shrinks the step to one CPU for each task.
    fn allocation_command(&self) -> Option<AllocationCommand> {
        Some(salloc)
    }
}

fn salloc(target: &Target, request: &BatchRequest) -> Vec<String> {
    let beside_srun = target.executable.unwrap_or(Path::new("")).with_file_name("salloc");
    let mut words = vec![beside_srun.display().to_string()];
    words.extend(request.partition.as_ref().map(|name| format!("--partition={}", name.as_str())));
    words.extend(request.with_further(whole_nodes(target, request).collect()));
    words
}

fn whole_nodes(target: &Target, request: &BatchRequest) -> impl Iterator<Item = String> {
    let (plan, memory) = (target.plan, &request.memory);
    let further = || request.further.iter().map(DirectiveText::as_str);
    // Slurm refuses two ways of asking for one thing.
    let is_asked =
        |starts: &[&str]| starts.iter().any(|it| further().any(|own| own.starts_with(it)));
    let gpus = gpus_per_node(target).unwrap_or_default();
    let gpus = gpus.filter(|_| !is_asked(&["--gres=gpu", "--gpus=", "--gpus-per-node="]));
    let gpu_directive = |each: usize| {
        let pattern = request.gpu_directive.as_deref().unwrap_or("--gpus-per-node={node}");
        let all = each as u64 * u64::from(plan.node_count());
        pattern.replace("{node}", &each.to_string()).replace("{job}", &all.to_string())
    };
    let options = [
        request.qos.as_ref().map(|qos| format!("--qos={qos}")),
        request.selection.as_ref().map(|selection| match selection {
            Selection::Feature(name) => format!("--constraint={name}"),
            Selection::Without(hosts) => format!("--exclude={hosts}"),
        }),
        Some(format!("--nodes={}", plan.node_count())),
        Slurm.named_hosts(target),
        Some(format!("--ntasks-per-node={}", tasks_per_node(target))),
        request.threads_per_core.map(|threads| format!("--threads-per-core={threads}")),
        gpus.map(gpu_directive).filter(|directive| !directive.is_empty()),
        plan.shares_cpus().then(|| "--overcommit".to_owned()),
        Some("--exclusive".to_owned()),
        // Slurm has one figure for all nodes, and 0 for all that each has.
        match memory.iter().all_equal_value() {
            _ if is_asked(&["--mem-per-"]) => None,
            Ok(Memory::Exactly(size)) => Some(format!("--mem={size}")),
            _ => (!memory.is_empty()).then(|| "--mem=0".to_owned()),
        },
    ];
    let is_wanted = |option: &String| {
        let option = option.trim_start_matches('-');
        !request.unwanted.iter().any(|it| it == option || option.starts_with(&format!("{it}=")))
    };
    options.into_iter().flatten().filter(is_wanted)
}

/// Slurm refuses more than the smallest node has CPUs, even with `--overcommit`.
fn tasks_per_node(target: &Target) -> u32 {
    let cpus = target.plan.machines.iter().map(|machine| machine.topology.pus.len() as u32);
    cpus.fold(target.fullest(), u32::min)
}

/// Slurm has one count for all nodes.
fn gpus_per_node(target: &Target) -> Result<Option<usize>, Unaskable> {
    let plan = target.plan;
    let machines = plan.nodes.iter().map(|run| plan.layouts[run.layout].machine).unique();
    let most = machines.clone().filter_map(|machine| target.gpus_to_ask(machine)).max();
    match most.zip(machines.map(|machine| target.gpus_present(machine)).min()) {
        Some((most, fewest)) if fewest < most => {
            Err(Unaskable::GpuCounts { scheduler: NAME, most, fewest })
        }
        _ => Ok(most),
    }
}
