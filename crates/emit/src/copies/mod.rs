//! The loop in which a script starts the copies of a job, and waits for them.

mod repeats;
mod seats;

use itertools::Itertools;
use rankplan_launchers::write::CopyFiles;
use rankplan_model::plan::COPY_VARIABLE;

use crate::environment::needs_rendezvous;
use crate::launch::Launch;
use crate::wrapper::{FIRST_PORT, PLACES_OF_COPY};

/// A shell's background commands ignore SIGINT, and Intel's mpirun passes on no signal. So each
/// launch gets a process group, and that gets the signal.
const SIGNALS: &str = r#"# Each launch has a process group of its own, so that a signal can end all of it.
set -m
launches=()
stop() {
    # The latest may not be listed yet. Signalled twice, Open MPI would leave its ranks running.
    trap '' HUP INT QUIT TERM
    [[ " ${launches[*]} " == *" $! "* ]] || launches+=("$!")
    { kill -TERM -- "${launches[@]/#/-}"; wait "${launches[@]}"; } 2>/dev/null || :
    exit "$1"
}
trap 'stop 129' HUP
trap 'stop 130' INT
trap 'stop 131' QUIT
trap 'stop 143' TERM
"#;

const WAITING: &str = r#"set +m

status=0
for copy in "${!launches[@]}"; do
    launch=${launches[copy]}
    # A signal that has a trap cuts a wait short.
    while ! wait "$launch" && jobs -pr | grep -qx "$launch"; do :; done
    wait "$launch" && continue
    ended=$?
    echo "error: copy $copy ended with status $ended" >&2
    status=$((status ? status : ended))
done
(exit "$status")"#;

pub struct CopyLoop<'a> {
    pub launch: &'a Launch<'a>,
}

impl CopyLoop<'_> {
    pub const INDENT: &'static str = "    ";

    /// The lines that come before the loop.
    pub fn preparation(&self) -> String {
        let files = &self.launch.line.copy_files;
        if matches!(files, CopyFiles::None) {
            return SIGNALS.to_owned();
        }
        // Open MPI 5 cannot take a path with a colon, which TMPDIR might have.
        let folder =
            "folder=$(mktemp -d /tmp/copies.XXXXXX) || exit\ntrap 'rm -rf \"$folder\"' EXIT";
        let seats = seats::lines(self.launch.start(), files, self.launch.wrapper.takes_places());
        format!("{}\n{folder}\n{SIGNALS}", seats.join("\n"))
    }

    /// `exports` are of the variables that name a copy's files.
    pub fn around(&self, exports: &mut dyn Iterator<Item = String>, command: &str) -> String {
        let (start, line) = (self.launch.start(), &self.launch.line);
        let (copies, ranks) = (start.target.plan.copies, start.target.plan.ranks_per_copy());
        let (name, has_files) = (CopyFiles::VARIABLE, !matches!(line.copy_files, CopyFiles::None));
        let mut body = vec![format!("export {COPY_VARIABLE}=$copy")];
        if has_files {
            let path = format!("\"${name}{}\"", CopyFiles::HOSTS);
            body.push(format!("{name}=$folder/$copy first=$((copy * {ranks}))"));
            let filter = if let CopyFiles::Nodes = line.copy_files { " | uniq" } else { "" };
            body.push(format!(r#"printf '%s\n' "${{hosts[@]:first:{ranks}}}"{filter} > {path}"#));
        }
        if self.launch.wrapper.takes_places() {
            body.push(format!(r#"export {PLACES_OF_COPY}="${{places[*]:first:{ranks}}}""#));
        }
        if let CopyFiles::Ranks { .. } = line.copy_files {
            body.extend([
                format!("for ((rank = 0; rank < {ranks}; rank++)); do"),
                r#"    echo "rank $rank=${hosts[first + rank]} slot=${slots[places[first + rank]]}""#
                    .into(),
                format!("done > \"${name}{}\"", CopyFiles::RANKS),
            ]);
        }
        body.extend(
            line.session_variable.map(|variable| format!("export {variable}=$folder.$copy")),
        );
        if needs_rendezvous(start.job) {
            let host = if start.target.plan.parts_by_copy().any(|parts| parts.len() > 1) {
                "${hosts[first]}"
            } else {
                "127.0.0.1"
            };
            body.push(format!("export MASTER_ADDR={host} MASTER_PORT=$(({FIRST_PORT} + copy))"));
        }
        let body = body.into_iter().chain(exports).map(|line| format!("{}{line}", Self::INDENT));
        format!(
            "for ((copy = 0; copy < {copies}; copy++)); do\n{}\n{command} </dev/null &\n    \
             launches+=(\"$!\")\ndone\n{WAITING}",
            body.format("\n")
        )
    }
}
