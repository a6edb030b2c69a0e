//! The MCA parameters on a line that reach mpirun itself.
//!
//! mpirun searches its words for them before it parses its options, and so it also finds those
//! among a program's own arguments.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::source::{Text, Unknown};

use super::request::Request;
use super::runtime::Runtime;
use super::stop::{Reason, Stop};

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub value: &'a Text,
}

/// Each option with the MCA parameters that mean the same.
pub const OPTIONS_IN_ORTE: [(&str, &[&str]); 21] = [
    ("map-by", &["rmaps_base_mapping_policy", "rmaps_base_schedule_policy"]),
    ("rank-by", &["rmaps_base_ranking_policy"]),
    ("bind-to", &["hwloc_base_binding_policy"]),
    ("bind-to-core", &["hwloc_base_bind_to_core"]),
    ("bind-to-socket", &["hwloc_base_bind_to_socket"]),
    ("bycore", &["rmaps_base_bycore"]),
    ("bynode", &["rmaps_base_bynode"]),
    ("byslot", &["rmaps_base_byslot"]),
    ("cpu-list", &["hwloc_base_cpu_list", "hwloc_base_cpu_set", "hwloc_base_slot_list"]),
    ("cpus-per-proc", &["rmaps_base_cpus_per_proc", "rmaps_base_cpus_per_rank"]),
    ("default-hostfile", &["orte_default_hostfile"]),
    ("nolocal", &["rmaps_base_no_schedule_local"]),
    ("nooversubscribe", &["rmaps_base_no_oversubscribe"]),
    ("oversubscribe", &["rmaps_base_oversubscribe"]),
    ("npernode", &["rmaps_base_n_pernode", "rmaps_ppr_n_pernode"]),
    ("npersocket", &["rmaps_base_n_persocket", "rmaps_ppr_n_persocket"]),
    ("pernode", &["rmaps_base_pernode", "rmaps_ppr_pernode"]),
    ("physical", &["rmaps_rank_file_physical"]),
    ("ppr", &["rmaps_base_pattern", "rmaps_ppr_pattern"]),
    ("rankfile", &["orte_rankfile", "rmaps_rank_file_path"]),
    ("use-hwthread-cpus", &["hwloc_base_use_hwthreads_as_cpus"]),
];

/// PRRTE also takes each name with `prte_` before it.
const OPTIONS_IN_PRRTE: [(&str, &[&str]); 6] = [
    ("map-by", &["mapby", "map_by", "rmaps_default_mapping_policy"]),
    ("rank-by", &["rankby", "rank_by", "rmaps_default_ranking_policy"]),
    ("bind-to", &["bindto", "bind_to", "hwloc_default_binding_policy"]),
    ("bind-to-core", &["hwloc_base_bind_to_core"]),
    ("bind-to-socket", &["hwloc_base_bind_to_socket"]),
    ("default-hostfile", &["default_hostfile"]),
];

/// The starts of the names that `--mca` passes on to PRRTE, as far as they bear on placement.
const OF_PRRTE: [&str; 4] = ["rmaps", "hwloc", "prte", "ras"];
/// The starts of names that Open MPI 5 knows as the library's. It lets unknown ones repeat.
const OF_LIBRARY: [&str; 7] = ["btl", "coll", "mtl", "opal", "osc", "pml", "mpi"];

/// The option that an MCA parameter stands for.
pub fn option_for(runtime: Runtime, name: &str) -> Option<&'static str> {
    let (options, name) = match runtime {
        Runtime::Orte => (&OPTIONS_IN_ORTE[..], name),
        Runtime::Prrte => (&OPTIONS_IN_PRRTE[..], name.strip_prefix("prte_").unwrap_or(name)),
    };
    options.iter().find(|(_, names)| names.contains(&name)).map(|&(option, _)| option)
}

/// In rising precedence, after the variables.
pub fn in_force<'a>(request: &Request<'a>) -> Result<Vec<Parameter<'a>>, Unknown> {
    let runtime = request.runtime();
    let (prefix, end) = match runtime {
        Runtime::Orte => ("OMPI_MCA_", ":"),
        Runtime::Prrte => ("PRTE_MCA_", "--"),
    };
    let mut all = exported(request, prefix).collect_vec();
    for (option, name, value) in
        request.call.words.iter().take_while(|&it| it != end).tuple_windows()
    {
        let is_for_mpirun = match (runtime, option.known().unwrap_or_default()) {
            (Runtime::Orte, "-mca" | "--mca" | "-gmca" | "--gmca") => true,
            (Runtime::Prrte, "-prtemca" | "--prtemca") => true,
            (Runtime::Prrte, "--mca") => !name.is_known() || starts_with_any(name, &OF_PRRTE),
            _ => false,
        };
        if is_for_mpirun && !starts_with_any(name, &OF_LIBRARY) {
            all.push(Parameter { name: name.known()?, value });
        }
    }
    all.retain(|parameter| !parameter.value.is_empty());
    Ok(all)
}

pub fn exported<'a>(
    request: &Request<'a>,
    prefix: &'static str,
) -> impl Iterator<Item = Parameter<'a>> + use<'a> {
    let variables = request.call.environment.iter();
    variables.filter_map(move |(name, value)| {
        Some(Parameter { name: name.strip_prefix(prefix)?, value })
    })
}

/// Stops at one of `unmodelled`, and at a parameter that decides which hosts or which mapper there
/// are. Leaving out other schedulers' components, as in `--mca ras ^gridengine`, changes nothing,
/// nor does leaving out any where there is no allocation.
pub fn check_modelled(
    request: &Request,
    Parameter { name, value }: Parameter,
    unmodelled: &[&str],
) -> Result<(), Stop> {
    let keeps_hosts = |value: &str| match value.starts_with('^') {
        true => !value.contains("slurm") || request.nodes.granted.is_empty(),
        false => value.contains("slurm"),
    };
    if unmodelled.contains(&name.strip_prefix("prte_").unwrap_or(name))
        || name == "rmaps"
        || name == "ras" && !keeps_hosts(value.known()?)
    {
        return Err(Reason::unmodelled(format_args!("the MCA parameter {name}")).at(value));
    }
    Ok(())
}

/// Series 4 takes a name once. Series 5 takes it again with the same value.
pub fn check_repeats(request: &Request) -> Result<(), Stop> {
    let mut seen = HashMap::new();
    for option in request.line.first().all("mca") {
        let (Ok(name), value) = (option.key.known(), &option.value) else { continue };
        let is_global = option.words[0].known_start().contains("gmca");
        let Some(earlier) = seen.insert((is_global, name), value) else { continue };
        let may_differ = earlier != value && starts_with_any(&option.key, &OF_LIBRARY);
        if request.runtime() == Runtime::Orte || may_differ && earlier.known()? != value.known()? {
            return Err(Reason::RepeatedParameter(name.to_owned()).at(option));
        }
    }
    Ok(())
}

fn starts_with_any(name: &Text, frameworks: &[&str]) -> bool {
    let framework = name.known_start().split_once('_').map(|(framework, _)| framework);
    framework.or(name.known().ok()).is_some_and(|framework| frameworks.contains(&framework))
}
