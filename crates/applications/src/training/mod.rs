//! Training frameworks. Their numbers become the job's options, which the planner's rules judge.

mod accelerate;
mod deepspeed;
mod deepspeed_config;
mod document;
mod flags;
mod hugging_face;
mod lbann;
mod marian;
mod megatron;
mod megatron_deepspeed;
mod numbers;
mod prototext;
mod python;

use crate::program::Program;
use crate::reading::Reading;

pub fn read(program: &Program) -> Option<Reading> {
    let of_python = || {
        let script = &python::Script::of(program)?;
        let numbers = megatron::read(script)
            .or_else(|| deepspeed::read(script))
            .or_else(|| accelerate::read(script))?;
        Some(script.complete(numbers))
    };
    let numbers = lbann::read(program).or_else(|| marian::read(program)).or_else(of_python);
    numbers.map(numbers::Numbers::into_reading)
}
