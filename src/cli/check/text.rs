//! The report for a terminal. Findings come first, so that they are on the first screen.

use std::io;

use rankplan_check::Applied;
use rankplan_model::finding::Safety;
use rankplan_model::prose::count;
use rankplan_render as render;
use serde::Serialize;

use super::args::Args;
use super::launches;
use super::session::Outcome;
use crate::cli::output;

pub fn write(args: &Args, outcome: &Outcome) -> io::Result<()> {
    let Outcome { input, checked, findings, .. } = outcome;
    let is_alone = !args.is_for_several();
    let mut closing = Vec::new();
    if args.verbose {
        output::report(&launches::in_full(input, checked))?;
        output::findings_as_data(findings)?;
    } else {
        output::coloured(|out| render::findings::write_with_brief_notes(findings, out))?;
        output::report(&launches::traffic(input, checked))?;
        closing.extend(is_alone.then(|| launches::in_brief(input, checked)).into_iter().flatten());
    }
    let silenced = checked.all_silenced();
    let verdict = |unexamined: &[String]| render::verdict::line(findings, &silenced, unexamined);
    if is_alone {
        closing.extend(Fixable::of(outcome).line());
        closing.push(verdict(&checked.all_unexamined()));
    } else {
        let name = input.name().unwrap_or_default();
        let unexamined = if args.verbose { checked.all_unexamined() } else { Vec::new() };
        closing.push(format!("{name}: {}", verdict(&unexamined)));
    }
    output::lines(closing)
}

/// The errors and warnings for which there is an edit of the script.
#[derive(Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Fixable {
    /// `--fix` mends these.
    safe: usize,
    /// These need `--unsafe-fixes` too.
    #[serde(rename = "unsafe")]
    only_unsafe: usize,
}

impl Fixable {
    fn of(outcome: &Outcome) -> Self {
        let mut fixable = Self::default();
        fixable.add(outcome);
        fixable
    }

    pub fn add(&mut self, Outcome { input, checked, .. }: &Outcome) {
        for Applied { fix, .. } in rankplan_check::due(input, checked, Safety::Unsafe) {
            *match fix.safety {
                Safety::Safe => &mut self.safe,
                Safety::Unsafe => &mut self.only_unsafe,
            } += 1;
        }
    }

    pub fn line(self) -> Option<String> {
        let findings = |number| count(number, "finding");
        Some(match (self.safe, self.only_unsafe) {
            (0, 0) => return None,
            (safe, 0) => format!("{} can be fixed with --fix.", findings(safe)),
            (0, more) => format!("{} can be fixed with --fix --unsafe-fixes.", findings(more)),
            (safe, more) => format!(
                "{} can be fixed with --fix, and {more} more with --unsafe-fixes.",
                findings(safe)
            ),
        })
    }
}
