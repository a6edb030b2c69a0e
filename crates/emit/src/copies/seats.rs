//! Bash that lists the host of every rank, copy after copy, and its place among the plan's bindings.

use itertools::Itertools;
use rankplan_launchers::NamedHeader;
use rankplan_launchers::write::{CopyFiles, Hosts};
use rankplan_model::plan::Deal;

use super::repeats::{Repeat, Turns};
use crate::start::Start;
use crate::wrapper::array;

const SEAT: &str = r#"# seat FIRST NODES RANKS: so many nodes from FIRST on each take the next RANKS ranks.
hosts=()
seat() {
    local host rank
    for host in "${names[@]:$1:$2}"; do
        for ((rank = 0; rank < $3; rank++)); do hosts+=("$host"); done
    done
}"#;

const SEAT_IN_PLACES: &str = r#"# seat FIRST NODES RANKS PLACE: so many nodes from FIRST on each take the next RANKS ranks, from PLACE on.
hosts=() places=()
seat() {
    local host rank
    for host in "${names[@]:$1:$2}"; do
        for ((rank = 0; rank < $3; rank++)); do hosts+=("$host") places+=($(($4 + rank))); done
    done
}"#;

pub fn lines(start: &Start, files: &CopyFiles, mut needs_places: bool) -> Vec<String> {
    let mut lines = vec![names(start)];
    if let CopyFiles::Ranks { slots, assumptions } = files {
        lines.extend_from_slice(assumptions);
        lines.push(format!("slots={}", array(slots.iter().cloned(), "    ")));
        needs_places = true;
    }
    lines.push(if needs_places { SEAT_IN_PLACES } else { SEAT }.into());
    for Repeat { turns, times, step } in Repeat::all(start.target.plan.deals().collect()) {
        let from = turns[0].deals[0].first_node;
        let node = |deal: &Deal| match (times, deal.first_node) {
            (1, node) => node.to_string(),
            (_, node) if node == from => r#""$node""#.to_owned(),
            (_, node) => format!("$((node + {}))", node - from),
        };
        let body = turns.iter().flat_map(|turns| calls(turns, &node, needs_places)).collect();
        let end = from + step * times;
        lines.extend(looped(times, format!("node = {from}; node < {end}; node += {step}"), body));
    }
    lines
}

fn calls(turns: &Turns, node: &dyn Fn(&Deal) -> String, needs_places: bool) -> Vec<String> {
    let call = |deal: &Deal| {
        let Deal { nodes, ranks_each, first_binding, .. } = deal;
        let place = match turns.times {
            _ if !needs_places => String::new(),
            1 => format!(" {first_binding}"),
            _ if *first_binding == 0 => format!(" $((turn * {ranks_each}))"),
            _ => format!(" $(({first_binding} + turn * {ranks_each}))"),
        };
        format!("seat {} {nodes} {ranks_each}{place}", node(deal))
    };
    let range = format!("turn = 0; turn < {}; turn++", turns.times);
    looped(turns.times, range, turns.deals.iter().map(call).collect())
}

fn looped(times: u32, range: String, body: Vec<String>) -> Vec<String> {
    if times == 1 {
        return body;
    }
    let inside = body.iter().map(|line| format!("    {line}"));
    [format!("for (({range})); do")].into_iter().chain(inside).chain(["done".into()]).collect_vec()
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
