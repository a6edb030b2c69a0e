//! The slots that a script's `#$ -pe` line is granted.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Edit, SUBMIT_FOLDER, Source, Text, Word};

use crate::batch::{Dialect, LongNames, OptionEditor, Packing, Queue, Request, Setting};
use crate::header_editor::count_in;
use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::surroundings::Grant;
use crate::wanted::{Counts, Wanted};

pub const SCHEDULER: &dyn Scheduler = &GridEngine;

const NAME: &str = "Grid Engine";
const HOST_FILE: &str = "/var/spool/sge/pe_hostfile";

/// Its forks differ too much for an option that is not among these to count as a fault.
#[rustfmt::skip]
const DIALECT: Dialect = Dialect {
    marks: &["#$"],
    flags: &["V", "clear", "cwd", "h", "hard", "notify", "soft", "terse"],
    valued: &[
        "A", "M", "N", "P", "R", "S", "a", "ac", "ar", "b", "binding", "c", "ckpt", "dl", "e",
        "hold_jid", "i", "j", "js", "l", "m", "masterq", "now", "o", "p", "pe", "q", "r", "sync",
        "t", "tc", "v", "w", "wd",
    ],
    two_values: &["pe"],
    long_names: LongNames::OneDash,
    ends_at_first_command: false,
};

struct GridEngine;

impl Scheduler for GridEngine {
    fn name(&self) -> &'static str {
        NAME
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "$").then_some(Evidence::SharedName)
    }

    fn submitted_script(&self, words: &[Word]) -> Option<usize> {
        let (_, arguments) = words.split_first().filter(|(name, _)| name.base_name() == "qsub")?;
        Some(1 + DIALECT.option_count(arguments))
    }

    fn ask_for(&self, script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>> {
        let mut editor = OptionEditor::read(&DIALECT, script, options);
        // Only the site knows its parallel environments, and how they spread slots.
        if wanted.whole_nodes || wanted.gpus_per_node.is_some() {
            return None;
        }
        if wanted.changes_shape() {
            let old = editor.options.last(&["pe"])?;
            let tasks = count_in(&old.value);
            let tasks = wanted.counts(Counts { tasks, ..Counts::default() }).tasks?;
            editor.header.set(&old.value, tasks.saturating_mul(wanted.cpus_per_task.unwrap_or(1)));
        }
        editor.set_labels(wanted, &["q"], &["A"]);
        editor.header.finish()
    }

    fn submit(&self, submission: &Submission) -> Answer {
        let mut findings = Vec::new();
        let ask_for =
            &|wanted: &Wanted| self.ask_for(submission.script, submission.options, wanted);
        let options = DIALECT.read(submission.script, submission.options, &mut findings).options;
        let queue = Queue::of(NAME, submission, options.last(&["q"]), &mut findings);
        let slots = options.last(&["pe"]).and_then(|option| slots(option, &mut findings));
        let grant = slots.and_then(|slots| {
            let request = Request {
                chunks: slots.chunks(queue.machine()),
                assumption: Some("the slots fill one host after another"),
                ..Request::default()
            };
            Some(describe(queue.grant(&request, ask_for, &mut findings)?, slots.slots))
        });
        Answer { grant, findings }
    }
}

/// Of `-pe NAME SLOTS`, where the last may be a range.
fn slots(option: &Setting, findings: &mut Vec<Finding>) -> Option<Packing> {
    let (value, place) = (&option.value, option.place.clone());
    let least = value.split_once('-').map_or(value.clone(), |(least, _)| least);
    let slots = Setting { value: least, ..option.clone() }.number(findings)?;
    let doubt = "how the parallel environment spreads its slots is not known; \
                 they are taken to fill one host after another";
    findings.extend((slots > 1).then(|| Code::NotModelled.note(doubt).at(place.clone())));
    Some(Packing { slots, cpus_per_slot: 1, slots_per_node: None, place })
}

fn describe(grant: Grant, slots: u32) -> Grant {
    let hosts = &grant.nodes.granted;
    let lines = hosts.iter().map(|node| format!("{} {} queue UNDEFINED\n", node.host, node.slots));
    let variables = [
        ("JOB_ID", "1".into()),
        ("NHOSTS", hosts.len().to_string()),
        ("NSLOTS", slots.to_string()),
        ("PE_HOSTFILE", HOST_FILE.into()),
        ("SGE_O_WORKDIR", SUBMIT_FOLDER.into()),
    ];
    let environment = variables.map(|(name, value)| (name.to_owned(), Text::from(value))).into();
    let files = vec![(HOST_FILE, { lines }.join("").into())];
    Grant { environment, files, ..grant }
}
