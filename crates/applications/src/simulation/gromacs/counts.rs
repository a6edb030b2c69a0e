//! The numbers of threads and ranks that mdrun refuses.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::{Environment, Place};

use crate::simulation::flags::{Flag, Flags, Number};
use crate::simulation::verdicts::{multiples_around, refusal, with_nearest};

/// With fewer ranks for particles, any prime factor will do.
const FEWEST_RANKS_FACTORED: u32 = 13;
/// Since 2024.3, one up to this is never too large.
const SMALL_PRIME: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Mpi,
    /// One process, whose threads play the ranks.
    ThreadMpi,
}

/// Each is absent where it is unknown, or left to mdrun.
pub struct Counts {
    /// `-nt`.
    total: Option<Number>,
    /// `-ntmpi`.
    thread_ranks: Option<Number>,
    /// `-ntomp`.
    threads: Option<Number>,
    /// `OMP_NUM_THREADS`.
    variable: Option<Number>,
    pme_threads: Option<Number>,
    pme_ranks: Option<Number>,
    /// The product of `-dd`.
    cells: Option<Number>,
    /// The folders of `-multidir`.
    simulations: Option<Number>,
    /// `-pme gpu` with no `-npme`.
    pme_on_gpu: Option<Place>,
    /// `-replex` with no `-multidir`.
    lone_replica: Option<Place>,
    is_any_thread_count_unknown: bool,
    /// Normal modes and test particles have no domains, and unknown folders leave the ranks of each open.
    has_domains: bool,
}

impl Counts {
    /// `simulations` is the number of `-multidir`'s folders, if that is known.
    pub fn of(flags: &Flags, environment: &Environment, simulations: Option<usize>) -> Self {
        let variable = environment.get("OMP_NUM_THREADS");

        let folders = flags.get("multidir");
        let simulations = folders.zip(simulations);
        // Before 2019, `-multi` gave the number of simulations.
        let has_replicas = flags.get("multidir multi").is_some();
        let leaves_pme = flags.get("npme").is_none_or(|flag| flag.is("-1"));
        Self {
            total: flags.positive("nt"),
            thread_ranks: flags.positive("ntmpi"),
            threads: flags.positive("ntomp"),
            variable: variable.and_then(|text| {
                Number::positive(&text.split_once(',').map_or_else(|| text.clone(), |it| it.0))
            }),
            pme_threads: flags.positive("ntomp_pme"),
            pme_ranks: flags.positive("npme"),
            cells: flags.get("dd").and_then(cells),
            simulations: simulations
                .map(|(flag, count)| Number { value: count as u32, place: flag.place() }),
            pme_on_gpu: flags
                .get("pme")
                .filter(|it| it.is("gpu") && leaves_pme)
                .map(|it| it.place()),
            lone_replica: flags.positive("replex").filter(|_| !has_replicas).map(|it| it.place),
            is_any_thread_count_unknown: flags.unknown("ntmpi ntomp").is_some()
                || variable.is_some_and(|text| !text.is_known()),
            has_domains: flags.get("mtx tpi tpid").is_none()
                && has_replicas == simulations.is_some(),
        }
    }

    pub fn asks_for_thread_mpi(&self) -> bool {
        self.total.is_some() || self.thread_ranks.is_some()
    }

    pub fn has_thread_flags(&self) -> bool {
        self.threads.is_some() || self.asks_for_thread_mpi()
    }

    fn threads_of_rank(&self) -> Option<&Number> {
        self.threads.as_ref().or(self.variable.as_ref())
    }

    /// Nothing if mdrun chooses.
    pub fn threads_of_process(&self, build: Build) -> Option<Number> {
        let each = self.threads_of_rank().cloned();
        match (build, &self.total, &self.thread_ranks) {
            (Build::Mpi, ..) => each,
            (_, Some(total), _) => Some(total.clone()),
            (_, _, ranks) => ranks.clone().zip(each).map(|(ranks, each)| Number {
                value: ranks.value.saturating_mul(each.value),
                ..ranks
            }),
        }
    }

