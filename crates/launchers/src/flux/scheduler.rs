//! What a script's `#flux:` lines and the options of `flux batch` are granted.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::hostlist::{self, Host};
use rankplan_model::plan::Machine;
use rankplan_model::source::{Edit, Source, Word};
use rankplan_model::units::TimeLimit;

use crate::batch::{
    Chunk, Dialect, Header, LongNames, OptionEditor, Packing, Queue, Request, Setting, Settings,
};
use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::typos;
use crate::wanted::Wanted;

pub const SCHEDULER: &dyn Scheduler = &Flux;

pub const NAME: &str = "Flux";

/// The options of `flux batch`. Plugins may add others.
#[rustfmt::skip]
const DIALECT: Dialect = Dialect {
    marks: &["#flux:", "# flux:", "#FLUX:", "# FLUX:"],
    flags: &[
        "debug", "debug-emulate", "dry-run", "dump", "exclusive", "h", "help", "l", "label-io",
        "list-plugins", "quiet", "u", "unbuffered", "wrap", "x",
    ],
    valued: &[
        "B", "N", "S", "add-brokers", "add-file", "bank", "begin-time", "broker-opts", "c", "conf",
        "cores-per-slot", "cwd", "dependency", "env", "env-file", "env-remove", "error", "flags",
        "g", "gpus-per-slot", "input", "job-name", "n", "nodes", "nslots", "o", "output", "q",
        "queue", "requires", "rlimit", "setattr", "setopt", "signal", "t", "time-limit", "urgency",
    ],
    two_values: &[],
    long_names: LongNames::TwoDashes,
    ends_at_first_command: false,
};

const TIME: &[&str] = &["t", "time-limit"];

pub struct Flux;

impl Scheduler for Flux {
    fn name(&self) -> &'static str {
        NAME
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        let has_any = ["flux:", "FLUX:"].iter().any(|mark| has_directive(script, mark));
        has_any.then_some(Evidence::SharedName)
    }

    fn submitted_script(&self, words: &[Word]) -> Option<usize> {
        let [name, verb, arguments @ ..] = words else { return None };
        (name.base_name() == "flux" && verb == "batch").then(|| 2 + DIALECT.option_count(arguments))
    }

    fn ask_for(&self, script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>> {
        let after_verb = options.get(1..).unwrap_or_default();
        super::directive_edits::ask_for(OptionEditor::read(&DIALECT, script, after_verb), wanted)
    }

    fn submit(&self, submission: &Submission) -> Answer {
        let mut findings = Vec::new();
        let ask_for =
            &|wanted: &Wanted| self.ask_for(submission.script, submission.options, wanted);
        let after_verb = submission.options.get(1..).unwrap_or_default();
        let Header { options, flaws } = DIALECT.read(submission.script, after_verb, &mut findings);
        findings.extend(flaws.iter().flat_map(|flaw| flaw.doubted("flux batch")));
        let queue = Queue::of(NAME, submission, options.last(&["q", "queue"]), &mut findings);
        let mut request = request(&options, queue.machine(), &mut findings);
        request.take_stated_size(submission);
        let lacks = |name: &str| missing_option(name, &options);
        findings.extend(queue.unmet_requirements(has_bank(&options), lacks));
        Answer { grant: queue.grant(&request, ask_for, &mut findings), findings }
    }
}

