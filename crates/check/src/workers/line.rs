//! What the tasks of a launch line have around them.

use rankplan_launchers::{Asked, Nodes};

use crate::wrappers::Follower;

pub struct Line<'a> {
    pub follower: &'a Follower<'a>,
    pub nodes: &'a Nodes,
    pub asked: Asked,
    /// No other line runs at the same time.
    pub is_alone: bool,
}
