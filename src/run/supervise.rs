//! Watches over launchers: passes signals on, counts their ranks, and sees that they end.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::channel::{self, Address};
use super::ending::{Ending, Report};
use super::signal;

const ENDING_SIGNALS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// After a rank has failed its check, most launchers end the job themselves, and Open MPI 4 crashes
/// if it is signalled meanwhile. Hydra lets the other ranks wait in MPI_Init forever.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a launcher may then take to obey SIGTERM.
const GRACE: Duration = Duration::from_secs(10);

enum Event {
    Report { launch: usize, report: Report },
    Signal { number: c_int, from_kernel: bool },
}

/// Catches signals and hears ranks from its making on, so a process needs only one.
pub struct Supervisor {
    events: Receiver<Event>,
    address: Address,
    launches: usize,
    interrupted_by: Option<c_int>,
}

/// A process to start.
pub struct Task {
    pub command: Command,
    /// The command has rankplan's own standard input.
    pub has_input: bool,
    /// It is ended after this time. It then has no work to save, so a signal ends it for sure too.
    pub limit: Option<Duration>,
    /// It is no launcher, so all its processes get each signal.
    pub is_shell: bool,
}

impl Task {
    pub fn new(command: Command) -> Self {
        Self { command, has_input: true, limit: None, is_shell: false }
    }
}

impl Supervisor {
    pub fn new(has_other_hosts: bool) -> io::Result<Self> {
        let (sender, events) = mpsc::channel();
        let reports = sender.clone();
        let address = channel::listen(has_other_hosts, move |(launch, report)| {
            reports.send(Event::Report { launch, report }).ok();
        })?;
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(
            ENDING_SIGNALS.into_iter().chain([SIGUSR1, SIGUSR2, SIGCHLD]),
        )?;
        thread::spawn(move || {
            signals.forever().try_for_each(|info| {
                // The kernel's own signals have positive codes, and those that a process sent do not.
                sender.send(Event::Signal { number: info.si_signo, from_kernel: info.si_code > 0 })
            })
        });
        Ok(Self { events, address, launches: 0, interrupted_by: None })
    }

    /// Runs the tasks at the same time, each to its end. If one cannot start, the others are ended.
    pub fn run(&mut self, tasks: impl IntoIterator<Item = Task>) -> io::Result<Vec<Ending>> {
        let (first, mut watched, mut started) = (self.launches, Vec::new(), Ok(()));
        for task in tasks {
            started = Watched::start(task, self.address.of_launch(self.launches))
                .map(|process| watched.push(process));
            self.launches += 1;
            if started.is_err() {
                watched.iter_mut().for_each(Watched::terminate);
                break;
            }
        }
        while watched.iter().any(Watched::is_running) {
            let deadline = watched.iter().filter_map(|it| it.next).map(|(when, _)| when).min();
            let wait = deadline.map_or(Duration::MAX, |it| it.duration_since(Instant::now()));
            match self.events.recv_timeout(wait) {
                Ok(event) => self.handle(event, first, &mut watched)?,
                Err(_) => watched.iter_mut().for_each(Watched::keep_deadline),
            }
        }
        // A rank waits until its report is queued, so none is still to come.
        while let Ok(event) = self.events.try_recv() {
            self.handle(event, first, &mut watched)?;
        }
        started.map(|()| watched.into_iter().map(|it| it.ending).collect())
    }

    /// The first signal that asked rankplan to end, during a run or between two.
    pub fn interruption(&mut self) -> io::Result<Option<c_int>> {
        self.run([]).map(|_| self.interrupted_by)
    }

    /// `first` is the number of the first of the `watched` launches.
    fn handle(&mut self, event: Event, first: usize, watched: &mut [Watched]) -> io::Result<()> {
        match event {
            Event::Report { launch, report } => {
                let sender = launch.checked_sub(first).and_then(|index| watched.get_mut(index));
                sender.into_iter().for_each(|it| it.hear(report));
            }
            Event::Signal { number: SIGCHLD, .. } => {
                watched.iter_mut().filter(|it| it.is_running()).try_for_each(Watched::reap)?
            }
            Event::Signal { number, from_kernel } => {
                if ENDING_SIGNALS.contains(&number) {
                    self.interrupted_by.get_or_insert(number);
                }
                let running = watched.iter_mut().filter(|it| it.is_running());
                running.for_each(|it| it.pass_on(number, from_kernel));
            }
        }
        Ok(())
    }
}

