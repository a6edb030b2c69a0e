//! The calls that have a row in the report, beside the collectives that the runtime knows.

macro_rules! names {
    ($($name:ident $forms:tt $arguments:tt $(=> $method:ident $used:tt)?;)+) => {
        names!(@all $($name)+ Comm_split_type Finalize);
    };
    (@all $($name:ident)+) => {
        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types, reason = "they are MPI's names")]
        pub enum Counted {
            $($name),+
        }

        /// In the order of [`Counted`].
        pub const NAMES: &[&str] = &[$(stringify!($name)),+];
    };
}

rankplan_preload_calls::counted_calls!(names);

/// As the report spells one of [`NAMES`].
pub fn spelt(name: &str) -> String {
    match name {
        // `--collective` gives the shorter name to `MPI_Reduce_scatter_block`.
        "Reduce_scatter" => "reduce-scatterv".to_owned(),
        _ => name.to_lowercase().replace('_', "-"),
    }
}
