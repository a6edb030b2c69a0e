//! The `mpiexec` of HPE Cray's PALS. This follows its help text and ALCF's guides; it was not run.

mod cpu_bind;
mod deal;
mod forms;
pub(crate) mod launcher;
mod rebinding;
pub(crate) mod writer;
#[cfg(test)]
mod tests;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Text;

use self::cpu_bind::CpuBind;
use self::deal::Deal;
use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value, Variable};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{LocalRanks, RoundRobin, conclude, lists};

const OPTIONS: &[Row] = &[
    ("n np", Value, Role::Ranks),
    ("ppn", Value, Role::RanksPerNode),
    ("hosts host hostlist", Value, Role::Hosts),
    ("f hostfile", Value, Role::HostFile),
    ("d depth", Value, Role::Depth),
    ("cpu-bind", Value, Role::Binding),
    ("gpu-bind", Value, Role::Gpus),
    ("env genv", Variable, Role::Variable),
    ("h help version", Nothing, Role::Informs),
    ("soft configfile rankfile", Value, Role::NotModelled),
    ("mem-bind envlist genvlist wdir path umask arch file pmi rlimits", Value, Role::Irrelevant),
    ("include-tasks exclude-tasks procinfo-file fanout rpc-timeout", Value, Role::Irrelevant),
    ("envall envnone genvall genvnone transfer no-transfer verbose", Nothing, Role::Irrelevant),
    ("l label no-label line-buffer no-line-buffer exclusive shared", Nothing, Role::Irrelevant),
    ("abort-on-failure no-abort-on-failure sstartup no-sstartup", Nothing, Role::Irrelevant),
    ("no-vni single-node-vni", Nothing, Role::Irrelevant),
    // `--` ends the options.
    ("", Nothing, Role::Irrelevant),
];

/// The refusal of a line whose count of ranks is zero or less.
pub fn without_ranks(call: &Call) -> Option<Finding> {
    let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec);
    let is_none =
        |count: &&Text| count.known().is_ok_and(|it| it.parse::<i64>().is_ok_and(|it| it < 1));
    let count = line.by_program(Role::Ranks).into_iter().flatten().find(is_none)?;
    let error = Code::LauncherRefuses.error(format!("PALS refuses to start {count} ranks"));
    Some(error.at(count)).filter(|_| !line.has(Role::Informs))
}

/// `usual_binding` is the site's value for `--cpu-bind`.
pub fn launch(call: &Call, nodes: &Nodes, usual_binding: Option<&str>) -> Launched {
    conclude(|findings| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Mpiexec);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let Deal { entries, ranks, guess } = Deal::read(call, &line, nodes, findings)?;
        let usual_binding = usual_binding.map(Text::from);
        let cpu_bind = CpuBind::read(call, &line, usual_binding.as_ref());
        let gpus = match line.last(Role::Gpus).map(|option| &option.value) {
            Some(value) if value != "none" => {
                let entries =
                    value.shown().trim_start_matches("verbose,").trim_start_matches("list:");
                lists::gpus(value, entries.split(':'), &nodes.machine.topology, findings)
            }
            _ => Vec::new(),
        };
        let programs = line.programs.clone();
        RoundRobin { entries, local_ranks: LocalRanks::ByHost, programs, ranks, gpus }
            .start(nodes, |group| cpu_bind.as_ref().map_err(Clone::clone)?.bind(group, findings))
            .map(|launched| Launched { variables: line.variables(), ..launched }.guessing(guess))
    })
}
