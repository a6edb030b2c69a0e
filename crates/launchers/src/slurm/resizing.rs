//! The nearest jobs that fit, in the place of one that does not. Each is tried on the model first.

use itertools::Itertools;
use rankplan_model::finding::{Finding, Loss, Safety};
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Word};

use super::defaults::MEMORY_OPTIONS;
use super::directive_edits::{SbatchEditor, ask_for};
use super::guesses::{self, Guess};
use super::job_resources::JobResources;
use super::limits::Cure;
use super::misfit::{GPU_OPTIONS, Limit, Misfit, Room};
use super::options::Opt;
use super::sbatch_call::SbatchCall;
use super::settings::{Origin, Settings};
use crate::wanted::{Wanted, few_more_nodes};

pub fn for_misfit(finding: Finding, misfit: &Misfit, sbatch: SbatchCall) -> Finding {
    let components = sbatch.components().unwrap_or_default();
    let spread = components.iter().exactly_one().ok().and_then(|it| spread(misfit, it, sbatch));
    let finding = spread
        .into_iter()
        .fold(finding, |finding, (summary, edits)| finding.fix(Safety::Unsafe, summary, edits));
    let mut finding = with_remedies(finding, misfit.remedies(), &components, sbatch);
    // Fewer or smaller tasks still fill the nodes that were asked for.
    if matches!(misfit, Misfit::TasksPerNode { room: Room { limit: Limit::Cpus { .. }, .. }, .. }) {
        finding.fixes.iter_mut().for_each(|fix| fix.loss = fix.loss.min(Loss::Part));
    }
    finding
}

/// The findings of a job, with a fix for each limit that it breaks.
pub fn with_limits_kept(job: &JobResources, sbatch: SbatchCall) -> Vec<Finding> {
    let breaches = job.breaches(sbatch.cluster);
    let (nodes, tasks) = (job.hosts.len(), job.request.tasks.unwrap_or(job.hosts.len()));
    let fixed = |finding: &Finding| {
        let own = breaches.iter().filter(|(_, breach)| breach.finding == *finding);
        let remedies = own.flat_map(|(option, breach)| {
            let limit = breach.limit.parse::<usize>().unwrap_or_default();
            let (on_node, each) = (tasks.div_ceil(nodes), job.request.cpus_each());
            let counts = match breach.key {
                "max-cpus" => vec![
                    (Opt::CpusPerTask, limit / tasks),
                    (Opt::Ntasks, limit / each),
                    (Opt::NtasksPerNode, limit / each / nodes),
                ],
                "max-cpus-per-node" => {
                    vec![(Opt::CpusPerTask, limit / on_node), (Opt::NtasksPerNode, limit / each)]
                }
                "min-gpus" | "max-gpus" => {
                    let least = limit.div_ceil(nodes);
                    let on_node = if breach.key == "min-gpus" { least } else { limit / nodes };
                    vec![(Opt::Gpus, limit), (Opt::GpusPerNode, on_node), (Opt::Gres, on_node)]
                }
                _ => return vec![(*option, breach.limit.clone())],
            };
            counts.into_iter().map(|(option, count)| (option, count.to_string())).collect()
        });
        let settings = std::slice::from_ref(&job.request.settings);
        with_remedies(finding.clone(), remedies.collect(), settings, sbatch)
    };
    let cures = job.cures(sbatch.cluster);
    let cured = |finding: Finding| match cures.iter().find(|(own, _)| *own == finding) {
        Some((_, cure)) => with_cure(finding, cure, sbatch),
        None => finding,
    };
    job.findings.iter().map(fixed).map(cured).collect()
}

/// The edit takes the place of the advice that says the same.
fn with_cure(finding: Finding, cure: &Cure, sbatch: SbatchCall) -> Finding {
    let Some(mut header) = SbatchEditor::read(sbatch.script, sbatch.options) else {
        return finding;
    };
    let (safety, summary) = match *cure {
        Cure::Drop(option) => {
            header.remove(option);
            // A site that takes no size of memory gives a job all there is.
            let safety =
                if MEMORY_OPTIONS.contains(&option) { Safety::Safe } else { Safety::Unsafe };
            (safety, format!("leave out {option}"))
        }
        Cure::Memory(size) => {
            header.set_memory(size);
            (Safety::Unsafe, format!("ask for --mem={size}"))
        }
        Cure::Time(limit) => {
            header.set(Opt::Time, limit);
            (Safety::Unsafe, format!("ask for --time={limit}"))
        }
    };
    match header.finish().filter(|edits| !edits.is_empty()) {
        Some(edits) => Finding { fixes: Vec::new(), ..finding }.fix(safety, summary, edits),
        None => finding,
    }
}

