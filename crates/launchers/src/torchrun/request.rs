//! A torchrun line as a request for ranks, which another launcher may start.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
use rankplan_model::source::{Environment, Word};

use super::line::{self, Workers};
use super::rendezvous;
use crate::agent::arguments::is_among;

/// The plan says what these say, or they say how to start the script.
const TAKEN_OVER: &str =
    "nnodes nproc_per_node standalone rdzv_backend rdzv_id module no_python run_path use_env";
const ADDRESSES: &str = "node_rank master_addr master_port rdzv_endpoint local_addr";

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
    /// The options that say where the nodes meet, by their names.
    pub addresses: Vec<String>,
    /// Copies of this very line on several hosts find each other.
    is_for_all_nodes: bool,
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
        let (addresses, others): (Vec<_>, Vec<_>) =
            names.filter(|it| !is_among(it, TAKEN_OVER)).partition(|it| is_among(it, ADDRESSES));
        let spelt = |name: &String| format!("--{}", name.replace('_', "-"));
        let range = nodes.filter(|(least, most)| least < most).map(|_| "the range of --nnodes");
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
            other_options: others.into_iter().map(spelt).chain(range.map(Into::into)).collect(),
            addresses: addresses.into_iter().map(spelt).collect(),
            is_for_all_nodes: rendezvous::read(&arguments)
                .is_ok_and(|(it, _)| it.suits_all_nodes()),
        }))
    }

    /// Whether so many copies of the line make one world.
    pub fn joins(&self, copies: u32) -> bool {
        let (least, most) = self.nodes.unwrap_or((1, 1));
        self.is_for_all_nodes && (least..=most).contains(&copies)
    }

    pub fn is_for_one_node(&self) -> bool {
        self.nodes.is_none_or(|(_, most)| most == 1)
    }
}
