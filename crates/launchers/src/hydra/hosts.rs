//! The hosts that Hydra deals ranks to.

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Safety};
use rankplan_model::release::Version;
use rankplan_model::source::{Place, Text};

use super::request::Request;
use crate::call::Nodes;
use crate::file_fix;
use crate::mpiexec::hosts::{self, HostEntry};
use crate::mpiexec::line::Role;
use crate::mpiexec::{Outcome, not_modelled, refused};
use crate::numbers::atoi;

const REFUSES_TRAILING_COMMENTS: Version = Version(5, 0, 0);
const BYTE_ORDER_MARK: char = '\u{feff}';

pub fn entries(request: &Request, nodes: &Nodes) -> Outcome<Vec<HostEntry>> {
    let line = request.line;
    let scheduler = || request.setting(Role::Scheduler, "HYDRA_RMK").map(Text::known).transpose();
    let mut entries = listed(request)?;
    if entries.is_empty() && !nodes.granted.is_empty() && scheduler()? != Some("user") {
        entries = hosts::granted(nodes);
    }
    if entries.is_empty() {
        entries.push(HostEntry::unnamed(1));
    }
    // Any other remote shell starts the same ranks.
    let fork = request.setting(Role::RemoteShell, "HYDRA_LAUNCHER").filter(|&it| it == "fork");
    if entries.len() > 1 && fork.is_some() {
        return Err(not_modelled("several hosts under `-launcher fork` are not modelled", fork));
    }

    let per_node = line.last(Role::RanksPerNode);
    if let Some(option) = per_node {
        let slots = atoi(option.value.known()?);
        entries.iter_mut().for_each(|entry| entry.slots = slots);
    }
    if let Some(entry) = entries.iter().find(|entry| entry.slots == 0) {
        let blamed = Place::from(per_node).or(entry.place.clone());
        let crash = "Hydra crashes when a host's count of ranks is 0 or not a number";
        return Err(refused(crash, blamed));
    }
    if let Some(order) = line.last(Role::HostOrder).map(|option| &option.value) {
        match order.known()? {
            "ascending" | "ASCENDING" | "up" | "UP" => entries.sort_by_key(|entry| entry.slots),
            "descending" | "DESCENDING" | "down" | "DOWN" => {
                entries.sort_by_key(|entry| Reverse(entry.slots));
            }
            _ => {
                let reason = format!("-order-nodes takes up or down, and not `{order}`");
                return Err(refused(reason, order));
            }
        }
    }
    Ok(entries)
}

/// In a job of Slurm's, Hydra asks srun for a node for each entry that gets ranks, and then waits for ever.
pub fn refuse_extra_proxies(
    request: &Request,
    nodes: &Nodes,
    entries: &[HostEntry],
    ranks: u32,
) -> Outcome<()> {
    let shell = request.setting(Role::RemoteShell, "HYDRA_LAUNCHER");
    let shell = shell.or(request.call.environment.get("HYDRA_BOOTSTRAP"));
    let uses_srun = request.call.environment.contains_key("SLURM_JOB_ID")
        && shell.is_none_or(|shell| shell == "slurm");
    let mut left = ranks;
    let used = entries.iter().take_while(|entry| {
        let has_ranks = left > 0;
        left = left.saturating_sub(entry.slots);
        has_ranks
    });
    let used = used.collect_vec();
    let repeated =
        used.iter().duplicates_by(|entry| &entry.host).find(|entry| entry.host.is_some());
    match repeated.filter(|_| uses_srun && (1..used.len()).contains(&nodes.granted.len())) {
        Some(entry) => {
            let (asked, granted) = (used.len(), nodes.granted.len());
            let reason = format!(
                "the list comes back to a host, so Hydra asks Slurm for {asked} of the job's {granted} nodes, and hangs"
            );
            Err(refused(reason, entry.place.clone())
                .advice("name each host once, with its count of ranks")
                .into())
        }
        None => Ok(()),
    }
}

/// The hosts of `-hosts` or a host file, if there is one.
pub fn listed(request: &Request) -> Outcome<Vec<HostEntry>> {
    match (request.line.last(Role::Hosts), request.setting(Role::HostFile, "HYDRA_HOST_FILE")) {
        (Some(list), _) => {
            let mut entries = Vec::new();
            hosts::from_list(&list.value)?.into_iter().for_each(|it| _ = append(&mut entries, it));
            Ok(entries)
        }
        // A later word may yet name other hosts than the variable does.
        (None, Some(_)) if request.line.error.is_some() && !request.line.has(Role::HostFile) => {
            Ok(Vec::new())
        }
        (None, Some(path)) if path == "HYDRA_USE_LOCALHOST" => Ok(vec![HostEntry::unnamed(1)]),
        (None, Some(path)) => {
            let text = &hosts::read(request.call, path)?;
            HostFile { request, path: path.known()?, text }.entries()
        }
        (None, None) => Ok(Vec::new()),
    }
}

