//! A torchrun line as a request for ranks, which another launcher may start.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
use rankplan_model::source::{Environment, Word};

use super::line::{self, Workers};
use super::rendezvous;

/// The plan says what these say, or they say how to start the script.
const TAKEN_OVER: &str = "nnodes nproc_per_node node_rank standalone master_addr master_port \
    rdzv_backend rdzv_endpoint rdzv_id local_addr module no_python run_path use_env";

pub struct Request {
    pub workers: Option<Workers>,
    /// The fewest and the most.
    pub nodes: Option<(u32, u32)>,
    /// The position of the script among the line's words.
    pub script: usize,
    /// Python's options for the script. Nothing if it is a program of its own.
    pub python_options: Option<&'static [&'static str]>,
    /// The first word is a Python, and not torchrun itself.
    pub starts_with_python: bool,
    /// The options that only torchrun itself could follow, by their names.
    pub other_options: Vec<String>,
}

impl Request {
    /// Nothing for another's line, or one that only asks for help.
    pub fn read(words: &[Word], variables: &Environment) -> Result<Option<Self>, Box<Finding>> {
        let Some(start) = line::start(words) else { return Ok(None) };
        let Some(arguments) = line::arguments(start, variables)? else { return Ok(None) };
        start.worker(&arguments, None)?;
        if line::passes_local_rank(start, &arguments) {
            let finding = Code::LauncherLimit
                .error("a rank is told its local rank in LOCAL_RANK, and not in an argument");
            return Err(finding.advice("have the script read that, and add --use-env").into());
        }
        let nodes = arguments.get("nnodes").map(rendezvous::size).transpose()?;
        let workers = arguments.get("nproc_per_node").map(Workers::read).transpose()?;
        let each = if let Some(Workers::Count(each)) = workers { each } else { 1 };
        let least = nodes.map_or(1, |(least, _)| least);
        if each > MAX_RANKS_PER_NODE || least > MAX_NODES || least.saturating_mul(each) > MAX_RANKS
        {
            let limit = "torchrun's line asks for more workers or nodes than a plan can have";
            return Err(Code::LauncherLimit.error(limit).into());
        }
        let names = arguments.options.iter().map(|(name, _)| name).unique();
        let others = names.filter(|name| !TAKEN_OVER.split_whitespace().contains(&name.as_str()));
        Ok(Some(Self {
            workers,
            nodes: nodes.or(arguments.has("standalone").then_some((1, 1))),
            script: words.len() - arguments.rest.len(),
            python_options: match (arguments.has("no_python"), arguments.has("module")) {
                (true, _) => None,
                (false, true) => Some(&["-u", "-m"]),
                (false, false) => Some(&["-u"]),
            },
            starts_with_python: start.interpreter.is_some(),
            other_options: others.map(|name| format!("--{}", name.replace('_', "-"))).collect(),
        }))
    }
}
