//! The nodes or slots that bsub's options ask for.

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::plan::Machine;
use rankplan_model::source::Text;
use rankplan_model::units::TimeLimit;

use crate::batch::{Chunk, Packing, Request, Setting, Settings, unless};
use crate::numbers::leading_number;
use crate::typos;

/// It has no chunks if the job does not say what it needs.
pub fn read(options: &Settings, machine: &Machine, findings: &mut Vec<Finding>) -> Request {
    let time = options.last(&["W"]);
    let mut request = Request {
        is_exclusive: options.has(&["x"]),
        time: time.and_then(|it| Some((run_limit(it.value.known().ok()?)?, it.place.clone()))),
        ..Request::default()
    };
    findings.extend(time.and_then(bad_time).into_iter().flatten());
    if let Some(nodes) = options.last(&["nnodes"]) {
        let count = nodes.number(findings);
        request.is_size_unknown = count.is_none();
        let (count, place) = (count.unwrap_or(1), nodes.place.clone());
        request.chunks = vec![Chunk { count, place, ..Chunk::default() }];
    } else if let Some(slots) = options.last(&["n"]) {
        add_slots(slots, options, machine, &mut request, findings);
    }
    let gpus = options.last(&["gpu"]).map(|list| Setting::items(&list.value, ':'));
    let gpus = gpus.and_then(|mut items| items.find(|item| item.name == "num"));
    if let Some((gpus, unit)) = gpus.as_ref().map(|gpus| leading_number(gpus.value.known_start())) {
        for chunk in &mut request.chunks {
            let takers = chunk.slots.filter(|_| unit == "/task").unwrap_or(1);
            chunk.gpus = gpus.saturating_mul(takers);
        }
    }
    request
}

fn add_slots(
    option: &Setting,
    options: &Settings,
    machine: &Machine,
    request: &mut Request,
    findings: &mut Vec<Finding>,
) {
    // Of `MIN,MAX`, the job is sure of the first.
    let range = option.value.split_once(',');
    let least = range.as_ref().map_or(option.value.clone(), |(least, _)| least.clone());
    let Some(slots) = (Setting { value: least, ..option.clone() }).number(findings) else { return };
    request.may_have_more_slots = range.is_some();
    if range.is_some() {
        let doubt = "the job is taken to get the fewest slots that it asks for";
        findings.push(Code::NotModelled.note(doubt).at(option.place.clone()));
    }
    let mut number_after = |key| {
        let value = options.all(&["R"]).rev().find_map(|it| after(&it.value, key))?;
        Setting { name: key.trim_end_matches(['=', '(']).into(), place: value.place(), value }
            .number(findings)
    };
    let on_one_host = number_after("hosts=").filter(|&hosts| hosts == 1).map(|_| slots);
    let slots_per_node = number_after("ptile=").or(on_one_host);
    let cpus_per_slot = number_after("core(").unwrap_or(1);
    let place = option.place.clone();
    if slots_per_node.is_none() && slots > 1 {
        request.assumption = Some("LSF fills one host after another");
        findings.push(
            Code::Assumed
                .note("the slots are taken to fill one host after another, though LSF may spread them")
                .at(place.clone())
                .advice("settle it with -R 'span[ptile=N]' or -R 'span[hosts=1]'"),
        );
    }
    request.chunks = Packing { slots, cpus_per_slot, slots_per_node, place }.chunks(machine);
}

/// The value that follows `key` in a resource requirement such as `span[ptile=4] affinity[core(2)]`.
pub fn after(requirement: &Text, key: &str) -> Option<Text> {
    let (_, rest) = requirement.shown().split_once(key)?;
    Some(requirement.piece(rest.split([']', ')', ',', ':', ' ']).next()?))
}

/// Only IBM's manual says what bsub takes, and sites wrap it.
fn bad_time(Setting { value, place, .. }: &Setting) -> Option<Vec<Finding>> {
    let text = value.known().ok()?;
    run_limit(text).is_none().then(|| {
        let message = format!("bsub refuses `{value}` as a run limit");
        let error = Code::JobRefused.error(message).at(place.clone());
        let error = match typos::minutes(text) {
            Some(meant) => typos::respelt(error, text, &written_limit(meant), Safety::Safe),
            None => error.advice("write MINUTES or HOURS:MINUTES, as in 1:30"),
        };
        unless(error, Some("the site's bsub takes other forms of time"))
    })
}

/// `[HOURS:]MINUTES[/HOST]`.
pub fn run_limit(text: &str) -> Option<TimeLimit> {
    let text = text.split('/').next()?.trim();
    let (hours, minutes) = text.split_once(':').unwrap_or(("0", text));
    let [hours, minutes] = [hours, minutes].map(|field| field.parse::<u32>().ok().map(u64::from));
    Some(TimeLimit::Minutes(hours? * 60 + minutes?))
}

pub fn written_limit(minutes: u64) -> String {
    format!("{}:{:02}", minutes / 60, minutes % 60)
}
