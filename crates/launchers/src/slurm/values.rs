//! The small languages of option values.

use itertools::Itertools;

pub const COUNT: &str = "a whole number above 0";
pub const SIZES: &str = "a whole number of MiB, or one with K, M, G or T";
pub const TIMES: &str = "MINUTES, M:S, H:M:S, D-H, D-H:M or D-H:M:S";

/// Slurm keeps counts within a node in 16 bits.
pub fn per_node(text: &str) -> Option<usize> {
    text.trim_ascii().parse::<u16>().ok().filter(|&count| count > 0).map(usize::from)
}

pub fn per_job(text: &str) -> Option<usize> {
    text.trim_ascii().parse::<i32>().ok().filter(|&count| count > 0).map(|count| count as usize)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeCount {
    pub least: usize,
    pub most: Option<usize>,
}

impl NodeCount {
    pub fn exactly(count: usize) -> Self {
        Self { least: count, most: Some(count) }
    }

    /// `4`, `2-8` or `1k`.
    pub fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| match text.strip_suffix(['k', 'K']) {
            Some(thousands) => Some(per_node(thousands)? * 1024),
            None => per_job(text),
        };
        let (least, most) = text.split_once('-').unwrap_or((text, text));
        let (least, most) = (if least == "0" { 1 } else { number(least)? }, number(most)?);
        (least <= most).then_some(Self { least, most: Some(most) })
    }

    pub fn is_range(self) -> bool {
        self.most.is_some_and(|most| most > self.least)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverNodes {
    #[default]
    Block,
    Cyclic,
    Plane(usize),
    Arbitrary,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverSockets {
    /// A task's CPUs come from one socket, and the next task's from the next.
    #[default]
    Cyclic,
    Block,
    /// Each CPU comes from the next socket.
    FullCyclic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Distribution {
    pub nodes: OverNodes,
    pub sockets: OverSockets,
    /// Fill each node before the next.
    pub pack: bool,
}

impl Distribution {
    pub const FORMS: &str = "block, cyclic, arbitrary or plane=N, as in block:cyclic or block,Pack";

    /// A bare `plane` takes `plane_size`, which comes from a variable.
    pub fn parse(text: &str, plane_size: Option<&str>) -> Option<Self> {
        let text = text.to_lowercase();
        if text.starts_with("plane") {
            let size = text.split_once('=').map(|(_, size)| size).or(plane_size)?;
            return Some(Self { nodes: OverNodes::Plane(per_job(size)?), ..Self::default() });
        }
        let (levels, flag) = match text.as_str() {
            flag @ ("pack" | "nopack") => ("*", flag),
            text => text.split_once(',').unwrap_or((text, "nopack")),
        };
        let levels = levels.split(':').filter(|level| !level.is_empty()).collect_vec();
        let within_node = |level: &&str| match *level {
            "*" | "cyclic" => Some(OverSockets::Cyclic),
            "block" => Some(OverSockets::Block),
            "fcyclic" => Some(OverSockets::FullCyclic),
            _ => None,
        };
        let (first, rest) = levels.split_first()?;
        // The third level, for cores, has an effect only under task/cgroup.
        let rest: Vec<_> = rest.iter().map(within_node).collect::<Option<_>>()?;
        let nodes = match *first {
            "*" | "block" => OverNodes::Block,
            "cyclic" => OverNodes::Cyclic,
            "arbitrary" | "hostfile" if rest.is_empty() => OverNodes::Arbitrary,
            _ => return None,
        };
        let sockets = rest.first().copied().unwrap_or_default();
        let is_valid = rest.len() <= 2 && ["pack", "nopack"].contains(&flag);
        is_valid.then_some(Self { nodes, sockets, pack: flag == "pack" })
    }

    pub fn fills_sockets_in_order(self) -> bool {
        self.sockets == OverSockets::Block || matches!(self.nodes, OverNodes::Plane(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Hint {
    ComputeBound,
    MemoryBound,
    Multithread,
    Nomultithread,
}

impl Hint {
    pub const FORMS: &str = "nomultithread, multithread, compute_bound or memory_bound";
}

/// `-B sockets[:cores[:threads]]`: a count for each level that it names, or nothing for `*`.
pub fn counts_by_level(text: &str) -> Option<Vec<Option<usize>>> {
    let count = |part: &str| match part.split('-').next()? {
        "*" | "" => Some(None),
        least => per_node(least).map(Some),
    };
    text.split(':').map(count).collect::<Option<Vec<_>>>().filter(|levels| levels.len() <= 3)
}

/// A number of GPUs, and the models that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuCount {
    pub count: usize,
    pub types: Vec<String>,
}

impl GpuCount {
    /// `4`, `a100:4`, `a100` or a list of those.
    pub fn parse(text: &str) -> Option<Self> {
        let mut total = Self::default();
        text.split(',').try_for_each(|item| total.add(item)).map(|()| total)
    }

    /// The GPUs in a list of generic resources, such as `gpu:a100:4,tmp:10G` or `gres/gpu=1`.
    pub fn among_resources(text: &str) -> Option<Self> {
        let mut total = Self::default();
        for item in text.split(',') {
            let item = item.trim_start_matches("gres/").trim_start_matches("gres:");
            match item.split_once([':', '=']) {
                Some(("gpu", rest)) => total.add(rest)?,
                None if item == "gpu" => total.count += 1,
                // Sites name their other resources as they like, but never this close to `gpu`.
                Some((name, _)) if ["gpu", "gpus"].contains(&&*name.to_lowercase()) => return None,
                _ => {}
            }
        }
        Some(total)
    }

    fn add(&mut self, item: &str) -> Option<()> {
        let is_number =
            item.starts_with(|c: char| c.is_ascii_digit()) && item.parse::<f64>().is_ok();
        let (model, count) = match item.rsplit_once([':', '=']) {
            Some(parts) => parts,
            None if is_number || item.is_empty() => ("", item),
            None => (item, "1"),
        };
        self.count += count.parse::<u32>().ok()? as usize;
        self.types.extend((!model.is_empty()).then(|| model.to_owned()));
        Some(())
    }
}

/// The entries of a binding list, each for a number of tasks in a row: `1*3,9`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T>(Vec<(T, usize)>);

impl<T> List<T> {
    pub fn parse(text: &str, entry: impl Fn(&str) -> Option<T>) -> Option<Self> {
        let run = |item: &str| {
            let (value, times) = item.split_once('*').unwrap_or((item, "1"));
            Some((entry(value)?, per_job(times)?))
        };
        let runs: Vec<_> =
            text.split(',').filter(|item| !item.is_empty()).map(run).collect::<Option<_>>()?;
        (!runs.is_empty()).then_some(Self(runs))
    }

    pub fn tasks_served(&self) -> usize {
        self.0.iter().map(|(_, times)| times).sum()
    }

    pub fn entries(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(entry, _)| entry)
    }

    /// The entry of each task of a node. The list starts over when it runs out.
    pub fn by_task(&self, tasks: usize) -> impl Iterator<Item = &T> {
        self.0
            .iter()
            .cycle()
            .flat_map(|(entry, times)| std::iter::repeat_n(entry, *times))
            .take(tasks)
    }
}
