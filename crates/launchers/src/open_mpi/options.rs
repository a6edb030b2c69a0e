//! The options of each series.

use itertools::Itertools;

use super::runtime::Runtime;

/// Options by the number of values that follow them. `|` joins the spellings of one option, and
/// the model knows it by the first.
type Table = [&'static str; 3];

const BOTH: Table = [
    "help|h version|V verbose|v allow-run-as-root bind-to-core bycore bynode byslot continuous
     debug debug-daemons debug-daemons-file disable-recovery display-allocation display-devel-map
     display-map do-not-launch enable-recovery get-stack-traces leave-session-attached
     merge-stderr-to-stdout nolocal nooversubscribe noprefix output-proctable oversubscribe pernode
     preload-binary|s report-bindings report-child-jobs-separately report-state-on-timeout
     show-progress tag-output timestamp-output use-hwthread-cpus xml",
    "np|n|c npernode|N npersocket host|H hostfile|machinefile default-hostfile app ppr
     cpu-list|cpu-set cpus-per-proc|cpus-per-rank launch-agent max-restarts max-vm-size
     output-filename path personality prefix preload-files report-pid report-uri stdin timeout
     tune|am|amca wdir|wd x xterm",
    "mca|gmca",
];

const ORTE: Table = [
    "quiet|q bind-to-socket crdebug debug-devel|d display-devel-allocation display-diffable-map
     display-topo do-not-resolve dvm enable-instant-on-support fwd-mpirun-port index-argv-by-rank
     novm set-cwd-to-session-dir tv use-regexp",
    "map-by rank-by bind-to rankfile|rf cartofile|cf debugger hnp ompi-server report-events
     sstore-load xml-file",
    "",
];

const PRRTE: Table = [
    "parseable|parsable|p display-comm display-comm-finalize fwd-environment hetero-nodes
     no-aggregate-help no-app-prefix soft stop-in-app stop-in-init stop-on-exec",
    "map-by|mapby rank-by|rankby bind-to|bindto runtime-options|rtos rankfile app-pmix-prefix arch
     display display-topo dvm file forward-signals gpu-support initial-errhandler
     memory-alloc-kinds output output-directory pset set-env spawn-timeout stream-buffering tmpdir
     unset-env with-ft",
    "prtemca pmixmca|gpmixmca omca|gomca append-env prepend-env",
];

#[derive(Clone, Copy)]
pub struct Spelling {
    pub written: &'static str,
    pub name: &'static str,
    pub values: usize,
}

impl Spelling {
    /// Whether mpirun crashes on an empty value, such as an unset variable in quotes gives.
    pub fn needs_text(self, runtime: Runtime) -> bool {
        self.name == "bind-to" || self.name == "map-by" && runtime == Runtime::Prrte
    }
}

pub fn spellings(runtime: Runtime) -> Vec<Spelling> {
    let own = if runtime == Runtime::Orte { ORTE } else { PRRTE };
    let mut spellings = Vec::new();
    for (values, options) in [BOTH, own].iter().flat_map(|table| table.iter().enumerate()) {
        for option in options.split_whitespace() {
            let name = option.split('|').next().unwrap_or(option);
            spellings.extend(option.split('|').map(|written| Spelling { written, name, values }));
        }
    }
    spellings
}

/// The option that `written` names. PRRTE also takes any start that fits only one.
pub fn find(spellings: &[Spelling], written: &str, runtime: Runtime) -> Option<Spelling> {
    let exact = spellings.iter().find(|spelling| spelling.written == written);
    let abbreviated = || {
        let fitting = spellings.iter().filter(|spelling| spelling.written.starts_with(written));
        let only = fitting.unique_by(|spelling| spelling.name).exactly_one().ok();
        only.filter(|_| runtime == Runtime::Prrte && written.len() > 1)
    };
    exact.or_else(abbreviated).copied()
}

pub fn is_of_other_series(written: &str, runtime: Runtime) -> bool {
    let has = |runtime| spellings(runtime).iter().any(|option| option.written == written);
    !has(runtime) && (has(Runtime::Orte) || has(Runtime::Prrte))
}
