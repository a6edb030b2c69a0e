//! A job that someone looks at from outside: what Slurm says of it, and a step beside its own.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::prose::listed;
use rankplan_model::system::System;

use super::granted_gpus::gpus_in_details;
use super::writer::WRITER;
use crate::write::LaunchLine;

/// What squeue lists the step as.
const STEP_NAME: &str = "rankplan-inspect";

/// As users write one: `12`, `12_3` for an element of an array, `12+1` for a component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobId(String);

impl FromStr for JobId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |part: &str| part.parse::<u32>().ok().filter(|_| !part.starts_with('+'));
        let text = text.trim();
        let id = match text.find(['_', '+']).map(|at| text.split_at(at)) {
            None => number(text).map(|job| job.to_string()),
            Some((job, rest)) => {
                let both = number(job).zip(number(&rest[1..]));
                both.map(|(job, part)| format!("{job}{}{part}", &rest[..1]))
            }
        };
        // scontrol takes job 0 for all jobs.
        id.filter(|id| !id.starts_with('0')).map(Self).ok_or(match text.contains('.') {
            true => "give the job's id without a step; all of its steps are shown",
            false => "expected a job's id, such as 1234, 1234_5 or 1234+1",
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("cannot ask Slurm about job {id}: scontrol {}", match cause.kind() {
        io::ErrorKind::NotFound => "is not on PATH".to_owned(),
        io::ErrorKind::TimedOut => "did not answer in time".to_owned(),
        _ => format!("failed: {cause}"),
    })]
    Unasked { id: String, cause: io::Error },
    #[error("Slurm knows no job {0}; it forgets a job some minutes after its end")]
    Unknown(String),
    #[error("job {id} has not started; it is pending for the reason {reason}")]
    Pending { id: String, reason: String },
    #[error("job {id} is not running; its state is {state}")]
    NotRunning { id: String, state: String },
    #[error("job {id} is an array; name one of its running elements: {running}")]
    Array { id: String, running: String },
    #[error("job {id} belongs to {owner}, and Slurm lets only that user start a step in it")]
    Foreign { id: String, owner: String },
}

pub struct RunningJob {
    /// As squeue shows it.
    pub name: String,
    /// One, unless the job is heterogeneous.
    pub components: Vec<Component>,
}

pub struct Component {
    /// What `SLURM_JOB_ID` may be in its processes. srun takes the first.
    pub ids: Vec<String>,
    pub hosts: Vec<Host>,
    pub gpus: HashMap<Host, usize>,
    het_group: Option<String>,
}

/// What `scontrol show job` says of one job, element or component.
struct Record<'a>(&'a str);

impl<'a> Record<'a> {
    /// A field of the line that starts with `first`. Names, comments and paths may hold anything,
    /// so no other line is searched.
    fn field(&self, first: &str, key: &str) -> Option<&'a str> {
        let starts = |line: &&str| line.split('=').next() == Some(first);
        let line = self.0.lines().map(str::trim).find(starts)?;
        let fields = line.split(' ').filter_map(|field| field.split_once('='));
        let mut own = fields.take_while(|&(name, _)| name != "JobName");
        own.find_map(|(name, value)| (name == key).then_some(value))
    }

    fn first(&self, key: &str) -> &'a str {
        self.field(key, key).unwrap_or_default()
    }

    fn is_running(&self) -> bool {
        self.first("JobState") == "RUNNING"
    }

    fn element_name(&self) -> Option<String> {
        let [array, task] = ["ArrayJobId", "ArrayTaskId"].map(|key| self.field("JobId", key));
        Some(format!("{}_{}", array?, task?))
    }

    fn component(&self) -> Component {
        let (id, leader) = (self.first("JobId"), self.field("JobId", "HetJobId"));
        Component {
            ids: leader.into_iter().chain([id]).dedup().map(str::to_owned).collect(),
            hosts: hostlist::expand(self.first("NodeList")).unwrap_or_default(),
            gpus: gpus_in_details(self.0, id),
            het_group: self.field("JobId", "HetJobOffset").map(str::to_owned),
        }
    }
}

