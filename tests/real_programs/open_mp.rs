//! The threads that `check` reports, against those of real OpenMP runtimes on faked machines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;
use rankplan_testing::{ROOT, captured, rigs};
use serde_json::Value;

/// With a core's threads numbered far apart, next to each other, and with packages in turn.
const MACHINES: [&str; 5] = [
    "pack:2 l3:2 [numa] core:4 pu:2(indexes=2*16:1*2)",
    "pack:2 [numa] l3:2 core:3 pu:2",
    "pack:2 [numa] l3:1 core:6 pu:1(indexes=6*2:1*6)",
    "pack:2 [numa] l3:4 core:6 pu:2(indexes=2*48:1*2)",
    "pack:1 [numa] l3:2 core:4 pu:4",
];
const BINDS: [&str; 9] =
    ["true", "false", "close", "spread", "spread", "master", "primary", "SPREAD,close", "tight"];

#[derive(Clone, Debug)]
struct Case {
    machine: usize,
    /// The rank's first core and number of cores, modulo the node's. Nothing for all.
    cores: Option<(usize, usize)>,
    has_one_thread_per_core: bool,
    variables: Vec<(&'static str, String)>,
}

/// As `--format json` names it.
#[derive(Clone, Copy, PartialEq)]
enum Runtime {
    Gnu,
    Llvm,
}

fn places(runtime: Runtime) -> impl Strategy<Value = String> {
    // LLVM's runtime can be told of packages, cores and threads only.
    let names = ["threads", "cores", "cores", "sockets", "ll_caches", "numa_domains"];
    let names = select(names[..if runtime == Runtime::Gnu { 6 } else { 4 }].to_vec());
    let named = (names, weighted(0.3, 1..7_u32)).prop_map(|(name, count): (&str, Option<u32>)| {
        count.map_or(name.to_owned(), |count| format!("{name}({count})"))
    });
    let tail = || {
        let tail = weighted(0.5, (1..7_u32, weighted(0.5, select(vec![-1, 1, 2, 4, 16]))));
        tail.prop_map(|tail: Option<(u32, Option<i32>)>| match tail {
            Some((length, Some(stride))) => format!(":{length}:{stride}"),
            Some((length, None)) => format!(":{length}"),
            None => String::new(),
        })
    };
    let member = (0..24_u32, tail()).prop_map(|(cpu, tail): (u32, _)| format!("{cpu}{tail}"));
    let place =
        (vec(member, 1..3), tail()).prop_map(|(all, tail)| format!("{{{}}}{tail}", all.join(",")));
    let odd = ["{0-3}", "0,2,4:3", "{0:4,!1},{4:4}", "{0}:8,!{3}"];
    let odd = select(odd[..if runtime == Runtime::Gnu { 4 } else { 2 }].to_vec());
    prop_oneof![6 => named, 4 => vec(place, 1..4).prop_map(|all| all.join(",")), 1 => odd.prop_map(String::from)]
}

fn cpu_list(separator: &'static str) -> impl Strategy<Value = String> {
    let item =
        (0..12_u32, 0..9_u32, 1..4_u32).prop_map(|(first, more, stride): (u32, u32, u32)| {
            match (more, stride) {
                (..3, _) => first.to_string(),
                (_, 1) => format!("{first}-{}", first + more),
                _ => format!("{first}-{}:{stride}", first + more),
            }
        });
    vec(item, 1..4).prop_map(move |items| items.join(separator))
}

fn kmp_affinity() -> impl Strategy<Value = String> {
    let orders = [
        "compact",
        "compact,1,0",
        "compact,0,3",
        "compact,2",
        "scatter",
        "scatter,1,2",
        "balanced",
        "none",
    ];
    let order = prop_oneof![
        4 => select(orders.to_vec()).prop_map(String::from),
        1 => cpu_list(",").prop_map(|list| format!("proclist=[{list},{{2,3}}],explicit")),
    ];
    let modifiers =
        ["", "", "granularity=fine,", "granularity=fine,", "granularity=core,", "norespect,"];
    (select(modifiers.to_vec()), order).prop_map(|(modifier, order)| format!("{modifier}{order}"))
}

fn cases(runtime: Runtime) -> impl Strategy<Value = Case> {
    let count = || (1..20_u32).prop_map(|count| count.to_string());
    let own = match runtime {
        Runtime::Gnu => prop_oneof![cpu_list(" "), cpu_list(",")]
            .prop_map(|it| ("GOMP_CPU_AFFINITY", it))
            .boxed(),
        Runtime::Llvm => kmp_affinity().prop_map(|it| ("KMP_AFFINITY", it)).boxed(),
    };
    let counts = prop_oneof![8 => count(), 1 => count().prop_map(|count| count + ",2")];
    let variables = (
        weighted(0.85, counts.prop_map(|it| ("OMP_NUM_THREADS", it))),
        weighted(0.1, count().prop_map(|it| ("OMP_THREAD_LIMIT", it))),
        weighted(0.65, select(BINDS.to_vec()).prop_map(|it| ("OMP_PROC_BIND", it.to_owned()))),
        weighted(0.65, places(runtime).prop_map(|it| ("OMP_PLACES", it))),
        weighted(0.35, own),
    );
    let cores = weighted(0.75, (prop_oneof![Just(0), 0..48_usize], 1..13_usize));
    let all = (0..MACHINES.len(), cores, prop::bool::weighted(0.3), variables).prop_map(
        |(machine, cores, has_one_thread_per_core, (a, b, c, d, e))| Case {
            machine,
            cores,
            has_one_thread_per_core,
            variables: [a, b, c, d, e].into_iter().flatten().collect(),
        },
    );
    all.prop_filter("has no exact model", Case::is_modelled)
}

/// A machine as hwloc, libgomp and libomp each read it.
struct Machine {
    folder: PathBuf,
    topology: Topology,
}

impl Machine {
    fn new(folder: PathBuf, synthetic: &str) -> Self {
        fs::create_dir(&folder).unwrap();
        rigs::write_xml(synthetic, &folder.join("node.xml"));
        let topology = captured(&folder.join("node.xml"));
        let write = |path: String, text: &dyn std::fmt::Display| {
            fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), format!("{text}\n")).unwrap();
        };
        let mut cpu_info = String::new();
        for cpu in topology.cpus().iter() {
            let [(package, packages), (_, cache), (core, siblings)] =
                [Level::Package, Level::L3, Level::Core].map(|level| {
                    topology
                        .domains(level)
                        .into_iter()
                        .find_position(|it| it.contains(cpu))
                        .unwrap()
                });
            write(format!("cpu/cpu{cpu}/topology/core_siblings_list"), &packages);
            write(format!("cpu/cpu{cpu}/topology/thread_siblings_list"), &siblings);
            write(format!("cpu/cpu{cpu}/cache/index0/level"), &3);
            write(format!("cpu/cpu{cpu}/cache/index0/shared_cpu_list"), &cache);
            cpu_info +=
                &format!("processor : {cpu}\nphysical id : {package}\ncore id : {core}\n\n");
        }
        write("cpuinfo".into(), &cpu_info.trim_end());
        write("node/online".into(), &format!("0-{}", topology.numa.len() - 1));
        for node in &topology.numa {
            write(format!("node/node{}/cpulist", node.os_index), &node.cpus);
        }
        Self { folder, topology }
    }
}

