//! An order of ranks for Cray MPICH, which takes it from a file and not from the launcher.
//!
//! Its PMI aborts unless the launcher's tasks fill the nodes in sequence. So the tasks are started
//! and bound that way, and `MPI_Init` gives each the rank that the file has at its place.

use itertools::Itertools;
use rankplan_launchers::renumbered::REORDER_METHOD;
use rankplan_launchers::write::Target;
use rankplan_model::job::Job;
use rankplan_model::plan::Plan;
use rankplan_model::release::{Library, Mpi};

pub struct Renumbering {
    /// What the launcher starts.
    tasks: Plan,
    ranks_by_node: Vec<Vec<u32>>,
}

impl Renumbering {
    pub const METHOD: (&str, &str) = (REORDER_METHOD, "3");
    /// Every node must be able to read the file, so it is made in the job's working folder.
    pub const FILE_VARIABLE: &str = "MPICH_RANK_REORDER_FILE";
    pub const FILE_PREFIX: &str = "rank-order.";

    /// Nothing if the launcher is to number the ranks. A framework takes its ranks from there.
    pub fn of(plan: &Plan, mpi: Option<Mpi>, job: &Job) -> Option<Self> {
        let is_needed = mpi?.library == Library::Cray
            && job.launched_for.is_none()
            && job.options.copy_count() == 1
            && !plan.order.fills_nodes_in_turn();
        is_needed.then(|| Self { tasks: plan.in_sequence(), ranks_by_node: plan.ranks_by_node() })
    }

    /// What the launcher is to start for `target`.
    pub fn tasks_of<'a>(renumbering: Option<&'a Self>, target: Target<'a>) -> Target<'a> {
        Target { plan: renumbering.map_or(target.plan, |it| &it.tasks), ..target }
    }

    /// With the file at `path`.
    pub fn variables<T: ?Sized>(path: &T) -> [(&'static str, &T); 2]
    where
        str: AsRef<T>,
    {
        [(Self::METHOD.0, Self::METHOD.1.as_ref()), (Self::FILE_VARIABLE, path)]
    }

    /// The file, with a line for each node.
    pub fn text(&self) -> String {
        self.ranks_by_node.iter().map(|ranks| ranks.iter().join(",") + "\n").collect()
    }

    /// Lines of bash that write the file and name it.
    pub(crate) fn lines(&self) -> String {
        let ((method, number), file, prefix) =
            (Self::METHOD, Self::FILE_VARIABLE, Self::FILE_PREFIX);
        format!(
            "# Cray MPICH numbers the tasks by this file, which every node must be able to read.\n\
             {file}=$(mktemp \"$PWD/{prefix}XXXXXX\") || exit\n\
             export {file} {method}={number}\n\
             cat > \"${file}\" <<'END'\n{}END\n",
            self.text()
        )
    }
}
