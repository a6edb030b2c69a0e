#!/bin/bash
# Runs a command on the head of a private Slurm cluster, with one partition per argument.

# shellcheck source=hosts.bash
source "$(dirname "$0")/hosts.bash"
((EUID == 0)) || die "slurmd needs root"
isolate "$@"

readonly usage="usage: on-slurm.sh NAME:COUNT:{NODE.xml|real}[:GPUS]... -- COMMAND..."
readonly slurm=/run/rig/slurm
nodes=()

configure_cluster() {
    mkdir "$slurm" "$slurm/state" "$slurm/log"
    cat >"$SLURM_CONF" <<EOF
ClusterName=rig
SlurmctldHost=head
SlurmUser=root
MailProg=/bin/true
StateSaveLocation=$slurm/state
SlurmctldPidFile=/run/local/slurmctld.pid
SlurmdPidFile=/run/local/slurmd.pid
SlurmdSpoolDir=/run/local/spool
TmpFS=/run/local
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog=$rigs/slurm-task-prolog.sh
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
EOF
    grep -qE '^DefMemPer(CPU|Node)=' <<<"$extra_conf" || echo DefMemPerCPU=10 >>"$SLURM_CONF"
    # No cgroups are used. Where a plugin must be named, v1 is the one that needs no systemd.
    case $(slurmd --version) in
        *" "2[0-3].*) echo CgroupPlugin=cgroup/v1 ;;
        *) echo CgroupPlugin=disabled ;;
    esac >"$slurm/cgroup.conf"
    : >"$slurm/gres.conf"
}

# node_shape MACHINE
node_shape() {
    local sockets cores threads
    sockets=$(inspect "$1" --number-of package)
    cores=$(inspect "$1" --number-of core)
    threads=$(inspect "$1" --number-of pu)
    ((sockets > 0 && cores > 0)) || die "Slurm needs packages and cores, which $1 lacks"
    echo "Sockets=$sockets CoresPerSocket=$((cores / sockets)) ThreadsPerCore=$((threads / cores))"
}

# add_gpus HOSTLIST COUNT. Slurm wants a device file for each, and any device will do.
add_gpus() {
    local gpu
    for ((gpu = 0; gpu < $2; gpu++)); do
        [[ -e $slurm/gpu$gpu ]] || mknod "$slurm/gpu$gpu" c 1 3
        echo "NodeName=$1 Name=gpu File=$slurm/gpu$gpu" >>"$slurm/gres.conf"
    done
}

