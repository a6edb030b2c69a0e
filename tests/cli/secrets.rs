//! `check` shows lines as they are written, and nothing that a script reads from elsewhere.

use serde_json::Value;

use crate::support::{GENOA, Sandbox, list, text};

/// A plain word, a usual token, and one that launchers take apart and shells must quote.
const SECRETS: [&str; 3] = ["swordfish", "hf_Zq8Lw3Kx9", "xyzzy,plugh=frotz:it's-gnusto"];
const TRACES: [&str; 6] = ["swordfish", "zq8lw3kx9", "xyzzy", "plugh", "frotz", "gnusto"];

/// Lines that pass, that get a correction, and that are refused.
const LINES: &str = r#"
mpirun -np 2 -x KEY="$KEY" ./app --key "$KEY" --key="$(cat key)" "$GIVEN"
mpiexec.hydra -n 2 -bind-too core ./app "$KEY" "$(cat key)" -p$GIVEN
mpirun -np 2 "--key=$KEY" ./app
mpirun -np 2 --bind-to "$KEY" ./app
mpirun -np 2 --map-by "core:$GIVEN" ./app
mpirun -np $NOTHING "$KEY"
mpirun -np 2 --hostfile "$KEY" ./app
mpirun –np 2 ./app "$KEY"
mpiexec.hydra $OPTIONS ./app
mpirun -np $FETCHED ./app
mpirun -np 2 mpirun ./app "$KEY"
mpiexec.hydra -n 2 -genv KEY "$KEY" -bind-too core ./app
mpiexec.hydra -n 2 -bind-to "$KEY" ./app
mpiexec.hydra -n 2 -p"$KEY" ./app
mpiexec -n 2 --cpu-bind "$KEY" ./app
I_MPI_PIN_DOMAIN=$KEY mpirun -n 2 ./app
OMPI_MCA_rmaps_base_mapping_policy=$KEY mpirun -n 2 ./app
SLURM_CPU_BIND=$KEY srun ./app
srun -n 2 --cpu-bind=core,"$KEY" ./app
srun -n 2 --export=ALL,KEY="$KEY" --cpu-bnd=cores ./app "$KEY"
srun -n 2 --distribution "$KEY" ./app
srun -n 2 -c 1 --cpu-bind=mask_cpu:0x10,0x20 ./app "$KEY"
flux run -n 2 -o cpu-affinity="$KEY" ./app
eval "mpiexec.hydra -n 2 -bind-too core ./app $(cat quoted)"
bash inner.sh
launch
"$KEY" mpirun -np 2 ./app
srun -n 1 ./app "$KEY" & srun -n 1 ./app "$GIVEN" & wait
"#;

fn with_secret(secret: &str) -> Sandbox {
    let quoted = shlex::try_quote(secret).unwrap();
    let line = format!("mpiexec.hydra -n 2 -bind-too core ./app --key {quoted}");
    let sourced = format!(
        "export KEY={quoted} NOTHING= NP=4\nOPTIONS=\"-n 2 -genv KEY $KEY -bind-too core\"\n\
         FETCHED=$(curl -u {quoted} host)\nlaunch() {{ {line}; }}"
    );
    Sandbox::new()
        .file("key", secret)
        .file("quoted", &*quoted)
        .file("inner.sh", line)
        .file("env.sh", sourced)
}

#[test]
fn no_format_shows_a_secret() {
    // JSON has all that the other formats are made from.
    let formats = [&["json", "svg"][..], &["json", "sarif", "html"], &["json", "table -v"]];
    for (secret, formats) in SECRETS.into_iter().zip(formats) {
        let script = format!("#!/bin/bash\n#SBATCH -N1 -n2\nsource env.sh{LINES}");
        let sandbox = with_secret(secret).file("job.sh", script);
        let given = shlex::try_quote(secret).unwrap();
        for format in formats {
            let output =
                sandbox.run(&format!("check {GENOA} --env GIVEN={given} --format {format} job.sh"));
            let all = format!("{}{}", output.stdout, output.stderr).to_lowercase();
            assert!(output.status == 1 && all.contains("bind-too"), "{output:?}");
            let leaks = all.lines().filter(|line| TRACES.iter().any(|trace| line.contains(trace)));
            assert_eq!(leaks.collect::<Vec<_>>(), [""; 0], "{format}");
        }
    }
}

