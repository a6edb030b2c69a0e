//! A plan of one node for torchrun, whose workers bind themselves.

use rankplan_model::hostlist::Host;

use super::launcher::Torchrun;
use crate::write::{Hosts, LaunchLine, LineError, Properties, Target};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Torchrun;

const PROPERTIES: Properties = Properties {
    is_agent: true,
    starts_copies: true,
    misread_options: &["-"],
    ..Properties::of("torchrun")
};

impl Writer for Torchrun {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        if target.plan.node_count() > 1 || matches!(target.hosts, Hosts::Listed(_)) {
            return Err(LineError::OtherHosts(PROPERTIES.command));
        }
        start(target.plan.ranks_per_copy(), line);
        line.ranks_bind_themselves = true;
        Ok(())
    }

    fn write_copy(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        self.write(target, line)
    }

    fn write_probe(&self, _: &[&Host], line: &mut LaunchLine) {
        start(1, line);
    }
}

/// Releases before 2.0 know only the names with underscores.
fn start(workers: u32, line: &mut LaunchLine) {
    line.push(["--standalone"]);
    line.push_option("--nproc_per_node", workers);
    line.push(["--no_python"]);
}
