//! What a scenario without an error says of that error, in the user's words.

use itertools::Itertools;
use rankplan_launchers::{ModelledRelease, OtherPolicy};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::Partition;
use rankplan_model::prose::listed;

use crate::checked::{Checked, CheckedLine};
use crate::scenario::Alternative;

/// No policy and no release cures these.
const OF_THE_TEXT: [Code; 2] = [Code::ScriptError, Code::Placeholder];

/// Whether it is an error that an assumption might explain.
pub fn is_open(finding: &Finding) -> bool {
    finding.is_error() && !OF_THE_TEXT.contains(&finding.code)
}

pub fn nodes_of(kind: &Partition) -> String {
    match kind.hosts.first() {
        Some(host) => format!("nodes like {host}"),
        None => format!("nodes like {}", kind.topology.as_deref().unwrap_or("the others")),
    }
}

/// A scenario that may show errors to be uncertain.
pub struct Witness<'a> {
    pub set: &'a [Alternative],
    /// As it was assumed at first.
    pub kind: &'a Partition,
    pub has_site: bool,
}

impl Witness<'_> {
    pub fn clear(&self, checked: &mut Checked, other: Checked) {
        let is_in = |fault: &Finding, all: &[Finding]| {
            all.iter().any(|it| it.is_error() && (it.code, &it.place) == (fault.code, &fault.place))
        };
        // A fault of the header that both have hides no other.
        if other.findings.iter().any(|it| is_open(it) && !is_in(it, &checked.findings)) {
            return;
        }
        let other_kind = other.kind.unwrap_or_default();
        self.doubt(&mut checked.findings, &other_kind, |own| !is_in(own, &other.findings));
        let excuses = |it: &Alternative| matches!(it, Alternative::Policy(it) if it.only_excuses());
        let has_binding = !self.set.iter().any(excuses);
        // A job that got no nodes had no launch to check.
        if checked.launches.is_empty() && has_binding {
            checked.launches = other.launches;
            checked.launches.iter_mut().for_each(|it| it.alternatives = self.set.to_vec());
            return;
        }
        let is_policy =
            |it: &Alternative| matches!(it, Alternative::Policy(_) | Alternative::Kind(_));
        let changes_policy = has_binding && self.set.iter().all(is_policy);
        for (ours, theirs) in checked.launches.iter_mut().zip(other.launches) {
            // The other models do not know all options, and so refuse none.
            let knows_options = match theirs.release {
                Some(ModelledRelease::Mpi(mpi)) => mpi.is_measured(),
                release => matches!(release, Some(ModelledRelease::Slurm(_))),
            };
            let runs = theirs.subject.is_some() || knows_options;
            let errors = ours.findings.iter().filter(|it| is_open(it)).cloned().collect_vec();
            let remains = |it: &Finding| {
                is_open(it)
                    || it.severity == Severity::Warning
                        && errors.iter().any(|own| own.code == it.code && own.place == it.place)
            };
            if ours.line != theirs.line || !runs || theirs.findings.iter().any(remains) {
                continue;
            }
            if changes_policy && ours.subject.is_none() && !errors.is_empty() {
                // A script that somebody means to run fits its site, so this is the likelier binding.
                *ours = CheckedLine {
                    findings: [errors, theirs.findings].concat(),
                    is_reassumed: true,
                    alternatives: self.set.to_vec(),
                    ..theirs
                };
            }
            self.doubt(&mut ours.findings, &other_kind, |_| true);
        }
        if checked.launches.iter().any(|launch| launch.is_reassumed) {
            checked
                .findings
                .retain(|own| own.code != Code::PartialNode || other.findings.contains(own));
        }
    }

    fn doubt(
        &self,
        findings: &mut Vec<Finding>,
        other_kind: &Partition,
        is_gone: impl Fn(&Finding) -> bool,
    ) {
        let is_open = |finding: &Finding| is_open(finding) && is_gone(finding);
        if !findings.iter().any(is_open) {
            return;
        }
        let told = self.set.iter().map(|&it| self.describe(it, other_kind)).collect_vec();
        let unless = listed(told.iter().map(|it| &it.case), told.len());
        for error in findings.iter_mut().filter(|it| is_open(it)) {
            error.severity = Severity::Warning;
            error.details.push(format!("this is an error unless {unless}"));
        }
        findings.extend(told.into_iter().map(|Assumption { open, remedy, .. }| {
            Code::NotModelled.note(format!("{open} is not known")).advice(remedy)
        }));
    }

    fn describe(&self, alternative: Alternative, other_kind: &Partition) -> Assumption {
        let of = |case: &str, open: &str, remedy: &str| Assumption {
            case: case.into(),
            open: open.into(),
            remedy: remedy.into(),
        };
        let settle = |key: &str| match self.has_site {
            true => format!("give the site profile a `{key}` that is not inferred"),
            false => "name the centre with --site, or check on its login node".to_owned(),
        };
        match alternative {
            Alternative::Policy(OtherPolicy::Sharing) => {
                let case = if self.kind.exclusive {
                    "the partition shares its nodes"
                } else {
                    "the partition grants whole nodes"
                };
                of(
                    case,
                    "whether the partition shares its nodes",
                    &format!("ask for whole nodes with --exclusive; or {}", settle("exclusive")),
                )
            }
            Alternative::Policy(OtherPolicy::Threads) => {
                let threads =
                    if self.kind.threads_per_core.is_some() { "all threads" } else { "one thread" };
                let remedy =
                    format!("give the job --threads-per-core; or {}", settle("threads-per-core"));
                of(
                    &format!("the site gives jobs {threads} of each core"),
                    "how many threads of a core the site gives",
                    &remedy,
                )
            }
            Alternative::Policy(OtherPolicy::Socket(level)) => of(
                &format!("Slurm takes {} for a socket", level.one()),
                "what Slurm takes for a socket",
                &settle("socket"),
            ),
            Alternative::Policy(OtherPolicy::Unrestricted) => {
                let keys = OtherPolicy::Unrestricted.keys(self.kind).into_iter().unique();
                let keys = listed(keys.map(|key| format!("`{key}`")), 4);
                of(
                    "the site is less strict than was inferred",
                    &format!("the site's {keys}"),
                    "ask the centre, and put the answer in the site profile",
                )
            }
            Alternative::Policy(OtherPolicy::Nodes) => of(
                "the job's partition has other nodes",
                "which nodes the job's partition has",
                "name a partition that the profile has, or add this one to it",
            ),
            Alternative::Policy(OtherPolicy::Size) => of(
                "sbatch's command line gives the job's size",
                "the job's size",
                "give it in the header, or check that line: rankplan check -- sbatch -N ...",
            ),
            Alternative::Kind(_) => {
                let open = "which kind of the partition's nodes the job gets";
                of(
                    &format!("the job gets {}", nodes_of(other_kind)),
                    open,
                    "choose one with --constraint",
                )
            }
            Alternative::Slurm(version) => of(
                &format!("the site runs Slurm {version} or one like it"),
                "Slurm's release",
                "name it with --slurm",
            ),
            Alternative::Mpi(mpi) => of(
                &format!("the MPI is {} or one like it", mpi.title()),
                "the release of the job's MPI",
                "name it with --mpi",
            ),
        }
    }
}

/// An alternative in words.
struct Assumption {
    /// What holds under it.
    case: String,
    /// What is not known.
    open: String,
    remedy: String,
}
