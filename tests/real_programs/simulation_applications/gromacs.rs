use std::fs;

use fastrand::Rng;
use itertools::{Itertools, iproduct};

use super::{Trial, compare, mpirun, pick, rarely};

const CAUSES: [&str; 12] = [
    "have different values",
    "compiled without thread-MPI",
    "total number of threads",
    "total threads",
    "You need to",
    "separate PME ranks with only",
    "request a parallel simulation",
    "contains a large prime factor",
    "does not match the number of PP ranks",
    "not a multiple of the number of simulations",
    "single simulation case",
    "proper external MPI library",
];

/// A thin gas of ions with PME, in a box that is wide enough for any grid here.
fn run_input() -> Vec<u8> {
    let trial = Trial::new();
    let atom = |(number, (x, y, z)): (usize, (u8, u8, u8))| {
        let [x, y, z] = [x, y, z].map(|step| f32::from(step) * 4.0 + 1.0);
        let name = ["P", "M"][number % 2];
        format!("{:5}{:<5}{name:>5}{:5}{x:8.3}{y:8.3}{z:8.3}\n", number / 2 + 1, "ION", number + 1)
    };
    let atoms = iproduct!(0..4, 0..4, 0..4).enumerate().map(atom).join("");
    trial.write("conf.gro", format!("ions\n64\n{atoms}16 16 16\n"));
    trial.write(
        "topol.top",
        "[ defaults ]\n1 2\n[ atomtypes ]\nA 20 0 A 0.3 0.5\n[ moleculetype ]\nION 1\n[ atoms ]\n\
         1 A 1 ION P 1 0.1\n2 A 1 ION M 2 -0.1\n[ system ]\nions\n[ molecules ]\nION 32\n",
    );
    trial.write("grompp.mdp", "nsteps = 0\ncoulombtype = PME\nfourierspacing = 0.25\n");
    trial.prepare("gmx grompp -maxwarn 2");
    fs::read(trial.0.path().join("topol.tpr")).unwrap()
}

fn job(random: &mut Rng, trial: &Trial, input: &[u8]) -> String {
    for folder in [".", "a", "b", "c"] {
        trial.write(&format!("{folder}/topol.tpr"), input);
    }
    let (threads, is_mpi) = (random.u32(1..=2), random.u32(..3) > 0);
    let ranks: u32 =
        pick(random, if is_mpi { &[1, 2, 3, 4, 4, 6, 6, 8, 13, 14] } else { &[1, 2, 3, 4] });
    let pme = if random.u32(..3) == 0 { random.u32(0..=2) } else { 0 };
    let mut options = format!(" -ntomp {threads}");
    if pme > 0 {
        options += &format!(" -npme {pme}");
    }
    options += &rarely(random, 4, |random| {
        let cells = pick(random, &[ranks, ranks.saturating_sub(pme), 4]).clamp(1, 8);
        let rows = if cells % 2 == 0 { 2 } else { 1 };
        format!(" -dd {} {rows} 1", cells / rows)
    });
    options += &rarely(random, if is_mpi { 4 } else { 12 }, |random| {
        format!(" -multidir {}", pick(random, &["a b", "a b", "a b c", "a"]))
    });
    options += &rarely(random, if is_mpi { 12 } else { 2 }, |random| {
        format!(" -nt {}", pick(random, &[ranks * threads, ranks * threads, ranks, 5]))
    });
    options += &rarely(random, 10, |random| format!(" -ntomp_pme {}", random.u32(1..=2)));
    let variable = rarely(random, 3, |random| {
        format!("export OMP_NUM_THREADS={}\n", pick(random, &[threads, threads, 3]))
    });
    match is_mpi {
        true => format!("{variable}{} gmx_mpi mdrun{options}", mpirun(ranks)),
        false => format!("{variable}gmx mdrun -ntmpi {ranks}{options}"),
    }
}

#[test]
#[ignore = "needs Debian's gromacs"]
fn mdrun_stops_where_check_has_an_error() {
    let input = run_input();
    compare("GROMACS", &CAUSES, |random, trial| job(random, trial, &input), |_| true);
}

/// mdrun is shown a machine that is not this one, and logs the CPU that it chooses for each thread.
#[test]
#[ignore = "needs Debian's gromacs"]
fn mdrun_pins_its_threads_where_check_says() {
    let (input, machine) = (run_input(), "pack:2 core:4 pu:2");
    for (ranks, options) in [
        (1, "-ntomp 2"),
        (2, "-ntomp 3"),
        (2, "-ntomp 5"),
        (2, "-ntomp 2 -pinoffset 3"),
        (1, "-ntomp 3 -pinstride 4"),
        (4, ""),
    ] {
        let trial = Trial::new();
        trial.write("topol.tpr", &input);
        let mdrun = format!("gmx_mpi mdrun -pin on {options} -debug 1");
        let findings = trial.check(
            machine,
            &format!("mpirun -np {ranks} --cpu-set 7 --oversubscribe taskset -c 15 {mdrun}"),
        );
        let details = findings.iter().filter_map(|finding| finding["details"][0].as_str());
        let said = details.filter_map(|it| it.split_once("threads on CPUs ")).exactly_one();
        let said: rankplan_model::cpuset::CpuSet = said.ok().unwrap().1.parse().unwrap();

        let real = format!("{} env HWLOC_SYNTHETIC='{machine}' {mdrun} > log 2>&1", mpirun(ranks));
        let (_, log) = trial.run(&format!("{real}; grep -h 'On rank  0, thread' *.debug"));
        let cpus = log.split(' ').tuple_windows().filter(|&(word, _)| word == "core");
        let cpus = cpus.map(|(_, cpu)| cpu).join(",");
        assert_eq!(Ok(said), cpus.parse().map_err(drop), "{ranks} x {mdrun}: {log}");
    }
}

#[test]
#[ignore = "needs GROMACS and two cores; see tests/real.sh"]
fn inspect_catches_an_mdrun_that_pins_itself_after_it_was_verified() {
    let (trial, rankplan) = (Trial::new(), env!("CARGO_BIN_EXE_rankplan"));
    trial.write("topol.tpr", run_input());
    let is_caught = |pin| {
        let (_, report) = trial.run(&format!(
            "rm -f md.log
            {rankplan} run --launcher-path mpirun.openmpi --rank-cpus 1 -- \
                gmx_mpi mdrun -pin {pin} -ntomp 1 -nsteps -1 -maxh 0.03 >log 2>&1 &
            until grep -qs 'Started mdrun' md.log; do sleep 0.1; done
            {rankplan} inspect --pid $!; kill $!; wait"
        ));
        assert!(report.contains("1 rank on 1 node"), "{report}");
        report.contains("rank 0 was given CPU 1, and has 1 thread on CPU 0")
    };
    assert_eq!(["on", "off"].map(is_caught), [true, false]);
}
