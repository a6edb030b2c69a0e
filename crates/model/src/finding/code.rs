//! The registry of findings. Each has a page in `codes/`: a summary, a blank line, and the rest.

use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::prose::{UnknownName, pick};

macro_rules! codes {
    ($($code:ident: $name:literal,)*) => {
        /// A kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $(#[doc = include_str!(concat!("codes/", $name, ".md"))] $code,)*
        }

        impl Code {
            /// By name.
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$code => $name,)*
                }
            }

            fn page(self) -> &'static str {
                match self {
                    $(Self::$code => include_str!(concat!("codes/", $name, ".md")),)*
                }
            }
        }
    };
}

codes! {
    Assumed: "assumed",
    BadIgnore: "bad-ignore",
    BatchIndivisible: "batch-indivisible",
    BatchTooSmall: "batch-too-small",
    BindingChanged: "binding-changed",
    BusyThreadsShareCores: "busy-threads-share-cores",
    CannotWrite: "cannot-write",
    CountOverflow: "count-overflow",
    CpusNotInherited: "cpus-not-inherited",
    CutOff: "cut-off",
    DoesNotFit: "does-not-fit",
    EnvConflict: "env-conflict",
    GpuFar: "gpu-far",
    GpuIsolation: "gpu-isolation",
    IdleCores: "idle-cores",
    IdleGpus: "idle-gpus",
    IdleNodes: "idle-nodes",
    IdleRanks: "idle-ranks",
    IgnoredDirective: "ignored-directive",
    JobPends: "job-pends",
    JobRefused: "job-refused",
    LauncherLimit: "launcher-limit",
    LauncherRefuses: "launcher-refuses",
    ListWraps: "list-wraps",
    LoginNode: "login-node",
    MaskOutsideStep: "mask-outside-step",
    MemoryFar: "memory-far",
    MissingFile: "missing-file",
    MissingLibrary: "missing-library",
    MissingProgram: "missing-program",
    MixedTypeBcast: "mixed-type-bcast",
    NicFar: "nic-far",
    NotModelled: "not-modelled",
    NothingChecked: "nothing-checked",
    OutOfMemory: "out-of-memory",
    ParallelShape: "parallel-shape",
    PartialNode: "partial-node",
    PiledThreads: "piled-threads",
    Placeholder: "placeholder",
    ProgramRefuses: "program-refuses",
    RendezvousFails: "rendezvous-fails",
    ScriptError: "script-error",
    SeparateJobs: "separate-jobs",
    SharedCores: "shared-cores",
    SharedFiles: "shared-files",
    SilentlyChanged: "silently-changed",
    SplitDegenerate: "split-degenerate",
    SplitOverlap: "split-overlap",
    StartsNothing: "starts-nothing",
    StepsWait: "steps-wait",
    Straddle: "straddle",
    ThreadSetting: "thread-setting",
    ThreadsShareCores: "threads-share-cores",
    TooFewThreads: "too-few-threads",
    TooManyThreads: "too-many-threads",
    TooManyWorkers: "too-many-workers",
    TrafficMismatch: "traffic-mismatch",
    UnevenEpoch: "uneven-epoch",
    UnevenRanks: "uneven-ranks",
    UnevenShards: "uneven-shards",
    UnknownModule: "unknown-module",
    UnmeantCopies: "unmeant-copies",
    VersionDependent: "version-dependent",
    WrongMpi: "wrong-mpi",
    WrongNode: "wrong-node",
    WrongProcessor: "wrong-processor",
}

impl Code {
    pub fn summary(self) -> &'static str {
        self.page().lines().next().unwrap_or_default()
    }

    pub fn explanation(self) -> &'static str {
        self.page()[self.summary().len()..].trim()
    }
}

impl FromStr for Code {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        pick("finding", &name.replace('_', "-"), Self::ALL.iter().map(|&code| (code.name(), code)))
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
