//! A torchrun line as the program of one of our own jobs. The plan's ranks take its workers' place.

mod findings;
mod kept;
mod size;

use std::ops::Range;
use std::path::Path;

use rankplan_launchers::torchrun::{self, Request};
use rankplan_launchers::{NamedLauncher, registry};
use rankplan_model::finding::Finding;
use rankplan_model::job::JobOptions;
use rankplan_model::plan::Plan;
use rankplan_model::source::{Environment, Word};
use rankplan_model::system::System;

use crate::input::{Input, Reader};
use crate::wrappers;

/// What becomes of the words after `--`.
#[derive(Default)]
pub struct Takeover {
    request: Option<Request>,
    /// The words that start torchrun, and those that start Python in their place.
    replaced: (Range<usize>, Vec<String>),
    /// torchrun's executable, unless a wrapper or a container is to find it.
    executable: Option<String>,
    /// Why its line cannot be read.
    refusal: Option<Finding>,
    /// Each rank runs a launcher, which starts workers of its own.
    starts_workers: bool,
    /// By a torchrun on one of the job's nodes.
    seen_gpus: u32,
    /// The job itself says how many ranks there are, or how large.
    is_sized_by_job: bool,
    /// Of a list that a wrapper such as `env` sets for it.
    wrapped_gpus: Option<u32>,
    variables: Environment,
}

impl Takeover {
    /// `variables` are those of the job, and `is_here` says that it finds this host's PATH.
    pub fn of(
        system: &dyn System,
        options: &JobOptions,
        words: &[Word],
        variables: Environment,
        is_here: bool,
    ) -> Self {
        let mut takeover = Self { variables, ..Self::default() };
        let input = Input::without_text();
        let disk = &|path: &str| input.read_beside(system, path, Reader::Shell);
        let python = |torchrun: &str| python_beside(system, torchrun, is_here);
        if names_torchrun(options) && words.first().is_some_and(|it| it.shown().ends_with(".py")) {
            let path = options.launch.launcher_path.as_deref().and_then(Path::to_str);
            takeover.replaced = (0..0, vec![python(path.unwrap_or("torchrun")), "-u".into()]);
        }
        let inner = wrappers::innermost(words.to_vec(), disk);
        let (inner, set) = inner.map(|it| (it.words, it.state.environment())).unwrap_or_default();
        takeover.wrapped_gpus = listed_gpus(&set);
        takeover.variables.extend(set);
        takeover.starts_workers = registry::starts_workers(&inner);
        if !takeover.starts_workers || !words.ends_with(&inner) || options.program.len() > 1 {
            return takeover;
        }
        let (start, first) = (words.len() - inner.len(), inner[0].shown());
        match Request::read(&inner, &takeover.variables) {
            Ok(Some(request)) => {
                let interpreter = match (request.starts_with_python, start) {
                    (true, _) => first.to_owned(),
                    (false, 0) => python(first),
                    (false, _) => python_beside(system, first, false),
                };
                let options = request.python_options.into_iter().flatten().map(ToString::to_string);
                let line = request.python_options.map(|_| interpreter).into_iter().chain(options);
                takeover.replaced = (start..start + request.script, line.collect());
                takeover.executable = (start == 0).then(|| beside(first, "torchrun"));
                (takeover.request, takeover.starts_workers) = (Some(request), false);
            }
            Ok(None) => {}
            Err(finding) => takeover.refusal = Some(*finding),
        }
        takeover
    }

    pub fn is_of_torchrun(&self) -> bool {
        self.request.is_some() && !self.starts_workers
    }

    pub(crate) fn starts_workers(&self) -> bool {
        self.starts_workers
    }

    /// What each rank runs in place of `words`.
    pub fn command<T: Clone + From<String>>(&self, words: &[T]) -> Vec<T> {
        let (mut words, (range, python)) = (words.to_vec(), self.replaced.clone());
        words.splice(range, python.into_iter().map(T::from));
        words
    }

    /// Has torchrun itself start a job of one node that nothing ties to another launcher.
    pub fn choose_launcher(&self, options: &mut JobOptions, plan: Option<&Plan>) {
        let launch = &mut options.launch;
        let is_open = launch.launcher.is_none() && launch.launcher_path.is_none();
        let is_alone =
            plan.is_none_or(|plan| plan.node_count() == 1) && !options.node.lists_hosts();
        if let Some(executable) = self.executable.as_ref().filter(|_| is_open && is_alone) {
            launch.launcher = Some(torchrun::NAME.name.into());
            launch.launcher_path = executable.contains('/').then(|| executable.into());
        }
    }
}

fn names_torchrun(options: &JobOptions) -> bool {
    NamedLauncher::of(&options.launch).is_some_and(|it| it.choice() == torchrun::NAME)
}

/// The program `name` in the folder of `other`, which is PATH if `other` names none.
fn beside(other: &str, name: &str) -> String {
    other.rsplit_once('/').map_or(name.to_owned(), |(folder, _)| format!("{folder}/{name}"))
}

/// An environment has its Python beside its torchrun. `pip install --user` leaves it on PATH.
fn python_beside(system: &dyn System, torchrun: &str, is_here: bool) -> String {
    const PYTHON: &str = "python3";
    let found = system.find_program(Path::new(torchrun));
    match found.filter(|_| is_here || torchrun.contains('/')) {
        Some(found) => system
            .find_program(&found.with_file_name(PYTHON))
            .and_then(|_| Some(beside(if is_here { found.to_str()? } else { torchrun }, PYTHON)))
            .unwrap_or(PYTHON.into()),
        None => beside(torchrun, PYTHON),
    }
}

/// How many GPUs the user's own list has.
fn listed_gpus(variables: &Environment) -> Option<u32> {
    let mut lists = rankplan_emit::VISIBILITY_VARIABLES.iter().filter_map(|&it| variables.get(it));
    Some(lists.next()?.known().ok()?.split(',').filter(|it| !it.is_empty()).count() as u32)
}
