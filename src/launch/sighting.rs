//! What a process of the job sees of its node, and the probe that sends that to `run`.

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::channel::Address;
use crate::cpuset::CpuSet;
use crate::emit::{GRANT_MARKS, VISIBILITY_VARIABLES};
use crate::topology::{self, Topology};
use crate::{host, packed};

/// The first argument of a rankplan that is to act as the probe. The second names the variable
/// that holds its rank.
pub const COMMAND: &str = "__node";

/// These number the granted GPUs over the whole node, even under a device cgroup.
pub const GLOBAL_GPU_LISTS: [&str; 3] =
    ["SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES_ORIG"];

/// srun keeps a line of up to 1,024 bytes whole.
const PART: usize = 900;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    /// As the scheduler calls it, where it says.
    pub host: String,
    /// With the CPUs of the cgroup; or why it could not be read.
    pub topology: Result<Topology, String>,
    pub affinity: Option<CpuSet>,
    /// Of the GPUs, in PCI order.
    pub uuids: Vec<Option<String>>,
    /// Those that tell of GPUs.
    pub variables: BTreeMap<String, String>,
}

/// A sighting, and the rank of the probe that made it.
pub type Answer = (Option<usize>, Sighting);

impl Sighting {
    pub fn here() -> Self {
        let topology = topology::this_host().map_err(|error| error.to_string());
        let gpus = topology.iter().flat_map(Topology::gpus_in_pci_order);
        let names = VISIBILITY_VARIABLES.into_iter().chain(GRANT_MARKS).chain(GLOBAL_GPU_LISTS);
        Self {
            host: env::var("SLURMD_NODENAME").unwrap_or_else(|_| host::name()),
            affinity: host::affinity().ok(),
            uuids: gpus.map(|gpu| gpu.uuid.clone()).collect(),
            variables: names.filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect(),
            topology,
        }
    }
}

/// Behind a firewall, the answer goes through the launcher's output.
pub fn probe(rank_variable: &str, out: &mut dyn Write) -> ExitCode {
    let Some(address) = Address::from_environment() else { return ExitCode::FAILURE };
    let rank = env::var(rank_variable).ok().and_then(|text| text.parse().ok());
    let answer: Answer = (rank, Sighting::here());
    let is_sent = address.send(&answer)
        || lines(address.token, &answer).iter().all(|line| out.write_all(line.as_bytes()).is_ok());
    if is_sent { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Each is `TOKEN SENDER PART`, and an empty part ends an answer.
fn lines(token: u64, answer: &Answer) -> Vec<String> {
    let text = packed::pack(answer);
    let sender = answer.0.map_or(host::name(), |rank| rank.to_string());
    let parts = text.as_bytes().chunks(PART).map(String::from_utf8_lossy).chain(["".into()]);
    parts.map(|part| format!("{token} {sender} {part}\n")).collect()
}

/// Puts answers together from lines of output, which a launcher may have tagged.
pub fn answers_in(
    output: impl Iterator<Item = String>,
    token: u64,
) -> impl Iterator<Item = Answer> {
    let (mark, mut unfinished) = (format!("{token} "), BTreeMap::<String, String>::new());
    output.filter_map(move |line| {
        let mut words = line.split_once(&mark)?.1.split_whitespace();
        let sender = words.next()?;
        let Some(part) = words.next() else { return packed::unpack(&unfinished.remove(sender)?) };
        unfinished.entry(sender.to_owned()).or_default().push_str(part);
        None
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use itertools::Itertools;

    use super::*;

    #[test]
    fn answers_are_found_among_each_others_tagged_lines() {
        let answer = |rank, machine| {
            let topology = topology::load(machine, Path::new("")).map_err(|it| it.to_string());
            (Some(rank), Sighting { topology, ..Sighting::here() })
        };
        let sent = [answer(0, "frontier"), answer(1, "aurora")];
        let [first, second] = sent.each_ref().map(|answer| lines(7, answer));
        assert!(first.len() > 2);
        let output = first.into_iter().interleave(second).map(|line| format!("[1,0]<out>: {line}"));
        let found = answers_in(output, 7).sorted_by_key(|(rank, _)| *rank);
        assert_eq!(serde_json::json!(found.collect_vec()), serde_json::json!(sent));
    }
}