impl Case {
    /// docs/check-threads.md names the others.
    fn is_modelled(&self) -> bool {
        let has = |part: &str| {
            self.variables.iter().any(|(name, value)| *name == part || value.contains(part))
        };
        let has_count_and_order = has("OMP_NUM_THREADS") && !has("none") && !has("balanced");
        (!has("norespect") || has_count_and_order) && (!has("balanced") || self.cores.is_none())
    }

    fn cpus(&self, topology: &Topology) -> CpuSet {
        let cores = topology.threads_by_core();
        let (first, count) = self.cores.unwrap_or((0, cores.len()));
        let threads = if self.has_one_thread_per_core { 1 } else { usize::MAX };
        let own = cores.iter().skip(first % cores.len()).take(count);
        own.flat_map(|core| core.iter().copied().take(threads)).collect()
    }

    fn command(&self, machine: &Machine) -> Vec<String> {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let binder = ["taskset".into(), "-c".into(), self.cpus(&machine.topology).to_string()];
        binder.into_iter().chain(["env".into()]).chain(variables).collect()
    }

    /// The CPUs of each thread. Nothing if the program stops.
    fn real(&self, machine: &Machine, program: &Path) -> Option<String> {
        let mut rig = rigs::rig("on-machine.sh", 60, [machine.folder.join("node.xml")]);
        rig.args(self.command(machine)).arg(program);
        rig.env("FAKE_SYSFS", &machine.folder)
            .env("KMP_CPUINFO_FILE", machine.folder.join("cpuinfo"));
        let output = rig.env("OMP_WAIT_POLICY", "passive").output().unwrap();
        let is_refused = String::from_utf8_lossy(&output.stderr).contains("Thread creation failed");
        assert!(output.status.success() || is_refused, "{self:?}: {output:?}");
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().into())
    }

    /// The same. Nothing if a thread is pinned to a CPU that the node lacks.
    fn predicted(&self, machine: &Machine, runtime: Runtime) -> Option<String> {
        let mut check = Command::new(env!("CARGO_BIN_EXE_rankplan"));
        check.args("check --format json --mpi openmpi@5 --topology node.xml".split(' '));
        check.args("-- mpirun -np 1 --bind-to none".split(' ')).args(self.command(machine));
        let output = check.arg("./app").env_clear().current_dir(&machine.folder).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let messages =
            report["findings"].as_array().unwrap().iter().map(|it| it["message"].to_string());
        if messages.into_iter().any(|message| message.contains("which the job does not hold")) {
            return None;
        }
        let threads = &report["launches"][0]["threads"][0];
        let name = if runtime == Runtime::Gnu { "gnu" } else { "llvm" };
        let pinned =
            threads["pinned"].as_array().into_iter().flatten().find(|it| it["runtime"] == name);
        Some(match pinned {
            Some(pinned) => {
                pinned["cpus"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).join(" ")
            }
            None => vec![self.cpus(&machine.topology); threads["count"].as_u64().unwrap() as usize]
                .iter()
                .join(" "),
        })
    }
}

