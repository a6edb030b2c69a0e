//! Agents that a script starts on its own host, and that run at the same time.

use std::hash::Hash;

use itertools::Itertools;
use rankplan_launchers::agent::{Numbering, Port};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::Word;

use super::tasks::Task;
use crate::checked::{CheckedLine, Holding};

/// With these in its arguments, a program may well choose its GPUs by itself.
const GPU_STEMS: [&str; 3] = ["gpu", "cuda", "device"];

impl Holding {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let rendezvous = task.agent.rendezvous.as_ref()?;
        // Only a static rendezvous cannot share its port.
        let port = match (&rendezvous.numbering, &rendezvous.port) {
            (Numbering::Told(Some(0), _), Port::Fixed(port)) => port.known().ok(),
            _ => None,
        };
        let gpus = task.worker_gpus().filter(|_| !task.agent.program.iter().any(names_gpus));
        Some(Self {
            port: port.map(Into::into),
            gpus: gpus.into_iter().flatten().take(task.workers()).collect(),
        })
    }
}

/// `--gpu-id 1` and `trainer.devices=[1]` do. `--per_device_batch_size` does not.
fn names_gpus(word: &Word) -> bool {
    let (name, value) = word.shown().split_once('=').unzip();
    let name = name.unwrap_or(word.shown());
    let parts = || name.split(['_', '-', '.']);
    (name.starts_with('-') || value.is_some())
        && !parts().contains(&"per")
        && parts().any(|part| GPU_STEMS.iter().any(|stem| part.starts_with(stem)))
}

pub fn check_neighbours(launches: &mut [CheckedLine]) {
    for together in launches.chunk_by_mut(|a, b| a.turn == b.turn) {
        let holdings = || together.iter().map(|launch| &launch.holding).enumerate();
        let ports = holdings().filter_map(|(line, it)| Some((line, it.port.as_ref()?)));
        let on_port = taken_again(together, ports).first().copied();
        let gpus =
            holdings().flat_map(|(line, it)| it.gpus.iter().unique().map(move |&gpu| (line, gpu)));
        let on_gpus = taken_again(together, gpus);
        if let Some(line) = on_port {
            together[line].findings.push(taken_port());
        }
        if let Some(&line) = on_gpus.first() {
            together[line].findings.extend(taken_gpus(on_gpus.len()));
        }
    }
}

/// For each thing that two lines hold at once, the position of the later. They come in order.
fn taken_again<T: Eq + Hash>(
    lines: &[CheckedLine],
    held: impl Iterator<Item = (usize, T)>,
) -> Vec<usize> {
    let holders = held.map(|(line, thing)| (thing, line)).into_group_map().into_values();
    let later = holders.filter_map(|holders| {
        let mut pairs = holders.into_iter().tuple_windows();
        pairs.find(|&(a, b)| lines[a].overlaps(&lines[b])).map(|(_, later)| later)
    });
    later.sorted().collect()
}

fn taken_port() -> Finding {
    Code::RendezvousFails
        .warning("this launch listens on the port of another that runs at the same time")
        .detail("the later one fails, unless the other has ended by then")
        .advice("give each its own --master_port")
}

fn taken_gpus(gpus: usize) -> [Finding; 2] {
    let message = format!("launches that run at the same time would share {}", count(gpus, "GPU"));
    let finding = Code::TooManyWorkers
        .warning(message)
        .detail("this holds if each worker takes the GPU of its local rank, as most programs do")
        .advice("give each launch its own GPUs, as CUDA_VISIBLE_DEVICES=2,3 before it does");
    [finding, Code::NotModelled.note("which GPUs the programs take is not known")]
}
