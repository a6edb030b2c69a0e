//! What every scheduler's folder provides.

use std::rc::Rc;

use rankplan_model::finding::Finding;
use rankplan_model::plan::Machine;
use rankplan_model::source::{Edit, Environment, Source, Word};

use crate::launcher::Evidence;
use crate::surroundings::{Cluster, Grant};
use crate::wanted::Wanted;

/// A script on its way to a scheduler.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub script: &'a Rc<Source>,
    /// Of the command that submits it.
    pub options: &'a [Word],
    pub environment: &'a Environment,
    pub cluster: Cluster<'a>,
    /// The nodes of the partition that a job gets unless it names one.
    pub machine: &'a Rc<Machine>,
    /// The nodes that the user says the job has, or 0.
    pub stated_nodes: u32,
}

#[derive(Default)]
pub struct Answer {
    /// Nothing if the job gets none, or if that cannot be told.
    pub grant: Option<Grant>,
    pub findings: Vec<Finding>,
}

/// A batch system.
pub trait Scheduler: Sync {
    /// As messages give it.
    fn name(&self) -> &'static str;

    /// The command that submits a script, if it has one that does nothing else.
    fn submit_command(&self) -> Option<&'static str> {
        None
    }

    /// Nothing if `script` is not for this scheduler.
    fn recognise(&self, script: &Source) -> Option<Evidence>;

    /// If `words` submit a script to this scheduler, the position of the script's name.
    fn submitted_script(&self, _words: &[Word]) -> Option<usize> {
        None
    }

    /// The script, if `words` submit one that they have in themselves.
    fn inline_script(&self, _words: &[Word]) -> Option<String> {
        None
    }

    /// Whether [`Self::submit`] gives the reason for every script that gets no allocation.
    fn explains_refusals(&self) -> bool {
        false
    }

    fn submit(&self, _: &Submission) -> Answer {
        Answer::default()
    }

    /// The edits after which `script`, submitted with `options`, asks for `wanted`. They are none
    /// if it does so already. Nothing if its directives cannot say that.
    fn ask_for(&self, script: &Rc<Source>, options: &[Word], wanted: &Wanted) -> Option<Vec<Edit>>;
}

/// Whether a comment starts with `mark`. A directive that is misspelt still shows what the script is for.
pub fn has_directive(script: &Source, mark: &str) -> bool {
    let lines = script.text().trim_start_matches('\u{feff}').lines();
    let mut comments = lines.filter_map(|line| line.trim().strip_prefix('#'));
    comments.any(|text| {
        text.trim_start_matches(['#', ' ']).split([' ', '\t', '-']).next() == Some(mark)
    })
}
