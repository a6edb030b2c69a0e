use rankplan_model::job::Partition;
use rankplan_model::source::{Edit, Text, Word};
use rankplan_testing::commands::command;

use super::{LineEditor, Purpose};
use crate::testing::{SMT, Scene};
use crate::{Call, Cluster, Surroundings, registry, slurm};

fn with_editor<T>(mpi: &str, line: &str, then: impl Fn(&LineEditor) -> Option<T>) -> Option<T> {
    let (nodes, (environment, words)) = (&Scene::on(SMT).nodes, &command(line));
    let machine = &|_: &Partition| nodes.machine.clone();
    let (cluster, mpi) = (Cluster::new(slurm::USUAL, None, machine), mpi.parse().unwrap());
    let surroundings = Surroundings { cluster, nodes, grant: None, is_command_line: true, mpi };
    let call = Call { words, environment, read_file: &|_| None };
    let launcher = registry::recognise(&call)?.with_mpi(surroundings.mpi.library);
    then(&launcher.editor(&call, &surroundings)?)
}

fn applied(editor: &LineEditor) -> Option<String> {
    let whole = editor.words()[0].written.as_ref()?.source().whole();
    Some(Edit::apply(&editor.edits()?, &whole))
}

/// `line` with `new` as its only options that bind.
fn rebound(mpi: &str, line: &str, new: &str) -> Option<String> {
    let new: Vec<Word> = new.split_whitespace().map(Word::from).collect();
    with_editor(mpi, line, |editor| applied(&editor.replacing(|it| it.purpose.is_binding(), &new)?))
}

#[test]
fn an_option_keeps_its_spelling_and_its_place() {
    for (mpi, line, new, edited) in [
        ("mpich", "srun -c2 -l ./a -c 2", "--cpus-per-task=8", "srun -c8 -l ./a -c 2"),
        ("mpich", "srun -lc 2 ./a", "--cpus-per-task=8", "srun -lc 8 ./a"),
        ("mpich", "srun --cpus-per-t '2' ./a", "-c 8", "srun --cpus-per-t '8' ./a"),
        ("mpich", "srun --cpu_bind=none ./a", "--cpu-bind=cores", "srun --cpu_bind=cores ./a"),
        (
            "openmpi@4.1",
            "mpirun -map-by numa a",
            "--map-by numa:pe=2",
            "mpirun -map-by numa:pe=2 a",
        ),
        (
            "openmpi@5.0",
            "mpirun --prtemca mapby numa a",
            "--map-by slot",
            "mpirun --prtemca mapby slot a",
        ),
        ("mpich", "mpiexec --BINDING=core a", "-bind-to core:2", "mpiexec --BINDING=core:2 a"),
        ("cray-mpich", "mpiexec -d 2 -n 4 a", "--depth=8", "mpiexec -d 8 -n 4 a"),
        ("mpich", "flux run -c2 -n4 a", "--cores-per-task=4", "flux run -c4 -n4 a"),
        ("mpich", "jsrun -n4 -bnone a", "--bind rs", "jsrun -n4 -brs a"),
    ] {
        assert_eq!(rebound(mpi, line, new).as_deref(), Some(edited));
    }
}

#[test]
fn a_new_option_takes_the_place_of_one_that_is_dropped_or_follows_the_others() {
    for (mpi, line, new, edited) in [
        (
            "openmpi@4.1",
            "mpirun --bind-to core -np 2 a",
            "--map-by slot:pe=2",
            "mpirun --map-by slot:pe=2 -np 2 a",
        ),
        (
            "openmpi@4.1",
            "mpirun -np 2 a : -np 1 b",
            "--bind-to none",
            "mpirun -np 2 --bind-to none a : -np 1 b",
        ),
        (
            "mpich",
            "srun -lc4 -o $LOG -- ./a",
            "--hint=nomultithread",
            "srun -l --hint=nomultithread -o $LOG -- ./a",
        ),
        ("mpich", "srun -o $LOG -- ./a", "-c 2", "srun -o $LOG -c 2 -- ./a"),
        ("mpich", "srun ./a", "-c 2", "srun -c 2 ./a"),
        (
            "mpich",
            "mpiexec -n 1 a : -map-by numa -n 1 b",
            "-bind-to core",
            "mpiexec -n 1 -bind-to core a : -n 1 b",
        ),
    ] {
        assert_eq!(rebound(mpi, line, new).as_deref(), Some(edited));
    }
}

#[test]
fn values_that_read_alike_stay_with_their_options() {
    let change = |editor: &LineEditor| {
        let shorter = editor.without(|it| it.purpose == Purpose::Nodes)?;
        applied(&shorter.with(&["-c".into(), "2".into()])?)
    };
    let edited = with_editor("mpich", "srun -N '2' -n \"2\" ./a", change);
    assert_eq!(edited.as_deref(), Some("srun -n \"2\" -c 2 ./a"));
}

#[test]
fn a_count_is_set_for_the_first_program_alone() {
    let change = |editor: &LineEditor| applied(&editor.with(&["-np".into(), "4".into()])?);
    let edited = with_editor("openmpi@5.0", "mpirun -n 2 a : -n 2 b", change);
    assert_eq!(edited.as_deref(), Some("mpirun -n 4 a : -n 2 b"));
}

#[test]
fn a_proposed_variable_is_written_as_one() {
    let value = Text::joined([&"numa:pe=".into(), &Text::proposed("$T", 4)], "");
    let change =
        |editor: &LineEditor| applied(&editor.with(&["--map-by".into(), value.clone().into()])?);
    for (line, edited) in [
        ("mpirun a", "mpirun --map-by numa:pe=$T a"),
        ("mpirun --map-by numa a", "mpirun --map-by numa:pe=$T a"),
        ("mpirun --map-by numa:pe=2 a", "mpirun --map-by numa:pe=$T a"),
        ("mpirun --map-by 'numa:pe=2' a", "mpirun --map-by numa:pe=$T a"),
    ] {
        assert_eq!(with_editor("openmpi@4.1", line, change).as_deref(), Some(edited));
    }
}

#[test]
fn a_line_that_may_have_other_options_is_not_edited() {
    assert_eq!(rebound("mpich", "srun $FLAGS ./a", "-c 2"), None);
    assert_eq!(rebound("openmpi@4.1", "mpirun $FLAGS ./a", "--bind-to none"), None);
    assert_eq!(rebound("mpich", "srun -n 1 a : -n 1 b", "-c 2"), None);
    assert_eq!(rebound("mpich", "mpiexec -n 2 a", "--depth 2"), None);
}
