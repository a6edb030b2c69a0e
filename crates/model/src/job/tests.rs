use itertools::Itertools;
use serde_json::json;

use super::*;
use crate::system::MemorySystem;

const EVERY_KIND: &str = "-np 8 -ppn 4 --reserve l3:1 --reserve 5 --use-hwthreads --mpi mpich \
    --order gpu --node-group \"--topology 'pack:2 pu:4' -N 2\" --partition=-odd --hostfile - \
    --memory-per-rank 1500MB --parameters 7B --precision F16 --batch-size 18446744073709551615";

fn try_flags(line: &str) -> Result<JobOptions, OptionError> {
    JobOptions::from_words(shlex::split(line).unwrap())
}

fn flags(line: &str) -> JobOptions {
    try_flags(line).unwrap()
}

fn try_file(text: &str) -> Result<JobOptions, JobFileError> {
    let system = MemorySystem::new().with_file("jobs/job.toml", text).with_file("jobs/a.xml", "");
    let mpirun = crate::choice::Choice { name: "mpirun", aliases: &["mpiexec"], help: None };
    read_job_file(&system, "jobs/job.toml".as_ref(), &[mpirun])
}

#[test]
fn options_survive_the_trip_through_words_and_through_data() {
    for options in [flags(EVERY_KIND), flags("--program '-n 2 -c 8' --program=-n3")] {
        assert_eq!(JobOptions::from_words(options.to_words()).unwrap(), options);
        let json = serde_json::to_string(&options).unwrap();
        assert_eq!(serde_json::from_str::<JobOptions>(&json).unwrap(), options);
    }
}

#[test]
fn only_the_counts_are_written_with_short_flags() {
    let words = flags("--ranks 4 --cores-per-rank 2 -w a -p b --nodes 1").to_words();
    assert_eq!(words.join(" "), "--partition b -N 1 --nodelist a -c 2 -n 4");
}

#[test]
fn as_data_a_job_has_only_the_keys_that_are_set() {
    let data = json!({
        "nodes": 2, "gpu-tiles": true, "program": [{ "ranks": 4, "cores-per-rank": 1 }], "split": "l3"
    });
    assert_eq!(json!(flags("--split L3 --program '-n 4' -N 2 --gpu-tiles")), data);
}

#[test]
fn keywords_are_read_like_a_job_file() {
    let keywords =
        json!({ "ranks_per_node": "4", "np": 8, "map": null, "allowed_cpus": [0, "2-3"] });
    let options: JobOptions = serde_json::from_value(keywords).unwrap();
    assert_eq!(options, flags("-n 8 -ppn 4 --allowed-cpus 0,2-3"));
    let refusal = serde_json::from_value::<JobOptions>(json!({ "np": 8, "program": "-n 8" }));
    assert!(refusal.unwrap_err().to_string().contains("--ranks cannot be used with --program"));
}

#[test]
fn a_flag_has_all_the_spellings_of_the_command_line() {
    for line in ["-n4", "-n=4", "-np 4", "-np=4", "--ntasks 4", "--ranks=4", "-n 9 -n +4"] {
        assert_eq!(flags(line), JobOptions { ranks: Some(4), ..JobOptions::default() }, "{line}");
    }
}

#[test]
fn bad_words_are_refused_with_their_reason() {
    let cases = [
        ("-n 0", "invalid value `0` for --ranks: expected a whole number from 1 to 100000000"),
        ("-n -c 2", "--ranks needs a value"),
        ("--preload=yes", "--preload is a switch, and takes no value"),
        ("-n 4 app", "`app` is no flag that can be given here"),
        ("--site ''", "invalid value `` for --site: expected the name of a file"),
        ("--program '-c 2'", "--program: --ranks is required"),
        ("--program \"-n '2\"", "--program: a quote is never closed"),
        ("--node-group '--node 2'", "--node-group: unknown key `node`; did you mean `nodes`?"),
    ];
    for (line, reason) in cases {
        assert_eq!(try_flags(line).unwrap_err().to_string(), reason);
    }
}

