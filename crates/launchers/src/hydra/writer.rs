//! A plan for Hydra.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;

use super::launcher::Hydra;
use crate::plain::Form;
use crate::slurm;
use crate::write::{HostFile, Hosts, LaunchLine, LineError, Properties, Target};
use crate::writer::Writer;

pub const WRITER: &dyn Writer = &Hydra;

pub const REMOTE_SHELL_VARIABLES: &[&str] = &["HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"];

const PROPERTIES: Properties = Properties {
    remote_shell_variables: REMOTE_SHELL_VARIABLES,
    other_commands: &["mpiexec.mpich", "mpirun.mpich", "mpiexec.hydra"],
    version_marks: &["HYDRA"],
    starts_copies: true,
    ..Properties::of("mpiexec")
};

impl Writer for Hydra {
    fn properties(&self) -> &'static Properties {
        &PROPERTIES
    }

    fn write(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        distribute(target, "-f", line)?;
        // Hydra binds only the first stretch of ranks on each host.
        match target.common_bindings().filter(|_| target.blocks().is_some()) {
            Some(ranks) => {
                let lists = ranks.iter().map(|rank| rank.cpus.to_string().replace(',', "+"));
                line.push_option("-bind-to", format!("user:{}", lists.format(",")));
            }
            None => {
                line.push_option("-bind-to", "none");
                line.ranks_bind_themselves = true;
            }
        }
        Ok(())
    }

    fn write_plain(&self, target: &Target, form: &Form, line: &mut LaunchLine) -> Option<()> {
        line.push_form(form);
        if let Some(hosts) = target.hosts.names() {
            line.push_option("-hosts", hosts.iter().format(","));
        }
        Some(())
    }

    fn write_copy(&self, target: &Target, line: &mut LaunchLine) -> Result<(), LineError> {
        distribute_copy(target, "-f", line);
        line.push_option("-bind-to", "none");
        Ok(())
    }

    /// Each line of the file becomes a node with a proxy of its own. `-rankmap` is no way out: up to
    /// 4.2 it moves no rank, and 5.0 hangs on a map in which two stretches repeat, as those of boxes do.
    fn drawback(&self, target: &Target, scheduler: Option<&str>) -> Option<Finding> {
        target.returns_to_nodes().then(|| match scheduler {
            Some(slurm::NAME) => Code::LauncherLimit
                .error("in a job of Slurm's, Hydra hangs if the ranks come back to a node that they have left")
                .advice("use --launcher srun, or `rankplan run` with HYDRA_LAUNCHER=ssh if the site allows that"),
            _ => target.scattered("Hydra"),
        })
    }

    fn write_probe(&self, hosts: &[&Host], line: &mut LaunchLine) {
        distribute_probes(hosts, line);
        line.push_option("-bind-to", "none");
    }
}

/// Gives each host its ranks, in any launcher that is built on Hydra.
pub fn distribute(
    target: &Target,
    file_option: &str,
    line: &mut LaunchLine,
) -> Result<(), LineError> {
    line.push_option("-np", target.plan.rank_count());
    match target.hosts {
        Hosts::Unknown if target.plan.node_count() == 1 => {}
        Hosts::Unknown => return Err(LineError::NoHosts),
        Hosts::Pending if target.fills_in_order() => line.push_option("-ppn", target.fullest()),
        Hosts::Listed(_) | Hosts::Granted(_) | Hosts::Pending => {
            line.push_path(file_option);
            line.attach(HostFile::Counts(':'));
        }
    }
    Ok(())
}

/// The same for any of the target's copies, whose ranks then bind themselves.
pub fn distribute_copy(target: &Target, file_option: &str, line: &mut LaunchLine) {
    line.push_option("-np", target.plan.ranks_per_copy());
    if target.plan.node_count() > 1 || target.hosts.names().is_some() {
        let hosts = line.hosts_of_copy();
        line.push([file_option]);
        line.arguments.push(hosts);
    }
    line.ranks_bind_themselves = true;
}

pub fn distribute_probes(hosts: &[&Host], line: &mut LaunchLine) {
    line.push_option("-np", hosts.len());
    line.push_option("-ppn", 1);
    line.push_path("-f");
}
