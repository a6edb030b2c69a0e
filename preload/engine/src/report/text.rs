//! The report as people read it.

use std::time::Duration;

use rankplan_runtime::Collective;

use super::tally::{COLLECTIVES, Calls, NUMBERS, Row, Tally, WAYS};

pub fn report(tally: &Tally, ranks: usize) -> String {
    let line = |[call, way, calls, sizes, time]: [&str; 5]| {
        format!("  {call:<15}{way:<7}{calls:>10}  {sizes:<24}{time:>10}\n")
    };
    let mut text =
        format!("rankplan-preload: the most that any of {ranks} ranks called and waited\n");
    text += &line(["collective", "way", "calls", "bytes per rank", "time"]);
    for (&(_, name), calls) in COLLECTIVES.iter().zip(&tally.calls) {
        for (way, rows) in WAYS.iter().zip(&calls.rows) {
            for &row in rows.iter().filter(|row| row.calls > 0) {
                let time = format!("{:.1?}", Duration::from_nanos(row.nanoseconds as u64));
                text += &line([name, way, &row.calls.to_string(), &sizes(row), &time]);
            }
        }
    }
    let described = COLLECTIVES.iter().zip(&tally.calls);
    let flags: Vec<String> = described.flat_map(|(&it, calls)| flags(it, calls, tally)).collect();
    if !flags.is_empty() {
        text += &format!("  to plan for this program: {}\n", flags.join(" "));
    }
    text
}

fn sizes(row: Row) -> String {
    match (row.smallest(), row.largest) {
        (_, 0) => String::new(),
        (smallest, largest) if smallest == largest => size(largest),
        (smallest, largest) => format!("{} to {}", size(smallest), size(largest)),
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
fn flags((collective, name): (Collective, &str), calls: &Calls, tally: &Tally) -> Vec<String> {
    let flag = |bytes: i64, option: &str| format!("--collective {name}:{}:{option}", size(bytes));
    let by_number = NUMBERS.iter().zip(calls.largest).filter(|&(_, bytes)| bytes > 0);
    let classes = tally.balances.iter().enumerate();
    let mixed =
        classes.filter(|&(_, &balance)| collective == Collective::Broadcast && balance != 0);
    let largest =
        |class: usize| calls.rows.iter().map(|rows| rows[class].largest).fold(0, i64::max);
    let mixed = mixed.map(|(class, _)| flag(largest(class), "mixed-types"));
    by_number.map(|(number, bytes)| flag(bytes, number)).chain(mixed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::datatype::Number;
    use crate::report::tally::Sample;
    use crate::way::Way;

    fn sample(collective: Collective, bytes: usize, element: usize, stands_for: i64) -> Sample {
        let (way, number, time) = (Way::Taken, Number::I32, Duration::from_micros(3));
        Sample { collective, way, bytes, number, element, stands_for, time }
    }

    #[test]
    fn calls_of_like_size_share_a_row_and_the_largest_gives_the_flag() {
        let mut tally = Tally::default();
        for bytes in [0, 8, 4096, 40_000] {
            tally.add(&sample(Collective::Allreduce, bytes, 4, 1));
        }
        let report = report(&tally, 2);
        let rows =
            report.lines().skip(2).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "));
        assert_eq!(
            rows.collect::<Vec<_>>(),
            [
                "allreduce taken 2 0 to 8 6.0µs",
                "allreduce taken 2 4KiB to 40000 6.0µs",
                "to plan for this program: --collective allreduce:40000:i32"
            ]
        );
    }

    #[test]
    fn a_broadcast_has_mixed_types_only_if_its_ranks_differ() {
        let is_mixed = |elements: [usize; 3]| {
            let mut tally = Tally::default();
            for (element, stands_for) in elements.into_iter().zip([-2, 1, 1]) {
                tally.add(&sample(Collective::Broadcast, 4000, element, stands_for));
            }
            report(&tally, 3).contains("bcast:4000:mixed-types")
        };
        assert_eq!([[40; 3], [4, 40, 40], [8, 4, 12]].map(is_mixed), [false, true, true]);
    }
}
