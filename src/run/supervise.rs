//! Watches over the launcher: passes signals on, counts the ranks, and sees that it ends.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::ending::{Ending, Report};
use super::{channel, signal};

const ENDING_SIGNALS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// After a rank has failed its check, most launchers end the job themselves, and Open MPI 4 crashes
/// if it is signalled meanwhile. Hydra lets the other ranks wait in MPI_Init forever.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a launcher may then take to obey SIGTERM.
const GRACE: Duration = Duration::from_secs(10);

enum Event {
    Report(Report),
    Signal { number: c_int, from_terminal: bool },
}

pub fn run(mut command: Command, has_other_hosts: bool) -> io::Result<Ending> {
    let (sender, events) = mpsc::channel();
    let reports = sender.clone();
    let address = channel::listen(has_other_hosts, move |report| {
        reports.send(Event::Report(report)).ok();
    })?;
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(
        ENDING_SIGNALS.into_iter().chain([SIGUSR1, SIGUSR2, SIGCHLD]),
    )?;

    // In a group of its own, the launcher gets each signal once, from us. It can read a terminal
    // only from the foreground group, though, where it gets the keyboard's signals itself.
    let shares_terminal = io::stdin().is_terminal();
    if !shares_terminal {
        command.process_group(0);
    }
    end_with_parent(&mut command);
    let mut launcher = command.envs([address.variable()]).spawn()?;

    thread::spawn(move || {
        signals.forever().try_for_each(|info| {
            // The kernel's own signals have positive codes, and those that a process sent do not.
            sender.send(Event::Signal {
                number: info.si_signo,
                from_terminal: shares_terminal && info.si_code > 0,
            })
        })
    });
    watch(&mut launcher, &events)
}

/// What to do if nothing else has ended the wait by a deadline.
#[derive(Clone, Copy)]
enum Step {
    Terminate,
    Kill,
}

fn watch(launcher: &mut Child, events: &Receiver<Event>) -> io::Result<Ending> {
    let after = |delay, step| Some((Instant::now() + delay, step));
    let (start, mut ending, mut next) =
        (Instant::now(), Ending::default(), None::<(Instant, Step)>);
    loop {
        let wait = next.map_or(Duration::MAX, |(deadline, _)| {
            deadline.saturating_duration_since(Instant::now())
        });
        match (events.recv_timeout(wait), next) {
            (Ok(Event::Report(Report::Started { rank })), _) => {
                _ = ending.ranks_started.insert(rank)
            }
            (Ok(Event::Report(Report::Failed { status })), _) => {
                ending.failed_rank.get_or_insert(status);
                next = next.or(after(PATIENCE, Step::Terminate));
            }
            // Ranks wait until their reports are queued, so these all come before this signal.
            (Ok(Event::Signal { number: SIGCHLD, .. }), _) => {
                if launcher.try_wait()?.is_some() {
                    break;
                }
            }
            (Ok(Event::Signal { number, from_terminal }), _) => {
                ending.interrupted_by =
                    ending.interrupted_by.or(ENDING_SIGNALS.contains(&number).then_some(number));
                if !from_terminal {
                    // srun answers one SIGINT with a status line, and goes on.
                    signal::send(launcher, if number == SIGINT { SIGTERM } else { number });
                }
            }
            (Err(RecvTimeoutError::Timeout), Some((_, Step::Terminate))) => {
                signal::send(launcher, SIGTERM);
                next = after(GRACE, Step::Kill);
            }
            (Err(RecvTimeoutError::Timeout), Some((_, Step::Kill))) => {
                signal::send(launcher, SIGKILL);
                launcher.kill()?;
                next = None;
            }
            (Err(_), _) => break,
        }
    }
    let status = launcher.wait()?;
    ending.status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    Ok(Ending { duration: start.elapsed(), ..ending })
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
