//! On which NUMA nodes a rank's memory is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Bytes by the operating system's index of their NUMA node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Memory {
    /// All that is resident, with libraries and shared segments.
    pub resident: BTreeMap<u32, u64>,
    /// Of that, what is the rank's alone and was not interleaved on purpose.
    pub private: BTreeMap<u32, u64>,
}

impl Memory {
    /// Adds a line of `/proc/PID/numa_maps`, such as
    /// `7f00 default anon=9 dirty=9 N0=4 N1=5 kernelpagesize_kB=4`.
    pub fn add_mapping(&mut self, line: &str) {
        let fields = || line.split(' ').filter_map(|field| field.split_once('='));
        let number = |key| fields().find(|&(name, _)| name == key)?.1.parse::<u64>().ok();
        let page = number("kernelpagesize_kB").unwrap_or(4).saturating_mul(1024);
        let policy = line.split(' ').skip(1).take(2).take_while(|word| !word.starts_with("file="));
        let is_spread = policy.into_iter().any(|word| word.contains("interleave"));
        // `mapped` is given only where some of the pages are neither anonymous nor dirty.
        let is_private = number("anon").is_some() && number("mapped").is_none() && !is_spread;
        for (name, pages) in fields() {
            let node = name.strip_prefix('N').and_then(|index| index.parse().ok());
            let Some((node, pages)) = node.zip(pages.parse::<u64>().ok()) else { continue };
            let counts = [Some(&mut self.resident), is_private.then_some(&mut self.private)];
            for count in counts.into_iter().flatten().map(|bytes| bytes.entry(node).or_default()) {
                *count = count.saturating_add(pages.saturating_mul(page));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_shared_segments_and_interleaved_pages_are_not_private() {
        let mut memory = Memory::default();
        let lines = [
            "1 default heap anon=3 dirty=3 N0=1 N12=2 kernelpagesize_kB=4",
            "2 bind:1 file=/anon_hugepage\\040(deleted) huge anon=1 dirty=1 N1=1 kernelpagesize_kB=2048",
            "3 default file=/lib/N7\\0759.so anon=1 dirty=1 mapped=5 N0=5 kernelpagesize_kB=4",
            "4 default file=/dev/shm/segment dirty=10 mapmax=8 N1=10 kernelpagesize_kB=4",
            "5 interleave:0-1 anon=2 dirty=2 N0=1 N1=1 kernelpagesize_kB=4",
            "6 weighted interleave:0-1 anon=1 dirty=1 N0=1 kernelpagesize_kB=4",
            "7 default",
        ];
        lines.into_iter().for_each(|line| memory.add_mapping(line));
        let kib =
            |bytes: &BTreeMap<u32, u64>| Vec::from_iter(bytes.iter().map(|(&n, b)| (n, b >> 10)));
        assert_eq!(kib(&memory.resident), [(0, 32), (1, 2092), (12, 8)]);
        assert_eq!(kib(&memory.private), [(0, 4), (1, 2048), (12, 8)]);
    }
}
