//! A running job: each launch as any plan, and what its ranks and threads did.

use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;
use rankplan_inspect::{Activity, Inspection, Launch, Scene, SeatedRank};
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::{count, listed, span};
use rankplan_model::units::bytes;

use crate::document::Part;
use crate::plan::{self, SpareCpus};
use crate::text::{brief, grouped, one_line};
use crate::{Table, rows, verdict};

const LAUNCHES_SHOWN: usize = 4;
const ROWS_SHOWN: usize = 12;
const LONG_WAIT_PERCENT: u64 = 25;

/// Unless it is `in_full`, this is as long for a thousand nodes as for one.
pub fn parts(scene: &Scene, in_full: bool) -> Vec<Part<'_>> {
    let shown = if in_full { usize::MAX } else { LAUNCHES_SHOWN };
    let spare = if scene.launches.len() > 1 { SpareCpus::OfOthers } else { SpareCpus::Ungranted };
    let mut parts = Vec::new();
    for launch in scene.launches.iter().take(shown) {
        let (subject, Some(plan)) = (&launch.subject, launch.subject.plan()) else { continue };
        parts.push(Part::Heading(heading(scene, launch)));
        let ranks_of = |kind: &NodeKind| subject.ranks_of(kind);
        parts.extend(plan::numbered_parts(plan, &subject.hosts, spare, ranks_of));
        let ranks = scene.ranks_of(launch).collect_vec();
        parts.push(Part::Gap);
        parts.extend(use_of_ranks(&ranks));
        parts.extend(in_full.then(|| Part::Table("Threads", threads(&ranks))));
        parts.push(Part::Gap);
    }
    let others = scene.launches.iter().skip(shown).map(|launch| &launch.name).collect_vec();
    if !others.is_empty() {
        parts.extend([Part::Line(format!("Add -v to see {}.", listed(others, 3))), Part::Gap]);
    }
    parts
}

/// `job 12, step 0: 16 ranks on 2 nodes of n[1-2]`.
fn heading(scene: &Scene, launch: &Launch) -> String {
    let name = Some(&launch.name).filter(|_| scene.launches.len() > 1 || launch.step.is_some());
    let title = launch.subject.plan().map(plan::title).unwrap_or_default();
    let whole =
        launch.size.filter(|_| launch.unseen_ranks() > 0).map(|size| format!(", of {size} in all"));
    let name = [&scene.survey.target].into_iter().chain(name).join(", ");
    format!("{name}: {title}{}", whole.unwrap_or_default())
}

fn percent(share: f64) -> u64 {
    (100.0 * share).round() as u64
}

/// A row for the ranks that have as many threads, and as many of them busy.
fn use_of_ranks(ranks: &[SeatedRank]) -> Vec<Part<'static>> {
    let alike = grouped(ranks, |it| (&it.rank.program, it.rank.busy_threads().count()));
    let rows = alike.iter().take(ROWS_SHOWN).map(|((program, busy), ranks)| {
        let memory = ranks.iter().map(|it| it.rank.memory.resident.values().sum::<u64>());
        let far = ranks.iter().filter(|it| it.node.topology.numa.len() > 1);
        let far = far.map(|it| it.node.far_memory(it.rank));
        let far = far.filter_map(|(far, all)| (100 * far).checked_div(all)).collect_vec();
        [
            brief(&ranks.iter().map(|it| it.number).collect::<RankSet>()),
            one_line(program),
            span(ranks.iter().map(|it| it.rank.threads.len())),
            busy.to_string(),
            format!("{}%", span(ranks.iter().map(|it| percent(it.rank.cpu_use())))),
            format!("{}%", span(ranks.iter().map(|it| percent(it.rank.cpu_wait())))),
            memory.max().filter(|&most| most > 0).map(bytes).unwrap_or_default(),
            if far.is_empty() { String::new() } else { format!("{}%", span(far)) },
        ]
    });
    let header =
        ["Ranks", "Program", "Threads", "Busy", "CPU use", "CPU wait", "Most memory", "Far"];
    let more = Some(alike.len().saturating_sub(ROWS_SHOWN)).filter(|&more| more > 0);
    let more = more.map(|more| {
        Part::Line(format!("{more} more kinds of rank; --format csv lists every rank"))
    });
    [Part::Table("Use by each rank", Table::new(header, rows))].into_iter().chain(more).collect()
}

