//! The directives that reach Open MPI 5, from options old and new, MCA parameters and variables.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;

use super::directives::{BindTo, MapBy, RankBy};
use crate::open_mpi::line::{Given, Program};
use crate::open_mpi::parameters::{self, Parameter};
use crate::open_mpi::{Request, Stop, leading_number, orte};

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
    pub default_hostfile: Option<&'a str>,
}

impl<'a> Settings<'a> {
    pub fn read(request: &Request<'a>, remarks: &mut Vec<Finding>) -> Result<Self, Stop> {
        let mut settings = Self::default();
        settings.read_parameters(request, remarks)?;

        let (line, first) = (request.line, request.line.first());
        for name in ["rank-by", "bind-to"] {
            if line.options().filter(|option| option.name == name).count() > 1 {
                return Err(Stop::Repeated(name));
            }
        }
        let later = line.programs[1..].iter().flat_map(|program| &program.options);
        let differs = |option: &&Given| first.values(option.name).next() != Some(option.value());
        for option in
            later.filter(|option| is_directive(option)).unique_by(|o| o.name).filter(differs)
        {
            remarks.push(Code::SilentlyChanged.warning(format!(
                "--{} after a `:` has no effect: the first program's options hold for all",
                option.name
            )));
        }

        let map_by = map_by_text(first, remarks)?;
        settings.map_by = MapBy::parse(&map_by)?;
        settings.rank_by = first.values("rank-by").next().map(RankBy::parse).transpose()?;
        let old_spelling = first.has("bind-to-core").then_some("core");
        let bind_to = first.values("bind-to").chain(old_spelling).at_most_one();
        let bind_to = bind_to.map_err(|_| Stop::conflict("--bind-to", "--bind-to-core"))?;
        settings.bind_to = bind_to.map(BindTo::parse).transpose()?;
        // PRRTE looks for these two letters anywhere, even in the name of a rankfile.
        if map_by.to_lowercase().contains("pe")
            && settings.bind_to.is_some_and(|to| to.level < Some(Level::Core))
        {
            return Err(Stop::BindingAgainstPe(settings.map_by.unit.unwrap_or(Level::Core)));
        }
        settings.default_hostfile =
            first.values("default-hostfile").next().or(settings.default_hostfile);
        Ok(settings)
    }

    pub fn rankfile(&self) -> Result<&str, Stop> {
        let path = self.map_by.file.as_deref().or(self.default_map_by.file.as_deref());
        path.ok_or_else(|| Stop::MissingValue("rankfile:file=".to_owned()))
    }

    fn read_parameters(
        &mut self,
        request: &Request<'a>,
        remarks: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let in_force = parameters::in_force(request)?;
        for &(name, value) in &in_force {
            match name.strip_prefix("prte_").unwrap_or(name) {
                "mapby" | "map_by" | "rmaps_default_mapping_policy" => {
                    self.default_map_by = MapBy::parse(value)?;
                    if value.starts_with("ppr") && value.split(':').count() > 3 {
                        return Err(Stop::unknown(
                            "map-by",
                            value,
                            ["no qualifier after a default ppr"],
                        ));
                    }
                }
                "rankby" | "rank_by" | "rmaps_default_ranking_policy" => {
                    self.default_rank_by = Some(RankBy::parse(value)?);
                }
                "bindto" | "bind_to" | "hwloc_default_binding_policy" => {
                    self.default_bind_to = Some(BindTo::parse(value)?);
                }
                "hwloc_base_bind_to_core" | "hwloc_base_bind_to_socket"
                    if leading_number(value) > 0 =>
                {
                    self.default_bind_to =
                        name.rsplit('_').next().map(BindTo::parse).transpose()?;
                }
                "default_hostfile" => self.default_hostfile = Some(value),
                other
                    if UNMODELLED.contains(&other)
                        || parameters::replaces_component(request, (name, value)) =>
                {
                    return Err(Stop::unmodelled(format!("the MCA parameter {name}")));
                }
                _ => {}
            }
        }
        remarks.extend(ignored_parameters(request, &in_force));
        Ok(())
    }
}

