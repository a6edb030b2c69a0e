//! A Python program, apart from its interpreter.

use rankplan_model::source::{Text, Word};

use super::flags::{Flags, unknown_flags};
use super::numbers::Numbers;
use crate::program::Program;

/// The arguments of these are not theirs, but their workers'.
const LAUNCHERS: [&str; 6] = [
    "torchrun",
    "torch.distributed.",
    "accelerate",
    "accelerate.",
    "deepspeed",
    "deepspeed.launcher.",
];

const SET_UP_BY: [&str; 6] = [
    "RANK",
    "LOCAL_RANK",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
];

pub struct Script<'a> {
    pub program: Program<'a>,
    /// Of its file without the folder, or of its module.
    pub name: &'a str,
    pub arguments: &'a [Word],
    pub flags: Flags<'a>,
}

fn is_interpreter(word: &Word) -> bool {
    match word.base_name().strip_prefix("python") {
        Some(version) => version.chars().all(|c| c.is_ascii_digit() || c == '.'),
        None => {
            word.base_name().starts_with('$') && word.base_name().to_lowercase().contains("python")
        }
    }
}

fn is_script(word: &Word) -> bool {
    word.shown().ends_with(".py")
}

/// From the script or module on.
fn after_interpreter(mut words: &[Word]) -> Option<&[Word]> {
    loop {
        words = match words.first()?.known_start() {
            "-c" | "-" => return None,
            "-W" | "-X" => words.get(2..)?,
            option if option.starts_with('-') => &words[1..],
            _ => return Some(words),
        };
    }
}

impl<'a> Script<'a> {
    pub fn of(program: &Program<'a>) -> Option<Self> {
        let words = match program.words.first()? {
            first if is_interpreter(first) => after_interpreter(program.arguments())?,
            first if is_script(first) => program.words,
            _ => return None,
        };
        let (name, arguments) = (words[0].base_name(), &words[1..]);
        let is_named =
            |it: &&str| if it.ends_with('.') { name.starts_with(it) } else { name == *it };
        let starts_another = arguments.iter().any(|word| is_interpreter(word) || is_script(word));
        let is_launcher = LAUNCHERS.iter().any(is_named) || starts_another;
        (!is_launcher).then(|| Self {
            program: *program,
            name,
            arguments,
            flags: Flags::of(arguments),
        })
    }

    pub fn variable(&self, name: &str) -> Option<&'a Text> {
        self.program.environment.get(name)
    }

    /// Megatron-LM and its forks name their programs so.
    pub fn is_pretraining(&self) -> bool {
        self.name.starts_with("pretrain_")
    }

    /// Adds what holds for every framework that rests on `torch.distributed`.
    pub fn complete(&self, mut numbers: Numbers) -> Numbers {
        let training = &mut numbers.training;
        training.world_size = self.variable("WORLD_SIZE").cloned();
        training.may_start_workers =
            !self.is_pretraining() && self.variable("LOCAL_RANK").is_none();
        training.is_set_up = SET_UP_BY.iter().any(|name| self.variable(name).is_some());
        if unknown_flags(self.arguments).is_some() {
            training.doubt = Some("the program's unknown arguments change its numbers");
        }
        numbers
    }
}
