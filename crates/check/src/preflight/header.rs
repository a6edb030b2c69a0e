//! What a scheduler needs before the script starts: its interpreter, its folder and its output files.

use std::path::Path;

use itertools::Itertools;
use rankplan_launchers::{Submission, slurm};
use rankplan_loader::Shebang;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::source::{Text, Word};
use rankplan_model::system::Access;
use rankplan_shell::{State, starts_modules};

use super::examiner::Examiner;
use super::fault::Fault;
use super::files::Obstacle;
use super::names::named;
use super::sight::Sought;
use crate::input::Kind;
use crate::pass::Pass;

/// Each of these directives has options for the output files, and one that hands on all variables.
const OTHER_DIRECTIVES: [(&str, Option<&str>); 3] =
    [("#PBS", Some("-V")), ("#$", Some("-V")), ("#BSUB", None)];
const USUAL_OUTPUT: &str = "slurm-%j.out";

impl Pass<'_> {
    /// Nothing unless it is a job of Slurm's.
    pub(crate) fn paths_of_job(&self) -> Option<slurm::Paths> {
        let Kind::Batch { options, .. } = &self.input.kind else { return None };
        let (script, environment) = (&self.input.source, self.checker.environment);
        let (cluster, machine) = (self.cluster, &self.machines.usual);
        let submission =
            Submission { script, options, environment, cluster, machine, stated_nodes: 0 };
        self.input.is_judged_by_scheduler().then(|| slurm::Paths::of_job(&submission))?
    }
}

