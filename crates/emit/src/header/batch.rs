//! The scheduler's directives at the top of a script.

use std::iter::once;

use itertools::Itertools;
use rankplan_launchers::write::{
    BadDirective, BatchRequest, DirectiveText, Hosts, Target, Unaskable,
};
use rankplan_launchers::{HeaderWriter, NamedHeader, NamedLauncher, Place};
use rankplan_model::finding::Finding;
use rankplan_model::job::{Job, Site};
use rankplan_model::units::TimeLimit;

use super::policy::Policy;
use super::{memory, partition};
use crate::error::EmitError;

/// What the user asks of the scheduler, beside the job's nodes.
#[derive(Clone, Debug, Default)]
pub struct HeaderOptions {
    pub scheduler: Option<NamedHeader>,
    pub account: Option<DirectiveText>,
    pub job_name: Option<DirectiveText>,
    pub time: Option<TimeLimit>,
    pub qos: Option<DirectiveText>,
    pub directives: Vec<DirectiveText>,
}

#[derive(Clone, Debug)]
pub struct Header {
    pub scheduler: NamedHeader,
    pub request: BatchRequest,
    /// The site's shell code for the start of a script.
    pub(crate) setup: Vec<String>,
    /// Where the job is at odds with its site's policy.
    pub findings: Vec<Finding>,
}

#[derive(Debug, thiserror::Error)]
pub enum HeaderError {
    #[error(transparent)]
    Directive(#[from] BadDirective),
    #[error("{0} belongs in a batch header, and --header none writes none; drop one of them")]
    NoHeader(&'static str),
    #[error("a {0} header cannot name a QOS; drop --qos, and choose a queue with -p")]
    NoQos(&'static str),
    #[error(
        "a {0} header cannot ask for unlimited time; give -t a limit, or leave it to the queue"
    )]
    Unlimited(&'static str),
    #[error(
        "{scheduler} takes one queue for a job, and not {queues}; give -p one that has all its nodes"
    )]
    SeveralQueues { scheduler: &'static str, queues: String },
    #[error(
        "a {scheduler} header needs --launcher {launcher}, since no other launcher is told {scheduler}'s hosts"
    )]
    OtherLauncher { scheduler: &'static str, launcher: NamedLauncher },
}