/// The words on a line of a host file or a configuration file.
pub fn tokens(line: &str, version: Version) -> std::str::SplitWhitespace<'_> {
    let is_comment = |before: &str| version < REFUSES_TRAILING_COMMENTS || before.trim().is_empty();
    let before_comment = line.split('#').next().filter(|before| is_comment(before));
    before_comment.unwrap_or(line).split_whitespace()
}

struct HostFile<'a> {
    request: &'a Request<'a>,
    path: &'a str,
    text: &'a Text,
}

impl<'a> HostFile<'a> {
    fn entries(&self) -> Outcome<Vec<HostEntry>> {
        let mut entries = Vec::new();
        self.text.known()?.lines().try_for_each(|line| self.read_line(line, &mut entries))?;
        Ok(entries)
    }

    fn read_line(&self, line: &'a str, entries: &mut Vec<HostEntry>) -> Outcome<()> {
        let version = self.request.version;
        let refuse = |reason: String, token| refused(reason, self.text.place_of(token));
        let mut tokens = tokens(line, version);
        let Some(host) = tokens.next() else { return Ok(()) };
        if host.starts_with(BYTE_ORDER_MARK) {
            let reason = "Hydra reads the byte-order mark as part of the first host's name";
            let summary = "save the file as UTF-8 without a byte-order mark";
            return Err(self.with_fix(*refuse(reason.into(), host), summary, without_mark));
        }
        let entry = append(entries, HostEntry::parse(host, self.text)?);
        for token in tokens {
            match token.split_once('=').unwrap_or((token, "")) {
                ("user", _) => {}
                ("binding", binding) if entry.binding.is_none() => {
                    entry.binding = Some(self.text.piece(binding));
                }
                ("binding", _) => {
                    return Err(refuse("the host has a binding already".into(), token));
                }
                ("slots" | "cpu", count) => {
                    let finding = refuse(format!("Hydra's host files have no `{token}`"), token);
                    let summary = format!("put each count after a colon, as in `{host}:{count}`");
                    return Err(self.with_fix(*finding, &summary, count_after_colon));
                }
                _ if token.starts_with('#') => {
                    let reason = format!("MPICH {version} takes no comment after a host");
                    let comment = line.find('#').map_or(token, |start| line[start..].trim_end());
                    let summary = "give each comment a line of its own";
                    return Err(self.with_fix(*refuse(reason, comment), summary, comment_below));
                }
                _ => return Err(refuse(format!("`{token}` is neither binding= nor user="), token)),
            }
        }
        Ok(())
    }

    /// A mistake tends to be on every line, so `replacement` is put to each.
    fn with_fix(&self, finding: Finding, summary: &str, replacement: Replacement) -> Box<Finding> {
        let Request { call, works, .. } = *self.request;
        let replacements = self.text.known_start().lines().filter_map(replacement);
        let edits = file_fix::tried(call, self.path, self.text, replacements, works);
        finding.fix(Safety::Safe, summary, edits.unwrap_or_default()).into()
    }
}

/// A piece of a line, and what to write in its place.
type Replacement = fn(&str) -> Option<(&str, &str)>;

fn without_mark(line: &str) -> Option<(&str, &str)> {
    line.matches(BYTE_ORDER_MARK).next().map(|mark| (mark, ""))
}

fn count_after_colon(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (host, rest) = line.split_at(line.find(char::is_whitespace)?);
    let key = &rest[..=rest.find('=')?];
    (!host.contains([':', '#']) && matches!(key.trim(), "slots=" | "cpu=")).then_some((key, ":"))
}

fn comment_below(line: &str) -> Option<(&str, &str)> {
    let start = line.find('#')?;
    let entry = line[..start].trim_end();
    (!entry.is_empty()).then(|| (&line[entry.len()..=start], "\n#"))
}

/// A host that is named twice in a row is one entry. Named again later, it is another.
fn append(entries: &mut Vec<HostEntry>, entry: HostEntry) -> &mut HostEntry {
    match entries.last_mut().filter(|last| last.host == entry.host) {
        Some(last) => last.slots = last.slots.saturating_add(entry.slots),
        None => entries.push(entry),
    }
    let last = entries.len() - 1;
    &mut entries[last]
}
