//! The variables that tell a task its node, and a worker its world.

use rankplan_model::hostlist::Host;
use rankplan_model::source::{Environment, Text, Unknown, Word};
use rankplan_shell::State;

use super::tasks::Task;

/// What the tasks of `node` have in place of the values of the script, whose state is `own`.
pub fn of_node(node: u32, hosts: &[Host], is_srun: bool, own: &State) -> Environment {
    let mut variables = Environment::new();
    let mut set = |name: &str, value: Text| variables.insert(name.into(), value);
    if is_srun {
        set("SLURM_NODEID", node.to_string().into());
        if let Some(host) = hosts.get(node as usize) {
            set("SLURMD_NODENAME", host.as_str().into());
        }
    }
    if node == 0 {
        return variables;
    }
    // An MPI's launcher starts its daemons with srun, and each MPI numbers them in its own way.
    for name in
        ["SLURM_NODEID", "SLURM_PROCID"].into_iter().filter(|it| !is_srun && own.get(it).is_some())
    {
        set(name, Text::unknown(&format!("${name}")));
    }
    // Whatever number a task draws, it is not that of another node.
    let cause = Unknown { name: "$RANDOM".into(), span: None, is_placeholder: false };
    set("RANDOM", Text::unknown_for(&format!("$RANDOM_{node}"), cause));
    variables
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
