//! DeepSpeed's configuration, whichever program is given it.

use rankplan_model::finding::Code;
use rankplan_model::job::{Options, WorkKey, deepspeed};
use rankplan_model::source::Word;

use super::document::{self, Document, Syntax};
use super::numbers::{BATCH, Numbers, Setting};
use super::python::Script;

/// `source` is a file's name, or the text itself.
pub fn load(source: &Word, script: &Script, numbers: &mut Numbers) -> Option<Document> {
    let text = match source.known_start().starts_with('{') {
        true => source.value.clone(),
        false => document::open(source, script.program.files, numbers)?,
    };
    let config = Document::parse(text, Syntax::Hjson, source, numbers)?;
    if deepspeed::is_elastic(&config.root) {
        let note = "with elasticity DeepSpeed chooses the batch itself, which is not checked";
        numbers.report(Code::NotModelled.note(note).at(source));
        return None;
    }
    Some(config)
}

/// The name and the setting of one of the configuration's numbers, unless it is left open.
pub fn number(config: &Document, key: WorkKey) -> Option<(&'static str, Setting)> {
    let (_, path) = deepspeed::NUMBERS.into_iter().find(|&(other, _)| other == key)?;
    let name = if key == WorkKey::ZeroStage { "zero_optimization.stage" } else { path.last()? };
    let setting = (!deepspeed::is_open(key, config.value(path))).then(|| config.setting(path));
    Some((name, setting??))
}

/// Not even `"auto"`.
pub fn has_no_batch(config: &Document) -> bool {
    ["train_batch_size", "train_micro_batch_size_per_gpu"]
        .iter()
        .all(|name| config.root[name].is_null())
}

pub fn take(config: &Document, numbers: &mut Numbers) {
    numbers.work().fill_from(deepspeed::choices(&config.root));
    for (key, _) in deepspeed::NUMBERS {
        if let Some((name, setting)) = number(config, key) {
            numbers.take(key, name, Some(setting));
        }
    }
    let work = numbers.work();
    if work.batch_size.or(work.micro_batch).is_none() && work.accumulation_steps.is_some() {
        match has_no_batch(config) {
            true => {
                numbers.training.doubt = Some("the program adds a batch size to the configuration")
            }
            false => numbers.forget(BATCH),
        }
    }
}