#[test]
fn commands_and_corrections_are_spelt_as_in_the_script() {
    let line = r#"mpiexec.hydra -n $NP -bind-too core ./app --key "$(cat key)" 'a b' $KEY"#;
    let script = format!("source env.sh\nA=$KEY time {line} >log\n\nlaunch\n");
    let report = with_secret("42").file("job.sh", script).json(&format!("check {GENOA} job.sh"));
    let [own, sourced] = list(&report["launches"]) else { panic!("{report}") };
    assert_eq!(own["command"], format!("A=$KEY time {line}"));
    let correction = text(&own["findings"][0]["fixes"][0]["replacement"]);
    assert_eq!(correction, format!("A=$KEY time {} >log", line.replace("bind-too", "bind-to")));
    assert_eq!((text(&sourced["command"]), &sourced["line"]), ("launch", &4.into()));
}

const VALUES: &str = r#"PW=correcthorse PIN=4821 TOK=xq7 LIC=QZ12-QZ34-QZ56 SYM='!@#%^&*' WORD=tasks ONE=1
DATA=/scratch/tasks/nodes/x N=12000
launch() { srun --cpu-bnd=cores ./app -p$PW --pin $PIN --key $TOK; }"#;

fn findings_of(line: &str) -> Vec<Value> {
    let script = format!("#!/bin/bash\n#SBATCH -N1 -n2\nsource env.sh\n{line}\n");
    let sandbox = Sandbox::new().file("env.sh", VALUES).file("job.sh", script);
    let report = sandbox.json(&format!("check {GENOA} job.sh"));
    list(&report["launches"][0]["findings"]).to_vec()
}

#[test]
fn a_fixed_line_has_only_what_the_script_spells() {
    let line = "srun --cpu-bnd=cores ./app -p$PW --pin $PIN --key $TOK";
    for call in [
        format!("CMD=\"{line}\"; $CMD"),
        format!("CMD=({line}); \"${{CMD[@]}}\""),
        format!("eval \"{line}\""),
        format!("bash -c \"{line}\""),
    ] {
        let correction = &findings_of(&call)[0]["fixes"][0]["replacement"];
        assert_eq!(correction, &call.replace("cpu-bnd", "cpu-bind"));
    }
    let fix = &findings_of("launch")[0]["fixes"][0];
    assert_eq!((fix.get("replacement"), text(&fix["edits"][0]["text"])), (None, "--cpu-bind"));
}

#[test]
fn no_value_is_too_short_or_too_odd_to_be_hidden() {
    for line in [
        "mpirun -np 2 --map-by core:$LIC ./app",
        "mpirun -np 2 --map-by core:$TOK ./app",
        "srun --exprt=\"$SYM\" ./app",
        "srun --exprt=$PIN ./app",
        "CMD=\"srun --export=ALL,P=$PIN,T=$TOK --cpu-bnd=cores ./app\"; $CMD",
        "CMD=\"mpiexec.hydra -n 2 -p$PW ./app\"; $CMD",
    ] {
        let all = Value::from(findings_of(line)).to_string().to_lowercase();
        assert!(all.contains("error"), "{line}: {all}");
        for trace in ["qz", "xq7", "@#%", "4821", "horse"] {
            assert!(!all.contains(trace), "{line}: {all}");
        }
    }
}

#[test]
fn a_message_that_quotes_no_value_is_left_as_it_is() {
    for (line, written_out) in [
        ("srun -n 3 ./app $DATA $WORD", "srun -n 3 ./app"),
        ("srun -n 3 --chdir=$DATA -J $WORD ./app", "srun -n 3 ./app"),
        ("srun -n 3 -K$ONE --time $ONE ./app $ONE", "srun -n 3 ./app"),
        ("srun -n 1 -c $N ./app $N", "srun -n 1 -c 12000 ./app"),
        ("mpirun -np $N ./app", "mpirun -np 12000 ./app"),
    ] {
        assert_eq!(findings_of(line)[0]["message"], findings_of(written_out)[0]["message"]);
    }
}
