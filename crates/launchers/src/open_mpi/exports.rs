//! The variables that `-x` hands to the ranks.

use rankplan_model::finding::{Code, Finding};

use super::line::Program;
use super::{Request, Runtime};
use crate::plain::Environment;

const THREADS: &str = "OMP_NUM_THREADS";

/// For each program. In series 5, the first one's hold for all.
pub fn assignments(request: &Request) -> Vec<Environment> {
    let line = request.line;
    let for_all = Some(line.first()).filter(|_| Runtime::of(request.mpi) == Runtime::Prrte);
    let of_program = |program: &Program| {
        let items = for_all.into_iter().chain([program]).flat_map(|program| program.values("x"));
        let pairs = items.filter_map(|item| item.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    };
    line.programs.iter().map(of_program).collect()
}

/// Outside an allocation, ssh starts the other hosts' daemons, and they inherit nothing.
pub fn left_behind(request: &Request, hosts: usize) -> Option<Finding> {
    let Request { call, nodes, .. } = request;
    let may_forward = |text: &String| {
        [THREADS, "env_list", "fwd-env", "OMP_*"].iter().any(|mark| text.contains(mark))
    };
    let is_left = hosts > 1
        && nodes.granted.is_empty()
        && call.environment.contains_key(THREADS)
        && !call.environment.contains_key("OMPI_MCA_mca_base_env_list")
        && !call.words.iter().any(may_forward);
    is_left.then(|| {
        let mended = call.edited(|words| drop(words.splice(1..1, ["-x", THREADS].map(Into::into))));
        Code::SilentlyChanged
            .warning(format!("mpirun does not pass {THREADS} to ranks on other hosts"))
            .correction("pass it on", mended)
    })
}
