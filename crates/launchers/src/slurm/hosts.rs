//! The nodes that a request names, in its options or in a host file.

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};

use super::error::{Obstacle, OptionError, StepError};
use super::request::Request;
use super::since;
use super::values::{self, Distribution, NodeCount, OverNodes};
use crate::Launched;
use crate::plain::Environment;

type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Request {
    /// Fills in the hosts, and the counts of nodes and tasks that follow from them.
    pub fn name_hosts(
        &mut self,
        environment: &Environment,
        read: ReadFile,
    ) -> Result<(), Obstacle> {
        self.excluded = self.listed("exclude", read)?;
        let was_arbitrary = self.is_arbitrary();
        if was_arbitrary {
            self.tasks = self.tasks.filter(|_| !self.settings.is_inherited("ntasks"));
            self.nodes = self.nodes.filter(|_| !self.settings.is_inherited("nodes"));
        }
        let mut is_from_file = true;
        self.hosts = match (self.settings.text("nodefile"), self.settings.text("nodelist")) {
            (Some(path), _) => host_file(path, read)?,
            (None, Some(list)) => {
                is_from_file = list.contains('/');
                self.listed("nodelist", read)?
            }
            (None, None) => match environment.get("SLURM_HOSTFILE") {
                Some(path) => {
                    self.distribution =
                        Distribution { nodes: OverNodes::Arbitrary, ..Distribution::default() };
                    host_file(path, read)?
                }
                None => Vec::new(),
            },
        };
        if self.is_arbitrary() {
            return self.count_arbitrary_hosts(is_from_file);
        }
        self.hosts = self.hosts.iter().unique().cloned().collect();
        let named = self.hosts.len();
        match &mut self.nodes {
            None if named > 0 => self.nodes = Some(NodeCount { least: named, most: None }),
            Some(nodes) if self.version < since::NODELIST_IS_A_CHOICE => {
                nodes.least = nodes.least.max(named);
            }
            _ => {}
        }
        Ok(())
    }

    fn count_arbitrary_hosts(&mut self, is_from_file: bool) -> Result<(), Obstacle> {
        if self.hosts.is_empty() {
            return Err(match self.settings.is_inherited("distribution") {
                true => Obstacle::not_modelled("an arbitrary layout that the job chose"),
                false => OptionError::Needs("distribution", "--nodelist or SLURM_HOSTFILE").into(),
            });
        }
        if self.version >= since::ARBITRARY_COUNTS_NODES && self.settings.is_written("nodes") {
            return Err(OptionError::Conflict("distribution=arbitrary", "nodes").into());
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
    fn listed(&self, option: &'static str, read: ReadFile) -> Result<Vec<Host>, Obstacle> {
        if let Some(path) = self.settings.text(option).filter(|text| text.contains('/')) {
            return host_file(path, read);
        }
        let hosts = self.settings.read(option, "a host list such as n[1-4]", starred)?;
        Ok(hosts.unwrap_or_default())
    }
}

fn host_file(path: &str, read: ReadFile) -> Result<Vec<Host>, Obstacle> {
    let unknown = |why| Obstacle::not_modelled(format!("the host file `{path}`, which {why},"));
    let text = read(path).ok_or_else(|| unknown("cannot be read here"))?;
    let list = text.lines().filter_map(|line| line.split('#').next()).join(",");
    starred(&list).ok_or_else(|| unknown("is no plain list of hosts"))
}

/// A host list in which `name*3` repeats a name.
fn starred(list: &str) -> Option<Vec<Host>> {
    let mut hosts = Vec::new();
    for item in hostlist::items(list) {
        let (names, times) = item.split_once('*').unwrap_or((item, "1"));
        let (names, times) = (hostlist::expand(names).ok()?, values::per_job(times)?);
        if hosts.len() + names.len() * times > Launched::MAX_RANKS {
            return None;
        }
        hosts.extend(names.into_iter().flat_map(|name| std::iter::repeat_n(name, times)));
    }
    Some(hosts)
}
