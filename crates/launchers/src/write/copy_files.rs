//! What a script writes for the launcher of each copy of a job.

/// Their paths are the line's own, with these endings.
#[derive(Clone, Debug, Default)]
pub enum CopyFiles {
    #[default]
    None,
    /// A line for each node, with its host.
    Nodes,
    /// A line for each rank, with its host.
    Hosts,
    /// That, and a rankfile.
    Ranks {
        /// For each of the plan's bindings.
        slots: Vec<String>,
        /// What those depend on, as comment lines.
        assumptions: Vec<String>,
    },
}

impl CopyFiles {
    /// A script keeps the start of the paths in the variable of this name.
    pub const VARIABLE: &str = "files";
    pub const HOSTS: &str = ".hosts";
    pub const RANKS: &str = ".ranks";
}
