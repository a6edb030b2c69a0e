//! The options that say which ranks talk to each other.

use std::path::PathBuf;

use super::keys::{IsPath, options, text_values};
use crate::traffic::RankGrid;

text_values!(RankGrid);

options!(
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct TrafficOptions {
        /// The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4
        #[key("Rank order", value = "AxBxC[:OPTION...]")]
        pub grid: Option<RankGrid>,

        /// What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI's monitoring files
        #[key("Rank order", value = "FILE", is_path = IsPath::Always)]
        pub traffic: Option<PathBuf>,
    }
);
