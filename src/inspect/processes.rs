//! Reads `/proc`. A process or thread that ends meanwhile is left out.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use itertools::Itertools;
use procfs::process::{self as proc, Stat};
use procfs::{Current, Uptime};
use rankplan_inspect::{Counters, Memory, Process, Target, Task, Variables};

use crate::system;

/// The processes of `target`, with their threads.
pub fn list(target: &Target) -> io::Result<Vec<Process>> {
    let uptime = Uptime::current().map_err(io::Error::other)?.uptime_duration();
    let all = proc::all_processes().map_err(io::Error::other)?.flatten();
    let mut all = all.filter_map(|it| Some(outline(&it.stat().ok()?, uptime))).collect_vec();
    // Only its variables tell whether a process is a job's.
    if let Target::Job(marks) = target {
        all.iter_mut().for_each(add_marks);
        all.iter_mut().for_each(|process| marks.restore(process));
    }
    let members = target.members(&all, std::process::id() as i32);
    all.retain(|process| members.contains(&process.pid));
    if let Target::Below(_) = target {
        all.iter_mut().for_each(add_marks);
    }
    all.iter_mut().for_each(|process| add_details(process, uptime));
    Ok(all)
}

/// The process that has this thread. `top -H` shows the ids of threads.
pub fn process_of(thread: i32) -> Option<i32> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    // Its first line is the thread's name, which need not be text.
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
}

fn ticks(count: u64) -> Duration {
    Duration::from_millis(count.saturating_mul(1000) / procfs::ticks_per_second())
}

fn outline(stat: &Stat, uptime: Duration) -> Process {
    let of_children = (stat.cutime + stat.cstime).unsigned_abs();
    Process {
        pid: stat.pid,
        parent: stat.ppid,
        name: stat.comm.clone(),
        age: uptime.saturating_sub(ticks(stat.starttime)),
        ran: ticks(stat.utime + stat.stime + of_children),
        ..Process::default()
    }
}

/// Once a process's first thread has ended, only the others show its variables.
fn living_thread(pid: i32) -> Option<proc::Process> {
    let first = proc::Process::new(pid).ok()?;
    if first.is_alive() {
        return Some(first);
    }
    let other = first.tasks().ok()?.flatten().find(|task| task.tid != pid);
    other.and_then(|task| proc::Process::new(task.tid).ok()).or(Some(first))
}

fn add_marks(process: &mut Process) {
    let Some(handle) = living_thread(process.pid) else { return };
    process.variables = match handle.environ() {
        Err(procfs::ProcError::PermissionDenied(_)) => return,
        all => {
            let all = all.unwrap_or_default();
            let texts = all.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
            Some(Variables::from_iter(texts))
        }
    };
    process.cgroups = cgroups(&handle);
}

fn cgroups(handle: &proc::Process) -> Vec<String> {
    handle.cgroups().into_iter().flatten().map(|cgroup| cgroup.pathname).collect()
}

pub fn own_cgroups() -> Vec<String> {
    proc::Process::myself().map(|own| cgroups(&own)).unwrap_or_default()
}

fn add_details(process: &mut Process, uptime: Duration) {
    let Ok(handle) = proc::Process::new(process.pid) else { return };
    let file = handle.exe().ok();
    process.executable = file.and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
    let has_other = |kind: &&str| {
        let namespace = |owner: &str| fs::read_link(format!("/proc/{owner}/ns/{kind}")).ok();
        namespace("self").zip(namespace(&process.pid.to_string())).is_some_and(|(a, b)| a != b)
    };
    process.is_elsewhere = ["uts", "net"].iter().all(has_other);
    // Its time is compared with its threads', so both are read together.
    process.ran = handle.stat().map_or(process.ran, |stat| outline(&stat, uptime).ran);
    let tasks = handle.tasks().into_iter().flatten().flatten();
    process.tasks = tasks.filter_map(|it| task(&it, uptime)).sorted_by_key(|it| it.tid).collect();
}

fn task(task: &proc::Task, uptime: Duration) -> Option<Task> {
    let stat = task.stat().ok().filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
    // Some kernels have the file, and leave its counts at zero.
    let times = task.schedstat().ok().filter(|times| times.pcount > 0);
    let ran = times.as_ref().map(|times| Duration::from_nanos(times.sum_exec_runtime));
    let counters = Counters {
        age: uptime.saturating_sub(ticks(stat.starttime)),
        ran: ran.unwrap_or(ticks(stat.utime + stat.stime)),
        waited: times.map(|times| Duration::from_nanos(times.run_delay)),
        sleeps: task.status().ok().and_then(|status| status.voluntary_ctxt_switches),
        is_runnable: stat.state == 'R',
        awaits_io: stat.state == 'D',
    };
    let cpus = system::affinity_of(task.tid).ok()?;
    Some(Task { tid: task.tid, name: stat.comm, cpus, counters })
}

/// That of the process which has this thread.
pub fn add_memory(thread: i32, memory: &mut Memory) {
    let Ok(file) = File::open(format!("/proc/{thread}/numa_maps")) else { return };
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    lines.for_each(|line| memory.add_mapping(&String::from_utf8_lossy(&line)));
}
