//! Lines that work in place of one that does not. Each is put through the model before it is shown.

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;
use rankplan_model::prose::{closest, count};
use rankplan_model::quoting;
use rankplan_model::release::Mpi;

use super::host_lists::HostList;
use super::line::Line;
use super::stop::ListFault;
use super::{Runtime, Stop, follow, options, pieces};
use crate::Nodes;
use crate::plain::Call;

const MOST_SHOWN: usize = 2;

/// A summary, and the words of the new line.
type Proposal = (String, Vec<String>);

pub fn explain(stop: &Stop, call: &Call, nodes: &Nodes, mpi: Mpi) -> Finding {
    let editor = Editor { words: call.words, mpi };
    let works = |(_, words): &Proposal| {
        let outcome = follow(&Call { words, ..*call }, nodes, mpi, &mut Vec::new());
        outcome.is_ok_and(|launched| launched.plan.is_some())
    };
    let working = editor.proposals(stop, nodes).into_iter().filter(works).take(MOST_SHOWN);
    let mut finding = with_advice(stop.finding(mpi), stop, mpi);
    if let Some(advice) = more_slots_in_hostfile(stop, &editor, call, nodes) {
        finding = finding.advice(advice);
    }
    working.fold(finding, |finding, (summary, words)| {
        let line = quoting::join(words);
        match stop {
            // A correction would be taken for a line of that file.
            Stop::InFile { .. } => finding.advice(format!("{summary}: {line}")),
            _ => finding.correction(summary, line),
        }
    })
}

fn with_advice(finding: Finding, stop: &Stop, mpi: Mpi) -> Finding {
    match stop {
        Stop::UnknownOption { word, .. } if is_of_other_series(word.trim_start_matches('-'), mpi) => {
            let other = if Runtime::of(mpi) == Runtime::Orte { 5 } else { 4 };
            finding.detail(format!("that is an option of Open MPI {other}"))
        }
        Stop::InFile { path, fault: ListFault::CarriageReturn, .. } => {
            finding.advice(format!("convert the file: {}", quoting::join(["sed", "-i", r"s/\r$//", path])))
        }
        Stop::InFile { fault: ListFault::TooLong(_), .. } => {
            finding.advice("write ranges such as 0-7, or name the host +n0 in an allocation")
        }
        &Stop::InFile { fault: ListFault::CpuAsSlot { cpu, unit, slot, thread, .. }, .. } => {
            let place = match unit {
                Level::Core => format!("hardware thread {thread} of logical core {slot}"),
                _ => format!("logical hardware thread {slot}"),
            };
            finding
                .detail(format!("OS CPU {cpu} is {place}"))
                .advice(format!("if OS CPU {cpu} was meant, write slot={slot}"))
        }
        Stop::TooFewSlots { .. } | Stop::NodeFull { .. } => finding.detail(
            "slots are the allocation's tasks, the counts in -H (1 for a bare name) or a hostfile, or else the cores",
        ),
        _ => finding,
    }
}

/// In an allocation, a hostfile can only lower the slots.
fn more_slots_in_hostfile(
    stop: &Stop,
    editor: &Editor,
    call: &Call,
    nodes: &Nodes,
) -> Option<String> {
    let lacks_slots = matches!(stop, Stop::TooFewSlots { .. } | Stop::NodeFull { .. });
    let path = editor.value("hostfile").filter(|_| lacks_slots && nodes.granted.is_empty())?;
    let hosts = HostList::from_file(path, &(call.read_file)(path)?).ok()?.entries;
    let raise = match *stop {
        Stop::TooFewSlots { ranks, .. } if !hosts.is_empty() => {
            format!("set slots={} on each host", ranks.div_ceil(hosts.len()))
        }
        _ => "raise each host's slots=".to_owned(),
    };
    let has_limits = hosts.iter().any(|host| host.max_slots.is_some());
    Some(format!("{raise} in {path}{}", if has_limits { "; max_slots does not count" } else { "" }))
}

struct Editor<'a> {
    words: &'a [String],
    mpi: Mpi,
}

