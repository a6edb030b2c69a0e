//! torchrun, `accelerate launch` and deepspeed on CPUs, inside the rigs' namespaces.

mod deepspeed;
mod launching;
mod rendezvous;
mod rig;
