use rankplan_model::source::{Edit, Source, Word};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::Wanted;
use crate::registry;

/// From counts such as `N2 n8 p4 c2 g1`, with `x` for whole nodes.
fn wanted(counts: &str) -> Wanted {
    let count = |letter| counts.split(' ').find_map(|it| it.strip_prefix(letter)?.parse().ok());
    Wanted {
        nodes: count('N'),
        tasks: count('n'),
        tasks_per_node: count('p'),
        cpus_per_task: count('c'),
        gpus_per_node: count('g'),
        whole_nodes: counts.contains('x'),
        ..Wanted::default()
    }
}

fn edited(script: &str, wanted: &Wanted) -> Option<String> {
    let script = Source::new(Some("job.sh".into()), script);
    let edits = registry::scheduler_of(&script).unwrap().ask_for(&script, &[], wanted)?;
    Some(Edit::apply(&edits, &script.whole()))
}

/// Each case has its directives with `|` between them. They are tried as files are really saved.
#[track_caller]
fn assert_edits(mark: &str, cases: &[(&str, &str, &str)]) {
    for (old, counts, new) in cases {
        for (start, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let script = |header: &str| {
                let lines: String = header.split('|').map(|it| format!("{mark} {it}\n")).collect();
                format!("{start}#!/bin/bash\n{lines}./app").replace('\n', ending)
            };
            let wanted = wanted(counts);
            assert_eq!(edited(&script(old), &wanted), Some(script(new)), "{old}: {counts}");
        }
    }
}

#[test]
fn sbatch_values_change_in_place_in_any_spelling() {
    assert_edits(
        "#SBATCH",
        &[
            ("-N1 -n 4  # small", "N2 n8", "-N2 -n 8  # small"),
            ("--nod\\es=1|--tasks-per-node '4'", "N2 p8", "--nod\\es=2|--tasks-per-node '8'"),
            ("-n 2|-n 4", "n8", "-n 2|-n 8"),
            ("--nodes=<nodes>", "N3", "--nodes=3"),
            ("-N 2|--gres=gpu:a100:1,tmp:5", "g4", "-N 2|--gres=gpu:a100:4,tmp:5"),
            ("-N 2|--gres=gpu", "g4", "-N 2|--gres=gpu:4"),
            ("-N 2|-G 2", "g4", "-N 2|-G 8"),
            (
                "-N 2 -n 4 --gpus-per-task=1",
                "p2 g4",
                "-N 2 -n 4 --gpus-per-task=2|--ntasks-per-node=2",
            ),
            ("--tres-per-task=cpu=2", "c8", "--tres-per-task=cpu=8"),
            ("-N 1|--exclusive=user", "x", "-N 1|--exclusive"),
            ("-N 2 --exclusive", "N2 c1 x", "-N 2 --exclusive"),
        ],
    );
}

#[test]
fn a_new_sbatch_line_follows_its_kin_in_their_style() {
    assert_edits(
        "#SBATCH",
        &[
            ("-N 1|-t 5", "n42", "-N 1|-n 42|-t 5"),
            ("-N1|-t5", "n4 c2 x", "-N1|-n4|-c2|--exclusive|-t5"),
            ("  --nodes 1 # one|--time 5", "c2", "  --nodes 1 # one|  --cpus-per-task 2|--time 5"),
            (
                "--time=5|--output=log",
                "N2 p4",
                "--time=5|--output=log|--nodes=2|--ntasks-per-node=4",
            ),
        ],
    );
}

#[test]
fn what_would_contradict_is_adjusted_or_removed() {
    assert_edits(
        "#SBATCH",
        &[
            ("-N 2|--ntasks-per-node=4", "n16", "-N 2|--ntasks-per-node=8"),
            ("-N 2|--ntasks-per-node=4", "n15", "-N 2|-n 15|--ntasks-per-node=8"),
            ("-N 2|-n 8|--ntasks-per-node=4", "p6", "-N 2|-n 12|--ntasks-per-node=6"),
            ("-N 2|-n 8|--ntasks-per-node=4", "N1", "-N 1|-n 8|--ntasks-per-node=8"),
            ("-N 1|--cpus-per-gpu=4 # each|-t 5", "c2", "-N 1|-c 2|-t 5"),
            ("-N 1 --oversubscribe -o log", "x", "-N 1 -o log|--exclusive"),
            ("-o log -s", "x", "-o log|--exclusive"),
            ("-n 3|--gpus-per-task=1", "g4", "-n 3|--gpus-per-node=4"),
        ],
    );
}

