//! The candidates of a tuning, each planned and judged.

use std::ffi::OsString;

use itertools::Itertools;
use rankplan_applications::Threading;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Flags, JobOptions, Options};
use rankplan_model::plan::Plan;
use rankplan_planner::Subject;
use rankplan_planner::candidates::{self, Idea};
use rankplan_render::tuning::Refused;
use rankplan_tuning::{BASELINE, Candidate};

use super::program::{Program, THREADS, texts};
use crate::cli::error::Error;
use crate::cli::job::Request;
use crate::cli::judge::Judge;
use crate::cli::prepare::Prepared;

const PINNING_VARIABLES: [&str; 4] =
    ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];

/// Plans and judges a request for a program, and says whether it can start.
pub type Vet<'a> = &'a dyn Fn(&mut Request, &[OsString]) -> Result<(Prepared, bool), Error>;

pub struct Entry {
    pub candidate: Candidate,
    /// All that `rankplan run` needs besides the user's flags.
    pub flags: JobOptions,
    pub prepared: Prepared,
}

#[derive(Default)]
pub struct Field {
    /// By number, the layouts before their variations.
    pub entries: Vec<Entry>,
    pub refused: Vec<Refused>,
    /// The findings of the job as given, if it cannot run.
    refusal: Option<Vec<Finding>>,
    /// What narrows the search, where the user may not know.
    notes: Vec<Finding>,
}

impl Field {
    /// What to say before the first run.
    pub fn findings(&self) -> Vec<Finding> {
        let replaced = match (&self.refusal, self.entries.first()) {
            (Some(refusal), None) => return refusal.clone(),
            (Some(refusal), Some(first)) if first.candidate.number == BASELINE => {
                let flags = first.candidate.flags.join(" ");
                let note = Code::Assumed
                    .note(format!("the job as given cannot run, so the baseline has {flags}"));
                let errors = refusal.iter().filter(|it| it.is_error());
                Some(errors.fold(note, |note, error| note.detail(&error.message)))
            }
            _ => None,
        };
        replaced.into_iter().chain(self.notes.clone()).collect()
    }
}

pub struct Gatherer<'a> {
    pub request: &'a mut Request,
    pub program: &'a Program,
    pub judge: &'a Judge<'a>,
    pub vet: Vet<'a>,
}

