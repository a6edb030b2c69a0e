//! Quantum ESPRESSO's images, pools, band groups and task groups, after the sources of 6.7 and 7.5.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::Word;

use super::flags::{Flags, Number};
use super::verdicts::{Doubt, multiples_around, refusal, with_nearest};
use crate::program::Program;
use crate::reading::{Ranks, Reading};

const NAME: &str = "Quantum ESPRESSO";
const WITH_IMAGES: &str = "ph neb epw manycp";
const WITHOUT_IMAGES: &str = "pw cp pp bands dos projwfc hp pwcond pw2wannier90 xspectra \
    turbo_lanczos turbo_davidson turbo_eels";
const IMAGES: &str = "ni nimage nimages npot";
const POOLS: &str = "nk npool npools";
const BANDS: &str = "nb nband nbgrp nband_group";
const TASKS: &str = "nt ntg ntask_groups nyfft";
const DIAGONAL: &str = "nd ndiag northo nproc_diag nproc_ortho";
const TASK_GROUP: &str = "task group";
/// Each parts the groups of the one before.
const LEVELS: [(&str, &str); 4] =
    [(IMAGES, "image"), (POOLS, "pool"), (BANDS, "band group"), (TASKS, TASK_GROUP)];

pub fn read(program: &Program) -> Option<Reading> {
    let stem = program.name().strip_suffix(".x")?;
    let is_among = |names: &str| names.split(' ').any(|name| name == stem);
    if !is_among(WITH_IMAGES) && !is_among(WITHOUT_IMAGES) {
        return None;
    }
    let flags = Flags::of(program.arguments());
    let unknown = || LEVELS.iter().find_map(|(names, _)| flags.unknown(names));
    let doubt = Doubt(flags.hidden(|_| 1).or_else(unknown));
    let levels = LEVELS.into_iter().skip(if is_among(WITH_IMAGES) { 0 } else { 1 });
    let groups = Groups {
        levels: levels.filter_map(|(names, noun)| Some((flags.positive(names)?, noun))).collect(),
        diagonal: flags.positive(DIAGONAL),
    };
    let mut findings = misspelt(&flags);
    // As a client of i-PI, pw.x takes images.
    let images = flags.positive(IMAGES).filter(|_| stem == "pw" && flags.get("ipi -ipi").is_none());
    findings.extend(images.filter(|it| it.value > 1).map(|images| {
        let stop = refusal("pw.x stops, since it has no images").at(images.place);
        stop.advice("leave the option out; -nk makes pools")
    }));
    findings.extend(doubt.note(NAME));
    Some(Reading {
        name: NAME,
        inputs: flags.value("i in inp input").into_iter().cloned().collect(),
        findings,
        rules: Some(Box::new(move |ranks: &Ranks| doubt.weigh(groups.judge(ranks.count)))),
        ..Reading::default()
    })
}

/// Options that Quantum ESPRESSO passes over, or stops at.
fn misspelt(flags: &Flags) -> Vec<Finding> {
    let is_count = |name: &str| {
        [IMAGES, POOLS, BANDS, TASKS, DIAGONAL]
            .iter()
            .flat_map(|it| it.split(' '))
            .any(|it| it == name)
    };
    let is_number = |word: &Word| word.known().map_or(true, |it| it.trim().parse::<i64>().is_ok());
    let findings = flags.all.iter().filter_map(|flag| {
        let name = flag.name.trim_start_matches('-').split('=').next().filter(|it| is_count(it))?;
        let finding = if name != flag.name {
            let ignored =
                Code::SilentlyChanged.warning(format!("{NAME} ignores -{name} in this spelling"));
            ignored.advice(format!("write `-{name} NUMBER`, with one dash and a space"))
        } else if flag.is("0") && flag.is_among(BANDS) {
            refusal(format!("{NAME} cannot make 0 band groups"))
        } else if flag.is("0") && flag.is_among(POOLS) {
            Code::VersionDependent
                .warning(format!("{NAME} 6.7 stops at -{name} 0, and 7.5 chooses"))
        } else if flag.values.first().is_some_and(is_number) {
            return None;
        } else {
            let message = format!("-{name} has no number after it, and {NAME} drops the next word");
            Code::SilentlyChanged.warning(message)
        };
        Some(finding.at(flag.place()))
    });
    findings.collect()
}

struct Groups {
    /// The outermost first, each with its noun.
    levels: Vec<(Number, &'static str)>,
    /// `-nd`.
    diagonal: Option<Number>,
}

impl Groups {
    fn judge(&self, ranks: u32) -> Vec<Finding> {
        let all = self.levels.iter().map(|(it, _)| it.value.into()).fold(1, u64::saturating_mul);
        with_nearest(ranks, multiples_around(ranks, all), |ranks| Vec::from_iter(self.on(ranks)))
    }

    fn on(&self, mut ranks: u32) -> Option<Finding> {
        let mut whose = String::new();
        for (Number { value, place }, noun) in self.levels.iter().filter(|it| it.0.value > 1) {
            if !ranks.is_multiple_of(*value) {
                let (parts, whole) = (count(value, noun), count(ranks, "rank"));
                let message = format!("{NAME} cannot make {parts} of {whose}{whole}");
                return Some(refusal(message).at(place.clone()));
            }
            // Task groups take no ranks from the diagonalisation.
            if *noun != TASK_GROUP {
                (ranks, whose) = (ranks / value, format!("each {noun}'s "));
            }
        }
        let Number { value, place } = self.diagonal.as_ref()?;
        let square = ranks.min(*value).isqrt().pow(2);
        let message =
            format!("{NAME} diagonalises on {square} of {whose}{ranks} ranks, not on {value}");
        let note =
            Code::SilentlyChanged.note(message).detail("it takes the largest square that fits");
        (square != *value).then(|| note.at(place.clone()))
    }
}
