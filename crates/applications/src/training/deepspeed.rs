//! DeepSpeed: a script that is given its configuration. From `runtime/config.py`.

use rankplan_model::finding::Code;
use rankplan_model::job::{Options, Trainer, WorkKey, deepspeed};
use rankplan_model::source::Word;

use super::document::{self, Document, Syntax};
use super::flags::{Flag, Flags};
use super::hugging_face;
use super::numbers::{BATCH, Numbers, Setting, not_understood};
use super::python::Script;

pub const CONFIG_FLAGS: [&str; 3] =
    ["--deepspeed_config", "--deepspeed-config", "--deepscale_config"];

pub fn read(script: &Script) -> Option<Numbers> {
    let path_of = |flag: Option<&Flag>| flag?.values.first().cloned().filter(may_be_configuration);
    let for_trainer = path_of(script.flags.get("--deepspeed"));
    let source = path_of(script.flags.any_of(&CONFIG_FLAGS)).or(for_trainer.clone())?;
    let mut numbers = Numbers::new("DeepSpeed", Trainer::DeepSpeed);
    if let Some(config) = load(&source, script, &mut numbers) {
        take(&config, &mut numbers);
        if for_trainer.is_some() {
            hugging_face::apply(script, &config, &mut numbers);
        }
        yield_to_own_groups(&script.flags, &config, &mut numbers);
    }
    Some(numbers)
}

/// And not a word such as `True` or `zero3`.
fn may_be_configuration(word: &Word) -> bool {
    !word.is_known() || word.shown().contains(['.', '/', '{'])
}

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

/// A script may cut the model over ranks by itself, and tell DeepSpeed the data-parallel size.
pub fn yield_to_own_groups(flags: &Flags, config: &Document, numbers: &mut Numbers) {
    const ENDINGS: [&str; 7] = ["parallel", "parallelism", "stages", "_tp", "_pp", "_mp", "_sp"];
    let sizes_groups = |flag: &&Flag| {
        let name = flag.name.replace('-', "_");
        let stem = name.strip_suffix("_size").or(name.strip_suffix("_degree")).unwrap_or(&name);
        let is_more_than_one =
            !flag.values.is_empty() && flag.setting().number().is_none_or(|size| size > 1);
        ENDINGS.iter().any(|end| stem.ends_with(end))
            && !name.contains("data_parallel")
            && is_more_than_one
    };
    if number(config, WorkKey::BatchSize).is_some()
        && let Some(flag) = flags.iter().find(sizes_groups)
    {
        numbers.reading.rules = None;
        numbers.lack(
            WorkKey::Pp,
            not_understood("the program's own model parallelism").at(flag.place()),
        );
    }
}
