//! What becomes of a script that is given to sbatch.

use std::rc::Rc;

use rankplan_model::finding::Finding;
use rankplan_model::source::{Environment, Source, Span, Text, Word};

use super::batch_job::BatchJob;
use super::options::{Opt, Tool};
use super::plugins::Plugins;
use super::release::{self, Release};
use super::sbatch_call::SbatchCall;
use super::{arguments, directives, misread, resizing, sbatch_fixes};
use crate::surroundings::Cluster;

const MAX_FAULTS: usize = 8;

/// Of the options that the model reads.
const INCIDENTAL: [Opt; 13] = [
    Opt::Account,
    Opt::Array,
    Opt::Dependency,
    Opt::JobName,
    Opt::KillOnInvalidDep,
    Opt::MailType,
    Opt::Mem,
    Opt::MemPerCpu,
    Opt::MemPerGpu,
    Opt::OpenMode,
    Opt::Time,
    Opt::TimeMin,
    Opt::Tmp,
];

pub struct Submission {
    /// The allocation, if it can be told. A job that is refused for something other than its size
    /// still has one, so that its launch lines can be checked too.
    pub job: Option<BatchJob>,
    /// In the order of the script.
    pub findings: Vec<Finding>,
}

/// `script` is the file as saved, with any byte-order mark and CRLF. `options` are sbatch's own,
/// up to the script's name, and `environment` is sbatch's.
pub fn submit(
    script: &Rc<Source>,
    options: &[Word],
    environment: &Environment,
    cluster: &Cluster,
) -> Submission {
    let release = Release::of(cluster.version);
    let mut findings = misread::lines(script, release);
    findings.extend(release.doubt());
    // One fault hides no other: the header is read again without each faulty line.
    let (mut skipped, mut is_same_job) = (Vec::new(), true);
    let job = loop {
        let sbatch = SbatchCall { script, options, environment, cluster, skipped: &skipped };
        let obstacle = match sbatch.allocate() {
            Ok(_) if !is_same_job => break None,
            Ok((first, others)) => {
                let all = [&first].into_iter().chain(&others);
                findings.extend(all.flat_map(|job| resizing::with_limits_kept(job, sbatch)));
                break Some(BatchJob::new(first, others, environment));
            }
            Err(obstacle) => obstacle,
        };
        if !is_same_job && !obstacle.reason.is_of_one_word() {
            break None;
        }
        findings.push(sbatch_fixes::explain(&obstacle, sbatch));
        let blamed = obstacle.place.span.filter(|span| span.shares_source(&script.whole()));
        let is_new = |line: &Span| !skipped.contains(&line.line()) && skipped.len() < MAX_FAULTS;
        let Some(line) = blamed.map(|span| span.lines()).filter(is_new) else { break None };
        let is_of_file = obstacle.reason.is_of_the_file();
        is_same_job &=
            is_of_file || places_nothing(&line, sbatch) && !obstacle.reason.is_undecided();
        skipped.push(if is_of_file { 0 } else { line.line() });
    };
    findings.sort_by_key(|finding| finding.place.span.as_ref().map(|span| span.line()));
    Submission { job, findings }
}

/// Whether the job gets the same CPUs and GPUs without this directive.
fn places_nothing(line: &Span, sbatch: SbatchCall) -> bool {
    let words =
        directives::body(line).and_then(|body| directives::words(&body, sbatch.release()).ok());
    let mut options = words.iter().flatten().filter(|word| word.known_start().starts_with('-'));
    words.is_some()
        && options.all(|option| {
            let parsed = sbatch.reader().parse(&[option.clone(), "1".into()]);
            parsed.obstacle.is_none()
                && parsed.arguments.iter().all(|it| INCIDENTAL.contains(&it.option))
        })
}

/// The value of `--wrap` among sbatch's arguments.
pub fn wrapped_command(arguments: &[Word]) -> Option<Text> {
    let is_it = |word: &Word| word.known_start().split('=').next() == Some(&Opt::Wrap.to_string());
    let position = arguments[..sbatch_option_count(arguments)].iter().rposition(is_it)?;
    let joined = arguments[position].split_once('=').map(|(_, value)| value);
    joined.or_else(|| Some(arguments.get(position + 1)?.value.clone()))
}

/// How many of sbatch's arguments are options; the script's name follows them.
pub fn sbatch_option_count(arguments: &[Word]) -> usize {
    let mut count = 0;
    loop {
        let parsed = arguments::parse(
            Tool::Sbatch,
            Release::of(release::NEWEST),
            Plugins::default(),
            &arguments[count..],
        );
        count += parsed.end;
        // The last word is the script, and no value of an unknown plugin's option.
        if count == arguments.len()
            && count > 1
            && parsed.strangers.last().is_some_and(|it| arguments[count - 2].value == *it)
        {
            return count - 1;
        }
        if arguments.get(count).is_some_and(|word| *word == ":") {
            count += 1;
            continue;
        }
        // A faulty option is passed over here, for `submit` to report.
        if parsed.obstacle.is_none() || parsed.end == 0 {
            return count;
        }
    }
}
