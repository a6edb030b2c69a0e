//! The threads and GPUs of LAMMPS's packages OPENMP, INTEL, KOKKOS and GPU.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;
use rankplan_model::source::{Environment, Place};

use super::input::Package;
use crate::reading::{ProgramThreads, Ranks, ThreadCount, Threading};
use crate::simulation::flags::{Flag, Flags, Number};
use crate::simulation::verdicts::refusal;

pub struct Accelerators<'a> {
    /// `-k on`.
    kokkos: Option<Flag<'a>>,
    suffix: Option<Flag<'a>>,
    /// Those of the command line, and then those of the input, which replace them.
    packages: Vec<Package>,
}

impl<'a> Accelerators<'a> {
    pub fn of(flags: &Flags<'a>, of_input: &[Package]) -> Self {
        let package = |flag: &Flag| Package {
            words: flag.values.iter().map(ToString::to_string).collect(),
            place: flag.place(),
        };
        let own = flags.all.iter().filter(|flag| flag.is_among("pk package")).map(package);
        Self {
            kokkos: flags.get("k kokkos").filter(|flag| !flag.is("off")),
            suffix: flags.get("sf suffix"),
            packages: own.chain(of_input.iter().cloned()).collect(),
        }
    }

    fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().rfind(|it| it.words.first().is_some_and(|first| first == name))
    }

    fn has_suffix(&self, name: &str) -> bool {
        self.suffix.is_some_and(|flag| flag.values.iter().any(|value| value == name))
    }

    /// The value after one of `keys` of `-k on`: nothing if there is none, and inside, if it is unknown.
    fn of_kokkos(&self, keys: [&str; 2]) -> Option<Option<Number>> {
        let values = self.kokkos?.values;
        let at = values.iter().rposition(|word| keys.iter().any(|key| word == key))?;
        let place = values[at..values.len().min(at + 2)].into();
        Some(
            values.get(at + 1).and_then(|it| Number::positive(it)).map(|it| Number { place, ..it }),
        )
    }

    /// What holds on any ranks.
    pub fn findings(&self) -> Vec<Finding> {
        let Some(kokkos) = self.kokkos else {
            let suffix = self.suffix.filter(|flag| flag.is("kk")).map(|flag| flag.place());
            let place = suffix.or_else(|| Some(self.package("kokkos")?.place.clone()));
            let stop = refusal("LAMMPS stops, since the KOKKOS package is used without -k on");
            return place.map(|place| stop.at(place)).into_iter().collect();
        };
        // A count is most often missing because its variable is empty.
        let is_key = ["t", "threads", "g", "gpus"]
            .map(|key| kokkos.values.last().is_some_and(|it| it == key));
        let stop = refusal("LAMMPS stops, since -k on has no number after its last word");
        is_key.contains(&true).then(|| stop.at(kokkos.place())).into_iter().collect()
    }

    /// `is_plain` says that the whole input was read, and has nothing with threads.
    pub fn threads(&self, environment: &Environment, is_plain: bool) -> ProgramThreads {
        let with = |threading, count: Option<Number>| ProgramThreads {
            threading,
            count: count.map(|it| ThreadCount { threads: it.value, place: it.place }),
            ..ProgramThreads::default()
        };
        let one = |place: Place| Number { value: 1, place };
        if let Some(kokkos) = self.kokkos {
            return match self.of_kokkos(["t", "threads"]) {
                Some(count) => with(Threading::OpenMp, count),
                None if self.of_kokkos(["g", "gpus"]).is_some() => ProgramThreads::default(),
                None => with(Threading::OpenMp, Some(one(kokkos.place()))),
            };
        }
        let (openmp, intel) = (self.package("omp"), self.package("intel"));
        let given = openmp.and_then(|it| number(it, "omp")).or_else(|| number(intel?, "omp"));
        let suffix = self.suffix.filter(|_| self.has_suffix("omp") || self.has_suffix("intel"));
        let package = openmp.or(intel).map(|it| it.place.clone());
        match package.or_else(|| Some(suffix?.place())) {
            // Unlike OpenMP itself, LAMMPS takes one thread where it is told nothing.
            Some(place) => {
                let is_untold = !environment.contains_key("OMP_NUM_THREADS")
                    && openmp.is_none_or(|it| it.words.get(1).is_some_and(|count| count == "0"));
                let default_count = is_untold.then_some(ThreadCount { threads: 1, place });
                ProgramThreads { default_count, ..with(Threading::OpenMp, given) }
            }
            None if is_plain && self.suffix.is_none() && self.packages.is_empty() => {
                with(Threading::Single, None)
            }
            None => ProgramThreads::default(),
        }
    }

    pub fn gpus(&self, environment: &Environment) -> Option<Gpus> {
        let kokkos = self.of_kokkos(["g", "gpus"]).flatten();
        let asked = kokkos.or_else(|| number(self.package("gpu")?, "gpu"))?;
        let number = |name| Some(Number::positive(environment.get(name)?)?.value as usize);
        let granted = number("SLURM_GPUS_ON_NODE");
        let is_narrowed = environment.keys().any(|name| name.ends_with("_VISIBLE_DEVICES"));
        let meant = number("SLURM_GPUS_PER_NODE").or(granted).filter(|_| !is_narrowed);
        Some(Gpus { asked, granted, meant })
    }
}

