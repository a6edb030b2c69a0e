//! Other options for a launch line, which give its ranks more cores.

#[derive(Clone, Copy, Debug)]
pub struct RankShape {
    pub cores: usize,
    /// Of the fullest node.
    pub ranks_per_node: usize,
    pub threads_per_core: usize,
}

pub struct Rebinding {
    /// The options that give way. Each takes one value.
    pub replaced: &'static [&'static str],
    pub added: Vec<String>,
}

impl Rebinding {
    pub fn new(replaced: &'static [&'static str], added: &str) -> Self {
        Self { replaced, added: added.split(' ').map(str::to_owned).collect() }
    }
}
