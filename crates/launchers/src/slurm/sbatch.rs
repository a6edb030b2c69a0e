//! A script given to sbatch: its allocation, or why it gets none.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};

use super::allocation::Allocation;
use super::arguments::Parser;
use super::directives::{self, Located};
use super::error::{Obstacle, OptionError, ScriptError};
use super::misfit::Misfit;
use super::options::Tool;
use super::request::Request;
use super::settings::Settings;
use super::values::{NodeCount, OverNodes};
use super::{BatchJob, Cluster, Submission, foreign, repair, since};
use crate::plain::Environment;
use crate::{GrantedNode, Nodes};

/// Slurm's own limit on the components of a heterogeneous job.
const MAX_COMPONENTS: usize = 128;

/// `script` is the file as saved, with any byte-order mark and CRLF. `options` are sbatch's own,
/// up to the script's name, and `environment` is sbatch's.
pub fn submit(
    script: &str,
    options: &[String],
    environment: &Environment,
    cluster: &Cluster,
) -> Submission {
    let sbatch = Sbatch { options, environment, cluster };
    let mut findings = directives::misread(script, cluster.version);
    findings.extend(since::doubt(cluster.version));
    let job = match sbatch.allocate(script) {
        Ok(allocation) => {
            findings.extend(allocation.findings.iter().map(|finding| match finding.code {
                Code::JobPends => sbatch.with_shorter_time(finding, script, &allocation),
                _ => finding.clone(),
            }));
            Some(BatchJob::new(allocation, environment))
        }
        Err(located) => {
            findings.push(sbatch.explain(script, located));
            None
        }
    };
    findings.sort_by_key(|finding| finding.line);
    Submission { job, findings }
}

/// How many of sbatch's arguments are options; the script's name follows them.
pub fn sbatch_option_count(arguments: &[String]) -> usize {
    let mut parser = Parser::new(Tool::Sbatch, since::NEWEST_MODELLED, arguments);
    // An unknown option is passed over here, for `submit` to report.
    while parser.options().is_err() {}
    parser.position
}

struct Sbatch<'a> {
    options: &'a [String],
    environment: &'a Environment,
    cluster: &'a Cluster<'a>,
}

impl Sbatch<'_> {
    /// The command line beats variables, which beat the script.
    fn components(&self, script: &str) -> Result<Vec<Settings>, Located> {
        let version = self.cluster.version;
        let mut components = directives::read(script, version)?;
        let mut parser = Parser::new(Tool::Sbatch, version, self.options);
        let arguments = parser.options().map_err(|error| (error, None))?;
        if parser.position < self.options.len() || components.len() > MAX_COMPONENTS {
            return Err((heterogeneous(), None));
        }
        let ignores_pbs = arguments.iter().any(|argument| argument.key == "ignore-pbs")
            || self.environment.contains_key("SBATCH_IGNORE_PBS");
        for settings in &mut components {
            if !ignores_pbs && !settings.has("ignore-pbs") {
                foreign::add(script, version, settings)?;
            }
            settings.add_variables(Tool::Sbatch, version, self.environment);
        }
        components[0].add_arguments(arguments);
        Ok(components)
    }

    fn allocate(&self, script: &str) -> Result<Allocation, Located> {
        let allocate = |settings: &Settings| {
            self.allocate_component(settings).map_err(|obstacle| {
                let line = obstacle.culprits().into_iter().find_map(|key| settings.line(key));
                (obstacle, line)
            })
        };
        let allocations: Vec<_> = self.components(script)?.iter().map(allocate).try_collect()?;
        allocations.into_iter().exactly_one().map_err(|_| (heterogeneous(), None))
    }

    fn allocate_component(&self, settings: &Settings) -> Result<Allocation, Obstacle> {
        let mut request =
            Request::read(Tool::Sbatch, settings, self.environment, self.cluster.version)?;
        request.name_hosts(self.environment, &|_| None)?;
        let asked = request.nodes;
        count_tasks(&mut request)?;
        let mut allocation = Allocation::grant(request, self.cluster)?;
        if let Some(asked) = asked.filter(|asked| asked.least > allocation.hosts.len()) {
            let (asked, granted) = (asked.least, allocation.hosts.len());
            let message =
                format!("the job has fewer tasks than its {asked} nodes, and gets only {granted}");
            allocation.findings.push(Finding {
                line: settings.line("nodes"),
                ..Code::SilentlyChanged.warning(message)
            });
        }
        Ok(allocation)
    }

    fn explain(&self, script: &str, (obstacle, line): Located) -> Finding {
        let finding = Finding { line, ..obstacle.finding(Tool::Sbatch) };
        let first_line = script.lines().next().unwrap_or_default();
        match &obstacle {
            Obstacle::Script(ScriptError::ByteOrderMark) => {
                return finding.correction(
                    "save the file without the mark",
                    first_line.trim_start_matches('\u{feff}'),
                );
            }
            Obstacle::Script(ScriptError::NoInterpreter) => {
                return finding.advice("make `#!/bin/bash` the first line");
            }
            Obstacle::Script(ScriptError::DosLineEnds) => {
                return finding.advice("convert the file, as with dos2unix");
            }
            Obstacle::Option(OptionError::Unknown { option, .. })
                if option.starts_with("--cpu-bind") =>
            {
                return finding.advice("give it to srun, or export SLURM_CPU_BIND");
            }
            _ => {}
        }
        let (version, text_of) =
            (self.cluster.version, |number: usize| script.lines().nth(number - 1));
        let candidates = match &obstacle {
            Obstacle::Misfit(misfit) | Obstacle::Pends(misfit) => {
                let components = self.components(script).unwrap_or_default();
                let on_its_line = |(key, value): (_, String)| {
                    let number = components.iter().find_map(|settings| settings.line(key))?;
                    Some((number, repair::with_value(text_of(number)?, key, &value, version)?))
                };
                misfit.remedies().into_iter().filter_map(on_its_line).collect()
            }
            _ => {
                let lines =
                    line.and_then(text_of).map(|text| repair::candidates(&obstacle, text, version));
                line.into_iter().cartesian_product(lines.unwrap_or_default()).collect_vec()
            }
        };
        let cures =
            |(number, text): &(usize, String)| self.is_cured_by(script, *number, text, &obstacle);
        // A correction stands for the finding's own line.
        match candidates.into_iter().find(cures) {
            Some((number, corrected)) => finding.at_line(number).correction("write", corrected),
            None => finding,
        }
    }

    /// A misfit must be gone. A typing error may give way to one on a later line.
    fn is_cured_by(&self, script: &str, number: usize, line: &str, obstacle: &Obstacle) -> bool {
        let lines =
            (1..).zip(script.lines()).map(|(at, old)| if at == number { line } else { old });
        match self.allocate(&lines.format("\n").to_string()) {
            Ok(_) | Err((Obstacle::NotModelled(_), _)) => true,
            Err(_) if matches!(obstacle, Obstacle::Misfit(_) | Obstacle::Pends(_)) => false,
            Err((_, at)) => at.is_some_and(|at| at != number),
        }
    }

    fn with_shorter_time(&self, finding: &Finding, script: &str, job: &Allocation) -> Finding {
        let corrected = || {
            let most = self.cluster.site?.partitions.get(job.partition.as_ref()?)?.max_time?;
            let line = script.lines().nth(finding.line? - 1)?;
            repair::with_value(line, "time", &most.to_string(), self.cluster.version)
        };
        match corrected() {
            Some(line) => finding.clone().correction("ask for the partition's limit", line),
            None => finding.clone(),
        }
    }
}

