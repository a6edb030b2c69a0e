//! What the options, the MCA parameters and the environment add up to in Open MPI 4.
//!
//! They are read twice. The first program's options are MCA parameters, which set the defaults and
//! must agree with each other. Then some options of any program override these defaults, unchecked.

use std::collections::HashMap;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::source::Text;

use super::directives::{BindTo, MapBy, Mapping, Target, rank_by};
use crate::open_mpi::ranking::Ranking;
use crate::open_mpi::request::Request;
use crate::open_mpi::runtime::Runtime;
use crate::open_mpi::stop::{Reason, Stop};
use crate::open_mpi::values::read_number;
use crate::open_mpi::{blame, parameters};

/// Options that are followed only where the first program has them.
const ONLY_FIRST: [&str; 10] = [
    "bind-to-core",
    "bind-to-socket",
    "bycore",
    "bynode",
    "byslot",
    "cpu-list",
    "cpus-per-proc",
    "ppr",
    "rankfile",
    "use-hwthread-cpus",
];

/// The options that give each node or socket a count of ranks.
const TURNS: [(&str, Level); 3] =
    [("pernode", Level::Node), ("npernode", Level::Node), ("npersocket", Level::Package)];

const UNMODELLED: [&str; 4] = [
    "orte_set_default_slots",
    "hwloc_base_topo_file",
    "rmaps_base_topology",
    "ras_simulator_num_nodes",
];

/// Values by the name of their option. All are known but the names of files.
struct Settings<'a>(HashMap<&'static str, &'a Text>);

impl<'a> Settings<'a> {
    fn read(request: &Request<'a>) -> Result<Self, Stop> {
        parameters::check_repeats(request)?;
        let (line, mut values) = (request.line, HashMap::new());
        for parameter in parameters::in_force(request)? {
            parameters::check_modelled(request, parameter, &UNMODELLED)?;
            let option = parameters::option_for(Runtime::Orte, parameter.name);
            values.extend(option.map(|option| (option, parameter.value)));
        }
        values.extend(line.first().options.iter().map(|option| (option.name, &option.value)));
        let only_later = ONLY_FIRST.into_iter().filter(|name| !line.first().has(name));
        if let Some(option) = only_later.flat_map(|name| line.all(name)).next() {
            let what = format!("--{} for a later program only", option.name);
            return Err(Reason::unmodelled(what).at(option));
        }
        for (name, _) in parameters::OPTIONS_IN_ORTE.iter().filter(|it| !it.0.ends_with("file")) {
            values.get(name).map(|value| value.known()).transpose()?;
        }
        Ok(Self(values))
    }

    fn value(&self, name: &str) -> Option<&'a Text> {
        self.0.get(name).copied()
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.value(name)?.known().ok()
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.text(name).map(read_number).filter(|&count| count > 0)
    }

    fn is_on(&self, name: &str) -> bool {
        let word = self.text(name).unwrap_or_default();
        self.count(name).is_some() || ["true", "t", "yes", "y", "enabled"].contains(&word)
    }
}

pub struct Policy<'a> {
    /// Nothing leaves it to the size of the job.
    pub mapping: Option<Mapping>,
    /// The default binding follows the mapping only if somebody asked for that mapping.
    pub mapping_given: bool,
    pub span: bool,
    pub oversubscribe: bool,
    /// `-N` and its kin, which beside `--map-by` say how many ranks a node takes in one turn.
    pub turn: Option<(usize, Level)>,
    pub ranking: Ranking,
    pub ranking_given: bool,
    pub binding: BindTo,
    /// 0 without `pe`.
    pub cpus_per_rank: usize,
    /// What counts as a CPU.
    pub unit: Level,
    /// What counts as a slot.
    pub slot: Level,
    pub no_local: bool,
    pub default_hostfile: Option<&'a Text>,
    pub rankfile: Option<&'a Text>,
    pub physical: bool,
    pub cpu_list: Option<&'a str>,
}

