//! GROMACS's mdrun, after the sources of 2022.5 and 2026.3.

mod counts;
mod pinning;

use glob::Pattern;
use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::source::{Place, Word};

use self::counts::{Build, Counts};
use self::pinning::Pinning;
use super::flags::{Flag, Flags, implied, inside};
use super::verdicts::{Doubt, assuming, copies, refusal};
use crate::program::Program;
use crate::reading::{ProgramThreads, Ranks, Reading, ThreadCount, Threading};

const NAME: &str = "GROMACS";
const SWITCHES: &str = "v append confout cpnum resethway reprod tunepme ddcheck quiet backup";
const COUNTS: [&str; 6] = ["nt", "ntmpi", "ntomp", "ntomp_pme", "npme", "dd"];

pub fn read(program: &Program) -> Option<Reading> {
    let (build, mut flags) = recognise(program)?;
    for flag in &mut flags.all {
        flag.name = flag.name.trim_start_matches('-');
    }
    if flags.get("h help version").is_some() {
        return None;
    }
    let multidir = flags.get("multidir").map(|flag| flag.values);
    let folders = multidir.and_then(|words| folders(program, words));
    let counts = Counts::of(&flags, program.environment, folders.as_ref().map(Vec::len));
    let is_listed = multidir.is_some() == folders.is_some();
    let hidden = flags.hidden(arity);
    let doubt = Doubt(hidden.clone().or_else(|| flags.unknown("npme dd multidir")));
    let pinning = Pinning::of(&flags, program.environment);
    let threads = ProgramThreads { pins_itself: pinning.is_some(), ..threads(&counts, build) };
    let (name, is_alike) = (Place::from(&program.words[0]), program.is_alike_on_all_ranks);
    let findings = malformed(&flags).chain(doubt.note(NAME)).collect();
    let rules = move |ranks: &Ranks| {
        let mut findings = judge(&counts, build, ranks, is_alike, &name);
        let is_mpi = build == Some(Build::Mpi) || ranks.count > 1;
        let each = counts.threads_of_process(if is_mpi { Build::Mpi } else { Build::ThreadMpi });
        findings.extend(pinning.as_ref().and_then(|it| it.judge(ranks, each.map(|it| it.value))));
        doubt.weigh(findings.into_iter().map(|it| it.at(name.clone())).collect())
    };

    Some(Reading {
        name: NAME,
        threads,
        inputs: match hidden.is_none() && is_listed {
            true => inputs(&flags, folders.as_deref(), &program.words[0]),
            false => Vec::new(),
        },
        unread: Vec::from_iter((!is_listed).then_some("folders of -multidir")),
        findings,
        rules: Some(Box::new(rules)),
        ..Reading::default()
    })
}

/// The build that the name stands for, if any, and mdrun's options.
fn recognise<'a>(program: &Program<'a>) -> Option<(Option<Build>, Flags<'a>)> {
    let mut parts = program.name().split(['_', '-']);
    let (stem, suffixes) = (parts.next()?, parts.collect_vec());
    let is_command = |word: &&Word| !word.shown().starts_with('-');
    let arguments = match (stem, program.arguments().iter().find_position(is_command)) {
        ("gmx", Some((at, command))) if command == "mdrun" => &program.arguments()[at + 1..],
        ("mdrun", _) if !program.is_script() => program.arguments(),
        _ => return None,
    };
    let is_threads = |suffix: &&str| ["tmpi", "nompi", "threadmpi"].contains(suffix);
    let build = if suffixes.iter().any(is_threads) || matches!(suffixes[..], [] | ["d"]) {
        Some(Build::ThreadMpi)
    } else {
        suffixes.iter().any(|suffix| suffix.contains("mpi")).then_some(Build::Mpi)
    };
    Some((build, Flags::of(arguments)))
}

fn arity(flag: &Flag) -> usize {
    match flag.name {
        "dd" => 3,
        "multidir" => usize::MAX,
        name if name.starts_with("no") || flag.is_among(SWITCHES) => 0,
        _ => 1,
    }
}

