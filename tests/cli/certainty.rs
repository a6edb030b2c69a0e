//! An error holds under every assumption, and what is not known is not judged.

use crate::support::{GENOA, Sandbox, list, text};

const SMT: &str = "pack:2 [numa] core:4 pu:2(indexes=core)";

fn job(header: &str, body: &str) -> Sandbox {
    Sandbox::new().file("job", format!("#!/bin/bash\n#SBATCH {header}\n{body}\n"))
}

fn site(policy: &str) -> String {
    format!("slurm = '24.11'\n[partitions.p]\ntopology = '{SMT}'\n{policy}")
}

#[test]
fn an_error_that_rests_on_an_inferred_key_is_a_warning_that_names_it() {
    for (key, policy, header, line, unless) in [
        ("exclusive", "", "-N1", "srun -n8 a", "the partition grants whole nodes"),
        (
            "threads-per-core",
            "threads-per-core = 1",
            "-N1 -n16",
            "srun a",
            "gives jobs all threads",
        ),
        (
            "max-time",
            "max-time = '10'",
            "-t 20 --exclusive",
            "srun -n8 a",
            "less strict than was inferred",
        ),
    ] {
        let check = "check job --site site.toml";
        let known = job(header, line).file("site.toml", site(policy));
        assert_eq!(known.run(check).status, 1, "{key}");
        let inferred = known.file("site.toml", site(&format!("{policy}\ninferred = ['{key}']")));
        let output = inferred.run(check);
        assert_eq!(output.status, 0, "{key}");
        assert!(
            output.stdout.contains(unless) && output.stdout.contains("is partial"),
            "{}",
            output.stdout
        );
        assert!(inferred.json(check)["launches"][0]["rank_count"].is_u64(), "{key}");
    }
}

#[test]
fn what_fails_under_every_assumption_stays_an_error() {
    for (header, line) in
        [("-N1", "srun -n49 a"), ("-N1 --ntasks-per-node=49", "srun a"), ("-N1", "srun -N2 a")]
    {
        assert_eq!(
            job(header, line).run(&format!("check job {GENOA}")).status,
            1,
            "{header}: {line}"
        );
    }
}

#[test]
fn a_release_or_an_mpi_that_is_not_named_raises_no_error() {
    for (header, line, named) in [
        ("-N1 --exclusive -c3", "srun -n2 --cpu-bind=map_cpu:8,16 a", "--slurm 24.11"),
        ("-N1 -n4", "mpirun -np 8 a", "--mpi openmpi"),
    ] {
        let sandbox = job(header, line).launcher("mpirun", "mpirun (Open MPI) 4.1.4");
        let open = sandbox.json(&format!("check job {GENOA}"));
        assert_eq!(
            (text(&open["findings"][0]["severity"]), &open["partial"]),
            ("warning", &true.into())
        );
        assert_eq!(sandbox.run(&format!("check job {GENOA} {named}")).status, 1, "{line}");
    }
}

#[test]
fn a_step_that_fails_on_one_kind_of_node_is_a_warning_either_way() {
    let [large, small] =
        ["core:8 pu:1", "core:4 pu:1"].map(|it| format!("{{ topology = '{it}' }}"));
    for kinds in [format!("{large}, {small}"), format!("{small}, {large}")] {
        let sandbox = job("-N1 --exclusive", "srun -n8 a")
            .file("site.toml", site(&format!("kinds = [{kinds}]")));
        let verdict = sandbox.verdict("check job --site site.toml");
        assert_eq!(verdict, "warning[launcher-refuses] note[not-modelled]", "{kinds}");
    }
}

#[test]
fn a_batch_script_is_not_judged_against_this_host() {
    let tiny = |sandbox: Sandbox| sandbox.variable("HWLOC_SYNTHETIC", "core:2 pu:1");
    let fine = tiny(job("-N2 --ntasks-per-node=64 -c2", "srun --cpu-bind=cores a"));
    let report = fine.json("check job");
    assert_eq!(
        (&*fine.verdict("check job"), &report["launches"][0]["rank_count"]),
        ("note[not-modelled]", &128.into())
    );
    assert!(fine.verdict("check job --batch-size 100").starts_with("error[batch-too-small]"));
    assert_eq!(tiny(job("-N2", "srun -N3 a")).run("check job").status, 1);
    // How many ranks or nodes these take depends on the node.
    for (header, line) in [("-n 256", "srun a"), ("-N4 --exclusive", "mpirun -np 192 a")] {
        let open = tiny(job(header, line));
        assert!(open.json("check job")["launches"][0]["node_count"].is_null(), "{line}");
        assert!(!open.verdict("check job").contains("warning"), "{line}");
    }
}