/// The same tasks and GPUs on more nodes, where each node was to have too many.
fn spread(misfit: &Misfit, settings: &Settings, sbatch: SbatchCall) -> Option<(String, Vec<Edit>)> {
    let request = sbatch.reader().request(settings).ok()?;
    let (asked, room, are_gpus) = match *misfit {
        // Less memory for each CPU is nearer than another node.
        Misfit::TasksPerNode { room: Room { limit: Limit::Memory { .. }, .. }, .. } => return None,
        Misfit::TasksPerNode { wanted, room } if !room.nearly_holds(wanted) => {
            (wanted, room.tasks, false)
        }
        Misfit::PerNode { options, wanted, available, .. } if options == GPU_OPTIONS => {
            (wanted, available, true)
        }
        _ => return None,
    };
    let old = request.nodes.map_or(1, |nodes| nodes.least);
    let all = asked.checked_mul(old)?;
    let nodes = u32::try_from(all.div_ceil(room.max(1))).ok()?;
    (room > 0 && few_more_nodes(u32::try_from(old).ok()?).contains(&nodes)).then_some(())?;
    let tasks = request.tasks.or(request.tasks_per_node.and_then(|each| each.checked_mul(old)));
    // Each task keeps its GPUs only if both divide evenly.
    let divides = |count: usize| count.is_multiple_of(nodes as usize);
    (!are_gpus || divides(all) && tasks.is_some_and(divides)).then_some(())?;
    let wanted = Wanted {
        nodes: Some(nodes),
        tasks: tasks.and_then(|tasks| tasks.try_into().ok()),
        gpus_per_node: u32::try_from(all).ok().filter(|_| are_gpus).map(|it| it.div_ceil(nodes)),
        ..Wanted::default()
    };
    let edits = ask_for(sbatch.script, sbatch.options, &wanted).filter(|it| fits(it, sbatch))?;
    let what = if are_gpus { "GPUs" } else { "tasks" };
    Some((format!("spread the {what} over {}", count(nodes, "node")), edits))
}

/// With each of these values for an option that makes the job fit.
fn with_remedies(
    finding: Finding,
    remedies: Vec<(Opt, String)>,
    components: &[Settings],
    sbatch: SbatchCall,
) -> Finding {
    let working = |((option, amount), settings): ((Opt, String), &Settings)| {
        let (setting, guess) = (settings.get(option)?, guesses::resized(settings, option, &amount));
        let is_written = !matches!(setting.origin, Origin::Variable(_));
        let edits = vec![Edit::new(guess.old.literal().filter(|_| is_written)?, &guess.new)];
        (is_near(option, &guess) && fits(&edits, sbatch)).then_some((guess, edits))
    };
    let all = remedies.into_iter().cartesian_product(components).filter_map(working);
    all.fold(finding, |finding, (guess, edits)| finding.lossy_fix(guess.loss, guess.summary, edits))
}

fn is_near(option: Opt, Guess { old, new, .. }: &Guess) -> bool {
    match (option, old.shown().parse(), new.parse()) {
        (Opt::Nodes, Ok(old), Ok(new)) => new <= old || few_more_nodes(old).contains(&new),
        _ => true,
    }
}

pub fn fits(edits: &[Edit], sbatch: SbatchCall) -> bool {
    let edited = |word: &Word| match word.literal() {
        Some(span) => Edit::apply(edits, &span).into(),
        None => word.clone(),
    };
    let (script, options) = (&sbatch.script.edited(edits), sbatch.options.iter().map(edited));
    let outcome = SbatchCall { script, options: &options.collect_vec(), ..sbatch }.allocate();
    outcome.err().is_none_or(|obstacle| obstacle.reason.is_undecided())
}
