//! Hugging Face's Trainer on DeepSpeed. It fills in what the configuration leaves `"auto"`, and stops
//! if the rest differs from its own flags. From `integrations/deepspeed.py`.

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::job::WorkKey;
use rankplan_model::source::Edit;
use serde_json::Value;

use super::deepspeed_config;
use super::document::Document;
use super::flags::Flags;
use super::numbers::{BATCH, Numbers, Setting};
use super::python::Script;

/// Each flag, with its default.
const FLAGS: [(WorkKey, &str, u64); 2] = [
    (WorkKey::MicroBatch, "--per_device_train_batch_size", 8),
    (WorkKey::AccumulationSteps, "--gradient_accumulation_steps", 1),
];

const OWN_FLAGS: &str = "do_train eval_strategy evaluation_strategy logging_strategy save_strategy \
    overwrite_output_dir ddp_timeout optim";

/// The shortest start of those that no other flag has.
const SHORTEST: usize = "--per_device_t".len();

/// The Trainer's parser takes `-` for `_`, and any start of a name that is unique.
fn setting(flags: &Flags, name: &str) -> Option<Setting> {
    let is_named = |given: &str| {
        given.len() >= SHORTEST
            && name.starts_with(&given.replace('-', "_").replacen("__", "--", 1))
    };
    flags.iter().rfind(|flag| is_named(flag.name)).map(|flag| flag.setting())
}

/// Enough for a script that takes `--deepspeed FILE`, as the Trainer does.
pub fn has_usual_flags(flags: &Flags) -> bool {
    setting(flags, FLAGS[0].1).is_some() || flags.has("--output_dir")
}

/// Scripts that have their own training loop on accelerate take the usual flags too, but not these.
pub fn has_own_flags(flags: &Flags) -> bool {
    let is_own = |name: &str| OWN_FLAGS.split(' ').any(|own| own == name);
    has_usual_flags(flags)
        && flags.iter().any(|flag| is_own(&flag.name.trim_start_matches('-').replace('-', "_")))
}

/// `reader` takes it with Python's own parser, and not with DeepSpeed's.
pub fn expect_strict_json(reader: &str, config: &Document, numbers: &mut Numbers) {
    // Python's JSON has two more words.
    let json = config.filled.replace("NaN", "0").replace("Infinity", "0");
    if config.text.is_known() && serde_json::from_str::<Value>(&json).is_err() {
        let message =
            format!("{reader} reads DeepSpeed's configuration as strict JSON, which this is not");
        let finding = Code::ProgramRefuses
            .error(message)
            .advice("remove its comments and trailing commas, and quote its keys");
        numbers.report(finding.at(config.text.place()));
    }
}

/// For a configuration whose own numbers are taken already.
pub fn apply(script: &Script, config: &Document, numbers: &mut Numbers) {
    let flags = &script.flags;
    if setting(flags, "--auto_find_batch_size").is_some() {
        return numbers.forget(BATCH);
    }
    if deepspeed_config::has_no_batch(config) {
        let message = "DeepSpeed's configuration has no batch size, and the Trainer adds no key";
        let finding = Code::BatchIndivisible
            .error(message)
            .advice("set train_micro_batch_size_per_gpu to \"auto\"");
        numbers.training.doubt = None;
        numbers.report(finding.at(config.text.place()));
        return numbers.forget(BATCH);
    }
    let has_more = script
        .arguments
        .iter()
        .any(|word| word.shown().ends_with(".yaml") || word.shown().ends_with(".yml"));
    for (key, name, default) in FLAGS {
        match (deepspeed_config::number(config, key), setting(flags, name)) {
            (None, Some(given)) => numbers.take(key, name, Some(given)),
            (Some(fixed), Some(given)) => match given.number() {
                Some(value) if fixed.1.number() == Some(value) => numbers.repeat(key, given),
                Some(value) => {
                    numbers.reading.findings.extend(mismatch(fixed, &format!("{name} is"), value))
                }
                None => {}
            },
            // A file of arguments may give it.
            (_, None) if has_more => {}
            (Some(fixed), None) => {
                let finding = mismatch(fixed, &format!("{name} defaults to"), default);
                numbers
                    .reading
                    .findings
                    .extend(finding.into_iter().flat_map(|it| it.unless(OWN_DEFAULT)));
            }
            (None, None) => {
                numbers.take(
                    key,
                    name,
                    Some(Setting { value: default.to_string().into(), place: Default::default() }),
                );
                if key == WorkKey::MicroBatch && numbers.work().batch_size.is_some() {
                    numbers.training.doubt = Some(OWN_DEFAULT);
                }
            }
        }
    }
}

const OWN_DEFAULT: &str = "the script has defaults of its own for the Trainer's flags";

fn mismatch((key, fixed): (&str, Setting), flag: &str, value: u64) -> Option<Finding> {
    let number = fixed.number().filter(|&number| number != value)?;
    let edits = fixed.value.literal().map(|span| Edit::new(span, "\"auto\""));
    let finding = Code::BatchIndivisible
        .error(format!("DeepSpeed's {key} is {number}, but the Trainer's {flag} {value}"))
        .detail("the Trainer stops if they differ")
        .fix(Safety::Unsafe, format!("set {key} to \"auto\""), edits.into_iter().collect());
    Some(finding.at(fixed.place))
}
