//! What a line's result rests on that the description of its nodes did not give.

use itertools::Itertools;
use rankplan_launchers::Call;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::level::Level;
use rankplan_model::plan::Machine;
use rankplan_model::topology::CAPTURE_ADVICE;

/// What the options of any launcher that bind to a level have in them.
const WORDS_FOR_LEVELS: [(Level, &[&str]); 5] = [
    (Level::Numa, &["numa", "ldom"]),
    (Level::L3, &["l3", "cache3"]),
    (Level::L2, &["l2cache", "cache2"]),
    (Level::L1, &["l1cache", "cache1"]),
    (Level::Package, &["by socket", "to socket", "package", ":socket"]),
];
/// The same for those that name CPUs by the operating system's numbers.
const WORDS_FOR_NUMBERS: &[&str] =
    &["mask_cpu", "map_cpu", "list:", "mask:", "user:", "processor_list", "physcpubind", "taskset"];
const BINDING_VARIABLES: &[&str] =
    &["SLURM_CPU_BIND", "OMPI_MCA_", "PRTE_MCA_", "I_MPI_PIN", "HYDRA_", "PALS_"];

pub struct Guess {
    /// What is not known.
    about: String,
    /// The errors that the real node may not give.
    doubted: &'static [Code],
}

impl Guess {
    /// `program_words` is how many of the call's last words are the program's. `is_inferred` says
    /// that the site's profile only infers the machine.
    pub fn behind(
        call: &Call,
        program_words: usize,
        machine: &Machine,
        is_inferred: bool,
    ) -> Option<Self> {
        let (topology, name) = (&machine.topology, &machine.name);
        if topology.lacks.is_empty() && !is_inferred {
            return None;
        }
        // With the program's own name, which may be that of a tool which binds.
        let own = call.words.len().saturating_sub(program_words.saturating_sub(1));
        let binds = |name: &String| BINDING_VARIABLES.iter().any(|start| name.starts_with(start));
        let variables = call.environment.iter().filter(|(name, _)| binds(name));
        let variables = variables.map(|(name, value)| format!("{name}={value}"));
        let line = call.words[..own].iter().map(ToString::to_string).chain(variables).join(" ");
        let line = line.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| line.contains(word));
        let level = WORDS_FOR_LEVELS
            .iter()
            .find(|&&(level, words)| topology.lacks_level(level) && names(words));
        let are_numbers_guessed = topology.guesses_numbers() || topology.lacks.is_empty();
        match level {
            Some((level, _)) => Some(Self {
                about: format!("which cores of {name} share {}", level.one()),
                doubted: &[Code::LauncherRefuses, Code::MaskOutsideStep, Code::DoesNotFit],
            }),
            None => (are_numbers_guessed && names(WORDS_FOR_NUMBERS)).then(|| Self {
                about: format!("how {name} numbers its CPUs"),
                doubted: &[Code::MaskOutsideStep],
            }),
        }
    }

    pub fn doubt(&self, findings: &mut Vec<Finding>) {
        for error in
            findings.iter_mut().filter(|it| it.is_error() && self.doubted.contains(&it.code))
        {
            error.severity = Severity::Warning;
            error.details.push(format!("this would be an error, but {} is a guess", self.about));
        }
        let doubt = format!("the binding depends on {}, which is not known", self.about);
        findings.push(Code::NotModelled.note(doubt).advice(CAPTURE_ADVICE));
    }
}
