//! Starts a short process of rankplan's on each of some nodes, and gathers their answers.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use itertools::Itertools;
use rankplan_launchers::write::LaunchLine;
use rankplan_model::hostlist::Host;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{self, Address};
use super::command::{self, UnnamedFile};
use super::{signal, supervise};
use crate::{packed, system};

/// Tells a probe where to answer. The launcher must pass it on.
pub const ADDRESS_VARIABLE: &str = channel::VARIABLE;

/// How long the launcher may stay once every node has answered. One that hangs is not needed.
const LINGER: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);
/// Launchers keep a line of up to 1,024 bytes whole.
const PART: usize = 900;

pub trait Answer: Serialize + DeserializeOwned + Send + 'static {
    /// As the scheduler calls it, where it says.
    fn host(&self) -> &str;
}

/// An answer, and the rank of the probe that gave it.
type Signed<T> = (Option<usize>, T);

pub struct Answers<T> {
    /// In the order of the hosts.
    pub each: Vec<Option<T>>,
    /// The launcher's first.
    pub complaint: String,
}

/// Starts a probe on each of `hosts`. `prepare` adds the probe's arguments to the launcher's
/// command. Past `limit` the launcher is stopped.
pub fn ask<T: Answer>(
    line: &LaunchLine,
    hosts: &[&Host],
    limit: Option<Duration>,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Answers<T>> {
    let (sender, answers) = mpsc::channel();
    let receiver = sender.clone();
    let address =
        channel::listen(!hosts.iter().all(|host| system::is_this_host(host)), move |answer| {
            receiver.send(answer).ok();
        })?;
    let hostfile = UnnamedFile::new(|out| writeln!(out, "{}", hosts.iter().format("\n")))?;
    let mut errors = tempfile::tempfile()?;

    let mut command = command::starting_rankplan(line, Some(&hostfile))?;
    prepare(&mut command);
    command.envs([address.variable()]).stdin(Stdio::null()).stdout(Stdio::piped());
    supervise::end_with_parent(&mut command);
    let mut launcher = command.stderr(errors.try_clone()?).spawn()?;

    let output = launcher.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let reader = thread::spawn(move || {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        answers_in(lines, address.token).all(|answer| sender.send(answer).is_ok())
    });
    let each = collect(&mut launcher, hosts, &answers, limit, || reader.is_finished())?;

    let mut said = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut said)?;
    let said = String::from_utf8_lossy(&said);
    let words = said.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic));
    Ok(Answers { each, complaint: words.take(2).join(" ") })
}

fn collect<T: Answer>(
    launcher: &mut Child,
    hosts: &[&Host],
    answers: &Receiver<Signed<T>>,
    mut limit: Option<Duration>,
    has_read_all: impl Fn() -> bool,
) -> io::Result<Vec<Option<T>>> {
    // A launcher may order hosts its own way, but follows a hostfile that repeats them.
    let by_name = hosts.iter().map(|host| host.short()).zip(0..);
    let position: HashMap<&str, usize> =
        if hosts.iter().all_unique() { by_name.collect() } else { HashMap::new() };
    let mut each = hosts.iter().map(|_| None).collect_vec();
    let (start, mut nearly_over) = (Instant::now(), None::<Instant>);
    loop {
        let has_ended = launcher.try_wait()?.is_some();
        let is_over =
            has_ended && has_read_all() || nearly_over.is_some_and(|it| it.elapsed() > LINGER);
        for (rank, answer) in answers.try_iter() {
            let by_name =
                answer.host().parse::<Host>().ok().and_then(|it| position.get(it.short()).copied());
            if let Some(slot) = by_name.or(rank).and_then(|node| each.get_mut(node)) {
                *slot = Some(answer);
            }
        }
        if is_over {
            if !has_ended {
                signal::send(launcher, libc::SIGKILL);
                launcher.wait()?;
            }
            return Ok(each);
        }
        // Unlike SIGKILL, this lets srun withdraw its step.
        let is_late = limit.take_if(|limit| !has_ended && start.elapsed() > *limit).is_some();
        if is_late {
            signal::send(launcher, libc::SIGTERM);
        }
        if has_ended || is_late || each.iter().all(Option::is_some) {
            nearly_over.get_or_insert_with(Instant::now);
        }
        thread::sleep(POLL);
    }
}

/// In the probe. Behind a firewall, the answer goes through the launcher's output.
pub fn answer(rank_variable: &str, answer: impl Answer, out: &mut dyn Write) -> ExitCode {
    let Some(address) = Address::from_environment() else { return ExitCode::FAILURE };
    let rank = env::var(rank_variable).ok().and_then(|text| text.parse().ok());
    let answer = (rank, answer);
    let is_sent = address.send(&answer)
        || lines(address.token, &answer).iter().all(|line| out.write_all(line.as_bytes()).is_ok());
    if is_sent { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Each is `TOKEN SENDER PART`, and an empty part ends an answer.
fn lines(token: u64, answer: &Signed<impl Serialize>) -> Vec<String> {
    let text = packed::pack(answer);
    let sender = answer.0.map_or(system::host_name(), |rank| rank.to_string());
    let parts = text.as_bytes().chunks(PART).map(String::from_utf8_lossy).chain(["".into()]);
    parts.map(|part| format!("{token} {sender} {part}\n")).collect()
}

/// Puts answers together from lines of output, which a launcher may have tagged.
fn answers_in<T: DeserializeOwned>(
    output: impl Iterator<Item = String>,
    token: u64,
) -> impl Iterator<Item = Signed<T>> {
    let (mark, mut unfinished) = (format!("{token} "), BTreeMap::<String, String>::new());
    output.filter_map(move |line| {
        let mut words = line.split_once(&mark)?.1.split_whitespace();
        let sender = words.next()?;
        let Some(part) = words.next() else { return packed::unpack(&unfinished.remove(sender)?) };
        unfinished.entry(sender.to_owned()).or_default().push_str(part);
        None
    })
}

#[cfg(test)]
mod tests {
    use rankplan_model::topology::{self, Topology};

    use super::*;

    #[test]
    fn answers_are_found_among_each_others_tagged_lines() {
        let answer = |rank, name| (Some(rank), topology::load(&system::RealSystem, name).unwrap());
        let sent = [answer(0, "frontier"), answer(1, "aurora")];
        let [first, second] = sent.each_ref().map(|answer| lines(7, answer));
        assert!(first.len() > 2);
        let output = first.into_iter().interleave(second).map(|line| format!("[1,0]<out>: {line}"));
        let found = answers_in::<Topology>(output, 7).sorted_by_key(|(rank, _)| *rank);
        assert_eq!(found.collect_vec(), sent);
    }
}