impl Examiner<'_> {
    pub fn review_header(&mut self, state: &mut State) {
        let (input, mut faults) = (self.pass.input, Vec::from_iter(self.first_line(state)));
        let options = Shebang::of(input.source.text()).and_then(|line| line.argument);
        let is_login =
            |word: &str| word == "--login" || word.starts_with('-') && word.contains(['l', 'i']);
        self.reads_profile = input.is_for_other_scheduler_than_slurm()
            || options.is_some_and(|options| options.split(' ').any(is_login))
            || self.system.variable("BASH_ENV").is_some_and(|path| !starts_modules(&path));
        if let Some(paths) = self.pass.paths_of_job() {
            (self.inherits_variables, self.follows_job) = (paths.exports_all, paths.follows_job);
            faults.extend(self.of_sbatch(&paths, state));
            let usual = Text::from(USUAL_OUTPUT);
            for path in [paths.output.as_ref().unwrap_or(&usual)].into_iter().chain(&paths.error) {
                state.changes.note_log(state.folders.resolve(&with_wildcards(path.shown())));
            }
        } else if self.pass.input.is_for_other_scheduler_than_slurm() {
            faults.extend(self.of_other_scheduler(state));
        }
        faults.into_iter().for_each(|fault| _ = self.report(fault, None));
    }

    fn first_line(&self, state: &State) -> Option<Fault> {
        let input = self.pass.input;
        let line = input.source.lines().next().filter(|_| input.is_judged_by_scheduler())?;
        // A carriage return has a finding of its own.
        let shebang = Shebang::of(line.text()).filter(|_| !line.text().ends_with('\r'))?;
        let fault = self.interpreter(state, &shebang, "the script")?;
        Some(Fault { finding: fault.finding.at(line), ..fault })
    }

    /// `state` is in the job's folder already, and leaves it if that is missing.
    fn of_sbatch(&self, paths: &slurm::Paths, state: &mut State) -> Vec<Fault> {
        let start = State { folders: Default::default(), ..state.clone() };
        let folder = paths.folder.clone().map(Word::from);
        let missing = folder.as_ref().and_then(|folder| self.slurms_folder(&start, folder));
        let usual = Text::from(USUAL_OUTPUT);
        let outputs = [paths.output.as_ref().unwrap_or(&usual)].into_iter().chain(&paths.error);
        if let Some(mut fault) = missing {
            let writes_there = outputs.clone().any(|path| !path.shown().starts_with('/'));
            if writes_there && !paths.makes_folders {
                fault.finding.severity = Severity::Error;
                fault.finding.details = vec!["Slurm cannot open the job's output there".into()];
            }
            state.folders.change("cd", &[]);
            return vec![fault];
        }
        let outputs =
            outputs.filter_map(|path| self.slurms_output(state, path, paths.makes_folders));
        let input = paths.input.iter().filter_map(|path| self.slurms_input(state, path));
        outputs.chain(input).collect()
    }

    pub fn slurms_folder(&self, state: &State, folder: &Word) -> Option<Fault> {
        let fault = match is_unexpanded(folder) {
            true => {
                let message = format!("sbatch expands nothing in {}", named("folder", folder));
                Code::MissingFile.error(message).at(folder).into()
            }
            false => self.folder(state, folder)?,
        };
        let finding = Finding { severity: Severity::Warning, ..fault.finding };
        Some(Fault { finding: finding.detail("Slurm goes on in /tmp"), ..fault })
    }

    pub fn slurms_input(&self, state: &State, path: &Text) -> Option<Fault> {
        let path = Word::from(Some(path.clone()).filter(|path| !path.shown().contains('%'))?);
        self.input(state, &path, &named("input", &path), Sought::Data)
    }

    /// `path` may have patterns such as `%j`.
    pub fn slurms_output(&self, state: &State, path: &Text, makes_folders: bool) -> Option<Fault> {
        let word = Word::from(path.clone());
        let user = self.system.user_name().unwrap_or("%u".into());
        let text = path.known().ok()?.replace("%u", &user);
        let (folder, name) = text.rsplit_once('/').map_or((".", &*text), |(folder, name)| {
            (if folder.is_empty() { "/" } else { folder }, name)
        });
        // No folder has the number of a job that is yet to come.
        let is_new = ["%j", "%J", "%A"].iter().any(|pattern| folder.contains(pattern));
        let folder = match is_new {
            true => folder.to_owned(),
            false => folder.split('/').take_while(|name| !name.contains('%')).join("/"),
        };
        let start =
            state.folders.locate(&".".into()).or(folder.starts_with('/').then(String::new))?;
        let folder = Path::new(&start).join(folder).to_string_lossy().into_owned();
        let name = Some(name).filter(|name| !name.contains('%'));
        let (obstacle, mut fault) = self.writing(state, &folder, name, &word)?;
        if word.place().span.is_none() {
            fault.finding.message =
                "the job's output would go to a folder that is not yours to write in".into();
        }
        if obstacle != Obstacle::NoFolder {
            return Some(fault);
        }
        let nearest = Path::new(&folder).ancestors().find_map(|folder| self.find(folder));
        let can_make = nearest.is_some_and(|folder| {
            !self.system.is_file(&folder) && self.system.permits(&folder, Access::Write)
        });
        let (checker, finding) = (self.pass.checker, fault.finding);
        let knows_release = !checker.slurms.is_empty() || checker.site_knows_slurm();
        fault.finding = match makes_folders && can_make {
            true if is_unexpanded(path) => Finding { severity: Severity::Warning, ..finding }
                .detail("sbatch expands nothing, so Slurm creates a folder of that very name"),
            true if knows_release => return None,
            true => Code::VersionDependent
                .note(format!("{}, and Slurm before 23.02 does not create it", finding.message))
                .at(&word),
            false if makes_folders => finding.detail("Slurm cannot create it"),
            false => finding
                .detail("Slurm before 23.02 does not create it")
                .advice("create it before Slurm opens the file"),
        };
        Some(fault)
    }

    /// These schedulers run the job all the same.
    fn of_other_scheduler(&mut self, state: &State) -> Vec<Fault> {
        let mut faults = Vec::new();
        let lines = self.pass.input.source.lines().map(Text::from).collect_vec();
        for (mark, exports_all) in OTHER_DIRECTIVES {
            let own =
                lines.iter().filter(|line| line.shown().split_whitespace().next() == Some(mark));
            let words =
                own.flat_map(|line| line.shown().split_whitespace().map(|it| line.piece(it)));
            let words = words.collect_vec();
            if let Some(option) = exports_all.filter(|_| !words.is_empty()) {
                self.inherits_variables = words.iter().any(|word| *word == option);
            }
            self.follows_job |= words
                .iter()
                .any(|it| *it == "-w" || *it == "-hold_jid" || it.shown().contains("depend="));
            let is_output = |option: &Text| ["-o", "-e", "-oo", "-eo"].contains(&option.shown());
            for (_, path) in words.iter().tuple_windows().filter(|(option, _)| is_output(option)) {
                let Some((folder, _)) = path.shown().rsplit_once('/') else { continue };
                if folder.contains([':', '$', '%', '^', '"', '\'', '~', '<']) {
                    continue;
                }
                let found = self.writing(state, folder, None, &path.clone().into());
                faults.extend(found.map(|(_, mut fault)| {
                    fault.finding.severity = Severity::Warning;
                    fault
                }));
            }
        }
        faults
    }
}

/// `logs/*-[0-9]*.out` for `logs/%x-%j.out`.
fn with_wildcards(path: &str) -> String {
    let mut pieces = path.split('%');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |pattern, piece| {
        let mut rest = piece.trim_start_matches(|c: char| c.is_ascii_digit()).chars();
        let is_number = rest.next().is_some_and(|letter| "AJaj".contains(letter));
        pattern + if is_number { "[0-9]*" } else { "*" } + rest.as_str()
    })
}

/// Whether it has what only a shell would expand.
fn is_unexpanded(path: &Text) -> bool {
    path.known().is_ok_and(|path| path.starts_with('~') || path.contains('$'))
}
