//! Follows an input as one partition would, for what it says of ranks and accelerators.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::{Place, Stretch, Text};

use super::grid::Grid;
use super::words::{self, UNKNOWN, Value, Variables};
use crate::program::Program;
use crate::simulation::verdicts::refusal;

const MAX_INCLUDES: usize = 64;
/// What comes later is not read. The grid is set near the start.
pub const MAX_BYTES: usize = 1 << 18;
/// Pair styles that have no threads of their own, as machine-learned ones may.
const PLAIN_PAIRS: &str = "airebo born buck colloid coul dpd eam gran lj meam morse reax reaxff rebo soft sw table tersoff";
const ACCELERATORS: [&str; 4] = ["omp", "intel", "kk", "gpu"];

/// A `package` command or option.
#[derive(Clone)]
pub struct Package {
    /// Its name first.
    pub words: Vec<String>,
    pub place: Place,
}

#[derive(Default)]
pub struct Input {
    pub grids: Vec<Grid>,
    pub packages: Vec<Package>,
    findings: Vec<Finding>,
    /// A `processors` command that could not be followed.
    doubt: Option<Place>,
    /// An included file that may set the grid is not at hand.
    pub lacks_a_file: bool,
    /// Something in it may use threads, or was not read.
    pub may_use_threads: bool,

    pub bytes_read: usize,
}

impl Input {
    pub fn all_findings(&self) -> impl Iterator<Item = Finding> {
        let note = Code::NotModelled.note("LAMMPS's `processors` command could not be followed");
        self.findings.iter().cloned().chain(self.doubt.clone().map(|place| note.at(place)))
    }
}

pub struct Reader<'a> {
    program: &'a Program<'a>,
    variables: Variables,
    /// This one from 0, and their number.
    partition: usize,
    partitions: usize,
    input: Input,
    includes: usize,
    is_flat: bool,
    has_box: bool,
    /// No jump and no `quit` can have come in between.
    is_reached: bool,
    /// Commands that were not read may have defined variables.
    has_gaps: bool,
}

impl<'a> Reader<'a> {
    pub fn new(
        program: &'a Program,
        variables: Variables,
        partition: usize,
        partitions: usize,
    ) -> Self {
        Self {
            program,
            variables,
            partition,
            partitions,
            input: Input::default(),
            includes: 0,
            is_flat: false,
            has_box: false,
            is_reached: true,
            has_gaps: false,
        }
    }

    pub fn read(mut self, text: &Text) -> Input {
        self.file(text);
        // Its box may be made in a branch, or never.
        let untested = self.input.grids.pop_if(|grid| grid.can_be_replaced());
        self.input.doubt = self.input.doubt.or(untested.map(|grid| grid.place));
        self.input
    }

    fn file(&mut self, text: &Text) {
        for command in words::commands(text.shown()) {
            self.input.bytes_read += command.len() + 1;
            if self.input.bytes_read > MAX_BYTES {
                self.input.doubt = self.input.doubt.take().or((!self.has_box).then(Place::default));
                return self.skip();
            }
            let piece = text.piece(command);
            let known = |it: Stretch| {
                if it.is_known { it.text.to_owned() } else { UNKNOWN.to_owned() }
            };
            let words = words::words(&piece.stretches().map(known).join(""), &self.variables);
            self.command(&words.iter().map(String::as_str).collect_vec(), &piece.place());
        }
    }

    fn command(&mut self, words: &[&str], place: &Place) {
        let is_accelerated = |word: &&str| {
            word.rsplit_once('/').is_some_and(|(_, suffix)| ACCELERATORS.contains(&suffix))
        };
        self.input.may_use_threads |= words.iter().any(is_accelerated);
        match words {
            ["processors", arguments @ ..] => self.processors(arguments, place),
            ["dimension", number] => self.is_flat = *number == "2",
            ["create_box" | "read_data" | "read_restart", ..] if !self.has_box => {
                self.has_box = true;
                if let Some(grid) = self.input.grids.last_mut() {
                    grid.apply(self.is_flat);
                }
            }
            ["clear"] => (self.has_box, self.is_flat) = (false, false),
            ["variable", name, style, values @ ..] => self.variable(name, style, values, place),
            ["next", names @ ..] => names.iter().for_each(|name| self.forget(name)),
            ["include", path] => self.include(path),
            ["partition", choice, range, command @ ..] if command.first() != Some(&"partition") => {
                match self.is_in(range) {
                    Some(is_in) if is_in == (*choice == "yes") => self.command(command, place),
                    Some(_) => {}
                    None => self.perhaps(command, place),
                }
            }
            ["if", _, branches @ ..] => {
                for branch in branches {
                    self.perhaps(&branch.split_whitespace().collect_vec(), place);
                }
            }
            ["jump" | "quit" | "python" | "suffix", ..] => self.perhaps(words, place),
            ["package", words @ ..] => {
                self.input.may_use_threads = true;
                let words = words.iter().map(|&word| word.to_owned()).collect();
                let package = Package { words, place: place.clone() };
                self.input.packages.extend(self.is_reached.then_some(package));
            }
            ["pair_style", style, ..] => {
                let family = style.split('/').next().unwrap_or_default();
                self.input.may_use_threads |= !PLAIN_PAIRS.split(' ').any(|it| it == family);
            }
            [name @ ("neb" | "temper" | "tad"), ..] if self.partitions == 1 => {
                self.refuse(format!("{name} needs the replicas of -partition"), place);
            }
            [name, ..] if name.contains(UNKNOWN) => self.skip(),
            _ => {}
        }
    }

