//! The GPUs in a node's `Gres`.

use std::fmt;

use itertools::Itertools;

use crate::cpuset::RankSet;

/// Such as `gpu:a100:4(S:0-1)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GpuGres {
    pub model: Option<String>,
    pub count: u32,
    /// Empty where Slurm was not told.
    pub sockets: Vec<u32>,
}

impl GpuGres {
    pub fn all(gres: &str) -> Vec<Self> {
        let mut in_brackets = false;
        let is_separator = move |c: char| {
            in_brackets = c == '(' || in_brackets && c != ')';
            c == ',' && !in_brackets
        };
        gres.split(is_separator).filter_map(Self::parse).collect()
    }

    fn parse(item: &str) -> Option<Self> {
        let (name, place) = item.split_once('(').unwrap_or((item, ""));
        let mut parts = name.split(':').filter(|&part| part != "no_consume").collect_vec();
        (parts.first() == Some(&"gpu")).then_some(())?;
        let count = parts.last()?.parse::<u16>().ok().inspect(|_| _ = parts.pop()).unwrap_or(1);
        let sockets = place.trim_end_matches(')').strip_prefix("S:");
        let sockets: RankSet = sockets.and_then(|list| list.parse().ok()).unwrap_or_default();
        let sockets = sockets.iter().take(u16::MAX.into()).collect();
        let model = parts.get(1).map(|&model| model.to_owned());
        (count > 0).then_some(Self { model, count: count.into(), sockets })
    }

    /// Slurm names the sockets of all together, so they are taken to be dealt out evenly in order.
    pub fn socket_of(&self, gpu: u32) -> Option<u32> {
        let each = self.count.checked_div(self.sockets.len() as u32)?;
        let is_even = each * self.sockets.len() as u32 == self.count;
        is_even.then(|| self.sockets[(gpu / each) as usize])
    }
}

impl fmt::Display for GpuGres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model: String = self.model.iter().map(|model| format!("{model}:")).collect();
        write!(f, "gpu:{model}{}", self.count)?;
        let sockets: RankSet = self.sockets.iter().copied().collect();
        if sockets.is_empty() { Ok(()) } else { write!(f, "(S:{sockets})") }
    }
}
