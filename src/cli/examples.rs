//! The examples of `--help` and the man pages: a caption, then a command. The tests run each one
//! in the `examples` folder.

pub const TOPO: &str = "\
Examples:
  Name the built-in machines:
    rankplan topo --list
  Show a node that was captured with `lstopo --of xml`:
    rankplan topo --topology node.xml
  Describe a node in one line:
    rankplan topo --topology 'package:2 [numa] l3:4 core:8 pu:2' --format json";

pub const PLAN: &str = "\
Examples:
  Three, three and two ranks in the L3 caches of each package:
    rankplan plan --topology genoa-2x24 --map l3:3/3/2
  One rank for each GPU of 64 nodes:
    rankplan plan --topology frontier -N 64 --gpus-per-rank 1
  An ensemble of 100 jobs, each with two GPUs:
    rankplan plan --topology frontier --copies 100 -n 2 --gpus-per-rank 1
  A job file on a site's default partition, kept for later:
    rankplan plan --job job.toml --site site.toml --save plan.json";

pub const SPLITS: &str = "\
Examples:
  The L3 communicators of a binding that crosses L3 edges:
    rankplan splits --topology genoa-2x24 --ranks-per-node 16 -c 3 --level l3 --mpi openmpi@4.1.4
  The same on MPICH, a row for each rank:
    rankplan splits --topology genoa-2x24 --ranks-per-node 16 -c 3 --mpi mpich --format csv";

pub const RANKFILE: &str = "\
Examples:
  For two named hosts; the mpirun line comes on standard error:
    rankplan rankfile --topology genoa-2x24 --map l3:3/3/2 -w 'node[1-2]' -o ranks
  For whichever 100 nodes the scheduler grants:
    rankplan rankfile --topology genoa-2x24 --map l3:3/3/2 -N 100 --mpi openmpi@5 > ranks";

pub const SCRIPT: &str = "\
Examples:
  A batch script for Slurm:
    rankplan script --topology lumi-g -N 4 --gpus-per-rank 1 --launcher srun -t 30 -- ./app
  One for PBS and PALS:
    rankplan script --topology polaris -N 2 --gpus-per-rank 1 --launcher pals --header pbs -- ./app
  Eight jobs at once on two nodes, each with its own input:
    rankplan script --topology archer2 -N 2 --copies 8 -n 32 -t 30 -- ./app 'input.{copy}'
  Give a script that you have another layout:
    rankplan script --site site.toml --ranks-per-node 12 --into job.sbatch";

pub const RUN: &str = "\
Examples:
  Start a program that splits by L3, and verify every rank's CPUs:
    rankplan run --map l3:3/3/2 --split l3 -- ./app input.dat
  Two jobs at once, each on half of the cores and with its own input:
    rankplan run --copies 2 -- ./app 'input.{copy}'
  Show what would be started:
    rankplan run --ranks-per-node 12 --dry-run -- ./app
  With no program, run the job's collectives at their real sizes:
    rankplan run -n 8 --collective allreduce:16MiB --collective gather:1MiB";

pub const TUNE: &str = "\
Examples:
  The layouts that would be tried for 16 ranks; without --list, `-- PROGRAM` is timed in each:
    rankplan tune --list --topology genoa-2x24 --ranks-per-node 16
  A batch script that tunes for half an hour, by a time that the program prints:
    rankplan tune --topology archer2 -t 30 -A e123 --metric 'took (\\S+) s' --script - -- ./app -t {threads}
  The layouts that would be tried against your own line:
    rankplan tune --list --topology genoa-2x24 -- mpirun -np 48 ./app";

pub const CHECK: &str = "\
Examples:
  A batch script, against a site's partitions:
    rankplan check --site site.toml job.sbatch
  Every job script below this folder, with a line for each finding:
    rankplan check --site site.toml --quiet --ignore idle-cores .
  A command line, for a program that splits by L3:
    rankplan check --topology genoa-2x24 --split l3 -- mpirun -np 8 --map-by ppr:8:numa:pe=3 ./app
  What an upgrade would change:
    rankplan check --topology genoa-2x24 --mpi openmpi@4.1 --mpi openmpi@5 -- mpirun -np 8 ./app";

pub const INSPECT: &str = "\
Examples:
  All nodes of a Slurm job, from a login node:
    rankplan inspect --jobid 4242
  The ranks below an mpirun on this host, with every thread:
    rankplan inspect --pid 4242 --verbose
  Each rank's and thread's figures over half a second:
    rankplan inspect --pid 4242 --interval 0.5 --format json";

pub const SCALE: &str = "\
Examples:
  How far a batch of 256 goes on nodes with four GPUs:
    rankplan scale --topology lassen --gpus-per-rank 1 --batch-size 256 -N 1-128
  Chosen node counts for a job file, as CSV:
    rankplan scale --job job.toml --site site.toml -N 1,2,4,8 --format csv";

pub const SITE: &str = "\
Examples:
  On a login node, `rankplan site` asks Slurm itself. From the saved output of sinfo:
    rankplan site --sinfo sinfo.txt > draft.toml";

pub const EXPLAIN: &str = "\
Examples:
  List every kind of finding:
    rankplan explain
  Read about one:
    rankplan explain split-overlap";
