//! JSON schemas of what rankplan writes, from the types that write it, and of the files it reads.

use rankplan_model::plan::SavedPlan;
use rankplan_model::topology::Topology;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::keys::{self, Entry};
use super::shared::assert_folder;
use crate::cli::{check, error, inspect, plan, scale, splits, tune};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

fn of_output<T: JsonSchema>(title: &str) -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    schema.into()
}

fn table(keys: Vec<Entry>) -> Value {
    let property =
        |key: Entry| (key.name.to_owned(), json!({ "description": key.about, "type": key.types }));
    json!({ "type": "object", "properties": Map::from_iter(keys.into_iter().map(property)) })
}

fn of_input(title: &str, mut table: Value) -> Value {
    table["$schema"] = DIALECT.into();
    table["title"] = title.into();
    table
}

#[test]
fn the_schemas_are_current() {
    let mut site = table(keys::of_site());
    let with_limits = |own| table([own, keys::of_limits()].into_iter().flatten().collect());
    let mut nodes = with_limits(keys::of_partition());
    nodes["properties"]["qos"]["additionalProperties"] = with_limits(keys::of_qos());
    let reference = json!({ "$ref": "#/$defs/partition" });
    nodes["properties"]["kinds"]["items"] = reference.clone();
    site["properties"]["defaults"]["$ref"] = reference["$ref"].clone();
    site["properties"]["partitions"]["additionalProperties"] = reference;
    site["properties"]["severities"]["additionalProperties"] =
        json!({ "enum": ["error", "warning", "note", "ignore"] });
    site["$defs"] = json!({ "partition": nodes });
    let schemas = [
        ("topo", of_output::<Topology>("rankplan topo --format json")),
        ("plan", of_output::<plan::ReportWithLaunch>("rankplan plan --format json")),
        ("saved-plan", of_output::<SavedPlan>("rankplan plan --save")),
        ("splits", of_output::<splits::Report>("rankplan splits --format json")),
        ("check", of_output::<check::Report>("rankplan check --format json")),
        (
            "check-files",
            of_output::<check::FilesReport>(
                "rankplan check --format json, for a folder or several files",
            ),
        ),
        ("inspect", of_output::<inspect::Report>("rankplan inspect --format json")),
        ("error", of_output::<error::Failure>("A wrong call with --format json")),
        ("scale", of_output::<scale::Report>("rankplan scale --format json")),
        ("tune", of_output::<tune::Report>("rankplan tune --format json")),
        ("tune-list", of_output::<tune::Listing>("rankplan tune --list --format json")),
        ("job", of_input("A job file", table(keys::of_job()))),
        ("site", of_input("A site profile", site)),
    ];
    assert_folder(
        "schemas",
        schemas.map(|(name, schema)| (format!("{name}.json"), format!("{schema:#}\n"))),
    );
}
