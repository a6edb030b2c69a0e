//! The functions that `librankplan_preload.so` calls. Each takes the arguments of MPI's function of
//! the same name, and last the definition that the program would have reached without us.
//!
//! Their safety conditions are those of MPI's functions.

mod c;
mod counted;
mod fortran;
