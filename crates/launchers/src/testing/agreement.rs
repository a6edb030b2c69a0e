//! Whether a model does what the real launcher did, and refuses for the same reason.

use std::fmt;

use itertools::Itertools;
use rankplan_testing::rigs;

use super::scene::{places, summary};
use crate::Launched;

/// A launcher can die before its message gets out.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    SameRanks,
    SameRefusal,
    /// Both refuse, and the launcher does not say why.
    Unexplained,
    /// The launcher ran the line, and the model has other ranks or none.
    OtherRanks,
    /// The launcher refused the line, and the model has another reason or none.
    OtherRefusal,
    NotModelled,
}

/// What a launcher says when it fails.
pub struct Reasons {
    /// Phrases of the launcher's message, with phrases of the refusals of ours that mean the same.
    pub rows: &'static [(&'static [&'static str], &'static [&'static str])],
    /// Phrases of messages that give no reason.
    pub crashes: &'static [&'static str],
}

impl Reasons {
    /// For a line that the launcher refused with `message`.
    pub fn judge(&self, launched: &Launched, message: &str) -> Verdict {
        let message = message.split_whitespace().join(" ");
        let has = |text: &str, phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let errors = launched.findings.iter().filter(|finding| finding.is_error()).collect_vec();
        let said = self.rows.iter().filter(|(theirs, _)| has(&message, theirs)).collect_vec();
        let is_said = |ours: &str| said.iter().any(|(_, phrases)| has(ours, phrases));
        let is_silent = said.is_empty() && (message.is_empty() || has(&message, self.crashes));
        match errors.iter().any(|error| is_said(&error.message)) {
            true => Verdict::SameRefusal,
            false if is_silent && !errors.is_empty() => Verdict::Unexplained,
            false => Verdict::OtherRefusal,
        }
    }
}

impl Verdict {
    pub fn of_ranks(are_same: bool) -> Self {
        if are_same { Self::SameRanks } else { Self::OtherRanks }
    }

    pub fn differs(self) -> bool {
        matches!(self, Self::OtherRanks | Self::OtherRefusal)
    }

    /// Makes an attempt again while the launcher fails otherwise than the model does.
    pub fn settled<T>(attempt: impl FnMut() -> (Self, T)) -> (Self, T) {
        let attempts = std::iter::repeat_with(attempt).take(ATTEMPTS);
        let is_settled =
            |(verdict, _): &(Self, T)| !matches!(verdict, Self::Unexplained | Self::OtherRefusal);
        { attempts }.find_or_last(is_settled).unwrap()
    }
}

pub struct Tally(Vec<Verdict>);

impl Tally {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.0.iter().filter(|&&other| other == verdict).count()
    }

    #[track_caller]
    pub fn assert_differing_at_most(&self, most: usize, title: &str) {
        println!("{title}: {self}");
        let differing = self.0.iter().filter(|verdict| verdict.differs()).count();
        assert!(self.count(Verdict::SameRanks) > 0 && differing <= most, "{title}: {self}");
        // These agree with nothing, and so must stay rare.
        let unjudged = self.count(Verdict::Unexplained) + self.count(Verdict::NotModelled);
        assert!(unjudged <= 1 + self.0.len() / 15, "{title}: {self}");
    }
}

impl FromIterator<Verdict> for Tally {
    fn from_iter<T: IntoIterator<Item = Verdict>>(verdicts: T) -> Self {
        Self(verdicts.into_iter().collect())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Verdict::*;
        let (ranks, refusals) = (self.count(SameRanks), self.count(SameRefusal));
        write!(
            f,
            "{ranks} of {} lines that ran agree, and {refusals} of {} refusals; {} more fail in both, \
             with no reason given; {} are not modelled",
            ranks + self.count(OtherRanks),
            refusals + self.count(OtherRefusal),
            self.count(Unexplained),
            self.count(NotModelled),
        )
    }
}

/// Runs `line` under a rig, in a folder where the file `hosts` holds `file`.
pub fn compare_with_launcher(
    launched: &Launched,
    reasons: &Reasons,
    synthetic: &str,
    line: &str,
    file: &str,
) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    rigs::write_xml(synthetic, &folder.path().join("node.xml"));
    std::fs::write(folder.path().join("hosts"), file).unwrap();
    let mut rig = match line.contains(" -hosts ") || !file.is_empty() {
        true => rigs::rig("on-cluster.sh", 30, ["node.xml", "node.xml", "--", "env"]),
        false => rigs::rig("on-machine.sh", 30, ["node.xml", "env"]),
    };
    // Hydra can die of a broken pipe when its ranks exit at once.
    rig.env("SHOW_AFFINITY_LINGER_MS", "50").current_dir(&folder).args(shlex::split(line).unwrap());

    let modelled = places(launched);
    let (verdict, output) = Verdict::settled(|| {
        let output = rig.output().unwrap();
        let text =
            String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        assert_ne!(output.status.code(), Some(125), "the rig failed: {text}");
        if !output.status.success() {
            return (reasons.judge(launched, &text), text);
        }
        let real = rigs::ranks_in(&text);
        let is_same = |((host, cpus), (real_host, real_cpus)): (&(Option<_>, _), &(_, _))| {
            cpus == real_cpus && host.as_ref().is_none_or(|host| host == real_host)
        };
        let are_same = modelled.len() == real.len() && modelled.iter().zip(&real).all(is_same);
        (Verdict::of_ranks(are_same && !modelled.is_empty()), text)
    });
    if verdict.differs() {
        let messages = launched.findings.iter().map(|finding| &finding.message).join("; ");
        println!(
            "{line}\n on {synthetic}\n{file} model: {} {messages}\n{output}",
            summary(launched)
        );
    }
    verdict
}
