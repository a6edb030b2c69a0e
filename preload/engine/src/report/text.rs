//! The report as people read it.

use std::time::Duration;

use rankplan_runtime::Collective;

use super::profile::{Profile, Times};
use super::table::{self, Line};
use super::tally::{CLASSES, COLLECTIVES, NUMBERS, Row, Tally, WAYS};
use crate::traffic::{Totals, Written};
use crate::way::Way;

/// The share of the run in messages from which another order of the ranks is worth a try.
const WORTH_ORDERING: f64 = 0.05;

pub fn report(profile: &Profile, matrix: Option<&Written>) -> String {
    let (run, ranks) = (profile.run(), profile.times.len());
    let mut text = format!(
        "rankplan-preload: {ranks} rank{} ran for {}, and spent {} of it in MPI\n",
        if ranks == 1 { "" } else { "s" },
        time(run),
        percent(profile.mean(|it| it.in_mpi) / run)
    );
    let lines = table::lines(profile);
    text += &columns(&lines, run);
    let notes = [
        overlap(profile),
        imbalance(profile),
        Some(saving(profile, &lines)),
        traffic(profile, &lines, matrix),
        planning(&profile.tally),
    ];
    text.extend(notes.into_iter().flatten().map(|note| format!("  {note}\n")));
    if let Some(Written { path, outcome: Err(error) }) = matrix {
        let path = path.display();
        text +=
            &format!("rankplan-preload: error: --preload-traffic cannot write {path}: {error}\n");
    }
    text
}

fn columns(lines: &[Line], run: f64) -> String {
    let cells = |line: &Line| {
        // Users' scripts read these words.
        let way = line.way.map_or("", |way| match way {
            Way::Taken => "taken",
            Way::Corrected => "mended",
            Way::Passed => "passed",
        });
        let sizes = if line.way.is_some() { sizes(line.row) } else { String::new() };
        let (calls, share) = (line.row.calls.to_string(), percent(line.seconds / run));
        [line.name.clone(), way.to_owned(), calls, sizes, time(line.seconds), share]
    };
    let header = ["call", "way", "most calls", "bytes", "mean time", "share"].map(str::to_owned);
    let rows: Vec<_> = [header].into_iter().chain(lines.iter().map(cells)).collect();
    let [names, sizes] =
        [0, 3].map(|column| rows.iter().map(|row| row[column].len()).fold(0, usize::max));
    let spelt = |[name, way, calls, bytes, time, share]: [String; 6]| {
        format!("  {name:<names$}  {way:<6}  {calls:>10}  {bytes:<sizes$}  {time:>9}  {share:>6}\n")
    };
    rows.into_iter().map(spelt).collect()
}

/// The rows hold the time of all threads, and the first line that of each rank's busiest.
fn overlap(profile: &Profile) -> Option<String> {
    let more = profile.seconds.iter().sum::<f64>() - profile.mean(|it| it.in_mpi);
    let note =
        "several threads called MPI: the rows add their times, the other lines take the busiest";
    (more > 0.001 * profile.run()).then(|| note.to_owned())
}

fn imbalance(profile: &Profile) -> Option<String> {
    let outside = || profile.times.iter().map(|it| it.outside()).enumerate();
    let (idlest, least) = outside().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let (busiest, most) = outside().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let mean = profile.mean(Times::outside);
    // A thread that only listens is always in MPI, and would hide the work of the others.
    (profile.times.len() > 1 && overlap(profile).is_none()).then(|| {
        format!(
            "imbalance: {} of the run; outside MPI, rank {idlest} spent {}, the mean {}, and rank {busiest} {}",
            percent((most - mean).max(0.0) / profile.run()),
            time(least),
            time(mean),
            time(most)
        )
    })
}

fn saving(profile: &Profile, lines: &[Line]) -> String {
    let seconds = profile.greatest_saving();
    let most =
        format!("at most {} of the run ({})", percent(seconds / profile.run()), time(seconds));
    match lines.iter().any(|line| line.way == Some(Way::Taken)) {
        true => format!(
            "--preload could save {most} more; --preload-take none shows the run without it"
        ),
        false => format!("--preload could save {most}"),
    }
}

fn traffic(profile: &Profile, lines: &[Line], matrix: Option<&Written>) -> Option<String> {
    let Some(Written { path, outcome }) = matrix else {
        let counted = table::counted_lines(profile);
        let sends = profile.times.len() > 1 && counted.iter().any(|line| line.row.largest > 0);
        let others = counted.iter().filter(|line| line.name != "finalize");
        let share = others.map(|line| line.seconds).sum::<f64>() / profile.run();
        let hint = "to keep ranks that talk together: record --preload-traffic FILE, then give --traffic FILE";
        return (sends && share >= WORTH_ORDERING).then(|| hint.to_owned());
    };
    let &Totals { pairs, bytes } = outcome.as_ref().ok()?;
    let (plural, path) = (if pairs == 1 { "" } else { "s" }, path.display());
    let left_out = match lines.iter().any(|line| line.name.ends_with("alltoall")) {
        true => "; it leaves out any alltoall among all ranks, which no order helps",
        false => "",
    };
    Some(format!(
        "for --traffic: {path} has {bytes} B between {pairs} pair{plural} of ranks{left_out}"
    ))
}

