//! How a rank binds itself where the topology gave no CPU numbers.

use std::io::{self, Write};

use super::array::array;

/// A rank's hardware threads by their positions in logical order. It also tells `check` the binding.
pub const POSITIONS_VARIABLE: &str = "RANKPLAN_PUS";

pub const FUNCTION_NAME: &str = "cpus_at";

pub const FUNCTION: &str = r#"# cpus_at POSITIONS COUNT: the topology gave no CPU numbers, so each node looks up its own.
cpus_at() {
    local all range found=''
    if command -v hwloc-calc >/dev/null; then
        IFS=, read -ra all < <(hwloc-calc --whole-system --physical-output --intersect pu all)
    else
        mapfile -t all < <(lscpu --parse=CPU,CORE,SOCKET,NODE,CACHE | grep -v '^#' | tr -s : , |
            sort -t, -k3,3n -k4,4n -k8,8n -k2,2n -k1,1n | cut -d, -f1)
    fi
    if ((${#all[@]} != $2)); then
        echo "error: $HOSTNAME has ${#all[@]} CPUs, but the plan is for $2" >&2
        return 1
    fi
    for range in ${1//,/ }; do
        found+=$(printf ',%s' "${all[@]:${range%-*}:${range#*-} - ${range%-*} + 1}")
    done
    echo "${found#,}"
}"#;

/// Turns `cpus[place]` into the node's numbers. `node_sizes` is 0 for a place that has them already.
pub fn write_lookup(node_sizes: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let sizes = array(node_sizes.iter().map(usize::to_string), "        ");
    writeln!(
        out,
        r#"    local node_size={sizes}
    if ((node_size[place] > 0)); then
        export {POSITIONS_VARIABLE}=${{cpus[place]}}
        cpus[place]=$({FUNCTION_NAME} "${POSITIONS_VARIABLE}" "${{node_size[place]}}") || exit
    fi"#
    )
}
