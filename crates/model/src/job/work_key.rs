//! The training options that a program may have its own words for.

use std::ffi::OsStr;

use super::keys::{BadValue, Field, Given, Key, Options};
use super::work::WorkOptions;

/// Each is shown as the key of its field in [`WorkOptions`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum WorkKey {
    BatchSize,
    MicroBatch,
    AccumulationSteps,
    RanksPerTrainer,
    DevicesPerRank,
    Tp,
    Pp,
    Cp,
    Ep,
    Etp,
    Layers,
    FirstStageLayers,
    LastStageLayers,
    EmbeddingAsLayer,
    LossAsLayer,
    PipelineLayout,
    LayersPerVirtualStage,
    VirtualStages,
    MicroBatchGroup,
    Heads,
    QueryGroups,
    Experts,
    SequenceLength,
    Sharding,
    ZeroStage,
}

impl WorkOptions {
    fn field_of(&mut self, key: WorkKey) -> (&'static Key, &mut dyn Field) {
        self.field(key.into()).expect("each key names a field")
    }

    pub fn has(&self, key: WorkKey) -> bool {
        self.given().iter().any(|given| given.name == <&str>::from(key))
    }

    /// As if the user had given the flag. A switch has no value.
    pub fn set(&mut self, key: WorkKey, value: Option<&str>) -> Result<(), BadValue> {
        let (key, field) = self.field_of(key);
        field.put(value.map_or(Given::On, |value| Given::Text(OsStr::new(value))), key)
    }

    pub fn unset(&mut self, key: WorkKey) {
        self.field_of(key).1.clear();
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn each_key_names_a_field() {
        for &key in WorkKey::VARIANTS {
            assert_eq!(WorkOptions::default().field_of(key).0.name, key.to_string());
        }
    }
}
