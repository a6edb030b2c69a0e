//! What a script's `#BSUB` lines and bsub's options are granted.

use std::iter::once;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Edit, SUBMIT_FOLDER, Source, Text, Word};

use super::{isolation, request};
use crate::batch::{Dialect, Header, LongNames, OptionEditor, Queue, Settings};
use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::slurm;
use crate::surroundings::Grant;
use crate::wanted::Wanted;

pub const SCHEDULER: &dyn Scheduler = &Lsf;

pub const NAME: &str = "LSF";

const HOST_FILE: &str = "/tmp/lsf/job.hostfile";
/// Under `-nnodes`, the script runs on a host that gets no ranks. Scripts drop it with `grep -v batch`.
const LAUNCH_NODE: &str = "batch-node";
/// LSF leaves `LSB_HOSTS` unset where it would be longer.
const MAX_HOSTS_BYTES: usize = 4096;

/// The options of LSF 10, with those for IBM's Cluster System Management.
#[rustfmt::skip]
const DIALECT: Dialect = Dialect {
    marks: &["#BSUB"],
    flags: &[
        "B", "H", "I", "IS", "ISp", "ISs", "IX", "Ip", "Is", "K", "N", "Ne", "V", "XF", "Zs", "ar",
        "h", "hl", "r", "rn", "ti", "tty", "ul", "x",
    ],
    valued: &[
        "C", "D", "E", "Ep", "F", "G", "J", "Jd", "L", "Lp", "M", "P", "Q", "R", "S", "T", "U", "W",
        "We", "a", "alloc_flags", "app", "b", "c", "clusters", "cn_cu", "cn_mem", "core_isolation",
        "csm", "cwd", "data", "datagrp", "e", "env", "eo", "eptl", "ext", "extsched", "f", "freq",
        "g", "gpu", "hostfile", "i", "is", "jobaff", "jsdl", "jsdl_strict", "jsm", "json", "k",
        "ln_mem", "ln_slots", "m", "mig", "n", "network", "nnodes", "notify", "o", "oo", "outdir",
        "p", "pack", "ptl", "q", "rcacct", "rnc", "s", "sla", "smt", "sp", "stage", "step_cgroup",
        "t", "u", "v", "w", "wa", "wt", "yaml",
    ],
    two_values: &[],
    long_names: LongNames::OneDash,
    ends_at_first_command: false,
};

pub struct Lsf;

impl Scheduler for Lsf {
    fn name(&self) -> &'static str {
        NAME
    }

    fn submit_command(&self) -> Option<&'static str> {
        Some("bsub")
    }

    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "BSUB").then_some(Evidence::SharedName)
    }

    fn submitted_script(&self, words: &[Word]) -> Option<usize> {
        let (_, arguments) = words.split_first().filter(|(name, _)| name.base_name() == "bsub")?;
        let end = 1 + DIALECT.option_count(arguments);
        Some(end + usize::from(words.get(end).is_some_and(|word| word == "<")))
    }

    fn ask_for(&self, script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>> {
        super::directive_edits::ask_for(OptionEditor::read(&DIALECT, script, options), wanted)
    }

    fn submit(&self, submission: &Submission) -> Answer {
        if submission.options.is_empty()
            && submission.cluster.site.is_some_and(|it| it.runs("slurm"))
        {
            return slurm::scheduler::SCHEDULER.submit(submission);
        }
        let mut findings = Vec::new();
        let ask_for =
            &|wanted: &Wanted| self.ask_for(submission.script, submission.options, wanted);
        let Header { options, flaws } =
            DIALECT.read(submission.script, submission.options, &mut findings);
        findings.extend(flaws.iter().flat_map(|flaw| flaw.doubted("bsub")));
        let queue = Queue::of(NAME, submission, options.last(&["q"]), &mut findings);
        let Some(queue) = isolation::apply(queue, &options, &submission.cluster, &mut findings)
        else {
            return Answer { grant: None, findings };
        };
        let mut request = request::read(&options, queue.machine(), &mut findings);
        request.take_stated_size(submission);
        let lacks = |name: &str| missing_option(name, &options);
        findings.extend(queue.unmet_requirements(options.has(&["P", "G"]), lacks));
        let grant = queue.grant(&request, ask_for, &mut findings).map(|mut grant| {
            limit_threads(&mut grant, &options, &mut findings);
            let indexes = options.last(&["J"]).and_then(|name| name.value.split_once('['));
            describe(grant, &options).in_array("LSB_JOBINDEX", indexes.as_ref().map(|it| &it.1))
        });
        Answer { grant, findings }
    }
}

