//! What each finding points at, and the line or file after its first fix.

use super::{NEW, launch};
use crate::testing::{SMT, Scene, blame};

#[track_caller]
fn assert_rows(scene: &Scene, rows: &[(&str, &str)]) {
    for (options, expected) in rows {
        let launched = launch(scene, NEW, &format!("mpiexec {options}"));
        let outcome = blame(&launched).replace("mpiexec ", "");
        assert_eq!(outcome, *expected, "{options}: {:?}", launched.findings);
    }
}

#[test]
fn a_fault_on_the_line_is_blamed_and_fixed() {
    #[rustfmt::skip]
    assert_rows(&Scene::on(SMT), &[
        ("-npernode 2 app", "error `-npernode` safe: -ppn 2 app"),
        ("--bindto=core app", "error `--bindto=core` safe: -bind-to=core app"),
        ("-oversubscribe app", "error `-oversubscribe`"),
        ("-n", "error `-n`"),
        ("-n 2", "error"),
        ("-bind-to core app : -bind-to core app : -bind-to core app", "error `-bind-to core` safe: -bind-to core app : app : app"),
        ("-n 1 -np 2 app", "error `-np 2` unsafe: -n 1 app"),
        ("-bind-to coer:2 app", "error `coer` safe: -bind-to core:2 app"),
        ("-bind-to core --map-by=sockets app", "error `sockets` safe: -bind-to core --map-by=socket app"),
        ("-bind-to core -map-by socket:pe=2 app", "error `socket:pe=2`"),
        ("-bind-to core:9 app", "error `core:9`"),
        ("-bind-to l2cache app", "error `l2cache`"),
        ("-bind-to core -membind local app", "error `local`"),
        ("-n 2 -bind-to user:0,99 app", "error `99`"),
        ("-hosts a,b:0 app", "error `b:0`"),
        ("-ppn x app", "error `-ppn x`"),
        ("-order-nodes left app", "error `left`"),
        ("-map-by socket app", "warning `-map-by socket` safe: -map-by socket -bind-to socket app"),
        ("-bind-to none -map-by socket app", "warning `-map-by socket` safe: -bind-to none app"),
        ("-n 2 -bind-to user:0x3,0x14 app", "warning `0x3` safe: -n 2 -bind-to user:0-1,2+4 app"),
        ("-n 3 -bind-to user:0,1 app", "warning `user:0,1`"),
    ]);
    let launched = launch(&Scene::on(SMT), NEW, "HYDRA_BINDING=coer mpiexec app");
    assert_eq!(blame(&launched), "error `coer`");
}

#[test]
fn a_fault_in_a_file_is_blamed_and_fixed_on_every_line() {
    let rows = [
        ("a slots=4\nb  slots=2 user=me\n", "error `slots=4` safe: a:4\nb:2 user=me\n"),
        ("a:1 slots=4\n", "error `slots=4`"),
        (
            "# two\na\nb:2 # the big one\n",
            "error `# the big one` safe: # two\na\nb:2\n# the big one\n",
        ),
        ("\u{feff}a\n", "error `\u{feff}a` safe: a\n"),
        ("a cores=4\n", "error `cores=4`"),
        ("a binding=core binding=numa\n", "error `binding=numa`"),
        ("a binding=core\na binding=numa\n", "error `binding=numa`"),
        ("a binding=coer\n", "error `coer`"),
    ];
    for (text, expected) in rows {
        assert_rows(&Scene::on(SMT).with_file(text), &[("-f hosts app", expected)]);
    }
    let scene = Scene::on(SMT).with_file("-n 1 ocean\n-npernode 2 \\\n air\n");
    let expected = "error `-npernode` safe: -n 1 ocean\n-ppn 2 \\\n air\n";
    assert_rows(&scene, &[("-configfile programs", expected)]);
}

#[test]
fn an_unknown_value_stops_the_model_only_if_it_matters_and_hides_no_error() {
    #[rustfmt::skip]
    assert_rows(&Scene::on(SMT).with_unknown_file(), &[
        ("-genv A $A -env B=$B -wdir $D -launcher $L -membind $M $HOME/app $INPUT", ""),
        ("-n $X app", "note `$X`"),
        ("-bind-to core:$X app", "note `$X`"),
        ("-hosts $X app", "note `$X`"),
        ("-genv $X 1 app", "note `$X`"),
        ("-n 2 $X app", "note `$X`"),
        ("-f hosts app", "note"),
        ("-n $N -bind-to coer app", "error `coer` safe: -n $N -bind-to core app"),
        ("-bind-to coer $FLAGS app", "error `coer` safe: -bind-to core $FLAGS app"),
        ("-ppn 1 -ppn 2 $FLAGS app", "error `-ppn 2` unsafe: -ppn 1 $FLAGS app"),
    ]);
    let launched = launch(&Scene::on(SMT), NEW, "mpiexec -genv A $A $HOME/app");
    assert!(!launched.variables[0]["A"].is_known() && !launched.programs[0][0].is_known());
}