#[test]
fn pbs_chunks_and_nodes_get_their_resources() {
    assert_edits(
        "#PBS",
        &[
            ("-l nodes=4", "n8 c8", "-l nodes=4:ppn=16"),
            ("-l nodes=1:ppn=2,walltime=5", "N2 p4 g1", "-l nodes=2:ppn=4:gpus=1,walltime=5"),
            ("-l nodes=1", "x", "-l nodes=1|-l naccesspolicy=singlejob"),
            ("-l select=2:ncpus=4:mem=4gb", "n16", "-l select=2:ncpus=8:mem=4gb:mpiprocs=8"),
            (
                "-l select=2:ncpus=48:mpiprocs=2",
                "p4 c2",
                "-l select=2:ncpus=48:mpiprocs=4:ompthreads=2",
            ),
            ("-l select=ncpus=4", "N2", "-l select=2:ncpus=4"),
            ("-l select=2|-l place=scatter", "x", "-l select=2|-l place=scatter:excl"),
            ("-l ncpus=4", "n48", "-l ncpus=48"),
            ("-N a", "N2 p4", "-N a|-l select=2:ncpus=4:mpiprocs=4"),
        ],
    );
}

#[test]
fn lsf_flux_and_grid_engine_get_their_slots() {
    assert_edits(
        "#BSUB",
        &[
            ("-nnodes 1", "N2 p4 c2 x", "-nnodes 2"),
            ("-n 4|-R \"span[ptile=2]\"", "N2 n16", "-n 16|-R \"span[ptile=8]\""),
            ("-n 4|-R \"span[hosts=1]\"", "N2 n16", "-n 16|-R \"span[ptile=8]\""),
            ("-n 4|-W 5", "c2 g1 x", "-n 4|-R \"affinity[core(2)]\"|-gpu num=1|-x|-W 5"),
        ],
    );
    assert_edits(
        "#flux:",
        &[
            ("--nodes=1", "N2 p4 x", "--nodes=2|--exclusive"),
            ("-N 2 -n 4", "n8 c2 g4", "-N 2 -n 8|-c 2|-g 1"),
        ],
    );
    assert_edits("#$", &[("-pe mpi 4 # slots", "n8 c2", "-pe mpi 16 # slots")]);
}

#[test]
fn limits_and_names_are_set_and_stay_text() {
    let wanted = Wanted {
        time: Some(TimeLimit::Minutes(90)),
        memory_per_node: Some(Mebibytes(4096)),
        partition: Some("big".into()),
        account: Some("a b".into()),
        further: vec!["--qos=long".into(), "--output=new.log".into()],
        ..Wanted::default()
    };
    let old =
        "#!/bin/bash\n#SBATCH -t 1:30:00 -p small -A x -o old.log\n#SBATCH --mem-per-cpu=1G\n";
    let new = "#!/bin/bash\n#SBATCH -t 1:30:00 -p big -A 'a b' -o new.log\n#SBATCH --mem=4096M\n#SBATCH -q long\n";
    assert_eq!(edited(old, &wanted).as_deref(), Some(new));
}

#[test]
fn a_value_from_sbatchs_command_line_is_edited_there() {
    let script = Source::new(Some("job.sh".into()), "#!/bin/bash\n#SBATCH -N 1\n");
    let line = Source::new(None, "-N2").whole();
    let slurm = registry::scheduler_of(&script).unwrap();
    let edits = slurm.ask_for(&script, &[Word::from(line.clone())], &wanted("N4")).unwrap();
    assert_eq!(edits, [Edit::new(line.slice(2..3), "4")]);
}

#[test]
fn jobs_of_several_parts_are_left_alone() {
    assert_eq!(edited("#SBATCH -N 1\n#SBATCH hetjob\n#SBATCH -N 2\n", &wanted("n4")), None);
    assert_eq!(edited("#PBS -l select=1:ncpus=2+1:ncpus=4\n", &wanted("n4")), None);
}
