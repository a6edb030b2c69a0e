# What every rig needs in order to pass one machine off as another.

set -euo pipefail
shopt -s inherit_errexit
# A daemon or rank that crashes would dump its core into the checkout.
ulimit -S -c 0

rigs=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# As with env and timeout, 125 tells the rig's own failure from the command's.
die() {
    echo "${0##*/}: $*" >&2
    exit 125
}

# Prints the path of the compiled double. Its name follows its source, so it is never stale.
build_double() {
    [[ -n ${RIG_CACHE:-} ]] || die "RIG_CACHE must name a directory for build products"
    mkdir -p "$RIG_CACHE"
    local digest double
    digest=$(sha256sum <"$rigs/fake-affinity.c")
    double=$(realpath "$RIG_CACHE")/fake-affinity-${digest:0:16}.so
    [[ $double != *[\ :]* ]] || die "LD_PRELOAD cannot hold a space or a colon: $double"
    {
        flock 9
        if [[ ! -e $double ]]; then
            cc -O2 -Wall -Wextra -Werror -shared -fPIC -pthread -o "$double.draft" \
                "$rigs/fake-affinity.c" -ldl || die "cannot build the affinity double"
            mv "$double.draft" "$double"
        fi
    } 9>"$double.lock"
    echo "$double"
}

# inspect MACHINE HWLOC_CALC_ARGUMENT...
inspect() {
    local input=()
    [[ $1 == real ]] || input=(--if xml --input "$1")
    hwloc-calc --disallowed "${input[@]}" "${@:2}" all || die "cannot read the topology $1"
}

# machine_variables NODE.xml MASK_DIR: prints the NAME=value lines that make a process see NODE.
machine_variables() {
    [[ -f $1 ]] || die "no such topology: $1"
    local last_cpu
    last_cpu=$(inspect "$1" --physical-output --intersect pu | tr , '\n' | sort -n | tail -n 1)
    echo "HWLOC_XMLFILE=$(realpath "$1")"
    echo "HWLOC_THISSYSTEM=1"
    echo "FAKE_AFFINITY_DIR=$2"
    echo "FAKE_AFFINITY_CPUS=$((last_cpu + 1))"
}

# prepare_mpi SESSION_DIR
prepare_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    # There are far more ranks than real cores.
    export OMPI_MCA_mpi_yield_when_idle=1
    # Parallel launches race to create and remove the default directory under /tmp.
    export OMPI_MCA_orte_tmpdir_base=$1 PRTE_MCA_prte_tmpdir_base=$1
    # Open MPI 5 can miss the end of a rank that one of its threads has only just started, and hang.
    export PRTE_MCA_odls_base_max_threads=0
    # Open MPI starts sooner if it does not try UCX.
    export OMPI_MCA_pml=ob1
    # MPICH 4.0 hangs in MPI_Finalize when UCX runs over TCP.
    export UCX_TLS=self,sysv
}
