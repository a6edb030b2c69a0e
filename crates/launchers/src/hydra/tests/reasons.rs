//! What Hydra says for each kind of refusal.

use crate::testing::Reasons;

pub const REASONS: Reasons = Reasons {
    rows: &[
        (&["unrecognized argument"], &["has no option"]),
        (&["duplicate setting"], &["repeats `-"]),
        (&["token slots not supported"], &["host files have no `slots"]),
        (&["token # not supported"], &["takes no comment"]),
        (&["duplicate local binding"], &["has a binding already"]),
        (&["unrecognized directive"], &["knows no object"]),
        (&["hardware object not found"], &["the topology has none"]),
        (&["larger than total system size"], &["` asks for "]),
        (&["unrecognized membind policy"], &["knows no memory policy"]),
        (&["hwloc_set_cpubind failed"], &["the binding of local rank"]),
    ],
    crashes: &["assert (!closed) failed"],
};