impl Header {
    /// Unless it is named, the header is that of the site's or the launcher's scheduler, or none if
    /// nothing calls for one.
    pub fn new(
        options: HeaderOptions,
        launcher: NamedLauncher,
        target: &Target,
        job: &Job,
        site: Option<&Site>,
    ) -> Result<Self, HeaderError> {
        let HeaderOptions { scheduler, account, job_name, time, qos, directives } = options;
        let flags = [
            ("-t", time.is_some()),
            ("-A", account.is_some()),
            ("-J", job_name.is_some()),
            ("--qos", qos.is_some()),
            ("--directive", !directives.is_empty()),
        ];
        let flag = flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag));
        let mut nodes = job.options.node_group.iter().chain([&job.options.node]);
        let is_wanted = flag.is_some() || nodes.any(|node| node.partition.is_some());
        let scheduler = scheduler.unwrap_or_else(|| implied(launcher, site, is_wanted));

        let queues = partition::holding(job, target.hosts).unwrap_or_default();
        let partitions = job.groups.iter().filter_map(|group| group.partition.as_ref());
        let setup = partitions.map(|it| &it.setup).unique().flatten().cloned().collect();
        let Some(writer) = scheduler.0 else {
            let (request, findings) = Default::default();
            let header = Self { scheduler, request, setup, findings };
            return flag.map_or(Ok(header), |flag| Err(HeaderError::NoHeader(flag)));
        };
        let (name, format) = (writer.name(), writer.format());
        if time == Some(TimeLimit::Unlimited) && !format.takes_unlimited_time {
            return Err(HeaderError::Unlimited(name));
        }
        if qos.is_some() && !format.takes_qos_and_kind {
            return Err(HeaderError::NoQos(name));
        }
        if let Some(list) = queues.as_ref().filter(|list| list.contains(','))
            && !format.takes_several_queues
        {
            return Err(HeaderError::SeveralQueues { scheduler: name, queues: list.clone() });
        }
        if let Some(own) = scheduler.launcher().filter(|&own| own != launcher)
            && format.list_hosts.is_none()
        {
            return Err(HeaderError::OtherLauncher { scheduler: name, launcher: own });
        }
        let mut asked = BatchRequest {
            job_name,
            account,
            time,
            qos,
            launchers: once(launcher.to_string())
                .chain(site.and_then(|it| it.launcher.clone()))
                .collect(),
            ..Default::default()
        };
        for line in &directives {
            writer.read(line)?.into_iter().for_each(|directive| asked.add(directive));
        }
        let (request, findings) = complete(asked, writer, target, job, site)?;
        Ok(Self { scheduler, request, setup, findings })
    }

    /// Refuses a header that must not be written.
    pub fn vet(&self, target: &Target, job: &Job) -> Result<(), Unaskable> {
        self.scheduler.0.map_or(Ok(()), |writer| vet(writer, target, job))
    }

    /// The GPUs that it asks for on each node.
    pub fn gpus_to_ask(&self, target: &Target) -> Option<u32> {
        let come_along = self.scheduler.0?.gives_gpus_unasked(&self.request);
        target.gpus_to_ask(0).filter(|_| !come_along).map(|gpus| gpus as u32)
    }

    /// Whether it asks for GPUs by a total, which another number of nodes would leave as it is.
    pub(crate) fn counts_whole_job(&self, target: &Target) -> bool {
        let is_total = |it: &DirectiveText| it.as_str().starts_with("--gpus=");
        let of_site = self.request.gpu_directive.as_ref().is_some_and(|it| it.contains("{job}"));
        target.has_gpus() && (of_site || self.request.further.iter().any(is_total))
    }

    /// Where a launch line under this header runs.
    pub fn place<'a>(&'a self, job: &'a Job, site: Option<&'a Site>) -> Place<'a> {
        Place { job, site, header: self.scheduler.0.map(|writer| (writer, &self.request)) }
    }

    pub fn lines(&self, target: &Target) -> Result<Vec<String>, EmitError> {
        let Some(writer) = self.scheduler.0 else { return Ok(Vec::new()) };
        if target.plan.machines.len() > 1 && !matches!(target.hosts, Hosts::Listed(_)) {
            return Err(EmitError::MixedNodes);
        }
        let (mark, directives) = (writer.format().mark, writer.directives(target, &self.request));
        Ok(directives.iter().map(|directive| format!("{mark} {directive}")).collect())
    }
}

/// `asked`, with what the job and its site add.
fn complete(
    mut asked: BatchRequest,
    writer: &dyn HeaderWriter,
    target: &Target,
    job: &Job,
    site: Option<&Site>,
) -> Result<(BatchRequest, Vec<Finding>), BadDirective> {
    let queues = partition::holding(job, target.hosts).unwrap_or_default();
    let is_redirected = asked.partition.is_some();
    asked.partition = asked.partition.or(queues.map(|list| list.parse()).transpose()?);
    asked.memory = memory::to_ask(job, target.plan);
    let policy = site.map(|site| Policy { site, writer, target, job, is_redirected });
    let findings = policy.map(|policy| policy.apply(&mut asked)).transpose()?;
    Ok((asked, findings.unwrap_or_default()))
}

fn implied(launcher: NamedLauncher, site: Option<&Site>, is_wanted: bool) -> NamedHeader {
    let of_launcher = NamedHeader::of_launcher(launcher).0;
    let needed = of_launcher.filter(|_| launcher.writer(None).properties().needs_header);
    let wanted = of_launcher.or(NamedHeader::usual().0).filter(|_| is_wanted);
    NamedHeader(needed.or(NamedHeader::at(site).0).or(wanted))
}

fn vet(writer: &dyn HeaderWriter, target: &Target, job: &Job) -> Result<(), Unaskable> {
    writer.vet(target)?;
    if writer.format().limits_memory {
        memory::vet(job, target.plan)?;
    }
    partition::holding(job, target.hosts).map(drop)
}

/// The command that gets a launcher the nodes which a header would ask for. Nothing if it needs none.
pub fn allocation_command(
    launcher: NamedLauncher,
    target: &Target,
    job: &Job,
    site: Option<&Site>,
) -> Result<Option<Vec<String>>, Unaskable> {
    let Some(writer) = NamedHeader::of_launcher(launcher).0 else { return Ok(None) };
    let Some(command) = writer.allocation_command() else { return Ok(None) };
    vet(writer, target, job)?;
    // The scheduler is at hand to say what it refuses.
    let (request, _) = complete(BatchRequest::default(), writer, target, job, site)?;
    Ok(Some(command(target, &request)))
}
