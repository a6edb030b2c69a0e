//! Gathers a program's training numbers, and leaves out those that an unknown would make misleading.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::WorkKey::{self, *};
use rankplan_model::job::{Framework, Trainer, WorkOptions};
use rankplan_model::source::{Place, Text};

use crate::origins::{Spelling, Training};
use crate::reading::Reading;

pub const BATCH: &[WorkKey] = &[BatchSize, MicroBatch, AccumulationSteps];
pub const STAGES: &[WorkKey] = &[
    Layers,
    FirstStageLayers,
    LastStageLayers,
    PipelineLayout,
    LayersPerVirtualStage,
    VirtualStages,
];

/// A value as a flag, a variable or a file has it.
#[derive(Clone)]
pub struct Setting {
    pub value: Text,
    pub place: Place,
}

impl Setting {
    pub fn number(&self) -> Option<u64> {
        self.value.known().ok()?.trim().parse().ok()
    }
}

impl From<Text> for Setting {
    fn from(value: Text) -> Self {
        Self { place: value.place(), value }
    }
}

pub struct Numbers {
    pub reading: Reading,
    pub training: Training,
    /// Given, but with no value that can be used.
    unknown: Vec<WorkKey>,
}

impl Numbers {
    pub fn new(name: &'static str, trainer: Trainer) -> Self {
        let framework = Some(Framework { trainer, version: None });
        let work = WorkOptions { framework, ..WorkOptions::default() };
        let reading = Reading { name, work, ..Reading::default() };
        Self { reading, training: Training::default(), unknown: Vec::new() }
    }

    pub fn work(&mut self) -> &mut WorkOptions {
        &mut self.reading.work
    }

    /// The program calls the option `name`. A setting replaces an earlier one.
    pub fn take(&mut self, key: WorkKey, name: &'static str, setting: Option<Setting>) {
        let Some(Setting { value, place }) = setting else { return self.spell(key, name) };
        self.forget(&[key]);
        self.unknown.retain(|&other| other != key);
        match value.known().map(|text| self.reading.work.set(key, Some(text.trim()))) {
            Ok(Ok(())) => {
                self.training.spellings.push(Spelling { key, name, values: vec![value], place })
            }
            Ok(Err(_)) => self.lack(key, not_understood(&format!("the value of {name}")).at(place)),
            Err(_) => {
                let note = Code::NotModelled.note(format!(
                    "the value of {name} is not known, so what rests on it is not checked"
                ));
                self.lack(
                    key,
                    note.advice("give a variable's value with --env NAME=VALUE").at(place),
                );
            }
        }
    }

    /// The program has a name for the option, which a fix may add.
    pub fn spell(&mut self, key: WorkKey, name: &'static str) {
        if self.training.spelling(key).is_none() {
            self.training.spellings.push(Spelling {
                key,
                name,
                values: Vec::new(),
                place: Place::default(),
            });
        }
    }

    /// Another place that gives the same value, and that a fix must change too.
    pub fn repeat(&mut self, key: WorkKey, setting: Setting) {
        let spelling = self.training.spellings.iter_mut().find(|spelling| spelling.key == key);
        spelling.into_iter().for_each(|spelling| spelling.values.push(setting.value.clone()));
    }

    pub fn forget(&mut self, keys: &[WorkKey]) {
        keys.iter().for_each(|&key| self.reading.work.unset(key));
        self.training.spellings.retain(|spelling| !keys.contains(&spelling.key));
    }

    /// `note` says why the option has no value.
    pub fn lack(&mut self, key: WorkKey, note: Finding) {
        self.forget(&[key]);
        self.unknown.push(key);
        self.report(note);
    }

    pub fn report(&mut self, finding: Finding) {
        self.reading.findings.push(finding);
    }

    pub fn into_reading(mut self) -> Reading {
        let unknown = std::mem::take(&mut self.unknown);
        let lacks = |keys: &[WorkKey]| keys.iter().any(|key| unknown.contains(key));
        if lacks(BATCH) || lacks(&[Tp, Pp, Cp, RanksPerTrainer, MicroBatchGroup]) {
            self.forget(BATCH);
        }
        if lacks(STAGES) || lacks(&[Pp]) {
            self.forget(STAGES);
        }
        if lacks(&[Etp]) {
            self.work().etp = Some(1);
        }
        let Self { mut reading, training, .. } = self;
        if let Some(doubt) = training.doubt {
            let soften =
                move |all: Vec<Finding>| all.into_iter().flat_map(|it| it.unless(doubt)).collect();
            reading.findings = soften(reading.findings);
            if let Some(rules) = reading.rules.take() {
                reading.rules = Some(Box::new(move |ranks| soften(rules(ranks))));
            }
        }
        Reading { training: Some(training), ..reading }
    }
}

pub fn not_understood(what: &str) -> Finding {
    Code::NotModelled.note(format!("{what} is not understood, so what rests on it is not checked"))
}
