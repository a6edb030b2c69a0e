//! Hugging Face's `accelerate launch`, which hands its work to torchrun or deepspeed. It follows
//! Accelerate 1.13.

mod configuration;
pub(crate) mod launcher;
mod line;
mod variables;