    /// A command that may or may not run, or that leads to others.
    fn perhaps(&mut self, words: &[&str], place: &Place) {
        match words {
            ["processors", ..] => {
                self.input.grids.pop_if(|grid| grid.can_be_replaced());
                self.input.doubt = Some(place.clone());
            }
            ["variable" | "next", name, ..] => self.forget(name),
            ["jump" | "quit", ..] => {
                self.is_reached = false;
                self.input.may_use_threads |= words.get(1).is_some_and(|file| *file != "SELF");
            }
            ["include" | "python", ..] => self.skip(),
            ["package" | "suffix" | "pair_style", ..] => self.input.may_use_threads = true,
            _ => {}
        }
    }

    fn skip(&mut self) {
        (self.has_gaps, self.input.may_use_threads) = (true, true);
        self.input.grids.pop_if(|grid| grid.can_be_replaced());
        self.variables.retain(|_, value| matches!(value, Value::Text(_)));
    }

    fn forget(&mut self, name: &str) {
        self.variables.insert(name.to_owned(), Value::Text(UNKNOWN.to_owned()));
    }

    fn refuse(&mut self, cause: String, place: &Place) {
        let finding = refusal(format!("LAMMPS stops, since {cause}")).at(place.clone());
        self.input.findings.extend(self.is_reached.then_some(finding));
    }

    fn processors(&mut self, arguments: &[&str], place: &Place) {
        self.input.grids.pop_if(|grid| grid.can_be_replaced());
        match Grid::of(arguments, place).filter(|_| self.is_reached) {
            Some(grid) => self.input.grids.push(grid),
            None => self.input.doubt = Some(place.clone()),
        }
    }

    fn include(&mut self, path: &str) {
        self.includes += 1;
        let is_readable = self.includes <= MAX_INCLUDES
            && self.input.bytes_read <= MAX_BYTES
            && !path.contains(UNKNOWN);
        match is_readable.then(|| self.program.files.read(path)).flatten() {
            Some(text) => self.file(&text),
            None => {
                self.input.lacks_a_file |= !self.has_box;
                self.skip();
            }
        }
    }

    /// `2`, `2*`, `*3` or `2*3`, from 1.
    fn is_in(&self, range: &str) -> Option<bool> {
        let (first, last) = range.split_once('*').unwrap_or((range, range));
        let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
        Some((bound(first, 1)?..=bound(last, usize::MAX)?).contains(&(self.partition + 1)))
    }

    fn variable(&mut self, name: &str, style: &str, values: &[&str], place: &Place) {
        let text = |text: &str| Value::Text(text.to_owned());
        let value = match (style, values) {
            ("delete", _) => return drop(self.variables.remove(name)),
            ("equal", [formula]) => Value::Formula((*formula).to_owned()),
            ("string", [value]) if !value.contains('$') => text(value),
            ("getenv", [variable]) => {
                let value = self.program.environment.get(*variable).and_then(|it| it.known().ok());
                text(value.unwrap_or(UNKNOWN))
            }
            // For these, the first definition holds, and so one of the command line.
            ("index" | "loop" | "world" | "universe" | "uloop", _)
                if self.variables.contains_key(name) =>
            {
                return;
            }
            _ if self.has_gaps => text(UNKNOWN),
            ("index", [first, ..]) => text(first),
            ("loop", [_]) => text("1"),
            ("world" | "universe", _) if !values.iter().any(|it| it.contains(UNKNOWN)) => {
                self.expect_values(style, values.len(), place);
                text(values.get(self.partition).unwrap_or(&UNKNOWN))
            }
            ("uloop", [last, ..]) => {
                last.parse().into_iter().for_each(|last| self.expect_values(style, last, place));
                text(UNKNOWN)
            }
            _ => text(UNKNOWN),
        };
        self.variables.insert(name.to_owned(), value);
    }

    fn expect_values(&mut self, style: &str, values: usize, place: &Place) {
        if values < self.partitions || style == "world" && values > self.partitions {
            let (values, partitions) =
                (count(values, "value"), count(self.partitions, "partition"));
            self.refuse(format!("a {style} variable has {values} for {partitions}"), place);
        }
    }
}
