//! One timed run.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use libc::c_int;
use rankplan_model::finding::Finding;
use rankplan_render::tuning as render;
use rankplan_tuning::{Bench, Candidate, Goal, Metric, Outcome, Run, Stage, Trial};

use super::error::TuneError;
use super::input::Input;
use super::journal::{Journal, Line};
use super::own_line::OwnLine;
use super::stamp::Stamp;
use crate::run::{Ending, Failure, Launch, Supervisor, Task};

/// A candidate, ready to run.
pub struct Contender<'a> {
    pub candidate: &'a Candidate,
    pub start: Start<'a>,
    pub program: Vec<OsString>,
    /// Shell code for before each run.
    pub preparation: Option<OsString>,
}

pub enum Start<'a> {
    Planned(Box<Launch<'a>>),
    Own(&'a OwnLine),
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// Of the whole call.
    pub deadline: Option<Instant>,
    /// Of each run.
    pub seconds: Option<f64>,
}

pub struct Runner<'a> {
    /// By number.
    pub contenders: &'a [Contender<'a>],
    pub metric: Option<&'a Metric>,
    pub goal: Goal,
    pub limits: Limits,
    pub input: Input,
    pub journal: Journal,
    pub supervisor: Supervisor,
    /// That the ranks could not be counted.
    pub note: Option<Finding>,
}

impl Bench for Runner<'_> {
    type Error = TuneError;

    fn run(&mut self, trial: Trial, limit: Option<f64>) -> Result<Option<Run>, TuneError> {
        if self.interruption().is_some() || self.seconds_left() == 0.0 {
            return Ok(None);
        }
        let contender = &self.contenders[trial.candidate];
        // With nobody to read the progress, the tuning is still worth having.
        let say = |text: String| drop(io::stderr().write_all(text.as_bytes()));
        say(render::starting(trial, contender.candidate));
        let mut inputs = Vec::new();
        if trial.stage == Stage::WarmUp {
            inputs = Stamp::of_command(&contender.program);
        }
        let run = self.carry_out(trial, contender, limit);
        let ended = run.as_ref().ok().and_then(Option::as_ref);
        say(render::ended(ended, self.goal, &self.journal.folder));
        let Some(run) = run? else { return Ok(None) };
        inputs.retain(|input| run.value().is_some() && input.is_current());
        if !inputs.is_empty() {
            self.journal.add(&Line::Inputs(inputs))?;
        }
        if let Some(digest) = self.input.digest().filter(|_| trial.stage == Stage::WarmUp) {
            self.journal.add(&Line::StandardInput(digest))?;
        }
        self.journal.add(&Line::Run(run.clone()))?;
        Ok(Some(run))
    }

    fn seconds_left(&self) -> f64 {
        let left = self.limits.deadline.map(|it| it.duration_since(Instant::now()));
        left.map_or(f64::INFINITY, |left| left.as_secs_f64())
    }
}

impl Runner<'_> {
    pub fn interruption(&mut self) -> Option<c_int> {
        self.supervisor.interruption().ok().flatten()
    }

    /// Nothing if a signal or the budget cut it short.
    fn carry_out(
        &mut self,
        trial: Trial,
        contender: &Contender,
        limit: Option<f64>,
    ) -> Result<Option<Run>, TuneError> {
        let mut seconds_before = 0.0;
        if let Some(code) = &contender.preparation {
            let mut command = Command::new("bash");
            command.arg("-c").arg(code).stdin(Stdio::null());
            let task = Task { is_shell: true, ..Task::new(command) };
            let Some((ending, log)) = self.watch(task, None)? else { return Ok(None) };
            seconds_before = ending.duration.as_secs_f64();
            if ending.status != 0 {
                let cause = format!("--prepare ended with status {}", ending.status);
                let outcome = Outcome::Failed { cause };
                return Ok(Some(Run { trial, outcome, seconds: 0.0, seconds_before, log }));
            }
        }

        let (mut command, _files) = match &contender.start {
            Start::Planned(launch) => launch.command()?,
            Start::Own(line) => (line.starting(&contender.program), Default::default()),
        };
        command.stdin(self.input.replay().map_err(TuneError::Input)?);
        let limit = self.limits.seconds.or(limit);
        let Some((ending, log)) = self.watch(Task::new(command), limit)? else { return Ok(None) };
        let (failure, note) = match &contender.start {
            Start::Planned(launch) => launch.judge(&ending),
            Start::Own(_) => ((ending.status != 0).then_some(Failure::Status(ending.status)), None),
        };
        self.note = self.note.take().or(note);
        let seconds = ending.duration.as_secs_f64();
        let outcome = match (failure, self.metric) {
            _ if ending.was_stopped => Outcome::Stopped,
            (Some(failure), _) => Outcome::Failed { cause: failure.to_string() },
            (None, Some(metric)) => self.read(metric, &log)?,
            (None, None) => Outcome::Measured { value: seconds },
        };
        Ok(Some(Run { trial, outcome, seconds, seconds_before, log }))
    }

    /// How it ended, and the name of its log.
    fn watch(
        &mut self,
        mut task: Task,
        limit: Option<f64>,
    ) -> Result<Option<(Ending, String)>, TuneError> {
        let (log, name) = self.journal.log()?;
        task.command
            .stdout(log.try_clone().map_err(|cause| self.journal.error(cause))?)
            .stderr(log);
        let (left, limit) = (self.seconds_left(), limit.unwrap_or(f64::INFINITY));
        let nearest = Duration::try_from_secs_f64(limit.min(left)).unwrap_or(Duration::MAX);
        let program = task.command.get_program().display().to_string();
        let ended = self.supervisor.run([Task { has_input: false, limit: Some(nearest), ..task }]);
        let ending = ended.map_err(|cause| TuneError::Start { name: program, cause })?.remove(0);
        let is_cut = ending.interrupted_by.is_some()
            || ending.was_stopped && left < limit
            || ending.status != 0 && self.interruption().is_some();
        Ok((!is_cut).then_some((ending, name)))
    }

    fn read(&self, metric: &Metric, log: &str) -> Result<Outcome, TuneError> {
        let log = File::open(self.journal.folder.join(log)).map_err(|it| self.journal.error(it))?;
        let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
        Ok(match metric.read(lines.map(|line| String::from_utf8_lossy(&line).into_owned())) {
            Ok(value) => Outcome::Measured { value },
            Err(cause) => Outcome::Failed { cause: cause.to_string() },
        })
    }
}
