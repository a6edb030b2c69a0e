//! Slurm's srun, in the form that means the same from 22.05 to 24.11.

use std::mem::take;
use std::path::Path;

use itertools::Itertools;
use rankplan_model::job::Job;

use super::header::slurm_resources;
use super::{Attachment, Hosts, LaunchLine, MAX_WORD, Target, Word, hex_mask};

/// Any CPU count per task shrinks the step, and masks outside the step are refused. Which of
/// these srun inherits from the job depends on the release.
pub const CPU_COUNTS: [&str; 3] =
    ["SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK"];

/// Slurm 24.11 refuses a wider mask.
const MAX_MASK_DIGITS: usize = 256;

impl LaunchLine<'_> {
    /// Outside an allocation, asks for whole nodes as a script's header would. srun cannot do that
    /// itself: its `--exclusive` also shrinks the step to one CPU for each task.
    pub fn allocate(&mut self, target: &Target, job: &Job) {
        let (srun, variables) = (take(&mut self.words), take(&mut self.variables));
        self.push([target.executable.unwrap_or(Path::new("")).with_file_name("salloc").display()]);
        self.push(slurm_resources(target, job));
        // salloc would take the hostfile for its own.
        for (name, value) in variables {
            self.push(["env"]);
            self.words.push(value.after(&format!("{name}=")));
        }
        self.words.extend(srun);
    }
}

pub fn launch_line<'a>(target: &Target<'a>) -> LaunchLine<'a> {
    let plan = target.plan;
    let mut line = LaunchLine::new(target, "srun", "SLURM_PROCID");
    line.unset = CPU_COUNTS.into();
    line.push([format!("--ntasks={}", plan.rank_count())]);

    // Slurm orders nodes its own way, and deals ranks by what each node was granted.
    let is_regular = match target.hosts {
        _ if plan.node_count() > 1 && target.has_more_ranks_than_cpus() => false,
        Hosts::Listed(hosts) => hosts.len() == 1,
        Hosts::Granted(_) => target.fills_in_order(),
        Hosts::Pending | Hosts::Unknown => {
            target.fills_in_order() || plan.machines.len() == 1 && target.spreads_evenly()
        }
    };
    if is_regular {
        let each = target.fullest();
        line.push([format!("--nodes={}", plan.node_count()), format!("--ntasks-per-node={each}")]);
        // With --ntasks, a count per node is only a ceiling: 35 ranks would be 12/12/11, not 16/16/3.
        let distribution =
            if target.fills_in_order() { format!("plane={each}") } else { "block".into() };
        line.push([format!("--distribution={distribution}")]);
        if let Some([host]) = target.hosts.names() {
            line.push([format!("--nodelist={host}")]);
        }
    } else {
        // The hostfile counts the nodes: Slurm 24.11 refuses --nodes beside this distribution.
        line.push(["--distribution=arbitrary"]);
        line.variables.push(("SLURM_HOSTFILE", Word::PATH));
        line.attachment = Some(Attachment::HostCounts('*'));
    }

    let masks = target
        .common_bindings()
        .map(|ranks| ranks.iter().map(|rank| hex_mask(&rank.cpus)).collect_vec());
    let masks = masks.filter(|masks| masks.iter().all(|mask| mask.len() <= MAX_MASK_DIGITS));
    match masks.map(|masks| masks.join(",")).filter(|list| list.len() < MAX_WORD) {
        Some(list) => line.push([format!("--cpu-bind=mask_cpu:{list}")]),
        None => {
            line.push(["--cpu-bind=none"]);
            line.ranks_bind_themselves = true;
        }
    }
    if plan.bindings().any(|rank| !rank.gpus.is_empty()) {
        line.push(["--gpu-bind=none"]);
    }
    line.push(plan.shares_cpus().then_some("--overcommit"));
    line.push(target.srun_mpi.map(|plugin| format!("--mpi={plugin}")));
    line.push(["--kill-on-bad-exit=1", "--export=ALL"]);
    line
}