/// Warns of the names of series 4, and of PRRTE's own where they do not reach it.
fn ignored_parameters(request: &Request, in_force: &[Parameter]) -> Vec<Finding> {
    let on_line = request.line.options().filter(|option| option.name == "mca");
    let all = parameters::exported(request, "OMPI_MCA_")
        .chain(on_line.map(|option| (option.values[0], option.value())))
        .chain(in_force.iter().copied());
    let advice = |name: &str| match orte::option_for(name) {
        _ if name.contains("_bind_to_") && in_force.iter().any(|given| given.0 == name) => None,
        Some("physical") => Some("write logical core numbers".to_owned()),
        Some(option) => Some(format!("give mpirun the option --{option}")),
        None if DEFAULT_POLICIES.contains(&name)
            && in_force.iter().all(|given| given.0 != name) =>
        {
            Some(format!("write --prtemca {name}, or export PRTE_MCA_{name}"))
        }
        None => None,
    };
    let warning = |name| {
        let advice = advice(name)?;
        let message = format!("Open MPI 5 ignores the MCA parameter {name} as it is given here");
        Some(Code::SilentlyChanged.warning(message).advice(advice))
    };
    all.map(|(name, _)| name).unique().filter_map(warning).collect()
}

fn is_directive(option: &Given) -> bool {
    matches!(option.name, "map-by" | "rank-by" | "bind-to" | "bind-to-core")
        || as_map_by(option).is_some()
}

/// An option of earlier series, as a value of `--map-by`.
fn as_map_by(option: &Given) -> Option<String> {
    let value = option.value();
    Some(match option.name {
        "bycore" | "bynode" | "byslot" => option.name["by".len()..].to_owned(),
        "pernode" => "ppr:1:node".to_owned(),
        "npernode" => format!("ppr:{value}:node"),
        "npersocket" => format!("ppr:{value}:package"),
        "ppr" => format!("ppr:{value}"),
        "cpu-list" => format!("pe-list={value}"),
        "rankfile" => format!("rankfile:file={value}"),
        "cpus-per-proc" => format!(":pe={value}"),
        "use-hwthread-cpus" => ":hwtcpus".to_owned(),
        "nolocal" | "oversubscribe" | "nooversubscribe" => format!(":{}", option.name),
        _ => return None,
    })
}

/// The other old options that PRRTE rewrites.
const REWRITTEN: &str = "bind-to-core display-allocation display-devel-map display-map display-topo
    merge-stderr-to-stdout output-directory output-filename output-proctable report-bindings
    show-progress tag-output timestamp-output xml";

/// `--map-by` with the older options folded in. A second mapping is an error, but only the last
/// option that is rewritten decides whether mpirun goes on.
fn map_by_text(program: &Program, remarks: &mut Vec<Finding>) -> Result<String, Stop> {
    let given = program.values("map-by").at_most_one().map_err(|_| Stop::Repeated("map-by"))?;
    let mut text = given.unwrap_or_default().to_owned();
    let mut conflict = None;
    for option in program.options.iter().unique_by(|option| option.name) {
        let part = as_map_by(option);
        if part.is_some() || REWRITTEN.split_whitespace().contains(&option.name) {
            let forgotten = conflict.take().map(|stop| format!("{stop}, and the first is dropped"));
            remarks.extend(forgotten.map(|message| Code::SilentlyChanged.warning(message)));
        }
        match part {
            Some(qualifier) if qualifier.starts_with(':') => text += &qualifier,
            Some(mapping) if text.is_empty() || text.starts_with(':') => text = mapping + &text,
            Some(_) => {
                conflict =
                    Some(Stop::conflict(format!("--{}", option.name), format!("--map-by {text}")))
            }
            None => {}
        }
    }
    conflict.map_or(Ok(text), Err)
}