/// The number after `key`, if it is above 0.
fn number(package: &Package, key: &str) -> Option<Number> {
    let (_, value) = package.words.iter().tuple_windows().find(|(word, _)| *word == key)?;
    Some(Number { place: package.place.clone(), ..Number::positive(&value.as_str().into())? })
}

/// Both packages deal a node's ranks out to its first GPUs.
pub struct Gpus {
    asked: Number,
    /// By Slurm, on the first node.
    granted: Option<usize>,
    /// What the job asked Slurm for, unless the script picks among them.
    meant: Option<usize>,
}

impl Gpus {
    pub fn judge(&self, ranks: &Ranks) -> Option<Finding> {
        let finding = ranks.plan.kinds().iter().find_map(|kind| self.on_node(kind))?;
        Some(finding.at(self.asked.place.clone()))
    }

    fn on_node(&self, kind: &NodeKind) -> Option<Finding> {
        // Where the topology shows no GPUs, none is checked.
        let devices = kind.topology().job_gpus().flat_map(|gpu| gpu.ids(true)).count();
        let devices = Some(devices).filter(|&devices| devices > 0)?;
        let used = kind.ranks.len().min(self.asked.value as usize);
        let uses = format!("LAMMPS uses {} on each node", count(used, "GPU"));
        let own = kind.ranks.iter().map(|rank| &rank.gpus).collect_vec();
        let has = self.granted.filter(|_| kind.nodes.contains(0)).unwrap_or(devices);
        if used > has {
            let advice = format!("ask LAMMPS for {}", count(has, "GPU"));
            return Some(refusal(format!("{uses}, and the job has {has} there")).advice(advice));
        }
        if !own.iter().all_equal() {
            let seen =
                own.iter().map(|gpus| gpus.len()).min().filter(|seen| (1..used).contains(seen))?;
            let finding =
                Code::ProgramRefuses.warning(format!("{uses}, and a rank has only {seen}"));
            let advice = format!("ask LAMMPS for {}", count(seen, "GPU"));
            return Some(
                finding.detail("this holds if a rank sees no GPU but its own").advice(advice),
            );
        }
        let has = own.first().map(|gpus| gpus.len()).filter(|&own| own > 0).or(self.meant)?;
        let wanted = has.min(kind.ranks.len());
        let idle = Code::IdleGpus.warning(format!("{uses}, and the job has {has} there"));
        (used < wanted).then(|| idle.advice(format!("ask LAMMPS for {wanted} GPUs")))
    }
}
