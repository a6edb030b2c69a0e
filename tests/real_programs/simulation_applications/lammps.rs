use fastrand::Rng;
use itertools::Itertools;

use super::{Trial, compare, mpirun, pick, rarely};

const CAUSES: [&str; 10] = [
    "Specified processors != physical processors",
    "Could not create 3d grid",
    "Could not create twolevel",
    "be a multiple of core count",
    "Processor partitions do not match",
    "Must use -in switch",
    "World variable count",
    "uloop variable count",
    "without KOKKOS package",
    // One rank of a partition may abort before the first has printed why.
    "partitions of processors",
];
const SYSTEM: &str = "region all block 0 20 0 20 -0.5 0.5\ncreate_box 1 all\nmass 1 1\nrun 0\n";

fn job(random: &mut Rng, trial: &Trial) -> String {
    let (size, partitions) = (pick(random, &[1, 2, 2, 3, 4, 4, 6]), pick(random, &[0, 0, 1, 2]));
    let side = pick(random, &[1, 2, size, size]);
    let (mut options, mut input) = (String::new(), rarely(random, 5, |_| "dimension 2\n".into()));
    let first = match random.u32(..5) {
        0 => side.to_string(),
        1 => {
            input += &format!("variable x index {side}\nvariable x index 7\n");
            "$x".to_owned()
        }
        2 => {
            input += "variable px index 5\n";
            options += &format!(" -var px {side}");
            "${px}".to_owned()
        }
        3 => {
            input += &format!("variable twice equal 2*{side} # a comment\n");
            "$(v_twice/2)".to_owned()
        }
        _ => "*".to_owned(),
    };
    let rest = pick(random, &["1 1", "* *", "* 1", "1 *", "2 *", "1 2"]);
    let levels = rarely(random, 8, |_| " grid twolevel 2 * * *".to_owned());
    let only = rarely(random, 4, |_| if partitions > 0 { "partition no 1 " } else { "" }.into());
    let grid = format!("{only}processors {first} &\n  {rest}{levels}\n");
    trial.write("in.grid", &grid);
    input += if random.bool() { &grid } else { "include in.grid\n" };
    input += &rarely(random, 4, |random| {
        let values = (0..pick(random, &[partitions.max(1), 2])).join(" ");
        format!("variable t {} {values}\n", pick(random, &["world", "universe"]))
    });
    trial.write("in.main", input + SYSTEM);

    options += &match partitions {
        0 => String::new(),
        _ if random.bool() => format!(" -partition {partitions}x{size}"),
        _ => format!(" -p{}", format!(" {size}").repeat(partitions as usize)),
    };
    options += &rarely(random, 16, |_| " -sf kk".to_owned());
    let ranks = size * partitions.max(1) + u32::from(random.u32(..8) == 0);
    let from = if random.u32(..6) == 0 { "<" } else { "-in" };

    format!("{} lmp{options} {from} in.main", mpirun(ranks))
}

#[test]
#[ignore = "needs Debian's lammps"]
fn lammps_stops_where_check_has_an_error() {
    compare("LAMMPS", &CAUSES, job, |_| true);
}
