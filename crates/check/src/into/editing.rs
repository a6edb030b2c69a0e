//! Makes a set of changes in the script, and says whether it then gives the plan.

use super::change::{Change, Step};
use super::counts;
use super::directives::Directives;
use super::draft::Draft;
use super::error::IntoError;
use super::existing::Existing;
use super::goal::Goal;
use super::line::{Keeping, Line};
use super::mismatch::{self, Mismatch};
use super::own_lines;
use crate::checked::{Checked, CheckedLine};
use crate::checker::Checker;
use crate::scenario::Scenario;
use crate::{releases, script, wrappers};

pub struct Editing<'a> {
    pub checker: &'a Checker<'a>,
    pub existing: &'a Existing,
    pub goal: &'a Goal<'a>,
    pub likeliest: Scenario,
    /// What the header is to ask for each task.
    cpus_per_task: u32,
}

impl<'a> Editing<'a> {
    pub fn new(checker: &'a Checker, existing: &'a Existing, goal: &'a Goal) -> Self {
        let threads = goal.plan().bindings().map(|rank| rank.threads).min().unwrap_or(1);
        let likeliest = releases::likeliest(checker);
        let editing = Self { checker, existing, goal, likeliest, cpus_per_task: threads };
        // srun warns of a step whose tasks are larger than the job's.
        let line = editing.line(&existing.checked, &existing.draft).ok();
        let size = line.filter(|line| line.launch.is_srun()).and_then(|line| line.planned_size());
        Self { cpus_per_task: size.unwrap_or(threads), ..editing }
    }

    /// All that the script may need, with what is to be taken back first at the front.
    pub fn steps(&self, keeping: Keeping) -> Result<Vec<Step>, IntoError> {
        let Existing { checked, draft, line: number, .. } = self.existing;
        let launch = self.line(checked, draft)?.launch;
        if launch.programs.len() > 1 || self.goal.plan().program_count() > 1 {
            return Err(IntoError::SeveralPrograms(*number));
        }
        let has_gpus = self.goal.launch.start().target.has_gpus();
        if has_gpus && launch.findings.iter().any(wrappers::hides_gpus) {
            return Err(IntoError::UnreadWrapper(*number));
        }
        let of_header = self.directives(draft).steps(checked.kind.as_ref());
        let (draft, checked) = self.with_header(&of_header)?;
        let of_line = self.line(&checked, &draft)?.steps(keeping);
        let of_line = of_line.ok_or(IntoError::UnreadableLine(*number))?;
        // srun takes its counts from the header, where they follow `sbatch -N`. Others need their own.
        Ok(if launch.is_srun() { [of_line, of_header] } else { [of_header, of_line] }.concat())
    }

    /// Whether the script has all that is not optional, and nothing that serves only another plan.
    pub fn lacks_nothing(&self) -> bool {
        let Existing { checked, draft, .. } = self.existing;
        let is_needed = |step: &&Step| !step.is_optional;
        let directives = self.directives(draft);
        let of_header =
            directives.edits_for(directives.steps(checked.kind.as_ref()).iter().filter(is_needed));
        let line = self.line(checked, draft).ok();
        let of_line =
            line.and_then(|line| line.edits(line.steps(Keeping::Counts)?.iter().filter(is_needed)));
        own_lines::suit(draft, self.goal)
            && of_header.is_some_and(|edits| edits.is_empty())
            && of_line.is_none_or(|edits| edits.is_empty())
    }

    /// The header comes first, since the line's variables may take their values from it.
    pub fn draft(&self, steps: &[Step]) -> Result<Draft, IntoError> {
        let unwritten = || IntoError::UnwrittenOption(self.existing.line);
        let (draft, checked) = self.with_header(steps)?;
        let edits = self.line(&checked, &draft)?.edits(steps.iter());
        let draft = edits.and_then(|edits| draft.edited(&edits)).ok_or_else(unwritten)?;

        let is_wrapped = steps.iter().any(|step| matches!(step.change, Change::Wrapper(_)));
        let has_total = own_lines::is_own_script(&draft)
            && self.line(&self.check(&draft, &self.likeliest)?, &draft)?.has_total();
        let own_lines = own_lines::filled(&draft, self.goal, is_wrapped, has_total)?;
        let draft = draft.edited(&own_lines).ok_or_else(unwritten)?;
        if !is_wrapped {
            return Ok(draft);
        }
        // Only a line that its launcher takes shows where its program starts.
        let checked = self.check(&draft, &self.likeliest)?;
        let launch = self.line(&checked, &draft)?.launch;
        if launch.programs.is_empty() {
            return Err(self.differs(mismatch::unknown(&launch.findings)));
        }
        let call = own_lines::call(launch, self.goal);
        call.and_then(|call| draft.edited(&[call])).ok_or_else(unwritten)
    }

    /// The script as it is, but with the counts of `solved` in its own variables. Nothing if it has
    /// none that can take one.
    pub fn with_counts_of(&self, solved: &Draft) -> Option<Draft> {
        let Existing { checked, draft, .. } = self.existing;
        let checked_solved = self.check(solved, &self.likeliest).ok()?;
        let old = self.line(checked, draft).ok()?;
        let new = self.line(&checked_solved, solved).ok()?;
        let edits = counts::reassigned(&old, &new);
        draft.edited(&edits).filter(|_| !edits.is_empty())
    }

    pub fn gives_plan(&self, draft: &Draft, scenario: &Scenario) -> Result<Checked, IntoError> {
        let checked = self.check(draft, scenario)?;
        self.compare(draft, &checked).map(|()| checked)
    }

    pub fn compare(&self, draft: &Draft, checked: &Checked) -> Result<(), IntoError> {
        let compared = mismatch::compare(self.goal.plan(), checked, draft.turns(checked));
        compared.map_err(|cause| self.differs(cause))
    }

    /// Also without rankplan's lines for an earlier plan.
    fn with_header(&self, steps: &[Step]) -> Result<(Draft, Checked), IntoError> {
        let emptied = own_lines::emptied(&self.existing.draft)?;
        let edits = self.directives(&emptied).edits_for(steps.iter());
        let draft = edits.and_then(|it| emptied.edited(&it)).ok_or(IntoError::UneditableHeader)?;
        let checked = self.check(&draft, &self.likeliest)?;
        Ok((draft, checked))
    }

    fn directives<'d>(&'d self, draft: &'d Draft) -> Directives<'d> {
        Directives { draft, goal: self.goal, cpus_per_task: self.cpus_per_task }
    }

    /// `checked` is of `draft`.
    fn line<'c>(&'c self, checked: &'c Checked, draft: &Draft) -> Result<Line<'c>, IntoError> {
        let launch = draft.turns(checked).next();
        let launch = launch.ok_or_else(|| self.differs(mismatch::unknown(&checked.findings)))?;
        let is_other = |it: &CheckedLine| !it.is_housekeeping && !it.is_direct && !draft.has(it);
        Ok(Line {
            launch,
            goal: self.goal,
            site: self.checker.planner.site.as_ref(),
            slurm: self.likeliest.slurm,
            has_others: checked.launches.iter().any(is_other),
        })
    }

    fn differs(&self, cause: Mismatch) -> IntoError {
        IntoError::Differs { line: self.existing.line, cause }
    }

    fn check(&self, draft: &Draft, scenario: &Scenario) -> Result<Checked, IntoError> {
        Ok(script::check(self.checker, &draft.input, scenario, true)?)
    }
}
