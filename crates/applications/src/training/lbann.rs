//! LBANN. From `utils/options.cpp`, `utils/protobuf_utils.cpp` and `proto/trainer.proto`.

use rankplan_model::job::{Framework, Trainer, WorkKey};
use rankplan_model::release::Version;
use rankplan_model::source::Word;

use super::flags::Flags;
use super::numbers::{Numbers, Setting, not_understood};
use super::{document, prototext};
use crate::program::Program;

const BATCH: &str = "mini_batch_size";
const TRAINER: &str = "procs_per_trainer";

pub fn read(program: &Program) -> Option<Numbers> {
    let flags = (program.name() == "lbann").then(|| Flags::of(program.arguments()))?;
    let mut numbers = Numbers::new("LBANN", Trainer::Lbann);
    let file = flags.get("--prototext").or(flags.get("--model"));
    if let Some(path) = file.and_then(|flag| flag.values.first()) {
        take_experiment(path, program, &mut numbers);
    }
    let variable = program.environment.get("LBANN_PROCS_PER_TRAINER").cloned().map(Setting::from);
    let given = [
        (WorkKey::RanksPerTrainer, "LBANN_PROCS_PER_TRAINER", variable),
        (WorkKey::RanksPerTrainer, "--procs_per_trainer", flags.setting("--procs_per_trainer")),
        (WorkKey::BatchSize, "--mini_batch_size", flags.setting("--mini_batch_size")),
    ];
    for (key, name, setting) in given.into_iter().filter(|(.., setting)| setting.is_some()) {
        take(key, name, setting, &mut numbers);
    }
    numbers.spell(WorkKey::RanksPerTrainer, "--procs_per_trainer");
    numbers.training.room_for_flags = flags.iter().find_map(|flag| flag.room_before());
    Some(numbers)
}

/// Trainers of 0 ranks are one trainer of all.
fn take(key: WorkKey, name: &'static str, setting: Option<Setting>, numbers: &mut Numbers) {
    match setting {
        Some(all) if key == WorkKey::RanksPerTrainer && all.number() == Some(0) => {
            numbers.forget(&[key])
        }
        setting => numbers.take(key, name, setting),
    }
}

fn take_experiment(path: &Word, program: &Program, numbers: &mut Numbers) {
    // LBANN cuts such a name there, and adds each trainer's number. A list is of several models.
    if path.shown().contains("trainer") || path.known_start().starts_with('{') {
        return numbers.reading.unread.push("configuration");
    }
    let Some(text) = document::open(path, program.files, numbers) else { return };
    let Some(fields) = prototext::fields(&text, &[BATCH, TRAINER]) else {
        return numbers.report(not_understood("LBANN's prototext").at(path));
    };
    for field in fields.into_iter().filter(|field| ["trainer", "model"].contains(&field.message)) {
        let (key, name) = if field.name == BATCH {
            (WorkKey::BatchSize, BATCH)
        } else {
            (WorkKey::RanksPerTrainer, TRAINER)
        };
        // From 0.102 on, only the trainer has a batch, and only a flag gives its size.
        if (field.message, name) != ("trainer", BATCH) {
            let version = Some(Version(0, 101, 0));
            numbers.work().framework = Some(Framework { trainer: Trainer::Lbann, version });
        }
        take(key, name, Some(field.value.into()), numbers);
    }
}
