//! The variables that `-x` hands to the ranks.

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::source::{Environment, Word};

use super::line::Program;
use super::request::Request;
use super::runtime::Runtime;

const THREADS: &str = "OMP_NUM_THREADS";

/// For each program. In series 5, the first one's hold for all.
pub fn assignments(request: &Request) -> Vec<Environment> {
    let line = request.line;
    let for_all = Some(line.first()).filter(|_| request.runtime() == Runtime::Prrte);
    let of_program = |program: &Program| {
        let options = for_all.into_iter().chain([program]).flat_map(|program| program.all("x"));
        let pairs = options.filter_map(|option| option.value.split_once('='));
        pairs.map(|(name, value)| (name.to_string(), value)).collect()
    };
    line.programs.iter().map(of_program).collect()
}

/// Outside an allocation, ssh starts the other hosts' daemons, and they inherit nothing.
pub fn left_behind(request: &Request, hosts: usize) -> Option<Finding> {
    let Request { call, line, nodes, .. } = request;

    let may_forward = |word: &Word| {
        let marks = [THREADS, "env_list", "fwd-env", "OMP_*"];
        marks.iter().any(|mark| word.known_start().contains(mark))
    };
    let is_left = hosts > 1
        && call.environment.contains_key(THREADS)
        && nodes.granted.is_empty()
        && !call.environment.contains_key("OMPI_MCA_mca_base_env_list")
        && !call.words.iter().any(may_forward)
        && line.all("x").all(|it| it.value.is_known() || it.value.split_once('=').is_some());
    is_left.then(|| {
        let words = call.changed(|words| drop(words.splice(1..1, ["-x", THREADS].map(Into::into))));
        Code::SilentlyChanged
            .warning(format!("mpirun does not pass {THREADS} to ranks on other hosts"))
            .fix(Safety::Safe, format!("pass it on, with -x {THREADS}"), call.edits(&words))
    })
}
