//! `#BSUB` and `#PBS` lines, which sbatch obeys too, even after a command.

use std::rc::Rc;

use rankplan_model::source::{Place, Source, Span, Text};

use super::directives;
use super::error::Obstacle;
use super::options::Opt;
use super::release::Release;
use super::settings::{Origin, Setting, Settings};

/// sbatch gives up after this many lines that are no comments.
const MAX_COMMANDS: usize = 100;

type Translation = Vec<(Opt, String)>;

/// An option's letter and value as sbatch's own options; nothing for a letter that is not known.
type Translator = fn(char, &str) -> Option<Translation>;

/// The marker, the letters that take no value, and their meaning. Only the first found counts.
const DIALECTS: [(&str, &str, Translator); 2] = [("#BSUB", "x", bsub), ("#PBS", "hIVz", pbs)];

pub fn add(script: &Rc<Source>, release: Release, settings: &mut Settings) -> Result<(), Obstacle> {
    let mut commands = 0;
    let within_reach = |line: &Span| {
        commands += usize::from(!line.text().is_empty() && !line.text().starts_with('#'));
        commands <= MAX_COMMANDS
    };
    let lines: Vec<_> = script.lines().take_while(within_reach).collect();
    let is_used = |marker| lines.iter().any(|line| line.text().starts_with(marker));
    let Some((marker, flags, translate)) = DIALECTS.into_iter().find(|(name, ..)| is_used(*name))
    else {
        return Ok(());
    };
    for body in lines.iter().filter_map(|line| directives::after(marker, line)) {
        let words = directives::words(&body, release)?;
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut place = Place::from(word);
            let mut translation = || {
                let mut rest = word.known_start().strip_prefix('-')?.chars();
                let letter = rest.next()?;
                if !rest.as_str().is_empty() && *word != "-cwd" || flags.contains(letter) {
                    return translate(letter, rest.as_str());
                }
                let value = words.next()?;
                place = place.clone().join(value.into());
                match value.is_known() {
                    true => translate(letter, value.shown()),
                    // A placeholder matters unless the option is passed over.
                    false => translate(letter, value.shown()).filter(|options| {
                        options.iter().all(|&(option, _)| option == Opt::JobName)
                    }),
                }
            };
            let doubt = || Obstacle::not_modelled(format!("`{marker} {word}`")).at(word);
            for (option, value) in translation().ok_or_else(doubt)? {
                let value = Some(Text::from(value).through(place.span.as_ref()));
                settings.add(Setting {
                    option,
                    value,
                    origin: Origin::Directive,
                    place: place.clone(),
                });
            }
        }
    }
    Ok(())
}

fn bsub(letter: char, value: &str) -> Option<Translation> {
    let (option, value) = match letter {
        'J' => (Opt::JobName, value.to_owned()),
        'm' => (Opt::Nodelist, value.replace(' ', ",")),
        'M' if value.ends_with(|c: char| c.is_ascii_digit()) => {
            (Opt::MemPerCpu, format!("{value}K"))
        }
        'M' => (Opt::MemPerCpu, value.to_owned()),
        'n' => (Opt::Ntasks, value.rsplit(',').next()?.to_owned()),
        'q' => (Opt::Partition, value.to_owned()),
        'W' => (Opt::Time, value.to_owned()),
        'x' => (Opt::Exclusive, String::new()),
        'c' | 'e' | 'o' => return Some(Vec::new()),
        _ => return None,
    };
    Some(vec![(option, value)])
}

fn pbs(letter: char, value: &str) -> Option<Translation> {
    let option = match letter {
        'l' => return pbs_resources(value),
        'J' | 't' => Opt::Array,
        'N' => Opt::JobName,
        'q' => Opt::Partition,
        _ => return "aAcCehIjkmMoprSuvVWz".contains(letter).then(Vec::new),
    };
    Some(vec![(option, value.to_owned())])
}

/// `nodes=2:ppn=3,walltime=1:00:00` or `select=2:ncpus=8:mpiprocs=4`.
fn pbs_resources(list: &str) -> Option<Translation> {
    let mut options = Vec::new();
    for item in list.split(',') {
        if let Some(time) = item.strip_prefix("walltime=") {
            options.push((Opt::Time, time.to_owned()));
            continue;
        }
        let (mut nodes, mut cpus, mut tasks) = (1, None, None);
        for (name, value) in item.split(':').filter_map(|part| part.split_once('=')) {
            let number = || value.parse::<u32>().ok().map(u64::from);
            let option = match name {
                "nodes" | "select" => {
                    nodes = number()?;
                    Opt::Nodes
                }
                "ppn" => {
                    options.push((Opt::Ntasks, (nodes * number()?).to_string()));
                    continue;
                }
                "ncpus" => {
                    cpus = Some(number()?);
                    Opt::Mincpus
                }
                "mpiprocs" => {
                    tasks = Some(number()?);
                    Opt::NtasksPerNode
                }
                "gpus" | "naccelerators" => Opt::GpusPerNode,
                "mem" => Opt::Mem,
                "mppdepth" => Opt::CpusPerTask,
                "mppnppn" => Opt::NtasksPerNode,
                "mppwidth" => Opt::Ntasks,
                "accelerator" | "cput" | "mppnodes" | "pcput" | "proc" => return None,
                _ => continue,
            };
            options.push((option, value.to_owned()));
        }
        if let (Some(cpus), Some(tasks @ 1..)) = (cpus, tasks)
            && cpus > tasks
            && cpus % tasks == 0
        {
            options.push((Opt::CpusPerTask, (cpus / tasks).to_string()));
        }
    }
    Some(options)
}
