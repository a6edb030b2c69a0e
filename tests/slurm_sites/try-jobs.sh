#!/bin/bash
# try-jobs.sh RANKPLAN: checks and runs each script in this folder, alone on the cluster. NAME.json
# and NAME.csv get the check, and NAME.log what Slurm and the tasks said, with the job's state last.
set -uo pipefail

readonly rankplan=$1
export XDG_CACHE_HOME=$PWD/cache
# A step that would wait for ever fails instead.
export SLURM_IMMEDIATE=3

# await JOB: until it ends, or plainly waits for ever.
await() {
    local start=$SECONDS state reason hosts
    while read -r state reason hosts < <(squeue --noheader --states=all --jobs="$1" --format='%T %r %N'); do
        case $state:$reason in
            RUNNING:* | COMPLETING:* | CONFIGURING:*) ((SECONDS < start + 30)) || break ;;
            PENDING:None | PENDING:Resources | PENDING:Priority) ((SECONDS < start + 5)) || break ;;
            *) break ;;
        esac
        sleep 0.05
    done
    echo "$state $reason $hosts"
}

for script in *.sh; do
    name=${script%.sh}
    "$rankplan" check --format json "$script" >"$name.json"
    "$rankplan" check --format csv "$script" >"$name.csv" 2>/dev/null
    {
        sbatch --test-only "$script"
        if job=$(sbatch --parsable --output="$name.log" --open-mode=append "$script"); then
            await "$job"
            scancel --quiet "$job"
            while [[ -n $(squeue --noheader) ]]; do sleep 0.05; done
        fi
    } >>"$name.log" 2>&1
done
