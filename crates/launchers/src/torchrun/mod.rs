//! PyTorch's torchrun, and `torch.distributed.launch` before it. It follows PyTorch 2.14.

pub(crate) mod launcher;
mod line;
mod rendezvous;
mod request;
pub(crate) mod writer;

pub use launcher::NAME;
pub use line::Workers;
pub use request::Request;