impl JobId {
    /// Of the job that this process is in.
    pub fn current(system: &dyn System) -> Option<Self> {
        system.variable("SLURM_JOB_ID")?.parse().ok()
    }

    pub fn look_up(&self, system: &dyn System, limit: Duration) -> Result<RunningJob, JobError> {
        let unasked = |cause| JobError::Unasked { id: self.0.clone(), cause };
        let arguments = ["--details", "show", "job", &self.0];
        let output =
            system.run_within(Path::new("scontrol"), &arguments, limit).map_err(unasked)?;
        let complaint = output.stderr.lines().next().filter(|it| !it.contains("Invalid job id"));
        match complaint.filter(|_| !output.succeeded) {
            Some(complaint) => Err(unasked(io::Error::other(complaint))),
            None => self.among(&output.stdout, system.user_id()),
        }
    }

    fn among(&self, details: &str, user: u32) -> Result<RunningJob, JobError> {
        let id = self.0.clone();
        let records = details.split("\n\n").filter(|it| it.starts_with("JobId=")).map(Record);
        let (mut running, others): (Vec<_>, Vec<_>) = records.partition(Record::is_running);
        // The last element of an array has the array's id, and means itself by it.
        let own = running.iter().position(|it| it.first("JobId") == id);
        if let Some(own) = own.filter(|&own| running[own].element_name().is_some()) {
            running = vec![running.swap_remove(own)];
        }
        let elements = running.iter().filter_map(Record::element_name).collect_vec();
        let Some(first) = running.first() else {
            let pending = others.iter().find(|it| it.first("JobState") == "PENDING");
            return Err(match (pending, others.first()) {
                (Some(job), _) => {
                    let reason = job.field("JobState", "Reason").unwrap_or_default().to_owned();
                    JobError::Pending { id, reason }
                }
                (_, Some(job)) => JobError::NotRunning { id, state: job.first("JobState").into() },
                (None, None) => JobError::Unknown(id),
            });
        };
        if elements.len() > 1 {
            return Err(JobError::Array { id, running: listed(elements.iter().sorted(), 6) });
        }
        let owner = first.first("UserId");
        if !owner.ends_with(&format!("({user})")) {
            return Err(JobError::Foreign { id, owner: owner.into() });
        }
        let components = running.iter().map(Record::component).collect();
        Ok(RunningJob { name: elements.into_iter().next().unwrap_or(id), components })
    }
}

impl Component {
    /// One unbound task on each node, with all of the job's CPUs. The step keeps no CPU, memory or
    /// GPU from the job's own, and of this process's variables gets only those that are `passed`.
    pub fn overlapping_step(&self, passed: &[&str], limit: Duration) -> LaunchLine {
        let (mut line, nodes) = (WRITER.bare_line(None), self.hosts.len());
        line.push([format!("--jobid={}", self.ids[0]), format!("--job-name={STEP_NAME}")]);
        line.push(self.het_group.as_ref().map(|group| format!("--het-group={group}")));
        line.push([format!("--nodes={nodes}"), format!("--ntasks={nodes}")]);
        line.push(["--ntasks-per-node=1", "--overlap", "--whole", "--mem=0", "--gres=none"]);
        line.push(["--mpi=none", "--cpu-bind=none", "--chdir=/"]);
        // A node that fails or is slow must not end the others' tasks.
        line.push(["--kill-on-bad-exit=0", "--wait=0"]);
        line.push([format!("--time={}", limit.as_secs() / 60 + 1)]);
        line.push([format!("--export={}", passed.join(","))]);
        line
    }
}

/// A process that Slurm started on this node.
#[derive(Debug, PartialEq, Eq)]
pub struct ListedTask {
    pub pid: i32,
    /// Nothing for a batch script.
    pub step: Option<u32>,
    pub rank: u32,
}

/// Those of the job `id`, as this node's step daemons list them. None if they cannot be asked.
pub fn tasks_on_this_node(system: &dyn System, id: &str, limit: Duration) -> Vec<ListedTask> {
    let output = system.run_within(Path::new("scontrol"), &["listpids", id], limit);
    output.map(|it| it.stdout.lines().filter_map(listed_task).collect()).unwrap_or_default()
}