#[test]
fn a_name_that_a_built_in_profile_lacks_is_no_error() {
    let verdict = |header| job(header, "srun -n8 -c7 a").verdict("check job --topology frontier");
    assert_eq!(verdict("-A x -t 5 -N1 -p special"), "note[not-modelled]");
    assert_eq!(verdict("-A x -t 5 -N1 -p bacth"), "warning[not-modelled]");
    assert_eq!(verdict("-A x -t 5 -N1 -p batch"), "");
}

#[test]
fn a_wrapped_command_is_checked_as_a_script() {
    let line =
        format!("check {GENOA} -- sbatch -N2 --ntasks-per-node=2 -c12 --wrap 'cd x; srun ./app'");
    assert_eq!(Sandbox::new().column(&line, "node"), "0 0 1 1");
}

#[test]
fn a_number_of_nodes_that_is_not_filled_in_leaves_each_node_checked() {
    let header = "-N <nodes> -A x -t 6:00:00";
    let check = |line| job(header, line).json("check job --topology frontier");
    let fits = check("srun -n $((8 * SLURM_JOB_NUM_NODES)) -c7 a");
    assert_eq!((&fits["launches"][0]["rank_count"], &fits["partial"]), (&8.into(), &true.into()));
    for report in [fits, check("srun -N4 -n32 -c7 a")] {
        let errors = list(&report["findings"]).iter().filter(|it| it["severity"] == "error");
        assert_eq!(errors.map(|it| text(&it["code"])).collect::<Vec<_>>(), ["placeholder"]);
    }
}

#[test]
fn no_error_rests_on_the_nodes_of_a_partition_or_a_cluster_that_the_profile_lacks() {
    for (site, header, line) in [
        ("lumi", "-p eap -N1 --gpus-per-node=1", "srun a"),
        ("lumi", "-N1 --gpus-per-node=1", "srun a"),
        ("lumi-g", "-p new -N1 --exclusive", "srun -n 200 a"),
        ("frontier", "-M andes -p batch -N2 -t 24:00:00", "srun a"),
    ] {
        let output = job(header, line).run(&format!("check job --site {site}"));
        assert_eq!((output.status, output.stdout.contains("is partial")), (0, true), "{header}");
    }
    assert_eq!(job("-p new -N1", "srun -N2 a").run("check job --site lumi").status, 1);
    let known = job("-M other -p elsewhere", "srun a").file("site.toml", site(""));
    assert_eq!(known.run("check job --site site.toml").status, 0);
}

#[test]
fn a_header_without_a_size_leaves_it_to_the_command_line() {
    for line in ["srun -N4 -n16 a", "srun -n $SLURM_NTASKS a"] {
        let sandbox = job("-J x -t 10", line);
        assert_eq!(sandbox.run("check job --topology frontier").status, 0, "{line}");
        assert_eq!(sandbox.run("check --topology frontier -- sbatch -A x job").status, 1, "{line}");
    }
}

#[test]
fn a_fault_of_the_header_makes_no_other_error_certain() {
    let verdict = job("-N1\n#SBATCH -t 1h", "srun -n8 a").verdict(&format!("check job {GENOA}"));
    assert!(verdict.starts_with("error[job-refused] warning[launcher-refuses]"), "{verdict}");
}

#[test]
fn a_scheduler_or_a_launcher_that_the_centre_lacks_gets_a_warning() {
    let pbs = Sandbox::new().file("job", "#!/bin/bash\n#PBS -l select=1\nsrun -n4 a\n");
    for (sandbox, centre) in [
        (job("-N2", "srun -n8 a"), "polaris"),
        (pbs, "polaris"),
        (job("-N1 -n8", "mpirun a"), "frontier"),
    ] {
        let verdict = sandbox.verdict(&format!("check job --topology {centre}"));
        assert_eq!(verdict.matches("warning[not-modelled]").count(), 1, "{centre}: {verdict}");
    }
}