fn request(options: &Settings, machine: &Machine, findings: &mut Vec<Finding>) -> Request {
    let mut number = |names: &[&str]| {
        options.last(names).map(|it: &Setting| (it.number(findings), it.place.clone()))
    };
    let (nodes, slots) = (number(&["N", "nodes"]), number(&["n", "nslots"]));
    let cores = number(&["c", "cores-per-slot"]).and_then(|(cores, _)| cores).unwrap_or(1);
    let gpus = number(&["g", "gpus-per-slot"]).and_then(|(gpus, _)| gpus).unwrap_or(0);
    let time = options.last(TIME);
    let mut request = Request {
        is_exclusive: options.has(&["x", "exclusive"]),
        time: time.and_then(|it| Some((time_limit(it, findings)?, it.place.clone()))),
        ..Request::default()
    };
    match (nodes, slots) {
        (Some((count, place)), slots) => {
            request.is_size_unknown = count.is_none();
            let slots = slots.and_then(|(slots, _)| slots).filter(|_| count.is_some());
            let count = count.unwrap_or(1);
            if slots.is_some_and(|slots| slots < count) {
                let refusal = "Flux refuses a job with more nodes than slots";
                findings.push(Code::JobRefused.error(refusal).at(place.clone()));
            }
            let each = slots.map(|slots| slots.div_ceil(count.max(1)));
            let cpus = each.map(|each| each.saturating_mul(cores));
            let gpus = each.unwrap_or(1).saturating_mul(gpus);
            request.chunks =
                vec![Chunk { count, cpus, slots: each, gpus, place, ..Chunk::default() }];
        }
        (None, Some((Some(slots), place))) => {
            let doubt = "without -N, the slots are taken to fill one node after another";
            findings.extend((slots > 1).then(|| Code::NotModelled.note(doubt).at(place.clone())));
            request.assumption = Some("the slots fill one node after another");
            let packing = Packing { slots, cpus_per_slot: cores, slots_per_node: None, place };
            request.chunks = packing.chunks(machine);
        }
        (None, _) => {}
    }
    if let ([chunk], Some(hosts)) = (request.chunks.as_slice(), required_hosts(options))
        && hosts.len() == chunk.count as usize
    {
        let on_host = |host| Chunk { count: 1, host: Some(host), ..chunk.clone() };
        request.chunks = hosts.into_iter().map(on_host).collect();
    }
    request
}

fn required_hosts(options: &Settings) -> Option<Vec<Host>> {
    let mut constraints = options.all(&["requires"]).filter_map(|it| it.value.known().ok());
    hostlist::expand(constraints.find_map(|text| text.strip_prefix("host:"))?).ok()
}

fn has_bank(options: &Settings) -> bool {
    let mut attributes = options.all(&["S", "setattr"]);
    options.has(&["B", "bank"]) || attributes.any(|it| it.value.known_start().contains("bank="))
}

fn missing_option(name: &str, options: &Settings) -> Option<String> {
    let (is_given, option) = match name {
        "account" => (has_bank(options), "--bank"),
        "partition" => (options.has(&["q", "queue"]), "--queue"),
        "time" => (options.has(TIME), "--time-limit"),
        "nodes" => (options.has(&["N", "nodes"]), "--nodes"),
        _ => return None,
    };
    (!is_given).then(|| option.to_owned())
}

/// Nothing for a job without a limit.
fn time_limit(option: &Setting, findings: &mut Vec<Finding>) -> Option<TimeLimit> {
    let text = option.value.known().ok()?;
    let Some(minutes) = minutes(text) else {
        let message = format!("Flux refuses `{text}` as a time limit");
        let error = Code::JobRefused.error(message).at(option.place.clone());
        findings.push(match typos::minutes(text) {
            Some(meant) => typos::respelt(error, text, &format!("{meant}m"), Safety::Safe),
            None => error.advice("write minutes, or a number with s, m, h or d, as in 1.5h"),
        });
        return None;
    };
    (minutes > 0.0 && minutes.is_finite()).then(|| TimeLimit::Minutes(minutes.ceil() as u64))
}

/// Of a time such as `90s`, `1.5h` or `inf`. A bare number is minutes.
fn minutes(text: &str) -> Option<f64> {
    let units = [("", 60.0), ("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0)];
    // Python reads the number, and lets `_` group its digits.
    let text = text.replace('_', "");
    let mut readings = units.into_iter().filter_map(|(unit, seconds)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds / 60.0)
    });
    readings.find(|&minutes| minutes >= 0.0)
}
