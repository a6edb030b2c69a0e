//! A launcher's plan as a job of our own, so that the planner's rules and fixes apply to it.

use rankplan_applications::Programs;
use rankplan_launchers::{Call, Launcher, NamedLauncher, open_mpi};
use rankplan_model::job::{Options, RankCpus};
use rankplan_model::plan::Plan;
use rankplan_model::release::Mpi;
use rankplan_planner::{PlanningError, Subject};
use rankplan_settings::PreloadSettings;

use crate::checked::CheckedLine;
use crate::own_run::{RunLine, is_own_run};
use crate::pass::Pass;

impl Pass<'_> {
    pub(crate) fn adopt(
        &self,
        plan: Plan,
        programs: Programs,
        launch: &CheckedLine,
        call: &Call,
        mpi: Mpi,
    ) -> Result<Subject, PlanningError> {
        let mut options = self.machines.options_on(&plan.machines[0]);
        let kinds = plan.kinds().into_iter().map(|kind| kind.ranks);
        let fullest = kinds.max_by_key(|ranks| ranks.len()).unwrap_or_default();
        if launch.is_binding_unknown {
            options.node.ranks_per_node = Some(fullest.len() as u32);
        } else {
            options.node.rank_cpus =
                Some(RankCpus(fullest.iter().map(|rank| rank.cpus.clone()).collect()));
        }
        options.node.gpus_per_rank =
            fullest.first().map(|rank| rank.gpus.len() as u32).filter(|&gpus| gpus > 0);
        options.node.gpu_tiles =
            fullest.iter().flat_map(|rank| &rank.gpus).any(|gpu| gpu.tile.is_some());
        (options.node.nodes, options.node.nodelist, options.node.hostfile) = (None, None, None);
        options.ranks = (plan.node_count() > 1).then(|| plan.rank_count());
        let name = launch.launcher.and_then(Launcher::name);
        let named = NamedLauncher::all().find(|it| Some(it.choice()) == name);
        if let Some(Ok(line)) = is_own_run(call.words).then(|| RunLine::read(call)) {
            options.work = line.options.work.or(options.work);
            options.launch = line.options.launch.or(options.launch);
            options.launch.mpi = options.launch.mpi.or(options.depends_on_mpi().then_some(mpi));
            return self.checker.planner.adopt_for(options, plan, programs);
        }
        options.launch.launcher = named.filter(|it| !it.is_mpirun()).map(Into::into);
        if options.depends_on_mpi() {
            options.launch.mpi = Some(mpi);
            options.launch.mca = open_mpi::collective_parameters(call);
            // Every script that `rankplan script --preload` wrote sets this.
            options.launch.preload = call.environment.contains_key(PreloadSettings::ALWAYS_SET);
        }
        self.checker.planner.adopt_for(options, plan, programs)
    }
}
