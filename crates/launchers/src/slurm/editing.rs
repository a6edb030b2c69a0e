//! srun's options, for the editor of launch lines.

use rankplan_model::source::Word;

use super::arguments::{self, Argument};
use super::options::{Opt, Tool};
use super::plugins::Plugins;
use super::release::Release;
use crate::call::Call;
use crate::editing::{LineEditor, LineOption, LineOptions, Purpose};
use crate::surroundings::Cluster;

/// Each option has its long name. Nothing for a heterogeneous step, whose parts each have their own.
pub fn editor<'a>(call: &Call<'a>, cluster: &Cluster<'a>) -> Option<LineEditor<'a>> {
    let (release, plugins) = (Release::of(cluster.version), Plugins::at(cluster.site));
    LineEditor::new(call, move |words: &[Word]| {
        let parsed = arguments::parse(Tool::Srun, release, plugins, words.get(1..)?);
        (parsed.obstacle.is_none() && !words.iter().any(|word| word == ":")).then_some(())?;
        Some(LineOptions {
            all: parsed.arguments.iter().filter_map(|it| option(it, words)).collect(),
            end: if words[parsed.end] == "--" { parsed.end } else { parsed.end + 1 },
        })
    })
}

/// Nothing for a flag that shares its word with others.
fn option(argument: &Argument, words: &[Word]) -> Option<LineOption> {
    let positions = argument.words.start + 1..argument.words.end + 1;
    let (first, value) = (&words[positions.start], argument.value.clone());
    let joined_value = value.as_ref().filter(|_| positions.len() == 1).map_or(0, |it| it.len());
    let letters_end = first.len() - joined_value;
    let is_shared = !first.known_start().starts_with("--") && letters_end > 2;
    (!is_shared || value.is_some()).then(|| LineOption {
        name: argument.option.name().to_owned(),
        purpose: purpose(argument),
        value,
        positions,
        shared_start: is_shared.then(|| first.slice(0..letters_end - 1)),
        program: 0,
    })
}

fn purpose(argument: &Argument) -> Purpose {
    let names_gpus = argument.value.as_ref().is_some_and(|it| it.shown().contains("gpu"));
    match argument.option {
        Opt::Ntasks => Purpose::Ranks,
        Opt::NtasksPerNode | Opt::NtasksPerGpu => Purpose::RanksPerNode,
        Opt::Nodes => Purpose::Nodes,
        Opt::Nodelist | Opt::Nodefile | Opt::Exclude | Opt::Relative => Purpose::Hosts,
        Opt::Gres | Opt::TresPerTask if names_gpus => Purpose::Gpus,
        Opt::CpusPerTask | Opt::CpusPerGpu | Opt::TresPerTask => Purpose::Size,
        Opt::Distribution | Opt::NtasksPerSocket | Opt::NtasksPerCore => Purpose::Mapping,
        Opt::CpuBind
        | Opt::Hint
        | Opt::ThreadsPerCore
        | Opt::CoresPerSocket
        | Opt::SocketsPerNode
        | Opt::ExtraNodeInfo => Purpose::Binding,
        Opt::Gpus | Opt::GpusPerNode | Opt::GpusPerSocket | Opt::GpusPerTask => Purpose::Gpus,
        Opt::GpuBind | Opt::TresBind | Opt::AccelBind => Purpose::GpuBinding,
        Opt::MemBind => Purpose::MemoryBinding,
        _ => Purpose::Other,
    }
}