fn compare(runtime: Runtime, library: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (object, program) =
        (folder.path().join("show-threads.o"), folder.path().join("show-threads"));
    let source = format!("{ROOT}/tests/rigs/show-threads.c");
    let cc = |arguments: &mut Command| assert!(arguments.status().unwrap().success());
    cc(Command::new("cc")
        .args(["-fopenmp", "-Wall", "-Wextra", "-Werror", "-c", &source, "-o"])
        .arg(&object));
    cc(Command::new("cc").arg(&object).args(["-rdynamic", library, "-o"]).arg(&program));
    let machines = (0..)
        .zip(MACHINES)
        .map(|(index, it)| Machine::new(folder.path().join(format!("{index}")), it));
    let machines = machines.collect_vec();

    let cases = rigs::cases(cases(runtime), 30);
    let mut stopped = 0;
    let differing = cases.iter().filter_map(|case| {
        let machine = &machines[case.machine];
        let (real, predicted) = (case.real(machine, &program), case.predicted(machine, runtime));
        stopped += usize::from(real.is_none());
        let line = case.command(machine).join(" ");
        (real != predicted).then(|| {
            format!("machine {}: {line}\n  real {real:?}\n  ours {predicted:?}", case.machine)
        })
    });
    let differing = differing.collect_vec();
    println!(
        "{} of {} agree; the program stops in {stopped}",
        cases.len() - differing.len(),
        cases.len()
    );
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
#[ignore = "needs hwloc and a C compiler"]
fn threads_land_where_libgomp_puts_them() {
    compare(Runtime::Gnu, "-lgomp");
}

/// `RANKPLAN_TEST_LIBOMP` may name another build, such as Intel's `libiomp5.so`.
#[test]
#[ignore = "needs hwloc, a C compiler and libomp"]
fn threads_land_where_libomp_puts_them() {
    compare(
        Runtime::Llvm,
        &std::env::var("RANKPLAN_TEST_LIBOMP").unwrap_or("-l:libomp.so.5".into()),
    );
}
