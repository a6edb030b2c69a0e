//! `--cpu-bind [verbose,]KEYWORD[:ARGUMENTS]`, and `--depth`.

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::level::Level;
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Text};
use rankplan_model::topology::Topology;

use crate::call::Call;
use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::lists::{self, CpuList};
use crate::mpiexec::{LocalGroup, Outcome, not_modelled, positive};
use crate::numbers::mask;

const CPUS_PER_RANK: &str = "CPUs per rank";

pub struct CpuBind<'a> {
    keyword: Keyword,
    /// Of `--cpu-bind` and of `--depth`.
    value: Option<&'a Text>,
    depth: Option<&'a Text>,
}

enum Keyword {
    None,
    Listed(CpuList),
    /// This many hardware threads for each rank.
    Threads(usize),
    /// This many cores.
    Cores(usize),
    /// One object for each rank, with the depth.
    Objects(Level, usize),
}

impl<'a> CpuBind<'a> {
    pub fn read(call: &Call<'a>, line: &'a Line, usual: Option<&'a Text>) -> Outcome<Self> {
        let value = line.setting(Role::Binding, call, "PALS_CPU_BIND");
        let value = value.filter(|&value| value != "verbose").or(usual);
        let depth = line.setting(Role::Depth, call, "PALS_DEPTH");
        // Runs on Aurora and Derecho show one CPU for each rank, in order.
        let text = value.map_or(Ok("thread"), Text::known)?;
        let bare = text.strip_prefix("verbose,").unwrap_or(text);
        let listed = |list: &str, separator, read: fn(&str) -> Option<CpuSet>| {
            CpuList::read(value?, value?.shown()[text.len() - list.len()..].split(separator), read)
                .map(Keyword::Listed)
        };
        let keyword = match bare.split_once(':').unwrap_or((bare, "")) {
            ("none", "") => Some(Keyword::None),
            ("list", list) => listed(list, ':', |cpus| cpus.parse().ok()),
            ("mask", masks) => listed(masks, ',', mask),
            ("depth", "") => Some(Keyword::Threads(common_depth(line, depth)?)),
            ("thread", "") if common_depth(line, depth)? > 1 => {
                let limit = "a depth without `--cpu-bind depth` or `core` is not modelled";
                return Err(not_modelled(limit, depth));
            }
            ("thread", "") => Some(Keyword::Threads(1)),
            ("core", "") => Some(Keyword::Cores(common_depth(line, depth)?)),
            ("numa", "") => Some(Keyword::Objects(Level::Numa, common_depth(line, depth)?)),
            ("socket", "") => Some(Keyword::Objects(Level::Package, common_depth(line, depth)?)),
            _ => None,
        };
        let keyword = keyword
            .ok_or_else(|| not_modelled(format!("`--cpu-bind {text}` is not modelled"), value))?;
        // Whatever the binding, PALS may refuse a depth that is no count.
        depth.filter(|it| it.is_known()).map(|it| positive(CPUS_PER_RANK, it)).transpose()?;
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
            Keyword::Threads(depth) => {
                let threads = first_threads_first(group.topology).into_iter().map(|cpu| vec![cpu]);
                self.in_order(&threads.collect_vec(), "CPUs", depth, group, findings)
            }
            Keyword::Cores(depth) => {
                self.in_order(&group.topology.threads_by_core(), "cores", depth, group, findings)
            }
            Keyword::Objects(level, depth) => {
                let all = group.topology.domains(level);
                if all.is_empty() {
                    return Err(not_modelled(
                        format!("the topology lacks {}", level.one()),
                        self.value,
                    ));
                }
                // ALCF's guide has each rank take the next object where the depth is its size.
                let takes_one_each =
                    group.ranks <= all.len() && all.iter().all(|it| it.len() == depth);
                if !takes_one_each && all.len() > 1 && group.ranks > 1 {
                    let message =
                        format!("PALS does not document which {} each rank gets", level.noun());
                    let finding = Code::NotModelled.note(message).at(self.value);
                    findings.push(finding.detail("they are assumed to go in turn"));
                }
                Ok(all.into_iter().cycle().take(group.ranks).map(Some).collect())
            }
        }
    }

    /// Each rank takes the next `depth` of `units`.
    fn in_order(
        &self,
        units: &[Vec<Cpu>],
        noun: &str,
        depth: usize,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        if units.len() / depth < group.ranks {
            let (ranks, usable) = (count(group.ranks, "rank"), units.len());
            let problem = format!("a node's {usable} {noun} do not hold {ranks} x {depth}");
            let blamed = self.depth.or(self.value).cloned().unwrap_or_default();
            let stop = lists::undocumented(problem, &blamed, findings);
            let fitting = units.len() / group.ranks;
            if let Some(written) = self.depth.and_then(Text::literal).filter(|_| fitting > 0) {
                let summary = format!("give each rank a depth of {fitting}");
                let edits = vec![Edit::new(written, fitting.to_string())];
                let fixed = findings.pop().map(|it| it.fix(Safety::Unsafe, summary, edits));
                findings.extend(fixed);
            }
            return Err(stop);
        }
        let shares = units.chunks(depth).take(group.ranks);
        Ok(shares.map(|share| Some(share.iter().flatten().copied().collect())).collect())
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
