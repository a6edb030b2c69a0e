//! Bounds far above any real node, which keep the cost of a wrong input small.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// Linux can be built for 8,192.
    #[error("it passes the limit of {} CPUs, numbered from 0", self.most())]
    Cpus,
    /// Real files stay under 20. This also bounds every recursion over the tree.
    #[error("it is nested deeper than the limit of {} levels", self.most())]
    Depth,
    #[error("it passes the limit of {} objects", self.most())]
    Objects,
    #[error("it passes the limit of {} I/O devices", self.most())]
    Devices,
    #[error("it passes the limit of {} kinds of CPU", self.most())]
    CpuKinds,
    /// Each NUMA node and device repeats its parent's CPUs, so a short input could ask for
    /// gigabytes without this.
    #[error("its CPU sets pass the limit of {} members in all", self.most())]
    SetMembers,
}

impl Limit {
    pub const fn most(self) -> usize {
        match self {
            Self::Cpus | Self::Devices => 1 << 16,
            Self::Depth => 128,
            Self::Objects => 1 << 20,
            Self::CpuKinds => 1 << 10,
            Self::SetMembers => 1 << 22,
        }
    }

    pub fn check(self, count: usize) -> Result<(), Self> {
        if count <= self.most() { Ok(()) } else { Err(self) }
    }
}
