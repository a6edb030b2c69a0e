# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_rankplan_global_optspecs
    string join \n h/help V/version
end

function __fish_rankplan_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_rankplan_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_rankplan_using_subcommand
    set -l cmd (__fish_rankplan_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c rankplan -n "__fish_rankplan_needs_command" -s h -l help -d 'Print help'
complete -c rankplan -n "__fish_rankplan_needs_command" -s V -l version -d 'Print version'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "topo" -d 'Show a machine'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "plan" -d 'Show a job\'s binding map, splits and findings'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "splits" -d 'Show the communicator that MPI_Comm_split_type gives each rank'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "rankfile" -d 'Write an Open MPI rankfile'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "script" -d 'Write a batch or shell script, or give one of yours a plan'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "run" -d 'Check a job, launch it, and verify each rank\'s binding'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "tune" -d 'Time a program in several layouts, and find the fastest'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "check" -d 'Say what an existing script, rankfile or command line will really do'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "inspect" -d 'Show the real binding and CPU use of a running job'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "scale" -d 'Show which node counts work'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "site" -d 'Write down what Slurm says of its partitions, nodes and limits, as a site profile'
complete -c rankplan -n "__fish_rankplan_needs_command" -f -a "explain" -d 'Tell the story behind a finding'
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -l allowed-cpus -d 'Show only these OS CPUs, numbered as a job that is confined to them would see them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -s p -l partition -d 'The partition in the site profile' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -l format -d 'How to write the machine' -r -f -a "table\t''
json\t''
svg\t''
html\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -l list -d 'Name the built-in machines and centres'
complete -c rankplan -n "__fish_rankplan_using_subcommand topo" -s h -l help -d 'Print help'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l save -d 'Keep the plan in this file, for --plan; - writes it in place of the report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l format -d 'How to write the plan' -r -f -a "table\t''
json\t''
csv\t''
svg\t''
html\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l level -d 'node, package, numa, l3, l2, core, hwthread or unguided [default: that of --split, else l3]' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l format -d 'How to write the communicators' -r -f -a "table\t''
json\t''
csv\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand splits" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s o -l output -d 'Write to this file, whole or not at all; - is standard output' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand rankfile" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l header -d 'The scheduler\'s directives at the top [default: the launcher\'s scheduler\'s if srun, a site, -p or another of these flags calls for one]' -r -f -a "sbatch\t'#SBATCH lines, for Slurm'
pbs\t'#PBS lines'
bsub\t'#BSUB lines, for LSF'
flux\t'#flux: lines, for flux batch'
none\t'A plain shell script'"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s t -l time -d 'The time limit, as Slurm writes it' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s A -l account -d 'The account to charge' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s J -l job-name -d 'The job\'s name in the queue' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l qos -d 'The quality of service, for Slurm [default: the site\'s]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l directive -d 'Another line for the header, such as \'-l filesystems=home\'; it displaces one for the same option' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l setup -d 'A line of shell for before the launch, such as \'module load gromacs\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l into -d 'Give this script the plan, in place or with -o; its launcher, modules, comments and program stay' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l line -d 'The launch that is to get the plan, in a script that has several' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s o -l output -d 'Write to this file, whole or not at all, and make it executable; - is standard output' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand script" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l on-mismatch -d 'What a rank does when it finds itself on other CPUs than planned' -r -f -a "stop\t'Stop the job'
warn\t'Say so, and go on'"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l dry-run -d 'Print what would be done, and start nothing'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand run" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l budget -d 'The most time that this call may take, as Slurm writes it: 30 is minutes, and 0:30 seconds' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l metric -d 'Compare a number in the output, and not the wall time: the first group in the last line that matches' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l baseline -d 'Your own launcher and its options, such as \'srun -n 64\', as the baseline [default: the job as given]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l prepare -d 'Shell code for before each run, to reset the program\'s files; it is not timed' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l timeout -d 'Stop a run after this time, written as for --budget [default: three times the best run\'s]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s N -l nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s t -l time -d 'The time limit, as Slurm writes it' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s A -l account -d 'The account to charge' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s J -l job-name -d 'The job\'s name in the queue' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l qos -d 'The quality of service, for Slurm [default: the site\'s]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l directive -d 'Another line for the header, such as \'-l filesystems=home\'; it displaces one for the same option' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l script -d 'Write a batch script that runs this tuning, and run nothing; - is standard output' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l save -d 'Keep the winner in this file as a saved plan, for --plan' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l results -d 'Where each tuning gets a folder for its logs, results and reports' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l format -d 'How to write the result' -r -f -a "table\t''
json\t''
html\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l header -d 'The scheduler\'s directives in --script [default: the site\'s, else Slurm\'s]' -r -f -a "sbatch\t'#SBATCH lines, for Slurm'
pbs\t'#PBS lines'
bsub\t'#BSUB lines, for LSF'
flux\t'#flux: lines, for flux batch'
none\t'A plain shell script'"
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l setup -d 'A line of shell for the start of --script, such as \'module load gromacs\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l list -d 'Show the layouts, and run nothing'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l maximize -d 'A higher metric is better'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l fresh -d 'Start anew, even if this tuning was left unfinished'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand tune" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l topology -d 'An hwloc XML file, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s p -l partition -d 'The partition, where the input names none' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l allowed-cpus -d 'The only OS CPUs that a cgroup grants' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s N -l nodes -d 'The nodes of the allocation, for input that has no header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s w -l nodelist -d 'The hosts of that allocation, such as n[1-2] or a:4,b:4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l hostfile -d 'The same, from a file' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l mpi -d 'The MPI; twice to compare [default: the script\'s module, else the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l slurm -d 'Slurm\'s release; twice to compare [default: the site\'s, else 24.11]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l launcher -d 'Whose mpiexec it is, where the line does not tell' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l env -d 'A variable that is set outside the input; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l line -d 'Report only the launch on this line' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l format -d 'How to write the result' -r -f -a "table\t''
concise\t''
json\t''
sarif\t''
csv\t''
svg\t''
html\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l only-jobs -d 'Pass over each FILE that is no job script, as in a folder'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l preflight -d 'Look for the programs, libraries, modules and files on this host [default: if the site is the one at hand]'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l no-preflight -d 'Do not look for them'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l fix -d 'Make the safe fixes in the script, and report what is left'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l diff -d 'Print those fixes as a patch, and change nothing'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l unsafe-fixes -d 'Also make fixes that change the job\'s ranks, nodes, programs or cost, or that guess'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s q -l quiet -d 'One file:line:column line for each finding, and nothing else: --format concise'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s v -l verbose -d 'Also show each launch\'s picture and tables, and the notes in full'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand check" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -s j -l jobid -d 'A running Slurm job, such as 1234, 1234_5 or 1234+1 [default: the job that this is inside]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l pid -d 'A process on this host, such as an mpirun; the ranks below it are shown' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l interval -d 'How long to measure CPU use for' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l timeout -d 'How much longer to wait for Slurm and the nodes' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l site -d 'A site profile or a built-in centre, for its severities [default: $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l format -d 'How to write the result' -r -f -a "table\t''
concise\t''
json\t''
sarif\t''
csv\t''
svg\t''
html\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -s q -l quiet -d 'One file:line:column line for each finding, and nothing else: --format concise'
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -s v -l verbose -d 'Also show every launch, and every thread'
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand inspect" -s h -l help -d 'Print help'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s N -l nodes -d 'The node counts to try, such as 1-128 or 1,2,4,8 [default: from 1 to the job\'s, else the partition\'s, else 64]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l job -d 'A TOML file whose keys are the long flags; flags win' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l plan -d 'A plan kept with `plan --save`' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l topology -d 'An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site\'s, else this host]' -r -F -a "alps\t''
archer2-gpu\t''
archer2\t''
aurora\t''
frontier-64\t''
frontier\t''
genoa-2x24\t''
genoa-2x96\t''
lassen-44\t''
lassen\t''
lumi-c\t''
lumi-g\t''
perlmutter-cpu\t''
perlmutter-gpu\t''
polaris\t''
crux\t''
eiger\t''
frontera\t''
lonestar6\t''
lumi\t''
mahti\t''
perlmutter\t''
stampede3\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s p -l partition -d 'The partition, in the site profile and in a script\'s header' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s w -l nodelist -d 'Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler\'s allocation]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l hostfile -d 'A file of hosts, as Open MPI, Hydra or PBS write it' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l allowed-cpus -d 'The only OS CPUs that the job is granted; rankfile slots are numbered over them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l node-gpus -d 'GPUs on each node, for a topology that shows none [default: the site\'s `gpus`]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l reserve -d 'Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l ranks-per-node -l ntasks-per-node -d 'Ranks on each node; nodes fill in order, and the last may be short' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l map -d 'Ranks in each domain of a level, repeated across the node, such as l3:3/3/2' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l rank-cpus -d 'The OS CPUs of each local rank, such as 0-2:3-5' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s c -l cores-per-rank -d 'Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l cpus-per-task -d 'Hardware threads for each rank, as Slurm counts them' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l threads-per-core -d 'Use only the first N hardware threads of each core' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l gpus-per-rank -d 'GPUs for each rank' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l ranks-per-gpu -d 'Ranks that share each GPU' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l order -d 'How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]' -r -f -a "core\t'By the logical order of their cores'
gpu\t'By the vendor\'s index of their GPUs'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s n -l ranks -l ntasks -d 'Ranks in the whole job' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l copies -d 'Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l program -d 'One of several programs that share the nodes, such as \'-n 588 -c 8\'; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l site -d 'A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l grid -d 'The ranks talk to their neighbours in this grid, numbered as by MPI_Cart_create; options are periodic, periodic=1,1,0, fortran and weights=1,1,4' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l traffic -d 'What the ranks send each other: a CSV of from,to,bytes, or the prefix of Open MPI\'s monitoring files' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l mpi -d 'The MPI library, such as openmpi@4.1.4 or mpich [default: the site\'s, else the one on PATH]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l launcher -d 'What starts the ranks [default: from the surroundings]' -r -f -a "mpirun\t'The MPI\'s own: Open MPI\'s mpirun, or MPICH\'s Hydra'
srun\t'Slurm\'s srun'
pals\t'HPE Cray\'s PALS mpiexec'
flux\t'flux run'
intel\t'Intel MPI\'s mpirun'
jsrun\t'IBM\'s jsrun, under LSF'
torchrun\t'PyTorch\'s torchrun, for one node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l launcher-path -d 'The launcher\'s executable' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l mca -d 'An MCA parameter for Open MPI, which script and run set; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l visible-gpus -d 'Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]' -r -f -a "own\t'A rank sees only its own GPUs'
all\t'Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank\'s own'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l bind-threads -d 'Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core' -r -f -a "close\t'On neighbouring cores'
spread\t'As far apart as the rank\'s cores allow'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l mem-bind -d 'Where each rank\'s memory comes from [default: the kernel\'s choice]' -r -f -a "local\t'Only the NUMA nodes of the rank\'s cores'
preferred\t'The NUMA node of the rank\'s first core, then any'
interleave\t'Round-robin over the NUMA nodes of the rank\'s cores'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l preload-take -d 'Which collectives the runtime takes; implies --preload [default: faster]' -r -f -a "none\t'None: the library only corrects'
faster\t'Those at which the runtime was measured to be faster'
all\t'All that the runtime can do'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l preload-traffic -d 'Write the bytes that each rank sent to each other, for --traffic; implies --preload-report' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l split -d 'The program calls MPI_Comm_split_type at this level: node, package, numa, l3, l2, core, hwthread or unguided' -r -f -a "node\t''
package\t''
numa\t''
l3\t''
l2\t''
core\t''
hwthread\t''
unguided\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l collective -d 'A collective that it calls on all ranks, with the size per rank, such as gather:1GiB:serialized; repeat for each' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l memory-per-rank -d 'The memory that each rank needs, beside the buffers of those collectives' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l framework -d 'Whose rules apply: lbann, deepspeed, megatron, pytorch, horovod or marian' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l framework-config -d 'DeepSpeed\'s configuration in JSON or Hjson, for the batch sizes and precision that no flag gives' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l batch-size -d 'Samples in one step, over all ranks' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l micro-batch -d 'Samples that one rank takes in one pass' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l accumulation-steps -d 'Passes in one step [default: what the batch sizes imply]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l samples -d 'Samples in one epoch' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l ranks-per-trainer -d 'LBANN\'s ranks in each trainer [default: all]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l devices-per-rank -d 'Marian\'s devices in each process [default: the rank\'s GPUs]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l tp -d 'Ranks in each tensor-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l pp -d 'Pipeline stages' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l cp -d 'Ranks in each context-parallel group, or in DeepSpeed\'s sequence-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l ep -d 'Ranks in each expert-parallel group' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l etp -d 'Ranks that share each expert\'s tensors [default: tp, and 1 for DeepSpeed]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l layers -d 'Layers of the model' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l first-stage-layers -d 'Layers in the first stage of the pipeline, if it differs from the others' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l last-stage-layers -d 'Layers in its last stage, if that differs' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l pipeline-layout -d 'What each stage holds, in Megatron-LM\'s notation' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l layers-per-virtual-stage -d 'Layers in each virtual stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l virtual-stages -d 'Virtual stages in each stage of an interleaved pipeline' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l micro-batch-group -d 'Micro-batches that a virtual stage takes in a row [default: pp]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l heads -d 'Attention heads' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l query-groups -d 'Key-value heads of grouped-query attention' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l experts -d 'Experts in each layer' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l sequence-length -d 'Tokens in a sequence' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l parameters -d 'Parameters of the model, such as 125M or 7B' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l precision -d 'The type of weights and gradients [default: fp32]' -r -f -a "fp32\t''
fp16\t''
bf16\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l sharding -d 'Over which ranks the optimizer\'s state is divided' -r -f -a "global\t'All the data-parallel ranks'
local\t'Those of each node'"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l zero-stage -d 'DeepSpeed\'s stage of ZeRO, if it is on' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l format -d 'How to write the table' -r -f -a "table\t''
json\t''
csv\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l ignore -d 'Silence the findings with these codes; may be repeated' -r -f -a "assumed\t''
bad-ignore\t''
batch-indivisible\t''
batch-too-small\t''
binding-changed\t''
busy-threads-share-cores\t''
cannot-write\t''
count-overflow\t''
cpus-not-inherited\t''
cut-off\t''
does-not-fit\t''
env-conflict\t''
gpu-far\t''
gpu-isolation\t''
idle-cores\t''
idle-gpus\t''
idle-nodes\t''
idle-ranks\t''
ignored-directive\t''
job-pends\t''
job-refused\t''
launcher-limit\t''
launcher-refuses\t''
list-wraps\t''
login-node\t''
mask-outside-step\t''
memory-far\t''
missing-file\t''
missing-library\t''
missing-program\t''
mixed-type-bcast\t''
nic-far\t''
not-modelled\t''
nothing-checked\t''
out-of-memory\t''
parallel-shape\t''
partial-node\t''
piled-threads\t''
placeholder\t''
program-refuses\t''
rendezvous-fails\t''
script-error\t''
separate-jobs\t''
shared-cores\t''
shared-files\t''
silently-changed\t''
split-degenerate\t''
split-overlap\t''
starts-nothing\t''
steps-wait\t''
straddle\t''
thread-setting\t''
threads-share-cores\t''
too-few-threads\t''
too-many-threads\t''
too-many-workers\t''
traffic-mismatch\t''
uneven-epoch\t''
uneven-ranks\t''
uneven-shards\t''
unknown-module\t''
unmeant-copies\t''
version-dependent\t''
wrong-mpi\t''
wrong-node\t''
wrong-processor\t''"
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l most-nodes -d 'Nodes [default: the hosts given, else the fewest that hold the job]' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l node-group -d 'Nodes of one kind, such as \'--topology a.xml -N 2 -c 4\'; repeat for each kind' -r
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l rankfile -d 'An Open MPI rankfile that holds the binding' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l use-hwthreads -d 'Count hardware threads, not cores'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l oversubscribe -d 'Let ranks share cores when there are too few'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l gpu-tiles -d 'Count each tile as a GPU, written 0.1'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l keep-order -d 'Report the traffic of --grid or --traffic, but leave the ranks as they are'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l bind-nics -d 'Let each rank use only its nearest NICs, which turns off multi-rail'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l preload -d 'Put rankplan\'s library between the program and MPI, to correct splits and collectives and speed them up'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l preload-report -d 'Print a profile at the program\'s end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l drop-last -d 'The sampler drops the samples that do not divide among the ranks'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l allow-idle -d 'Accept ranks that get no sample'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l embedding-as-layer -d 'The embedding counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l loss-as-layer -d 'The loss counts as a layer when the stages are cut'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -l strict -d 'Make warnings fail like errors'
complete -c rankplan -n "__fish_rankplan_using_subcommand scale" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c rankplan -n "__fish_rankplan_using_subcommand site" -l sinfo -d 'Read this saved output of `sinfo -Nh -o \'%N|%P|%c|%X|%Y|%Z|%m|%G|%l\'`, or - [default: ask Slurm]' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand site" -l capture -d 'Start a short job on one node of each kind, and keep what lstopo sees there in this folder' -r -F
complete -c rankplan -n "__fish_rankplan_using_subcommand site" -l mine -d 'Write your own accounts, and only the QOS that you may use, as `check` has them'
complete -c rankplan -n "__fish_rankplan_using_subcommand site" -s h -l help -d 'Print help'
complete -c rankplan -n "__fish_rankplan_using_subcommand explain" -s h -l help -d 'Print help'
complete -c rankplan -n '__fish_rankplan_using_subcommand topo' -F -a 'alps archer2-gpu archer2 aurora frontier-64 frontier genoa-2x24 genoa-2x96 lassen-44 lassen lumi-c lumi-g perlmutter-cpu perlmutter-gpu polaris crux eiger frontera lonestar6 lumi mahti perlmutter stampede3'
complete -c rankplan -n '__fish_rankplan_using_subcommand explain' -f -a 'assumed bad-ignore batch-indivisible batch-too-small binding-changed busy-threads-share-cores cannot-write count-overflow cpus-not-inherited cut-off does-not-fit env-conflict gpu-far gpu-isolation idle-cores idle-gpus idle-nodes idle-ranks ignored-directive job-pends job-refused launcher-limit launcher-refuses list-wraps login-node mask-outside-step memory-far missing-file missing-library missing-program mixed-type-bcast nic-far not-modelled nothing-checked out-of-memory parallel-shape partial-node piled-threads placeholder program-refuses rendezvous-fails script-error separate-jobs shared-cores shared-files silently-changed split-degenerate split-overlap starts-nothing steps-wait straddle thread-setting threads-share-cores too-few-threads too-many-threads too-many-workers traffic-mismatch uneven-epoch uneven-ranks uneven-shards unknown-module unmeant-copies version-dependent wrong-mpi wrong-node wrong-processor'
