//! A job of several nodes that runs one process at a time, on the first of them.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_launchers::Wanted;
use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Word};
use rankplan_shell::{Invocation, Parsed, State};

use crate::checked::CheckedLine;
use crate::direct::is_direct;
use crate::input::Reader;
use crate::own_commands::is_plain_program;
use crate::pass::Pass;
use crate::{commands, housekeeping};

/// Remote shells, launchers, workflow tools, and applications that call a launcher themselves.
const REACH_OTHER_NODES: &str = "abaqus allrun ams ansys aprun balsam blaunch cfx5solve charmrun \
    clush comsol dask deepspeed dragon ensemble executor fireworks fluent flux g09 g16 glost \
    horovodrun hq hyperqueue ibrun ipcluster jsrun launcher libensemble lsdyna mapdl matlab molpro \
    mpiexec mpirun nextflow orca paramrun parsl pbsdsh pdsh pegasus pylauncher qchem qrsh radical \
    ray reframe rlaunch rsh rungms runparallel smartsim snakemake spark srun ssh sshlogin \
    sshloginfile starccm submit taskfarmer toil turbomole workflow";
/// What tells a program of the job's hosts or its size.
const OF_THE_JOB: &str = "hostfile hostlist hostnames hosts machinefile nl nnodes nodefile nodelist \
    nodes np nprocs nslots ntasks numlocales";
/// In a program's own text.
const START_PROCESSES: &str = "clustermanagers dask ibrun mpiexec mpirun parsl pbsdsh ray srun ssh";
/// Beside the chores, they are no job's main work.
const TOOLS: &str = "awk basename cmake conda cut dirname env git gnuplot grep head ldd make \
    mktemp ml module pip realpath sacct scontrol sed seq sinfo sort spack squeue tail tee tr wc \
    which";
/// The files that each names are read.
const MAX_COMMANDS_SEARCHED: usize = 64;

