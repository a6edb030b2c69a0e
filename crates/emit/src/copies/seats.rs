//! Bash that lists the host of every rank, copy after copy, and its slots if the launcher binds.

use itertools::Itertools;
use rankplan_launchers::NamedHeader;
use rankplan_launchers::write::{CopyFiles, Hosts};
use rankplan_model::plan::Deal;
use rankplan_model::quoting::wrap;

use crate::start::Start;
use crate::wrapper::array;

/// A longer pattern of deals is written out each time.
const LONGEST_PERIOD: usize = 1024;

const SEAT: &str = r#"# seat FIRST NODES RANKS: so many nodes from FIRST on each take the next RANKS ranks.
hosts=()
seat() {
    local host rank
    for host in "${names[@]:$1:$2}"; do
        for ((rank = 0; rank < $3; rank++)); do hosts+=("$host"); done
    done
}"#;

const SEAT_ON_SLOTS: &str = r#"# seat FIRST NODES SLOTS...: so many nodes from FIRST on each take a rank for each of SLOTS.
hosts=() slots=()
seat() {
    local host own
    for host in "${names[@]:$1:$2}"; do
        for own in "${@:3}"; do hosts+=("$host") slots+=("$own"); done
    done
}"#;

pub fn lines(start: &Start, files: &CopyFiles) -> Vec<String> {
    let mut lines = vec![names(start)];
    match files {
        CopyFiles::Ranks { assumptions, .. } => {
            lines.push(SEAT_ON_SLOTS.into());
            lines.extend_from_slice(assumptions);
        }
        _ => lines.push(SEAT.into()),
    }
    let call = |first: String, deal: &Deal, indent: &str| {
        let ranks = match files {
            CopyFiles::Ranks { slots, .. } => {
                slots[deal.first_binding..][..deal.ranks_each as usize].to_vec()
            }
            _ => vec![deal.ranks_each.to_string()],
        };
        let words = [format!("{indent}seat {first} {}", deal.nodes)].into_iter().chain(ranks);
        wrap(words, &format!(" \\\n{indent}    "))
    };
    let deals = start.target.plan.deals().collect_vec();
    let mut rest = deals.as_slice();
    while let [first, ..] = rest {
        let Some(Repeat { period, times, step }) = Repeat::at_start_of(rest) else {
            lines.push(call(first.first_node.to_string(), first, ""));
            rest = &rest[1..];
            continue;
        };
        let (from, end) = (first.first_node, first.first_node + step * times as u32);
        lines.push(format!("for ((node = {from}; node < {end}; node += {step})); do"));
        lines.extend(rest[..period].iter().map(|deal| match deal.first_node - from {
            0 => call(r#""$node""#.into(), deal, "    "),
            offset => call(format!("$((node + {offset}))"), deal, "    "),
        }));
        lines.push("done".into());
        rest = &rest[period * times..];
    }
    lines
}

fn names(start: &Start) -> String {
    let list_hosts = start.header.scheduler.list_hosts().or(NamedHeader::usual().list_hosts());
    match (start.target.hosts, list_hosts) {
        (Hosts::Listed(hosts) | Hosts::Granted(hosts), _) => {
            format!("names={}", array(hosts.iter().map(ToString::to_string), "    "))
        }
        (Hosts::Pending, Some(list)) => format!("mapfile -t names < <({list})"),
        _ => "names=(localhost)".to_owned(),
    }
}

/// `period` deals that come so many `times`, each time `step` nodes further on.
struct Repeat {
    period: usize,
    times: usize,
    step: u32,
}

impl Repeat {
    /// The one that covers most.
    fn at_start_of(deals: &[Deal]) -> Option<Self> {
        let from = deals[0].first_node;
        let with_period = |period: usize| {
            let step = deals[period].first_node.checked_sub(from).filter(|&step| step > 0)?;
            let follows = |(a, b): &(&Deal, &Deal)| {
                a.first_node >= from && Deal { first_node: a.first_node + step, ..**a } == **b
            };
            let times = 1 + deals.iter().zip(&deals[period..]).take_while(follows).count() / period;
            (times > 1).then_some(Self { period, times, step })
        };
        let periods = (1..=(deals.len() / 2).min(LONGEST_PERIOD)).rev();
        periods.filter_map(with_period).max_by_key(|it| it.period * (it.times - 1))
    }
}
