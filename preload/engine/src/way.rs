//! How a call was done.

/// In the runtime every rank waits for all others. MPI lets the sender of a shorter message go on,
/// which matters more to a program than the time of the call.
pub const SHORTEST_ROOTED: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By the runtime.
    Taken,
    /// By other functions of MPI, in a way that cannot go wrong.
    Corrected,
    /// To MPI, as it came.
    Passed,
}
