//! Puts the questions to the Slurm whose commands are on PATH.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use rankplan_model::hostlist;
use rankplan_model::release::SlurmVersion;
use rankplan_model::system::System;
use rankplan_model::topology::{Record, SlurmNode, excerpt};

use super::accounting::{ASSOCIATION_COLUMNS, Accounting, QOS_COLUMNS};
use super::draft::{PartitionDraft, SiteDraft};
use super::error::DiscoveryError;
use super::keys::Keys;
use super::kinds::{Kinds, Node};
use super::policy::{Config, hands_out_memory};

const PATIENCE: Duration = Duration::from_secs(5);
/// By then the controller has shown that it answers, and it may have many nodes to list.
const PATIENCE_FOR_NODES: Duration = Duration::from_secs(20);
const ANSWER_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// So that a loop over many scripts waits only once.
const FAILURE_LIFETIME: Duration = Duration::from_secs(60);

/// Whose jobs a profile is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// It has their accounts, and only the QOS that they may use.
    ThisUser,
    Everybody,
}

/// What may be taken from the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    Nothing,
    /// Only that Slurm has just failed to answer.
    Failure,
    Answer,
}

pub struct Profile {
    pub toml: String,
    pub is_cached: bool,
}

/// This user's. Nothing if Slurm's commands are not here.
pub fn cached_profile(
    system: &dyn System,
    reuse: Reuse,
) -> Option<Result<Profile, DiscoveryError>> {
    let scontrol = system.find_program(Path::new("scontrol"))?;
    // Clusters may share the users' homes, and these variables lead to another.
    let leads = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS"].map(|it| system.variable(it));
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), system.host_name(), system.user_id(), scontrol, leads)
        .hash(&mut hasher);
    let [answer, failure] =
        ["toml", "failure"].map(|it| format!("slurm-{:016x}.{it}", hasher.finish()));

    let cached = |name, lifetime, least| system.cached(name, lifetime).filter(|_| reuse >= least);
    if let Some(toml) = cached(&answer, ANSWER_LIFETIME, Reuse::Answer) {
        return Some(Ok(Profile { toml, is_cached: true }));
    }
    if let Some(cause) = cached(&failure, FAILURE_LIFETIME, Reuse::Failure) {
        return Some(Err(DiscoveryError::Earlier(cause)));
    }
    let profile = SiteDraft::ask(system, Audience::ThisUser).map(|draft| draft.to_string());
    match &profile {
        Ok(profile) => system.cache(&answer, profile),
        Err(cause) => system.cache(&failure, &cause.to_string()),
    }
    Some(profile.map(|toml| Profile { toml, is_cached: false }))
}

