//! What is written for any launcher is read back by its model as the same plan.

use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::Partition;
use rankplan_model::plan::{Binding, Machine, Plan};
use rankplan_model::quoting;
use rankplan_model::release::{Library, Mpi, SlurmVersion};
use rankplan_model::source::{Environment, Source, Word};

use super::{BatchRequest, Hosts, LaunchLine, LineError, Target};
use crate::registry::{self, HEADERS, WRITERS};
use crate::{
    Call, Cluster, Dealing, Grant, GrantedNode, Launched, Nodes, Submission, Surroundings, Writer,
};

/// Core `n` has the CPUs `n` and `n + 8`.
const SMALL: &str = "pack:2 [numa] l3:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)";
const ANY_DEALING: &[Dealing] = &[Dealing::Filling, Dealing::Spreading];

struct Case {
    plan: Plan,
    /// Those that give the nodes the plan's ranks.
    dealings: &'static [Dealing],
}

impl Case {
    /// The node and the CPUs of each rank.
    fn new(source: &str, ranks: Vec<(usize, CpuSet)>, dealings: &'static [Dealing]) -> Self {
        let topology = rankplan_testing::machine(source);
        let machine = Rc::new(Machine { name: "test".into(), topology });
        let (nodes, cpus): (Vec<_>, Vec<_>) = ranks.into_iter().unzip();
        let binding = |rank: usize| Binding { cpus: cpus[rank].clone(), ..Binding::default() };
        let launched = Launched::by_rank(&machine, &nodes, |_| None, binding, Vec::new());
        Self { plan: launched.plan.unwrap(), dealings }
    }

    /// Each node has its count of ranks, which take `cores` cores each in turn.
    fn blocks(source: &str, counts: &[usize], cores: usize, dealings: &'static [Dealing]) -> Self {
        let all = rankplan_testing::machine(source).threads_by_core();
        let cpus = |cores: &[Vec<Cpu>]| cores.iter().flatten().copied().collect();
        let ranks = counts.iter().enumerate().flat_map(|(node, &count)| {
            all.chunks(cores).take(count).map(move |cores| (node, cpus(cores)))
        });
        Self::new(source, ranks.collect(), dealings)
    }

    fn listed(ranks: &[(usize, &str)], dealings: &'static [Dealing]) -> Self {
        let ranks = ranks.iter().map(|&(node, cpus)| (node, cpus.parse().unwrap()));
        Self::new(SMALL, ranks.collect(), dealings)
    }
}

#[test]
fn what_is_written_is_read_back_as_the_same_plan() {
    let even = [
        Case::blocks(SMALL, &[2], 4, ANY_DEALING),
        Case::blocks("aurora", &[12, 12], 8, ANY_DEALING),
        Case::blocks("genoa-2x24", &[16, 16, 16], 3, ANY_DEALING),
    ];
    let uneven = [
        Case::blocks(SMALL, &[4, 4, 1], 2, &[Dealing::Filling]),
        Case::blocks(SMALL, &[4, 3, 3], 2, &[Dealing::Spreading]),
        Case::listed(&[(0, "0-2,8-10"), (0, "4,12"), (1, "0-2,8-10")], ANY_DEALING),
        Case::listed(&[(0, "0,8"), (1, "0,8"), (0, "7,15"), (1, "7,15")], &[]),
        Case::listed(&[(0, "0"), (0, "8"), (1, "1-2")], ANY_DEALING),
        Case::listed(&[(0, "0-15"), (0, "0,8"), (1, "0,8")], ANY_DEALING),
    ];
    let cases = even.iter().map(|case| (case, true)).chain(uneven.iter().map(|case| (case, false)));
    // Only `check` follows an agent to its workers.
    let writers = WRITERS.iter().filter(|writer| !writer.starts_workers());
    for (&writer, (case, is_even)) in iproduct!(writers, cases) {
        let names = hostlist::expand(&format!("node[1-{}]", case.plan.node_count())).unwrap();
        let all_hosts = [Hosts::Listed(&names), Hosts::Granted(&names), Hosts::Pending];
        let releases = Mpi::typical(writer.library().unwrap_or(Library::Mpich)).collect_vec();
        for (hosts, mpi, can_wrap) in iproduct!(all_hosts, releases, [true, false]) {
            let plan = &case.plan;
            let target = Target { plan, mpi, executable: None, hosts, mpi_plugin: None, can_wrap };
            let mut line = writer.bare_line(None);
            let written = writer.write(&target, &mut line);
            if writer.dealing(false).is_some_and(|it| !case.dealings.contains(&it)) {
                // Inside an allocation it may be told a map of tasks, which no model reads.
                let must_deal = writer.dealing(matches!(hosts, Hosts::Granted(_))).is_some();
                assert_eq!(
                    matches!(written, Err(LineError::Distribution(_) | LineError::Order(_))),
                    must_deal
                );
                continue;
            }
            // It can be told neither hosts nor CPUs.
            let is_jsrun = writer.properties().command == "jsrun";
            if is_jsrun && matches!(hosts, Hosts::Listed(_)) {
                assert!(matches!(written, Err(LineError::Own { .. })));
                continue;
            }
            written.unwrap();
            assert!(is_jsrun || !(is_even && line.ranks_bind_themselves), "{:?}", writer.name());
            assert_read_back(writer, line, &target, &names);
        }
    }
}

