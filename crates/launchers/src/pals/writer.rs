//! A plan for PALS.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::Allocation;
use rankplan_model::system::System;

use super::launcher::{NAME, Pals};
use crate::pbs;
use crate::plain::Form;
use crate::write::{HostFile, Hosts, LaunchLine, LineError, MAX_WORD, Properties, Target, Tie};
use crate::writer::{Claim, Dealing, Writer};

pub const WRITER: &dyn Writer = &Pals;

const PROPERTIES: Properties = Properties {
    scheduler: Some(Tie::UsuallyUnder(pbs::scheduler::NAME)),
    ..Properties::of("mpiexec")
};

impl Writer for Pals {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        if !target.fills_in_order() {
            return Err(LineError::cannot_deal(NAME.name, target));
        }
        line.push_option("-n", target.plan.rank_count());
        line.push_option("--ppn", target.fullest());
        name_hosts(target, line);
        let lists = target.common_bindings().map(|ranks| ranks.iter().map(|it| &it.cpus).join(":"));
        line.ranks_bind_themselves = lists.is_none();
        let binding = lists.map_or("none".to_owned(), |lists| format!("list:{lists}"));
        line.push([format!("--cpu-bind={binding}")]);
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        line.push_form(form);
        name_hosts(target, line);
        Some(())
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        line.push_option("-n", hosts.len());
        line.push_option("--ppn", 1);
        line.push_path("--hostfile");
        line.push(["--cpu-bind=none"]);
    }

    fn dealing(&self, _: bool) -> Option<Dealing> {
        Some(Dealing::Filling)
    }

    /// Only its folder tells it from another `mpiexec`.
    fn claim(&self, system: &dyn System, _: Option<&Allocation>) -> Option<Claim> {
        let path = system.find_program(Path::new(PROPERTIES.command))?;
        path.to_string_lossy().contains("pals").then_some(Claim::Installed)
    }
}

fn name_hosts(target: &Target, line: &mut LaunchLine) {
    if let Hosts::Listed(hosts) = target.hosts {
        match hosts.iter().join(",") {
            list if list.len() < MAX_WORD => line.push_option("--hosts", list),
            _ => {
                line.push_path("--hostfile");
                line.attach(HostFile::ByNode);
            }
        }
    }
}
