//! PyTorch's torchrun, and `torch.distributed.launch` before it. It follows PyTorch 2.14.

pub(crate) mod launcher;
mod line;
mod rendezvous;
