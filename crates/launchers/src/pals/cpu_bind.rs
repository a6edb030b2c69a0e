//! `--cpu-bind [verbose,]KEYWORD[:ARGUMENTS]`, and `--depth`.

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::prose::count;
use rankplan_model::source::Text;
use rankplan_model::topology::Topology;

use crate::call::Call;
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::lists::{self, CpuList};
use crate::mpiexec::{LocalGroup, Outcome, not_modelled, positive};
use crate::numbers::mask;

const CPUS_PER_RANK: &str = "CPUs per rank";

pub struct CpuBind<'a> {
    keyword: Keyword,
    value: &'a Text,
    depth: Option<&'a Text>,
}

enum Keyword {
    None,
    Listed(CpuList),
    /// This many hardware threads for each rank.
    Depth(usize),
    /// One object for each rank.
    Objects(Level),
}

impl<'a> CpuBind<'a> {
    pub fn read(call: &Call<'a>, line: &'a Line, findings: &mut Vec<Finding>) -> Outcome<Self> {
        let value = line.setting(Role::Binding, call, "PALS_CPU_BIND");
        let value = value
            .filter(|&value| value != "verbose")
            .ok_or_else(|| not_modelled("PALS's default binding is not modelled", value))?;
        let depth = line.setting(Role::Depth, call, "PALS_DEPTH");
        let text = value.known()?;
        let bare = text.strip_prefix("verbose,").unwrap_or(text);
        let keyword = match bare.split_once(':').unwrap_or((bare, "")) {
            ("none", "") => Some(Keyword::None),
            ("depth", "") => Some(Keyword::Depth(common_depth(line, depth)?)),
            ("list", list) => {
                CpuList::read(value, list.split(':'), |cpus| cpus.parse().ok()).map(Keyword::Listed)
            }
            ("mask", masks) => CpuList::read(value, masks.split(','), mask).map(Keyword::Listed),
            ("thread" | "core", "") if common_depth(line, depth)? > 1 => {
                let limit = format!("`--cpu-bind {text}` with a depth is not modelled");
                return Err(not_modelled(limit, value));
            }
            ("thread", "") => Some(Keyword::Depth(1)),
            ("core", "") => Some(Keyword::Objects(Level::Core)),
            ("numa", "") => Some(Keyword::Objects(Level::Numa)),
            ("socket", "") => Some(Keyword::Objects(Level::Package)),
            _ => None,
        };
        let keyword = keyword
            .ok_or_else(|| not_modelled(format!("`--cpu-bind {text}` is not modelled"), value))?;
        // Whatever the binding, PALS may refuse a depth that is no count.
        depth.filter(|it| it.is_known()).map(|it| positive(CPUS_PER_RANK, it)).transpose()?;
        if bare == "thread" || matches!(keyword, Keyword::Objects(_)) {
            let message = format!("PALS does not document which {bare} each rank gets");
            let finding = Code::NotModelled.note(message).at(value);
            findings.push(finding.detail("they are assumed to go in turn"));
        }
        Ok(Self { keyword, value, depth })
    }

    pub fn bind(
        &self,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        match self.keyword {
            Keyword::None => Ok(vec![None; group.ranks]),
            Keyword::Listed(ref list) => list.bind_in_turn(group, findings, lists::undocumented),
            Keyword::Depth(depth) => {
                let (cpus, ranks) = (first_threads_first(group.topology), group.ranks);
                if cpus.len() / depth < ranks {
                    let (ranks, usable) = (count(ranks, "rank"), cpus.len());
                    let problem = format!("a node's {usable} CPUs do not hold {ranks} x {depth}");
                    let blamed = self.depth.unwrap_or(self.value);
                    return Err(lists::undocumented(problem, blamed, findings));
                }
                let shares = cpus.chunks(depth).take(ranks);
                Ok(shares.map(|share| Some(share.iter().copied().collect())).collect())
            }
            Keyword::Objects(level) => match group.topology.domains(level).as_slice() {
                [] => Err(not_modelled(format!("the topology lacks {}", level.one()), self.value)),
                all => Ok(all.iter().cycle().take(group.ranks).cloned().map(Some).collect()),
            },
        }
    }
}

fn common_depth(line: &Line, depth: Option<&Text>) -> Outcome<usize> {
    if !line.all(Role::Depth).map(|option| &option.value).all_equal()
        || line.all(Role::Depth).next().is_some_and(|first| first.program > 0)
    {
        let limit = "a different --depth for each program is not modelled";
        return Err(not_modelled(limit, line.last(Role::Depth)));
    }
    Ok(depth.map_or(Ok(1), |depth| positive(CPUS_PER_RANK, depth))? as usize)
}

/// The order in which `depth` hands out CPUs. Those kept for the system are not counted:
/// on Aurora, rank 0 starts at CPU 1.
fn first_threads_first(topology: &Topology) -> Vec<Cpu> {
    let threads = topology.threads_by_core().into_iter().flat_map(|core| core.into_iter().zip(0..));
    threads.sorted_by_key(|&(_, thread): &(Cpu, u32)| thread).map(|(cpu, _)| cpu).collect()
}
