//! The keys of job files and site profiles.

use std::any::TypeId;

use clap::{Arg, ArgAction};
use itertools::Itertools;
use rankplan_model::job::{Flags, JobOptions, PARTITION_KEYS, SITE_KEYS};
use rankplan_testing::assert_generated;
use serde_json::{Value, json};

pub struct Key {
    pub name: String,
    /// How the value is written, such as `N` or `true|false`.
    pub value: String,
    pub about: String,
    /// The JSON types that it may have.
    pub types: Value,
}

const SWITCH: &str = "true|false";

pub const JOB_FILE: &str = "A job file is TOML whose keys are the long flags of a job. Flags on the \
command line win. A flag that can be repeated takes an array, `program` and `node-group` also take \
tables, and paths are relative to the file. Keys may be in any letter case, with `_` for `-`.";

pub const SITE_PROFILE: &str = "A site profile is TOML that describes a cluster. It is named by \
`--site` or `RANKPLAN_SITE`, and `rankplan site` drafts one. Every key is optional. Each table \
`[partitions.NAME]` describes one kind of node.";

pub fn of_job() -> Vec<Key> {
    let key = |arg: &Arg| {
        let is_number = [TypeId::of::<u32>(), TypeId::of::<u64>()]
            .iter()
            .any(|&number| arg.get_value_parser().type_id() == number);
        let choices = arg.get_possible_values().iter().map(|v| v.get_name().to_owned()).join("|");
        let (value, types) = match arg.get_action() {
            ArgAction::SetTrue => (SWITCH.to_owned(), json!("boolean")),
            _ if is_number => ("N".to_owned(), json!("integer")),
            _ if !choices.is_empty() => (choices, json!("string")),
            _ => (
                arg.get_value_names().unwrap()[0].to_string(),
                json!(["string", "number", "array", "object"]),
            ),
        };
        let (name, about) = (arg.get_long().unwrap().into(), arg.get_help().unwrap().to_string());
        Key { name, value, about, types }
    };
    JobOptions::command().get_arguments().map(key).collect()
}

pub fn of_site() -> Vec<Key> {
    keys(&[
        ("mpi", "NAME[@VERSION]", "The MPI that jobs use unless they say otherwise"),
        ("slurm", "VERSION", "Slurm's release; with this key, scripts are written for Slurm"),
        ("srun-mpi", "PLUGIN", "The value for srun's --mpi, such as pmix or cray_shasta"),
    ])
}

pub fn of_partition() -> Vec<Key> {
    keys(&[
        ("default", SWITCH, "Jobs that name no partition go here"),
        ("topology", "SOURCE", "As --topology; a path is relative to the profile"),
        ("nodes", "LIST", "The hosts, such as e[1-3]; a job cannot have more"),
        ("memory", "SIZE", "What a job can get on one node; a bare number is MiB, as in Slurm"),
        ("max-time", "TIME", "The longest time limit, as Slurm writes it"),
        ("reserve", "LIST|LEVEL:N", "Cores to leave unused, as --reserve; one value or an array"),
        ("allowed-cpus", "LIST", "The only OS CPUs that jobs are granted, as --allowed-cpus"),
        ("gpus", "N", "GPUs on each node, for a topology that shows none"),
        ("gpu-types", "[NAME]", "The names that --gres=gpu:TYPE:N may use [default: any]"),
        ("features", "[NAME]", "The names that --constraint may use [default: any]"),
        (
            "socket",
            "LEVEL",
            "What Slurm takes for a socket: l3 under l3cache_as_socket [default: package]",
        ),
        ("exclusive", SWITCH, "Every job gets whole nodes, as under OverSubscribe=EXCLUSIVE"),
        ("allow-core-spec", SWITCH, "Jobs may use --core-spec, as under AllowSpecResourcesUsage"),
    ])
}

fn keys(rows: &[(&str, &str, &str)]) -> Vec<Key> {
    let key = |&(name, value, about): &(&str, &str, &str)| {
        let types = match value {
            SWITCH => json!("boolean"),
            "N" => json!("integer"),
            "[NAME]" => json!("array"),
            "SIZE" | "VERSION" => json!(["string", "number"]),
            "LIST|LEVEL:N" => json!(["string", "array"]),
            _ => json!("string"),
        };
        Key { name: name.into(), value: value.into(), about: about.into(), types }
    };
    rows.iter().map(key).collect()
}

#[test]
fn every_key_of_a_site_profile_is_described() {
    let names = |keys: Vec<Key>| keys.into_iter().map(|key| key.name);
    assert_eq!(names(of_site()).chain(["partitions".into()]).collect_vec(), SITE_KEYS);
    assert_eq!(names(of_partition()).collect_vec(), PARTITION_KEYS);
}

#[test]
fn the_reference_page_is_current() {
    let table = |keys: Vec<Key>| {
        let rows = keys.iter().map(|Key { name, value, about, .. }| {
            let [value, about] = [value, about].map(|text| text.replace('|', "\\|"));
            format!("| `{name}` | `{value}` | {about} |\n")
        });
        format!("| Key | Value | Meaning |\n|---|---|---|\n{}", rows.format(""))
    };
    let [job, site, partition] = [of_job(), of_site(), of_partition()].map(table);
    let page = format!(
        "# Flags and keys\n\n## A job\n\n{JOB_FILE}\n\n{job}\n## A site\n\n{SITE_PROFILE}\n\n{site}\n\
         In each partition:\n\n{partition}"
    );
    assert_generated("docs/keys.md", &page);
}
