//! How a call was done.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By the runtime.
    Taken,
    /// By other functions of MPI, in a way that cannot go wrong.
    Corrected,
    /// To MPI, as it came.
    Passed,
}
