//! OpenFOAM's solvers and utilities, after the sources of v1912, v2606 and the Foundation's 14.

mod case;
mod dictionary;

use rankplan_model::finding::{Code, Finding, Safety};
use rankplan_model::prose::count;
use rankplan_model::source::{Edit, Place};

use self::case::{Case, Decomposition, Folders};
use super::flags::{Flag, Flags};
use super::verdicts::{Doubt, assuming, copies, refusal};
use crate::program::Program;
use crate::reading::{ProgramThreads, Ranks, Reading, Threading};

const NAME: &str = "OpenFOAM";
/// With the names that end in `Foam`, those that are usually run in parallel.
const PARALLEL: &str = "foamRun foamMultiRun foamPostProcess postProcess snappyHexMesh checkMesh \
    renumberMesh redistributePar setFields topoSet createPatch createBaffles refineMesh foamyHexMesh";
const SERIAL: &str = "decomposePar reconstructPar reconstructParMesh blockMesh";
const SWITCHES: &str =
    "parallel overwrite force latestTime constant postProcess decompose reconstruct";

pub fn read(program: &Program) -> Option<Reading> {
    let (name, flags) = (program.name(), Flags::of(program.arguments()));
    let is_among = |names: &str| names.split(' ').any(|own| own == name);
    let (case, parallel) = (Case::new(program, &flags), flags.get("parallel"));
    let is_solver = name.ends_with("Foam") && !name.ends_with("ToFoam") && !is_among("paraFoam");
    // A solver of the user's own may have any name.
    let is_in_case =
        || case.dictionary_path(None).known().is_ok_and(|it| program.files.read(it).is_some());
    let is_known = is_solver
        || is_among(PARALLEL)
        || name == "decomposePar"
        || parallel.is_some() && (is_among(SERIAL) || !program.is_script() && is_in_case());
    if !is_known
        || flags
            .all
            .iter()
            .any(|flag| flag.name.starts_with("help") || flag.name.starts_with("list"))
    {
        return None;
    }
    let threads = ProgramThreads { threading: Threading::Single, ..ProgramThreads::default() };
    let mut reading = Reading { name: NAME, threads, ..Reading::default() };
    if let Some(unknown) = flags.hidden(|flag| usize::from(!flag.is_among(SWITCHES))) {
        reading.findings.extend(Doubt(Some(unknown)).note(NAME));
        return Some(reading);
    }
    reading.inputs.push(case.path("system/controlDict"));
    match parallel {
        Some(flag) if is_among(SERIAL) => {
            let stop = refusal(format!("{name} stops, since it has no -parallel")).at(flag.place());
            reading.findings.push(stop.advice("start it once, without that option"));
        }
        Some(flag) => in_parallel(program, &flags, flag, &mut reading),
        None => {
            if name == "decomposePar" {
                decompose(&case, &flags, &mut reading);
            }
            alone(program, is_among(SERIAL), &mut reading);
        }
    }
    Some(reading)
}

fn alone(program: &Program, is_serial: bool, reading: &mut Reading) {
    let (name, is_alike) = (program.words[0].clone(), program.is_alike_on_all_ranks);
    reading.rules = Some(Box::new(move |ranks: &Ranks| {
        let copies =
            copies(ranks, "the line has no -parallel").filter(|_| is_alike).map(|it| it.at(&name));
        let edits = name.literal().map(|span| Edit::new(span.end(), " -parallel"));
        let edits = edits.filter(|_| name.literal() == name.written).into_iter().collect();
        Vec::from_iter(copies.map(|copies| match is_serial {
            true => copies.advice("start it once, with no launcher"),
            false => {
                copies.fix(Safety::Unsafe, "add -parallel, for a case that is decomposed", edits)
            }
        }))
    }));
}

fn decompose(case: &Case, flags: &Flags, reading: &mut Reading) {
    // A region has a dictionary and meshes of its own.
    if flags.get("region regions allRegions domains").is_some() {
        return;
    }
    let path = case.dictionary_path(flags.value("decomposeParDict dict"));
    reading.inputs.push(path.clone());
    let Some(Decomposition { parts, divisions, .. }) = case.decomposition(&path, reading) else {
        return;
    };
    let is_cutting = flags.get("fields").is_none();
    if let Some(divisions) = divisions.filter(|it| it.value != parts.value && is_cutting) {
        let message = format!(
            "decomposePar stops, since n makes {} and numberOfSubdomains is {}",
            count(divisions.value, "part"),
            parts.value
        );
        reading.findings.push(refusal(message).at(divisions.place));
    }
    if let Folders::Each(old) | Folders::Collated(old) = case.folders()
        && old != parts.value
        && flags.get("force ifRequired dry-run").is_none()
    {
        let message = format!(
            "decomposePar will not cut a case of {} into {}",
            count(old, "part"),
            parts.value
        );
        reading.findings.push(
            refusal(message).at(parts.place).advice("add -force, which removes the old parts"),
        );
    }
}

