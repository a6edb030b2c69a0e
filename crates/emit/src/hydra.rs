//! Hydra, which is the launcher of both MPICH and Intel MPI.

use itertools::Itertools;

use super::{Attachment, EmitError, Hosts, LaunchLine, Target, Word, hex_mask};

pub fn mpich<'a>(target: &Target<'a>) -> Result<LaunchLine<'a>, EmitError> {
    let mut line = distribute(target, "mpiexec", "-f")?;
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
    Ok(line)
}

pub fn intel<'a>(target: &Target<'a>) -> Result<LaunchLine<'a>, EmitError> {
    let mut line = distribute(target, "mpirun", "-machinefile")?;
    let mut set = |name, value: &str| line.variables.push((name, Word::Text(value.to_owned())));
    // Without this, a scheduler's own task counts override ours.
    set("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "off");
    // A node with fewer ranks than the list has domains ignores the list.
    let is_even = target.blocks().is_some_and(|mut counts| counts.all_equal());
    let common = target.common_bindings().filter(|_| is_even);
    match common {
        Some(ranks) => {
            set("I_MPI_PIN", "on");
            set(
                "I_MPI_PIN_DOMAIN",
                &format!("[{}]", ranks.iter().map(|rank| hex_mask(&rank.cpus)).format(",")),
            );
        }
        None => set("I_MPI_PIN", "off"),
    }
    line.ranks_bind_themselves = common.is_none();
    Ok(line)
}

fn distribute<'a>(
    target: &Target<'a>,
    name: &str,
    file_option: &str,
) -> Result<LaunchLine<'a>, EmitError> {
    let mut line = LaunchLine::new(target, name, "PMI_RANK");
    line.push_option("-np", target.plan.rank_count());
    match target.hosts {
        Hosts::Unknown if target.plan.node_count() == 1 => {}
        Hosts::Unknown => return Err(EmitError::NoHosts),
        Hosts::Pending if target.fills_in_order() => line.push_option("-ppn", target.fullest()),
        Hosts::Listed(_) | Hosts::Granted(_) | Hosts::Pending => {
            line.push([file_option]);
            line.words.push(Word::PATH);
            line.attachment = Some(Attachment::HostCounts(':'));
        }
    }
    Ok(line)
}
