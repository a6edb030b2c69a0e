//! Marian's trainer. From `common/config_parser.cpp`, `command/marian_train.cpp` and `training/`.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Precision, Sharding, Trainer, WorkKey};
use rankplan_model::source::{Place, Text};
use serde_json::Value;

use super::document::{self, Document, Syntax};
use super::flags::{Flags, unknown_flags};
use super::numbers::{Numbers, Setting};
use crate::program::Program;

/// Flags go before the configurations, and of those the later.
struct Options<'a> {
    flags: Flags<'a>,
    configs: Vec<Document>,
}

/// One option, as it is given.
struct Given {
    /// The flag or the key.
    name: &'static str,
    values: Vec<Text>,
    place: Place,
}

impl Options<'_> {
    /// `names` has the long flag first.
    fn get(&self, names: &[&'static str]) -> Option<Given> {
        if let Some(flag) = self.flags.any_of(names) {
            let values = flag.values.iter().map(|word| word.value.clone()).collect();
            return Some(Given { name: names[0], values, place: flag.whole_place() });
        }
        let name = names[0].trim_start_matches('-');
        self.configs.iter().rev().find_map(|config| {
            let Setting { value, place } = config.setting(&[name])?;
            let item = |it: &Value| it.as_str().map_or_else(|| it.to_string(), String::from).into();
            let values = match config.value(&[name]).as_array() {
                Some(items) if config.text.is_known() => items.iter().map(item).collect(),
                _ => vec![value],
            };
            Some(Given { name, values, place })
        })
    }

    /// A switch that is on, or a count above 0.
    fn on(&self, name: &'static str) -> Option<Given> {
        let is_off = |value: &Text| {
            ["false", "no", "off", "0"].contains(&value.shown().to_lowercase().as_str())
        };
        self.get(&[name]).filter(|given| !given.values.first().is_some_and(is_off))
    }

    fn take(&self, key: WorkKey, flag: &'static str, numbers: &mut Numbers) {
        match self.get(&[flag]) {
            Some(given) => numbers.take(key, given.name, Some(given.setting())),
            None => numbers.spell(key, flag),
        }
    }
}

impl Given {
    fn setting(self) -> Setting {
        Setting { value: self.values.into_iter().next().unwrap_or_default(), place: self.place }
    }
}

pub fn read(program: &Program) -> Option<Numbers> {
    let trains = |first: &str| first == "train" || first.starts_with('-');
    if program.name() != "marian" || !trains(program.arguments().first()?.known_start()) {
        return None;
    }
    let (flags, mut numbers) =
        (Flags::of(program.arguments()), Numbers::new("Marian", Trainer::Marian));
    let paths = flags.any_of(&["--config", "-c"]).map_or(&[][..], |flag| &flag.values);
    let load = |path| {
        let text = document::open(path, program.files, &mut numbers)?;
        Document::parse(text, Syntax::Yaml, path, &mut numbers)
    };
    let configs: Vec<_> = paths.iter().map(load).collect();
    // What is missing may turn any rule on or off.
    let Some(configs) = configs.into_iter().collect() else { return Some(numbers) };
    let options = Options { flags, configs };
    if unknown_flags(program.arguments()).is_some() {
        numbers.training.doubt = Some("the program's unknown arguments change its numbers");
    }
    numbers.training.room_for_flags = options.flags.iter().find_map(|flag| flag.room_before());
    take_batch(&options, &mut numbers);
    take_shards(&options, &mut numbers);
    Some(numbers)
}

fn take_batch(options: &Options, numbers: &mut Numbers) {
    if options.on("--mini-batch-fit").or(options.on("--mini-batch-words")).is_none() {
        options.take(WorkKey::BatchSize, "--mini-batch", numbers);
    }
    // A device that gets no sentence adds nothing to the gradient.
    numbers.work().allow_idle = true;
}

fn take_shards(options: &Options, numbers: &mut Numbers) {
    let devices = devices(options);
    let is_one = |(_, count): &(&str, Setting)| count.number() == Some(1);
    let has_several = devices.as_ref().is_some_and(|(_, count)| count.number() > Some(1));
    let is_synchronous = options.on("--sync-sgd").is_some() || devices.as_ref().is_some_and(is_one);
    let place = devices.as_ref().map(|(_, count)| count.place.clone()).unwrap_or_default();
    let refusal = match (options.on("--cpu-threads"), options.on("--no-nccl")) {
        (Some(given), _) => Some(("on CPUs", "start one process, or use GPUs", given.place)),
        (_, Some(given)) => Some(("without NCCL", "turn no-nccl off", given.place)),
        _ => {
            (has_several && !is_synchronous).then_some(("asynchronously", "add --sync-sgd", place))
        }
    };
    if let Some((how, advice, place)) = refusal {
        let refuse = move |processes: u32| -> Finding {
            let message =
                format!("Marian trains {how} only as 1 process, and there are {processes}");
            Code::ProgramRefuses.error(message).advice(advice).at(place.clone())
        };
        numbers.reading.rules = Some(Box::new(move |ranks| {
            (ranks.count > 1).then(|| refuse(ranks.count)).into_iter().collect()
        }));
    }
    let is_half = options.on("--fp16").is_some()
        || options.get(&["--precision"]).is_some_and(|given| given.setting().value == "float16");
    numbers.work().precision = is_half.then_some(Precision::Fp16);
    if is_synchronous {
        numbers.work().sharding = Some(Sharding::Global);
        options.take(WorkKey::Sharding, "--sharding", numbers);
        devices
            .into_iter()
            .for_each(|(name, count)| numbers.take(WorkKey::DevicesPerRank, name, Some(count)));
    }
}

/// How many each process drives. Nothing for all that it sees.
fn devices(options: &Options) -> Option<(&'static str, Setting)> {
    if let Some(given) = options.on("--cpu-threads").or(options.on("--num-devices")) {
        return Some((given.name, given.setting()));
    }
    let Some(Given { name, values, place }) = options.get(&["--devices", "-d"]) else {
        return Some(("--devices", Text::from("1").into()));
    };
    let value = match values.iter().find(|value| !value.is_known()) {
        Some(unknown) => unknown.clone(),
        None if values.iter().any(|value| *value == "all") => return None,
        None => values.len().to_string().into(),
    };
    Some((name, Setting { value, place }))
}