fn threads(ranks: &[SeatedRank]) -> Table {
    let rows = ranks.iter().flat_map(|it| {
        it.rank.threads.iter().map(|thread| {
            let activity = match thread.activity {
                Activity::Asleep => "asleep",
                Activity::Light => "light",
                Activity::Busy => "busy",
            };
            [
                it.number.to_string(),
                it.node.host.clone(),
                thread.tid.to_string(),
                one_line(&thread.name),
                brief(&thread.cpus),
                format!("{}%", percent(thread.cpu_use)),
                format!("{}%", percent(thread.cpu_wait)),
                activity.to_owned(),
            ]
        })
    });
    Table::new(["Rank", "Host", "Thread", "Name", "CPUs", "CPU use", "CPU wait", "Activity"], rows)
}

/// The closing line. An all-clear says what it covers.
pub fn verdict(inspection: &Inspection) -> String {
    let Inspection { scene, findings, silenced, .. } = inspection;
    let (target, seconds) = (&scene.survey.target, scene.survey.interval.as_secs_f64());
    let outcome = match findings.iter().filter(|it| it.severity > Severity::Note).count() {
        0 if scene.launches.is_empty() => format!("No program was seen in {target}."),
        0 => format!("No fault was found in {seconds} s of {target}."),
        1 => format!("1 fault was found in {seconds} s of {target}."),
        faults => format!("{} were found in {seconds} s of {target}.", count(faults, "fault")),
    };
    let gaps = inspection.gaps().map(|finding| &finding.message).join("; ");
    let unexamined = inspection.unexamined().join("; ");
    let sentences = [
        Some(outcome),
        (scene.is_quiet() && !scene.launches.is_empty())
            .then(|| "No rank computed in that time.".into()),
        waiting(inspection),
        (!gaps.is_empty()).then(|| format!("The inspection is partial: {gaps}.")),
        verdict::of_silenced(silenced),
        (!unexamined.is_empty()).then(|| format!("Not looked at: {unexamined}.")),
    ];
    sentences.into_iter().flatten().join(" ")
}

/// Waits that the job's own threads do not explain. They are no fault of the job's.
fn waiting(Inspection { scene, findings, silenced, .. }: &Inspection) -> Option<String> {
    let mut all = findings.iter().chain(silenced);
    all.all(|finding| finding.code != Code::BusyThreadsShareCores).then_some(())?;
    let waits = scene.ranks().flat_map(|it| it.rank.busy_threads()).map(|it| percent(it.cpu_wait));
    let waits = waits.collect_vec();
    let mean = waits.iter().sum::<u64>().checked_div(waits.len() as u64)?;
    (mean >= LONG_WAIT_PERCENT).then(|| {
        format!("Busy threads waited for a CPU for {mean}% of the time, so something else may run on theirs.")
    })
}

/// The columns of any plan, and then the measured ones.
pub fn write_csv(scene: &Scene, out: &mut dyn Write) -> io::Result<()> {
    let measured = ["launch", "host", "pid", "threads", "busy_threads", "cpu_use", "cpu_wait"];
    let positions: HashMap<_, _> = scene.survey.nodes.iter().map(|it| &it.host).zip(0..).collect();
    let mut seated = HashMap::new();
    let rows = scene.ranks().map(|SeatedRank { number, launch, node, rank }| {
        let local_rank =
            seated.entry((&launch.name, &node.host)).and_modify(|it| *it += 1).or_insert(0);
        let gpus = rank.gpus.iter().flatten().join(",");
        let planned = (number, positions[&node.host], *local_rank, &rank.cpus, gpus, "");
        let threads = (rank.threads.len(), rank.busy_threads().count());
        (
            planned,
            &launch.name,
            rows::inert(node.host.clone()),
            rank.pid,
            threads,
            rank.cpu_use(),
            rank.cpu_wait(),
        )
    });
    rows::write_numbers(&[rows::BINDING_COLUMNS.as_slice(), &measured].concat(), rows, out)
}
