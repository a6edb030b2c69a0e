//! The directives that reach Open MPI 5, from options old and new, MCA parameters and variables.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;
use rankplan_model::source::{Place, Text};

use super::directives::{BindTo, MapBy, RankBy};
use crate::open_mpi::line::{Given, Program};
use crate::open_mpi::parameters::{self, Parameter};
use crate::open_mpi::request::Request;
use crate::open_mpi::runtime::Runtime;
use crate::open_mpi::stop::{Reason, Stop};
use crate::open_mpi::values::read_number;

const DEFAULT_POLICIES: [&str; 3] = [
    "rmaps_default_mapping_policy",
    "rmaps_default_ranking_policy",
    "hwloc_default_binding_policy",
];

const UNMODELLED: [&str; 4] = [
    "hwloc_default_cpu_list",
    "hwloc_use_topo_file",
    "set_default_slots",
    "ras_simulator_num_nodes",
];

/// What the line says, and the defaults from MCA parameters.
#[derive(Default)]
pub struct Settings<'a> {
    pub map_by: MapBy,
    pub rank_by: Option<RankBy>,
    pub bind_to: Option<BindTo>,
    pub default_map_by: MapBy,
    pub default_rank_by: Option<RankBy>,
    pub default_bind_to: Option<BindTo>,
    pub default_hostfile: Option<&'a Text>,
    /// What `default_map_by` was read from.
    pub default_mapping: Option<&'a Text>,
}

impl<'a> Settings<'a> {
    pub fn read(request: &Request<'a>, findings: &mut Vec<Finding>) -> Result<Self, Stop> {
        parameters::check_repeats(request)?;
        let mut settings = Self::default();
        settings.read_parameters(request, findings)?;

        let (line, first) = (request.line, request.line.first());
        check_repeats(request)?;
        let later = line.programs[1..].iter().flat_map(|program| &program.options);
        let directives = later.filter(|option| is_directive(option)).unique_by(|it| it.name);
        for option in directives.filter(|option| first.value(option.name) != Some(&option.value)) {
            let message = format!(
                "--{} after a `:` has no effect: the first program's options hold for all",
                option.name
            );
            findings.push(Code::SilentlyChanged.warning(message).at(option));
        }

        let map_by = map_by_text(first, findings)?;
        settings.map_by = MapBy::parse(&map_by)?;
        settings.rank_by = first.value("rank-by").map(RankBy::parse).transpose()?;
        settings.bind_to = match (first.value("bind-to"), first.has("bind-to-core")) {
            (Some(_), true) => return Err(Reason::conflict("--bind-to", "--bind-to-core").into()),
            (Some(value), false) => Some(BindTo::parse(value)?),
            (None, is_given) => is_given.then(|| BindTo::level(Level::Core)),
        };
        // PRRTE looks for these two letters anywhere, even in the name of a rankfile.
        if map_by.known()?.to_lowercase().contains("pe")
            && settings.bind_to.is_some_and(|to| to.level < Some(Level::Core))
        {
            let unit = settings.map_by.unit.unwrap_or(Level::Core);
            return Err(Reason::BindingAgainstPe(unit).into());
        }
        settings.default_hostfile = first.value("default-hostfile").or(settings.default_hostfile);
        Ok(settings)
    }

    pub fn rankfile(&self) -> Option<&Text> {
        self.map_by.file.as_ref().or(self.default_map_by.file.as_ref())
    }

    pub fn check_default_pattern(&self) -> Result<(), Stop> {
        let Some(value) = self.default_mapping else { return Ok(()) };
        let text = value.known()?;
        if text.starts_with("ppr") && text.split(':').count() > 3 {
            let choices = ["no qualifier after a default ppr"];
            return Err(Stop::unknown_value("map-by", value, text, choices));
        }
        Ok(())
    }

    fn read_parameters(
        &mut self,
        request: &Request<'a>,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let in_force = parameters::in_force(request)?;
        for &parameter @ Parameter { name, value } in &in_force {
            let is_on = || value.known().map(|text| read_number(text) > 0);
            match parameters::option_for(Runtime::Prrte, name) {
                Some("map-by") => {
                    (self.default_map_by, self.default_mapping) =
                        (MapBy::parse(value)?, Some(value));
                }
                Some("rank-by") => self.default_rank_by = Some(RankBy::parse(value)?),
                Some("bind-to") => self.default_bind_to = Some(BindTo::parse(value)?),
                Some("bind-to-core") if is_on()? => {
                    self.default_bind_to = Some(BindTo::level(Level::Core));
                }
                Some("bind-to-socket") if is_on()? => {
                    self.default_bind_to = Some(BindTo::level(Level::Package));
                }
                Some("default-hostfile") => self.default_hostfile = Some(value),
                _ => parameters::check_modelled(request, parameter, &UNMODELLED)?,
            }
        }
        findings.extend(ignored_parameters(request, &in_force));
        Ok(())
    }
}

