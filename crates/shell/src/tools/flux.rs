//! The questions with which a script in a job of Flux's counts its resources.

use crate::state::JobResources;

pub fn answer(words: &[&str], JobResources { nodes, cores, gpus }: JobResources) -> Option<String> {
    match words {
        ["resource", "info"] => Some(format!("{nodes} Nodes, {cores} Cores, {gpus} GPUs")),
        ["getattr", "size"] => Some(nodes.to_string()),
        ["resource", "list", "-s", "up" | "all", "-no", field]
        | ["resource", "list", "-s", "up" | "all", "-n", "-o", field] => match *field {
            "{nnodes}" => Some(nodes.to_string()),
            "{ncores}" => Some(cores.to_string()),
            "{ngpus}" => Some(gpus.to_string()),
            _ => None,
        },
        _ => None,
    }
}
