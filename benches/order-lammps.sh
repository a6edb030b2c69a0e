#!/bin/bash
# Profiles LAMMPS on four test hosts, and runs it in plain order and in the order for that profile.
# Fails unless the results are equal, and the bytes on the hosts' links fall as predicted, within 10%.
# Needs Debian's lammps, root, and a rankplan with its preload library: RANKPLAN names it.
set -euo pipefail
self=$(realpath "$0")
RANKPLAN=$(realpath "${RANKPLAN:-target/release/rankplan}")
export RANKPLAN

if [[ ${1:-} != --on-head ]]; then
    root=${self%/*/*}
    mkdir -p "$root/target/order-lammps"
    cd "$root/target/order-lammps"
    export RIG_CACHE=$PWD OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    node=$root/topologies/genoa-2x24.xml
    exec timeout --kill-after=30 1800 \
        "$root/tests/rigs/on-cluster.sh" "$node" "$node" "$node" "$node" -- "$self" --on-head
fi

# LAMMPS cuts this long box into 2 x 2 x 8, and numbers the ranks along it.
cat >channel.in <<'END'
lattice fcc 0.8442
region channel block 0 12 0 12 0 48
create_box 1 channel
create_atoms 1 box
mass 1 1
velocity all create 1.44 1 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
thermo 50
thermo_modify format float %.15g
run 200
END

job=(--topology genoa-2x24 -w 'node[1-4]' --ranks-per-node 8 -c 1)
# The 32 ranks share this host's real cores.
job+=(--mca mpi_yield_when_idle=1 --launcher-path "$(command -v mpirun.openmpi)")

# What the four hosts have sent, with TCP's headers and the launcher's own messages.
bytes_sent() {
    awk '$1 ~ /^port/ { sum += $2 } END { printf "%.0f", sum }' /proc/net/dev
}

# run NAME FLAGS... prints the bytes that the run put on the links.
run() {
    local before
    before=$(bytes_sent)
    "$RANKPLAN" run "${job[@]}" "${@:2}" -- lmp -in channel.in -log none >"$1.out" 2>"$1.err" ||
        { cat "$1.err" >&2 && return 1; }
    sed -n '/^ *Step /,/^Loop time/p' "$1.out" | sed '$d' >"$1.results"
    echo $(($(bytes_sent) - before))
}

run profiled --preload-take none --preload-traffic sent.csv >/dev/null
plain=$(run plain)
ordered=$(run ordered --traffic sent.csv)
[[ -s plain.results ]] && cmp plain.results ordered.results || exit
echo "The $(($(wc -l <plain.results) - 1)) lines of results are equal to 15 digits."

predicted=$("$RANKPLAN" plan "${job[@]}" --traffic sent.csv --format json |
    sed -n '/"between_nodes"/{n;s/.*: \(.*\),/\1/p}' | xargs)
awk '{
    format = "%s: %.1f MB, then %.1f MB; %.1f%% less\n"
    printf format, "predicted", $1 / 1e6, $2 / 1e6, 100 - 100 * $2 / $1
    printf format, "measured", $3 / 1e6, $4 / 1e6, 100 - 100 * $4 / $3
    ratio = ($3 - $4) / ($1 - $2)
    printf "The fall is %.3f times the predicted one.\n", ratio
    exit ratio < 0.9 || ratio > 1.1
}' <<<"$predicted $plain $ordered"