/// A later program may have a mapping, which is ignored, but no second ranking or binding.
pub fn check_repeats(request: &Request) -> Result<(), Stop> {
    let line = request.line;
    let mut seconds = ["rank-by", "bind-to"].into_iter().filter_map(|name| line.all(name).nth(1));
    match seconds.next().or(line.first().all("map-by").nth(1)) {
        Some(second) => Err(Reason::Repeated(second.name).at(second)),
        None => Ok(()),
    }
}

/// Warns of the names of series 4, and of PRRTE's own where they do not reach it.
fn ignored_parameters(request: &Request, in_force: &[Parameter]) -> Vec<Finding> {
    let of_value = |parameter: Parameter<'_>| parameter.value.place();
    let on_line = request.line.all("mca").filter_map(|it| Some((it.key.known().ok()?, it.into())));
    let exported = parameters::exported(request, "OMPI_MCA_").map(|it| (it.name, of_value(it)));
    let all = exported.chain(on_line).chain(in_force.iter().map(|&it| (it.name, of_value(it))));
    let is_in_force = |name: &str| in_force.iter().any(|parameter| parameter.name == name);
    let advice = |name: &str| match parameters::option_for(Runtime::Orte, name) {
        _ if name.contains("_bind_to_") && is_in_force(name) => None,
        Some("physical") => Some("write logical core numbers".to_owned()),
        Some(option) => Some(format!("give mpirun the option --{option}")),
        None if DEFAULT_POLICIES.contains(&name) && !is_in_force(name) => {
            Some(format!("write --prtemca {name}, or export PRTE_MCA_{name}"))
        }
        None => None,
    };
    let warning = |(name, place): (&str, Place)| {
        let advice = advice(name)?;
        let message = format!("Open MPI 5 ignores the MCA parameter {name} as it is given here");
        Some(Code::SilentlyChanged.warning(message).at(place).advice(advice))
    };
    all.unique_by(|&(name, _)| name).filter_map(warning).collect()
}

fn is_directive(option: &Given) -> bool {
    matches!(option.name, "map-by" | "rank-by" | "bind-to" | "bind-to-core")
        || as_map_by(option).is_some()
}

/// An option of earlier series, as a value of `--map-by`.
fn as_map_by(option: &Given) -> Option<Text> {
    let around = |before: &str, after: &str| {
        Text::joined([&before.into(), &option.value, &after.into()], "")
    };
    Some(match option.name {
        "bycore" | "bynode" | "byslot" => option.name["by".len()..].into(),
        "pernode" => "ppr:1:node".into(),
        "npernode" => around("ppr:", ":node"),
        "npersocket" => around("ppr:", ":package"),
        "ppr" => around("ppr:", ""),
        "cpu-list" => around("pe-list=", ""),
        "rankfile" => around("rankfile:file=", ""),
        "cpus-per-proc" => around(":pe=", ""),
        "use-hwthread-cpus" => ":hwtcpus".into(),
        "nolocal" | "oversubscribe" | "nooversubscribe" => format!(":{}", option.name).into(),
        _ => return None,
    })
}

/// The other old options that PRRTE rewrites.
const REWRITTEN: &str = "bind-to-core display-allocation display-devel-map display-map display-topo
    merge-stderr-to-stdout output-directory output-filename output-proctable report-bindings
    show-progress tag-output timestamp-output xml";

/// `--map-by` with the older options folded in. A second mapping is an error, but only the last
/// option that is rewritten decides whether mpirun goes on.
fn map_by_text(program: &Program, findings: &mut Vec<Finding>) -> Result<Text, Stop> {
    let mut text = program.value("map-by").cloned().unwrap_or_default();
    // What it starts with decides whether another mapping conflicts.
    text.known()?;
    let is_qualifier = |text: &Text| text.known_start().starts_with(':');
    let mut conflict: Option<Stop> = None;
    for option in program.options.iter().unique_by(|option| option.name) {
        let part = as_map_by(option);
        let is_rewritten = part.is_some() || REWRITTEN.split_whitespace().contains(&option.name);
        if let Some(Stop { reason, place }) = conflict.take_if(|_| is_rewritten) {
            let message = format!("{reason}, and the first is dropped");
            findings.push(Code::SilentlyChanged.warning(message).at(place));
        }
        match part {
            Some(qualifier) if is_qualifier(&qualifier) => text.push(&qualifier),
            Some(mapping) if text.is_empty() || is_qualifier(&text) => {
                text = Text::joined([&mapping, &text], "");
            }
            Some(_) => {
                let (first, second) = (format!("--{}", option.name), format!("--map-by {text}"));
                conflict = Some(Reason::conflict(first, second).at(option));
            }
            None => {}
        }
    }
    conflict.map_or(Ok(text), Err)
}
