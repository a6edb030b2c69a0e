//! Cray's `aprun`. Under PALS it is `mpiexec` in other words. Under ALPS, only nodes are followed.

pub(crate) mod launcher;

use rankplan_model::finding::Code;
use rankplan_model::level::Level;
use rankplan_model::prose::count;
use rankplan_model::source::Word;

use crate::call::Call;
use crate::launched::Launched;
use crate::mpiexec::line::Takes::{Nothing, Value};
use crate::mpiexec::line::{Line, Role, Row, Style};
use crate::mpiexec::{conclude, counts, not_modelled, refused};
use crate::pals;
use crate::surroundings::Surroundings;

const OPTIONS: &[Row] = &[
    ("n pes", Value, Role::Ranks),
    ("N pes-per-node", Value, Role::RanksPerNode),
    ("S pes-per-numa-node", Value, Role::RanksPerNuma),
    ("d cpus-per-pe", Value, Role::Depth),
    ("cc cpu-binding", Value, Role::Binding),
    ("e environment-override", Value, Role::Export),
    ("h help v version", Nothing, Role::Informs),
    ("L node-list l node-list-file E exclude-node-list sl sn", Value, Role::NotModelled),
    ("B batch-args", Nothing, Role::NotModelled),
    ("j cpus-per-cu r specialized-cpus m memory-per-pe t cpu-time-limit", Value, Role::Irrelevant),
    ("a architecture D debug F access-mode p-state p-governor wdir pmi", Value, Role::Irrelevant),
    (
        "b bypass-app-transfer q quiet T sync-output ss strict-memory-containment",
        Nothing,
        Role::Irrelevant,
    ),
];

fn launch(call: &Call, surroundings: &Surroundings) -> Launched {
    conclude(|_| {
        let (line, nodes) = (Line::read(call.words, 1, OPTIONS, Style::Gnu), surroundings.nodes);
        if line.has(Role::Informs) {
            return Ok(Launched::default());
        }
        line.ensure_launch()?;
        let program = &line.programs[0];
        if let Some(colon) = program.iter().find(|&word| word == ":") {
            return Err(not_modelled("aprun with several programs is not modelled", colon));
        }
        if let Some(words) =
            &for_mpiexec(call, &line).filter(|_| pals::launcher::is_at(surroundings.cluster.site))
        {
            let launched = pals::launch(&Call { words, ..*call }, nodes, None);
            return Ok(Launched { variables: vec![line.exports()], ..launched });
        }
        let (ranks, topology) =
            (line.count(Role::Ranks, "PEs")?.unwrap_or(1), &nodes.machine.topology);
        let numa_nodes = topology.domains(Level::Numa).len().max(1) as u32;
        let by_numa =
            line.count(Role::RanksPerNuma, "PEs")?.map(|it| it.saturating_mul(numa_nodes));
        let stated = line.count(Role::RanksPerNode, "PEs")?;
        let each = match stated.or(by_numa) {
            Some(each) => each,
            None => {
                (topology.pus.len() as u32 / line.count(Role::Depth, "CPUs")?.unwrap_or(1)).max(1)
            }
        };
        let offered = counts::offered(nodes, ranks.div_ceil(each));
        if ranks.div_ceil(each) as usize > offered.len() {
            let held = count(offered.len(), "node");
            let problem = format!("{ranks} PEs at {each} to a node do not fit on {held}");
            let stop = if stated.is_some() { refused } else { not_modelled };
            return Err(stop(problem, line.last(Role::Ranks)));
        }
        let doubt = "without -N, aprun is taken to fill every hardware thread of a node";
        let guess =
            (stated.or(by_numa).is_none() && ranks > 1).then(|| Code::NotModelled.note(doubt));
        let why = Code::NotModelled.note("how aprun binds ranks is not modelled");
        let used = counts::filled(&offered, ranks, each);
        let launched = Launched::counted(&nodes.machine, &used, program.clone(), why);
        Ok(Launched { variables: vec![line.exports()], ..launched }.guessing(guess))
    })
}

/// The same line for PALS's mpiexec, if its binding has the same name there.
fn for_mpiexec(call: &Call, line: &Line) -> Option<Vec<Word>> {
    let binding = &line.last(Role::Binding)?.value;
    ["core", "depth", "none"].iter().find(|&name| binding == name)?;
    line.last(Role::Ranks)?;
    let names = [
        (Role::Ranks, "-n"),
        (Role::RanksPerNode, "--ppn"),
        (Role::Depth, "--depth"),
        (Role::Binding, "--cpu-bind"),
    ];
    let options = names
        .into_iter()
        .filter_map(|(role, name)| Some([name.into(), line.last(role)?.value.clone().into()]));
    Some(
        call.words[..1]
            .iter()
            .cloned()
            .chain(options.flatten())
            .chain(line.programs[0].clone())
            .collect(),
    )
}