impl Gatherer<'_> {
    pub fn gather(mut self) -> Result<Field, Error> {
        let (given, mut field) = (self.request.options.clone(), Field::default());
        let (mut first, mut can_start) = self.first_entry(&given, &mut field.notes)?;
        let (shared, mut ideas) = (first.flags.clone(), Vec::new());
        if first.is_reordered() {
            // Less traffic need not be faster, so the new order has to beat the plain one.
            ideas.push(Idea { reason: "neighbours together".into(), flags: shared.clone() });
            let flags = JobOptions { keep_order: true, ..shared.clone() };
            (first, can_start) =
                self.entry(&given, Idea { reason: "plain order".into(), flags })?;
        }
        let subject = &first.prepared.subject;
        field.refusal = (!can_start).then(|| first.prepared.findings.clone());
        let nodes = first.candidate.nodes;
        let ranks = subject.job.traffic.as_ref().map(|_| first.candidate.ranks);
        if self.request.saved.is_none() {
            let threads = self.fixed_threads(subject, &mut field.notes);
            let fixed = shared.clone().or(self.fixed(&given));
            ideas.extend(candidates::layouts(&fixed, subject, threads));
            ideas.iter_mut().for_each(|idea| idea.flags.fill_from(shared.clone()));
        }
        if nodes > 1 || subject.job.hosts().nth(1).is_some() {
            ideas.iter_mut().for_each(|idea| idea.flags.node.nodes = Some(nodes));
        }
        self.admit(&mut field, first, can_start);
        for idea in ideas {
            // Not every idea suits every job.
            if let Ok((entry, can_start)) = self.entry(&given, idea)
                && entry.candidate.nodes == nodes
                && ranks.is_none_or(|ranks| entry.candidate.ranks == ranks)
                && self.suits_program(&entry)
            {
                self.admit(&mut field, entry, can_start);
            }
        }
        self.add_settings(&given, &mut field);
        self.request.options = given;
        Ok(field)
    }

    /// The job as given. If its ranks would each do the whole work, it has one on a node, since
    /// fewer copies at once would pass for a gain.
    fn first_entry(
        &mut self,
        given: &JobOptions,
        notes: &mut Vec<Finding>,
    ) -> Result<(Entry, bool), Error> {
        let reason =
            if self.program.own_line.is_some() { "rankplan's default" } else { "as given" };
        let first =
            self.entry(given, Idea { reason: reason.into(), flags: JobOptions::default() })?;
        let findings = self.judge.grade(&first.0.prepared.findings).findings;
        let copies = findings.into_iter().find(|it| it.code == Code::UnmeantCopies);
        let is_open = self.request.saved.is_none() && candidates::leaves_ranks_open(given);
        let Some(copies) = copies.filter(|_| is_open) else { return Ok(first) };
        notes.push(Code::Assumed.note("only one rank on a node is tried").detail(copies.message));
        let mut flags = JobOptions::default();
        flags.node.ranks_per_node = Some(1);
        self.entry(given, Idea { reason: "one rank".into(), flags })
    }

    fn add_settings(&mut self, given: &JobOptions, field: &mut Field) {
        let is_pinned = PINNING_VARIABLES.iter().any(|name| self.program.variable(name).is_some());
        for layout in 0..field.entries.len() {
            for Idea { reason, flags } in
                candidates::settings(&field.entries[layout].prepared.subject, is_pinned)
            {
                let flags = flags.or(field.entries[layout].flags.clone());
                match self.entry(given, Idea { reason, flags }) {
                    Ok((mut entry, can_start)) => {
                        entry.candidate.variation_of = Some(field.entries[layout].candidate.number);
                        self.admit(field, entry, can_start);
                    }
                    Err(Error::Library(cause)) => {
                        let note = Code::Assumed.note("--preload is not tried");
                        field.notes.push(note.detail(cause.to_string()));
                        field.notes.dedup();
                    }
                    Err(_) => {}
                }
            }
        }
    }

    /// With the numbers of a torchrun line.
    fn fixed(&mut self, given: &JobOptions) -> JobOptions {
        self.request.options = given.clone();
        if !self.program.has_placeholders() {
            self.request.read_programs(&texts(&self.program.words), None);
        }
        self.request.options.clone()
    }

    /// The threads that each rank will have, whatever its cores.
    fn threads_of(&self, subject: &Subject) -> Option<u32> {
        let threads = subject.programs.first().and_then(Option::as_ref).map(|it| &it.threads);
        match threads {
            Some(own) if own.threading == Threading::Single => Some(1),
            _ if self.program.has(THREADS) => self.program.users_threads(),
            _ => threads
                .and_then(|it| it.count.as_ref())
                .map(|it| it.threads)
                .or(self.program.users_threads()),
        }
    }

    fn fixed_threads(&self, subject: &Subject, notes: &mut Vec<Finding>) -> Option<u32> {
        let threads = self.threads_of(subject)?;
        let reading = subject.programs.first().and_then(Option::as_ref);
        let note = |cause: String| {
            Code::Assumed.note(format!("{cause}, so other numbers of threads are not tried"))
        };
        notes.push(match reading.filter(|_| self.program.users_threads() != Some(threads)) {
            Some(program) if program.threads.threading == Threading::Single => {
                note(format!("{} has one thread here", program.name))
            }
            Some(program) => note(format!("{}'s flags give it {threads}", program.name))
                .advice(format!("write {THREADS} in place of that number")),
            None => note(format!("OMP_NUM_THREADS is {threads}")).advice("unset OMP_NUM_THREADS"),
        });
        Some(threads)
    }

    /// One number cannot stand for the threads of unequal ranks.
    fn suits_program(&self, entry: &Entry) -> bool {
        let sizes = || entry.plan().into_iter().flat_map(Plan::bindings).map(|it| it.threads);
        !self.program.has(THREADS) || sizes().all_equal()
    }

    fn entry(&mut self, given: &JobOptions, idea: Idea) -> Result<(Entry, bool), Error> {
        let options = idea.flags.clone().or(given.clone());
        let mut vet = |words: &[OsString]| {
            self.request.options = options.clone();
            (self.vet)(self.request, words)
        };
        // The program's words depend on the plan, and its rules on those words.
        let words = match self.program.has_placeholders() {
            true => self.program.filled(&measures(&vet(&self.program.words[..1])?.0.subject)),
            false => self.program.words.clone(),
        };
        let (mut prepared, can_start) = vet(&words)?;
        prepared.subject.known_mpi = self.request.planner.mpi_of(&prepared.subject.job);
        let warnings = self.judge.grade(&prepared.findings).findings.into_iter();
        let warnings = warnings.filter(|it| it.severity == Severity::Warning);
        let mut shown = idea.flags.clone();
        shown.node.nodes = None;
        let mut candidate = Candidate {
            flags: shown.to_words(),
            idea: idea.reason,
            warnings: warnings.map(|it| it.code.name().to_owned()).unique().collect(),
            ..measures(&prepared.subject)
        };
        if !self.program.has(THREADS) {
            candidate.threads = self.threads_of(&prepared.subject).unwrap_or(candidate.threads);
        }
        Ok((Entry { candidate, flags: idea.flags, prepared }, can_start))
    }

    fn admit(&self, field: &mut Field, mut entry: Entry, can_start: bool) {
        if !can_start {
            let worst = self.judge.grade(&entry.prepared.findings).findings.into_iter().next();
            let refused = worst.map(|finding| Refused { candidate: entry.candidate, finding });
            let is_new = |new: &Refused| {
                field.refused.iter().all(|old| old.candidate.layout != new.candidate.layout)
            };
            field.refused.extend(refused.filter(|it| it.candidate.ranks > 0 && is_new(it)));
        } else if !field.entries.iter().any(|other| other.is_like(&entry)) {
            let first = usize::from(self.program.own_line.is_some());
            entry.candidate.number = first + field.entries.len();
            field.entries.push(entry);
        }
    }
}

