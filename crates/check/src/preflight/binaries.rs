//! A compiled program's processor and shared libraries.

use std::path::Path;

use itertools::Itertools;
use rankplan_loader::{Elf, Lack, Libraries, Processor, Search};
use rankplan_model::finding::Code;
use rankplan_model::prose::listed;
use rankplan_model::topology::excerpt;
use rankplan_shell::State;

use super::examiner::{AFTER_UNKNOWN_SETUP, Examiner, ON_THE_NODES};
use super::fault::{Doubt, Fault};
use super::launch::Launch;
use super::programs::Found;
use super::search_path;
use super::sight::Sought;

/// These come with the drivers of GPUs and networks, or with a launcher. Login nodes often lack them.
const OF_THE_NODES: &str = "libOpenCL. libalps libcuda. libcudadebugger libcxi libdrm libefa libfabric. \
    libgdrapi libhsa libibverbs libmlx libnvcuvid libnvidia- libnvoptix libpals libpmi. libpmi2. libpsm \
    librdmacm libugni libxpmem libze_";
/// Each node has its own of these.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/opt", "/sbin", "/usr"];

impl Examiner<'_> {
    /// An error if nothing more can be said of the program, with its fault if it has one.
    pub fn processor(
        &self,
        found: &Found,
        elf: &Elf,
        what: &str,
    ) -> Result<(), Option<Box<Fault>>> {
        let (own, nodes) = (elf.processor, self.processors_of_nodes());
        let runs_here = Processor::of_this_host().is_none_or(|host| host.runs(own));
        let fault = |how: String, doubt: Doubt| {
            let finding =
                Code::WrongProcessor.error(format!("{what} is built for {own}, and {how}"));
            Err(Some(Box::new(Fault::from(finding).unless(doubt))))
        };
        let is_shared =
            !found.is_from_path && !SYSTEM_FOLDERS.iter().any(|it| found.path.starts_with(it));
        match nodes {
            Some(nodes) if nodes.iter().any(|it| it.runs(own)) && runs_here => Ok(()),
            Some(nodes) if nodes.iter().all(|it| !it.runs(own)) && (is_shared || !runs_here) => {
                let site = self.pass.checker.planner.site.as_ref();
                let may_move = site.is_some_and(|site| site.routes_jobs || site.incomplete);
                let doubt = may_move.then(|| "the job gets another partition".to_owned());
                fault(format!("the job's nodes are {}", listed(&nodes, 3)), doubt)
            }
            Some(_) => {
                self.leave_out(ON_THE_NODES);
                Err(None)
            }
            None if runs_here => Ok(()),
            None => {
                let doubt =
                    self.runs_on_other_hosts().then(|| format!("the job's nodes are {own}"));
                fault(format!("this host is {}", listed(Processor::of_this_host(), 1)), doubt)
            }
        }
    }

    /// Of every kind in the job's partition, if the site tells them all.
    fn processors_of_nodes(&self) -> Option<Vec<Processor>> {
        let granted = self.pass.machines.kind_of(&self.pass.grant.as_ref()?.nodes.machine)?;
        let partition = self.pass.checker.planner.site.as_ref()?.partitions.get(&granted.name)?;
        let each =
            partition.each_kind().iter().map(|kind| Processor::named(kind.processor.as_ref()?));
        Some(each.collect::<Option<Vec<_>>>()?.into_iter().unique().collect())
    }

    /// Nothing if the loader's variables are not known.
    pub fn libraries(
        &self,
        state: &State,
        found: &Found,
        launch: Option<&Launch>,
    ) -> Option<Libraries> {
        if !self.knows_setup(state) {
            self.leave_out(AFTER_UNKNOWN_SETUP);
            return None;
        }
        let preload = state.get("LD_PRELOAD").map_or(Some(""), |value| value.known().ok())?;
        let entries = state.get("LD_LIBRARY_PATH").into_iter().flat_map(search_path::entries);
        let folders: Option<Vec<_>> =
            entries.map(|entry| self.search_folder(state, &entry)).collect();
        let on_host = |folder: &str| self.find(Path::new(folder)).unwrap_or(folder.into());
        let search = Search {
            folders: folders?.iter().map(|folder| self.system.absolute(&on_host(folder))).collect(),
            last_folders: launch.map(|it| it.library_folders.clone()).unwrap_or_default(),
            ..Search::new("", preload)
        };
        let search = Search { working_folder: on_host(state.folders.current()), ..search };
        Some(self.loader.libraries(&found.path, &search))
    }

    /// One fault for all that is missing, and one for each library that is too old.
    pub fn lacks(&self, state: &State, libraries: &Libraries, what: &str) -> Vec<Fault> {
        let sure =
            libraries.lacks.iter().filter_map(|it| Some((it, self.stays_lacking(state, it)?)));
        let (missing, old): (Vec<_>, Vec<_>) = sure.partition(|(lack, _)| lack.version.is_none());
        let fault = |message: String, lack: &Lack, doubt: &Doubt| {
            let mut finding = Code::MissingLibrary.error(message);
            let through = lack.needed_by.as_deref().map(excerpt);
            finding
                .details
                .extend(through.map(|it| format!("{it} needs {}", excerpt(&lack.library))));
            let advice = "load the modules that it was built with, or add to LD_LIBRARY_PATH";
            Fault::from(finding.advice(advice)).unless(doubt.clone()).of_search(true)
        };
        let names = listed(missing.iter().map(|(lack, _)| excerpt(&lack.library)), 4);
        let first = missing.first().map(|(lack, doubt)| {
            fault(format!("{what} needs {names}, which the loader does not find"), lack, doubt)
        });
        let old = old.iter().map(|(lack, doubt)| {
            let [library, version] =
                [&lack.library, lack.version.as_deref().unwrap_or_default()].map(excerpt);
            fault(
                format!("{what} needs a {library} with {version}, and gets one without"),
                lack,
                doubt,
            )
        });
        first.into_iter().chain(old).collect()
    }

    /// Nothing if the nodes may have it, or the script may provide it.
    fn stays_lacking(&self, state: &State, lack: &Lack) -> Option<Doubt> {
        let is_of_nodes = OF_THE_NODES.split(' ').any(|start| lack.library.starts_with(start));
        if is_of_nodes && self.runs_on_other_hosts() {
            self.leave_out(ON_THE_NODES);
            return None;
        }
        let usual = format!("/usr/lib/{}", lack.library);
        let places = lack.places.iter().map(|place| place.to_string_lossy().into_owned());
        let each = places.chain([usual]).map(|place| {
            self.stays(
                state,
                &rankplan_shell::Folders::default().resolve(&place),
                Sought::Installed,
            )
        });
        Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().next())
    }
}
