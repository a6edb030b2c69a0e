//! Under `--strict`, having found no fault is not enough: something must have been looked at.

use rankplan_model::finding::{Code, Finding};

use crate::checked::Checked;
use crate::input::Input;

pub fn of(input: &Input, checked: &Checked) -> Option<Finding> {
    // Beside other launches, one of `mkdir` or `hostname` is not what the script is for.
    let only_tidies = checked.launches.iter().all(|launch| launch.is_housekeeping);
    let mut work = checked.launches.iter().filter(|it| only_tidies || !it.is_housekeeping);
    if work.any(|launch| launch.plan().is_some()) || checked.each_finding().any(Finding::is_error) {
        return None;
    }
    let reason = match (checked.launches.is_empty(), input.is_batch()) {
        (true, false) => "no scheduler's directives and no launch were found",
        // Its header is all that there is to check.
        (true, true) if !checked.is_partial() => return None,
        _ => "no launch was followed to its ranks",
    };
    let mut finding = Code::NothingChecked.warning(format!("nothing was checked: {reason}"));
    finding.settle_in(&input.source, None);
    Some(finding.detail("with --strict, that does not pass"))
}
