//! What a site's policy demands of a job, under any scheduler.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Limits, Partition};
use rankplan_model::prose::{count, listed};
use rankplan_model::units::{Mebibytes, TimeLimit};

/// A job as limits count it.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobSize {
    pub nodes: u32,
    pub cpus: u32,
    pub cpus_per_node: u32,
    pub gpus: u32,
    pub time: Option<TimeLimit>,
}

/// What a limit is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Nodes,
    Cpus,
    Gpus,
    Time,
}

/// A limit that a job does not keep.
pub struct Breach {
    /// As the profile has it.
    pub key: &'static str,
    pub measure: Measure,
    /// The nearest value that keeps the limit.
    pub limit: String,
    /// It has no place yet.
    pub finding: Finding,
}

/// `whose` names the owner of the limits, such as `partition debug`.
pub fn breaches(limits: &Limits, size: JobSize, whose: &str) -> Vec<Breach> {
    let breach = |key, measure, limit, cause| Breach {
        key,
        measure,
        limit,
        finding: past_limit(limits, cause),
    };
    let counts = [
        ("min-nodes", Measure::Nodes, limits.min_nodes, size.nodes, "node", ""),
        ("max-nodes", Measure::Nodes, limits.max_nodes, size.nodes, "node", ""),
        ("max-cpus", Measure::Cpus, limits.max_cpus, size.cpus, "CPU", ""),
        (
            "max-cpus-per-node",
            Measure::Cpus,
            limits.max_cpus_per_node,
            size.cpus_per_node,
            "CPU",
            " of a node",
        ),
        ("min-gpus", Measure::Gpus, limits.min_gpus, size.gpus, "GPU", ""),
        ("max-gpus", Measure::Gpus, limits.max_gpus, size.gpus, "GPU", ""),
    ];
    let of_counts = counts.into_iter().filter_map(|(key, measure, limit, asked, noun, scope)| {
        let (limit, is_least) = (limit?, key.starts_with("min"));
        let (is_kept, bound) =
            if is_least { (asked >= limit, "least") } else { (asked <= limit, "most") };
        let cause = format!(
            "the job takes {}{scope}, and {whose} wants at {bound} {limit}",
            count(asked, noun)
        );
        (!is_kept).then(|| breach(key, measure, limit.to_string(), cause))
    });
    let too_long =
        size.time.zip(limits.max_time_on(size.nodes)).filter(|(asked, most)| asked > most);
    let of_time = too_long.map(|(asked, most)| {
        let (key, scope) = match limits.max_time == Some(most) {
            true => ("max-time", String::new()),
            false => ("max-time-by-nodes", format!(" for {}", count(size.nodes, "node"))),
        };
        let cause =
            format!("the time limit of {asked} is above the {most} that {whose} allows{scope}");
        breach(key, Measure::Time, most.to_string(), cause)
    });
    of_counts.chain(of_time).collect()
}

pub fn past_limit(limits: &Limits, cause: String) -> Finding {
    match limits.refuses {
        true => Code::JobRefused.error(cause),
        false => Code::JobPends.error(format!("the job would wait for ever: {cause}")),
    }
}

pub fn too_much_memory(partition: &Partition, asked: Mebibytes) -> Option<Finding> {
    let most = partition.max_memory_per_node.filter(|&most| asked > most && most.0 > 0)?;
    let name = &partition.name;
    let cause =
        format!("the job wants {asked} of memory on a node, and partition {name} allows {most}");
    Some(past_limit(&partition.limits, cause))
}

pub fn foreign_account(partition: &Partition, name: &str) -> Option<Finding> {
    let all = partition.accounts.as_ref()?;
    let message = format!("account `{name}` cannot be used in partition {}", partition.name);
    let open = (!all.is_empty()).then(|| format!("these can: {}", listed(all, 8)));
    (!all.iter().any(|own| own.eq_ignore_ascii_case(name)))
        .then(|| Finding { details: Vec::from_iter(open), ..Code::JobRefused.error(message) })
}

/// `entry` is from the partition's `refused_options`.
pub fn refused_option(partition: &Partition, entry: &str) -> Finding {
    Code::JobRefused
        .error(format!("the site refuses --{entry} in partition {}", partition.name))
        .advice("leave it out of the header")
}

/// The finding for a `name` that is not among those `known`. `what` has it with its noun.
pub fn unlisted<'k>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'k str> + Clone,
    is_incomplete: bool,
) -> Finding {
    let finding = match (is_incomplete, slip_of(name, known.clone())) {
        (false, _) => Code::JobRefused.error(format!("there is no {what}")),
        (true, None) => Code::NotModelled.note(format!("the profile does not know {what}")),
        (true, Some(near)) => Code::NotModelled
            .warning(format!("the profile does not know {what}"))
            .advice(format!("did you mean `{near}`?")),
    };
    finding.detail(format!("it has {}", listed(known, 8)))
}

/// Short names are a slip away from too many others.
pub(crate) fn slip_of<'k>(name: &str, mut known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    known.find(|own| strsim::osa_distance(name, own) == 1 && name.len() > 3)
}

/// For a job that names no QOS, where the partition does not admit the one that it then gets.
pub fn barred_default_qos(partition: &Partition) -> Option<Finding> {
    let (usual, admitted) = (partition.default_qos.as_ref()?, &partition.qos);
    let is_barred = !admitted.is_empty() && !admitted.contains_key(&usual.to_lowercase());
    is_barred.then(|| {
        let name = &partition.name;
        let cause = format!("the default QOS, {usual}, cannot be used in partition {name}");
        past_limit(&partition.limits, cause)
            .advice(format!("give --qos, one of {}", listed(admitted.keys(), 8)))
    })
}

/// What the partition requires and the header lacks. `spelling` gives the option for a name in
/// `required` that the job does not have.
///
/// The submitting command may still give it. A header without an account plainly leaves things to
/// that command, so only one that has its account gets a warning.
pub fn unmet_requirements(
    partition: &Partition,
    has_account: bool,
    spelling: impl Fn(&str) -> Option<String>,
) -> Option<Finding> {
    let missing: Vec<String> =
        partition.required.iter().filter_map(|name| spelling(name)).collect();
    let message = format!("the site refuses a job without {}", listed(&missing, 6));
    let finding = match has_account {
        true => Code::JobRefused.warning(message),
        false => Code::JobRefused.note(message),
    };
    (!missing.is_empty()).then(|| {
        finding.advice("add it to the header, unless the command that submits the job gives it")
    })
}