impl Pass<'_> {
    /// `launches` are all of the script, which starts in `state`.
    pub(crate) fn lone_process(
        &self,
        parsed: &Parsed,
        state: &State,
        launches: &[CheckedLine],
    ) -> Option<Finding> {
        let nodes = Some(self.nodes.as_ref()?.granted.len()).filter(|&nodes| nodes > 1)?;
        let working = launches.iter().filter(|launch| !launch.is_housekeeping).collect_vec();
        let is_one = |launch: &&CheckedLine| {
            let plan = launch.subject.as_ref().and_then(|subject| subject.plan());
            !launch.is_size_guessed && plan.is_some_and(|plan| plan.rank_count() == 1)
        };
        let is_serial = working.iter().filter(|it| !it.is_direct).map(|it| it.turn).all_unique();
        let is_on_one_host = working.iter().flat_map(|launch| &launch.hosts).all_equal();
        (working.iter().all(is_one) && is_serial && is_on_one_host).then_some(())?;

        let disk =
            |path: &str| self.input.read_beside(self.checker.planner.system, path, Reader::Shell);
        let trace = rankplan_shell::follow(parsed, state.clone(), &disk, &|_| true);
        let is_launch = |call: &Invocation| {
            let lines = launches.iter().filter(|launch| !launch.is_direct);
            lines.map(|launch| &launch.command).contains(&call.command.text)
        };
        let is_work = |call: &&Invocation| match is_launch(call) {
            true => working.iter().any(|launch| launch.command == call.command.text),
            false => {
                !housekeeping::is_chore(&call.words) && !has_any(call.words[0].base_name(), TOOLS)
            }
        };
        let work = trace.invocations.iter().filter(is_work).collect_vec();
        let may_reach = |call: &&Invocation| {
            if is_launch(call) && may_spawn(&call.words) {
                return true;
            }
            // A launcher's own options tell the program nothing.
            let is_own = |word: &&Word| !is_launch(call) || word.shown().contains(['.', '/']);
            call.words.iter().filter(is_own).any(|word| {
                let text = || call.state.read_file(word.known().ok()?, &disk);
                has_any(word.base_name(), REACH_OTHER_NODES)
                    || text().is_some_and(|text| has_any(text.shown(), START_PROCESSES))
            })
        };
        // `gmx energy` is the same program as `gmx mdrun`.
        let applications = work.iter().filter(|call| is_direct(&call.words));
        let applications: HashSet<&str> =
            applications.map(|call| call.words[0].base_name()).collect();
        let is_open = trace.gave_up.is_some()
            || work.iter().take(MAX_COMMANDS_SEARCHED).any(may_reach)
            || work.iter().any(|call| {
                !is_launch(call)
                    && !is_plain_program(&call.words)
                    && !applications.contains(call.words[0].base_name())
            })
            || self.names_its_nodes(launches);
        let main =
            work.iter().rfind(|call| is_direct(&call.words) || is_launch(call)).or(work.last());
        match main.filter(|_| !is_open) {
            Some(main) => Some(self.warning(main, is_launch(main), nodes)),
            None => launches.iter().all(|launch| launch.is_direct).then(|| note(nodes)),
        }
    }

    /// Or a launcher, in a line that does more than print them, or launch.
    fn names_its_nodes(&self, launches: &[CheckedLine]) -> bool {
        let script = self.input.script();
        let lines =
            script.shown().lines().filter_map(|line| line.split(" #").next()).map(str::trim);
        let is_inert = |line: &str| {
            let prints = ["echo ", "printf ", "cat "].iter().any(|it| line.starts_with(it));
            let is_of = |command: &str| command.contains(line) || line.contains(command);
            let launches = launches.iter().any(|it| !it.is_direct && is_of(&it.command));
            line.starts_with('#') || prints && !line.contains(['>', '|']) || launches
        };
        lines
            .filter(|line| has_any(line, OF_THE_JOB) || commands::names_launcher(line))
            .any(|line| !is_inert(line))
    }

    fn warning(&self, main: &Invocation, is_launched: bool, nodes: usize) -> Finding {
        let message =
            format!("one process runs, and {} of the job's {nodes} nodes idle", nodes - 1);
        let message = if nodes == 2 { message + "s" } else { message };
        let finding = Code::IdleNodes.warning(message).at(main.command.span.clone());
        let one_node = |finding: Finding| {
            let edits = self.header_edits(&Wanted { nodes: Some(1), ..Wanted::default() });
            finding.fix(Safety::Unsafe, "ask for one node", edits.unwrap_or_default())
        };
        if is_launched {
            return one_node(
                finding.advice(format!("start ranks on all {}", count(nodes, "node"))),
            );
        }
        let finding = finding
            .detail("a script runs on only its first node, and no line starts a launcher")
            .detail("this holds unless the program starts one by itself");
        let start = main.command.span.as_ref().filter(|span| {
            main.words[0].written.as_ref().is_some_and(|name| name.start() == span.start())
        });
        one_node(match start.filter(|_| self.input.is_judged_by_scheduler()) {
            Some(span) => finding.fix(
                Safety::Unsafe,
                "start the program with srun, if it is made for several ranks",
                vec![Edit::new(span.start(), "srun ")],
            ),
            None => {
                finding.advice("start the program with a launcher, if it is made for several ranks")
            }
        })
    }
}

/// Rmpi and mpi4py's pools are started as one rank, which spawns the others.
fn may_spawn(launch: &[Word]) -> bool {
    let is_mpirun = launch[0].base_name().starts_with("mpi");
    launch.iter().map(|word| word.base_name()).any(|name| {
        ["R", "Rscript", "RMPISNOW"].contains(&name) || is_mpirun && name.starts_with("python")
    })
}

fn note(nodes: usize) -> Finding {
    let message = format!(
        "no launch line was found, and a script runs on only the first of its {nodes} nodes"
    );
    Code::IdleNodes
        .note(message)
        .advice("start the program with srun or mpirun, unless it does so itself")
}

/// Whether a run of letters and digits in `text` is among `names`, in any case.
fn has_any(text: &str, names: &str) -> bool {
    let mut tokens = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    tokens.any(|token| names.split_whitespace().any(|name| name.eq_ignore_ascii_case(token)))
}
