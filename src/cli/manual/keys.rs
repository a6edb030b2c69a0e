//! The keys of job files and site profiles.

use itertools::Itertools;
use rankplan_launchers::NamedLauncher;
use rankplan_model::choice::Choice;
use rankplan_model::job::{Field, JobOptions, Key, Kind, Limits, Options, Partition, Qos, Site};
use rankplan_testing::assert_generated;
use serde_json::{Value, json};

/// A key as the manual lists it.
pub struct Entry {
    pub name: &'static str,
    /// How the value is written, such as `N` or `true|false`.
    pub value: String,
    pub about: &'static str,
    /// The JSON types that it may have.
    pub types: Value,
}

const SWITCH: &str = "true|false";

pub const JOB_FILE: &str = "A job file is TOML whose keys are the long flags of a job. Flags on the \
command line win. A flag that can be repeated takes an array, `program` and `node-group` also take \
tables, and paths are relative to the file. Keys may be in any letter case, with `_` for `-`.";

pub const SITE_PROFILE: &str = "A site profile is TOML that describes a cluster. It is named by \
`--site` or `RANKPLAN_SITE`, and `rankplan site` drafts one. Every key is optional. Each table \
`[partitions.NAME]` describes a partition or queue: its nodes, and the policy that a job meets there.";

pub fn of_job() -> Vec<Entry> {
    let one_of =
        |choices: Vec<Choice>| (choices.iter().map(|it| it.name).join("|"), json!("string"));
    let entry = |(key, field): (&'static Key, &dyn Field)| {
        let (value, types) = match field.kind() {
            Kind::Switch => (SWITCH.to_owned(), json!("boolean")),
            Kind::Number => (key.value.to_owned(), json!("integer")),
            Kind::Choice(choices) => one_of(choices),
            Kind::Launcher => one_of(NamedLauncher::choices()),
            Kind::Text | Kind::Path | Kind::Options => {
                (key.value.to_owned(), json!(["string", "number", "array", "object"]))
            }
        };
        Entry { name: key.name, value, about: key.help, types }
    };
    JobOptions::default().fields().into_iter().map(entry).collect()
}

pub fn of_site() -> Vec<Entry> {
    Site::keys().into_iter().map(of_profile).collect()
}

pub fn of_partition() -> Vec<Entry> {
    Partition::keys().into_iter().map(of_profile).collect()
}

pub fn of_limits() -> Vec<Entry> {
    Limits::keys().into_iter().map(of_profile).collect()
}

pub fn of_qos() -> Vec<Entry> {
    Qos::keys().into_iter().map(of_profile).collect()
}

fn of_profile(key: &Key) -> Entry {
    let types = match key.value {
        SWITCH => json!("boolean"),
        "N" => json!("integer"),
        list if list.starts_with('[') => json!("array"),
        table if table.starts_with(['{']) || table.starts_with("TABLE") => json!("object"),
        "SIZE" | "VERSION" => json!(["string", "number"]),
        "LIST|LEVEL:N" => json!(["string", "array"]),
        _ => json!("string"),
    };
    Entry { name: key.name, value: key.value.into(), about: key.help, types }
}

#[test]
fn the_reference_page_is_current() {
    let table = |keys: Vec<Entry>| {
        let rows = keys.iter().map(|Entry { name, value, about, .. }| {
            let [value, about] = [value.as_str(), about].map(|text| text.replace('|', "\\|"));
            format!("| `{name}` | `{value}` | {about} |\n")
        });
        format!("| Key | Value | Meaning |\n|---|---|---|\n{}", rows.format(""))
    };
    let [job, site, partition, limits, qos] =
        [of_job(), of_site(), of_partition(), of_limits(), of_qos()].map(table);
    let page = format!(
        "# Flags and keys\n\n## A job\n\n{JOB_FILE}\n\n{job}\n## A site\n\n{SITE_PROFILE}\n\n{site}\n\
         In `[defaults]`, a partition or one of its kinds:\n\n{partition}\n\
         There, or in a QOS:\n\n{limits}\nOnly in a QOS:\n\n{qos}"
    );
    assert_generated("docs/keys.md", &page);
}
