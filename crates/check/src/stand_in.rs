//! The nodes that stand in for those which nobody has described.

/// What a plan's title calls them.
pub const NAME: &str = "unknown kind";
/// Two that hold what any real node holds.
pub const LARGE: [&str; 2] =
    ["pack:2 [numa] core:256 pu:2", "pack:8 [numa] core:48 pu:4(indexes=core)"];
/// A job that leaves its number of nodes open takes more of these.
pub const SMALL: &str = "pack:1 [numa] core:4 pu:1";