    pub fn judge(&self, build: Build, ranks: u32) -> Vec<Finding> {
        let mut findings = self.of_openmp();
        let no_partner = "mdrun stops, since -replex needs the replicas of -multidir";
        findings.extend(self.lone_replica.clone().map(|place| refusal(no_partner).at(place)));
        findings.extend(match build {
            Build::Mpi => self.with_mpi(ranks),
            Build::ThreadMpi => self.with_thread_mpi(),
        });
        findings
    }

    fn of_openmp(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let (Some(flag), Some(variable)) = (&self.threads, &self.variable)
            && flag.value != variable.value
        {
            let (given, set) = (flag.value, variable.value);
            let message =
                format!("mdrun stops, since -ntomp is {given} and OMP_NUM_THREADS is {set}");
            let place = Place { origin: variable.place.span.clone(), ..flag.place.clone() };
            findings.push(refusal(message).at(place).advice("make them equal, or leave one out"));
        }
        if let Some(pme) = self.pme_threads.as_ref().filter(|_| !self.is_any_thread_count_unknown) {
            let needed = match self.threads_of_rank() {
                None => Some("-ntomp"),
                Some(each) => {
                    (each.value != pme.value && self.pme_ranks.is_none()).then_some("-npme")
                }
            };
            let stop = |needed| refusal(format!("mdrun stops, since -ntomp_pme needs {needed}"));
            findings.extend(needed.map(|needed| stop(needed).at(pme.place.clone())));
        }
        findings
    }

    fn with_mpi(&self, ranks: u32) -> Vec<Finding> {
        let own = [("-nt", &self.total), ("-ntmpi", &self.thread_ranks)].into_iter();
        let own = own.filter_map(|(name, number)| {
            let refused = refusal(format!("mdrun stops, since a build with MPI refuses {name}"));
            let advice = "let the launcher set the ranks, and -ntomp the threads of each";
            Some(refused.at(number.as_ref()?.place.clone()).advice(advice))
        });
        let simulations = self.simulations.as_ref().map_or(1, |it| u64::from(it.value));
        let pme = self.pme_ranks.as_ref().map_or(0, |it| u64::from(it.value));
        let cells = self.cells.as_ref().map_or(pme, |it| it.value.into());
        let below = multiples_around(ranks, simulations)[0] / simulations.max(1);
        let each = (below.saturating_sub(4)..below + 5).chain([cells + pme]);
        let likely = each.map(|each| each.saturating_mul(simulations));
        own.chain(with_nearest(ranks, likely, |ranks| self.of_world(ranks))).collect()
    }

    fn of_world(&self, ranks: u32) -> Vec<Finding> {
        let Some(Number { value, place }) = &self.simulations else { return self.of_one(ranks) };
        let message = match *value {
            0 | 1 => "mdrun stops, since -multidir needs two folders or more".to_owned(),
            each if ranks.is_multiple_of(each) => {
                let share = format!("each simulation has {}", count(ranks / each, "rank"));
                return self.of_one(ranks / each).into_iter().map(|it| it.detail(&share)).collect();
            }
            each => format!("mdrun cannot share {} among {each} simulations", count(ranks, "rank")),
        };
        vec![refusal(message).at(place.clone())]
    }

