//! Runs in each rank: compares its node and CPUs with the plan, sets its environment, and becomes the program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, fs, iter};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use rankplan_inspect::PLANNED_CPUS;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::plan::Machine;
use rankplan_model::topology;

use super::channel::{self, Address};
use super::ending::Report;
use super::rank_gpus::{self, TooFewGpus};
use super::shim_config::{OnMismatch, RankConfig, ShimConfig};
use crate::packed;
use crate::system;
use crate::system::RealSystem;

/// The first argument of a rankplan that is to act as the shim.
pub const COMMAND: &str = "__rank";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

/// Launchers read `:` as the start of another program, drop empty words and pick their own
/// options out of the program's. So each word travels escaped, behind its program's number.
pub fn arguments(programs: &[Vec<OsString>]) -> impl Iterator<Item = String> {
    let words = programs.iter().enumerate().flat_map(|(program, words)| {
        words
            .iter()
            .map(move |word| format!("{program}+{}", percent_encode(word.as_bytes(), ESCAPED)))
    });
    iter::once(COMMAND.to_owned()).chain(words)
}

fn words_of(program: usize, arguments: &[OsString]) -> impl Iterator<Item = OsString> {
    let prefix = format!("{program}+");
    let own =
        arguments.iter().filter_map(move |word| word.as_bytes().strip_prefix(prefix.as_bytes()));
    own.map(|word| OsString::from_vec(percent_decode(word).collect()))
}

#[derive(Debug, thiserror::Error)]
enum ShimError {
    #[error("a rank on {} cannot read its settings: {cause}", system::host_name())]
    NoConfig { cause: packed::PackedError },
    #[error(
        "the launcher did not set {0} to a rank of this job; --launcher or --mpi may name the wrong one"
    )]
    NoRank(String),
    #[error(
        "rank {rank} on {} has CPUs {actual}, but the plan gives it {planned}",
        system::host_name()
    )]
    Mismatch { rank: u32, planned: CpuSet, actual: CpuSet },
    #[error("{} does not match the plan for {machine} (wrong-node): {}", system::host_name(), differences.join("; "))]
    WrongNode { machine: String, differences: Vec<String> },
    #[error("rank {rank} on {} cannot start: {cause}", system::host_name())]
    Gpus { rank: u32, cause: TooFewGpus },
    #[error("rank {0} cannot tell the host of rank 0; set MASTER_ADDR")]
    NoMaster(u32),
    #[error("rank {rank} on {} cannot {action}: {cause}", system::host_name())]
    System { rank: u32, action: String, cause: io::Error },
}

/// Returns only if the program could not be started.
pub fn main(arguments: &[OsString], errors: &mut dyn Write) -> ExitCode {
    // One write keeps a line whole among those of other ranks. If it fails, nobody is listening.
    let mut say = |text: String| drop(errors.write_all(text.as_bytes()));
    let address = Address::from_environment();
    let Err(error) = packed::from_environment(ShimConfig::VARIABLE, ShimConfig::VERSION)
        .map_err(|cause| ShimError::NoConfig { cause })
        .and_then(|config| start(&config, arguments, address.as_ref(), &mut say));
    say(format!("error: {error}\n"));
    let status = match error {
        ShimError::System { cause, .. } if cause.kind() == io::ErrorKind::NotFound => 127,
        _ => 1,
    };
    if address.is_some_and(|address| !address.send(&(address.launch, Report::Failed { status }))) {
        // Hydra lets the other ranks wait forever for one that exits, but not for one that is killed.
        signal_hook::low_level::raise(libc::SIGTERM).ok();
    }
    status.into()
}

/// Compares the node with the plan's machine if nobody has yet, and returns the node's numbers
/// for the rank's CPUs.
fn prove_node(
    machine: &Machine,
    rank: &RankConfig,
    complain: &mut dyn FnMut(ShimError) -> Result<(), ShimError>,
) -> Result<CpuSet, ShimError> {
    let (planned, name) = (&machine.topology, &machine.name);
    let wrong = |differences| ShimError::WrongNode { machine: name.clone(), differences };
    let node = match topology::this_host(&RealSystem) {
        Ok(node) => node,
        Err(cause) if planned.guesses_numbers() => return Err(wrong(vec![cause.to_string()])),
        // Reading it needs hwloc, which the bare launcher does not.
        Err(_) => return Ok(rank.cpus.clone()),
    };
    let gpus = rank.gpus.as_ref().and_then(|_| planned.gpu_difference(&node));
    let differences = [planned.differences(&node), Vec::from_iter(gpus)].concat();
    if !differences.is_empty() && rank.is_first_on_node {
        complain(wrong(differences))?;
    }
    let hidden = "the topology gives no CPU numbers, and this node's cannot be matched to it";
    planned.cpus_on(&node, &rank.cpus).ok_or_else(|| wrong(vec![hidden.into()]))
}