# add_partition NAME:COUNT:MACHINE[:GPUS]
add_partition() {
    [[ $1 =~ ^([a-z][a-z0-9-]*):([1-9][0-9]*):([^:]+)(:([1-9][0-9]*))?$ ]] || die "$usage"
    local name=${BASH_REMATCH[1]} count=${BASH_REMATCH[2]} machine=${BASH_REMATCH[3]}
    local gpus=${BASH_REMATCH[5]} hostlist shape index default=NO
    hostlist="${name}[1-$count]"
    shape=$(node_shape "$machine")
    ((${#nodes[@]} > 0)) || default=YES

    cat >>"$SLURM_CONF" <<EOF
NodeName=$hostlist $shape RealMemory=16000 ${gpus:+Gres=gpu:$gpus}
PartitionName=$name Nodes=$hostlist Default=$default
EOF
    add_gpus "$hostlist" "${gpus:-0}"
    for ((index = 1; index <= count; index++)); do
        start_host "$name$index" "$machine"
        nodes+=("$name$index")
    done
}

# start_daemon LOG_NAME COMMAND... A session of its own spares it the signals meant for the test.
start_daemon() {
    setsid --fork "${@:2}" </dev/null &>"$slurm/log/$1"
}

# await_daemons COMMAND...
await_daemons() {
    wait_until "$@" && return
    tail -n 20 "$slurm"/log/* >&2
    die "Slurm did not come up"
}

# listens PORT. Clients that find the port closed wait a whole second before they try again.
listens() {
    [[ -n $(ss --no-header --listening --tcp "sport = $1") ]]
}

all_nodes_idle() {
    (($(sinfo --noheader --Node --format='%N %t' | sort -u | grep -c ' idle$') == ${#nodes[@]}))
}

# Starts slurmdbd on a database of its own, and gives sacctmgr each line of $accounting.
start_accounting() {
    # A server that starts removes the temporary tables that it finds, so each needs its own tmpdir.
    local database=(--no-defaults --user=root --datadir="$slurm/database" --tmpdir=/run/local) words
    database+=(--innodb-log-file-size=8M)
    mariadb-install-db "${database[@]}" --skip-test-db &>"$slurm/log/install-db" ||
        die "cannot create a database"
    start_daemon mariadbd mariadbd "${database[@]}" --socket=/run/local/mariadb.socket \
        --pid-file=/run/local/mariadb.pid --bind-address=127.0.0.1 --skip-grant-tables
    await_daemons listens 3306
    (umask 077 && cat >"$slurm/slurmdbd.conf") <<EOF
DbdHost=head
SlurmUser=root
PidFile=/run/local/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
EOF
    printf 'AccountingStorage%s\n' Type=accounting_storage/slurmdbd Host=head TRES=gres/gpu >>"$SLURM_CONF"
    start_daemon slurmdbd slurmdbd -D
    await_daemons listens 6819
    while read -ra words; do
        sacctmgr --immediate "${words[@]}" </dev/null >>"$slurm/log/sacctmgr" ||
            die "sacctmgr refuses: ${words[*]}"
    done <<<"add cluster rig"$'\n'"$accounting"
}

start_slurm() {
    mkdir -m 755 /run/munge
    (umask 077 && head -c 128 /dev/urandom >/run/munge/key)
    start_daemon munged munged --foreground --force --key-file=/run/munge/key \
        --seed-file=/run/munge/seed --pid-file=/run/munge/pid
    await_daemons test -S /run/munge/munge.socket.2

    [[ -z $accounting ]] || start_accounting
    start_daemon slurmctld slurmctld -D
    await_daemons listens 6817

    # Up to 24.11, slurmd can crash when it calls a step that is just ending. Without a new one,
    # the job would stay in the queue for ever.
    local node slurmd="while :; do SLURM_CONF=$SLURM_CONF slurmd -D; sleep 0.1; done"
    for node in "${nodes[@]}"; do
        start_daemon "$node" "$RIG_RSH" "$node" "mount -t tmpfs cgroup /sys/fs/cgroup && $slurmd"
    done
    await_daemons all_nodes_idle
}

partitions=()
while (($# > 0)) && [[ $1 != -- ]]; do
    partitions+=("$1")
    shift
done
((${#partitions[@]} > 0 && $# > 1)) || die "$usage"
shift

# What a surrounding Slurm job exported would be taken for options.
extra_conf=${SLURM_EXTRA_CONF:-} accounting=${SLURM_ACCOUNTING:-} switches=${SLURM_SWITCHES:-}
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" "${!SALLOC_@}"
export SLURM_CONF=$slurm/slurm.conf
# Every such cluster has the same name and head, so rankplan must not remember an earlier one.
export XDG_CACHE_HOME=/run/local/cache
unset RANKPLAN_ASK_SLURM
# Slurm offers munge first, which not every build of PMIx can speak.
export PMIX_MCA_psec=native

start_head
configure_cluster
# Before the nodes, so that NodeName=DEFAULT and PartitionName=DEFAULT lines apply to them.
echo "$extra_conf" >>"$SLURM_CONF"
if [[ -n $switches ]]; then
    echo TopologyPlugin=topology/tree >>"$SLURM_CONF"
    echo "$switches" >"$slurm/topology.conf"
fi
for partition in "${partitions[@]}"; do
    add_partition "$partition"
done
start_slurm
run_on_head "$@"
