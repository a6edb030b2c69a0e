//! Other ways in which a site's policy may be, where it is inferred or not known at all.

use rankplan_model::job::Partition;
use rankplan_model::level::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherPolicy {
    /// Whole nodes for shared ones, or the reverse.
    Sharing,
    /// One thread of each core for all of them, or the reverse.
    Threads,
    Socket(Level),
    /// Every other inferred key has the value that it has when it is left out.
    Unrestricted,
    /// A partition that the profile lacks has other nodes than it was taken to have.
    Nodes,
    /// The command that submits the job gives the size which its header lacks.
    Size,
}

impl OtherPolicy {
    pub const ALL: [Self; 8] = [
        Self::Sharing,
        Self::Threads,
        Self::Unrestricted,
        Self::Socket(Level::Package),
        Self::Socket(Level::Numa),
        Self::Socket(Level::L3),
        Self::Nodes,
        Self::Size,
    ];

    /// Whether a job under it is only known not to fail, and has no binding worth showing.
    pub fn only_excuses(self) -> bool {
        matches!(self, Self::Nodes | Self::Size)
    }

    /// The keys of `partition` that it would change.
    pub fn keys(self, partition: &Partition) -> Vec<&str> {
        let inferred = partition.inferred.iter().map(String::as_str);
        let is_own = |key: &&str| match (self, *key) {
            (Self::Sharing, "exclusive") | (Self::Threads, "threads-per-core") => true,
            (Self::Socket(level), "socket") => level != partition.socket.unwrap_or(Level::Package),
            (Self::Unrestricted, key) => partition.clone().forget(key),
            _ => false,
        };
        inferred.filter(is_own).collect()
    }

    pub fn apply(self, partition: &mut Partition) {
        let keys: Vec<String> = self.keys(partition).into_iter().map(Into::into).collect();
        for key in keys {
            match self {
                Self::Sharing => partition.exclusive = !partition.exclusive,
                Self::Threads => {
                    partition.threads_per_core = partition.threads_per_core.xor(Some(1))
                }
                Self::Socket(level) => partition.socket = Some(level),
                Self::Unrestricted => _ = partition.forget(&key),
                Self::Nodes | Self::Size => {}
            }
        }
    }
}
