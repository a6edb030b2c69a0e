_rankplan() {
    local i cur prev opts cmd
    COMPREPLY=()
    if [[ "${BASH_VERSINFO[0]}" -ge 4 ]]; then
        cur="$2"
    else
        cur="${COMP_WORDS[COMP_CWORD]}"
    fi
    prev="$3"
    cmd=""
    opts=""

    for i in "${COMP_WORDS[@]:0:COMP_CWORD}"
    do
        case "${cmd},${i}" in
            ",$1")
                cmd="rankplan"
                ;;
            rankplan,check)
                cmd="rankplan__subcmd__check"
                ;;
            rankplan,explain)
                cmd="rankplan__subcmd__explain"
                ;;
            rankplan,inspect)
                cmd="rankplan__subcmd__inspect"
                ;;
            rankplan,plan)
                cmd="rankplan__subcmd__plan"
                ;;
            rankplan,rankfile)
                cmd="rankplan__subcmd__rankfile"
                ;;
            rankplan,run)
                cmd="rankplan__subcmd__run"
                ;;
            rankplan,scale)
                cmd="rankplan__subcmd__scale"
                ;;
            rankplan,script)
                cmd="rankplan__subcmd__script"
                ;;
            rankplan,site)
                cmd="rankplan__subcmd__site"
                ;;
            rankplan,splits)
                cmd="rankplan__subcmd__splits"
                ;;
            rankplan,topo)
                cmd="rankplan__subcmd__topo"
                ;;
            rankplan,tune)
                cmd="rankplan__subcmd__tune"
                ;;
            *)
                ;;
        esac
    done

    case "${cmd}" in
        rankplan)
            opts="-h -V --help --version topo plan splits rankfile script run tune check inspect scale site explain"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 1 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__check)
            opts="-p -N -w -q -v -h --only-jobs --topology --site --partition --allowed-cpus --nodes --nodelist --hostfile --mpi --slurm --launcher --env --preflight --no-preflight --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --grid --traffic --fix --diff --unsafe-fixes --line --format --quiet --verbose --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --slurm)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --env)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --line)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table concise json sarif csv svg html" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__explain)
            opts="-h --help assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__inspect)
            opts="-j -q -v -h --jobid --pid --interval --timeout --site --format --quiet --verbose --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --jobid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -j)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --interval)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table concise json sarif csv svg html" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__plan)
            opts="-p -N -w -c -n -h --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --save --format --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json csv svg html" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__rankfile)
            opts="-p -N -w -c -n -o -h --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --output --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__run)
            opts="-p -N -w -c -n -h --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --dry-run --on-mismatch --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --on-mismatch)
                    COMPREPLY=($(compgen -W "stop warn" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__scale)
            opts="-N -p -w -c -n -h --nodes --job --plan --topology --partition --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --program --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --format --strict --ignore --most-nodes --node-group --rankfile --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json csv" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                --most-nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__script)
            opts="-p -N -w -c -n -t -A -J -o -h --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --header --time --account --job-name --qos --directive --setup --into --line --output --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --header)
                    COMPREPLY=($(compgen -W "sbatch pbs bsub flux none" -- "${cur}"))
                    return 0
                    ;;
                --time)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -t)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --account)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -A)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --job-name)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -J)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --qos)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --directive)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --setup)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --into)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --line)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --output)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -o)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__site)
            opts="-h --sinfo --mine --capture --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --sinfo)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --capture)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__splits)
            opts="-p -N -w -c -n -h --level --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --format --strict --ignore --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --level)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json csv" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__topo)
            opts="-p -h --topology --list --allowed-cpus --site --partition --format --help alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json svg html" -- "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
        rankplan__subcmd__tune)
            opts="-p -N -w -c -n -t -A -J -h --list --budget --metric --maximize --baseline --prepare --timeout --fresh --job --plan --topology --partition --nodes --nodelist --hostfile --allowed-cpus --node-gpus --reserve --ntasks-per-node --ranks-per-node --map --rank-cpus --cores-per-rank --cpus-per-task --threads-per-core --use-hwthreads --oversubscribe --gpus-per-rank --ranks-per-gpu --gpu-tiles --order --ntasks --ranks --copies --rankfile --program --node-group --site --grid --traffic --keep-order --mpi --launcher --launcher-path --mca --visible-gpus --bind-threads --bind-nics --mem-bind --preload --preload-take --preload-report --preload-traffic --split --collective --memory-per-rank --framework --framework-config --batch-size --micro-batch --accumulation-steps --samples --drop-last --allow-idle --ranks-per-trainer --devices-per-rank --tp --pp --cp --ep --etp --layers --first-stage-layers --last-stage-layers --embedding-as-layer --loss-as-layer --pipeline-layout --layers-per-virtual-stage --virtual-stages --micro-batch-group --heads --query-groups --experts --sequence-length --parameters --precision --sharding --zero-stage --time --account --job-name --qos --directive --script --save --results --format --strict --ignore --header --setup --help"
            if [[ ${cur} == -* || ${COMP_CWORD} -eq 2 ]] ; then
                COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
                return 0
            fi
            case "${prev}" in
                --budget)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --metric)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --baseline)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --prepare)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --timeout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --job)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --plan)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --topology)
                    COMPREPLY=($(compgen -W "alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3" -- "${cur}"))
                    return 0
                    ;;
                --partition)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -p)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodes)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -N)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --nodelist)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -w)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --hostfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --allowed-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-gpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --reserve)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks-per-node)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --map)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rank-cpus)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cores-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -c)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cpus-per-task)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --threads-per-core)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --gpus-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-gpu)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --order)
                    COMPREPLY=($(compgen -W "core gpu" -- "${cur}"))
                    return 0
                    ;;
                --ranks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ntasks)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -n)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --copies)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --rankfile)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --program)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --node-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --site)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --grid)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mpi)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --launcher)
                    COMPREPLY=($(compgen -W "mpirun srun pals flux intel jsrun torchrun" -- "${cur}"))
                    return 0
                    ;;
                --launcher-path)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --mca)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --visible-gpus)
                    COMPREPLY=($(compgen -W "own all" -- "${cur}"))
                    return 0
                    ;;
                --bind-threads)
                    COMPREPLY=($(compgen -W "close spread" -- "${cur}"))
                    return 0
                    ;;
                --mem-bind)
                    COMPREPLY=($(compgen -W "local preferred interleave" -- "${cur}"))
                    return 0
                    ;;
                --preload-take)
                    COMPREPLY=($(compgen -W "none faster all" -- "${cur}"))
                    return 0
                    ;;
                --preload-traffic)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --split)
                    COMPREPLY=($(compgen -W "node package numa l3 l2 core hwthread unguided" -- "${cur}"))
                    return 0
                    ;;
                --collective)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --memory-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --framework-config)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --batch-size)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --accumulation-steps)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --samples)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ranks-per-trainer)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --devices-per-rank)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --tp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --cp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --ep)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --etp)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --first-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --last-stage-layers)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --pipeline-layout)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --layers-per-virtual-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --virtual-stages)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --micro-batch-group)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --heads)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --query-groups)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --experts)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --sequence-length)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --parameters)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --precision)
                    COMPREPLY=($(compgen -W "fp32 fp16 bf16" -- "${cur}"))
                    return 0
                    ;;
                --sharding)
                    COMPREPLY=($(compgen -W "global local" -- "${cur}"))
                    return 0
                    ;;
                --zero-stage)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --time)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -t)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --account)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -A)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --job-name)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                -J)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --qos)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --directive)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --script)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --save)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --results)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                --format)
                    COMPREPLY=($(compgen -W "table json html" -- "${cur}"))
                    return 0
                    ;;
                --ignore)
                    COMPREPLY=($(compgen -W "assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor" -- "${cur}"))
                    return 0
                    ;;
                --header)
                    COMPREPLY=($(compgen -W "sbatch pbs bsub flux none" -- "${cur}"))
                    return 0
                    ;;
                --setup)
                    COMPREPLY=($(compgen -f "${cur}"))
                    return 0
                    ;;
                *)
                    COMPREPLY=()
                    ;;
            esac
            COMPREPLY=( $(compgen -W "${opts}" -- "${cur}") )
            return 0
            ;;
    esac
}

if [[ "${BASH_VERSINFO[0]}" -eq 4 && "${BASH_VERSINFO[1]}" -ge 4 || "${BASH_VERSINFO[0]}" -gt 4 ]]; then
    complete -F _rankplan -o nosort -o bashdefault -o default rankplan
else
    complete -F _rankplan -o bashdefault -o default rankplan
fi
