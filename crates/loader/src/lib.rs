//! What the kernel and the dynamic loader would make of a program, and which MPI that gives it.
//!
//! Files are only read. Neither the program nor its loader is run.

mod elf;
mod executable;
mod launcher;
mod libraries;
mod mpi;

pub use elf::{Elf, Processor};
pub use executable::{Executable, Shebang};
pub use launcher::MpiLauncher;
pub use libraries::{Lack, Libraries, Loader, Search};
pub use mpi::{Family, Fit, LinkedMpi, PMI_VARIABLES};
