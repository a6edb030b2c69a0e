//! Every kind of input, damaged at random: the answer is a report or an error, never a crash or a
//! hang. `PROPTEST_CASES` asks for more cases than the quick run has.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{GENOA, Sandbox};

const NUMBERS: &str = "0 1 2 3 7 48 255 65535 65536 2147483647 2147483648 4294967295 4294967296 \
    9223372036854775807 18446744073709551615 18446744073709551616 -1 0.5 1e30 0x1f 007";
const SIGNS: &str = " \t\n\r\"'`\\$(){}[]<>|&;:,.=-+*/#%@!?~é–\u{feff}";

#[derive(Clone, Debug)]
enum Damage {
    Number(String),
    Sign(char),
    Removal,
    /// Puts another piece of the same text in this one's place.
    Copy(Index),
    Truncation,
}

fn damages() -> impl Strategy<Value = Vec<(Index, Damage)>> {
    let damage = prop_oneof![
        8 => select(NUMBERS.split_whitespace().map(String::from).collect_vec()).prop_map(Damage::Number),
        4 => select(SIGNS.chars().collect_vec()).prop_map(Damage::Sign),
        2 => Just(Damage::Removal),
        4 => any::<Index>().prop_map(Damage::Copy),
        1 => Just(Damage::Truncation),
    ];
    proptest::collection::vec((any::<Index>(), damage), 1..4)
}

/// A piece is a number, a word or one other character.
fn damaged(text: &str, damages: &[(Index, Damage)]) -> String {
    let characters = text.chars().collect_vec();
    let belong_together = |a: &char, b: &char| {
        (a.is_numeric() && b.is_numeric()) || (a.is_alphabetic() && b.is_alphabetic())
    };
    let mut pieces = characters.chunk_by(belong_together).map(String::from_iter).collect_vec();
    let numbers =
        pieces.iter().positions(|piece| piece.starts_with(char::is_numeric)).collect_vec();
    for (place, damage) in damages {
        let at = place.index(pieces.len());
        match damage {
            Damage::Number(number) => pieces[*place.get(&numbers)].clone_from(number),
            Damage::Sign(sign) => pieces[at].push(*sign),
            Damage::Removal => pieces[at].clear(),
            Damage::Copy(source) => pieces[at] = source.get(&pieces).clone(),
            Damage::Truncation => pieces[at..].fill(String::new()),
        }
    }
    pieces.concat()
}

