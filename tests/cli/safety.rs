//! A fix is called safe only if it changes nothing but the fault.

use crate::support::{GENOA, Sandbox, list, text};

const HEADER: &str = "#!/bin/bash\n#SBATCH -N1 --exclusive --array=1-8\n";

/// The safety of the first fix with edits, and the script's `body` after it.
fn first_fix(body: &[u8]) -> Option<(String, String)> {
    let mut script = [HEADER.as_bytes(), body, b"\n"].concat();
    let sandbox = Sandbox::new().file("job", &script);
    let report = sandbox.json(&format!("check {GENOA} --mpi openmpi@4.1.4 job"));
    let mut fixes = list(&report["findings"]).iter().flat_map(|finding| list(&finding["fixes"]));
    let fix = fixes.find(|fix| fix.get("edits").is_some())?;
    for edit in list(&fix["edits"]).iter().rev() {
        let [start, end] = ["start", "end"].map(|key| edit["span"][key].as_u64().unwrap() as usize);
        script.splice(start..end, text(&edit["text"]).bytes());
    }
    let script = String::from_utf8(script).unwrap();
    Some((text(&fix["safety"]).into(), script[HEADER.len()..].trim_end().into()))
}

#[test]
fn a_safe_fix_keeps_variables_and_the_launches_that_were_right() {
    for (body, old, new) in [
        (
            "mpirun --wdir=$PWD/case$SLURM_ARRAY_TASK_ID ./a",
            "=$PWD/case$SLURM_ARRAY_TASK_ID",
            r#" "$PWD"/case"$SLURM_ARRAY_TASK_ID""#,
        ),
        ("for n in 2 4 8; do mpirun --np=$n ./a; done", "--np=$n", r#"-np "$n""#),
        ("for n in 2 4; do srun –n$n ./a; done", "–n$n", r#"-n"$n""#),
        ("srun –w$(hostname) ./a", "–w$(hostname)", r#"-w"$(hostname)""#),
        ("for b in none coers; do srun --cpu-bind=$b ./a; done", "coers", "cores"),
        ("f() { srun --cpu-bind=$1 ./a; }; f none; f coers", "coers", "cores"),
        ("srun --cpu-bind=${B:-coers} ./a", "coers", "cores"),
        ("O=--ntaks=$SLURM_CPUS_ON_NODE; srun $O ./a; srun $O ./b", "ntaks", "ntasks"),
        ("#SBATCH --time=2hours", "2hours", "02:00:00"),
        ("#SBATCH --mem=1.5GiB", "1.5GiB", "1536M"),
        ("#SBATCH ntasks=2", "ntasks", "--ntasks"),
        ("#SBATCH --job-name my job", "my job", r#""my job""#),
    ] {
        assert_eq!(first_fix(body.as_bytes()), Some(("safe".into(), body.replace(old, new))));
    }
}

#[test]
fn a_fix_that_changes_more_or_may_mean_something_else_is_unsafe() {
    for body in [
        "for m in 1 1.5; do srun --mem=${m}G ./a; done",
        "o='-n 2 -c 2'; srun $o --cpu-bind=map_cpu:0,30 ./a; srun $o ./b",
        "R='srun -n 4'; $R ./a & $R ./b & wait; $R ./c",
        "#SBATCH --cpus-per-node=4",
        "#SBATCH --ntsk=4",
        "#SBATCH -J \"run --ntasks=4",
    ] {
        let fix = first_fix(body.as_bytes());
        assert!(fix.as_ref().is_none_or(|(safety, _)| safety == "unsafe"), "{body}: {fix:?}");
    }
}

#[test]
fn no_edit_is_offered_that_would_spoil_a_value() {
    let bodies: [&[u8]; 4] = [
        b"#SBATCH --account=<account> (1)",
        b"#SBATCH --time=1month",
        b"#SBATCH --mem=-1.5G",
        b"mpirun --wdir=caf\xe9 ./a",
    ];
    for body in bodies {
        assert_eq!(first_fix(body), None, "{}", body.escape_ascii());
    }
}
