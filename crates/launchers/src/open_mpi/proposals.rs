//! Other lines that may work in place of one that is refused.

use std::ops::Range;

use itertools::Itertools;
use rankplan_model::finding::{Loss, Safety};
use rankplan_model::level::Level;
use rankplan_model::prose::{closest, count};
use rankplan_model::source::{Text, Word};

use super::line::Given;
use super::options::{self, is_of_other_series};
use super::request::Request;
use super::stop::{ListFault, Reason};
use super::values::{pieces, read_number};
use crate::typos;

pub struct Proposal {
    pub summary: String,
    pub words: Vec<Word>,
    /// The option that is new among them, as it is written.
    pub option: String,
    pub effect: Effect,
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// It says the same in a way that mpirun takes, as far as the guess can be trusted.
    Respells(Safety),
    /// The ranks get other CPUs, and may get other nodes.
    MovesRanks,
    /// There are other ranks, or they have less to run on.
    ChangesJob(Loss),
}

/// Best first.
pub fn against(reason: &Reason, request: &Request) -> Vec<Proposal> {
    let editor = Editor { request, program: 0 };
    let threads = || {
        let summary = "count hardware threads as CPUs";
        editor.with_flag("use-hwthread-cpus").propose(Effect::MovesRanks, summary)
    };
    let overload = |level| {
        let value = format!("{}:overload-allowed", keyword(level));
        editor
            .with("bind-to", value)
            .propose(Effect::ChangesJob(Loss::Part), "let ranks share CPUs")
    };

    match *reason {
        Reason::UnknownOption { position, .. } => Vec::from_iter(editor.respelling(position)),
        Reason::UnknownValue { option, ref word, ref choices } => {
            editor.other_values(option, word, choices)
        }
        Reason::Conflict(ref first, _) => {
            let without = editor.replaced(first.trim_start_matches('-'), Vec::new());
            vec![without.propose(Effect::ChangesJob(Loss::Part), format!("leave out {first}"))]
        }
        Reason::TooFewSlots { .. } | Reason::NodeFull { .. } => {
            let fewer = match *reason {
                Reason::TooFewSlots { program, slots: slots @ 1.., .. }
                    if !request.nodes.granted.is_empty() =>
                {
                    Some(Editor { program, ..editor }.with_ranks(slots))
                }
                _ => None,
            };
            let summary = "allow more ranks than slots";
            let oversubscribe =
                editor.with_flag("oversubscribe").propose(Effect::ChangesJob(Loss::Part), summary);
            let all = [editor.with_slots(reason), Some(threads()), fewer, Some(oversubscribe)];
            all.into_iter().flatten().collect()
        }
        Reason::ObjectTooSmall { .. } => vec![editor.mapped_by("slot"), threads()],
        Reason::BindsWider { bound, .. } => vec![editor.mapped_by(keyword(bound))],
        Reason::BindingAgainstPe(unit) => {
            let summary = "bind to the CPUs that pe counts";
            vec![editor.with("bind-to", keyword(unit)).propose(Effect::MovesRanks, summary)]
        }
        Reason::RankingNeedsObject => {
            vec![editor.with("rank-by", "slot").propose(Effect::MovesRanks, "rank by slot")]
        }
        Reason::ThreadsNotCounted => vec![threads()],
        Reason::OutOfCpus { placed, unit, .. } => {
            let fewer = (placed > 0).then(|| editor.with_ranks(placed));
            let others = fewer.into_iter().chain([threads(), overload(unit)]);
            editor.with_smaller_pe().into_iter().chain(others).collect()
        }
        Reason::Overload { level, .. } => {
            editor.with_smaller_pe().into_iter().chain([overload(level)]).collect()
        }
        Reason::PatternTooWide { .. } => {
            editor.with_smaller_pe().into_iter().chain([threads()]).collect()
        }
        Reason::PatternTooShort { level, placed: placed @ 1.., .. } => {
            vec![editor.with_ranks(placed), editor.mapped_by(keyword(level))]
        }
        Reason::PatternCut { each, level, ranks } => {
            vec![editor.mapped_by(keyword(level)), editor.with_ranks(ranks.next_multiple_of(each))]
        }
        Reason::GivesUp { .. } => vec![editor.mapped_by("slot")],
        Reason::InFile { fault: ListFault::Taken { .. } | ListFault::AllTaken { .. }, .. } => {
            vec![overload(Level::Core)]
        }
        _ => Vec::new(),
    }
}

/// Changes the options of one program.
#[derive(Clone, Copy)]
struct Editor<'a> {
    request: &'a Request<'a>,
    program: usize,
}

struct Changed {
    words: Vec<Word>,
    option: String,
}

impl Changed {
    fn propose(self, effect: Effect, summary: impl Into<String>) -> Proposal {
        Proposal { summary: summary.into(), words: self.words, option: self.option, effect }
    }
}

impl<'a> Editor<'a> {
    fn respelling(self, position: usize) -> Option<Proposal> {
        let (call, runtime) = (self.request.call, self.request.runtime());
        let word = &call.words[position];
        let bare = word.known_start().trim_start_matches('-');
        let written = match bare.split_once('=') {
            Some((written, _)) => written,
            // `-n4`
            None if bare.len() < 8 => bare.trim_end_matches(char::is_numeric),
            None => bare,
        };
        let rest = word.slice(word.known_start().len() - bare.len() + written.len()..word.len());
        let mut value = rest.strip_prefix("=").unwrap_or(rest);
        let (name, safety) = match written {
            // The names of Hydra and srun.
            "ppn" | "perhost" | "ntasks-per-node" => ("npernode", Safety::Safe),
            "n" | "ntasks" => ("np", Safety::Safe),
            "hosts" => ("host", Safety::Safe),
            "f" => ("hostfile", Safety::Safe),
            "rf" => ("rankfile", Safety::Safe),
            "cpu-bind" => {
                value = value.known().map_or(value.clone(), |it| it.trim_end_matches('s').into());
                ("bind-to", Safety::Safe)
            }
            // A near name would take other values, and mean something else.
            _ if is_of_other_series(written, runtime) => return None,
            _ => {
                let names = options::spellings(runtime).into_iter().map(|spelling| spelling.name);
                closest(written, names).map(|near| (near, typos::safety(written, near)))?
            }
        };
        let new = [option_word(name), value.into()].into_iter().filter(|it| !it.is_empty());
        let new = new.collect_vec();
        let summary = format!("write `{}` in place of `{word}`", new.iter().join(" "));
        Some(self.spliced(position..position + 1, new).propose(Effect::Respells(safety), summary))
    }