/// Damages one of `samples`, and has `line_for` make the call from it. The text is also in `input`.
fn survives(samples: &[impl AsRef<str>], line_for: impl Fn(&str) -> String) {
    let machine = include_str!("../../examples/node.xml");
    let sandbox = Sandbox::new().file("node.xml", machine).file("site.toml", SITE);
    let answer = |text: &str| {
        fs::write(sandbox.path("input"), text).unwrap();
        sandbox.run_confined(&line_for(text))
    };
    for sample in samples {
        let intact = answer(sample.as_ref());
        assert!(intact.status < 2, "{}: {}", sample.as_ref(), intact.stderr);
    }
    let cases = std::env::var("PROPTEST_CASES").map_or(40, |cases| cases.parse().unwrap());
    let rng_seed = RngSeed::Fixed(332);
    let config = Config { cases, rng_seed, max_shrink_iters: 0, ..Config::default() };
    let mut runner = TestRunner::new(Config { failure_persistence: None, ..config });
    let result = runner.run(&(any::<Index>(), damages()), |(sample, damages)| {
        let text = damaged(sample.get(samples).as_ref(), &damages);
        let output = answer(&text);
        prop_assert!(output.status <= 2, "status {}: {}\n{text}", output.status, output.stderr);
        prop_assert!(output.status < 2 || !output.stderr.is_empty(), "no cause for:\n{text}");
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn file_survives(samples: &[impl AsRef<str>], line: &str) {
    survives(samples, |_| line.to_owned());
}

/// A space parts words, and nothing else has a meaning.
fn line_survives(start: &str, samples: &[&str]) {
    survives(samples, |text| format!("{start} {}", shlex::try_join(text.split(' ')).unwrap()));
}

const SITE: &str = include_str!("../../examples/site.toml");

#[test]
fn flags() {
    line_survives(
        "",
        &[
            "plan --topology genoa-2x24 -N 3 --map l3:3/3/2 -c 2 --reserve l3:1 --split l3",
            "plan --topology lumi-g -n 35 --ranks-per-gpu 2 --threads-per-core 1 --format html",
            "splits --topology archer2 --rank-cpus 0-2:3-5:9 --allowed-cpus 0-63 --mpi mpich@4.0.2",
            "plan --topology alps -n 64 --tp 4 --pp 2 --cp 1 --ep 2 --layers 24 --batch-size 512 \
             --micro-batch 2 --samples 1000 --parameters 7e9 --sharding local --framework megatron",
            "plan --topology lassen -n 8 --collective gather:540MB:u8 --collective bcast:4MB:mixed-types",
            "script --topology aurora -w x[1-2]c[08-11],y7 -ppn 12 -t 1-02:30 --launcher pals -- app",
            "scale --topology genoa-2x24 -N 1-4,8,16 -ppn 6 --batch-size 50",
        ],
    );
}

#[test]
fn launch_lines() {
    line_survives(
        "check --topology frontier --",
        &[
            "mpirun -np 8 -H a:4,b:4 --map-by ppr:1:numa:pe=3 --rank-by core --bind-to core app",
            "mpirun -np 2 --cpu-set 1-4 --mca rmaps_base_oversubscribe 1 app : -np 3 other",
            "mpiexec.hydra -n 6 -ppn 3 -hosts a:2,b -bind-to user:1+2,3-5,9 -map-by core:2 app",
            "mpiexec -n 8 --ppn 4 --depth 7 --cpu-bind list:1-7:9-15:17,18:25 app",
            "srun -N 2 -n 16 -c 7 --gpus-per-task 1 --gpu-bind map_gpu:4,5*2 -m plane=2 app",
            "srun -n 2 --mem 4G -t 1:30 --cpu-bind mask_cpu:0xfe,0xfe00*1 numactl -C 1-3 app",
            "flux run -N 2 -n 8 -c 7 -g 1 app",
        ],
    );
}

#[test]
fn job_scripts() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).sorted();
    let scripts = paths.map(|path| fs::read_to_string(path).unwrap()).collect_vec();
    file_survives(&scripts, "check --topology lumi-g input");
}

#[test]
fn rankfiles() {
    let samples = [
        "rank 0=a slot=0-2\nrank 1=a slot=1:0,2\n# 3\nrank 2=+n1 slot=0:*;1:1\nrank 3=b slot=S0:C1\n",
        "rank 0=n1 slot=0-1\nrank 1=n1 slot=2,4\nrank 2=n2 slot=0-1\n",
    ];
    file_survives(&samples, &format!("check {GENOA} --mpi openmpi@4.1.4 --mpi openmpi@5 input"));
    file_survives(&samples[1..], &format!("plan {GENOA} --rankfile input"));
}

#[test]
fn hostfiles() {
    let samples = ["n1 slots=4 max_slots=8\nn2 slots=4 # 2\n", "n1:4\nn2:4\nn[03-04]\n"];
    file_survives(&samples, &format!("plan {GENOA} -n 8 --hostfile input"));
    file_survives(&samples[..1], &format!("check {GENOA} -- mpirun -np 6 --hostfile input app"));
}

#[test]
fn traffic() {
    let samples = [
        "from;to;bytes\n0;5;1.024\n7;2;2,5\n",
        "# POINT TO POINT\nE\t0\t5\t64 bytes\t1 msgs sent\nI\t7\t2\t8 bytes\t1 msgs sent\n",
    ];
    file_survives(&samples, &format!("plan {GENOA} -N 2 -n 8 --traffic input"));
    line_survives(
        &format!("plan {GENOA} -N 2 -n 8"),
        &["--grid 2x4:periodic=0,1:weights=3,0.5:fortran"],
    );
}

#[test]
fn job_files_and_saved_plans() {
    file_survives(&[include_str!("../../examples/job.toml")], "plan --site site.toml --job input");
    for command in ["plan --format html", "rankfile", "script --launcher srun"] {
        let program = if command.starts_with("script") { "-- app" } else { "" };
        file_survives(
            &[include_str!("plan-v1.json")],
            &format!("{command} --plan input {program}"),
        );
    }
}

#[test]
fn site_profiles_and_sinfo() {
    file_survives(&[SITE], "check --site input -- srun -N 2 -n 8 --mem 1G -t 10 app");
    file_survives(&[include_str!("../../examples/sinfo.txt")], "site --sinfo input");
}

#[test]
fn deepspeed_configs() {
    let config = r#"{"train_batch_size": 64, "train_micro_batch_size_per_gpu": 2,
        "gradient_accumulation_steps": 4, "zero_optimization": {"stage": 3, "zero_hpz_partition_size": 4}}"#;
    file_survives(&[config], &format!("plan {GENOA} -n 8 --deepspeed-config input"));
}