impl Entry {
    fn plan(&self) -> Option<&Plan> {
        self.prepared.subject.plan()
    }

    fn is_reordered(&self) -> bool {
        let both = self.prepared.subject.traffic.as_ref().zip(self.plan());
        both.is_some_and(|(traffic, plan)| traffic.has_reordered(plan))
    }

    fn is_like(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|entry| {
            let kinds = entry.plan().into_iter().flat_map(Plan::kinds);
            let order = entry.plan().filter(|_| entry.is_reordered()).map(|plan| &plan.order);
            (kinds.map(|kind| (kind.nodes, kind.ranks)).collect_vec(), order)
        });
        self.flags.launch == other.flags.launch && ours == theirs
    }
}

/// All zero if there is no plan.
fn measures(subject: &Subject) -> Candidate {
    let Some(plan) = subject.plan() else { return Candidate::default() };
    let kinds = plan.kinds();
    let fullest = kinds.iter().rev().max_by_key(|kind| kind.ranks.len());
    Candidate {
        layout: fullest.map(|kind| kind.summary()).unwrap_or_default(),
        ranks: plan.rank_count(),
        nodes: plan.node_count(),
        ranks_per_node: fullest.map_or(0, |kind| kind.ranks.len() as u32),
        threads: kinds.iter().flat_map(|it| it.ranks).map(|it| it.threads).min().unwrap_or(0),
        ..Candidate::default()
    }
}
