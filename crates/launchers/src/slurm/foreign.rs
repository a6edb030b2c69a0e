//! `#BSUB` and `#PBS` lines, which sbatch obeys too, even after a command.

use rankplan_model::release::SlurmVersion;

use super::directives::{self, Located};
use super::error::Obstacle;
use super::settings::{Settings, Source};

/// sbatch gives up after this many lines that are no comments.
const MAX_COMMANDS: usize = 100;

type Translation = Vec<(&'static str, String)>;

/// An option's letter and value as sbatch's own options; nothing for a letter that is not known.
type Translator = fn(char, &str) -> Option<Translation>;

/// The marker, the letters that take no value, and their meaning. Only the first found counts.
const DIALECTS: [(&str, &str, Translator); 2] = [("#BSUB", "x", bsub), ("#PBS", "hIVz", pbs)];

pub fn add(script: &str, version: SlurmVersion, settings: &mut Settings) -> Result<(), Located> {
    let mut commands = 0;
    let within_reach = |line: &&str| {
        commands += usize::from(!line.is_empty() && !line.starts_with('#'));
        commands <= MAX_COMMANDS
    };
    let lines: Vec<_> = script.lines().take_while(within_reach).collect();
    let is_used = |marker| lines.iter().any(|line| line.starts_with(marker));
    let Some((marker, flags, translate)) = DIALECTS.into_iter().find(|(name, ..)| is_used(*name))
    else {
        return Ok(());
    };
    for (number, line) in (1..).zip(lines) {
        let Some(body) = line.strip_prefix(marker) else { continue };
        let words =
            directives::words(body, version).map_err(|error| (error.into(), Some(number)))?;
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut option = || {
                let mut rest = word.strip_prefix('-')?.chars();
                let letter = rest.next()?;
                let is_joined = !rest.as_str().is_empty() && word != "-cwd";
                let value = if is_joined || flags.contains(letter) {
                    rest.as_str()
                } else {
                    words.next()?
                };
                translate(letter, value)
            };
            let unknown = || (Obstacle::not_modelled(format!("`{marker} {word}`")), Some(number));
            for (key, value) in option().ok_or_else(unknown)? {
                settings.set(key, Some(value), Source::Directive(number));
            }
        }
    }
    Ok(())
}

fn bsub(letter: char, value: &str) -> Option<Translation> {
    let (key, value) = match letter {
        'J' => ("job-name", value.to_owned()),
        'm' => ("nodelist", value.replace(' ', ",")),
        'M' if value.ends_with(|c: char| c.is_ascii_digit()) => {
            ("mem-per-cpu", format!("{value}K"))
        }
        'M' => ("mem-per-cpu", value.to_owned()),
        'n' => ("ntasks", value.rsplit(',').next()?.to_owned()),
        'q' => ("partition", value.to_owned()),
        'W' => ("time", value.to_owned()),
        'x' => ("exclusive", String::new()),
        'c' | 'e' | 'o' => return Some(Vec::new()),
        _ => return None,
    };
    Some(vec![(key, value)])
}

fn pbs(letter: char, value: &str) -> Option<Translation> {
    let key = match letter {
        'l' => return pbs_resources(value),
        'J' | 't' => "array",
        'N' => "job-name",
        'q' => "partition",
        _ => return "aAcCehIjkmMoprSuvVWz".contains(letter).then(Vec::new),
    };
    Some(vec![(key, value.to_owned())])
}

/// `nodes=2:ppn=3,walltime=1:00:00` or `select=2:ncpus=8:mpiprocs=4`.
fn pbs_resources(list: &str) -> Option<Translation> {
    let mut options = Vec::new();
    for item in list.split(',') {
        if let Some(time) = item.strip_prefix("walltime=") {
            options.push(("time", time.to_owned()));
            continue;
        }
        let (mut nodes, mut cpus, mut tasks) = (1, None, None);
        for (name, value) in item.split(':').filter_map(|part| part.split_once('=')) {
            let number = || value.parse::<u32>().ok().map(u64::from);
            let key = match name {
                "nodes" | "select" => {
                    nodes = number()?;
                    "nodes"
                }
                "ppn" => {
                    options.push(("ntasks", (nodes * number()?).to_string()));
                    continue;
                }
                "ncpus" => {
                    cpus = Some(number()?);
                    "mincpus"
                }
                "mpiprocs" => {
                    tasks = Some(number()?);
                    "ntasks-per-node"
                }
                "gpus" | "naccelerators" => "gpus-per-node",
                "mem" => "mem",
                "mppdepth" => "cpus-per-task",
                "mppnppn" => "ntasks-per-node",
                "mppwidth" => "ntasks",
                "accelerator" | "cput" | "mppnodes" | "pcput" | "proc" => return None,
                _ => continue,
            };
            options.push((key, value.to_owned()));
        }
        if let (Some(cpus), Some(tasks @ 1..)) = (cpus, tasks)
            && cpus > tasks
            && cpus % tasks == 0
        {
            options.push(("cpus-per-task", (cpus / tasks).to_string()));
        }
    }
    Some(options)
}
