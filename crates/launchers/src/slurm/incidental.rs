//! Options that place nothing, but whose values can still get a job refused.

use rankplan_model::units::Mebibytes;

use super::error::Obstacle;
use super::options::Opt;
use super::settings::Settings;
use super::values;

const MAIL_EVENTS: &str = "none all begin end fail requeue array_tasks invalid_depend stage_out \
    time_limit time_limit_50 time_limit_80 time_limit_90";

/// An option, what it takes, and whether a value is that.
type Rule = (Opt, &'static str, fn(&str) -> bool);

const RULES: [Rule; 8] = [
    (Opt::Array, "indexes such as 1-10, 1,3,5 or 0-15:4%2", is_array),
    (Opt::Dependency, "singleton, or a type and job numbers such as afterok:123", is_dependency),
    (Opt::KillOnInvalidDep, "yes or no", |text| is_one_of("yes no", text)),
    // Slurm passes over unknown events, as long as one is known.
    (Opt::MailType, "events such as BEGIN, END, FAIL or ALL", |text| {
        text.split(',').any(|event| is_one_of(MAIL_EVENTS, event))
    }),
    (Opt::MemBind, "local, none, prefer, rank, map_mem:LIST or mask_mem:LIST", is_memory_binding),
    (Opt::OpenMode, "append or truncate", |text| text.starts_with(['a', 'A', 't', 'T'])),
    (Opt::Tmp, values::SIZES, |text| text.parse::<Mebibytes>().is_ok()),
    (Opt::WaitAllNodes, "0 or 1", |text| is_one_of("0 1", text)),
];

pub fn check(settings: &Settings) -> Result<(), Obstacle> {
    RULES.into_iter().try_for_each(|(option, expected, is_valid)| {
        settings.read_if_known(option, expected, |text| is_valid(text).then_some(())).map(drop)
    })
}

fn is_one_of(words: &str, text: &str) -> bool {
    words.split_whitespace().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_array(text: &str) -> bool {
    let is_range = |item: &str| {
        let item = item.split('%').next().unwrap_or(item).replace(['[', ']'], "");
        let (bounds, step) = item.split_once(':').unwrap_or((&item, "1"));
        let (first, last) = bounds.split_once('-').unwrap_or((bounds, bounds));
        let number = |text: &str| text.trim_ascii_start().parse::<u32>().ok();
        number(step) > Some(0) && number(first).is_some() && number(first) <= number(last)
    };
    text.split(',').filter(|item| !item.is_empty()).all(is_range)
}

/// Job numbers are not judged, since only the controller knows them.
fn is_dependency(text: &str) -> bool {
    let text = text.to_lowercase();
    text.is_empty()
        || text.starts_with(|c: char| c.is_ascii_digit())
        || ["after", "singleton", "expand"].iter().any(|kind| text.starts_with(kind))
}

fn is_memory_binding(text: &str) -> bool {
    let words = "help local no none nosort p prefer q quiet rank sort v verbose";
    let is_list = |item: &str| item.starts_with("map") || item.starts_with("mask");
    let text = text.to_lowercase();
    text.split(',').take_while(|item| !is_list(item)).all(|item| is_one_of(words, item))
}