impl<'a> Policy<'a> {
    pub fn resolve(request: &Request<'a>, findings: &mut Vec<Finding>) -> Result<Self, Stop> {
        let settings = Settings::read(request)?;
        let binding = default_binding(&settings)?;
        let counts_threads = settings.is_on("use-hwthread-cpus")
            || binding.target == Some(Target::Object(Level::Hwthread));
        let unit = if counts_threads { Level::Hwthread } else { Level::Core };
        let mut policy = Self {
            mapping: None,
            mapping_given: false,
            span: false,
            oversubscribe: false,
            turn: turn(|name| settings.count(name).or(settings.is_on(name).then_some(1))),
            ranking: Ranking::Slot,
            ranking_given: false,
            binding,
            cpus_per_rank: settings.count("cpus-per-proc").unwrap_or(0),
            unit,
            slot: unit,
            no_local: settings.is_on("nolocal") || request.line.last("nolocal").is_some(),
            default_hostfile: settings.value("default-hostfile"),
            rankfile: settings.value("rankfile"),
            physical: settings.is_on("physical"),
            cpu_list: settings.text("cpu-list"),
        };
        policy.read_mapping(&settings, findings)?;
        policy.make_room_for_pe()?;
        if let (None, Some((each, level))) = (policy.mapping, policy.turn) {
            policy.mapping = Some(Mapping::Pattern(each, level));
        }
        policy.read_lists(request, &settings, findings)?;
        policy.mapping_given = policy.mapping.is_some();
        policy.override_defaults(request)?;
        Ok(policy)
    }

    pub fn default_mapping(&self, is_small: bool) -> Mapping {
        Mapping::Object(if is_small { self.unit } else { Level::Numa })
    }

    fn adopt(&mut self, map_by: &MapBy) {
        self.mapping = map_by.mapping.or(map_by.span.then_some(Mapping::Object(Level::Package)));
        self.span = map_by.span;
        self.cpus_per_rank = map_by.cpus_per_rank.unwrap_or(self.cpus_per_rank);
        self.oversubscribe = map_by.oversubscribe.unwrap_or(self.oversubscribe);
        if self.mapping == Some(Mapping::Object(Level::Hwthread)) {
            self.unit = Level::Hwthread;
        }
    }

    fn read_mapping(
        &mut self,
        settings: &Settings,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let map_by = match (settings.value("map-by"), settings.value("ppr")) {
            (Some(_), Some(_)) => return Err(Reason::conflict("--map-by", "--ppr").into()),
            (Some(text), None) => MapBy::parse(text)?,
            (None, Some(pattern)) => MapBy::parse(&Text::joined([&"ppr".into(), pattern], ":"))?,
            (None, None) => MapBy::default(),
        };
        if let Some(ignored) = &map_by.ignored {
            findings.push(Code::SilentlyChanged.warning(format!(
                "--map-by ignores `{ignored}`: Open MPI 4 takes pe=N, span and oversubscribe, joined by commas"
            )).at(ignored));
        }
        self.adopt(&map_by);

        let asked = settings.value("rank-by").map(rank_by).transpose()?;
        self.ranking_given = asked.is_some();
        self.ranking = asked.unwrap_or(natural_ranking(self.mapping));
        let old_spellings = [
            ("bycore", Mapping::Object(Level::Core)),
            ("byslot", Mapping::Slot),
            ("bynode", Mapping::Node),
        ];
        for (name, mapping) in old_spellings.into_iter().filter(|(name, _)| settings.is_on(name)) {
            let ranking = natural_ranking(Some(mapping));
            if *self.mapping.get_or_insert(mapping) != mapping
                || asked.is_some_and(|r| r != ranking)
            {
                return Err(
                    Reason::conflict(format!("--{name}"), "the other mapping or ranking").into()
                );
            }
            self.ranking = ranking;
        }

        let (allowed, forbidden) =
            (settings.is_on("oversubscribe"), settings.is_on("nooversubscribe"));
        if (allowed || self.oversubscribe) && (forbidden || map_by.oversubscribe == Some(false)) {
            return Err(Reason::conflict("oversubscribe", "nooversubscribe").into());
        }
        self.oversubscribe |= allowed;
        self.binding.overload |= allowed;
        Ok(())
    }

