//! What `rankplan script` writes for srun reads back as the same plan.

use clap::Parser;
use itertools::Itertools;

use super::{NEW, OLD};
use crate::emit::{Header, Hosts, Script, Submission, Target};
use crate::import::Environment;
use crate::job::{Job, JobOptions};
use crate::plan::Plan;
use crate::planner::Planner;
use crate::release::{Launcher, SlurmVersion};
use crate::review::{Input, Reviewer};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: JobOptions,
}

fn options(flags: &str) -> JobOptions {
    Flags::parse_from(["rankplan"].into_iter().chain(flags.split_whitespace())).options
}

fn script(target: Target, job: &Job) -> tempfile::NamedTempFile {
    let header =
        Header::new(Submission::default(), job, target.plan, &[], Launcher::Srun, true).unwrap();
    let (programs, mut file) = ([vec!["app".to_owned()]], tempfile::NamedTempFile::new().unwrap());
    let script = Script::new(target, &header, job, &programs);
    script.unwrap().write(&mut file).unwrap();
    file
}

fn seats(plan: &Plan) -> Vec<String> {
    let seats = plan.seats().map(|seat| (seat.node, seat.binding));
    seats
        .map(|(node, rank)| format!("{node}:{}/{}", rank.cpus, rank.gpus.iter().join(",")))
        .collect()
}

fn assert_reads_back(topology: &str, shape: &str, version: SlurmVersion) {
    let machine = options(&format!("--topology {topology}"));
    let job = options(&format!("--topology {topology} --mpi openmpi --launcher srun {shape}"));
    let planner = Planner::new(&job).unwrap();
    let subject = planner.plan(job.clone()).unwrap();
    let plan = subject.plan().unwrap();
    let hosts =
        if subject.hosts.is_empty() { Hosts::Pending } else { Hosts::Listed(&subject.hosts) };
    let target = Target {
        plan,
        launcher: Launcher::Srun,
        mpi: subject.mpi(),
        executable: None,
        hosts,
        srun_mpi: Some("pmix"),
        can_wrap: true,
    };
    let file = script(target, &subject.job);

    let environment = &Environment::new();
    let reviewer = Reviewer {
        planner: &planner,
        options: &machine,
        mpis: &[],
        slurms: &[version],
        environment,
    };
    let review = reviewer.review(&Input::file(file.path()).unwrap()).unwrap();
    let findings = review.all_findings();
    let context = format!("{topology} {shape} on {version}: {findings:#?}");
    assert!(
        !review.is_partial() && !findings.iter().any(|finding| finding.is_error()),
        "{context}"
    );
    let read = review.launches[0].subject.as_ref().and_then(|subject| subject.plan()).unwrap();
    assert_eq!(seats(read), seats(plan), "{context}");
}

#[test]
fn a_written_script_reads_back_on_both_releases() {
    let jobs = [
        ("genoa-2x24", "--ranks-per-node 16"),
        ("genoa-2x24", "-n 35 --ranks-per-node 16"),
        ("genoa-2x24", "-n 34 -N 3"),
        ("genoa-2x24", "-n 17 --map l3:3/3/2 -c fill"),
        ("genoa-2x24", "-n 4 -w e1"),
        ("genoa-2x24", "-n 10 -w a,b"),
        ("genoa-2x24", "-n 35 --ranks-per-node 16 -w e3,e1,e2"),
        ("genoa-2x24", "-n 60 -N 1 --oversubscribe"),
        ("archer2", "-N 2 --ranks-per-node 8 --threads-per-core 1"),
        ("frontier", "-n 19 --ranks-per-node 8 --gpus-per-rank 1"),
        ("lumi-g", "-N 2 --ranks-per-node 4 --gpus-per-rank 2 --order gpu"),
        ("perlmutter-gpu", "-N 2 --ranks-per-node 8 --ranks-per-gpu 2"),
    ];
    for ((topology, shape), version) in jobs.into_iter().cartesian_product([OLD, NEW]) {
        assert_reads_back(topology, shape, version);
    }
}
