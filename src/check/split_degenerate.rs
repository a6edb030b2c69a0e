use super::{Proposal, Rule, Subject};
use crate::cpuset::RankSet;
use crate::finding::{Code, Finding};
use crate::level::{Level, Split};
use crate::predict::Communicator;
use crate::release::Launcher;

pub const RULE: Rule = Rule { code: &CODE, find, propose };

pub const CODE: Code = Code {
    name: "split-degenerate",
    summary: "MPI_Comm_split_type gives MPI_COMM_NULL, or leaves every rank alone",
    explanation: "\
MPICH returns MPI_COMM_NULL when a split would not divide the ranks of a node: when all are in one
domain, when none lies inside one, or when the node has a single rank. It decides for each node,
so a short last node can get MPI_COMM_NULL while the others get communicators. A program that does
not test for it aborts in its next call.

Open MPI knows where the ranks are only if its own mpirun bound them. Under srun, with
--bind-to none, or when a wrapper such as taskset sets the affinity, every split below the node
leaves each rank alone, even though the binding is right. So does a level that the node lacks.",
};

fn find(subject: &Subject) -> Vec<Finding> {
    let degenerate = subject.splits().into_iter().find_map(|(split, kind, result)| {
        let (stack, level) = (subject.stack(), split.noun());
        let world: RankSet = subject.ranks_of(&kind).into_iter().collect();
        if result.0.contains(&Communicator::Null) {
            let finding =
                CODE.warning(format!("the {level} split gives MPI_COMM_NULL on {}", stack.title()));
            let finding = finding
                .detail(format!("it would not divide ranks {world} of node {}", kind.first_node()));
            return Some(
                finding
                    .advice("test for MPI_COMM_NULL, and use the node's communicator in its place"),
            );
        }
        let cause = match split {
            _ if kind.ranks.len() == 1 || result.0.iter().any(|own| own.size() != 1) => {
                return None;
            }
            Split::At(Level::Core | Level::Hwthread) => return None,
            _ if stack.is_blind() && !stack.preload => {
                "only its own mpirun tells it where the ranks are".to_owned()
            }
            _ if kind.ranks.iter().any(|rank| rank.unbound) => "the ranks are not bound".to_owned(),
            Split::At(at) if kind.topology().domains(at).is_empty() => {
                format!("the node shows no {level}")
            }
            _ => return None,
        };
        Some(
            CODE.warning(format!("the {level} split leaves every rank alone on {}", stack.title()))
                .detail(cause),
        )
    });
    degenerate.into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let with_mpirun = Proposal::new(subject, |options| {
        (options.launch.launcher, options.launch.launcher_path) = (Some(Launcher::Mpirun), None);
    });
    vec![
        with_mpirun.saying("start the ranks with mpirun, which also works inside an allocation"),
        Proposal::preloading(subject, "splits by the plan"),
    ]
}