fn assert_read_back(writer: &dyn Writer, mut line: LaunchLine, target: &Target, names: &[Host]) {
    line.forward(["OMP_NUM_THREADS"]);
    let mut file = Vec::new();
    if let Some(attachment) = &line.attachment {
        // A script's loops would fill in the names.
        let hosts = if attachment.needs_host_names() { Hosts::Listed(names) } else { target.hosts };
        attachment.write(&Target { hosts, ..*target }, &mut file).unwrap();
    }
    let file = String::from_utf8(file).unwrap();

    let machine = &target.plan.machines[0];
    let same = |_: &Partition| machine.clone();
    let cluster = Cluster::new(SlurmVersion(24, 11), None, &same);
    let grant = own_job(writer, &Target { hosts: Hosts::Listed(names), ..*target }, cluster);
    let nodes = grant.as_ref().map_or_else(|| nodes_for(target, names), |it| it.nodes.clone());
    let mut environment = grant.as_ref().map(|it| it.environment.clone()).unwrap_or_default();
    environment.retain(|name, _| !line.unset.contains(&name.as_str()));
    let variables = line.environment("file").chain([("OMP_NUM_THREADS", "1".into())]);
    environment.extend(variables.map(|(name, value)| (name.into(), value.into())));

    let words = line.words("file").chain(["app".into()]).map(Word::from).collect_vec();
    let read_file = &|_: &str| Some(file.as_str().into());
    let call = Call { words: &words, environment: &environment, read_file };
    let (grant, mpi) = (grant.as_ref(), target.mpi);
    let surroundings = Surroundings { cluster, nodes: &nodes, grant, is_command_line: false, mpi };
    let read = registry::simulate(writer, &call, &surroundings);

    let (shown, binds) = (quoting::join(line.words("file")), !line.ranks_bind_themselves);
    let seats = |plan: &Plan| {
        plan.seats().map(|seat| (seat.node, binds.then(|| seat.binding.cpus.clone()))).collect_vec()
    };
    assert_eq!((read.findings, read.hosts.as_slice()), (Vec::new(), names), "{shown}");
    assert_eq!(seats(&read.plan.unwrap()), seats(target.plan), "{shown}");
}

/// The job that a scheduler's own launcher gets from the header that is written for the target.
fn own_job(writer: &dyn Writer, target: &Target, cluster: Cluster) -> Option<Grant> {
    let scheduler = HEADERS.iter().find(|it| Some(it.name()) == writer.properties().part_of())?;
    let directives = scheduler.directives(target, &BatchRequest::default());
    let lines = directives.iter().map(|it| format!("{} {it}\n", scheduler.format().mark));
    let script = &Source::new(None, format!("#!/bin/bash\n{}", lines.format("")));
    let (environment, machine) = (&Environment::new(), &target.plan.machines[0]);
    let answer = scheduler.submit(&Submission {
        script,
        options: &[],
        environment,
        cluster,
        machine,
        stated_nodes: 0,
    });
    assert!(answer.grant.is_some(), "{}", script.text());
    answer.grant
}

/// Whole nodes, unless the line names its own.
fn nodes_for(target: &Target, names: &[Host]) -> Nodes {
    let machine = target.plan.machines[0].clone();
    let (slots, cpus) = (target.fullest(), machine.topology.cpus());
    let granted = names.iter().filter(|_| !matches!(target.hosts, Hosts::Listed(_)));
    let granted = granted.map(|host| GrantedNode { host: host.clone(), slots, cpus: cpus.clone() });
    Nodes { granted: granted.collect(), machine }
}
