//! An `MPI_Comm_split_type` that gives no communicator, or leaves every rank alone.

use rankplan_launchers::NamedLauncher;
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::{Level, Split};

use super::proposal::Proposal;
use super::rule::Rule;
use crate::predict::Communicator;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::SplitDegenerate, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let degenerate = subject.splits().into_iter().find_map(|(split, kind, result)| {
        let (stack, level) = (subject.stack(), split.noun());
        let world: RankSet = subject.ranks_of(&kind).into_iter().collect();
        if result.0.contains(&Communicator::Null) {
            let finding = Code::SplitDegenerate
                .warning(format!("the {level} split gives MPI_COMM_NULL on {}", stack.title()));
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
            Split::At(at) if kind.topology().lacks_level(at) => return None,
            Split::At(at) if kind.topology().domains(at).is_empty() => {
                format!("the node shows no {level}")
            }
            _ => return None,
        };
        Some(
            Code::SplitDegenerate
                .warning(format!("the {level} split leaves every rank alone on {}", stack.title()))
                .detail(cause),
        )
    });
    degenerate.into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let with_mpirun = Proposal::new(subject, |options| {
        options.launch.launcher = Some(NamedLauncher::Mpirun.into());
        options.launch.launcher_path = None;
    });
    vec![
        with_mpirun.saying("start the ranks with mpirun, which also works inside an allocation"),
        Proposal::preloading(subject, "splits by the plan"),
    ]
}