fn start(
    config: &ShimConfig,
    arguments: &[OsString],
    address: Option<&Address>,
    say: &mut dyn FnMut(String),
) -> Result<std::convert::Infallible, ShimError> {
    let no_rank = || ShimError::NoRank(config.rank_variable.clone());
    let rank: u32 = env::var(&config.rank_variable)
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or_else(no_rank)?;
    let place = config.bindings.get(rank).ok_or_else(no_rank)?;
    let own = config.ranks.get(place).ok_or_else(no_rank)?;
    let RankConfig { program, memory_nodes, .. } = own;
    let cannot = |action: &str| {
        let action = action.to_owned();
        move |cause| ShimError::System { rank, action, cause }
    };

    let mut complain = |mismatch| match config.on_mismatch {
        OnMismatch::Stop => Err(mismatch),
        OnMismatch::Warn => {
            say(format!("warning: {mismatch}\n"));
            Ok(())
        }
    };

    let unproven = config.unproven.get(own.machine).and_then(Option::as_ref);
    let needs_node = own.is_first_on_node || config.guesses_numbers;
    let planned = match unproven.filter(|_| needs_node).and_then(|text| packed::unpack(text)) {
        Some(machine) => prove_node(&machine, own, &mut complain)?,
        None => own.cpus.clone(),
    };
    // The comparison says more about a refused mask than the system's error does.
    let is_left_unbound = || system::affinity().is_ok_and(|own| planned.is_subset(&own));
    if config.bind || config.may_be_left_unbound && is_left_unbound() {
        system::set_affinity(&planned).ok();
    }
    let actual = system::affinity().map_err(cannot("read its CPUs"))?;
    if actual != planned {
        complain(ShimError::Mismatch { rank, planned: planned.clone(), actual })?;
    }
    if let Some(policy) = config.memory_policy.filter(|_| !memory_nodes.is_empty()) {
        system::set_memory_policy(policy, memory_nodes).map_err(cannot("set its memory policy"))?;
    }

    let mut words = words_of(*program, arguments);
    let name = words.next().unwrap_or_default();
    let mut command = Command::new(&name);
    command.args(words).envs(config.variables_of(place));
    command.env(PLANNED_CPUS, planned.to_string());
    let ours = env::vars_os().map(|(name, _)| name).filter(|name| {
        name.as_bytes().starts_with(ShimConfig::VARIABLE.as_bytes()) || name == channel::VARIABLE
    });
    ours.for_each(|name| _ = command.env_remove(name));
    command.envs(config.restored.iter().cloned());
    if let Some(gpus) = own.gpus.clone() {
        rank_gpus::apply(gpus, config.visible_gpus, unproven.is_none(), &mut command)
            .map_err(|cause| ShimError::Gpus { rank, cause })?;
    }
    if let Some(rendezvous) = &config.rendezvous {
        command.envs(rendezvous.variables(rank).ok_or(ShimError::NoMaster(rank))?);
    }
    if let Some(library) = &config.library {
        // The loader would go on without it, and the other ranks would hang.
        let path = library.path();
        fs::File::open(&path).map_err(io::Error::other).map_err(cannot(&format!("read {path}")))?;
        for (name, entry) in library.entries() {
            let own = env::var_os(name).filter(|list| !list.is_empty());
            let list: Vec<OsString> = iter::once(entry.into()).chain(own).collect();
            command.env(name, list.join(":".as_ref()));
        }
    }
    // A report that does not arrive is no reason to stop the job.
    if let Some(address) = address.filter(|_| rank.is_multiple_of(config.stride)) {
        address.send(&(address.launch, Report::Started { rank }));
    }
    Err(cannot(&format!("start {}", name.display()))(command.exec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_gets_back_exactly_its_own_words() {
        let odd = ["", ":", "--mca", "a b", "1+%41", "\"'\n"].map(OsString::from);
        let programs = [odd.to_vec(), vec![OsString::from_vec(vec![0xff, b'x'])]];
        let sent: Vec<OsString> = arguments(&programs).map(OsString::from).collect();
        assert_eq!([0, 1].map(|program| words_of(program, &sent).collect::<Vec<_>>()), programs);
    }
}
