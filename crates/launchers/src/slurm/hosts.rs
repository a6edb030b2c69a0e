//! The nodes that a request names, in its options or in a host file.

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::source::{Environment, Text};

use super::error::{Obstacle, OptionError, Reason, StepError};
use super::options::{Opt, Tool};
use super::request::Request;
use super::values::{self, Distribution, NodeCount, OverNodes};
use crate::Launched;

type ReadFile<'a> = &'a dyn Fn(&str) -> Option<Text>;

impl Request {
    /// Fills in the hosts, and the counts of nodes and tasks that follow from them.
    pub fn name_hosts(
        &mut self,
        environment: &Environment,
        read: ReadFile,
    ) -> Result<(), Obstacle> {
        self.excluded = self.listed(Opt::Exclude, read)?.hosts;
        if self.is_arbitrary() {
            self.tasks = self.tasks.filter(|_| !self.settings.is_inherited(Opt::Ntasks));
            self.nodes = self.nodes.filter(|_| !self.settings.is_inherited(Opt::Nodes));
        }
        let list = match (self.settings.value(Opt::Nodefile), environment.get("SLURM_HOSTFILE")) {
            (Some(path), _) => host_file(path, read)?,
            (None, Some(path)) if !self.settings.has(Opt::Nodelist) => {
                self.distribution =
                    Distribution { nodes: OverNodes::Arbitrary, ..Distribution::default() };
                host_file(path, read)?
            }
            (None, _) if self.can_do_without_names() => HostList::default(),
            (None, _) => self.listed(Opt::Nodelist, read)?,
        };
        (self.hosts, self.host_list) = (list.hosts, list.text);
        if self.is_arbitrary() {
            return self
                .count_arbitrary_hosts(list.is_file)
                .map_err(|obstacle| self.settings.blame(obstacle));
        }
        self.hosts = self.hosts.iter().unique().cloned().collect();
        let named = self.hosts.len();
        match &mut self.nodes {
            None if named > 0 => self.nodes = Some(NodeCount { least: named, most: None }),
            Some(nodes) if !self.release.nodelist_is_a_choice => {
                nodes.least = nodes.least.max(named);
            }
            _ => {}
        }
        Ok(())
    }

    /// In `srun -N1 -w $NODE`, the name tells only which of the nodes the step gets.
    fn can_do_without_names(&self) -> bool {
        self.settings.needed(Opt::Nodelist).is_err()
            && self.tool == Tool::Srun
            && self.settings.is_written(Opt::Nodes)
            && !self.is_arbitrary()
    }

    /// A refusal of one of the named hosts, which points at the item that names it.
    pub fn blame_host<T: Into<Reason>>(&self, host: &Host, refusal: fn(Host) -> T) -> Obstacle {
        let names = |item: &&str| starred([*item]).is_ok_and(|hosts| hosts.contains(host));
        let item = file_items(self.host_list.known_start()).find(names);
        Obstacle::from(refusal(host.clone())).at(item.map(|item| self.host_list.place_of(item)))
    }

    fn count_arbitrary_hosts(&mut self, is_from_file: bool) -> Result<(), Obstacle> {
        if self.hosts.is_empty() {
            return Err(match self.settings.is_inherited(Opt::Distribution) {
                true => Obstacle::not_modelled("an arbitrary layout that the job chose"),
                false => {
                    OptionError::Needs(Opt::Distribution, "--nodelist or SLURM_HOSTFILE").into()
                }
            });
        }
        if self.release.refuses_nodes_beside_arbitrary && self.settings.is_written(Opt::Nodes) {
            return Err(OptionError::NodesBesideArbitrary.into());
        }
        let by_nodes = self.nodes.and_then(|nodes| nodes.most).filter(|_| is_from_file);
        let tasks = self.tasks.or(by_nodes).unwrap_or(self.hosts.len());
        if is_from_file {
            self.hosts.truncate(tasks);
        }
        if self.hosts.len() != tasks {
            return Err(StepError::HostCount { hosts: self.hosts.len(), tasks }.into());
        }
        self.tasks = Some(tasks);
        self.nodes = Some(NodeCount::exactly(self.hosts.iter().unique().count()));
        Ok(())
    }

    /// A value with a slash is the path of a file.
    fn listed(&self, option: Opt, read: ReadFile) -> Result<HostList, Obstacle> {
        let Some(text) = self.settings.value(option) else { return Ok(HostList::default()) };
        if text.known()?.contains('/') {
            return host_file(text, read);
        }
        let parse = |list| starred(hostlist::items(list));
        let hosts = self.settings.read_parts(option, "a host list such as n[1-4]", parse)?;
        Ok(HostList { hosts: hosts.unwrap_or_default(), text: text.clone(), is_file: false })
    }
}

#[derive(Default)]
struct HostList {
    hosts: Vec<Host>,
    text: Text,
    is_file: bool,
}

fn host_file(path: &Text, read: ReadFile) -> Result<HostList, Obstacle> {
    let doubt = |why| Obstacle::not_modelled(format!("the host file `{path}`, which {why},"));
    let text = read(path.known()?).ok_or_else(|| doubt("cannot be read here").at(path))?;
    let hosts = starred(file_items(text.known()?))
        .map_err(|item| doubt("is no plain list of hosts").at(text.place_of(item)).at(path))?;
    Ok(HostList { hosts, text, is_file: true })
}

fn file_items(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next()).flat_map(hostlist::items)
}

/// The items of a host list, in which `name*3` repeats a name. The error is the faulty item.
fn starred<'a>(items: impl IntoIterator<Item = &'a str>) -> Result<Vec<Host>, &'a str> {
    let mut hosts = Vec::new();
    for item in items {
        let (names, times) = item.split_once('*').unwrap_or((item, "1"));
        let (names, times) =
            hostlist::expand(names).ok().zip(values::per_job(times)).ok_or(item)?;
        if hosts.len() + names.len() * times > Launched::MAX_RANKS {
            return Err(item);
        }
        hosts.extend(names.into_iter().flat_map(|name| std::iter::repeat_n(name, times)));
    }
    Ok(hosts)
}
