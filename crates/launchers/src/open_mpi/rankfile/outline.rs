//! Tells a rankfile from a script, and what job it is for.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::MAX_NODES;

use super::syntax::RankLine;
use crate::open_mpi::list_file::{relative_node, split_comment};

/// The smallest job that a rankfile can run in.
#[derive(Debug, PartialEq, Eq)]
pub struct Outline {
    /// With a slot for each rank. Stand-ins take the place of `+n0` and so on.
    pub hosts: Vec<(Host, u32)>,
    pub ranks: usize,
}

impl Outline {
    /// Nothing unless `text` starts like a rankfile. Faulty lines are left for mpirun's model.
    pub fn of(text: &str) -> Option<Self> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(|line| split_comment(line).0);
        let mut lines = lines.map(str::trim).filter(|line| !line.is_empty()).peekable();
        let (first_word, _) = lines.peek()?.split_once(char::is_whitespace)?;
        if !first_word.eq_ignore_ascii_case("rank") {
            return None;
        }

        // Of two lines for one rank, the last holds.
        let entries = lines.rev().filter_map(RankLine::parse).unique_by(|line| line.rank);
        let names = entries.map(|line| line.host).collect_vec();
        let (mut named, mut relative) = (Vec::new(), Vec::new());
        let mut positions = HashMap::new();
        for &name in names.iter().rev() {
            match relative_node(name).filter(|&node| node < MAX_NODES as usize) {
                Some(node) => {
                    relative.resize(relative.len().max(node + 1), 0);
                    relative[node] += 1;
                }
                None => {
                    let position = *positions.entry(name).or_insert_with(|| {
                        named.push((name.parse().ok(), 0));
                        named.len() - 1
                    });
                    named[position].1 += 1;
                }
            }
        }
        // `+n2` needs three nodes, even if it leaves one idle.
        let all =
            named.into_iter().chain(relative.into_iter().map(|slots: u32| (None, slots.max(1))));
        let hosts = all
            .enumerate()
            .map(|(node, (host, slots))| (host.unwrap_or_else(|| Host::stand_in(node)), slots));
        Some(Self { hosts: hosts.collect(), ranks: names.len() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> Option<String> {
        let Outline { hosts, ranks } = Outline::of(text)?;
        let hosts = hosts.iter().map(|(host, slots)| format!("{host}:{slots}"));
        Some(format!("{ranks} on {}", hosts.format(",")))
    }

    #[test]
    fn a_rankfile_has_the_hosts_of_the_last_line_of_each_rank() {
        let text =
            "\u{feff}# two\r\nRANK 0 = b slot=0\r\nrank 1=c\nrank 1=a slot=0\nrank 2=b slot=1";
        assert_eq!(outline(text).unwrap(), "3 on b:2,a:1");
        assert_eq!(outline("rank 0=+n1 slot=0").unwrap(), "1 on some-node-0:1,some-node-1:1");
    }

    #[test]
    fn a_script_is_no_rankfile() {
        for text in ["", "rank=0\n", "rankplan plan\n", "cat <<END\nrank 0=a slot=0\nEND\n"] {
            assert_eq!(outline(text), None, "{text}");
        }
    }
}
