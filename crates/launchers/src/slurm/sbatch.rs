//! What becomes of a script that is given to sbatch.

use std::rc::Rc;

use rankplan_model::finding::Finding;
use rankplan_model::source::{Environment, Source, Text, Word};

use super::batch_job::BatchJob;
use super::options::{Opt, Tool};
use super::plugins::Plugins;
use super::release::{self, Release};
use super::sbatch_call::SbatchCall;
use super::{arguments, misread, sbatch_fixes};
use crate::surroundings::Cluster;

pub struct Submission {
    /// The allocation, if it can be told. A job that would be refused or pend for its time limit
    /// alone still has one, so that its launch lines can be checked too.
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
    let sbatch = SbatchCall { script, options, environment, cluster };
    let mut findings = misread::lines(script, sbatch.release());
    findings.extend(sbatch.release().doubt());
    let job = match sbatch.allocate() {
        Ok((first, others)) => {
            let all = [&first].into_iter().chain(&others);
findings.extend(all.flat_map(|job| sbatch_fixes::with_limits_kept(job, sbatch)));
            Some(BatchJob::new(first, others, environment))
        }
        Err(obstacle) => {
            findings.push(sbatch_fixes::explain(&obstacle, sbatch));
            None
        }
    };
    findings.sort_by_key(|finding| finding.place.span.as_ref().map(|span| span.line()));
    Submission { job, findings }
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
        let parsed =
            arguments::parse(Tool::Sbatch, Release::of(release::NEWEST), Plugins::default(), &arguments[count..]);
        count += parsed.end;
        // The last word is the script, and no value of an unknown plugin's option.
        if count == arguments.len() && count > 1 && parsed.strangers.last().is_some_and(|it| arguments[count - 2].value == *it) {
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