    fn other_values(self, option: &str, word: &str, choices: &str) -> Vec<Proposal> {
        let Some(value) = self.value(option) else { return Vec::new() };
        if let Some(path) = value.strip_prefix("rankfile:file=") {
            let changed = self.replaced(option, vec![option_word("rankfile"), path.into()]);
            let summary = "name the file with --rankfile";
            return vec![changed.propose(Effect::Respells(Safety::Safe), summary)];
        }
        let near = match word {
            "package" => Some(("socket", Safety::Safe)),
            _ => closest(word, choices.split(", ")).map(|near| (near, typos::safety(word, near))),
        };
        let separated = [word.replace(':', ","), word.replace(',', ":")];
        let others = near.into_iter().chain(separated.iter().map(|it| (it.as_str(), Safety::Safe)));
        let propose = |(other, safety)| {
            let old = value.known_start().matches(word).take(1);
            let changed = self.with(option, value.replacing(old.map(|old| (old, other))).0);
            changed
                .propose(Effect::Respells(safety), format!("write `{other}` in place of `{word}`"))
        };
        others.filter(|&(other, _)| other != word).map(propose).collect()
    }

    fn with_ranks(self, ranks: usize) -> Proposal {
        let summary = format!("start {}", count(ranks, "rank"));
        let asked = read_number(self.known_value("np"));
        let loss = Loss::of(asked as u64, ranks as u64).max(Loss::Part);
        self.with("np", ranks.to_string()).propose(Effect::ChangesJob(loss), summary)
    }

    /// Keeps the qualifiers.
    fn mapped_by(self, object: &str) -> Proposal {
        let map_by = self.known_value("map-by");
        let skipped = if map_by.starts_with("ppr") { 3 } else { 1 };
        let value = [object].into_iter().chain(map_by.split(':').skip(skipped)).join(":");
        self.with("map-by", value).propose(Effect::MovesRanks, format!("map by {object}"))
    }

    /// Gives each bare host in `-H` a slot for each core, or raises counts to what the ranks need.
    fn with_slots(self, reason: &Reason) -> Option<Proposal> {
        let list = self.value("host")?.known().ok()?;
        let hosts = pieces(list, ',').filter_map(|item| item.split(':').next());
        let hosts = hosts.unique().collect_vec();
        let slots = match *reason {
            _ if !list.contains(':') => self.request.nodes.machine.topology.threads_by_core().len(),
            Reason::TooFewSlots { ranks, .. } => ranks.div_ceil(hosts.len().max(1)),
            _ => return None,
        };
        let list = hosts.iter().map(|host| format!("{host}:{slots}")).join(",");
        let summary = format!("give each host {}", count(slots, "slot"));
        Some(self.with("host", list).propose(Effect::MovesRanks, summary))
    }

    /// One CPU fewer, then half as many.
    fn with_smaller_pe(self) -> Vec<Proposal> {
        let map_by = self.known_value("map-by").to_lowercase();
        let Some((before, after)) = map_by.split_once("pe=") else { return Vec::new() };
        let pe = read_number(after);
        let after = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let smaller = [pe.saturating_sub(1), pe / 2].into_iter().dedup().filter(|&pe| pe > 0);
        let propose = |pe| {
            let summary = format!("give each rank {}", count(pe, "CPU"));
            self.with("map-by", format!("{before}pe={pe}{after}"))
                .propose(Effect::ChangesJob(Loss::Part), summary)
        };
        smaller.map(propose).collect()
    }

    fn given(self, name: &str) -> Option<&'a Given<'a>> {
        self.request.obeyed(self.request.line.programs[self.program].all(name))
    }

    fn value(self, name: &str) -> Option<&'a Text> {
        self.given(name).map(|option| &option.value)
    }

    fn known_value(self, name: &str) -> &'a str {
        self.value(name).and_then(|value| value.known().ok()).unwrap_or_default()
    }

    fn with_flag(self, name: &str) -> Changed {
        self.replaced(name, vec![option_word(name)])
    }

    /// An option that is there keeps its spelling.
    fn with(self, name: &str, value: impl Into<Text>) -> Changed {
        let option = match self.given(name).map(|option| option.words) {
            Some([option, _value]) => option.clone(),
            _ => option_word(name),
        };
        self.replaced(name, vec![option, value.into().into()])
    }

    /// The line with `new` in place of the option `name`, or after the program's options.
    fn replaced(self, name: &str, new: Vec<Word>) -> Changed {
        let end = self.request.line.programs[self.program].options_end;
        let old = self.given(name).map_or(end..end, |old| old.positions.clone());
        self.spliced(old, new)
    }

    fn spliced(self, old: Range<usize>, new: Vec<Word>) -> Changed {
        let option = new.iter().join(" ");
        Changed { words: self.request.call.changed(|words| drop(words.splice(old, new))), option }
    }
}

fn option_word(name: &str) -> Word {
    if name == "np" { "-np".into() } else { format!("--{name}").into() }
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
