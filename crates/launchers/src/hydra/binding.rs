//! How one of Hydra's proxies binds its ranks.

use std::iter::repeat_n;

use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::release::Version;

use super::{objects, user_list};
use crate::Nodes;
use crate::plain::Call;
use crate::shared::hosts::Entry;
use crate::shared::lists::Binder;
use crate::shared::options::{Line, Role};
use crate::shared::{Outcome, Station, refused};

/// Earlier releases ignore a failure to bind.
const CHECKS_BINDING: Version = Version(4, 3, 0);

pub struct Policy<'a> {
    call: &'a Call<'a>,
    line: &'a Line<'a>,
    version: Version,
    binding: &'a str,
    mapping: Option<&'a str>,
}

impl<'a> Policy<'a> {
    pub fn new(call: &'a Call<'a>, line: &'a Line<'a>, version: Version) -> Self {
        let binding = line.setting(Role::Binding, call, "HYDRA_BINDING").unwrap_or("none");
        let mapping = line.setting(Role::Mapping, call, "HYDRA_MAPPING");
        Self { call, line, version, binding, mapping }
    }

    pub fn bind(
        &self,
        station: &Station,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        let binding = station.binding.unwrap_or(self.binding);
        let wanted = if binding == "none" {
            Vec::new()
        } else if binding == "rr" {
            // These are OS numbers, whichever CPUs the job has.
            let cpus = (0..station.topology.pus.len() as u32).cycle().take(station.ranks);
            cpus.map(|cpu| CpuSet::from_iter([Cpu(cpu)])).collect()
        } else if let Some(list) = binding.strip_prefix("user:") {
            self.listed(list, station, findings)?
        } else {
            findings.extend(self.memory_doubt()?);
            objects::bind(binding, self.mapping.unwrap_or(binding), station)?
        };
        self.apply(&wanted, station, findings)
    }

    fn listed(
        &self,
        list: &str,
        station: &Station,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<CpuSet>> {
        let items = user_list::read(list)?;
        if let Some(misreading) = user_list::misreading(list, &items) {
            let option = self.line.last(Role::Binding).filter(|_| station.binding.is_none());
            let finding = Code::SilentlyChanged.warning(misreading);
            findings.push(match (user_list::from_masks(list), option) {
                (Some(meant), Some(option)) => finding.correction(
                    "list the CPUs of the masks",
                    option.replaced(self.call, &["-bind-to", &meant]),
                ),
                _ => finding.advice("put `,` between ranks and `+` within one: user:0-1+8,2-3+9"),
            });
        }
        let sets = items.iter().flat_map(|item| repeat_n(&item.cpus, item.ranks as usize));
        let wanted: Vec<CpuSet> = sets.take(station.ranks).cloned().collect();
        if wanted.len() < station.ranks {
            let (listed, ranks) = (count(wanted.len(), "rank"), station.ranks);
            let message = format!("the list binds {listed} of a node's {ranks}, and not the rest");
            findings.push(
                Code::ListWraps.warning(message).advice("list CPUs for every rank of a node"),
            );
        }
        Ok(wanted)
    }

    fn apply(
        &self,
        wanted: &[CpuSet],
        station: &Station,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        let mut binder = Binder::new(station.topology);
        let attempts: Vec<_> = wanted.iter().map(|cpus| binder.bind(cpus)).collect();
        let failures = || attempts.iter().zip(0..).filter(|(attempt, _)| attempt.is_err());
        if let Some((Err(why), rank)) = failures().next() {
            let cause = format!("the binding of local rank {rank} {why}");
            let advice = format!("bind to CPUs from {}, or to objects", station.topology.cpus());
            if self.version >= CHECKS_BINDING {
                return Err(refused(cause).advice(advice).into());
            }
            let ranks: RankSet = failures().map(|(_, rank)| rank).collect();
            let effect = format!("MPICH {} leaves local rank {ranks} unbound", self.version);
            findings.push(Code::SilentlyChanged.warning(cause).detail(effect).advice(advice));
        }
        findings.extend(binder.finding());
        let mut bound: Vec<_> = attempts.into_iter().map(Result::ok).collect();
        bound.resize(station.ranks, None);
        Ok(bound)
    }

    /// Only a binding to objects looks at the memory policy.
    fn memory_doubt(&self) -> Outcome<Option<Finding>> {
        let Some(policy) = self.line.setting(Role::MemoryBinding, self.call, "HYDRA_MEMBIND")
        else {
            return Ok(None);
        };
        match policy.split_once(':') {
            Some(("bind" | "interleave", _)) => Ok(None),
            None if matches!(policy, "firsttouch" | "nexttouch") => {
                let doubt =
                    format!("whether the nodes support `-membind {policy}` is not modelled");
                let finding =
                    Code::NotModelled.note(doubt).detail("if they do not, the launch fails");
                Ok((self.version >= CHECKS_BINDING).then_some(finding))
            }
            _ => Err(refused(format!("Hydra knows no memory policy `{policy}`"))
                .advice("write firsttouch, nexttouch, bind:LIST or interleave:LIST")
                .into()),
        }
    }

    /// A mapping only chooses among the objects of a binding.
    pub fn unused_mapping(&self, entries: &[Entry]) -> Option<Finding> {
        let option = self.line.last(Role::Mapping).filter(|option| option.value != "none")?;
        let ignores_it = |binding| matches!(binding, "none" | "rr") || binding.starts_with("user:");
        let mut bindings = entries.iter().map(|entry| entry.binding.as_deref());
        if !bindings.all(|own| ignores_it(own.unwrap_or(self.binding))) {
            return None;
        }
        let mapping = option.value;
        let finding = Code::SilentlyChanged
            .warning(format!("`-map-by {mapping}` does nothing without -bind-to and an object"));
        Some(if !self.line.has(Role::Binding) && objects::is_valid(mapping) {
            let both = option.replaced(self.call, &["-map-by", mapping, "-bind-to", mapping]);
            finding.correction("bind the ranks too", both)
        } else {
            finding.correction("leave it out", option.replaced(self.call, &[]))
        })
    }

    /// Each proxy reads these variables from its own environment, which ssh does not fill.
    pub fn doubtful_variables(&self, entries: &[Entry], nodes: &Nodes) -> Option<Finding> {
        let mut hosts = entries.iter().filter_map(|entry| entry.host.as_ref());
        let uses_ssh = nodes.granted.is_empty() && hosts.any(|host| host.as_str() != "localhost");
        let settings = [(Role::Binding, "HYDRA_BINDING"), (Role::Mapping, "HYDRA_MAPPING")];
        let (_, name) = settings.into_iter().find(|&(role, name)| {
            uses_ssh && !self.line.has(role) && self.call.environment.contains_key(name)
        })?;
        let message = format!("{name} is assumed to be set on every host; ssh does not pass it on");
        Some(
            Code::NotModelled
                .note(message)
                .advice("use -bind-to and -map-by, which reach every host"),
        )
    }
}
