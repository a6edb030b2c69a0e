//! The threads of programs that a job starts with no launcher, as a pure OpenMP job does.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{Launched, Wanted};
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::job::RankCpus;
use rankplan_model::source::Place;
use rankplan_planner::{Subject, rules};
use rankplan_shell::{Invocation, Parsed, State};

use crate::direct::is_direct;
use crate::input::Reader;
use crate::own_commands::is_plain_program;
use crate::pass::Pass;

const OF_THREADS: [Code; 3] = [Code::PiledThreads, Code::ThreadSetting, Code::TooManyThreads];
/// A loop may run many thousands.
const MAX_PROGRAMS: usize = 64;

impl Pass<'_> {
    /// For a script with no launcher, which starts in `state`. A known application is a launch of its own.
    pub(crate) fn unlaunched_threads(&self, parsed: &Parsed, state: &State) -> Vec<Finding> {
        if self.only_compares || self.grant.as_ref().is_none_or(|grant| grant.guess.is_some()) {
            return Vec::new();
        }
        let disk =
            |path: &str| self.input.read_beside(self.checker.planner.system, path, Reader::Shell);
        let trace = rankplan_shell::follow(parsed, state.clone(), &disk, &is_plain_program);
        let programs = trace.invocations.iter().filter(|it| !is_direct(&it.words));
        let found = programs.take(MAX_PROGRAMS).filter_map(|program| self.judge_alone(program));
        // Its other commands have the same variables.
        found.flatten().unique_by(|finding| finding.message.clone()).collect()
    }

    fn judge_alone(&self, program: &Invocation) -> Option<Vec<Finding>> {
        let nodes = self.nodes.as_ref()?;
        let mut plan = Launched::alone(nodes, &program.words).plan?;
        let cpus = plan.bindings().next()?.cpus.clone();
        plan.layouts[0].reserved = nodes.machine.topology.cpus().without(&cpus);
        let mut options = self.machines.options_on(&nodes.machine);
        options.node.rank_cpus = Some(RankCpus(vec![cpus]));
        (options.node.nodes, options.node.nodelist, options.node.hostfile) = (None, None, None);
        let subject = self.checker.planner.adopt_for(options, plan, Vec::new()).ok()?;
        let threads = [((0, 0), Rc::new(self.threads_of(program, &program.state)))].into();
        let subject = Subject { threads, ..subject };
        let found = rules::layout_findings(&subject);
        // Where nodes are not shared, a job asks for one task and takes all the CPUs.
        let may_have_room = self.checker.planner.site.is_none()
            && !self.grant.as_ref()?.environment.contains_key("SLURM_CPUS_PER_TASK")
            && subject.most_threads() <= Some(nodes.machine.topology.pus.len() as u32);
        let at_command = |finding: Finding| {
            let place = Place { span: program.command.span.clone(), ..finding.place };
            let finding = Finding { place, ..finding };
            match finding.code {
                Code::TooManyThreads => {
                    let wanted = Wanted {
                        // Without a launcher, the other tasks would only add to the cost.
                        tasks: matches!(&nodes.granted[..], [only] if only.slots > 1).then_some(1),
                        cpus_per_task: subject.most_threads(),
                        ..Wanted::default()
                    };
                    let edits = self.header_edits(&wanted).unwrap_or_default();
                    let summary = "ask the scheduler for a CPU for each thread";
                    // That goes before a lower count of threads, if the header can say it.
                    let place = usize::from(!edits.is_empty());
                    let mut finding = finding.fix(Safety::Unsafe, summary, edits);
                    finding.fixes.rotate_right(place);
                    match may_have_room {
                        true => Finding { severity: Severity::Note, ..finding }
                            .detail("this holds if the job does not get a whole node"),
                        false => finding,
                    }
                }
                _ => finding,
            }
        };
        Some(found.into_iter().filter(|it| OF_THREADS.contains(&it.code)).map(at_command).collect())
    }
}
