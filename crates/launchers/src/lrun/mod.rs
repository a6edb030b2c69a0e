//! LLNL's `lrun`, which wraps jsrun. mpibind binds its ranks, so only their nodes are followed.

pub(crate) mod launcher;

use rankplan_model::finding::Code;
use rankplan_model::source::Place;

use crate::call::{Call, Nodes};
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{conclude, counts, not_modelled, refused};

const OPTIONS: &[Row] = &[
    ("n p", Value, Role::Ranks),
    ("N", Value, Role::Nodes),
    ("T", Value, Role::RanksPerNode),
    ("h help", Nothing, Role::Informs),
    ("1 pack", Nothing, Role::NotModelled),
    ("c g M smpiargs mpibind bind threads smt d", Value, Role::Irrelevant),
    ("nolbind v vv", Nothing, Role::Irrelevant),
];

fn launch(call: &Call, nodes: &Nodes) -> Launched {
    conclude(|_| {
        let line = Line::read(call.words, 1, OPTIONS, Style::Gnu);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let asked = line.count(Role::Nodes, "nodes")?;
        let (ranks, each) =
            (line.count(Role::Ranks, "tasks")?, line.count(Role::RanksPerNode, "tasks")?);
        let offered = counts::offered(nodes, asked.unwrap_or(1));
        let used = offered.get(..asked.map_or(offered.len(), |asked| asked as usize));
        let used = used.ok_or_else(|| {
            let reason = format!("lrun asks for more nodes than the job's {}", offered.len());
            refused(reason, line.last(Role::Nodes))
        })?;
        let ranks = ranks.or(each.map(|each| each.saturating_mul(used.len() as u32)));
        let no_count = || not_modelled("lrun without -n or -T is not modelled", Place::default());
        let why = Code::NotModelled.note("lrun binds with mpibind, which is not modelled");
        let used = counts::spread(used, ranks.ok_or_else(no_count)?);
        Ok(Launched::counted(&nodes.machine, &used, line.programs[0].clone(), why))
    })
}
