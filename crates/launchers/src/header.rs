//! What a scheduler's folder provides if scripts can be written for it.

use rankplan_model::choice::Choice;
use rankplan_model::cpuset::CpuSet;

use crate::scheduler::Scheduler;
use crate::write::{
    BadDirective, BatchRequest, Directive, DirectiveText, LaunchLine, Target, Unaskable,
};

/// What is true of a scheduler's scripts whatever the plan.
pub struct HeaderFormat {
    /// What `--header` calls it.
    pub name: Choice,
    /// Starts each directive.
    pub mark: &'static str,
    /// A command that must come before all others.
    pub prologue: Option<&'static str>,
    /// A command that prints each of the job's hosts. Without one, only the scheduler's own
    /// launcher finds them.
    pub list_hosts: Option<&'static str>,
    pub limits_memory: bool,
    /// It gives a job that asks for no memory the site's default, whether or not that fits.
    pub rations_memory: bool,
    pub takes_unlimited_time: bool,
    pub takes_several_queues: bool,
    /// It can name a QOS, and choose among the kinds of node in a partition.
    pub takes_qos_and_kind: bool,
}

pub trait HeaderWriter: Scheduler {
    fn format(&self) -> &'static HeaderFormat;

    /// They ask for whole nodes, because one list of CPUs must hold on all. Each is without the mark.
    fn directives(&self, target: &Target, request: &BatchRequest) -> Vec<String>;

    /// The options in a line that a user or a profile wrote.
    fn read(&self, line: &DirectiveText) -> Result<Vec<Directive>, BadDirective> {
        line.options()?;
        Ok(vec![Directive::Other(line.clone())])
    }

    /// Refuses nodes that it cannot be asked for.
    fn vet(&self, _: &Target) -> Result<(), Unaskable> {
        Ok(())
    }

    /// Makes `line` start the target in a job that has these directives.
    fn adapt(&self, _: &mut LaunchLine, _: &Target) {}

    /// Lets `line` run beside others in one job.
    fn share_job(&self, _: &mut LaunchLine) {}

    /// Whether a job gets the GPUs of its nodes with no directive for them.
    fn gives_gpus_unasked(&self, request: &BatchRequest) -> bool {
        request.has_gpus_unasked
    }

    /// The directive for the target's hosts, if they are named and one option can say them.
    fn named_hosts(&self, _: &Target) -> Option<String> {
        None
    }

    /// The directives after which a job with the lines of `header` has all threads of its cores.
    fn all_threads(&self, _: &Target, _: &BatchRequest, _header: &[&str]) -> Vec<String> {
        Vec::new()
    }

    /// The shell's word for the number of a job's nodes. Outside a job it may be `planned`.
    fn count_nodes(&self, _planned: u32) -> String {
        format!("$({} | wc -l)", self.format().list_hosts.unwrap_or("hostname"))
    }

    /// The starts of the words that `line` need not have in a job with these `directives`, however
    /// many nodes it gets.
    fn inherited(&self, _: &LaunchLine, _directives: &[String]) -> &'static [&'static str] {
        &[]
    }

    /// For a script without a header: bash that stops it if a job of this scheduler's lacks some
    /// of `cpus` on any node.
    fn grant_check(&self, _cpus: &CpuSet) -> Option<String> {
        None
    }

    /// Nothing if the scheduler's own launcher can ask for whole nodes by itself.
    fn allocation_command(&self) -> Option<AllocationCommand> {
        None
    }
}

/// The words that run a command in an allocation for the target, as a header would ask for it.
pub type AllocationCommand = fn(&Target, &BatchRequest) -> Vec<String>;