    /// `pe` implies a binding to CPUs, and a mapping to something that has several.
    fn make_room_for_pe(&mut self) -> Result<(), Stop> {
        if self.cpus_per_rank == 0 {
            return Ok(());
        }
        let to_cpus = Target::Object(self.unit);
        if ![to_cpus, Target::None].contains(self.binding.target.get_or_insert(to_cpus)) {
            return Err(Reason::BindingAgainstPe(self.unit).into());
        }
        if self.cpus_per_rank > 1
            && let Mapping::Object(level) =
                *self.mapping.get_or_insert(Mapping::Object(Level::Numa))
            && level >= self.unit
        {
            return Err(Reason::ObjectTooSmall { level, wanted: self.cpus_per_rank, has: 1 }.into());
        }
        Ok(())
    }

    /// A rankfile or a CPU list takes the place of both mapping and binding.
    fn read_lists(
        &mut self,
        request: &Request,
        settings: &Settings,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let option = match (self.rankfile, self.cpu_list) {
            (Some(_), _) => "--rankfile",
            (None, Some(_)) if !self.binding.ordered => "--cpu-list",
            _ => return Ok(()),
        };
        if self.mapping.replace(Mapping::Listed).is_some() {
            return Err(Reason::conflict(option, "the other mapping").into());
        }
        let without_effect = |text, why| {
            let message = format!("--bind-to {text} has no effect{why}");
            Code::SilentlyChanged.warning(message).at(blame::setting(request, &["bind-to"]))
        };
        match settings.text("bind-to") {
            Some(text) if self.rankfile.is_none() && !text.starts_with("cpu") => findings.push(
                without_effect(text, ": every rank is bound to the whole CPU list")
                    .advice("for one CPU each, use --bind-to cpu-list:ordered"),
            ),
            Some(text @ "none") => findings.push(without_effect(text, " beside a rankfile")),
            _ => {}
        }
        Ok(())
    }

    fn override_defaults(&mut self, request: &Request) -> Result<(), Stop> {
        let line = request.line;
        for name in TURNS.map(|(name, _)| name) {
            line.last(name).map(Text::known).transpose()?;
        }
        let count = |name: &str| line.last(name).map(|count| read_number(count.known_start()));
        let turn = turn(|name| count(name).filter(|&count| count > 0));
        let map_by = line.last("map-by");
        if self.mapping == Some(Mapping::Listed) {
            if map_by.is_some_and(|text| !text.known_start().starts_with(':')) || turn.is_some() {
                let what = "a later program's mapping beside a rankfile or list";
                return Err(Reason::unmodelled(what).at(map_by));
            }
        } else if let Some(text) = map_by {
            if turn.is_some() && line.programs.len() > 1 {
                let what = "-N beside --map-by, with several programs,";
                return Err(Reason::unmodelled(what).at(text));
            }
            self.adopt(&MapBy::parse(text)?);
            self.mapping_given = self.mapping.is_some();
            self.mapping.get_or_insert(Mapping::Object(Level::Package));
        } else if let Some((each, level)) = turn {
            self.mapping = Some(Mapping::Pattern(each, level));
            self.mapping_given = true;
        }
        if let Some(text) = line.last("rank-by") {
            (self.ranking, self.ranking_given) = (rank_by(text)?, true);
        }
        if let Some(binding) = line.last("bind-to").map(BindTo::parse).transpose()?
            && binding.target.is_some()
        {
            self.binding = binding;
        }
        self.oversubscribe |= line.last("oversubscribe").is_some();
        Ok(())
    }
}

fn default_binding(settings: &Settings) -> Result<BindTo, Stop> {
    let mut binding = settings.value("bind-to").map(BindTo::parse).transpose()?.unwrap_or_default();
    for (name, level) in [("bind-to-core", Level::Core), ("bind-to-socket", Level::Package)] {
        let target = Target::Object(level);
        if settings.is_on(name) && *binding.target.get_or_insert(target) != target {
            return Err(Reason::conflict(format!("--{name}"), "the other binding").into());
        }
    }
    if settings.text("cpu-list").is_some() {
        binding.target = Some(Target::CpuList);
    }
    Ok(binding)
}

fn natural_ranking(mapping: Option<Mapping>) -> Ranking {
    match mapping {
        Some(Mapping::Node) => Ranking::BY_NODE,
        Some(Mapping::Object(level)) => Ranking::Turns(level),
        _ => Ranking::Slot,
    }
}

fn turn(count: impl Fn(&str) -> Option<usize>) -> Option<(usize, Level)> {
    TURNS.into_iter().find_map(|(name, level)| Some((count(name)?, level)))
}
