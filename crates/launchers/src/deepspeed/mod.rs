//! DeepSpeed's own launcher. It follows DeepSpeed 0.19.

mod hosts;
pub(crate) mod launcher;
pub(crate) mod line;
