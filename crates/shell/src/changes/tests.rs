use rankplan_model::source::Source;

use super::Change::{self, Build, Launch, Mode, Named, Output, Program};
use super::Changes;
use crate::{State, follow, parse};

fn after(script: &str) -> Changes {
    let text = Source::new(Some("job".into()), format!("{script}\ngo")).whole().into();
    let trace = follow(&parse(text).unwrap(), State::default(), &|_| None, &|it| it[0] == "go");
    trace.invocations[0].state.changes.clone()
}

#[test]
fn each_command_changes_what_it_names_or_may_reach() {
    let cases: [(&str, Option<Change>); 36] = [
        ("chmod -R u+w case", Some(Mode)),
        ("srun bash build.sh", Some(Program)),
        ("date; cat case/in; grep x case/in > log; mkdir -p out $DIR; echo > $LOG", None),
        ("cp case/in saved; cp ../other case/; sed s/a/b/ case/in; rm -f $X log.*", None),
        ("foamDictionary case/in -entry n -value; git status; conda activate x", None),
        ("cc -o app app.c; srun -n 2 hostname; python --version", None),
        ("cp other case/in", Some(Named)),
        ("cp $SOURCE/in case", Some(Named)),
        ("cp -t case ../in ../more", Some(Named)),
        ("cp -r ../case .", Some(Named)),
        ("cd case; ln -s ../../in; cd ..", Some(Named)),
        ("rsync -a $SOURCE/ case/", Some(Named)),
        ("(cd case && cp ../all/* .)", Some(Named)),
        ("mv case old", Some(Named)),
        ("gunzip case/in.gz", Some(Named)),
        ("sed -Ei s/a/b/ case/in other", Some(Named)),
        ("foamDictionary case/in -entry n -set 4", Some(Named)),
        ("if [ -f x ]; then python make.py --to=case/in; fi", Some(Named)),
        ("echo more >> case/in", Some(Named)),
        ("srun -N 1 cp /data/in case/in", Some(Named)),
        ("echo 1 > case/in; dos2unix case/in", Some(Named)),
        ("cp other case/in; ./prepare; echo 1 > case/in", None),
        ("cp other $WORK/case/in", Some(Program)),
        ("cp $FILE case/", Some(Program)),
        ("cp other /home/me/case/in", Some(Program)),
        ("./prepare", Some(Program)),
        ("./sync", Some(Program)),
        ("x=$(./prepare)", Some(Program)),
        ("mpirun -np 2 ./app cat", Some(Launch)),
        ("srun python train.py", Some(Launch)),
        ("make -j", Some(Build)),
        ("tar xf all.tar", Some(Build)),
        ("python -m pip install .", Some(Build)),
        ("blockMesh; runApplication decomposePar; mpirun -np 2 icoFoam -parallel", Some(Output)),
        ("source settings.sh", Some(Output)),
        ("source venv/bin/activate", None),
    ];
    for (script, right) in cases {
        assert_eq!(after(script).since_written("case/in"), right, "{script}");
    }
}

#[test]
fn a_folder_is_listed_until_a_command_may_have_changed_its_names() {
    let names = |script| after(script).new_names("").map(|names| names.join(" "));
    assert_eq!(names("blockMesh > log; mkdir -p a/b; rm a/c").unwrap(), "log a");
    for script in ["decomposePar", "rm -r processor*", "./prepare", "cp -r ../all/. ."] {
        assert_eq!(names(script), None, "{script}");
    }
    assert_eq!(after("decomposePar -case other").new_names("case"), Some(Vec::new()));
    assert_eq!(after("decomposePar -case case").new_names("case"), None);
}

#[test]
fn past_the_limit_anything_may_have_changed() {
    assert_eq!(after("for i in {1..100}; do touch f$i; done").since_written("in"), None);
    assert_eq!(after("for i in {1..600}; do touch f$i; done").since_written("in"), Some(Named));
}
