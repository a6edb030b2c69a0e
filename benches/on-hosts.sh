#!/bin/bash
# Usage: benches/on-hosts.sh HOSTS [FLAG...] -- PROGRAM [ARGUMENT...]
#
# Runs a program through `rankplan run` on so many test hosts, which send each other everything over TCP.
# With LINKS="MICROSECONDS MEGABITS", a frame takes so long from host to host, and a link carries so much.
# Needs root, and a rankplan with its preload library: RANKPLAN names it.
set -euo pipefail
self=$(realpath "$0")
root=${self%/*/*}
rigs=$root/tests/rigs
RANKPLAN=$(realpath "${RANKPLAN:-$root/target/release/rankplan}")
export RANKPLAN RIG_CACHE=$root/target/on-hosts

if [[ ${1:-} != --on-head ]]; then
    [[ ${1:-} =~ ^[1-9][0-9]*$ ]] || { sed -n '2,6s/^# \?//p' "$self" >&2 && exit 2; }
    mkdir -p "$RIG_CACHE"
    [[ $RIG_CACHE/slow-links -nt $rigs/slow-links.c ]] ||
        cc -O2 -o "$RIG_CACHE/slow-links" "$rigs/slow-links.c"
    [[ $RIG_CACHE/yield.so -nt $rigs/yield-when-idle.c ]] ||
        cc -O2 -shared -fPIC -o "$RIG_CACHE/yield.so" "$rigs/yield-when-idle.c"
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    mapfile -t nodes < <(yes "$root/topologies/genoa-2x24.xml" | head -n "$1")
    exec timeout --kill-after=30 1800 "$rigs/on-cluster.sh" "${nodes[@]}" -- "$self" --on-head "$@"
fi
hosts=$2
shift 2

# Each host's port goes to a bridge of its own, which a slow link joins to the head's.
slow_down() {
    local host links=()
    for host in $(seq "$hosts"); do links+=("link$host"); done
    # A frame crosses two links. The relay must not wait for a rank's time slice to end.
    chrt --fifo 1 "$RIG_CACHE/slow-links" $(($1 / 2)) "$2" "${links[@]}" &
    until [[ -e /sys/class/net/link${hosts}b ]]; do kill -0 $! && sleep 0.02; done
    for host in $(seq "$hosts"); do
        ip -batch - <<END
link add side$host up type bridge
link set link${host}b master eth0 addrgenmode none
link set link${host}a master side$host addrgenmode none
link set port$host master side$host
link set link${host}a up
link set link${host}b up
END
    done
}

# shellcheck disable=SC2086 # two words
[[ -z ${LINKS:-} ]] || slow_down $LINKS

settings=('UCX_TLS=self,tcp' UCX_NET_DEVICES=eth0 I_MPI_FABRICS=shm:ofi FI_PROVIDER=tcp FI_TCP_IFACE=eth0)
export "${settings[@]}"
printf '%s\n' "${settings[@]}" | tee --append /run/rig/hosts/*/environment >/dev/null
# The ranks share this host's real cores. They are shown those, or else they would spin before they yield.
export LD_PRELOAD=$LD_PRELOAD:$RIG_CACHE/yield.so
flags=()
while (($# > 1)) && [[ $1 != -- ]]; do flags+=("$1") && shift; done
"$RANKPLAN" run --topology genoa-2x24 -w "node[1-$hosts]" -c 1 "${flags[@]}" -- \
    env -u FAKE_AFFINITY_DIR "${@:2}"
