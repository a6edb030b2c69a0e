//! What lscpu prints: its `summary`, or the `table` of `-e` and `-p`, each as text or with `-J`.

mod error;
mod summary;
mod table;

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::error::LscpuError;
use self::summary::Summary;
use self::table::Table;
use super::model::Topology;

/// Nothing if the text is not lscpu's. Where it has both forms, the table says more.
pub fn read(text: &str) -> Option<Result<Topology, LscpuError>> {
    let summary = || Summary::of(text.lines().filter_map(|line| line.split_once(':')));
    Table::in_text(text).map(Table::topology).or_else(|| Some(summary()?.topology()))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Json {
    Lscpu(Vec<Entry>),
    Cpus(Vec<Map<String, Value>>),
}

#[derive(Deserialize)]
struct Entry {
    field: String,
    data: Option<String>,
    #[serde(default)]
    children: Vec<Entry>,
}

fn flattened(entries: &[Entry]) -> Vec<(&str, &str)> {
    let with_children = entries.iter().flat_map(|entry| {
        let own = (entry.field.trim_end_matches(':'), entry.data.as_deref().unwrap_or_default());
        [vec![own], flattened(&entry.children)].concat()
    });
    with_children.collect()
}

/// Nothing if the text is not lscpu's.
pub fn read_json(text: &str) -> Option<Result<Topology, LscpuError>> {
    Some(match serde_json::from_str(text).ok()? {
        Json::Lscpu(entries) => Summary::of(flattened(&entries))?.topology(),
        Json::Cpus(rows) => {
            let cell = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let cells = rows.iter().map(|row| row.values().map(cell).collect());
            Table::new(rows.first()?.keys().map(String::as_str), cells).topology()
        }
    })
}