    fn with_thread_mpi(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.of_total());
        if let Some(folders) = &self.simulations {
            let message = "mdrun stops, since -multidir needs a build with MPI";
            findings.push(refusal(message).at(folders.place.clone()).advice("start gmx_mpi"));
        }
        match (&self.thread_ranks, &self.pme_ranks) {
            (Some(ranks), _) => {
                let found = with_nearest(ranks.value, [], |ranks| self.of_one(ranks));
                findings.extend(found.into_iter().map(|it| it.at(ranks.place.clone())));
            }
            (None, Some(pme)) if !self.is_any_thread_count_unknown => {
                let message = "mdrun stops, since with thread-MPI -npme needs -ntmpi";
                findings.push(refusal(message).at(pme.place.clone()));
            }
            (None, _) => {}
        }
        findings
    }

    fn of_total(&self) -> Option<Finding> {
        let Number { value: total, place } = self.total.as_ref()?;
        let ranks = self.thread_ranks.as_ref().map(|it| it.value);
        let each = self.threads_of_rank().map(|it| it.value);
        // With other threads for PME, the total need only be enough.
        let is_exact = self.pme_threads.is_none();
        let misfits = |part: u32| part > *total || is_exact && !total.is_multiple_of(part);
        let fault = match (ranks, each) {
            (Some(ranks), Some(each)) if is_exact && ranks.checked_mul(each) != Some(*total) => {
                format!("is not {} x {}", count(ranks, "rank"), count(each, "thread"))
            }
            (Some(ranks), _) if misfits(ranks) => format!("is no multiple of -ntmpi {ranks}"),
            (_, Some(each)) if misfits(each) => format!("is no multiple of {each} OpenMP threads"),
            _ => return None,
        };
        Some(refusal(format!("mdrun stops, since -nt {total} {fault}")).at(place.clone()))
    }

    /// One simulation on `ranks`.
    fn of_one(&self, ranks: u32) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.has_domains {
            return findings;
        }
        let (all, pme) = (count(ranks, "rank"), self.pme_ranks.as_ref().map_or(0, |it| it.value));
        let particle = ranks.saturating_sub(pme);
        if let Some(flag) = self.pme_ranks.as_ref().filter(|_| pme > particle) {
            let message = format!("mdrun stops, since -npme {pme} is more than half of {all}");
            findings.push(refusal(message).at(flag.place.clone()));
        }
        if let Some(place) = self.pme_on_gpu.clone().filter(|_| ranks > 1) {
            let message = format!("mdrun stops, since -pme gpu on {all} needs -npme");
            findings.push(refusal(message).at(place).advice("add -npme 1"));
        }
        match &self.cells {
            Some(cells) if cells.value != particle => {
                let given = match pme {
                    0 => format!("there are {all}"),
                    _ => format!("-npme {pme} leaves {particle} of {all}"),
                };
                let message =
                    format!("mdrun's -dd makes {}, and {given}", count(cells.value, "cell"));
                findings.push(refusal(message).at(cells.place.clone()));
            }
            Some(_) => {}
            None => findings.extend(of_prime_factor(particle)),
        }
        findings
    }
}

/// One number stands for all three.
fn cells(flag: Flag) -> Option<Number> {
    let sides = match flag.values {
        [side] => [side; 3],
        [x, y, z, ..] => [x, y, z],
        _ => return None,
    };
    let times = |product: u32, side| Some(product.saturating_mul(Number::positive(side)?.value));
    let value = sides.into_iter().map(|side| &side.value).try_fold(1, times)?;
    Some(Number { value, place: flag.place() })
}

fn of_prime_factor(ranks: u32) -> Option<Finding> {
    let (mut prime, mut divisor) = (ranks, 2);
    while divisor <= prime / divisor {
        if prime.is_multiple_of(divisor) { prime /= divisor } else { divisor += 1 }
    }
    if ranks < FEWEST_RANKS_FACTORED || u128::from(prime).pow(3) <= u128::from(ranks).pow(2) {
        return None;
    }
    let what =
        format!("refuses {ranks} ranks for particles, whose prime factor {prime} is too large");
    let finding = match prime > SMALL_PRIME {
        true => refusal(format!("mdrun {what}")),
        false => Code::VersionDependent.warning(format!("before GROMACS 2024.3, mdrun {what}")),
    };
    Some(finding.advice("set the grid with -dd, or give some ranks to PME with -npme"))
}
