//! Finds the plainest line that gives a plan, by trying its launcher's forms on the launcher's model.

mod place;
mod sample;
mod trial;

use itertools::Itertools;
use rankplan_model::job::GpuVisibility;

pub use self::place::Place;
use self::sample::Pattern;
use self::trial::Trials;
use crate::plain::Shape;
use crate::write::{LaunchLine, Target};
use crate::writer::Writer;

/// A form by its position among the launcher's, since its numbers differ from sample to sample.
#[derive(Clone, Copy)]
struct Candidate {
    form: usize,
    counts: Counts,
    /// Among the launcher's ways to bind GPUs.
    gpus: Option<usize>,
}

/// Which of a form's counts the line has. The header gives the others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counts {
    None,
    OfOneNode,
    All,
}

/// Nothing if no form gives every rank the plan's very CPUs under all the conditions that the job
/// may meet. A line for any number of nodes goes before one that counts them.
pub fn plain_line(writer: &dyn Writer, target: &Target, place: &Place) -> Option<LaunchLine> {
    let pattern = Pattern::of(target.plan)?;
    let trials = Trials::new(writer, target, place, &pattern)?;
    let holds = |candidate: &Candidate| {
        let line = |target: &Target, shape: &Shape| candidate.line(writer, target, shape);
        trials.all_give_plan(candidate.counts != Counts::All, &line)
    };

    let forms = 0..writer.plain_forms(trials.shape()).len();
    let open = [Counts::None, Counts::OfOneNode].into_iter().filter(|_| trials.vary_nodes());
    let all = forms.clone().cartesian_product(open).chain(forms.map(|form| (form, Counts::All)));
    let found = all.map(|(form, counts)| Candidate { form, counts, gpus: None }).find(holds)?;

    // Under device cgroups, a launcher's binding would break direct transfers between GPUs.
    let shows_own_gpus = target.has_gpus()
        && place.job.visible_gpus() == GpuVisibility::Own
        && place.policy().isolates_gpus == Some(false);
    let ways = if shows_own_gpus { writer.gpu_bindings(target).len() } else { 0 };
    let with_gpus = (0..ways).map(|way| Candidate { gpus: Some(way), ..found }).find(holds);
    with_gpus.unwrap_or(found).line(writer, target, &pattern.scale(trials.shape().clone()))
}

impl Candidate {
    fn line(self, writer: &dyn Writer, target: &Target, shape: &Shape) -> Option<LaunchLine> {
        let mut form = writer.plain_forms(shape).into_iter().nth(self.form)?;
        form.counts.retain(|setting| match self.counts {
            Counts::None => false,
            Counts::OfOneNode => !setting.grows_with_nodes(),
            Counts::All => true,
        });
        if let Some(way) = self.gpus {
            form.binding.push(writer.gpu_bindings(target).into_iter().nth(way)?);
        }
        let mut line = writer.bare_line(target.executable);
        line.binds_gpus = self.gpus.is_some();
        writer.write_plain(target, &form, &mut line)?;
        line.is_plain = true;
        line.fits().then_some(line)
    }
}
