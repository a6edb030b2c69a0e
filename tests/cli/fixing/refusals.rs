//! Slips in a header or on a launch line, and the edit that each gets.

use super::resources::{assert_offers, at_site, script};
use super::support::offers;
use crate::support::Sandbox;

#[test]
fn useless_fix_equals_sign() {
    for directive in ["--account=[my budget]", "--time=00:30:00 (1)"] {
        let old = script(&format!("@{directive} ; srun ./app"));
        assert_offers(&offers("--topology archer2", &old, "placeholder"), &[]);
    }
    for directive in ["--account=my budget", "--time=00:30:00 x", "--output=my log"] {
        assert_offers(&at_site("", &format!("@{directive} ; srun ./app"), "job-refused"), &[]);
    }
}

#[test]
fn a_slip_in_a_directive_is_mended() {
    for (code, old, new) in [
        ("job-refused", "@--job-name=my job", "safe: @--job-name=\"my job\""),
        ("job-refused", "@-J a test -t 5", "safe: @-J \"a test\" -t 5"),
        ("job-refused", "@--time=30 half an hour", "@--time=30 # half an hour"),
        ("job-refused", "@--exclusive user", "safe: @--exclusive=user"),
        ("job-refused", "@--node=2", "safe: @--nodes=2"),
        ("job-refused", "@--ntask 4", "safe: @--ntasks 4"),
        ("job-refused", "@--mem=4 GB", "safe: @--mem=4GB"),
        ("job-refused", "@--mail-type=BEGIN, END, FAIL", "safe: @--mail-type=BEGIN,END,FAIL"),
        ("job-refused", "@--walltime=5", "safe: @--time=5"),
        ("job-refused", "@--workdir=/a", "safe: @--chdir=/a"),
        ("job-refused", "@--time=30min", "safe: @--time=00:30:00"),
        ("silently-changed", "@-o ${SLURM_JOB_ID}_$USER.log", "safe: @-o %j_%u.log"),
        ("ignored-directive", "@-n 1 ; cd run ; @-J a", "safe: @-n 1 ; @-J a ; cd run"),
        ("ignored-directive", "cd run ; @-n 4 ; @-t 5", "@-n 4 ; @-t 5 ; cd run"),
    ] {
        let offered = at_site("", &format!("{old} ; srun ./app"), code);
        assert_offers(&offered, &[&format!("{new} ; srun ./app")]);
    }
}

#[test]
fn a_variable_that_only_the_user_knows_is_left_to_them() {
    for directive in ["-A $PROJECT", "-o $SCRATCH/$USER.log"] {
        assert_offers(&at_site("", &format!("@{directive} ; srun ./app"), "silently-changed"), &[]);
    }
}

#[test]
fn the_interpreter_becomes_the_first_line() {
    let rest = "#SBATCH -n 1\nsrun ./app\n";
    for (old, new) in [
        ("", "#!/bin/bash\n"),
        ("\n  #!/bin/zsh -l\n", "#!/bin/zsh -l\n"),
        ("# !/bin/sh\n", "#!/bin/sh\n"),
        ("# A job\n#!/bin/sh\n", "#!/bin/sh\n# A job\n"),
    ] {
        let first =
            offers("--topology genoa-2x24", &format!("{old}{rest}"), "job-refused").remove(0);
        assert_eq!((first.script, first.is_safe), (format!("{new}{rest}"), true));
    }
}

#[test]
fn other_schedulers_slips_are_mended() {
    for (code, old, new) in [
        ("job-refused", "#PBS -l select=1,walltime=2h", "safe: #PBS -l select=1,walltime=02:00:00"),
        ("job-refused", "#PBS -l select = 1", "safe: #PBS -l select=1"),
        ("job-refused", "#PBS -l select=1,place=scater", "safe: #PBS -l select=1,place=scatter"),
        ("job-refused", "#PBS -l select=1,mem=4gb", "#PBS -l select=1:mem=4gb"),
        ("job-refused", "#PBS -l select=1 ; #PBS -l ncpus=4", "#PBS -l select=1:ncpus=4"),
        ("job-pends", "#PBS -l select=1:ncpus=64", "#PBS -l select=1:ncpus=48"),
        ("ignored-directive", "#PBS -N a ; cd b ; #PBS -q c", "#PBS -N a ; #PBS -q c ; cd b"),
        ("job-refused", "#BSUB -n 1 -W 1:30:00", "safe: #BSUB -n 1 -W 1:30"),
        ("job-refused", "#flux: -N 1 -t 1:30:00", "safe: #flux: -N 1 -t 90m"),
    ] {
        let offered = offers("--topology genoa-2x24", &script(&format!("{old} ; ./app")), code);
        assert_offers(&offered, &[&format!("{new} ; ./app")]);
    }
}

#[test]
fn a_slip_on_a_launch_line_is_mended() {
    for (flags, code, old, new) in [
        ("", "launcher-refuses", "srun -gres=none ./app", "safe: srun --gres=none ./app"),
        ("", "launcher-refuses", "srun -l \\  ;  -u \\\t ;  ./app", "srun -l \\ ;  -u \\ ;  ./app"),
        (
            "--slurm 22.05",
            "cpus-not-inherited",
            "srun ./app",
            "safe: srun --cpus-per-task=$SLURM_CPUS_PER_TASK ./app",
        ),
    ] {
        let with_header = |line: &str| line.replacen("srun", "@-n 4 ; @-c 4 ; srun", 1);
        assert_offers(&at_site(flags, &with_header(old), code), &[&with_header(new)]);
    }
}

#[test]
fn a_header_is_edited_where_the_value_came_from() {
    let sandbox = Sandbox::new().file("job.sh", script("@-N 1 ; @--exclusive ; srun -n 96 ./app"));
    let finding =
        sandbox.finding("check --topology genoa-2x24 -- sbatch -N1 job.sh", "launcher-refuses");
    assert_eq!(finding["fixes"][0]["replacement"], "sbatch -N2 job.sh");
}
