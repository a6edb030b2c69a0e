//! Batch scripts whose binding is at fault, in many ways and spellings.

use fastrand::Rng;
use itertools::Itertools;

use crate::mpi::Mpi;
use crate::rig::GENOA;

/// 32 L3s of 4 cores of 2 threads.
pub const ARCHER2: &str = "archer2";
/// It prints each rank's CPUs and count of threads.
const PROGRAM: &str = "show-affinity OMP_NUM_THREADS";
const PINNED: &str = "export OMP_PLACES=cores OMP_PROC_BIND=close";

#[derive(Debug)]
pub struct FaultyScript {
    pub machine: &'static str,
    pub ranks: u32,
    pub threads: u32,
    pub text: String,
}

/// Each fault is a line of set-up and the launcher's options. `T` stands for the threads of a rank,
/// and `K` for the ranks of a node.
fn faults(mpi: Option<Mpi>) -> &'static [(&'static str, &'static str)] {
    match mpi {
        None => &[
            ("", "-c 1"),
            ("", "--cpus-per-task=1 --cpu-bind=cores"),
            ("", "-uc1 --cpu_bind=threads"),
            ("", "--cpus-per-task T --hint=multithread"),
            ("", "-cT --hint=nomultithread --distribution=block:block"),
            ("", "--cpu-bind=map_cpu:0"),
            ("", "--cpu-bind=mask_cpu:0xf,0xf"),
            ("", "--cpu-bind=map_cpu:0,999"),
            ("export SLURM_CPU_BIND=map_cpu:0,1", ""),
            (PINNED, "--cpu-bind=none"),
        ],
        Some(Mpi::OpenMpi4 | Mpi::OpenMpi5) => &[
            ("", "--bind-to core"),
            ("", "--map-by socket --bind-to core"),
            ("", "--bind-to hwthread"),
            ("", "--map-by ppr:K:node --bind-to core"),
            ("", "--map-by slot:PE=1"),
            ("", "--map-by slot:pe=T"),
            ("", "-N K --bind-to core"),
            ("", "--map-by node --bind-to core --report-bindings"),
            ("", "--map-by core --bind-to l3cache"),
            (PINNED, "--bind-to none"),
            (PINNED, ""),
        ],
        Some(Mpi::Mpich4 | Mpi::Mpich5) => &[
            ("", "-bind-to core"),
            ("", "--bind-to=hwthread"),
            ("", "-bind-to core:T"),
            ("", "-ppn K -bind-to core -map-by socket"),
            ("", "-bind-to user:0"),
            ("", "-binding user:0+1,1+2"),
            ("export HYDRA_BINDING=core", ""),
            (PINNED, ""),
        ],
        Some(Mpi::Intel) => &[
            ("export I_MPI_PIN_DOMAIN=core", ""),
            ("export I_MPI_PIN_DOMAIN='1'", ""),
            ("export I_MPI_PIN_PROCESSOR_LIST=0-15", ""),
            ("", "-genv I_MPI_PIN_DOMAIN core"),
            ("", "-genv I_MPI_PIN_DOMAIN=1"),
            ("export I_MPI_PIN=off OMP_PROC_BIND=close OMP_PLACES=cores", ""),
        ],
    }
}

impl FaultyScript {
    /// For srun, or for the mpirun of `mpi`. Some turn out to be free of fault.
    pub fn new(mpi: Option<Mpi>, rng: &mut Rng) -> Self {
        let (machine, sizes) = match rng.bool() {
            true => {
                (GENOA, &[(2, 8), (4, 4), (6, 3), (6, 7), (6, 8), (12, 2), (12, 3), (12, 4)][..])
            }
            false => (ARCHER2, &[(2, 16), (4, 4), (8, 2), (8, 3), (8, 16), (16, 8)][..]),
        };
        let (nodes, (on_node, threads)) = (rng.u32(1..=2), *pick(rng, sizes));
        let ranks = nodes * on_node;
        let mut lines = vec!["#!/bin/bash".to_owned()];
        let directives = [
            pick(rng, &[format!("-N {nodes}"), format!("--nodes={nodes}")]).clone(),
            format!("--ntasks-per-node={on_node}"),
            "--exclusive".into(),
        ];
        lines.extend(directives.map(|option| format!("#SBATCH {option}")));
        lines.push(match rng.u8(..3) {
            0 => format!("#SBATCH -c {threads}\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK"),
            1 => format!("NT={threads} # for each rank\nexport OMP_NUM_THREADS=\"$NT\""),
            _ => format!("export OMP_NUM_THREADS={threads}"),
        });
        let (setup, options) = pick(rng, faults(mpi));
        lines.push((*setup).to_owned());
        let options = options.replace('T', &threads.to_string()).replace('K', &on_node.to_string());
        let count =
            pick(rng, &[ranks.to_string(), format!("$((SLURM_JOB_NUM_NODES * {on_node}))")])
                .clone();
        let start =
            format!("{} -n {count}", mpi.map_or("srun".into(), |mpi| mpi.name_of("mpirun")));
        lines.push(launch(rng, &start, &options));
        Self { machine, ranks, threads, text: lines.into_iter().join("\n") + "\n" }
    }
}

fn launch(rng: &mut Rng, start: &str, options: &str) -> String {
    let ending =
        *pick(rng, &["", " > out.log\ncat out.log", " < /dev/null &\nwait", " | tee out.log"]);
    match rng.u8(..7) {
        0 => format!("OPTIONS=\"{options}\"\n{start} $OPTIONS {PROGRAM}{ending}"),
        1 => format!("LAUNCH=\"{start} {options}\"\n$LAUNCH {PROGRAM}{ending}"),
        2 => format!("run() {{\n  {start} {options} \"$@\"\n}}\nrun {PROGRAM}{ending}"),
        3 => format!("{start} \\\n    {options} \\\n    {PROGRAM}{ending}"),
        4 => format!("if true; then time {start} {options} {PROGRAM}{ending}\nfi"),
        5 => format!("line=({start} {options})\n\"${{line[@]}}\" {PROGRAM}{ending}"),
        _ => format!("{start} {options} {PROGRAM}{ending}"),
    }
}

fn pick<'a, T>(rng: &mut Rng, all: &'a [T]) -> &'a T {
    &all[rng.usize(..all.len())]
}
