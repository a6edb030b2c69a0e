//! A snapshot of every kind of finding, as users see it.

use rankplan_model::finding::Code;

use crate::preflight::BUILD_STAND_INS;
use crate::support::{GENOA, Sandbox};

/// What gives a finding.
enum Case {
    /// Flags of `plan`, on genoa-2x24 unless they name a machine.
    Plan(&'static str),
    /// A script after its first line, and flags of `check`.
    Script(&'static str, &'static str),
    /// A line of shell.
    Shell(&'static str),
    /// Shell commands that prepare the folder, and a script to check there with `--preflight`.
    Preflight(&'static str, &'static str),
    /// A running rank of genoa-2x24, which was given CPU 24: its busy threads' CPUs, and its far MiB.
    Running(&'static [&'static str], u64),
}

fn case(code: Code) -> Case {
    use Case::{Plan, Preflight, Running, Script, Shell};
    match code {
        Code::Assumed => Plan("-n 2 --split l3 --mpi openmpi@3.1"),
        Code::BadIgnore => Script("# rankplan: ignore idle-core\nmpirun -np 2 ./app", ""),
        Code::BatchIndivisible => Plan("-n 12 --batch-size 100 --framework deepspeed"),
        Code::BatchTooSmall => Plan("-N 2 -ppn 12 --batch-size 16"),
        Code::BindingChanged => Running(&["0"], 0),
        Code::BusyThreadsShareCores => Running(&["24"; 4], 0),
        Code::CannotWrite => Preflight("", "mpirun true > logs/run.out"),
        Code::CountOverflow => Plan("-n 48 --collective gatherv:64MiB:u8"),
        Code::CpusNotInherited => Script("#SBATCH -N1 -n4 -c6\nsrun ./app", "--slurm 22.05"),
        Code::CutOff => Script("mpirun -np 4 apptainer exec --cleanenv box.sif ./app", ""),
        Code::DoesNotFit => Plan("--map l3:3 -c 3"),
        Code::EnvConflict => Shell(
            "OMP_NUM_THREADS=3 rankplan run --dry-run --topology genoa-2x24 -n 2 -c 4 -w a -- app",
        ),
        Code::GpuFar => Plan("--topology frontier --rank-cpus 1:2 --gpus-per-rank 2"),
        Code::GpuIsolation => {
            Script("#SBATCH -N1 -n4 --gpus-per-task=1\nsrun ./app", "--topology perlmutter-gpu")
        }
        Code::IdleCores => Plan("-n 2 -c 4"),
        Code::IdleGpus => Plan("--topology polaris -n 2 --gpus-per-rank 1"),
        Code::IdleNodes => Script("#SBATCH -N4 --exclusive\nsrun -N2 -n96 ./app", ""),
        Code::IdleRanks => {
            Script("printf '%s\\n' . . . . 1 9000 1 192 0 1 2 4 > HPL.dat\nmpirun -np 48 xhpl", "")
        }
        Code::IgnoredDirective => Script("#SBATCH -N1\nmodule purge\n#SBATCH -n48\nsrun ./app", ""),
        Code::JobPends => Script("#SBATCH -n48 --time=2-00:00\nsrun ./app", "--site site.toml"),
        Code::JobRefused => Script("#SBATCH -N1 --ntask-per-node=8\nsrun ./app", ""),
        Code::LauncherLimit => {
            Shell("rankplan script --topology genoa-2x24 -N 3 -n 34 --launcher pals -- app")
        }
        Code::LauncherRefuses => Script(
            "#SBATCH -N1 -n48\nBIND=coers\nsrun -n 48 \\\n  --cpu-bind=$BIND $HOME/app > log",
            "",
        ),
        Code::ListWraps => Script("#SBATCH -N1 -n48\nsrun --cpu-bind=map_cpu:0,1 ./app", ""),
        Code::LoginNode => Shell("export HWLOC_SYNTHETIC='core:4 pu:1'; rankplan plan -N 2"),
        Code::MaskOutsideStep => {
            Script("#SBATCH -N1 -n2 --exclusive\nsrun -c1 --cpu-bind=mask_cpu:0x10,0x20 ./app", "")
        }
        Code::MemoryFar => Running(&["24"], 900),
        Code::MissingFile => Preflight("", "mpirun true < case/input"),
        Code::MissingLibrary => Preflight(BUILD_STAND_INS, "mpirun ./moved/for-mpi"),
        Code::MissingProgram => Preflight("", "APP=./solver\nmpirun $APP"),
        Code::MixedTypeBcast => {
            Plan("-n 48 --mpi openmpi@4.1.4 --collective bcast:1MiB:mixed-types")
        }
        Code::NicFar => Plan("--topology down.xml -n 2"),
        Code::NotModelled => Script("mpirun -np $(cat count) ./app", ""),
        Code::NothingChecked => Script("mpirun -np $(cat count) ./app", "--strict"),
        Code::OutOfMemory => Plan("-ppn 48 --memory-per-rank 64G"),
        Code::ParallelShape => Plan("-n 12 --tp 8"),
        Code::PartialNode => Script("#SBATCH -n4\nsrun ./app", ""),
        Code::PiledThreads => Script(
            "export OMP_NUM_THREADS=8 OMP_PROC_BIND=close OMP_PLACES=cores\nmpirun -np 6 --bind-to none ./app",
            "",
        ),
        Code::Placeholder => Script("#SBATCH -N1 -n48 -A <project>\nsrun ./app <input file>", ""),
        Code::ProgramRefuses => Script("mpirun -np 8 gmx_mpi mdrun -dd 2 2 1 -npme 2", ""),
        Code::RendezvousFails => Script(
            "#SBATCH -N2 --ntasks-per-node=1 -c48\nsrun torchrun --nnodes 2 --node-rank $SLURM_NODEID --master-addr $HOSTNAME fit.py",
            "",
        ),
        Code::SeparateJobs => Script(
            "#SBATCH -N2 --ntasks-per-node=1 -c48\nsrun torchrun --nproc-per-node 4 fit.py",
            "",
        ),
        Code::TooManyWorkers => Script("torchrun --nproc-per-node 8 fit.py", "--topology polaris"),
        Code::ScriptError => Script("for n in 1 2; do\n  mpirun -np $n ./app\nfi", ""),
        Code::SharedFiles => Plan("--copies 4 -n 12 -- gmx_mpi mdrun"),
        Code::SharedCores => Script("mpirun -np 2 ./a &\nmpirun -np 2 ./b &\nwait", ""),
        Code::SilentlyChanged => Script("#SBATCH -N1 -n4\nsrun mpirun ./app", ""),
        Code::SplitDegenerate => Plan("-n 12 --split l3 --launcher srun"),
        Code::SplitOverlap => Plan("-ppn 16 -c 3 --split l3"),
        Code::StartsNothing => Script("mpirun -np 3 --map-by ppr:2:package ./app", ""),
        Code::StepsWait => Script("#SBATCH -N1 -n2\nsrun -n1 ./a &\nsrun -n1 ./b &\nwait", ""),
        Code::Straddle => Plan("-ppn 16 -c 3"),
        Code::ThreadSetting => {
            Script("export OMP_PLACES={0-7}\nmpirun -np 6 --map-by slot:pe=8 ./app", "")
        }
        Code::ThreadsShareCores => Script(
            "#SBATCH -N1 -n16 -c8 --exclusive\nexport OMP_NUM_THREADS=8\nsrun ./app",
            "--topology perlmutter-cpu",
        ),
        Code::TooFewThreads => {
            Script("#SBATCH -N1 -n6 -c8\nexport OMP_NUM_THREADS=1\nsrun lmp -sf omp -in in.lj", "")
        }
        Code::TooManyThreads => {
            Script("export OMP_NUM_THREADS=8\nmpirun -np 6 --bind-to core ./app -in x > log", "")
        }
        Code::TrafficMismatch => Script("mpirun -np 12 ./app", "--grid 4x4"),
        Code::UnevenEpoch => Plan("-n 3 --framework pytorch --samples 50000"),
        Code::UnevenRanks => Plan("--map l3:3/3/2 -c fill"),
        Code::UnevenShards => {
            Plan("-n 35 -ppn 16 --framework marian --parameters 1000003 --sharding global")
        }
        Code::UnmeantCopies => Script("#SBATCH -N1 -c8 --exclusive\nsrun python trial.py", ""),
        Code::UnknownModule => Preflight(
            "printf '#!/bin/sh\\necho Unable to locate a modulefile for \\\\\"$3\\\\\" >&2' > cmd
            chmod +x cmd; export MODULES_CMD=$PWD/cmd",
            "set -e\nmodule load gcc/4\nmpirun true",
        ),
        Code::VersionDependent => Script("mpirun -np 4 ./app", "--mpi openmpi@4 --mpi openmpi@5"),
        Code::WrongMpi => Preflight(BUILD_STAND_INS, "mpirun ./for-mpich"),
        Code::WrongProcessor => {
            Preflight("printf 'MZ\\220\\0' > app.exe; chmod +x app.exe", "mpirun ./app.exe")
        }
        Code::WrongNode => Shell(
            "export HWLOC_SYNTHETIC='core:4 pu:1'; rankplan run --topology genoa-2x24 -n 2 -- true",
        ),
    }
}

const SITE: &str = "[partitions.batch]\nmax-time = \"12:00:00\"\n";

#[test]
fn each_finding_reads_as_in_its_snapshot() {
    let host = gethostname::gethostname().into_string().unwrap();
    for &code in Code::ALL {
        let machine = |flags: &str| if flags.contains("--topology") { "" } else { GENOA };
        let (script, line) = match case(code) {
            Case::Plan(flags) => ("", format!("rankplan plan {} {flags}", machine(flags))),
            Case::Script(script, flags) => {
                (script, format!("rankplan check job.sh {} {flags}", machine(flags)))
            }
            Case::Preflight(prepare, script) => {
                (script, format!("{prepare}\nrankplan check job.sh {GENOA} --preflight"))
            }
            Case::Shell(line) => ("", line.to_owned()),
            Case::Running(..) => ("", "rankplan inspect".to_owned()),
        };
        let sandbox = Sandbox::new().file("job.sh", format!("#!/bin/bash\n{script}\n"));
        let sandbox = sandbox
            .file("site.toml", SITE)
            .file("down.xml", crate::descriptions::node_with_a_nic_down())
            .launcher("mpirun", "(Open MPI) 5.0.11");
        let output = match case(code) {
            Case::Running(threads, far) => crate::inspect::findings_of_rank(threads, far),
            _ => sandbox.shell(&line.replace("rankplan check ", "rankplan check -v ")).stdout,
        };

        let title = format!("[{}]: ", code.name());
        let mut lines = output.lines().skip_while(|line| !line.contains(&title));
        let first = lines.next().unwrap_or_else(|| panic!("{line} gives no {title}\n{output}"));
        let first = first.replace(&format!(": {host} "), ": HOST ");
        let rest = lines
            .take_while(|line| line.starts_with(|c: char| c.is_ascii_digit() || " -.".contains(c)));
        let shown = rest.fold(first, |shown, line| shown + "\n" + line);
        insta::with_settings!({ snapshot_path => "../findings", prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(code.name(), shown, &line);
        });
    }
}