/// What to do if the process has not ended by a deadline.
#[derive(Clone, Copy)]
enum Step {
    Stop,
    Terminate,
    Kill,
}

struct Watched {
    /// Nothing once it is reaped, when its id may be another's.
    process: Option<Child>,
    shares_terminal: bool,
    is_shell: bool,
    is_limited: bool,
    start: Instant,
    next: Option<(Instant, Step)>,
    ending: Ending,
}

fn after(delay: Duration, step: Step) -> Option<(Instant, Step)> {
    Some((Instant::now().checked_add(delay)?, step))
}

impl Watched {
    fn start(task: Task, address: Address) -> io::Result<Self> {
        let Task { mut command, has_input, limit, is_shell } = task;
        // In a group of its own, the launcher gets each signal once, from us. It can read a terminal
        // only from the foreground group, though, where it gets the keyboard's signals itself.
        let shares_terminal = has_input && io::stdin().is_terminal();
        if !shares_terminal {
            command.process_group(0);
        }
        end_with_parent(&mut command);
        let start = Instant::now();
        let process = Some(command.envs([address.variable()]).spawn()?);
        let (next, is_limited) = (limit.and_then(|it| after(it, Step::Stop)), limit.is_some());
        let ending = Ending::default();
        Ok(Self { process, shares_terminal, is_shell, is_limited, start, next, ending })
    }

    fn is_running(&self) -> bool {
        self.process.is_some()
    }

    fn hear(&mut self, report: Report) {
        match report {
            Report::Started { rank } => _ = self.ending.ranks_started.insert(rank),
            Report::Failed { status } => {
                if self.ending.failed_rank.is_none() && self.is_running() {
                    self.next = after(PATIENCE, Step::Terminate);
                }
                self.ending.failed_rank.get_or_insert(status);
            }
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        if let Some(status) = self.process.as_mut().map(Child::try_wait).transpose()?.flatten() {
            let status = status.code().or(status.signal().map(|signal| 128 + signal));
            self.ending.status = status.unwrap_or(1) as u8;
            self.ending.duration = self.start.elapsed();
            (self.process, self.next) = (None, None);
        }
        Ok(())
    }

    fn pass_on(&mut self, number: c_int, from_kernel: bool) {
        let is_ending = ENDING_SIGNALS.contains(&number);
        if is_ending {
            self.ending.interrupted_by.get_or_insert(number);
        }
        if is_ending && self.is_limited {
            self.terminate();
        } else if !(from_kernel && self.shares_terminal) {
            // srun answers one SIGINT with a status line, and goes on.
            self.send(if number == SIGINT { SIGTERM } else { number });
        }
    }

    fn terminate(&mut self) {
        if !matches!(self.next, Some((_, Step::Kill))) {
            self.send(SIGTERM);
            self.next = after(GRACE, Step::Kill);
        }
    }

    fn keep_deadline(&mut self) {
        match self.next.filter(|&(when, _)| when <= Instant::now()) {
            Some((_, Step::Stop)) => {
                self.ending.was_stopped = true;
                self.terminate();
            }
            Some((_, Step::Terminate)) => self.terminate(),
            Some((_, Step::Kill)) => {
                self.send(SIGKILL);
                self.process.iter_mut().for_each(|process| drop(process.kill()));
                self.next = None;
            }
            None => {}
        }
    }

    fn send(&self, number: c_int) {
        let send = if self.is_shell { signal::send_to_group } else { signal::send };
        self.process.iter().for_each(|process| send(process, number));
    }
}

/// If rankplan is killed outright, the launcher still ends the job.
#[cfg(target_os = "linux")]
pub fn end_with_parent(command: &mut Command) {
    let request = || {
        // SAFETY: this prctl takes a signal number and touches no memory.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(request) };
}

#[cfg(not(target_os = "linux"))]
pub fn end_with_parent(_: &mut Command) {}
