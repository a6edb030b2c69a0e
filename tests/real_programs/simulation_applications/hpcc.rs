use fastrand::Rng;
use itertools::Itertools;

use super::{Outcome, Trial, compare, mpirun, pick};

/// HPCC passes over each test for which it gets no memory, and says so only in its results.
const VERDICT: &str =
    "grep -aE 'Memory allocation failed|^(CommWorldProcs|HPL_np...)=' hpccoutf.txt
    grep -aq Success=1 hpccoutf.txt";

fn job(random: &mut Rng, trial: &Trial) -> String {
    let order =
        if random.u32(..5) < 2 { random.u32(200_000..900_000) } else { random.u32(100..200) };
    let (p, q) = (random.u32(1..=2), random.u32(1..=2));
    let ranks = pick(random, &[p * q, p * q, p * q + 1, (p * q - 1).max(1)]);
    let sizes = [8, 1, order, 1, 32, 0, 1, p, q, 16];
    let method = [1, 2, 1, 4, 1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8];
    let lines = sizes.iter().chain(&method).map(|number| format!("{number}  a label")).join("\n");
    trial.write("hpccinf.txt", format!("a title\nits author\nHPL.out\n{lines}\n"));
    // The megabytes of each rank, where HPCC chooses the size.
    trial.write("hpccmemf.txt", "Process=1\n");
    // The limit stands for the machine's memory, so that nothing is ever swapped or killed.
    format!("ulimit -v 4000000\n{} hpcc\n{VERDICT}", mpirun(ranks))
}

/// It drops its file, or leaves ranks out of the grid, just where `check` warns of that.
fn has_the_grid(outcome: &Outcome) -> bool {
    let number = |name| {
        let value = outcome.output.split(' ').find_map(|word| word.strip_prefix(name));
        value.unwrap().parse::<u32>().unwrap()
    };
    let is_idle = number("HPL_nprow=") * number("HPL_npcol=") < number("CommWorldProcs=");
    outcome.has("silently-changed") == outcome.output.contains("Need at least")
        && outcome.has("idle-ranks") == is_idle
}

#[test]
#[ignore = "needs Debian's hpcc"]
fn hpcc_fails_where_check_has_an_error() {
    compare("HPCC", &["Memory allocation failed"], job, has_the_grid);
}
