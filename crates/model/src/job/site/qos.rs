//! A quality of service, which a job names beside its partition.

use serde::Deserialize;

use super::limits::Limits;
use crate::job::keys::described;

described!(
    #[derive(Clone, Debug, Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Qos {
        /// Whether its jobs get whole nodes [default: as in the partition]
        #[key("true|false")]
        pub exclusive: Option<bool>,
        /// The partition's limits that do not hold for it, such as max-time under PartitionTimeLimit
        #[key("[KEY]")]
        pub lifts: Vec<String>,
        #[serde(flatten)]
        pub limits: Limits,
    }
);
