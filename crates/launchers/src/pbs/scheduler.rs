//! What a script's `#PBS` lines and qsub's options are granted.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Edit, Environment, SUBMIT_FOLDER, Source, Text, Word};

use super::refusals;
use super::resources::Resources;
use crate::batch::{
    Chunk, Dialect, Header, LongNames, OptionEditor, Queue, Request, Setting, Settings,
};
use crate::launcher::Evidence;
use crate::scheduler::{Answer, Scheduler, Submission, has_directive};
use crate::surroundings::Grant;
use crate::wanted::Wanted;
use crate::{grid_engine, slurm};

pub const SCHEDULER: &dyn Scheduler = &Pbs;

pub const NAME: &str = "PBS";

const NODE_FILE: &str = "/var/spool/pbs/aux/job";

/// The options of OpenPBS and Torque together.
#[rustfmt::skip]
const DIALECT: Dialect = Dialect {
    marks: &["#PBS"],
    flags: &["E", "f", "G", "h", "I", "n", "V", "X", "x", "z"],
    valued: &[
        "a", "A", "b", "c", "C", "d", "D", "e", "F", "i", "j", "J", "k", "K", "l", "L", "m", "M",
        "N", "o", "p", "P", "q", "r", "R", "S", "t", "T", "u", "v", "w", "W",
    ],
    two_values: &[],
    long_names: LongNames::OneDash,
    ends_at_first_command: true,
};

pub struct Pbs;

impl Scheduler for Pbs {
    fn name(&self) -> &'static str {
        NAME
    }

    fn submit_command(&self) -> Option<&'static str> {
        Some("qsub")
    }

    /// sbatch reads these directives too.
    fn recognise(&self, script: &Source) -> Option<Evidence> {
        has_directive(script, "PBS").then_some(Evidence::SharedOptions)
    }

    fn submitted_script(&self, words: &[Word]) -> Option<usize> {
        let (_, arguments) = words.split_first().filter(|(name, _)| name.base_name() == "qsub")?;
        let is_grid_engines = arguments.iter().any(|word| word == "-pe" || word == "-cwd");
        (!is_grid_engines).then(|| 1 + DIALECT.option_count(arguments))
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
        let other = grid_engine::scheduler::SCHEDULER;
        if self.recognise(submission.script).is_none()
            && other.recognise(submission.script).is_some()
        {
            return other.submit(submission);
        }
        let mut findings = Vec::new();
        let ask_for =
            &|wanted: &Wanted| self.ask_for(submission.script, submission.options, wanted);
        let Header { options, flaws } =
            DIALECT.read(submission.script, submission.options, &mut findings);
        let resources = Resources::of(&options);
        let queue = Queue::of(NAME, submission, options.last(&["q"]), &mut findings);
        let is_known_site = submission.cluster.site.is_some_and(|site| site.runs(NAME));
        findings.extend(refusals::of_words(&flaws, &resources, is_known_site));
        findings.extend(refusals::of_resources(&resources, &queue));
        let mut request = resources.request(queue.machine(), &mut findings);
        if !resources.has_size() && submission.stated_nodes == 0 {
            add_default_chunk(&mut request, &mut findings);
        }
        // Torque's option for whole nodes.
        request.is_exclusive |= options.has(&["n"]);
        request.take_stated_size(submission);
        let lacks = |name: &str| missing_option(name, &options, &resources, &request);
        findings.extend(queue.unmet_requirements(options.has(&["A", "P"]), lacks));
        if resources.places_freely() && !queue.is_exclusive() {
            findings.extend(may_share_hosts(&request, &queue));
        }
        let grant = queue.grant(&request, ask_for, &mut findings).map(|grant| {
            let lines = grant.nodes.granted.iter();
            let lines = lines.map(|node| format!("{}\n", node.host).repeat(node.slots as usize));
            let grant = Grant {
                environment: variables(&options, &resources, &request, &queue),
                files: vec![(NODE_FILE, lines.collect::<String>().into())],
                ..grant
            };
            // Torque has the second option, and the second variable.
            let of = |option| options.last(&[option]).map(|indexes| &indexes.value);
            grant.in_array("PBS_ARRAY_INDEX", of("J")).in_array("PBS_ARRAYID", of("t"))
        });
        Answer { grant, findings }
    }
}