impl Editor<'_> {
    /// Best first.
    fn proposals(&self, stop: &Stop, nodes: &Nodes) -> Vec<Proposal> {
        let map_by = self.value("map-by").unwrap_or_default();
        let threads = || self.with_flag("count hardware threads as CPUs", "--use-hwthread-cpus");
        let bind = |summary, value: &str| self.with(summary, "bind-to", value);
        let overload =
            |level| bind("let ranks share CPUs", &format!("{}:overload-allowed", keyword(level)));
        let ranks = |ranks: usize| {
            self.with(&format!("start {}", count(ranks, "rank")), "np", &ranks.to_string())
        };
        let mapped_by = |name: &str| {
            let skipped = if map_by.starts_with("ppr") { 3 } else { 1 };
            let value = [name].into_iter().chain(map_by.split(':').skip(skipped)).join(":");
            self.with(&format!("map by {name}"), "map-by", &value)
        };

        match *stop {
            Stop::UnknownOption { ref word, position } => self.respellings(word, position),
            Stop::UnknownValue { option, ref word, ref choices } => {
                self.other_values(option, word, choices)
            }
            Stop::Conflict(ref first, _) => {
                let name = first.trim_start_matches('-');
                vec![(format!("leave out {first}"), self.replaced(name, &[]))]
            }
            Stop::TooFewSlots { .. } | Stop::NodeFull { .. } => {
                let oversubscribe =
                    self.with_flag("allow more ranks than slots", "--oversubscribe");
                let fewer = match *stop {
                    Stop::TooFewSlots { slots: slots @ 1.., .. } if !nodes.granted.is_empty() => {
                        Some(ranks(slots))
                    }
                    _ => None,
                };
                let others = [Some(threads()), fewer, Some(oversubscribe)].into_iter().flatten();
                self.with_slots(stop, nodes).into_iter().chain(others).collect()
            }
            Stop::ObjectTooSmall { .. } => vec![mapped_by("slot"), threads()],
            Stop::BindsWider { bound, .. } => vec![mapped_by(keyword(bound))],
            Stop::BindingAgainstPe(unit) => {
                vec![bind("bind to the CPUs that pe counts", keyword(unit))]
            }
            Stop::RankingNeedsObject => vec![self.with("rank by slot", "rank-by", "slot")],
            Stop::ThreadsNotCounted => vec![threads()],
            Stop::OutOfCpus { placed, unit, .. } => {
                let fewer = (placed > 0).then(|| ranks(placed));
                let others = fewer.into_iter().chain([threads(), overload(unit)]);
                self.with_smaller_pe().into_iter().chain(others).collect()
            }
            Stop::Overload { level, .. } => {
                self.with_smaller_pe().into_iter().chain([overload(level)]).collect()
            }
            Stop::PatternTooWide { .. } => {
                self.with_smaller_pe().into_iter().chain([threads()]).collect()
            }
            Stop::PatternTooShort { level, placed: placed @ 1.., .. } => {
                vec![ranks(placed), mapped_by(keyword(level))]
            }
            Stop::PatternCut { each, level, ranks: asked } => {
                vec![mapped_by(keyword(level)), ranks(asked.next_multiple_of(each))]
            }
            Stop::GivesUp { .. } => vec![mapped_by("slot")],
            Stop::InFile { fault: ListFault::Taken { .. }, .. } => vec![overload(Level::Core)],
            _ => Vec::new(),
        }
    }

    fn respellings(&self, word: &str, position: usize) -> Vec<Proposal> {
        let bare = word.trim_start_matches('-');
        let (written, value) = match bare.split_once('=') {
            Some((written, value)) => (written, value),
            // `-n4`
            None if bare.len() < 8 => bare.split_at(bare.trim_end_matches(char::is_numeric).len()),
            None => (bare, ""),
        };
        let spellings = options::spellings(Runtime::of(self.mpi));
        let (name, value) = match written {
            // The names of Hydra and srun.
            "ppn" | "perhost" | "ntasks-per-node" => (Some("npernode"), value),
            "n" | "ntasks" => (Some("np"), value),
            "hosts" => (Some("host"), value),
            "f" => (Some("hostfile"), value),
            "rf" => (Some("rankfile"), value),
            "cpu-bind" => (Some("bind-to"), value.trim_end_matches('s')),
            // A near name would take other values, and mean something else.
            _ if is_of_other_series(written, self.mpi) => (None, value),
            _ => (closest(written, spellings.iter().map(|spelling| spelling.name)), value),
        };
        let respell = |name| {
            let option = option_word(name);
            let new = [&*option, value].into_iter().filter(|word| !word.is_empty());
            let mut words = self.words.to_vec();
            words.splice(position..=position, new.map(str::to_owned));
            (format!("write {option}"), words)
        };
        name.map(respell).into_iter().collect()
    }

    fn other_values(&self, option: &str, word: &str, choices: &str) -> Vec<Proposal> {
        let Some(value) = self.value(option) else { return Vec::new() };
        if let Some(path) = value.strip_prefix("rankfile:file=") {
            return vec![(
                "use --rankfile".to_owned(),
                self.replaced(option, &["--rankfile", path]),
            )];
        }
        let near =
            if word == "package" { Some("socket") } else { closest(word, choices.split(", ")) };
        let others = near
            .map(str::to_owned)
            .into_iter()
            .chain([word.replace(':', ","), word.replace(',', ":")]);
        others
            .map(|other| {
                self.with(&format!("write {other}"), option, &value.replacen(word, &other, 1))
            })
            .collect()
    }

    /// Gives each bare host in `-H` a slot for each core, or raises counts to what the ranks need.
    fn with_slots(&self, stop: &Stop, nodes: &Nodes) -> Option<Proposal> {
        let list = self.value("host")?;
        let hosts =
            pieces(list, ',').filter_map(|item| item.split(':').next()).unique().collect_vec();
        let slots = match *stop {
            _ if !list.contains(':') => nodes.machine.topology.threads_by_core().len(),
            Stop::TooFewSlots { ranks, .. } => ranks.div_ceil(hosts.len().max(1)),
            _ => return None,
        };
        let list = hosts.iter().map(|host| format!("{host}:{slots}")).join(",");
        Some(self.with(&format!("give each host {}", count(slots, "slot")), "host", &list))
    }

    /// One CPU fewer, then half as many.
    fn with_smaller_pe(&self) -> Vec<Proposal> {
        let map_by = self.value("map-by").unwrap_or_default().to_lowercase();
        let Some((before, after)) = map_by.split_once("pe=") else { return Vec::new() };
        let pe = super::leading_number(after);
        let after = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let smaller = [pe.saturating_sub(1), pe / 2].into_iter().dedup().filter(|&pe| pe > 0);
        let propose = |pe| {
            self.with(
                &format!("give each rank {}", count(pe, "CPU")),
                "map-by",
                &format!("{before}pe={pe}{after}"),
            )
        };
        smaller.map(propose).collect()
    }

    fn value(&self, name: &str) -> Option<&str> {
        Line::parse(self.words, self.mpi).ok()?.first().values(name).next()
    }

    fn with_flag(&self, summary: &str, flag: &str) -> Proposal {
        (summary.to_owned(), self.replaced(flag.trim_start_matches('-'), &[flag]))
    }

    fn with(&self, summary: &str, name: &str, value: &str) -> Proposal {
        (summary.to_owned(), self.replaced(name, &[&option_word(name), value]))
    }

    /// The line with `new` in place of the first program's option `name`, or after its options.
    fn replaced(&self, name: &str, new: &[&str]) -> Vec<String> {
        let mut words = self.words.to_vec();
        if let Ok(line) = Line::parse(self.words, self.mpi) {
            let options = &line.first().options;
            let end = options.last().map_or(words.len().min(1), |option| option.words.end);
            let old = options.iter().find(|option| option.name == name);
            words.splice(
                old.map_or(end..end, |old| old.words.clone()),
                new.iter().map(|&word| word.to_owned()),
            );
        }
        words
    }
}

fn option_word(name: &str) -> String {
    if name == "np" { "-np".to_owned() } else { format!("--{name}") }
}

fn is_of_other_series(written: &str, mpi: Mpi) -> bool {
    let has = |runtime| options::spellings(runtime).iter().any(|option| option.written == written);
    !has(Runtime::of(mpi)) && (has(Runtime::Orte) || has(Runtime::Prrte))
}

/// A level's name in both series.
fn keyword(level: Level) -> &'static str {
    match level {
        Level::Node => "node",
        Level::Package => "socket",
        Level::Numa => "numa",
        Level::L3 => "l3cache",
        Level::L2 => "l2cache",
        Level::L1 => "l1cache",
        Level::Core => "core",
        Level::Hwthread => "hwthread",
    }
}
