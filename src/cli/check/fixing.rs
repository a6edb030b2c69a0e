//! `--fix` and `--diff`: where the fixed script goes, and what is said of it.

use std::path::Path;
use std::{env, io};

use itertools::Itertools;
use rankplan_check::{Applied, Checked, Fixed, Input, due};
use rankplan_model::finding::{Finding, Safety, Severity};
use rankplan_render::one_line;
use similar::TextDiff;

use crate::cli::error::Error;
use crate::cli::output;
use crate::system::rewrite_file;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Fixing")]
#[command(group = clap::ArgGroup::new("edits").multiple(true).conflicts_with("line"))]
pub struct Fixing {
    /// Make the safe fixes in the script, and report what is left
    #[arg(long, group = "edits")]
    fix: bool,

    /// Print those fixes as a patch, and change nothing
    #[arg(long, group = "edits", conflicts_with_all = ["format", "quiet"])]
    pub diff: bool,

    /// Also make fixes that change the job's ranks, nodes, programs or cost, or that guess
    #[arg(long, requires = "edits")]
    unsafe_fixes: bool,
}

/// What becomes of the fixed script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery<'a> {
    Patch,
    InPlace(&'a Path),
    /// For standard input and for a command line.
    Printed,
}

impl Fixing {
    /// Nothing if no fix is to be made.
    pub fn admitted(&self) -> Option<Safety> {
        let most = if self.unsafe_fixes { Safety::Unsafe } else { Safety::Safe };
        (self.fix || self.diff).then_some(most)
    }

    pub fn delivery<'a>(&self, input: &'a Input) -> Option<Delivery<'a>> {
        self.admitted().map(|_| match input.name() {
            _ if self.diff => Delivery::Patch,
            None | Some("-") => Delivery::Printed,
            Some(name) => Delivery::InPlace(Path::new(name)),
        })
    }

    /// Whether standard output is for the patch or the script, and has no room for a report.
    pub fn takes_output(&self, input: &Input) -> bool {
        matches!(self.delivery(input), Some(Delivery::Patch | Delivery::Printed))
    }
}

impl Delivery<'_> {
    pub fn deliver(self, input: &Input, fixed: Option<&Fixed>) -> Result<(), Error> {
        let [old, new] = [input, fixed.map_or(input, |it| &it.input)].map(|it| it.source.bytes());
        match self {
            Self::Patch => print_patch(input.name().unwrap_or("command"), old, new)?,
            Self::InPlace(path) if old != new => rewrite_file(path, old, new)?,
            Self::InPlace(_) => {}
            Self::Printed => {
                let end = if input.name().is_none() { "\n" } else { "" };
                output::data(|out| out.write_all(&[new, end.as_bytes()].concat()))?
            }
        }
        let verb = if self == Self::Patch { "Would fix" } else { "Fixed" };
        let said = |Applied { finding, fix }: &Applied| {
            one_line(&format!("{verb} {}: {}", located(finding, input), fix.summary))
        };
        let applied = fixed.iter().flat_map(|it| &it.applied);
        Ok(applied.map(said).unique().try_for_each(|line| output::aside(&line))?)
    }
}

/// A patch comes without a report, so an empty one would pass for a clean script.
pub fn tell_what_a_patch_leaves(input: &Input, checked: &Checked) -> io::Result<()> {
    let due = due(input, checked, Safety::Unsafe);
    let said = |finding: &Finding| {
        let way = match due.iter().find(|it| it.finding == *finding) {
            Some(it) if it.fix.safety == Safety::Unsafe => "its fix needs --unsafe-fixes",
            _ => "check without --diff says more",
        };
        one_line(&format!("Would leave {}: {way}", located(finding, input)))
    };
    let faults = checked.all_findings().into_iter().filter(|it| it.severity > Severity::Note);
    faults.map(|it| said(&it)).unique().try_for_each(|line| output::aside(&line))
}

fn located(finding: &Finding, input: &Input) -> String {
    let file = input.name().map(|name| format!(" in {name}")).unwrap_or_default();
    format!("{}{file}", finding.code.name())
}

/// Those who apply a patch follow no link, and start from the working directory.
fn name_in_patch(name: &str) -> String {
    let real = Path::new(name).canonicalize().ok().zip(env::current_dir().ok());
    let below = real.as_ref().and_then(|(file, here)| file.strip_prefix(here).ok()?.to_str());
    below.unwrap_or(name.trim_start_matches("./").trim_start_matches('/')).to_owned()
}

/// As `git apply` and `patch -p1` take it.
fn print_patch(name: &str, old: &[u8], new: &[u8]) -> io::Result<()> {
    let name = &name_in_patch(name);
    // `patch` ends a name at a space, unless a tab follows it.
    let end = if name.contains(' ') { "\t" } else { "" };
    let [from, to] = ["a", "b"].map(|side| format!("{side}/{}{end}", one_line(name)));
    let [old, new] = [old, new].map(|it| it.split_inclusive(|&byte| byte == b'\n').collect_vec());
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    output::data(|out| diff.unified_diff().header(&from, &to).to_writer(out))
}