fn missing_option(name: &str, options: &Settings) -> Option<String> {
    let names: &[&str] = match name {
        "account" => &["P", "G"],
        "partition" => &["q"],
        "time" => &["W"],
        "nodes" => &["nnodes", "n"],
        "gpus" => &["gpu"],
        _ => return None,
    };
    (!options.has(names)).then(|| format!("-{}", names[0]))
}

/// `-alloc_flags smt2` leaves each core two hardware threads.
fn limit_threads(grant: &mut Grant, options: &Settings, findings: &mut Vec<Finding>) {
    let flags = options.all(&["alloc_flags"]).map(|flags| flags.value.known());
    let flags: Vec<&str> = flags.try_collect().unwrap_or_else(|unknown| {
        let doubt = format!("{unknown}, so all hardware threads are taken to be on");
        findings.push(Code::NotModelled.note(doubt).at(unknown.span));
        Vec::new()
    });
    let mut levels = flags.iter().flat_map(|flags| flags.split([' ', ',']));
    let level = levels.find_map(|flag| flag.to_lowercase().strip_prefix("smt")?.parse().ok());
    let Some(threads @ 1..) = level else { return };
    let cores = grant.nodes.machine.topology.threads_by_core();
    let kept = cores.into_iter().flat_map(|core| core.into_iter().take(threads)).collect();
    grant.nodes.granted.iter_mut().for_each(|node| node.cpus = node.cpus.intersection(&kept));
}

/// Adds the variables and the file that list the job's hosts.
fn describe(grant: Grant, options: &Settings) -> Grant {
    let launch_node = once((LAUNCH_NODE, 1)).filter(|_| options.has(&["nnodes"]));
    let granted = grant.nodes.granted.iter();
    let hosts = launch_node.chain(granted.map(|node| (node.host.as_str(), node.slots as usize)));
    let hosts = hosts.collect_vec();
    let by_slot: String =
        hosts.iter().map(|(host, slots)| format!("{host}\n").repeat(*slots)).collect();
    let total = hosts.iter().map(|(_, slots)| slots).sum::<usize>().to_string();
    let listed = Some(by_slot.lines().join(" ")).filter(|list| list.len() <= MAX_HOSTS_BYTES);
    let variables = [
        ("CSM_ALLOCATION_ID", options.has(&["nnodes"]).then(|| "1".into())),
        ("LSB_DJOB_HOSTFILE", Some(HOST_FILE.into())),
        ("LSB_DJOB_NUMPROC", Some(total.clone())),
        ("LSB_DJOB_RANKFILE", Some(HOST_FILE.into())),
        ("LSB_HOSTS", listed),
        ("LSB_JOBID", Some("1".into())),
        ("LSB_MAX_NUM_PROCESSORS", Some(total)),
        ("LSB_MCPU_HOSTS", Some(hosts.iter().map(|(host, n)| format!("{host} {n}")).join(" "))),
        ("LS_SUBCWD", Some(SUBMIT_FOLDER.into())),
    ];
    let set =
        variables.into_iter().filter_map(|(name, value)| Some((name.into(), Text::from(value?))));
    Grant { environment: set.collect(), files: vec![(HOST_FILE, by_slot.into())], ..grant }
}
