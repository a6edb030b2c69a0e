//! The variables that tell a task its node, and a worker its world.

use rankplan_model::hostlist::Host;
use rankplan_model::source::{Environment, Text, Word};
use rankplan_shell::State;

use super::tasks::Task;

/// What the tasks of `node` have in place of the values of the script, whose state is `own`.
pub fn of_node(node: u32, hosts: &[Host], is_srun: bool, own: &State) -> Environment {
    let unknown = |name: &str| (name.to_owned(), Text::unknown(&format!("${name}")));
    if is_srun {
        let host =
            hosts.get(node as usize).map(|host| ("SLURMD_NODENAME".into(), host.as_str().into()));
        return host
            .into_iter()
            .chain([("SLURM_NODEID".into(), node.to_string().into())])
            .collect();
    }
    // An MPI's launcher starts its daemons with srun, and each MPI numbers them in its own way.
    let names = ["SLURM_NODEID", "SLURM_PROCID"].into_iter();
    names.filter(|name| node > 0 && own.get(name).is_some()).map(unknown).collect()
}

/// For each of a plan's programs, the workers' command and variables. The first of its tasks stands
/// for all. `world` is the number of agents that meet.
pub fn of_workers(
    tasks: &[Task],
    world: usize,
    programs: usize,
) -> (Vec<Vec<Word>>, Vec<Environment>) {
    let met: usize = tasks.iter().take(world).map(Task::workers).sum();
    let absent = world.saturating_sub(tasks.len()) * tasks[0].workers();
    let of_program = |program| {
        let task =
            tasks.iter().find(|it| it.command.binding.program == program).unwrap_or(&tasks[0]);
        let mut variables = task.agent.variables.clone();
        let mut set =
            |name: &str, count: usize| variables.insert(name.into(), count.to_string().into());
        if task.agent.rendezvous.is_some() {
            set("WORLD_SIZE", met + absent);
            set("LOCAL_WORLD_SIZE", task.workers());
        }
        (task.agent.program.clone(), variables)
    };
    (0..programs).map(of_program).unzip()
}
