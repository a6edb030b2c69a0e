//! DeepSpeed: a script that is given its configuration. From `runtime/config.py`.

use rankplan_model::job::{Trainer, WorkKey};
use rankplan_model::source::Word;

use super::deepspeed_config::{load, number, take};
use super::document::Document;
use super::flags::{Flag, Flags};
use super::hugging_face;
use super::numbers::{Numbers, not_understood};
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
        if for_trainer.is_some() && hugging_face::has_usual_flags(&script.flags) {
            hugging_face::expect_strict_json("the Trainer", &config, &mut numbers);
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
