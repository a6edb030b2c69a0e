//! How one of Hydra's proxies binds its ranks.

use std::iter::repeat_n;

use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::count;
use rankplan_model::release::Version;
use rankplan_model::source::Text;

use super::request::Request;
use super::{objects, user_list};
use crate::call::Nodes;
use crate::mpiexec::hosts::HostEntry;
use crate::mpiexec::line::Role;
use crate::mpiexec::lists::Binder;
use crate::mpiexec::{LocalGroup, Outcome, refused};

/// Earlier releases ignore a failure to bind.
const CHECKS_BINDING: Version = Version(4, 3, 0);

const BINDING: &str = "HYDRA_BINDING";
const MAPPING: &str = "HYDRA_MAPPING";

/// CPUs, and the piece of the binding that asks for them.
type Wanted<'a> = Vec<(CpuSet, &'a str)>;

pub struct Policy<'a> {
    request: &'a Request<'a>,
    binding: Option<&'a Text>,
    mapping: Option<&'a Text>,
}

impl<'a> Policy<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        let binding = request.setting(Role::Binding, BINDING);
        Self { request, binding, mapping: request.setting(Role::Mapping, MAPPING) }
    }

    /// Of the options only, since a later word may override a variable.
    pub fn check_spelling(&self) -> Outcome<()> {
        let value = |role| self.request.line.last(role).map(|option| &option.value);
        let Some(binding) = value(Role::Binding).filter(|&binding| names_objects(binding)) else {
            return Ok(());
        };
        match (objects::check_spelling(self.request, binding), value(Role::Mapping)) {
            (Ok(()), Some(mapping)) => objects::check_spelling(self.request, mapping),
            (outcome, _) => outcome,
        }
    }

    pub fn bind(
        &self,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        let Some(value) = group.binding.or(self.binding).filter(|&value| value != "none") else {
            return Ok(vec![None; group.ranks]);
        };
        let wanted = if names_objects(value) {
            let sets = objects::bind(self.request, value, self.mapping.unwrap_or(value), group)?;
            findings.extend(self.memory_doubt()?);
            sets.into_iter().map(|cpus| (cpus, value.shown())).collect()
        } else if let Some(list) = value.known()?.strip_prefix("user:") {
            self.listed(list, value, group, findings)?
        } else {
            // `rr` takes OS numbers, whichever CPUs the job has.
            let cpus = (0..group.topology.pus.len() as u32).cycle().take(group.ranks);
            cpus.map(|cpu| (CpuSet::from_iter([Cpu(cpu)]), value.shown())).collect()
        };
        self.apply(&wanted, value, group, findings)
    }

    fn listed<'v>(
        &self,
        list: &'v str,
        value: &'v Text,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Wanted<'v>> {
        let items = user_list::read(list, value)?;
        // A fix is tried on the whole job, so once is enough.
        if let Some((item, how)) = user_list::misreading(list, &items)
            && findings.iter().all(|finding| finding.message != how)
        {
            let finding = Code::SilentlyChanged.warning(how).at(value.place_of(item));
            findings.push(self.with_list_fix(finding, list, group));
        }
        let sets = items.iter().flat_map(|item| repeat_n(item, item.ranks as usize));
        let wanted: Wanted =
            sets.take(group.ranks).map(|item| (item.cpus.clone(), item.text)).collect();
        if wanted.len() < group.ranks {
            let (listed, ranks) = (count(wanted.len(), "rank"), group.ranks);
            let message = format!("the list binds {listed} of a node's {ranks}, and not the rest");
            let finding = Code::ListWraps.warning(message).at(value);
            findings.push(finding.advice("list CPUs for every rank of a node"));
        }
        Ok(wanted)
    }

    fn with_list_fix(&self, mut finding: Finding, list: &str, group: &LocalGroup) -> Finding {
        let option = self.request.line.last(Role::Binding).filter(|_| group.binding.is_none());
        if let Some((meant, option)) = user_list::from_masks(list).zip(option) {
            let summary = "list the CPUs of the masks by their numbers";
            finding = self.request.with_fix(finding, Safety::Safe, summary, |words| {
                words.splice(option.positions.clone(), ["-bind-to".into(), meant.into()]);
            });
        }
        match finding.fixes.is_empty() {
            true => finding.advice("put `,` between ranks and `+` within one: user:0-1+8,2-3+9"),
            false => finding,
        }
    }

    fn apply(
        &self,
        wanted: &Wanted,
        value: &Text,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        let version = self.request.version;
        let mut binder = Binder::new(group.topology);
        let attempts: Vec<_> = wanted.iter().map(|(cpus, _)| binder.bind(cpus)).collect();
        let failures = || attempts.iter().zip(0..).filter(|(attempt, _)| attempt.is_err());
        if let Some((Err(why), rank)) = failures().next() {
            let cause = format!("the binding of local rank {rank} {why}");
            let blamed = value.place_of(wanted[rank as usize].1);
            let advice = format!("bind to CPUs from {}, or to objects", group.topology.cpus());
            if version >= CHECKS_BINDING {
                return Err(refused(cause, blamed).advice(advice).into());
            }
            let ranks: RankSet = failures().map(|(_, rank)| rank).collect();
            let effect = format!("MPICH {version} leaves local rank {ranks} unbound");
            let finding = Code::SilentlyChanged.warning(cause).at(blamed);
            findings.push(finding.detail(effect).advice(advice));
        }
        findings.extend(binder.finding().map(|finding| finding.at(value)));
        let mut bound: Vec<_> = attempts.into_iter().map(Result::ok).collect();
        bound.resize(group.ranks, None);
        Ok(bound)
    }

    /// Only a binding to objects looks at the memory policy.
    fn memory_doubt(&self) -> Outcome<Option<Finding>> {
        let Some(policy) = self.request.setting(Role::MemoryBinding, "HYDRA_MEMBIND") else {
            return Ok(None);
        };
        if matches!(policy.known_start().split_once(':'), Some(("bind" | "interleave", _))) {
            return Ok(None);
        }
        if !matches!(policy.known()?, "firsttouch" | "nexttouch") {
            let finding = refused(format!("Hydra knows no memory policy `{policy}`"), policy);
            let advice = "write firsttouch, nexttouch, bind:LIST or interleave:LIST";
            return Err(finding.advice(advice).into());
        }
        let doubt = format!("whether the nodes support `-membind {policy}` is not modelled");
        let finding = Code::NotModelled.note(doubt).detail("if they do not, the launch fails");
        Ok((self.request.version >= CHECKS_BINDING).then(|| finding.at(policy)))
    }

    /// A mapping only chooses among the objects of a binding.
    pub fn unused_mapping(&self, entries: &[HostEntry]) -> Option<Finding> {
        let Self { request, binding, .. } = *self;
        let option = request.line.last(Role::Mapping).filter(|option| option.value != "none")?;
        if entries.iter().any(|entry| entry.binding.as_ref().or(binding).is_some_and(names_objects))
        {
            return None;
        }
        let (mapping, positions) = (&option.value, option.positions.clone());
        let mut finding = Code::SilentlyChanged
            .warning(format!("`-map-by {mapping}` does nothing without -bind-to and an object"))
            .at(option);
        if !request.line.has(Role::Binding) {
            let summary = format!("bind the ranks too, with -bind-to {mapping}");
            let (end, added) = (positions.end, ["-bind-to".into(), mapping.clone().into()]);
            finding = request.with_fix(finding, Safety::Safe, summary, |words| {
                drop(words.splice(end..end, added))
            });
        }
        if finding.fixes.is_empty() {
            finding = request.with_fix(finding, Safety::Safe, "leave out -map-by", |words| {
                drop(words.drain(positions))
            });
        }
        Some(finding)
    }

    /// Each proxy reads these variables from its own environment, which ssh does not fill.
    pub fn doubtful_variables(&self, entries: &[HostEntry], nodes: &Nodes) -> Option<Finding> {
        let Request { call, line, .. } = self.request;
        let mut hosts = entries.iter().filter_map(|entry| entry.host.as_ref());
        let uses_ssh = nodes.granted.is_empty() && hosts.any(|host| host.as_str() != "localhost");
        let settings = [(Role::Binding, BINDING), (Role::Mapping, MAPPING)].into_iter();
        let (name, value) = settings
            .filter(|&(role, _)| uses_ssh && !line.has(role))
            .find_map(|(_, name)| call.environment.get_key_value(name))?;
        let message = format!("{name} is assumed to be set on every host; ssh does not pass it on");
        let finding = Code::NotModelled.note(message).at(value);
        Some(finding.advice("use -bind-to and -map-by, which reach every host"))
    }
}

/// An unknown binding may.
fn names_objects(binding: &Text) -> bool {
    binding != "none" && binding != "rr" && !binding.known_start().starts_with("user:")
}