fn heterogeneous() -> Obstacle {
    Obstacle::not_modelled("a heterogeneous job, beyond whether each component fits,")
}

/// Settles the counts of tasks and nodes as sbatch does before it submits.
fn count_tasks(request: &mut Request) -> Result<(), Obstacle> {
    if let Some(NodeCount { least: named, most: Some(most) }) = request.nodes
        && named > most
    {
        return Err(Misfit::NamedNodes { named, most }.into());
    }
    let nodes = request.nodes.map_or(1, |nodes| nodes.least);
    let is_fixed = !request.nodes.is_some_and(NodeCount::is_range);
    let stated = request.tasks;
    if is_fixed {
        request.tasks = stated.or(request.tasks_per_node.map(|each| each * nodes));
    }
    let counted = if request.version >= since::STRICTER { stated } else { request.tasks };
    if let OverNodes::Plane(size) = request.distribution.nodes
        && (nodes - 1) * size >= counted.unwrap_or(1)
    {
        let enough = "an --ntasks that lets its planes reach every node";
        return Err(OptionError::Needs("distribution", enough).into());
    }
    // Any part of a node's shape, even the one thread of a hint, stands for a task count.
    if is_fixed && (request.nodes.is_some() || request.settings.has("extra-node-info")) {
        let shape = [request.sockets_per_node, request.cores_per_socket, request.threads_per_core];
        let per_node = shape.into_iter().flatten().reduce(usize::saturating_mul);
        request.tasks = request
            .tasks
            .or(per_node.map(|each| each.saturating_mul(nodes).min(i32::MAX as usize)));
    }
    request.limit_nodes_to_tasks();
    Ok(())
}

impl BatchJob {
    fn new(allocation: Allocation, of_sbatch: &Environment) -> Self {
        let node = &allocation.node;
        let shares =
            allocation.hosts.iter().zip(&allocation.shares).zip(allocation.announced_tasks());
        let granted = shares.map(|((host, share), slots)| GrantedNode {
            host: host.clone(),
            slots: slots as u32,
            cpus: share.cpus.clone(),
        });
        let mut environment = allocation.request.exports().assignments(of_sbatch);
        environment.extend(allocation.variables());
        Self {
            nodes: Nodes { machine: node.machine.clone(), granted: granted.collect() },
            environment,
            allocation: Rc::new(allocation),
        }
    }
}
