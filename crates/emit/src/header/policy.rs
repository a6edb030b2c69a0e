//! What a site's policy adds to a header, and what it has against the job.

use rankplan_launchers::HeaderWriter;
use rankplan_launchers::policy;
use rankplan_launchers::write::{BadDirective, BatchRequest, DirectiveText, Selection, Target};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Job, Partition, Site};
use rankplan_model::prose::pick;
use rankplan_model::units::TimeLimit;

use super::kind::{self, Choice};
use super::{limits, memory};

pub struct Policy<'a> {
    pub site: &'a Site,
    pub writer: &'a dyn HeaderWriter,
    pub target: &'a Target<'a>,
    pub job: &'a Job,
    /// A directive names the partition, and the plan was made without knowing that.
    pub is_redirected: bool,
}

impl<'a> Policy<'a> {
    pub fn apply(&self, request: &mut BatchRequest) -> Result<Vec<Finding>, BadDirective> {
        let Some(planned) = self.job.groups.iter().find_map(|group| group.partition.as_ref())
        else {
            return Ok(Vec::new());
        };
        let names_scheduler = self.site.scheduler.is_some() || self.site.slurm.is_some();
        if names_scheduler && self.site.is_published() && !self.site.runs(self.writer.name()) {
            request.partition.take_if(|_| !self.names_partition());
            return Ok(Vec::new());
        }
        // The job's own copy lacks the limits of a default that is only inferred.
        let named = request.partition.as_ref().map_or(planned.name.as_str(), DirectiveText::as_str);
        let (mut findings, alike) = (Vec::new(), self.same_nodes_in(named, planned));
        let unknown = (self.is_redirected && alike.is_none()).then(|| planned.as_unknown(named));
        let mut kind = alike.or(unknown.as_ref()).unwrap_or(planned);
        findings.extend(named.split(',').filter_map(|name| self.wrong_partition(name, planned)));
        if let Some(other) = self.roomier(kind, request) {
            let (usual, name) = (&kind.name, &other.name);
            let message = format!("{usual} does not take this job, so the header asks for {name}");
            findings.push(Code::Assumed.note(message).advice("choose another partition with -p"));
            request.partition = Some(name.parse()?);
            kind = other;
        }
        request
            .partition
            .take_if(|name| kind.unnamed && self.site.partitions.contains_key(name.as_str()));
        findings.extend(self.select(kind, request)?);
        self.leave_out_what_comes_along(kind, request);

        if self.writer.format().rations_memory {
            findings.extend(memory::keep_within(kind, self.job, self.target.plan, request));
        }

        let account = request.account.as_ref();
        findings.extend(account.and_then(|name| policy::foreign_account(kind, name.as_str())));
        findings.extend(limits::refused_options(kind, &request.further));
        let qos = self.qos_in(kind, request);
        findings.extend(match qos.as_deref() {
            Some(qos) => self.unknown_qos(kind, qos),
            None => missing_qos(kind),
        });
        let size = limits::size(self.target.plan, kind, request.time);
        findings.extend(limits::findings(kind, qos.as_deref(), size));
        self.add_directives(kind, request)?;
        findings.extend(policy::unmet_requirements(kind, request.account.is_some(), |name| {
            missing(name, request)
        }));
        if let Some((option, account)) = kind.account_option.as_ref().zip(request.account.as_ref())
        {
            request.further.insert(0, format!("{option} {}", account.as_str()).parse()?);
            request.account = None;
        }
        Ok(findings)
    }

    fn names_partition(&self) -> bool {
        let options = &self.job.options;
        let mut nodes = options.node_group.iter().chain([&options.node]);
        self.is_redirected || nodes.any(|node| node.partition.is_some())
    }

    fn wrong_partition(&self, name: &str, planned: &Partition) -> Option<Finding> {
        let known = self.site.partitions.keys().map(String::as_str);
        if !self.site.partitions.contains_key(name) {
            let what = format!("partition `{name}`");
            return Some(policy::unlisted(&what, name, known, self.site.incomplete));
        }
        (self.is_redirected && self.same_nodes_in(name, planned).is_none()).then(|| {
            Code::DoesNotFit
                .error(format!("partition {name} has other nodes than the plan is for"))
                .advice(format!("give -p {name} in place of the directive"))
        })
    }

