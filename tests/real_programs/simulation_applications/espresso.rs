use fastrand::Rng;

use super::{Outcome, Trial, compare, mpirun, pick, rarely};

const CAUSES: [&str; 5] = [
    "invalid number of pools",
    "band groups",
    "nyfft value incompatible",
    "image parallelization not allowed",
    "mp_start_images",
];
/// Silicon, which is only set up.
const INPUT: &str = "&control\n pseudo_dir = '/usr/share/espresso/pseudo', nstep = 0\n/\n\
    &system\n ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 12\n/\n&electrons\n/\n\
    ATOMIC_SPECIES\nSi 28.086 Si.pz-vbc.UPF\nATOMIC_POSITIONS alat\nSi 0 0 0\nSi 0.25 0.25 0.25\n\
    K_POINTS automatic\n4 4 4 0 0 0\n";

fn job(random: &mut Rng, trial: &Trial) -> String {
    trial.write("si.in", INPUT);
    let mut option = |times, names: &[&str], values: &[u32]| {
        rarely(random, times, |random| {
            format!(" -{} {}", pick(random, names), pick(random, values))
        })
    };
    let options = [
        option(1, &["nk", "npool", "npools"], &[1, 1, 2, 2, 3, 4]),
        option(4, &["nb", "nband", "nbgrp"], &[1, 2, 3]),
        option(4, &["nt", "ntg"], &[1, 2, 3]),
        option(3, &["nd", "ndiag"], &[1, 2, 4, 9]),
        option(8, &["ni", "nimage"], &[1, 2]),
    ];
    let (ranks, from) = (pick(random, &[2, 4, 4, 6, 6]), pick(random, &["-i", "-input", "<"]));
    format!("export OMP_NUM_THREADS=1\n{} pw.x{} {from} si.in", mpirun(ranks), options.concat())
}

/// Where `check` names the ranks that diagonalise, pw.x has as many.
fn has_the_square(outcome: &Outcome) -> bool {
    let messages = outcome.findings.iter().filter_map(|finding| finding["message"].as_str());
    messages.filter_map(|message| message.split_once("diagonalises on ")).all(|(_, rest)| {
        let expected = match rest.split(' ').next().unwrap().parse::<u32>().unwrap().isqrt() {
            1 => "a serial algorithm will be used".to_owned(),
            side => format!("sub-group: {side}* {side} procs"),
        };
        outcome.output.contains(&expected)
    })
}

#[test]
#[ignore = "needs Debian's quantum-espresso and quantum-espresso-data"]
fn pw_stops_where_check_has_an_error() {
    compare("Quantum ESPRESSO", &CAUSES, job, has_the_square);
}