impl SiteDraft {
    pub fn ask(system: &dyn System, audience: Audience) -> Result<Self, DiscoveryError> {
        let config = answer(system, "scontrol", &["show", "config"], PATIENCE)?;
        // Newer releases show `none` as no value.
        let no_mpi = config.contains("MpiDefault").then_some("none");
        let config = Config::parse(&config);
        let release = config.0.parsed::<SlurmVersion>("SLURM_VERSION");
        let release = release.ok_or(DiscoveryError::Unreadable("scontrol show config"))?;
        let all = |what, patience| {
            answer(system, "scontrol", &["--all", "--oneliner", "show", what], patience)
        };
        let (partitions, nodes) = (all("partition", PATIENCE)?, all("node", PATIENCE_FOR_NODES)?);
        let socket = SlurmNode::socket_in(&config.0, "SlurmdParameters");
        let nodes = Record::all(&nodes, "NodeName");
        let kinds = Kinds::of(
            &nodes
                .iter()
                .filter_map(|node| Node::of(node, socket, hands_out_memory(&config.0)))
                .collect_vec(),
        );

        let database = config.keeps_accounts().then(|| ask_database(system, &config, audience));
        let accounting = database.as_ref().map(|answers| {
            let [qos, associations] = answers.as_ref().ok()?;
            Some(Accounting::parse(qos, associations, system.user_id() == 0))
        });
        let mut is_incomplete = config.rewrites_jobs() || matches!(accounting, Some(None));
        let mut drafts = Vec::new();
        let partitions = Record::all(&partitions, "PartitionName");
        let (partitions, empty): (Vec<_>, Vec<_>) =
            partitions.into_iter().partition(|it| it.get("Nodes").is_some());
        let mut has_default = false;
        for partition in partitions.iter().sorted_by_key(|it| !it.has("Default", "YES")) {
            let hosts =
                hostlist::expand(partition.get("Nodes").unwrap_or_default()).unwrap_or_default();
            let mut keys = config.policy_of(partition).or(match &accounting {
                Some(Some(accounting)) => accounting.policy_of(&config, partition),
                Some(None) => Accounting::unknown(),
                None => Keys::default(),
            });
            let own = kinds.among(&hosts);
            // Slurm hides nodes that are powered down in a cloud, or yet to come.
            if own.is_empty() || !hosts.iter().all(|host| kinds.knows(host)) {
                is_incomplete = true;
                keys.infer(&["nodes", "memory", "gpus"]);
            }
            if own.is_empty() {
                continue;
            }
            // Where Slurm has no default, a plugin chooses or each job must.
            if !std::mem::replace(&mut has_default, true) && !partition.has("Default", "YES") {
                keys.set("default", true);
                keys.infer(&["default"]);
            }
            drafts.push(PartitionDraft { name: partition.name().to_owned(), keys, kinds: own });
        }
        if drafts.is_empty() {
            return Err(DiscoveryError::NoPartition);
        }
        let mut keys = Keys::default();
        keys.set_some("title", config.0.get("ClusterName"));
        keys.set("slurm", release.to_string());
        keys.set_some("mpi-default", config.0.get("MpiDefault").or(no_mpi));
        keys.flag("incomplete", is_incomplete);
        keys.flag("routes-jobs", config.rewrites_jobs());
        let empty = empty.iter().map(Record::name).collect_vec();
        keys.set_some("empty-partitions", Some(empty).filter(|names| !names.is_empty()));
        keys.set_some("plugin-options", plugin_options(system));
        Ok(Self::new(keys, drafts))
    }
}

/// The QOS, and the user's associations.
fn ask_database(
    system: &dyn System,
    config: &Config,
    audience: Audience,
) -> Result<[String; 2], DiscoveryError> {
    let show = |what: &[&str], columns| {
        let format = format!("format={columns}");
        let arguments = [&["--noheader", "--parsable2", "show"], what, &[&format]].concat();
        answer(system, "sacctmgr", &arguments, PATIENCE)
    };
    let qos = show(&["qos"], QOS_COLUMNS)?;
    let user = system.user_name().filter(|_| audience == Audience::ThisUser);
    let associations = user.zip(config.0.get("ClusterName")).map(|(user, cluster)| {
        let [user, cluster] = [format!("name={user}"), format!("cluster={cluster}")];
        show(&["user", &user, &cluster, "withassoc"], ASSOCIATION_COLUMNS)
    });
    Ok([qos, associations.transpose()?.unwrap_or_default()])
}

/// Nothing unless both programs show their help.
fn plugin_options(system: &dyn System) -> Option<Vec<String>> {
    let mut options = Vec::new();
    for program in ["sbatch", "srun"] {
        let help = answer(system, program, &["--help"], PATIENCE).ok()?;
        let section =
            help.lines().skip_while(|line| !line.starts_with("Options provided by plugins"));
        let section = section.skip(1).take_while(|line| line.is_empty() || line.starts_with(' '));
        // The text about an option is indented further, and may start with dashes too.
        for line in section.filter_map(|line| line.strip_prefix("      --")) {
            let word = line.split_whitespace().next().unwrap_or_default();
            options.extend(word.split_inclusive('=').next().map(|name| format!("--{name}")));
        }
    }
    Some(options.into_iter().unique().collect())
}

fn answer(
    system: &dyn System,
    program: &'static str,
    arguments: &[&str],
    patience: Duration,
) -> Result<String, DiscoveryError> {
    let command = format!("{program} {}", arguments.join(" "));
    match system.run_within(Path::new(program), arguments, patience) {
        Ok(output) if output.succeeded => Ok(output.stdout),
        Ok(output) => {
            let mut lines = output.stdout.lines().chain(output.stderr.lines());
            let last = lines.rfind(|line| !line.trim().is_empty());
            Err(DiscoveryError::Failed {
                command,
                complaint: excerpt(last.unwrap_or("it gave no reason")),
            })
        }
        Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
            Err(DiscoveryError::Silent { command, seconds: patience.as_secs() })
        }
        Err(cause) => Err(DiscoveryError::Start { program, cause }),
    }
}