/// PBS gives one chunk to a job that asks for none, but such a script is often submitted with more.
fn add_default_chunk(request: &mut Request, findings: &mut Vec<Finding>) {
    request.chunks = vec![Chunk { count: 1, slots: Some(1), ..Chunk::default() }];
    (request.is_size_unknown, request.may_have_more_slots) = (true, true);
    findings.push(
        Code::NotModelled
            .note("the header asks for no nodes, so the job is taken to have one")
            .advice("give the number of nodes with -N, or check the qsub command that gives it"),
    );
}

/// The option that gives what a profile requires under `name`, if the job lacks it.
fn missing_option(
    name: &str,
    options: &Settings,
    resources: &Resources,
    request: &Request,
) -> Option<String> {
    let (is_given, option) = match name {
        "account" => (options.has(&["A", "P"]), "-A".into()),
        "partition" => (options.has(&["q"]), "-q".into()),
        "time" => (resources.0.has(&["walltime"]), "-l walltime".into()),
        "nodes" => (resources.has_size(), "-l select".into()),
        "gpus" => (request.total(|it| it.gpus) > 0 || resources.0.has(&["ngpus"]), "ngpus".into()),
        _ => (
            resources.0.has(&[name]) || resources.of_first_chunk(name).is_some(),
            format!("-l {name}"),
        ),
    };
    (!is_given).then_some(option)
}

fn may_share_hosts(request: &Request, queue: &Queue) -> Option<Finding> {
    let cores = queue.machine().topology.threads_by_core().len() as u32;
    let small = request.chunks.iter().find(|it| it.cpus.is_some_and(|cpus| cpus <= cores / 2))?;
    (request.node_count() > 1).then(|| {
        Code::Assumed
            .note("each chunk is taken to get a node of its own, though PBS may put several on one")
            .at(small.place.clone())
            .advice("settle it with -l place=scatter or -l place=pack")
    })
}

fn variables(
    options: &Settings,
    resources: &Resources,
    request: &Request,
    queue: &Queue,
) -> Environment {
    let number = |number: u32| Text::from(number.to_string());
    let first = request.chunks.first();
    let slots = number(request.total(|chunk| chunk.slots.unwrap_or(1)));
    let mut set: Vec<(&str, Option<Text>)> = vec![
        ("PBS_ENVIRONMENT", Some("PBS_BATCH".into())),
        ("PBS_JOBID", Some("1.server".into())),
        ("PBS_JOBNAME", options.last(&["N"]).map(|name| name.value.clone())),
        ("PBS_NODEFILE", Some(NODE_FILE.into())),
        ("PBS_O_WORKDIR", Some(SUBMIT_FOLDER.into())),
        ("PBS_QUEUE", Some(queue.name()).filter(|name| !name.is_empty()).map(Into::into)),
    ];
    if resources.0.has(&["nodes", "procs"]) {
        // Only Torque sets these, and a script that uses them is for Torque.
        set.extend([
            ("PBS_NP", Some(slots)),
            ("PBS_NUM_NODES", Some(number(request.node_count()))),
            ("PBS_NUM_PPN", first.and_then(|chunk| chunk.slots).map(number)),
        ]);
    } else {
        let threads = resources.of_first_chunk("ompthreads");
        let threads = threads.or(first.and_then(|chunk| chunk.cpus).map(number));
        set.extend([("NCPUS", threads.clone()), ("OMP_NUM_THREADS", threads)]);
        // NCI's names for the totals.
        let total = |name| resources.0.last(&[name]).map(|total| total.value.clone());
        set.extend([("PBS_NCPUS", total("ncpus")), ("PBS_NGPUS", total("ngpus"))]);
    }
    let passed = options.all(&["v"]).flat_map(|list| Setting::items(&list.value, ','));
    let passed = passed.filter(|item| !item.value.is_empty()).map(|item| (item.name, item.value));
    let own = set.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    passed.chain(own).collect()
}
