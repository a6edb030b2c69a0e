//! Findings point at the file's own bytes, and their edits remove them.

use serde_json::Value;

use crate::support::{GENOA, Sandbox, list, text};

const HEADER: &str = "#!/bin/bash\n#SBATCH -N1 -n48\n";

fn range(span: &Value) -> std::ops::Range<usize> {
    let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
    start..end
}

fn bytes_at(sandbox: &Sandbox, span: &Value) -> String {
    let file = std::fs::read(sandbox.path(text(&span["file"]))).unwrap();
    String::from_utf8(file[range(span)].to_vec()).unwrap()
}

/// What the refusal of `job` blames, and where that is written. Its first fix is made, and must help.
fn blamed(sandbox: Sandbox) -> (String, Option<(String, String)>) {
    let check = format!("check {GENOA} job");
    let finding = sandbox.finding(&check, "launcher-refuses");
    let origin = finding.get("origin").map(|it| (text(&it["file"]).into(), bytes_at(&sandbox, it)));
    let blamed = (bytes_at(&sandbox, &finding["span"]), origin);

    assert_eq!(finding["fixes"][0]["safety"], "safe", "{finding}");
    for edit in list(&finding["fixes"][0]["edits"]).iter().rev() {
        let path = sandbox.path(text(&edit["span"]["file"]));
        let mut file = std::fs::read(&path).unwrap();
        file.splice(range(&edit["span"]), text(&edit["text"]).bytes());
        std::fs::write(path, file).unwrap();
    }
    assert!(!sandbox.verdict(&check).contains("launcher-refuses"), "{finding}");
    blamed
}

#[test]
fn a_refusal_blames_its_word_wherever_that_is_written() {
    let sourced = "B=coers\nlaunch() { srun --cpu-bind=coers ./app; }\n";
    for (body, span, origin) in [
        ("srun --cpu-bind=coers ./app", "coers", None),
        ("srun --cpu-bind=coers -o $LOG $HOME/app $ARGUMENTS", "coers", None),
        ("srun -n 48 \\\n  '--cpu-bind=coers' \\\n  ./app", "coers", None),
        ("B=coers\nsrun --cpu-bind=$B ./app", "$B", Some("job")),
        ("O=\"-n 48 --cpu-bind=coers\"\nsrun $O ./app", "$O", Some("job")),
        ("O=(-n 48 --cpu-bind=coers)\nsrun \"${O[@]}\" ./app", "${O[@]}", Some("job")),
        ("go() { srun \"$@\" ./app; }\ngo -n 48 --cpu-bind=coers", "$@", Some("job")),
        ("eval \"srun --cpu-bind=coers ./app\"", "coers", None),
        ("source env\nsrun --cpu-bind=$B ./app", "$B", Some("env")),
        ("source env\nlaunch", "launch", Some("env")),
    ] {
        let sandbox = Sandbox::new().file("env", sourced).file("job", format!("{HEADER}{body}\n"));
        let origin = origin.map(|file| (file.to_owned(), "coers".to_owned()));
        assert_eq!(blamed(sandbox), (span.to_owned(), origin), "{body}");
    }
}

#[test]
fn spans_count_a_byte_order_mark_carriage_returns_and_bytes_that_are_not_utf_8() {
    let script =
        b"\xef\xbb\xbf# caf\xe9 \xe2\x80\x94\r\nmpirun -np 2 \\\r\n  --bind-to coer ./app\r\n";
    assert_eq!(blamed(Sandbox::new().file("job", script)).0, "coer");
}

#[test]
fn an_unknown_word_stops_a_line_only_if_it_could_change_the_plan() {
    let verdict = |line: &str| {
        let sandbox = Sandbox::new().file("job", format!("{HEADER}{line}\n"));
        let report = sandbox.json(&format!("check {GENOA} job"));
        (report["partial"] == true, report["launches"][0]["rank_count"].as_u64())
    };
    for line in ["srun -J $NAME -o $LOG $HOME/app", "mpirun -x KEY=$KEY --wdir $D $HOME/app $ARGS"]
    {
        assert_eq!(verdict(line), (false, Some(48)), "{line}");
    }
    for line in [
        "srun -n $N ./app",
        "mpirun -np $N ./app",
        "srun $FLAGS ./app",
        "SLURM_NTASKS=$B srun ./app",
        "[ -n \"$X\" ] && export SLURM_OVERCOMMIT=1; srun -n 200 ./app",
    ] {
        assert_eq!(verdict(line), (true, None), "{line}");
    }
    for line in [
        "srun numactl $BIND ./app",
        "srun horovodrun train.py",
        "srun env A=1 mpirun -np 4 ./app",
        "srun numactl -l mpirun -np 4 ./app",
        "srun apptainer exec image.sif mpirun ./app",
        "srun bash -c 'horovodrun train.py'",
    ] {
        assert_eq!(verdict(line), (true, Some(48)), "{line}");
    }
}

#[test]
fn a_space_after_a_backslash_and_a_script_on_standard_input_are_followed() {
    for (body, code) in [
        ("srun -n 8 \\ \n  ./app", "launcher-refuses"),
        ("mpirun -np 8 \\ \n  ./app", "launcher-refuses"),
        ("bash <<EOF\nsrun -n 900 ./app\nbash\nEOF", "launcher-refuses"),
    ] {
        let sandbox = Sandbox::new().file("job", format!("{HEADER}{body}\n"));
        assert_eq!(sandbox.finding(&format!("check {GENOA} job"), code)["severity"], "error");
    }
}