/// A name with `mpi` is sure. Some centres give the build with MPI the plain name, so that is not.
fn judge(
    counts: &Counts,
    build: Option<Build>,
    ranks: &Ranks,
    is_alike: bool,
    name: &Place,
) -> Vec<Finding> {
    let with = |build| counts.judge(build, ranks.count);
    let (likely, other, assumption) = match build {
        Some(Build::Mpi) => return with(Build::Mpi),
        None if ranks.count > 1 => (Build::Mpi, Build::ThreadMpi, "it is built with MPI"),
        _ => (Build::ThreadMpi, Build::Mpi, "it is built with thread-MPI, as by default"),
    };
    let mut findings = with(likely);
    if !with(other).iter().any(Finding::is_error) {
        findings = assuming(assumption, findings);
    }
    let reason = "GROMACS has this name when it is built without MPI";
    let copies = copies(ranks, reason).filter(|_| is_alike && build == Some(Build::ThreadMpi));
    findings.extend(copies.map(|it| it.advice("start gmx_mpi, or one rank").at(name.clone())));
    findings
}

fn threads(counts: &Counts, build: Option<Build>) -> ProgramThreads {
    let build =
        build.unwrap_or(if counts.asks_for_thread_mpi() { Build::ThreadMpi } else { Build::Mpi });
    let count = counts.threads_of_process(build);
    // Left to itself, thread-MPI starts as many ranks as fill the node.
    let is_open = build == Build::ThreadMpi && count.is_none();
    ProgramThreads {
        threading: if is_open { Threading::Unknown } else { Threading::OpenMp },
        count: count.map(|count| ThreadCount { threads: count.value, place: count.place }),
        shares_out_cores: true,
        refuses_variable: counts.has_thread_flags(),
        ..ProgramThreads::default()
    }
}

/// A count is most often missing because its variable is empty.
fn malformed<'a>(flags: &'a Flags) -> impl Iterator<Item = Finding> + 'a {
    COUNTS.into_iter().filter_map(|name| {
        let last = flags.get(name)?;
        let is_number = |word: &Word| match (word.known(), name) {
            (Ok(text), "dd") => text.parse::<f64>().is_ok(),
            (Ok(text), _) => text.trim().parse::<i32>().is_ok(),
            (Err(_), _) => true,
        };
        let fault = if flags.all.iter().filter(|flag| flag.name == name).count() > 1 {
            "is given twice"
        } else if name == "dd" && last.values.len() == 2 && flags.unknown(name).is_none() {
            "takes one number or three"
        } else if last.values.first().is_some_and(is_number) {
            return None;
        } else {
            "has no number after it"
        };
        Some(refusal(format!("mdrun stops, since -{name} {fault}")).at(last.place()))
    })
}

/// What the shell makes of `words`, which may be patterns. Nothing if that is not known.
fn folders(program: &Program, words: &[Word]) -> Option<Vec<Word>> {
    let expand = |word: &Word| {
        let path = word.known().ok()?.trim_end_matches('/');
        if !path.contains(['*', '?', '[']) {
            return Some(vec![word.clone()]);
        }
        let (parent, pattern) = path.rsplit_once('/').unwrap_or((".", path));
        // Matching takes time that grows with the power of the stars.
        let pattern = Pattern::new(pattern).ok().filter(|_| pattern.matches('*').count() < 4)?;
        let names = program.files.list(parent)?.into_iter().sorted();
        let paths = names.filter(|it| !it.starts_with('.') && pattern.matches(it));
        let paths = paths.map(|name| format!("{parent}/{name}"));
        let is_kept =
            |path: &String| !word.shown().ends_with('/') || program.files.list(path).is_some();
        let found = paths.filter(is_kept).map(|path| implied(path, word)).collect_vec();
        (!found.is_empty()).then_some(found)
    };
    Some(words.iter().map(expand).collect::<Option<Vec<_>>>()?.concat())
}

/// The run's input, in each of the `folders` of `-multidir`.
fn inputs(flags: &Flags, folders: Option<&[Word]>, name: &Word) -> Vec<Word> {
    let given = flags.value("s");
    let stem = given.or_else(|| flags.value("deffnm"));
    let mut path = stem.map_or_else(|| "topol".into(), |word| word.value.clone());
    if !given.is_some_and(|word| word.shown().ends_with(".tpr")) {
        path.push(&".tpr".into());
    }
    let within = |folder: &Word| implied(inside(folder, &path), folder);
    match folders {
        Some(folders) => folders.iter().map(within).collect(),
        None => vec![implied(path, stem.unwrap_or(name))],
    }
}
