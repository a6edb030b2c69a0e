//! The MCA parameters on a line that reach mpirun itself.
//!
//! mpirun searches its words for them before it parses its options, and so it also finds those
//! among a program's own arguments.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Request, Runtime, Stop};

/// A name and its value.
pub type Parameter<'a> = (&'a str, &'a str);

/// The starts of the names that `--mca` passes on to PRRTE, as far as they bear on placement.
const OF_PRRTE: [&str; 4] = ["rmaps", "hwloc", "prte", "ras"];
/// The starts of names that Open MPI 5 knows as the library's. It lets unknown ones repeat.
const OF_LIBRARY: [&str; 7] = ["btl", "coll", "mtl", "opal", "osc", "pml", "mpi"];

/// In rising precedence, after the variables.
pub fn in_force<'a>(request: &Request<'a>) -> Result<Vec<Parameter<'a>>, Stop> {
    check_repeats(request)?;
    let runtime = Runtime::of(request.mpi);
    let (prefix, end) = match runtime {
        Runtime::Orte => ("OMPI_MCA_", ":"),
        Runtime::Prrte => ("PRTE_MCA_", "--"),
    };
    let words = request.call.words.iter().map(String::as_str).take_while(|&word| word != end);
    let on_line = words.tuple_windows().filter(|&(option, name, _)| match runtime {
        Runtime::Orte => matches!(option, "-mca" | "--mca" | "-gmca" | "--gmca"),
        Runtime::Prrte => {
            matches!(option, "-prtemca" | "--prtemca")
                || option == "--mca" && starts_with_any(name, &OF_PRRTE)
        }
    });
    let all = exported(request, prefix).chain(on_line.map(|(_, name, value)| (name, value)));
    Ok(all.filter(|(_, value)| !value.is_empty()).collect())
}

pub fn exported<'a>(
    request: &Request<'a>,
    prefix: &'static str,
) -> impl Iterator<Item = Parameter<'a>> + use<'a> {
    let variables = request.call.environment.iter();
    variables.filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
}

/// Whether the parameter decides which hosts or which mapper there are. Leaving out other
/// schedulers' components, as in `--mca ras ^gridengine`, changes nothing, nor does leaving out
/// any where there is no allocation.
pub fn replaces_component(request: &Request, (name, value): Parameter) -> bool {
    let keeps_hosts = match value.starts_with('^') {
        true => !value.contains("slurm") || request.nodes.granted.is_empty(),
        false => value.contains("slurm"),
    };
    name == "rmaps" || name == "ras" && !keeps_hosts
}

/// Series 4 takes a name once. Series 5 takes it again with the same value.
fn check_repeats(request: &Request) -> Result<(), Stop> {
    let mut seen = HashMap::new();
    for option in request.line.first().options.iter().filter(|option| option.name == "mca") {
        let (name, value) = (option.values[0], option.value());
        let is_global = request.call.words[option.words.start].contains("gmca");
        let Some(earlier) = seen.insert((is_global, name), value) else { continue };
        if Runtime::of(request.mpi) == Runtime::Orte
            || earlier != value && starts_with_any(name, &OF_LIBRARY)
        {
            return Err(Stop::RepeatedParameter(name.to_owned()));
        }
    }
    Ok(())
}

fn starts_with_any(name: &str, frameworks: &[&str]) -> bool {
    name.split('_').next().is_some_and(|start| frameworks.contains(&start))
}