/// From `PID JOBID STEPID LOCALID GLOBALID`. A task's children have no number in the last two.
fn listed_task(line: &str) -> Option<ListedTask> {
    let (pid, _, step, _, rank) = line.split_whitespace().collect_tuple()?;
    // A heterogeneous step is `0+1`.
    let step = step.split('+').next()?.parse().ok();
    Some(ListedTask { pid: pid.parse().ok()?, step, rank: rank.parse().ok()? })
}

/// Whether srun would take this variable for an option, or for a fact about the job around it.
pub fn misleads_srun(name: &str) -> bool {
    let finds_slurm = ["SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK"];
    (name.starts_with("SLURM_") || name.starts_with("SRUN_"))
        && !finds_slurm.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(head: &str, state: &str, hosts: &str) -> String {
        format!(
            "JobId={head} JobName=a JobState=RUNNING HetJobId=9\n   UserId=ann(500) GroupId=x(1)\n   \
             JobState={state} Reason=Priority\n   ReqNodeList=(null)\n   NodeList={hosts}\n\n"
        )
    }

    fn found(id: &str, records: &[String], user: u32) -> String {
        let job = match id.parse::<JobId>().unwrap().among(&records.concat(), user) {
            Ok(job) => job,
            Err(error) => return error.to_string(),
        };
        let shown = |it: &Component| format!("{}@{}", it.ids.join("/"), it.hosts.iter().join(","));
        format!("{}: {}", job.name, job.components.iter().map(shown).join(" "))
    }

    #[test]
    fn of_the_listed_processes_only_tasks_are_kept() {
        let lines =
            "PID JOBID STEPID LOCALID GLOBALID\n19  1 4 0 2 \n17 1 batch 0 0\n18 1 batch - -";
        let tasks = lines.lines().filter_map(listed_task).map(|it| (it.pid, it.step, it.rank));
        assert_eq!(tasks.collect_vec(), [(19, Some(4), 2), (17, None, 0)]);
    }

    #[test]
    fn an_id_is_a_job_an_element_or_a_component() {
        assert_eq!(
            [" 7", "07_0", "7+1"].map(|it| JobId::from_str(it).unwrap().0),
            ["7", "7_0", "7+1"]
        );
        for wrong in
            ["", "0", "-7", "+7", "7_", "7++1", "7_[1-3]", "7,8", "7.0", "é", "99999999999"]
        {
            assert!(JobId::from_str(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn only_a_running_job_of_the_users_own_is_found() {
        let with = |state, user| found("7", &[record("7", state, "n[1-2]")], user);
        assert_eq!(with("RUNNING", 500), "7: 7@n1,n2");
        assert!(with("RUNNING", 0).starts_with("job 7 belongs to ann(500)"));
        assert!(with("PENDING", 500).ends_with("pending for the reason Priority"));
        assert!(with("TIMEOUT", 500).ends_with("its state is TIMEOUT"));
        assert!(found("7", &["Job 7 not found".into()], 500).starts_with("Slurm knows no job 7"));
    }

    #[test]
    fn an_arrays_id_means_its_last_or_its_only_running_element() {
        let element =
            |id, task, state| record(&format!("{id} ArrayJobId=7 ArrayTaskId={task}"), state, "n");
        let array = |second, last| {
            found("7", &[element(7, 3, last), element(9, 2, second), element(8, 1, "RUNNING")], 500)
        };
        assert_eq!(array("RUNNING", "RUNNING"), "7_3: 7@n");
        assert_eq!(array("FAILED", "PENDING"), "7_1: 8@n");
        assert!(array("RUNNING", "PENDING").ends_with("running elements: 7_1 and 7_2"));
    }

    #[test]
    fn a_heterogeneous_job_has_all_its_components() {
        let heads = ["7 HetJobId=7 HetJobOffset=0", "8 HetJobId=7 HetJobOffset=1"];
        let records = [record(heads[0], "RUNNING", "a"), record(heads[1], "RUNNING", "b")];
        assert_eq!(found("7", &records, 500), "7: 7@a 7/8@b");
    }
}
