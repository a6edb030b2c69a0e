//! The threads of one rank.

use rankplan_applications::{ProgramThreads, Threading};
use rankplan_model::finding::{Finding, Safety};
use rankplan_model::plan::Binding;
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Place};
use rankplan_model::threads::{Origin, Pinned, Runtime, ThreadSettings, Variable};
use rankplan_model::topology::Topology;

/// What a script gives one rank.
#[derive(Clone, Debug, Default)]
pub struct RankThreads {
    pub settings: ThreadSettings,
    /// A scheduler set `OMP_NUM_THREADS`, which does not show that the program has threads.
    pub is_count_unasked: bool,
    /// `OMP_NUM_THREADS`, if the script assigns it and does not export it.
    pub unexported: Option<Origin>,
    /// The program has a name such as `solver_omp`.
    pub is_named_threaded: bool,
}

/// What decides a number of threads.
#[derive(Clone, Copy, Debug)]
pub enum Cause<'a> {
    /// The program's own, or its own default.
    Flag(&'a Place),
    OpenMp(&'a Origin),
    Library(&'a Origin),
    Scheduler,
    /// Nothing does, so OpenMP starts one for each CPU of the rank.
    EachCpu,
}

#[derive(Clone, Copy, Debug)]
pub struct Team<'a> {
    pub rank: u32,
    pub local_rank: u32,
    pub binding: &'a Binding,
    /// Of the outermost parallel regions, if the program uses OpenMP.
    pub count: u32,
    /// With those of nested regions.
    pub nested_count: u32,
    pub cause: Cause<'a>,
    pub threading: Threading,
    /// The program takes no notice of the binding.
    pub pins_itself: bool,
    /// Nothing in a plan of our own, which sets the variables to suit.
    pub given: Option<&'a RankThreads>,
}

impl<'a> Team<'a> {
    /// `numbers` are the rank's in the world and on its node. Nothing if its threads are not known.
    pub fn of(
        [rank, local_rank]: [u32; 2],
        binding: &'a Binding,
        given: Option<&'a RankThreads>,
        program: Option<&'a ProgramThreads>,
    ) -> Option<Self> {
        const OWN_DEFAULT: &Place = &Place { span: None, origin: None };
        let threading = program.map(|it| it.threading).unwrap_or_default();
        let (counts, cpus) = (given.map(|it| &it.settings.counts), binding.cpus.len() as u32);
        let default = program.filter(|_| given.is_some()).and_then(|it| it.default_count.as_ref());
        let own = program.and_then(|it| it.count.as_ref()).or(default);
        let (levels, cause) = match (own, counts) {
            _ if threading == Threading::Single => (&[1][..], Cause::Flag(OWN_DEFAULT)),
            (Some(own), _) => (&[own.threads.max(1)][..], Cause::Flag(&own.place)),
            (None, counts) => match &counts?.levels {
                Variable::Unknown => return None,
                Variable::Set(levels, _) if given?.is_count_unasked => {
                    (&levels[..], Cause::Scheduler)
                }
                Variable::Set(levels, origin) => (&levels[..], Cause::OpenMp(origin)),
                _ if program.is_some_and(|it| it.shares_out_cores) => return None,
                _ if !given?.settings.pinning.sees_own_cpus() => return None,
                Variable::Unset | Variable::Invalid(_) => (&[cpus.max(1)][..], Cause::EachCpu),
            },
        };
        if counts.is_some_and(|it| it.limit.is_unknown()) {
            return None;
        }
        let limit = counts.and_then(|it| it.limit.value().copied()).unwrap_or(u32::MAX);
        let most = if counts.is_some_and(|it| it.is_dynamic) { limit.min(cpus) } else { limit };
        let pins_itself = program.is_some_and(|it| it.pins_itself);
        let count = levels[0].min(most);
        let nested_count = levels.iter().copied().fold(1, u32::saturating_mul).min(most);
        Some(Self {
            rank,
            local_rank,
            binding,
            count,
            nested_count,
            cause,
            threading,
            pins_itself,
            given,
        })
    }

    /// Whether anything shows that the program has OpenMP threads.
    pub fn uses_open_mp(&self) -> bool {
        let shows = |given: &RankThreads| {
            let ThreadSettings { counts, pinning } = &given.settings;
            given.is_named_threaded || pinning.is_asked() || counts.levels.invalid().is_some()
        };
        matches!(self.cause, Cause::Flag(_) | Cause::OpenMp(_))
            || self.threading == Threading::OpenMp
            || self.given.is_some_and(shows)
    }

    /// The most threads that the rank is known to want at once.
    pub fn demand(&self) -> Option<(u32, Cause<'a>)> {
        let library = self.given.and_then(|it| it.settings.counts.library.as_ref());
        let library = library.filter(|_| self.threading != Threading::Single);
        let library = library.map(|(count, origin)| (*count, Cause::Library(origin)));
        let open_mp = self.uses_open_mp().then_some((self.nested_count, self.cause));
        library.into_iter().chain(open_mp).max_by_key(|&(count, _)| count)
    }

    /// None unless it is asked to pin them.
    pub fn runtimes(&self) -> &'static [Runtime] {
        let pinning = self.given.map(|it| &it.settings.pinning);
        pinning.filter(|it| it.is_asked() && !self.pins_itself).map_or(&[], |it| it.runtimes())
    }

    pub fn pinned(&self, runtime: Runtime, topology: &Topology) -> Option<Pinned<'a>> {
        let is_default = matches!(self.cause, Cause::EachCpu);
        self.given?.settings.pinning.pin(
            runtime,
            topology,
            &self.binding.cpus,
            self.count,
            is_default,
        )
    }
}

impl Cause<'_> {
    /// Whether someone chose the number.
    pub fn is_chosen(self) -> bool {
        !matches!(self, Self::Scheduler | Self::EachCpu)
    }

    pub fn place(self) -> Place {
        match self {
            Self::Flag(place) => place.clone(),
            Self::OpenMp(origin) | Self::Library(origin) => origin.beside_launch(),
            Self::Scheduler | Self::EachCpu => Place::default(),
        }
    }

    /// How each rank comes to have `threads`.
    pub fn advice(self, threads: usize) -> String {
        match self {
            Self::OpenMp(origin) | Self::Library(origin) => {
                format!("set {}={threads}", origin.name)
            }
            Self::Flag(Place { span: Some(_), .. }) => {
                format!("give the program {} in each rank", count(threads, "thread"))
            }
            _ => format!("export OMP_NUM_THREADS={threads}"),
        }
    }

    /// With the fix that gives each rank `threads`. Whether that or the binding is wrong is a guess.
    pub fn offer_count(self, finding: Finding, threads: usize) -> Finding {
        let number = threads.to_string();
        let edits = match self {
            Self::OpenMp(origin) | Self::Library(origin) => origin.edits(&number),
            Self::Flag(Place { span: Some(span), .. }) => {
                let start = span.text().trim_end_matches(|c: char| c.is_ascii_digit());
                let is_count = start.len() < span.text().len()
                    && (start.is_empty() || start.ends_with([' ', '=']));
                let edit = Edit::new(span.slice(start.len()..span.text().len()), &number);
                Vec::from_iter(is_count.then_some(edit))
            }
            _ => Vec::new(),
        };
        finding.fix(Safety::Unsafe, self.advice(threads), edits)
    }
}