#[test]
fn options_that_were_changed_in_code_are_validated_too() {
    let mut options = flags("--node-group '-c 2'");
    options.node_group[0].cpus_per_task = Some(4);
    let Err(OptionError::Within { cause, .. }) = options.validate() else { panic!("{options:?}") };
    assert!(matches!(*cause, OptionError::Conflict("cores-per-rank", "cpus-per-task")));
    let too_many = JobOptions { ranks: Some(MAX_RANKS + 1), ..JobOptions::default() };
    assert!(matches!(too_many.validate(), Err(OptionError::Value { key: "ranks", .. })));
}

#[test]
fn an_option_overrides_its_alternatives_and_nothing_else() {
    let merged =
        flags("-ppn 12 --reserve 1").or(flags("--map l3:3/3/2 -c 2 --reserve 2 --preload"));
    assert_eq!(merged, flags("-ppn 12 -c 2 --reserve 1 --preload"));
}

#[test]
fn options_that_conflict_on_one_line_override_each_other_from_two() {
    let lines = [
        "-n 2",
        "-N 2",
        "-ppn 2",
        "--map l3:1",
        "--rank-cpus 0:1",
        "-c 2",
        "--cpus-per-task 2",
        "--rankfile r",
        "--program '-n 2'",
        "--node-group '-N 2'",
        "--gpus-per-rank 1",
        "--ranks-per-gpu 1",
        "-w a",
        "--hostfile h",
    ];
    let mut conflicts = 0;
    for (first, second) in lines.into_iter().tuple_combinations() {
        if try_flags(&format!("{first} {second}")).is_err() {
            conflicts += 1;
            assert_eq!(flags(first).or(flags(second)), flags(first));
            assert_eq!(flags(second).or(flags(first)), flags(second));
        }
    }
    assert_eq!(conflicts, 23);
}

#[test]
fn a_job_file_may_write_a_value_in_many_ways() {
    let cases = [
        ("NTasks_Per_Node = '4'\npartition = 7", "-ppn 4 -p 7"),
        ("ranks = 4\nnp = 2\npreload = false", "-n 2"),
        ("mpi = 'OpenMPI@4'\nlauncher = 'MPIEXEC'", "--mpi openmpi@4.1.4 --launcher mpirun"),
        ("samples = 1.5e3\nreserve = 'l3:1'", "--samples 1500 --reserve l3:1"),
        ("reserve = [[0, 8], 'l3:1']", "--reserve 0,8 --reserve l3:1"),
        ("rank-cpus = ['0-2', 3]\nnodelist = ['a', 'b']", "--rank-cpus 0-2:3 -w a,b"),
        (
            "program = ['-n 2', { np = 3, gpus_per_task = 1 }]",
            "--program '-n 2' --program '-n 3 --gpus-per-rank 1'",
        ),
        ("topology = 'a.xml'\nsite = 's.toml'", "--topology jobs/a.xml --site jobs/s.toml"),
        ("site = 'lumi'", "--site lumi"),
        ("topology = 'b.xml'\nlauncher-path = 'srun'", "--topology b.xml --launcher-path srun"),
        ("launcher-path = 'bin/srun'", "--launcher-path jobs/bin/srun"),
        ("[[node-group]]\nhostfile = 'h'", "--node-group '--hostfile jobs/h'"),
    ];
    for (text, line) in cases {
        assert_eq!(try_file(text).unwrap(), flags(line), "{text}");
    }
}

#[test]
fn a_conflict_in_a_job_file_has_the_line_of_the_later_key() {
    let error = try_file("hostfile = 'h'\nranks = 2\nnodelist = 'a'\n").unwrap_err().to_string();
    assert!(
        error.starts_with("jobs/job.toml:3: --nodelist cannot be used with --hostfile"),
        "{error}"
    );
}

#[test]
fn an_unknown_launcher_in_a_job_file_has_its_line() {
    let error = try_file("ranks = 2\nlauncher = 'mpirnu'\n").unwrap_err().to_string();
    assert!(error.starts_with("jobs/job.toml:2: invalid value `mpirnu` for --launcher"), "{error}");
    assert!(error.ends_with("did you mean `mpirun`?"), "{error}");
}