fn in_parallel(program: &Program, flags: &Flags, parallel: Flag, reading: &mut Reading) {
    if let Some(flag) = flags.get("roots hostRoots world mpi-split-by-appnum") {
        let note = Code::NotModelled.note(format!("OpenFOAM's -{} is not modelled", flag.name));
        return reading.findings.push(note.at(flag.place()));
    }
    let (case, given) = (Case::new(program, flags), flags.value("decomposeParDict"));
    let path = case.dictionary_path(given);
    reading.inputs.extend(given.map(|_| path.clone()));
    let wanted = case.decomposition(&path, reading);
    let folders = match (case.folders(), &wanted) {
        (_, Some(Decomposition { is_distributed: true, .. })) => Folders::Unknown,
        (Folders::AsDictionary, _) if given.is_some() => {
            let usual = case.decomposition(&case.dictionary_path(None), &mut Reading::default());
            usual.map_or(Folders::Unknown, |it| Folders::Each(it.parts.value))
        }
        (Folders::Each(all), Some(Decomposition { parts, .. }))
            if parts.value < all && case.is_left_over(parts.value) =>
        {
            Folders::Each(parts.value)
        }
        (folders, _) => folders,
    };
    let redistributes = program.name() == "redistributePar";
    if matches!(folders, Folders::None | Folders::Unknown) && !redistributes {
        reading.unread.push("processor folders");
    }
    let parts = Parts { wanted, folders, redistributes, place: parallel.place() };
    reading.rules = Some(Box::new(move |ranks: &Ranks| parts.judge(ranks.count)));
}

struct Parts {
    wanted: Option<Decomposition>,
    folders: Folders,
    redistributes: bool,
    /// Of `-parallel`.
    place: Place,
}

impl Parts {
    fn judge(&self, ranks: u32) -> Vec<Finding> {
        let findings = self.of_dictionary(ranks);
        if findings.iter().any(Finding::is_error) {
            return findings;
        }
        findings.into_iter().chain(self.of_folders(ranks)).collect()
    }

    /// The number of parts that the folders hold, if they were seen.
    fn made(&self) -> Option<u32> {
        match self.folders {
            Folders::Each(parts) | Folders::Collated(parts) => Some(parts),
            _ => None,
        }
    }

    fn misfit(&self, what: &str, parts: u32, ranks: u32) -> Finding {
        let message = format!(
            "{what} {}, and the line starts {}",
            count(parts, "part"),
            count(ranks, "rank")
        );
        let wanted = self.wanted.as_ref().map_or(parts, |it| it.parts.value);
        let mut finding = refusal(message);
        if let Some(right) = Some(self.made().unwrap_or(parts)).filter(|&it| it >= wanted && it > 1)
        {
            finding = finding.advice(format!("use {right} ranks"));
        }
        match () {
            () if ranks == 1 => finding.advice("leave out -parallel"),
            () if wanted == ranks => finding.advice("run decomposePar -force first"),
            () if self.made() == Some(ranks) => {
                finding.advice(format!("set numberOfSubdomains to {ranks}"))
            }
            () => finding
                .advice(format!("set numberOfSubdomains to {ranks}, and run decomposePar -force")),
        }
    }

    fn of_dictionary(&self, ranks: u32) -> Vec<Finding> {
        let Some(Decomposition { parts, .. }) =
            self.wanted.as_ref().filter(|it| it.parts.value != ranks)
        else {
            return Vec::new();
        };
        let what = "OpenFOAM's decomposeParDict has";
        let finding = self.misfit(what, parts.value, ranks).at(parts.place.clone());
        // It lets a case run on more ranks than the dictionary has, if there is a folder for each.
        match self.folders {
            _ if parts.value > ranks => vec![finding],
            Folders::Each(made) if made == ranks => Vec::new(),
            Folders::Collated(made) if made == ranks => {
                let message = format!(
                    "OpenFOAM v1912 stops, since decomposeParDict has {} for {ranks} ranks",
                    count(parts.value, "part")
                );
                let warning = Code::VersionDependent.warning(message).at(parts.place.clone());
                vec![warning.detail("v2412 also counts collated folders, and runs")]
            }
            Folders::Unknown => {
                assuming("the processor folders agree with decomposeParDict", vec![finding])
            }
            _ => vec![finding],
        }
    }

    fn of_folders(&self, ranks: u32) -> Option<Finding> {
        let finding = match self.made() {
            Some(made) if made > ranks || made < ranks && !self.redistributes => {
                self.misfit("OpenFOAM's processor folders hold", made, ranks)
            }
            _ if ranks == 1 => {
                refusal("OpenFOAM refuses -parallel on 1 rank").advice("leave it out")
            }
            _ => return None,
        };
        Some(finding.at(self.place.clone()))
    }
}
