//! What is true of a launcher whatever the plan.

pub struct Properties {
    /// Its usual executable.
    pub command: &'static str,
    /// What distributions call that when they install several MPIs at once.
    pub other_commands: &'static [&'static str],
    /// What its `--version` says before the release of its MPI. Only an MPI's mpirun has any.
    pub version_marks: &'static [&'static str],
    pub scheduler: Option<Tie>,
    /// A script for it always asks its scheduler for nodes.
    pub needs_header: bool,
    /// The option that passes a variable to the ranks, if it does not pass all.
    pub export_option: Option<&'static str>,
    /// Parts of the options of a program that it takes for its own, or respells.
    pub misread_options: &'static [&'static str],
    /// It counts CPUs over the cgroup that it finds, which may not be the plan's.
    pub counts_over_cgroup: bool,
    /// At some sites it binds nothing, whatever it is told.
    pub may_leave_unbound: bool,
    /// It takes an allocation's hosts in the scheduler's order, whichever order it is given.
    pub reorders_hosts: bool,
    /// It takes the name of a scheduler that is to start the ranks. Without that, a file of
    /// hosts makes the launcher go through ssh.
    pub bootstrap_variable: Option<&'static str>,
    /// With these, a user has it reach the nodes in another way than through the scheduler.
    pub remote_shell_variables: &'static [&'static str],
    /// Shell that gives a rank the host of rank 0, if the launcher picks the nodes only as it starts.
    pub first_host_in_rank: Option<&'static str>,
    /// It starts ranks on its own host only, tells them where to meet, and gives them one OpenMP
    /// thread unless it is told a number.
    pub is_agent: bool,
    /// Several of it can run at once in one job, each on the CPUs that it is given.
    pub starts_copies: bool,
}

/// How a launcher stands to the scheduler of this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    PartOf(&'static str),
    UsuallyUnder(&'static str),
}

impl Properties {
    /// Of a launcher that has no peculiarity.
    pub const fn of(command: &'static str) -> Self {
        Self {
            command,
            other_commands: &[],
            version_marks: &[],
            scheduler: None,
            needs_header: false,
            export_option: None,
            misread_options: &[],
            counts_over_cgroup: false,
            may_leave_unbound: false,
            reorders_hosts: false,
            bootstrap_variable: None,
            remote_shell_variables: &[],
            first_host_in_rank: None,
            is_agent: false,
            starts_copies: false,
        }
    }

    /// The scheduler whose own launcher it is.
    pub fn part_of(&self) -> Option<&'static str> {
        match self.scheduler? {
            Tie::PartOf(scheduler) => Some(scheduler),
            Tie::UsuallyUnder(_) => None,
        }
    }
}

impl Tie {
    pub fn scheduler(self) -> &'static str {
        let (Self::PartOf(scheduler) | Self::UsuallyUnder(scheduler)) = self;
        scheduler
    }
}