#[test]
fn machines() {
    let samples =
        [include_str!("../../topologies/polaris.xml"), include_str!("../../topologies/aurora.xml")];
    file_survives(&samples, "plan --topology input --gpus-per-rank 1");
    let described = [crate::descriptions::OLD_LSCPU, crate::descriptions::SCONTROL];
    file_survives(&described, "plan --topology input -n 4");
    file_survives(
        &["CPU NODE SOCKET CORE L2:L3\n0 0 0 0 0:0\n1 0 0 1 1:0\n"],
        "plan --topology input",
    );
    let synthetic = ["package:2 [numa(memory=16GiB)] l3:3 core:4 pu:2(indexes=core:pu)"];
    survives(&synthetic, |text| {
        format!("plan -n 5 --topology {}", shlex::try_quote(text).unwrap())
    });
}

#[test]
fn programs_behind_the_launcher() {
    let bodies = [
        "srun -N2 -n2 torchrun --nnodes 1:2 --nproc-per-node 4 --rdzv-backend c10d --rdzv-endpoint $(hostname):29500 \
         pretrain_gpt.py --tensor-model-parallel-size 2 --pipeline-model-parallel-size 2 --num-layers 24 \
         --num-layers-per-virtual-pipeline-stage 3 --global-batch-size 64 --micro-batch-size 2 --num-experts 8",
        "deepspeed --num_gpus 3 --bind_cores_to_rank --bind_core_list 0-5,8-13 fit.py",
        "printf 'num_processes: 4\\nnum_machines: 1\\ndistributed_type: MULTI_GPU\\n' >a.yaml\n\
         accelerate launch --config_file a.yaml --gradient_accumulation_steps 2 fit.py",
        "OMP_NUM_THREADS=4,2 OMP_PLACES='{0:2}:4:2,!{6}' OMP_PROC_BIND=spread,close srun -n 2 -c 8 app",
        "KMP_AFFINITY='granularity=fine,proclist=[0-6:2,{1,3}],explicit' GOMP_CPU_AFFINITY='0 3 4-15:2' srun -n 2 app",
        "srun -n 4 apptainer exec -eB /a:/b --env A=1,B=2 --pwd /b box.sif numactl -N 0-1 taskset 0xf0 app",
        "rankplan run -N 2 --ranks-per-node 4 -c 8 --gpus-per-rank 1 -- app",
        "srun -n 8 -c 4 gmx_mpi mdrun -ntomp 4 -npme 2 -dd 3 2 1 -pin on -pinoffset 2 -pinstride 2",
        "srun -n 8 pw.x -ni 2 -nk 2 -nb 2 -nd 1",
        "printf 'variable x index 2\\nprocessors $x * 2\\npackage omp 2\\n' >in\nsrun -n 8 lmp -in in -p 2x4 -k on g 4 t 2",
        "mkdir system; printf 'n 2;\\nnumberOfSubdomains 8;\\nmethod simple;\\ncoeffs { n ($n 2 2); }\\n' >system/decomposeParDict\n\
         decomposePar; srun -n 8 simpleFoam -parallel",
        "printf '&domains\\n max_dom = 2, e_we = 150, 2*91, e_sn = 130, 91,\\n nproc_x = 2, nproc_y = 4 /\\n' >namelist.input\n\
         srun -n 8 wrf.exe",
        "printf '%s\\n' a b out 6 1 9000 1 64 0 2 '2 1' '4 8' 16.0 >HPL.dat\nsrun -n 8 xhpl",
    ];
    let header = "#!/bin/bash\n#SBATCH -N 2 --gpus-per-node 4 --exclusive\n";
    let scripts = bodies.map(|body| format!("{header}{body}\n"));
    file_survives(&scripts, "check --topology perlmutter-gpu --preflight input");
}