    fn same_nodes_in(&self, partition: &str, planned: &Partition) -> Option<&'a Partition> {
        let kinds = self.site.partitions.get(partition)?.each_kind().iter();
        kinds
            .filter(|kind| kind.describes_same_nodes(planned))
            .min_by_key(|kind| (kind.memory != planned.memory, kind.hosts != planned.hosts))
    }

    /// For a job that names no partition and that a centre's usual one does not take: the smallest
    /// with the same nodes that does.
    fn roomier(&self, usual: &Partition, request: &BatchRequest) -> Option<&'a Partition> {
        let takes_job = |kind: &Partition| {
            let size = limits::size(self.target.plan, kind, request.time);
            limits::broken(kind, self.qos_in(kind, request).as_deref(), size).is_empty()
        };
        let is_open = !self.names_partition() && request.qos.is_none();
        if !is_open || !self.site.is_published() || takes_job(usual) {
            return None;
        }
        let alike = self.site.partitions.keys().filter_map(|name| self.same_nodes_in(name, usual));
        alike.filter(|kind| kind.memory == usual.memory && takes_job(kind)).min_by_key(|kind| {
            let limits = &kind.limits;
            (limits.max_nodes.unwrap_or(u32::MAX), limits.max_time.unwrap_or(TimeLimit::Unlimited))
        })
    }

    fn select(
        &self,
        kind: &Partition,
        request: &mut BatchRequest,
    ) -> Result<Option<Finding>, BadDirective> {
        let partition = self.site.partitions.get(&kind.name).filter(|_| self.job.groups.len() == 1);
        let Some(partition) = partition else { return Ok(None) };
        let names_hosts = self.target.hosts.names().is_some();
        match kind::choose(partition, kind)? {
            Choice::Needless => {}
            Choice::By(Selection::Without(_)) | Choice::Impossible if names_hosts => {}
            Choice::By(selection) if self.writer.format().takes_qos_and_kind => {
                request.selection = Some(selection);
            }
            // The profile's own directives are there to do it.
            _ if !kind.directives.is_empty() || names_hosts => {}
            _ => {
                let message = format!(
                    "partition {} has other kinds of node, and the header cannot keep the job off them",
                    kind.name
                );
                let advice = "name the hosts with -w, or choose the kind with --directive";
                return Ok(Some(Code::Assumed.warning(message).advice(advice)));
            }
        }
        Ok(None)
    }

    /// Some centres refuse a request for what every job gets anyway.
    fn leave_out_what_comes_along(&self, kind: &Partition, request: &mut BatchRequest) {
        let is_whole = self.site.is_published() && kind.exclusive;
        let rations = [
            kind.default_memory_per_cpu,
            kind.default_memory_per_gpu,
            kind.default_memory_per_node,
        ];
        if is_whole && rations.iter().all(Option::is_none) {
            request.memory.clear();
        }
        request.has_gpus_unasked = is_whole && !kind.required.iter().any(|name| name == "gpus");
    }

    fn unknown_qos(&self, kind: &Partition, qos: &str) -> Option<Finding> {
        let known = kind.qos.keys().map(|name| (name.as_str(), ()));
        let cause = pick("QOS", qos, known).err().filter(|_| !kind.qos.is_empty())?.to_string();
        Some(match self.site.incomplete {
            true => {
                Code::JobRefused.warning(cause).detail("the site may have more than its profile")
            }
            false => Code::JobRefused.error(cause),
        })
    }

    /// The site's go before the user's, which displace them.
    fn add_directives(
        &self,
        kind: &Partition,
        request: &mut BatchRequest,
    ) -> Result<(), BadDirective> {
        let threads = self.threads_to_ask(kind);
        request.threads_per_core = threads.filter(|_| kind.all_threads.is_none());
        request.gpu_directive.clone_from(&kind.gpu_directive);
        let refused = kind.refused_options.iter();
        request.unwanted = refused.map(|it| it.trim_start_matches('-').to_owned()).collect();
        let own =
            self.read(kind.directives.iter().chain(threads.and(kind.all_threads.as_ref())))?;
        request.account = request.account.take().or(own.account);
        request.partition = request.partition.take().or(own.partition);
        request.qos = request.qos.take().or(own.qos);
        request.time = request.time.or(own.time);
        request.further.splice(..0, own.further);
        Ok(())
    }

    fn read<'t>(
        &self,
        lines: impl Iterator<Item = &'t String>,
    ) -> Result<BatchRequest, BadDirective> {
        let mut request = BatchRequest::default();
        for line in lines {
            self.writer.read(&line.parse()?)?.into_iter().for_each(|it| request.add(it));
        }
        Ok(request)
    }

    /// The one that the header would name.
    fn qos_in(&self, kind: &Partition, request: &BatchRequest) -> Option<String> {
        let qos = request.qos.clone().or_else(|| self.read(kind.directives.iter()).ok()?.qos)?;
        Some(qos.as_str().to_lowercase())
    }

    /// All that a core has, if the plan uses more than the site gives or has more ranks than that.
    fn threads_to_ask(&self, kind: &Partition) -> Option<u32> {
        let (plan, given) = (self.target.plan, kind.threads_per_core? as usize);
        let needs = plan.layouts.iter().filter_map(|layout| {
            let cores = plan.topology_of(layout).threads_by_core();
            let later = cores.iter().flat_map(|threads| threads.iter().skip(given)).copied();
            let later = later.collect();
            let uses_later = layout.ranks.iter().any(|rank| rank.cpus.intersects(&later));
            let is_crowded = layout.ranks.len() > cores.len() * given;
            cores
                .iter()
                .map(Vec::len)
                .max()
                .filter(|&all| all > given && (uses_later || is_crowded))
        });
        needs.max().map(|threads| threads as u32)
    }
}

fn missing_qos(kind: &Partition) -> Option<Finding> {
    let finding = policy::barred_default_qos(kind)?;
    let is_inferred = kind.is_inferred("qos") || kind.is_inferred("default-qos");
    Some(if is_inferred { Finding { severity: Severity::Warning, ..finding } } else { finding })
}

/// The flag for a name in `required`, unless the header has it.
fn missing(name: &str, request: &BatchRequest) -> Option<String> {
    let is_written = |option: &DirectiveText| option.as_str().contains(&format!("{name}="));
    let (is_given, flag) = match name {
        "account" => (request.account.is_some(), "-A".to_owned()),
        "time" => (request.time.is_some(), "-t".to_owned()),
        "partition" => (request.partition.is_some(), "-p".to_owned()),
        "qos" => (request.qos.is_some(), "--qos".to_owned()),
        "nodes" | "gpus" => return None,
        _ => (
            name == "constraint" && matches!(request.selection, Some(Selection::Feature(_))),
            format!("a --directive for {name}"),
        ),
    };
    (!is_given && !request.further.iter().any(is_written)).then_some(flag)
}