fn planning(tally: &Tally) -> Option<String> {
    let flags: Vec<String> = COLLECTIVES.into_iter().flat_map(|it| flags(it, tally)).collect();
    (!flags.is_empty()).then(|| format!("to plan for this program: {}", flags.join(" ")))
}

fn time(seconds: f64) -> String {
    format!("{:.1?}", Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn sizes(row: Row) -> String {
    match row.sizes() {
        None => String::new(),
        Some((smallest, largest)) if smallest == largest => size(largest),
        Some((smallest, largest)) => format!("{} to {}", size(smallest), size(largest)),
    }
}

/// Exact, because a fault may begin at one byte more.
fn size(bytes: i64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1_000_000, "MB")];
    let whole = units.into_iter().find(|&(unit, _)| bytes >= unit && bytes % unit == 0);
    let (unit, name) = whole.unwrap_or((1, ""));
    format!("{}{name}", bytes / unit)
}

/// The largest call with each kind of element, and each class of broadcasts with mixed types.
fn flags((collective, name): (Collective, &str), tally: &Tally) -> Vec<String> {
    let flag = |bytes: i64, option: &str| format!("--collective {name}:{}:{option}", size(bytes));
    let by_number = NUMBERS.iter().zip(tally.largest[collective as usize]);
    let by_number = by_number.filter(|&(_, bytes)| bytes > 0);
    let is_mixed =
        |&class: &usize| collective == Collective::Broadcast && tally.balances[class] != 0;
    let largest = |class: usize| {
        let of_way = |way| tally.rows[Tally::index_of(collective, way, class)].largest;
        WAYS.into_iter().map(of_way).fold(0, i64::max)
    };
    let mixed = (0..CLASSES).filter(is_mixed).map(|class| flag(largest(class), "mixed-types"));
    by_number.map(|(number, bytes)| flag(bytes, number)).chain(mixed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::datatype::Number;
    use crate::report::counted::Counted;
    use crate::report::tally::{Prospect, Sample};

    /// A tick is a millisecond.
    fn sample(collective: Collective, way: Way, bytes: usize, ticks: u64) -> Sample {
        let (prospect, number) = (Prospect::Other, Number::I32);
        Sample { collective, way, prospect, bytes, number, element: 4, stands_for: 1, ticks }
    }

    /// A run of 10 s, from each rank's seconds in MPI, waiting for all, and in other collectives.
    fn lines(tally: Tally, ranks: &[[f64; 3]]) -> Vec<String> {
        let seconds = tally.rows.iter().map(|row| row.ticks as f64 / 1000.0).collect();
        let times = ranks.iter().map(|&[in_mpi, waiting_for_all, in_other_collectives]| Times {
            run: 10.0,
            in_mpi,
            waiting_for_all,
            in_other_collectives,
        });
        let text = report(&Profile { tally, seconds, times: times.collect() }, None);
        text.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn only_what_takes_time_has_its_own_row() {
        use Counted::{Cart_create, Irecv, Isend, Probe, Recv, Send, Waitall};
        let mut tally = Tally::default();
        for (bytes, ticks) in [(8, 500), (4096, 7), (40_000, 3)] {
            tally.add_collective(&sample(Collective::Allreduce, Way::Passed, bytes, ticks));
        }
        tally.add(Isend, Some(1 << 20), 400);
        for (call, ticks) in [(Waitall, 2000), (Irecv, 30), (Recv, 25), (Send, 20), (Probe, 9)] {
            tally.add(call, None, ticks);
        }
        tally.add(Cart_create, None, 6);
        assert_eq!(
            lines(tally, &[[1.0, 0.1, 0.0], [5.0, 0.9, 0.2]]),
            [
                "rankplan-preload: 2 ranks ran for 10.0s, and spent 30.0% of it in MPI",
                "call way most calls bytes mean time share",
                "waitall passed 1 2.0s 20.0%",
                "allreduce passed 1 8 500.0ms 5.0%",
                "isend passed 1 1MiB 400.0ms 4.0%",
                "irecv passed 1 30.0ms 0.3%",
                "recv passed 1 25.0ms 0.2%",
                "send passed 1 20.0ms 0.2%",
                "allreduce passed 2 4KiB to 40000 10.0ms 0.1%",
                "2 others 2 15.0ms 0.1%",
                "imbalance: 20.0% of the run; outside MPI, rank 1 spent 5.0s, the mean 7.0s, and rank 0 9.0s",
                "--preload could save at most 3.0% of the run (300.0ms)",
                "to keep ranks that talk together: record --preload-traffic FILE, then give --traffic FILE",
                "to plan for this program: --collective allreduce:40000:i32"
            ]
        );
    }

    #[test]
    fn a_broadcast_is_mended_only_if_its_ranks_differ() {
        let seen = |elements: [usize; 3]| {
            let mut tally = Tally::default();
            for (element, stands_for) in elements.into_iter().zip([-2, 1, 1]) {
                let sample = sample(Collective::Broadcast, Way::Corrected, 4000, 1);
                tally.add_collective(&Sample { element, stands_for, ..sample });
            }
            let text = lines(tally, &[[1.0; 3]; 3]).join("\n");
            ["bcast passed", "bcast mended", "bcast:4000:mixed-types"].map(|it| text.contains(it))
        };
        let (plain, mixed) = ([true, false, false], [false, true, true]);
        assert_eq!([[40; 3], [4, 40, 40], [8, 4, 12]].map(seen), [plain, mixed, mixed]);
    }
}
